//! The lifting rules. Each is asked only about a node with a stacked input.

mod axes;
mod elementwise;
mod parsing;
mod products;
mod reshaping;

use super::{
    codes,
    draft::{Draft, Ruled},
    recipe::Recipe,
};
use crate::engine::{
    infer::{LiftRule as R, OpFacts},
    passes::refusal::Refusal,
};

pub fn apply(mut draft: Draft) -> Ruled<Recipe> {
    let Some(rule) = draft.node.op.lift_rule() else { return Err(no_rule(&draft)) };
    let d = &mut draft;
    match rule {
        R::LastAxes(count) => elementwise::last_axes(d, count),
        R::ScalarSettings => elementwise::scalar_settings(d),
        R::Broadcast(kept) => elementwise::broadcast(d, kept),
        R::Alike => elementwise::alike(d),
        R::AlikeOrScalar => elementwise::alike_or_scalar(d),
        R::Cast => elementwise::cast(d),
        R::Select => elementwise::select(d),
        R::Clip => elementwise::clip(d),
        R::BiasAdd => elementwise::bias_add(d),
        R::Axes { input, max_rank } => axes::along(d, input, max_rank),
        R::Concat => axes::concat(d),
        R::Split { value, axis } => axes::split(d, value, axis),
        R::AxisAttr { stacked } => axes::by_attr(d, stacked),
        R::Squeeze => axes::squeeze(d),
        R::Transpose => axes::transpose(d),
        R::Slice => axes::slice(d),
        R::StridedSlice => axes::strided_slice(d),
        R::Pad { max_rank } => axes::pad(d, max_rank),
        R::Tile => axes::tile(d),
        R::Reshape => reshaping::reshape(d),
        R::EnsureShape => reshaping::ensure_shape(d),
        R::BroadcastTo => reshaping::broadcast_to(d),
        R::Fill => reshaping::fill(d),
        R::Shape => reshaping::shape(d),
        R::Size => reshaping::size(d),
        R::Rank => reshaping::rank(d),
        R::Gather => products::gather(d),
        R::Lookup => products::lookup(d),
        R::MatMul => products::matmul(d),
        R::Einsum => products::einsum(d),
        R::Images => products::images(d),
        R::DecodeRaw => parsing::decode_raw(d),
        R::ParseExample => parsing::example(d),
        R::ParseSingleExample => parsing::single_example(d),
    }?;
    Ok(draft.recipe)
}

fn no_rule(draft: &Draft) -> Refusal {
    let op = &draft.node.op;
    let refusal = |because: String| Refusal::new(&codes::NO_RULE, because);
    match op.name() {
        "StatelessIf" | "If" | "StatelessCase" | "Case" => refusal("each element may take another branch".to_owned())
            .hint("Compute both branches, and choose with tf.where."),
        "StatelessWhile" | "While" => refusal("each element may go round its loop another number of times".to_owned()),
        _ if !draft.node.callees().is_empty() => refusal("the function that it calls cannot be inlined".to_owned()),
        _ => refusal(format!("no rule makes {op} work on a batch")),
    }
}
