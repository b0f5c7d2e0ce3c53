//! Conditions on convolutions, pools and the other ops that know where the channels are.

use super::operands::{Basis, Operands, Unmet, ensure, ensure_on};
use crate::engine::ir::{shape, shape::UNKNOWN};

/// The index of the input that holds the image. A transposed convolution has it last.
fn image_input(op: &Operands) -> usize {
    if op.node.op.name().contains("BackpropInput") { 2 } else { 0 }
}

fn channels(op: &Operands) -> Result<i64, Unmet> {
    let dims = op.dims(image_input(op))?;
    Ok(dims.get(op.layout()?.channel_axis(dims.len())).copied().unwrap_or(UNKNOWN))
}

pub fn window(op: &Operands) -> Result<(), Unmet> {
    let layout = op.layout()?;
    for key in ["ksize", "strides", "dilations"] {
        let sizes = op.ints_attr(key);
        let is_one = |axis: usize| sizes.get(axis).is_none_or(|&size| size == 1);
        let is_spatial = is_one(0) && is_one(layout.channel_axis(sizes.len()));
        ensure_on(
            Basis::Attribute(key),
            is_spatial,
            "its window, stride or dilation is not 1 on the first axis and on the channels",
        )?;
    }
    Ok(())
}

pub fn window_size(op: &Operands) -> Result<(), Unmet> {
    // TensorRT's limit is 100,000 to the power of half the number of axes.
    const TOO_MANY_CELLS_2D: i64 = 100_000;
    const TOO_MANY_CELLS_3D: i64 = 31_622_776;
    let sizes = op.ints_attr("ksize");
    ensure_on(Basis::Attribute("ksize"), sizes.iter().all(|&size| size > 0), "its window is empty")?;
    let cells = sizes.iter().copied().fold(1, i64::saturating_mul);
    if op.node.op.name().ends_with("3D") {
        ensure_on(Basis::Attribute("ksize"), cells < TOO_MANY_CELLS_3D, "its window has 31,622,776 cells or more")
    } else {
        ensure_on(Basis::Attribute("ksize"), cells < TOO_MANY_CELLS_2D, "its window has 100,000 cells or more")
    }
}

pub fn quantized_filter(op: &Operands) -> Result<(), Unmet> {
    ensure(!op.input(1)?.is_weight, "its filter is a plain constant, in a graph that has QuantizeAndDequantizeV2")
}

pub fn filter(op: &Operands) -> Result<(), Unmet> {
    ensure_on(Basis::Shape(1), op.dims(1)?.len() == op.ints_attr("strides").len(), "its filter has the wrong rank")
}

pub fn channels_known(op: &Operands) -> Result<(), Unmet> {
    ensure_on(Basis::Shape(image_input(op)), channels(op)? != UNKNOWN, "the number of its channels is not known")
}

pub fn explicit_channels_known(op: &Operands) -> Result<(), Unmet> {
    if op.has_implicit_batch { Ok(()) } else { channels_known(op) }
}

pub fn no_dilation(op: &Operands) -> Result<(), Unmet> {
    ensure_on(
        Basis::Attribute("dilations"),
        op.ints_attr("dilations").iter().all(|&dilation| dilation == 1),
        "it is dilated",
    )
}

pub fn last_two_known(op: &Operands) -> Result<(), Unmet> {
    let image = image_input(op);
    let are_known = op.dims(image)?.iter().rev().take(2).all(|&size| size != UNKNOWN);
    ensure_on(Basis::Shape(image), are_known, "the last two sizes of its input are not known")
}

/// For a transposed convolution, whose input 0 holds the sizes of its result.
pub fn symmetric_padding(op: &Operands) -> Result<(), Unmet> {
    if op.node.text_attr("padding") != Some("SAME") {
        return Ok(());
    }
    let sizes = op.ints(0)?;
    let strides = op.ints_attr("strides");
    for (axis, &kernel) in op.layout()?.spatial_axes(sizes.len()).zip(op.dims(1)?) {
        let padding = match (sizes.get(axis), strides.get(axis)) {
            (Some(&size), Some(&stride)) => same_padding(size.into(), kernel.into(), stride.into()),
            _ => None,
        };
        ensure(padding.is_some_and(|total| total % 2 == 0), "it pads one side more than the other")?;
    }
    Ok(())
}

/// What `SAME` adds to both sides of an axis together. `None` for a stride of 0.
fn same_padding(size: i128, kernel: i128, stride: i128) -> Option<i128> {
    let last_window_start = (size - 1).checked_div(stride)? * stride;
    Some((last_window_start + kernel - size).max(0))
}

/// For `FusedConv2DBiasActivation`.
pub fn no_side_input(op: &Operands) -> Result<(), Unmet> {
    const SIDE_INPUT: usize = 3;
    const INPUT_SCALE: usize = 4;
    ensure_on(Basis::Shape(SIDE_INPUT), shape::product(op.dims(SIDE_INPUT)?) == 0, "it has a side input")?;
    ensure(op.real(INPUT_SCALE) == Some(1.0), "it scales its input")
}

/// For `DepthToSpace` and `SpaceToDepth`.
pub fn blocks(op: &Operands) -> Result<(), Unmet> {
    let dims = op.dims(0)?;
    let block = op.node.int_attr("block_size").unwrap_or(0);
    ensure_on(Basis::Shape(0), dims.len() == 4, "its input does not have rank 4")?;
    ensure_on(Basis::Attribute("block_size"), block > 1, "its block_size is below 2")?;
    let may_be_multiple = |size: i64, factor: i64| size == UNKNOWN || size % factor == 0;
    let block_divides = if op.node.is("DepthToSpace") {
        may_be_multiple(channels(op)?, block.saturating_mul(block))
    } else {
        dims[op.layout()?.spatial_axes(dims.len())].iter().all(|&size| may_be_multiple(size, block))
    };
    ensure_on(Basis::Shape(0), block_divides, "its block_size does not divide its input")
}
