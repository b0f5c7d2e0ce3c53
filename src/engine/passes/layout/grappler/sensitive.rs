//! Decides about the ops that have a `data_format`.

use super::{
    plan::{Kind, Plan, supported},
    survey::Candidate,
};
use crate::engine::{
    infer::{Need, Sensitive},
    passes::{
        layout::{codes, course::rank_by_format},
        refusal::Refusal,
    },
};

pub fn plan(candidate: Candidate, rule: &Sensitive) -> Result<Plan, Refusal> {
    let Candidate { node, survey, .. } = candidate;
    candidate.well_formed()?;
    survey.not_adopted_yet(node)?;
    let is_forced = survey.must_convert(node);
    let rank = if is_forced { rank_by_format(node, rule)? } else { candidate.rank(rule.deciding, rule.ranks)? };
    let spelled_rank = if rule.spelled_4d { 4 } else { rank };
    survey.in_left_format(node, spelled_rank)?;
    let mut plan = candidate.eligible(rank)?;
    if !is_forced {
        for &need in rule.needs {
            meets(candidate, need)?;
        }
    }

    plan.attrs = survey.format_attrs(node, rank, spelled_rank)?;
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
