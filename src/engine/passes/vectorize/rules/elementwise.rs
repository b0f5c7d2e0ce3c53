//! Ops that treat all leading axes alike, so that one more axis changes nothing but how they broadcast.

use itertools::Itertools;

use super::images::images;
use crate::engine::{
    ir::{Attr, DType, Dims, shape::UNKNOWN},
    passes::{
        refusal::Refusal,
        vectorize::{
            batched_op::Value,
            builder::{Builder, declined},
        },
    },
    trace::Evidence,
};

/// The most axes that a broadcasting kernel takes, after it has merged the neighbours that broadcast alike.
const MAX_BROADCAST_RANK: usize = 5;

fn is_shared_scalar(value: &Value) -> bool {
    !value.is_stacked() && value.shape.rank() == Some(0)
}

/// For an op that acts on the last `count` axes of input 0. With a `count` of 0, the op is elementwise.
pub fn last_axes(builder: &mut Builder, count: usize) -> Result<(), Refusal> {
    builder.require_shared_from(1)?;
    let data = builder.stack(0)?;
    if count > 0 && builder.element_rank(0)? < count {
        return Err(declined("its input has too few axes").evidence(Evidence::shape("input 0", &data.element_shape())));
    }
    builder.explain(match count {
        0 => "it treats every value alike, however many there are",
        1 => "it acts on the last axis, which a batch leaves as it is",
        _ => "it acts on the last axes, which a batch leaves as they are",
    });
    Ok(())
}

/// A float that its integer type cannot hold wraps in the kernel's scalar loop and saturates in its vector loop. Which
/// loop a value meets depends on the size of its tensor, and so would change with the batch.
pub fn cast(builder: &mut Builder) -> Result<(), Refusal> {
    let input = builder.input(0)?;
    let to = builder.output()?.dtype;
    let is_from_float = input.dtype.is_floating() || input.dtype.is_complex();
    let loops_agree = match to {
        DType::UINT8 => input.bounds.lie_within(0.0, u8::MAX.into()),
        DType::UINT16 => input.bounds.lie_within(0.0, u16::MAX.into()),
        // For these dtypes the loops also differ on a NaN, which no clip removes.
        DType::INT8 | DType::INT16 | DType::UINT32 | DType::UINT64 => false,
        _ => true,
    };
    if is_from_float && !loops_agree {
        let because = format!("what it makes of a value that {to} cannot hold depends on the size of the tensor");
        let hint = "Use tf.saturate_cast for uint8 or uint16, and otherwise cast to int32 first.";
        return Err(declined(because).evidence(Evidence::attribute(builder.node, "DstT")).hint(hint));
    }
    last_axes(builder, 0)
}

pub fn scalar_settings(builder: &mut Builder) -> Result<(), Refusal> {
    last_axes(builder, 0)?;
    if !builder.inputs[1..].iter().all(is_shared_scalar) {
        return Err(declined("its kernel takes a batch only with scalar settings"));
    }
    Ok(())
}

/// For an op whose inputs broadcast against each other, except for their last `matrix_axes` axes.
pub fn broadcast(builder: &mut Builder, matrix_axes: usize) -> Result<(), Refusal> {
    const SHAPE_ERROR: &str = "incompatible_shape_error";
    builder.explain("it broadcasts over the batch axis");
    if builder.inputs.iter().filter(|input| !is_shared_scalar(input)).count() <= 1 {
        return Ok(());
    }
    let elements: Vec<Dims> = (0..builder.inputs.len()).map(|index| builder.element_dims(index)).try_collect()?;
    let tolerates_mismatch = builder.node.attr(SHAPE_ERROR).and_then(Attr::bool) == Some(false);
    if tolerates_mismatch && !surely_broadcast(&elements) {
        let because = "it answers shapes that do not match with one value, and these may not match";
        return Err(declined(because).evidence(Evidence::attribute(builder.node, SHAPE_ERROR)));
    }

    let rank = elements.iter().map(Dims::len).max().unwrap_or(0);
    for index in 0..elements.len() {
        builder.align(index, rank)?;
    }
    let aligned = builder.inputs.iter().filter_map(|input| input.shape.dims());
    check_broadcast_rank(&aligned.map(|dims| &dims[..dims.len().saturating_sub(matrix_axes)]).collect_vec())
}

fn surely_broadcast(shapes: &[Dims]) -> bool {
    let sizes_fit = |(&left, &right): (&i64, &i64)| left == 1 || right == 1 || (left == right && left != UNKNOWN);
    shapes.iter().tuple_windows().all(|(left, right)| left.iter().rev().zip(right.iter().rev()).all(sizes_fit))
}

