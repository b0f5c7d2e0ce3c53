//! The rule for the layout-sensitive ops: those that have a `data_format`.

use super::candidate::Candidate;
use crate::engine::{
    infer::{Freedom, Precondition, Sensitive},
    ir::Target,
    passes::{
        layout::{
            attrs, eligibility,
            eligibility::unsupported,
            optimal::convertible::{ArgumentKind, AxisAttrs, ConvertibleOp},
            ranks::SEQUENCE_RANK,
        },
        refusal::Refusal,
    },
};

pub fn describe(candidate: Candidate, rule: &Sensitive) -> Result<ConvertibleOp, Refusal> {
    let context = candidate.context;
    let node = candidate.node();
    eligibility::check_not_converted_yet(context, node)?;

    // A node that the CPU could not run is converted even where the usual conditions fail.
    let is_forced = context.must_convert(node);
    let mut op = if is_forced {
        ConvertibleOp::new(candidate.id, eligibility::rank_by_format(node, rule)?)
    } else {
        let is_sequence_bias = node.is("BiasAdd") && candidate.has_sequences;
        let ranks = rule.ranks.iter().copied().chain(is_sequence_bias.then_some(SEQUENCE_RANK));
        candidate.start_op(rule.deciding, ranks.collect())?
    };
    eligibility::check_old_format(context, node, attrs::spelled_rank(rule, op.rank))?;
    eligibility::check_on_target(node, context.job.devices)?;
    if !is_forced {
        for &need in rule.needs {
            check_need(candidate, need)?;
        }
    }

    op.attrs = AxisAttrs::Format(attrs::in_new_layout(context, node, rule, op.rank)?);
    op.is_bound = match rule.freedom {
        Freedom::MustConvert => true,
        Freedom::FreeOnGpu => is_forced || *context.job.devices.target() == Target::Cpu,
        Freedom::Free => is_forced,
    };
    candidate.add_full_operands(&mut op, rule.tensors.iter().copied())?;
    if let Some(side_input) = rule.side_input
        && side_input < candidate.input_count()
        && candidate.input_shape(side_input).rank().is_none_or(|rank| rank == op.rank)
    {
        candidate.add_full_operands(&mut op, [side_input])?;
    }
    for &index in rule.vectors {
        candidate.add_argument(&mut op, index, ArgumentKind::PerAxis)?;
    }
    if rule.output {
        op.outputs.push(0);
    }
    Ok(op)
}

fn check_need(candidate: Candidate, need: Precondition) -> Result<(), Refusal> {
    let node = candidate.node();
    let refusal = match need {
        Precondition::Floating if node.dtype_attr("T").is_some_and(|dtype| !dtype.is_floating()) => {
            unsupported("only floating-point convolutions have both layouts").evidence(candidate.attr_evidence("T"))
        }
        Precondition::Training if !node.flag("is_training") => {
            unsupported("this gradient has both layouts only when is_training is true")
                .evidence(candidate.attr_evidence("is_training"))
        }
        Precondition::SizesVector if candidate.input_shape(0).rank() != Some(1) => {
            unsupported("its input sizes are not known to be a vector").evidence(candidate.input_shape_evidence(0))
        }
        // `UpstreamFix` stands for a slip in Grappler, which this strategy does not repeat.
        Precondition::Floating | Precondition::Training | Precondition::SizesVector | Precondition::UpstreamFix => {
            return Ok(());
        }
    };
    Err(refusal)
}
