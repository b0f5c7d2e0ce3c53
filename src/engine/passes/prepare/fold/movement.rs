//! Evaluates the ops that only move elements. They work on bytes, and so on any dtype of a fixed width.

use itertools::Itertools;

use crate::engine::{
    infer::{Fact, shape_rules::slicing},
    ir::{Dense, Dims, Node, Permutation},
};

fn axis_in(axis: i64, rank: usize) -> Option<usize> {
    usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok().filter(|&axis| axis < rank)
}

fn scalar(input: &Dense) -> Option<i64> {
    input.ints()?.into_iter().exactly_one().ok()
}

/// For each axis, where a run of positions starts, its step and its length.
fn sliced(input: &Dense, runs: impl Iterator<Item = (i64, i64, i64)>) -> Option<Dense> {
    let (mut dims, mut steps, mut first) = (Dims::new(), Vec::new(), 0i64);
    for ((start, step, length), (&size, stride)) in runs.zip(input.dims.iter().zip(input.strides())) {
        let last = start.checked_add(step.checked_mul(length.checked_sub(1)?)?)?;
        (length == 0 || length > 0 && [start, last].iter().all(|at| (0..size).contains(at))).then_some(())?;
        dims.push(length);
        steps.push(if length > 1 { stride.checked_mul(step)? } else { 0 });
        first = first.checked_add(stride.checked_mul(start)?)?;
    }
    (dims.len() == input.dims.len()).then(|| input.view(dims, &steps, first))?
}

/// The positions from `start` on along one axis, and all along the others.
fn part(input: &Dense, axis: usize, start: i64, length: i64) -> Option<Dense> {
    sliced(
        input,
        input.dims.iter().enumerate().map(|(own, &size)| if own == axis { (start, 1, length) } else { (0, 1, size) }),
    )
}

fn joined(result: &Fact, dims: &Dims, axis: usize, parts: impl Iterator<Item = Option<Dense>>) -> Option<Dense> {
    let (mut whole, mut offsets) = (Dense::zeros(result.dtype, dims.clone())?, vec![0; dims.len()]);
    for part in parts {
        whole.paste(part.as_ref()?, &offsets)?;
        offsets[axis] += part?.dims[axis];
    }
    (offsets[axis] == dims[axis]).then_some(whole)
}

/// `None` for another op, or for inputs that do not fit.
pub fn evaluate(node: &Node, inputs: &[Dense], result: &Fact) -> Option<Dense> {
    let dims: Dims = result.shape.dims()?.into();
    let moved = match (node.op.name(), inputs) {
        ("Reshape" | "Squeeze" | "ExpandDims" | "StopGradient" | "Snapshot" | "EnsureShape", [input, ..]) => {
            input.clone()
        }
        ("Transpose", [input, order]) => input.transposed(Permutation::new(&order.ints()?)?)?,
        ("Fill", [_, input]) | ("BroadcastTo", [input, _]) => input.broadcast(&dims)?,
        ("Tile", [input, multiples]) => {
            let multiples = multiples.ints().filter(|multiples| multiples.len() == input.dims.len())?;
            let steps = input.strides().into_iter().flat_map(|stride| [0, stride]).collect_vec();
            input.view(multiples.into_iter().interleave(input.dims.iter().copied()).collect(), &steps, 0)?
        }
        ("Slice", [input, starts, _]) => {
            sliced(input, starts.ints()?.into_iter().zip(&dims).map(|(start, &length)| (start, 1, length)))?
        }
        ("StridedSlice", [input, begins, ends, steps]) => {
            let [begins, ends, steps] = [begins, ends, steps]
                .map(|bounds| bounds.ints().unwrap_or_default().into_iter().map(Some).collect_vec());
            let (runs, _) = slicing::strided_runs(node, &input.dims, begins.len(), [&begins, &ends, &steps])?;
            sliced(input, runs.iter().map_while(|run| Some((run.start?, run.step, run.length))))?
        }
        ("ReverseV2", [input, axes]) => {
            let axes: Vec<_> = axes.ints()?.into_iter().map(|axis| axis_in(axis, dims.len())).collect::<Option<_>>()?;
            sliced(
                input,
                dims.iter()
                    .enumerate()
                    .map(|(axis, &size)| if axes.contains(&axis) { (size - 1, -1, size) } else { (0, 1, size) }),
            )?
        }
        ("Pad" | "PadV2", [input, paddings, filler @ ..]) => {
            let mut padded = filler
                .first()
                .map_or_else(|| Dense::zeros(result.dtype, dims.clone()), |filler| filler.broadcast(&dims))?;
            padded.paste(input, &paddings.ints()?.into_iter().step_by(2).collect_vec())?;
            padded
        }
        ("ConcatV2", [parts @ .., axis]) | ("Concat", [axis, parts @ ..]) => {
            joined(result, &dims, axis_in(scalar(axis)?, dims.len())?, parts.iter().cloned().map(Some))?
        }
        ("Pack", parts) => {
            let axis = axis_in(node.int_attr("axis")?, dims.len())?;
            let one: Dims = dims.iter().enumerate().map(|(own, &size)| if own == axis { 1 } else { size }).collect();
            joined(result, &dims, axis, parts.iter().map(|part| part.clone().reshaped(one.clone())))?
        }
        ("GatherV2", [input, indices, axis]) if node.int_attr("batch_dims").unwrap_or(0) == 0 => {
            let (axis, indices) = (axis_in(scalar(axis)?, input.dims.len())?, indices.ints()?);
            let mut flat = input.dims.clone();
            flat[axis] = indices.len() as i64;
            joined(result, &flat, axis, indices.into_iter().map(|index| part(input, axis, index, 1)))?
        }
        _ => return None,
    };
    moved.reshaped(dims)
}

/// The ops with several outputs.
pub fn split(node: &Node, inputs: &[Dense], results: &[Fact]) -> Option<Vec<Dense>> {
    let (input, axis) = match (node.op.name(), inputs) {
        ("Split", [axis, input]) | ("SplitV", [input, _, axis]) => (input, scalar(axis)?),
        ("Unpack", [input]) => (input, node.int_attr("axis")?),
        _ => return None,
    };
    let (axis, mut start) = (axis_in(axis, input.dims.len())?, 0i64);
    let next = |result: &Fact| {
        let length = if node.is("Unpack") { 1 } else { result.shape.dim(axis) };
        start = start.checked_add(length)?;
        part(input, axis, start - length, length)?.reshaped(result.shape.dims()?.into())
    };
    results.iter().map(next).collect()
}