/// How the operands broadcast along one axis. The kernel merges neighbouring axes that are equal in this.
#[derive(PartialEq)]
struct BroadcastPattern {
    /// By operand.
    has_size_one: Vec<bool>,
    /// The axis, if an operand's size along it is unknown. That size may be 1 or not, so the axis merges with no other.
    unknown_axis: Option<usize>,
}

/// `shapes` include the batch axis. It is the first axis, and its unknown size counts as more than 1.
pub fn check_broadcast_rank(shapes: &[&[i64]]) -> Result<(), Refusal> {
    let rank = shapes.iter().map(|dims| dims.len()).max().unwrap_or(0);
    let pattern_at = |axis: usize| {
        // An operand of lower rank has size 1 along the axes that it lacks.
        let sizes = shapes.iter().map(|dims| (axis + dims.len()).checked_sub(rank).map_or(1, |own| dims[own]));
        let is_unknown = axis > 0 && sizes.clone().contains(&UNKNOWN);
        BroadcastPattern {
            has_size_one: sizes.map(|size| size == 1).collect(),
            unknown_axis: is_unknown.then_some(axis),
        }
    };
    // The kernel skips an axis along which all operands have size 1.
    let axes = (0..rank).map(pattern_at).filter(|pattern| pattern.has_size_one.contains(&false)).dedup().count();
    if axes > MAX_BROADCAST_RANK {
        let because = format!("a batch would broadcast over {axes} axes, and its kernel stops at {MAX_BROADCAST_RANK}");
        return Err(declined(because));
    }
    Ok(())
}

/// For an op such as `AddN`, whose inputs all have one shape.
pub fn alike(builder: &mut Builder) -> Result<(), Refusal> {
    builder.explain("all of its inputs have the batch axis");
    builder.stack_first(builder.inputs.len())
}

/// As [`alike`], but a shared scalar stays as it is.
pub fn alike_or_scalar(builder: &mut Builder) -> Result<(), Refusal> {
    builder.explain("it treats every value alike, however many there are");
    let to_stack = builder.inputs.iter().positions(|input| !is_shared_scalar(input)).collect_vec();
    let ranks: Vec<usize> = to_stack.iter().map(|&index| builder.element_rank(index)).try_collect()?;
    if !ranks.iter().all_equal() {
        return Err(declined("it mixes tensors with a scalar for each element, and its kernel does not broadcast"));
    }
    for index in to_stack {
        builder.stack(index)?;
    }
    Ok(())
}

pub fn select(builder: &mut Builder) -> Result<(), Refusal> {
    let condition = builder.input(0)?;
    let condition_rank = builder.element_rank(0)?;
    if condition_rank != 0 && condition_rank != builder.element_rank(1)? {
        return Err(declined("its condition picks whole rows")
            .evidence(Evidence::shape("input 0", &condition.element_shape()))
            .hint("Use tf.where, which broadcasts."));
    }
    builder.explain("its condition chooses for the whole batch");
    if !is_shared_scalar(&condition) {
        builder.stack(0)?;
    }
    builder.stack(1)?;
    builder.stack(2)?;
    Ok(())
}

pub fn clip(builder: &mut Builder) -> Result<(), Refusal> {
    if builder.inputs[1..].iter().all(is_shared_scalar) {
        return last_axes(builder, 0);
    }
    if builder.output()?.dtype.is_complex() {
        let because = "its kernel does not broadcast, and complex numbers have no Minimum";
        return Err(declined(because).evidence(Evidence::attribute(builder.node, "T")));
    }
    builder.explain("its kernel does not broadcast, so it becomes Minimum and Maximum");
    builder.stack(0)?;
    broadcast(builder, 0)?;
    let value = builder.input(0)?;
    let low = builder.input(1)?;
    let high = builder.input(2)?;
    let capped = builder.add("capped", "Minimum", &[&value, &high], Vec::new(), value.clone());
    builder.inputs = vec![capped, low];
    builder.set_op("Maximum");
    Ok(())
}

pub fn bias_add(builder: &mut Builder) -> Result<(), Refusal> {
    if builder.node.text_attr("data_format") == Some("NCHW") {
        return images(builder);
    }
    if !builder.input(1)?.is_stacked() {
        return last_axes(builder, 1);
    }
    builder.explain("each element has its own bias, so it becomes AddV2");
    builder.set_op("AddV2");
    broadcast(builder, 0)
}
