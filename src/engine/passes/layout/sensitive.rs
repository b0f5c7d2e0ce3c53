//! Decides about the ops that have a `data_format`.

use super::{
    codes,
    plan::{Kind, Plan, supported},
    survey::Candidate,
};
use crate::engine::{
    graph::AttrBuf,
    ops::{Need, Sensitive},
    passes::Refusal,
    shapes::Layout,
};

/// The attributes that have entries for each axis, and how many.
const PER_AXIS_ATTRS: [(&str, usize); 4] = [("strides", 1), ("ksize", 1), ("dilations", 1), ("explicit_paddings", 2)];

pub fn plan(candidate: Candidate, rule: &Sensitive) -> Result<Plan, Refusal> {
    let Candidate { node, survey, .. } = candidate;
    candidate.well_formed()?;
    let format = node.text_attr("data_format").unwrap_or_default();
    if Layout::of(node) == Some(survey.layout) && !format.is_empty() {
        return Err(Refusal::new(&codes::ALREADY_CONVERTED, format!("it is in {format} already")));
    }
    let rank = candidate.rank(rule.deciding, rule.ranks)?;
    let spelled_rank = if rule.spelled_4d { 4 } else { rank };
    if format != survey.left(spelled_rank) {
        let because = format!("its data_format is \"{format}\", not {}", survey.left(spelled_rank));
        return Err(Refusal::new(&codes::UNSUPPORTED, because));
    }
    let mut plan = candidate.eligible(rank)?;
    rule.needs.iter().try_for_each(|&need| meets(candidate, need))?;

    plan = plan.with_attr("data_format", AttrBuf::text(survey.adopted(spelled_rank)));
    for (key, width) in PER_AXIS_ATTRS {
        let entries = node.own_attr(key).map(|attr| attr.ints()).unwrap_or_default();
        if entries.len() == rank * width {
            let permuted = survey.entering(rank).iter().flat_map(|axis| &entries[axis * width..][..width]);
            if permuted.clone().ne(&entries) {
                plan = plan.with_attr(key, AttrBuf::ints(permuted.copied()));
            }
        } else if !entries.is_empty() {
            let because =
                format!("its {key} has {} entries at rank {rank}, on which TensorFlow would fail", entries.len());
            return Err(Refusal::new(&codes::TENSORFLOW_FAILS, because));
        }
    }
    let side_input = rule.side_input.filter(|&index| {
        index < candidate.input_count() && candidate.known(index).rank().is_none_or(|known| known == rank)
    });
    plan.on_inputs(Kind::VecPermute, rule.vectors.iter().copied())
        .on_inputs(Kind::Transpose, rule.tensors.iter().copied().chain(side_input))
        .on_outputs(Kind::Transpose, rule.output.then_some(0))
        .checked(candidate)
}

fn meets(candidate: Candidate, need: Need) -> Result<(), Refusal> {
    let node = candidate.node;
    match need {
        Need::Floating => {
            let is_floating = node.dtype_attr("T").is_some_and(|dtype| dtype.is_floating());
            supported(is_floating, "Grappler converts only convolutions of floating-point numbers")
        }
        Need::Training => {
            supported(node.flag("is_training"), "Grappler converts this gradient only when is_training is true")
        }
        Need::SizesVector => {
            supported(candidate.seen_rank(0) == Some(1), "its input sizes are not known to be a vector")
        }
        Need::UpstreamFix => Err(Refusal::new(
            &codes::GRAPPLER_MISSES,
            "Grappler compares its 5-D data_format with the 4-D name, and so never converts it",
        )),
    }
}
