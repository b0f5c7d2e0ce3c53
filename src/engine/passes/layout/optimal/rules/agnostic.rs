//! The rules for the layout-agnostic ops: those that work in any order once their axis arguments are adjusted.

use smallvec::SmallVec;

use super::{
    candidate::{Candidate, axis_position, axis_set, unknown_rank},
    regrouping, strided_slice,
};
use crate::engine::{
    infer::{Agnostic, RankSource},
    ir::Permutation,
    passes::{
        layout::{
            attrs, codes,
            eligibility::unsupported,
            hints,
            optimal::convertible::{
                ArgumentKind::{AxisNumbers, PerAxis},
                AxisAttrs, ConvertibleOp,
            },
            ranks::LAYOUT_RANKS,
        },
        refusal::Refusal,
    },
};

const DROPS_UNKNOWN_AXES: &str = "the axes that it drops are known only in a run";

pub fn describe(candidate: Candidate, rule: Agnostic) -> Result<ConvertibleOp, Refusal> {
    if rule == Agnostic::Reshape {
        regrouping::check_reshape(candidate)?;
    }
    // Here a StridedSlice may drop axes, so its output does not tell its rank.
    let deciding = if rule == Agnostic::StridedSlice { RankSource::Input(0) } else { rule.deciding() };
    let mut op = candidate.start_op(deciding, candidate.useful_ranks)?;
    add_operands(candidate, rule, &mut op)?;
    add_axis_references(candidate, rule, &mut op)?;
    match rule {
        Agnostic::Shape => op.shape_output = Some(0),
        Agnostic::Size => {}
        Agnostic::Split | Agnostic::SplitV | Agnostic::Switch => {
            op.outputs.extend(0..candidate.state.shapes.outputs(candidate.id).len());
        }
        _ => op.outputs.push(0),
    }

    // At a rank without layouts, any change is to a custom order.
    if !LAYOUT_RANKS.contains(&op.rank) && !op.allows_custom_order(Permutation::identity(op.rank)) {
        return Err(Refusal::new(&codes::NOT_AN_IMAGE, format!("it has rank {}", op.rank)));
    }
    Ok(op)
}

/// `IdentityN` and `ShapeN`: an op for each input that can change its order. If none can, the first input's refusal.
pub fn describe_each_input(candidate: Candidate, rule: Agnostic) -> Result<SmallVec<[ConvertibleOp; 1]>, Refusal> {
    let mut ops = SmallVec::new();
    let mut first_refusal = None;
    for index in 0..candidate.input_count() {
        match describe_one_input(candidate, rule, index) {
            Ok(op) => ops.push(op),
            Err(refusal) if index == 0 => first_refusal = Some(refusal),
            Err(_) => {}
        }
    }
    match first_refusal {
        Some(refusal) if ops.is_empty() => Err(refusal),
        _ => Ok(ops),
    }
}

fn describe_one_input(candidate: Candidate, rule: Agnostic, index: usize) -> Result<ConvertibleOp, Refusal> {
    let mut op = candidate.start_op(RankSource::Input(index), candidate.useful_ranks)?;
    candidate.add_full_operands(&mut op, [index])?;
    if rule == Agnostic::ShapeN {
        op.shape_output = Some(index);
    } else {
        op.outputs.push(index);
    }
    Ok(op)
}

fn add_operands(candidate: Candidate, rule: Agnostic, op: &mut ConvertibleOp) -> Result<(), Refusal> {
    let data_inputs = rule.data_inputs(candidate.input_count());
    match rule {
        // A Reshape reads its input in the order that the file has.
        Agnostic::Fill | Agnostic::Reshape => Ok(()),
        Agnostic::ExpandDims => regrouping::add_expanded_operand(candidate, op),
        Agnostic::Select if candidate.input_shape(0).rank() == Some(1) => {
            op.keeps_first_axis = true;
            let branches = [1, 2];
            candidate.add_full_operands(op, branches)
        }
        Agnostic::Binary | Agnostic::Betainc | Agnostic::Select | Agnostic::SelectV2 | Agnostic::BroadcastTo => {
            candidate.add_broadcast_operands(op, data_inputs)
        }
        Agnostic::Merge | Agnostic::EnsureShape => {
            // These ops accept inputs of any rank, so an input of unknown rank cannot be assumed to have the op's.
            for index in data_inputs.clone() {
                if candidate.input_shape(index).rank() != Some(op.rank) {
                    return Err(unknown_rank("input").evidence(candidate.input_shape_evidence(index)));
                }
            }
            candidate.add_full_operands(op, data_inputs)
        }
        Agnostic::Bitcast if candidate.input_shape(0).rank() != Some(op.rank) => {
            Err(unsupported("it adds or drops a last axis").evidence(candidate.input_shape_evidence(0)))
        }
        _ => candidate.add_full_operands(op, data_inputs),
    }
}

