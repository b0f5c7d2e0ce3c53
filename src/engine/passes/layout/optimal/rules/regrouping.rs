//! The rules for the ops that add, pick or regroup axes: `ExpandDims`, `Reshape`, `GatherV2` and `SpaceToBatchND`.

use super::candidate::{Candidate, axis_position, unknown_rank};
use crate::engine::{
    ir::Dims,
    passes::{
        layout::{
            codes,
            eligibility::{malformed, unsupported},
            optimal::convertible::{Argument, ArgumentKind, ConvertibleOp, IndexTensor},
        },
        refusal::Refusal,
    },
};

/// The one axis that an input names. It becomes an argument of the op.
fn add_known_axis(candidate: Candidate, op: &mut ConvertibleOp, index: usize) -> Result<usize, Refusal> {
    candidate.add_argument(op, index, ArgumentKind::AxisNumbers)?;
    match op.arguments.last().and_then(|argument| argument.value.as_ref()).map(|axes| &axes.values[..]) {
        Some(&[axis]) => axis_position(axis, op.rank),
        _ => Err(unsupported("its axis is known only in a run")),
    }
}

pub fn add_expanded_operand(candidate: Candidate, op: &mut ConvertibleOp) -> Result<(), Refusal> {
    if candidate.input_shape(0).rank() != Some(op.rank - 1) {
        return Err(unknown_rank("input"));
    }
    op.added_axis = Some(add_known_axis(candidate, op, 1)?);
    candidate.add_operand(op, 0, op.rank - 1)
}

/// The elements of a bias, or of a vector for each example, lie in the same order in either layout.
pub fn check_reshape(candidate: Candidate) -> Result<(), Refusal> {
    let has_one_long_axis = |dims: &[i64]| {
        candidate.useful_ranks.contains(dims.len()) && dims.iter().skip(1).filter(|&&size| size != 1).count() <= 1
    };
    let result = candidate.id.output(0);
    // The sizes that are only declared rule out most nodes, and take no inference.
    let is_convertible = candidate.state.shapes[result].shape.dims().is_some_and(has_one_long_axis)
        && match candidate.known_value(1) {
            Some(sizes) => has_one_long_axis(&sizes.values),
            None => candidate.proven.of(result).and_then(|fact| fact.shape.dims()).is_some_and(has_one_long_axis),
        };
    if is_convertible {
        return Ok(());
    }
    Err(Refusal::new(&codes::REGROUPS, "a Reshape regroups the axes, and so needs them in their order"))
}

pub fn add_gathered_axis(candidate: Candidate, op: &mut ConvertibleOp) -> Result<(), Refusal> {
    if candidate.node().int_attr("batch_dims").unwrap_or(0) != 0 {
        return Err(unsupported("its indices have batch axes").evidence(candidate.attr_evidence("batch_dims")));
    }
    let axis = add_known_axis(candidate, op, 2)?;
    match candidate.input_shape(1).rank() {
        Some(0) => op.dropped_axes = [axis].into_iter().collect(),
        Some(1) => {}
        _ => return Err(unsupported("its indices may add axes").evidence(candidate.input_shape_evidence(1))),
    }
    Ok(())
}

/// The blocks, and the paddings or crops, may leave out the last axes. Here they get an entry for every axis.
pub fn add_blocks(candidate: Candidate, op: &mut ConvertibleOp) -> Result<(), Refusal> {
    let (Some(blocks), Some(margins)) = (candidate.known_value(1), candidate.known_value(2)) else {
        return Err(unsupported("its blocks or its paddings are known only in a run")
            .hint("Give the input's height and width with --feed, and run fold first."));
    };
    let axes = op.rank - 1;
    if blocks.values.len() > axes || margins.values.len() != 2 * blocks.values.len() {
        return Err(malformed("its blocks do not fit its input"));
    }
    op.keeps_first_axis = true;
    // The order of the blocked axes is that of the images in the new batch.
    op.ordered_axes = (1..).zip(&blocks.values).filter(|&(_, &size)| size != 1).map(|(axis, _)| axis).collect();
    for (index, mut values, width, filler) in [(1, blocks.values, 1, 1), (2, margins.values, 2, 0)] {
        values.resize(axes * width, filler);
        let dims = if width == 1 { Dims::from_slice(&[axes as i64]) } else { Dims::from_slice(&[axes as i64, 2]) };
        op.arguments.push(Argument {
            index,
            kind: ArgumentKind::PerAxisAfterBatch,
            value: Some(IndexTensor { dims, values }),
            producer: candidate.input(index).node,
            is_expanded: true,
        });
    }
    Ok(())
}
