//! Evaluates the ops that only move elements. They work on bytes, and so on any dtype of a fixed width.

use itertools::Itertools;

use crate::engine::{
    infer::{
        Fact,
        fold_rule::{Movement, Splitting},
        resolve_axis,
        shape_rules::slicing::{AxisSlice, StridedBounds, StridedSlice},
    },
    ir::{DType, Dense, Dims, Node, Permutation},
};

/// `None` for inputs that do not fit the op.
pub fn evaluate(movement: Movement, node: &Node, inputs: &[Dense], output: &Fact) -> Option<Dense> {
    let dims: Dims = output.shape.dims()?.into();
    // Each arm only puts the elements in order. The dimensions are set at the end.
    let moved = match (movement, inputs) {
        (Movement::Reshape, [input, ..]) => input.clone(),
        (Movement::Transpose, [input, order]) => input.transposed(Permutation::new(&order.ints()?)?)?,
        (Movement::Fill, [_, input]) | (Movement::BroadcastTo, [input, _]) => input.broadcast(&dims)?,
        (Movement::Tile, [input, multiples]) => tile(input, multiples)?,
        (Movement::Slice, [input, starts, _]) => {
            let starts_and_lengths = starts.ints()?.into_iter().zip(&dims);
            slice(input, starts_and_lengths.map(|(start, &length)| AxisSlice::contiguous(start, length)))?
        }
        (Movement::StridedSlice, [input, begins, ends, steps]) => strided_slice(node, input, [begins, ends, steps])?,
        (Movement::Reverse, [input, axes]) => reverse(input, axes, &dims)?,
        (Movement::Pad, [input, paddings, filler @ ..]) => pad(input, paddings, filler.first(), output.dtype, &dims)?,
        (Movement::ConcatV2, [parts @ .., axis]) | (Movement::Concat, [axis, parts @ ..]) => {
            let axis = resolve_axis(scalar(axis)?, dims.len())?;
            concatenate(output.dtype, &dims, axis, parts.iter().cloned().map(Some))?
        }
        (Movement::Pack, parts) => pack(node, parts, output.dtype, &dims)?,
        (Movement::Gather, [input, indices, axis]) if node.int_attr("batch_dims").unwrap_or(0) == 0 => {
            gather(input, indices, axis, output.dtype)?
        }
        _ => return None,
    };
    moved.reshaped(dims)
}

/// The value of each output. `None` for inputs that do not fit the op.
pub fn split(splitting: Splitting, node: &Node, inputs: &[Dense], outputs: &[Fact]) -> Option<Vec<Dense>> {
    let (input, axis) = match (splitting, inputs) {
        (Splitting::Split, [axis, input]) | (Splitting::SplitV, [input, _, axis]) => (input, scalar(axis)?),
        (Splitting::Unpack, [input]) => (input, node.int_attr("axis")?),
        _ => return None,
    };
    let axis = resolve_axis(axis, input.dims.len())?;
    let mut parts = Vec::with_capacity(outputs.len());
    let mut start = 0i64;
    for output in outputs {
        let length = if splitting == Splitting::Unpack { 1 } else { output.shape.dim(axis) };
        let end = start.checked_add(length)?;
        parts.push(slice_along(input, axis, start, length)?.reshaped(output.shape.dims()?.into())?);
        start = end;
    }
    Some(parts)
}

fn scalar(input: &Dense) -> Option<i64> {
    input.ints()?.into_iter().exactly_one().ok()
}

/// `slices` has an entry for each axis. `None` if a slice reaches outside the input.
fn slice(input: &Dense, slices: impl Iterator<Item = AxisSlice>) -> Option<Dense> {
    let mut dims = Dims::new();
    let mut strides = Vec::new();
    let mut offset = 0i64;
    for (AxisSlice { start, step, length }, &size, stride) in itertools::izip!(slices, &input.dims, input.strides()) {
        let start = start?;
        let last = start.checked_add(step.checked_mul(length.checked_sub(1)?)?)?;
        let is_inside = (0..size).contains(&start) && (0..size).contains(&last);
        if length < 0 || (length > 0 && !is_inside) {
            return None;
        }
        dims.push(length);
        strides.push(if length > 1 { stride.checked_mul(step)? } else { 0 });
        offset = offset.checked_add(stride.checked_mul(start)?)?;
    }
    if dims.len() != input.dims.len() {
        return None;
    }
    input.view(dims, &strides, offset)
}

