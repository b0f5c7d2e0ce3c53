//! Ops that name axes, or have a setting with an entry for each axis.

use itertools::Itertools;

use crate::{
    base::words,
    engine::{
        ir::{AttrBuf, Dims},
        passes::{
            refusal::Refusal,
            vectorize::builder::{Builder, declined, not_known, shifted_axis},
        },
        trace::Evidence,
    },
};

/// The highest rank that the kernels of `Slice` and `StridedSlice` take.
const MAX_SLICED_RANK: usize = 8;
/// A mask of `StridedSlice` must be below this to fit an `int32` after a shift by one bit.
const MASK_LIMIT: i64 = 1 << 30;

/// For an op such as `Sum`, whose input `axes` holds axes of input 0.
pub fn by_input(builder: &mut Builder, axes: usize, max_rank: usize) -> Result<(), Refusal> {
    stack_data(builder, max_rank)?;
    builder.shift_axes(axes)
}

/// For an op such as `Pack`, whose attribute `axis` counts the axes of its first `data_count` inputs.
pub fn by_attr(builder: &mut Builder, data_count: usize) -> Result<(), Refusal> {
    builder.require_shared_from(data_count)?;
    let axis = builder.node.int_attr("axis").unwrap_or(0);
    builder.set_attr("axis", AttrBuf::int(shifted_axis(axis)));
    if axis >= 0 {
        builder.explain(format!("it acts on axis {} in place of {axis}", shifted_axis(axis)));
    } else {
        builder.explain("its axis counts from the end, and stays");
    }
    builder.stack_first(data_count)
}

pub fn concat(builder: &mut Builder) -> Result<(), Refusal> {
    // The axis is the input after the values.
    let value_count = builder.inputs.len().saturating_sub(1);
    builder.shift_axes(value_count)?;
    builder.stack_first(value_count)
}

/// `value` and `axis` are the indices of those inputs.
pub fn split(builder: &mut Builder, value: usize, axis: usize) -> Result<(), Refusal> {
    for index in 0..builder.inputs.len() {
        if index != value {
            builder.require_shared(index)?;
        }
    }
    builder.stack(value)?;
    builder.shift_axes(axis)
}

/// An empty `squeeze_dims` would also drop the axis of a batch of 1, so the axes are always spelled out.
pub fn squeeze(builder: &mut Builder) -> Result<(), Refusal> {
    let mut axes = builder.node.attr("squeeze_dims").map(|attr| attr.ints()).unwrap_or_default();
    if axes.is_empty() {
        let shape = builder.input(0)?.element_shape();
        if !shape.is_static() {
            return Err(not_known("which axes it drops").evidence(Evidence::shape("input 0", &shape)));
        }
        axes = builder.element_dims(0)?.iter().positions(|&size| size == 1).map(|axis| axis as i64).collect();
    }
    if axes.is_empty() {
        builder.explain("it has no axis to drop, so it becomes Identity");
        builder.set_op("Identity");
        return Ok(());
    }
    let axes: Dims = axes.into_iter().map(shifted_axis).collect();
    builder.explain(format!("it drops {}, and never the batch axis", words::list(&axes)));
    builder.set_attr("squeeze_dims", AttrBuf::ints(axes));
    Ok(())
}

/// The permutation becomes `[0] + (perm + 1)`, with its negative entries first counted from the front.
pub fn transpose(builder: &mut Builder) -> Result<(), Refusal> {
    let perm = builder.require_shared(1)?;
    builder.stack(0)?;
    builder.explain("the batch axis stays in front");
    builder.inputs[1] = match &perm.integers {
        Some(axes) => {
            let rank = axes.len() as i64;
            let moved = axes.iter().map(|&axis| shifted_axis(if axis < 0 { axis + rank } else { axis }));
            builder.vector("perm", perm.dtype, &[0].into_iter().chain(moved).collect_vec())
        }
        None => {
            let rank = builder.element_rank(0)?.max(1) as i64;
            let from_front = builder.binary("wrapped", "FloorMod", &perm, rank, perm.dtype);
            let moved = builder.binary("moved", "AddV2", &from_front, 1, perm.dtype);
            builder.prepend("perm", &[0], &moved)?
        }
    };
    Ok(())
}

pub fn slice(builder: &mut Builder) -> Result<(), Refusal> {
    builder.explain("it takes all of the batch axis");
    stack_data(builder, MAX_SLICED_RANK)?;
    prepend_to_input(builder, 1, "begin", &[0])?;
    prepend_to_input(builder, 2, "size", &[-1])
}

pub fn strided_slice(builder: &mut Builder) -> Result<(), Refusal> {
    builder.explain("it takes all of the batch axis");
    stack_data(builder, MAX_SLICED_RANK)?;
    prepend_to_input(builder, 1, "begin", &[0])?;
    prepend_to_input(builder, 2, "end", &[0])?;
    prepend_to_input(builder, 3, "strides", &[1])?;

    // Bit 0 is now the batch axis's. Where it is set, the slice ignores the new begin and end.
    let masks =
        [("begin_mask", 1), ("end_mask", 1), ("ellipsis_mask", 0), ("new_axis_mask", 0), ("shrink_axis_mask", 0)];
    for (key, batch_bit) in masks {
        let Some(mask @ 0..MASK_LIMIT) = builder.node.int_attr(key) else {
            return Err(declined("its masks have no bit left").evidence(Evidence::attribute(builder.node, key)));
        };
        builder.set_attr(key, AttrBuf::int(mask << 1 | batch_bit));
    }
    Ok(())
}

pub fn pad(builder: &mut Builder, max_rank: usize) -> Result<(), Refusal> {
    builder.explain("it pads the batch axis by nothing");
    stack_data(builder, max_rank)?;
    prepend_to_input(builder, 1, "paddings", &[0, 0])
}

pub fn tile(builder: &mut Builder) -> Result<(), Refusal> {
    builder.explain("it takes the batch axis once");
    stack_data(builder, usize::MAX)?;
    prepend_to_input(builder, 1, "multiples", &[1])
}

/// For an op whose input 0 is its data, and whose other inputs are settings. Its kernel takes up to `max_rank` axes.
fn stack_data(builder: &mut Builder, max_rank: usize) -> Result<(), Refusal> {
    builder.require_shared_from(1)?;
    let shape = builder.stack(0)?.element_shape();
    let refusal = match shape.rank() {
        Some(rank) if rank < max_rank => return Ok(()),
        Some(rank) => declined(format!("a batch would have rank {}, and its kernel stops at {max_rank}", rank + 1)),
        None => not_known("the rank of its data"),
    };
    Err(refusal.evidence(Evidence::shape("input 0", &shape)))
}

/// Gives a setting its entry for the batch axis.
fn prepend_to_input(builder: &mut Builder, index: usize, suffix: &'static str, entry: &[i64]) -> Result<(), Refusal> {
    let setting = builder.input(index)?;
    builder.inputs[index] = builder.prepend(suffix, entry, &setting)?;
    Ok(())
}
