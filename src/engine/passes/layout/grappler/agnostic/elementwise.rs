//! The rules for elementwise ops. An operand that is broadcast must line up with the same axis afterwards.

use crate::engine::{
    infer::{Agnostic, Layout, RankSource},
    ir::{AttrBuf, DType},
    passes::{
        layout::{
            attrs, codes,
            eligibility::unsupported,
            grappler::{
                candidate::{Candidate, WHY_GRAPPLER_SEES_NO_RANK},
                converters::ConverterOp::{Reshape, Transpose},
                plan::{Decision, Plan},
            },
            ranks::IMAGE_RANK,
        },
        refusal::Refusal,
    },
};

const SCALAR_RANK: usize = 0;
const VECTOR_RANK: usize = 1;

pub fn quantize(candidate: Candidate, plan: Plan) -> Decision {
    let axis = match attrs::quantized_axis(candidate.node) {
        // The batch axis does not move.
        None | Some(0) => return Ok(plan),
        Some(axis) => axis,
    };
    let new_axes = candidate.context.new_to_old(plan.rank);
    let Some(&new_axis) = usize::try_from(axis).ok().and_then(|axis| new_axes.get(axis)) else {
        let refusal = Refusal::new(&codes::MALFORMED, format!("its input has no axis {axis}"));
        return Err(refusal.evidence(candidate.attr_evidence("axis")));
    };
    let instead = format!("leave its axis at {axis} where {new_axis} is right, and quantize along the wrong one");
    Ok(plan.with_attr("axis", AttrBuf::int(new_axis as i64)).with_warning(&codes::TENSORFLOW_WRONG, instead))
}

pub fn bitcast(candidate: Candidate, plan: Plan) -> Decision {
    let width = |key| candidate.node.dtype_attr(key)?.width();
    if width("T") == width("type") {
        return Ok(plan);
    }
    let because = "it adds or drops a last axis; TensorFlow would transpose it all the same, and fail";
    Err(Refusal::new(&codes::TENSORFLOW_FAILS, because).evidence(candidate.attr_evidence("type")))
}

/// One operand has the result's rank. The other is transposed too if it has that rank, is reshaped if it is a vector,
/// and stays if it is a scalar.
pub fn binary(candidate: Candidate, plan: Plan) -> Decision {
    if candidate.node.is("Add") && candidate.node.dtype_attr("T") == Some(DType::STRING) {
        return Err(unsupported("it joins strings").evidence(candidate.attr_evidence("T")));
    }
    let rank = plan.rank;
    let (image, other, other_rank) = match [candidate.grappler_rank(0), candidate.grappler_rank(1)] {
        [Some(left), Some(right)] if left == rank => (0, 1, right),
        [Some(left), Some(right)] if right == rank => (1, 0, left),
        _ => {
            let refusal = Refusal::new(&codes::RANK_UNKNOWN, "Grappler cannot infer the rank of one of its operands");
            return Err(refusal.hint(WHY_GRAPPLER_SEES_NO_RANK));
        }
    };
    if other_rank == rank {
        return Ok(plan.transposing([0, 1]));
    }
    match other_rank {
        SCALAR_RANK => Ok(plan.transposing([image])),
        VECTOR_RANK => Ok(reshape_vector(candidate, plan, other).transposing([image])),
        _ => {
            let because = format!(
                "it broadcasts an operand of rank {other_rank}, and Grappler handles only ranks 0, 1 and {rank}"
            );
            Err(Refusal::new(&codes::UNSUPPORTED, because)
                .evidence(candidate.input_shape_evidence(other))
                .hint("Reshape that operand to the rank of the other."))
        }
    }
}

/// Grappler always lays the vector along axis 1, which is right only on the way to channels-first.
fn reshape_vector(candidate: Candidate, plan: Plan, index: usize) -> Plan {
    let plan = plan.on_inputs(Reshape, [index]);
    let has_one_element = candidate.known_shape(index).dim(0) == 1;
    if has_one_element || candidate.context.new_layout == Layout::ChannelsFirst {
        return plan;
    }
    let instead = "lay its vector along H where it runs along W: a shape error, or wrong values if H equals W";
    plan.with_warning(&codes::TENSORFLOW_WRONG, instead)
}

/// `Select`, `SelectV2` and `Betainc`. Grappler transposes all of their operands but a condition, whatever the ranks.
pub fn ternary(candidate: Candidate, rule: Agnostic, mut plan: Plan) -> Decision {
    if rule == Agnostic::Betainc {
        plan = ternary_operand(candidate, rule, plan, 0)?;
    } else {
        plan = condition(candidate, rule, plan)?;
    }
    for index in [1, 2] {
        plan = ternary_operand(candidate, rule, plan, index)?;
    }
    Ok(plan.on_outputs(Transpose, [0]))
}

/// Input 0 of a `Select` or `SelectV2`.
fn condition(candidate: Candidate, rule: Agnostic, plan: Plan) -> Decision {
    if !matches!(candidate.grappler_rank(0), Some(SCALAR_RANK | VECTOR_RANK | IMAGE_RANK)) {
        let refusal = unsupported("its condition is not known to have rank 0, 1 or 4");
        return Err(refusal.evidence(candidate.input_shape_evidence(0)));
    }
    let has_one_element = candidate.grappler_shape(RankSource::Input(0)).elements() == Some(1);
    let plan = match candidate.known_shape(0).rank() {
        Some(SCALAR_RANK) => plan,
        // The vector condition of a Select picks whole examples, and the batch axis does not move.
        Some(VECTOR_RANK) if rule == Agnostic::Select || has_one_element => plan,
        // The vector condition of a SelectV2 broadcasts along the last axis.
        Some(VECTOR_RANK) => plan.on_inputs(Reshape, [0]).with_warning(
            &codes::TENSORFLOW_WRONG,
            "leave its condition to broadcast along another axis: a shape error, or wrong values",
        ),
        _ => plan.on_inputs(Transpose, [0]),
    };
    Ok(plan)
}

fn ternary_operand(candidate: Candidate, rule: Agnostic, plan: Plan, index: usize) -> Decision {
    // The branches of a Select have the shape of its result.
    if rule == Agnostic::Select {
        return Ok(plan.on_inputs(Transpose, [index]));
    }
    let would_fail = |rank: usize| format!("transpose input {index}, which has rank {rank}, and fail");
    match candidate.known_shape(index).rank() {
        None => {
            let because = format!("input {index} may be a scalar, which has no layout");
            Err(Refusal::new(&codes::RANK_UNKNOWN, because).evidence(candidate.input_shape_evidence(index)))
        }
        Some(SCALAR_RANK) => Ok(plan.with_warning(&codes::TENSORFLOW_FAILS, would_fail(SCALAR_RANK))),
        Some(VECTOR_RANK) if rule == Agnostic::SelectV2 => {
            Ok(plan.on_inputs(Reshape, [index]).with_warning(&codes::TENSORFLOW_FAILS, would_fail(VECTOR_RANK)))
        }
        Some(_) => Ok(plan.on_inputs(Transpose, [index])),
    }
}
