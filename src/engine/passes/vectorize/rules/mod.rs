//! The lifting rules. Each is asked only about a node with a stacked input, or one that draws random numbers.
//!
//! An input that is a *setting*, such as an axis or a size, must be shared. The op table says which rule an op has.

mod axes;
mod elementwise;
mod gather;
mod images;
mod parsing;
mod products;
mod reshaping;
mod state;

use super::{batched_op::BatchedOp, builder::Builder, codes};
use crate::engine::{
    infer::{LiftRule, OpFacts},
    ir::Node,
    passes::refusal::Refusal,
};

pub fn apply(mut builder: Builder) -> Result<BatchedOp, Refusal> {
    let Some(rule) = builder.node.op.lift_rule() else { return Err(no_rule(builder.node)) };
    run(rule, &mut builder)?;
    Ok(builder.finish())
}

/// For the `Identity` before a result that is the same for all elements. The Map must give a value for each.
pub fn repeat_shared_result(mut builder: Builder) -> Result<BatchedOp, Refusal> {
    builder.stack(0)?;
    Ok(builder.finish())
}

fn run(rule: LiftRule, builder: &mut Builder) -> Result<(), Refusal> {
    match rule {
        LiftRule::LastAxes(count) => elementwise::last_axes(builder, count),
        LiftRule::ScalarSettings => elementwise::scalar_settings(builder),
        LiftRule::Broadcast(matrix_axes) => elementwise::broadcast(builder, matrix_axes),
        LiftRule::Alike => elementwise::alike(builder),
        LiftRule::AlikeOrScalar => elementwise::alike_or_scalar(builder),
        LiftRule::Cast => elementwise::cast(builder),
        LiftRule::Select => elementwise::select(builder),
        LiftRule::Clip => elementwise::clip(builder),
        LiftRule::BiasAdd => elementwise::bias_add(builder),
        LiftRule::Axes { input, max_rank } => axes::by_input(builder, input, max_rank),
        LiftRule::Concat => axes::concat(builder),
        LiftRule::Split { value, axis } => axes::split(builder, value, axis),
        LiftRule::AxisAttr { stacked } => axes::by_attr(builder, stacked),
        LiftRule::Squeeze => axes::squeeze(builder),
        LiftRule::Transpose => axes::transpose(builder),
        LiftRule::Slice => axes::slice(builder),
        LiftRule::StridedSlice => axes::strided_slice(builder),
        LiftRule::Pad { max_rank } => axes::pad(builder, max_rank),
        LiftRule::Tile => axes::tile(builder),
        LiftRule::Reshape => reshaping::reshape(builder),
        LiftRule::EnsureShape => reshaping::ensure_shape(builder),
        LiftRule::BroadcastTo => reshaping::broadcast_to(builder),
        LiftRule::Fill => reshaping::fill(builder),
        LiftRule::Shape => reshaping::shape(builder),
        LiftRule::Size => reshaping::size(builder),
        LiftRule::Rank => reshaping::rank(builder),
        LiftRule::Gather => gather::gather(builder),
        LiftRule::Lookup => gather::lookup(builder),
        LiftRule::TableFind => state::table_find(builder),
        LiftRule::VariableGather => state::variable_gather(builder),
        LiftRule::Assert => state::assert(builder),
        LiftRule::Random => state::random(builder),
        LiftRule::MatMul => products::matmul(builder),
        LiftRule::Einsum => products::einsum(builder),
        LiftRule::Images => images::images(builder),
        LiftRule::DecodeRaw => parsing::decode_raw(builder),
        LiftRule::ParseExample => parsing::example(builder),
        LiftRule::ParseSingleExample => parsing::single_example(builder),
    }
}

fn no_rule(node: &Node) -> Refusal {
    match node.op.name() {
        "StatelessIf" | "If" | "StatelessCase" | "Case" => {
            Refusal::new(&codes::NO_RULE, "each element may take another branch")
                .hint("Compute both branches, and choose with tf.where.")
        }
        "StatelessWhile" | "While" => {
            Refusal::new(&codes::NO_RULE, "each element may go round its loop another number of times")
        }
        _ if !node.callees().is_empty() => {
            Refusal::new(&codes::NO_RULE, "the function that it calls cannot be inlined")
        }
        _ => Refusal::new(&codes::NO_RULE, format!("no rule makes {} work on a batch", node.op)),
    }
}
