//! Decides about the layout-sensitive ops: those that have a `data_format`.

use super::{
    candidate::Candidate,
    converters::ConverterOp::{Transpose, VecPermute},
    plan::Decision,
};
use crate::engine::{
    infer::{Precondition, Sensitive},
    passes::{
        layout::{attrs, codes, eligibility, eligibility::unsupported},
        refusal::Refusal,
    },
};

pub fn decide(candidate: Candidate, rule: &Sensitive) -> Decision {
    let Candidate { node, context, .. } = candidate;
    candidate.check_well_formed()?;
    eligibility::check_not_converted_yet(context, node)?;

    // A node that the CPU could not run is converted even where Grappler's own conditions fail.
    let is_forced = context.must_convert(node);
    let rank = if is_forced {
        eligibility::rank_by_format(node, rule)?
    } else {
        let rank = candidate.deciding_rank(rule.deciding, rule.ranks);
        rank.map_err(|problem| candidate.rank_refusal(rule.deciding, problem))?
    };
    eligibility::check_old_format(context, node, attrs::spelled_rank(rule, rank))?;
    let mut plan = candidate.start_plan(rank)?;
    if !is_forced {
        for &need in rule.needs {
            check_need(candidate, need)?;
        }
    }

    plan.attrs = attrs::in_new_layout(context, node, rule, rank)?;
    plan = plan.on_inputs(VecPermute, rule.vectors.iter().copied()).on_inputs(Transpose, rule.tensors.iter().copied());
    if let Some(side_input) = rule.side_input
        && side_input < candidate.input_count()
        && candidate.known_shape(side_input).rank().is_none_or(|known| known == rank)
    {
        plan = plan.on_inputs(Transpose, [side_input]);
    }
    if rule.output {
        plan = plan.on_outputs(Transpose, [0]);
    }
    candidate.complete(plan)
}

fn check_need(candidate: Candidate, need: Precondition) -> Result<(), Refusal> {
    let node = candidate.node;
    let refusal = match need {
        Precondition::Floating if !node.dtype_attr("T").is_some_and(|dtype| dtype.is_floating()) => {
            unsupported("Grappler converts only convolutions of floating-point numbers")
                .evidence(candidate.attr_evidence("T"))
        }
        Precondition::Training if !node.flag("is_training") => {
            unsupported("Grappler converts this gradient only when is_training is true")
                .evidence(candidate.attr_evidence("is_training"))
        }
        Precondition::SizesVector if candidate.grappler_rank(0) != Some(1) => {
            unsupported("its input sizes are not known to be a vector").evidence(candidate.input_shape_evidence(0))
        }
        Precondition::UpstreamFix => Refusal::new(
            &codes::GRAPPLER_MISSES,
            "Grappler compares its 5-D data_format with the 4-D name, and so never converts it",
        )
        .evidence(candidate.attr_evidence("data_format")),
        Precondition::Floating | Precondition::Training | Precondition::SizesVector => return Ok(()),
    };
    Err(refusal)
}