/// `length` positions from `start` on along one axis, and all positions along the other axes.
fn slice_along(input: &Dense, sliced_axis: usize, start: i64, length: i64) -> Option<Dense> {
    let slices = input.dims.iter().enumerate().map(|(axis, &size)| {
        if axis == sliced_axis { AxisSlice::contiguous(start, length) } else { AxisSlice::whole(size) }
    });
    slice(input, slices)
}

/// `bounds` are the begins, the ends and the steps.
fn strided_slice(node: &Node, input: &Dense, bounds: [&Dense; 3]) -> Option<Dense> {
    let [begins, ends, steps] =
        bounds.map(|bound| bound.ints().unwrap_or_default().into_iter().map(Some).collect_vec());
    let bounds = StridedBounds { count: begins.len(), begins: &begins, ends: &ends, steps: &steps };
    slice(input, StridedSlice::new(node, &input.dims, &bounds)?.slices.into_iter())
}

fn reverse(input: &Dense, axes: &Dense, dims: &[i64]) -> Option<Dense> {
    let axes: Vec<_> = axes.ints()?.into_iter().map(|axis| resolve_axis(axis, dims.len())).collect::<Option<_>>()?;
    let slices = dims
        .iter()
        .enumerate()
        .map(|(axis, &size)| if axes.contains(&axis) { AxisSlice::reversed(size) } else { AxisSlice::whole(size) });
    slice(input, slices)
}

/// Puts a new axis with a stride of 0 before each axis, which repeats the elements along that axis.
fn tile(input: &Dense, multiples: &Dense) -> Option<Dense> {
    let multiples = multiples.ints()?;
    if multiples.len() != input.dims.len() {
        return None;
    }
    let dims = multiples.into_iter().interleave(input.dims.iter().copied()).collect();
    let strides = input.strides().into_iter().flat_map(|stride| [0, stride]).collect_vec();
    input.view(dims, &strides, 0)
}

/// Without a `filler`, the padding is zeros.
fn pad(input: &Dense, paddings: &Dense, filler: Option<&Dense>, dtype: DType, dims: &Dims) -> Option<Dense> {
    let mut padded = match filler {
        Some(filler) => filler.broadcast(dims)?,
        None => Dense::zeros(dtype, dims.clone())?,
    };
    let leading_paddings = paddings.ints()?.into_iter().step_by(2).collect_vec();
    padded.paste(input, &leading_paddings)?;
    Some(padded)
}

/// `None` if a part is missing, or if the parts do not fill `dims`.
fn concatenate(dtype: DType, dims: &Dims, axis: usize, parts: impl Iterator<Item = Option<Dense>>) -> Option<Dense> {
    let mut whole = Dense::zeros(dtype, dims.clone())?;
    let mut offsets = vec![0; dims.len()];
    for part in parts {
        let part = part?;
        whole.paste(&part, &offsets)?;
        offsets[axis] += part.dims[axis];
    }
    (offsets[axis] == dims[axis]).then_some(whole)
}

fn pack(node: &Node, parts: &[Dense], dtype: DType, dims: &Dims) -> Option<Dense> {
    let axis = resolve_axis(node.int_attr("axis")?, dims.len())?;
    let mut part_dims = dims.clone();
    part_dims[axis] = 1;
    concatenate(dtype, dims, axis, parts.iter().map(|part| part.clone().reshaped(part_dims.clone())))
}

/// Treats the indices as one vector, whatever their shape.
fn gather(input: &Dense, indices: &Dense, axis: &Dense, dtype: DType) -> Option<Dense> {
    let axis = resolve_axis(scalar(axis)?, input.dims.len())?;
    let indices = indices.ints()?;
    let mut dims = input.dims.clone();
    dims[axis] = indices.len() as i64;
    concatenate(dtype, &dims, axis, indices.into_iter().map(|index| slice_along(input, axis, index, 1)))
}