/// Adds the arguments and attributes that refer to axes.
fn add_axis_references(candidate: Candidate, rule: Agnostic, op: &mut ConvertibleOp) -> Result<(), Refusal> {
    let node = candidate.node();
    match rule {
        Agnostic::Concat | Agnostic::Split => candidate.add_argument(op, 0, AxisNumbers)?,
        Agnostic::ConcatV2 => candidate.add_argument(op, candidate.input_count() - 1, AxisNumbers)?,
        Agnostic::SplitV => candidate.add_argument(op, 2, AxisNumbers)?,
        Agnostic::Reverse => candidate.add_argument(op, 1, AxisNumbers)?,
        Agnostic::Fill => candidate.add_argument(op, 0, PerAxis)?,
        Agnostic::Pad | Agnostic::Tile | Agnostic::BroadcastTo => candidate.add_argument(op, 1, PerAxis)?,
        Agnostic::Slice => {
            candidate.add_argument(op, 1, PerAxis)?;
            candidate.add_argument(op, 2, PerAxis)?;
        }
        Agnostic::StridedSlice => strided_slice::add_bounds_and_masks(candidate, op)?,
        Agnostic::Reduce => add_reduced_axes(candidate, op)?,
        Agnostic::Reshape => {
            op.keeps_first_axis = true;
            candidate.add_argument(op, 1, PerAxis)?;
        }
        Agnostic::Gather => regrouping::add_gathered_axis(candidate, op)?,
        Agnostic::Blocks => regrouping::add_blocks(candidate, op)?,
        Agnostic::Squeeze => add_squeezed_axes(candidate, op)?,
        Agnostic::EnsureShape => {
            if let Some(shape) = node.attr("shape").and_then(|attr| attr.shape())
                && shape.rank().is_some()
            {
                op.attrs = AxisAttrs::Shape(shape);
            }
        }
        Agnostic::Quantize => {
            if let Some(axis) = attrs::quantized_axis(node) {
                let position = axis_position(axis, op.rank)
                    .map_err(|refusal| refusal.evidence(candidate.attr_evidence("axis")))?;
                op.attrs = AxisAttrs::Axis(position);
            }
        }
        _ => {}
    }
    Ok(())
}

fn add_reduced_axes(candidate: Candidate, op: &mut ConvertibleOp) -> Result<(), Refusal> {
    candidate.add_argument(op, 1, AxisNumbers)?;
    if candidate.node().flag("keep_dims") {
        return Ok(());
    }
    let Some(axes) = &op.arguments[0].value else {
        let refusal = unsupported(DROPS_UNKNOWN_AXES).evidence(candidate.attr_evidence("keep_dims"));
        return Err(refusal.hint(hints::KEEP_DIMS));
    };
    op.dropped_axes = axis_set(&axes.values, op.rank)?;
    Ok(())
}

fn add_squeezed_axes(candidate: Candidate, op: &mut ConvertibleOp) -> Result<(), Refusal> {
    let listed = candidate.node().attr("squeeze_dims").map(|attr| attr.ints()).unwrap_or_default();
    if !listed.is_empty() {
        op.dropped_axes =
            axis_set(&listed, op.rank).map_err(|refusal| refusal.evidence(candidate.attr_evidence("squeeze_dims")))?;
        op.attrs = AxisAttrs::Squeeze;
        return Ok(());
    }
    // An empty list drops every axis of size 1, so all sizes must be the same in every run.
    match candidate.proven.of(candidate.input(0)) {
        Some(fact) if fact.shape.is_static() => {
            op.dropped_axes = (0..op.rank).filter(|&axis| fact.shape.dim(axis) == 1).collect();
            Ok(())
        }
        _ => Err(unsupported(DROPS_UNKNOWN_AXES).evidence(candidate.input_shape_evidence(0))),
    }
}
