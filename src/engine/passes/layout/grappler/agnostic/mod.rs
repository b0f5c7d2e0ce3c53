//! Decides about the layout-agnostic ops: those that work in any layout once their axis arguments are adjusted.
//!
//! Such an op is converted only if an exit converter reaches it from above.

mod axes;
mod elementwise;
mod forwarding;
mod preconditions;

use super::{
    candidate::Candidate,
    converters::ConverterOp::{DimMap, Transpose, VecPermute},
    plan::Decision,
    reach::Reach,
};
use crate::engine::{
    infer::Agnostic,
    passes::{layout::codes, refusal::Refusal},
};

pub fn decide(candidate: Candidate, rule: Agnostic, reach: &Reach) -> Decision {
    let plan = preconditions::start_plan(candidate, rule, reach)?;
    let data_inputs = rule.data_inputs(candidate.input_count());
    let last_input = candidate.input_count() - 1;
    let all_outputs = 0..candidate.output_count();
    let rank = plan.rank as i64;
    let plan = match rule {
        Agnostic::Unary | Agnostic::UnaryGradient | Agnostic::AddN => plan.transposing(data_inputs),
        Agnostic::Quantize => elementwise::quantize(candidate, plan.transposing(data_inputs))?,
        Agnostic::Bitcast => elementwise::bitcast(candidate, plan.transposing(data_inputs))?,
        Agnostic::Binary => elementwise::binary(candidate, plan)?,
        Agnostic::Betainc | Agnostic::Select | Agnostic::SelectV2 => elementwise::ternary(candidate, rule, plan)?,

        // These have an input that names axes.
        Agnostic::Concat => plan.transposing(data_inputs).on_inputs(DimMap, [0]),
        Agnostic::ConcatV2 => plan.transposing(data_inputs).on_inputs(DimMap, [last_input]),
        Agnostic::Split => plan.on_inputs(Transpose, [1]).on_inputs(DimMap, [0]).on_outputs(Transpose, all_outputs),
        Agnostic::SplitV => plan.on_inputs(Transpose, [0]).on_inputs(DimMap, [2]).on_outputs(Transpose, all_outputs),
        Agnostic::Reverse => plan.transposing([0]).on_inputs(DimMap, [1]),
        Agnostic::Reduce => axes::reduce(candidate, plan)?,
        Agnostic::Squeeze => axes::squeeze(candidate, plan)?,

        // These have inputs, or an output, with an entry for each axis.
        Agnostic::Pad => axes::permute_arguments(candidate, plan.transposing([0]), 1..2, &[rank, 2])?,
        Agnostic::Tile => axes::permute_arguments(candidate, plan.transposing([0]), 1..2, &[rank])?,
        Agnostic::Slice => axes::permute_arguments(candidate, plan.transposing([0]), 1..3, &[rank])?,
        Agnostic::Fill => axes::permute_arguments(candidate, plan.on_outputs(Transpose, [0]), 0..1, &[rank])?,
        Agnostic::StridedSlice => axes::strided_slice(candidate, plan)?,
        Agnostic::Shape => plan.on_inputs(Transpose, [0]).on_outputs(VecPermute, [0]),

        Agnostic::ShapeN | Agnostic::IdentityN => forwarding::each_input(candidate, rule, plan, reach)?,
        Agnostic::Switch => plan.on_inputs(Transpose, [0]).on_outputs(Transpose, all_outputs),
        Agnostic::Merge => forwarding::merge(candidate, plan, reach)?,
        Agnostic::NextIteration => forwarding::next_iteration_alone(candidate, plan)?,

        Agnostic::Size
        | Agnostic::BroadcastTo
        | Agnostic::EnsureShape
        | Agnostic::ExpandDims
        | Agnostic::Reshape
        | Agnostic::Gather
        | Agnostic::Blocks => {
            return Err(Refusal::new(&codes::UNSUPPORTED, format!("Grappler has no rule for {}", candidate.node.op)));
        }
    };
    candidate.complete(plan)
}
