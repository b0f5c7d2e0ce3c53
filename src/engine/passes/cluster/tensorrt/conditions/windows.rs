//! Conditions on convolutions, pools and the other ops that know where the channels are.

use crate::engine::{
    ir::{shape, shape::UNKNOWN},
    passes::cluster::tensorrt::operands::{Objection, Operands, ensure},
};

/// The input that holds the image. A transposed convolution has it last.
fn image<'a>(op: &'a Operands) -> Result<&'a [i64], Objection> {
    op.dims(if op.node.op.name().contains("BackpropInput") { 2 } else { 0 })
}

fn channels(op: &Operands) -> Result<i64, Objection> {
    let dims = image(op)?;
    Ok(dims.get(op.layout()?.channel_axis(dims.len())).copied().unwrap_or(UNKNOWN))
}

pub fn window(op: &Operands) -> Result<(), Objection> {
    let layout = op.layout()?;
    let spares = |key| {
        let sizes = op.ints_attr(key);
        [0, layout.channel_axis(sizes.len())].into_iter().all(|axis| sizes.get(axis).is_none_or(|&size| size == 1))
    };
    let is_spatial = ["ksize", "strides", "dilations"].into_iter().all(spares);
    ensure(is_spatial, "its window, stride or dilation is not 1 on the first axis and on the channels")
}

pub fn window_size(op: &Operands) -> Result<(), Objection> {
    // TensorRT's limit is 100,000 to the power of half the number of axes.
    const TOO_MANY_CELLS_2D: i64 = 100_000;
    const TOO_MANY_CELLS_3D: i64 = 31_622_776;
    let sizes = op.ints_attr("ksize");
    ensure(sizes.iter().all(|&size| size > 0), "its window is empty")?;
    let cells = sizes.iter().copied().fold(1, i64::saturating_mul);
    match op.node.op.name().ends_with("3D") {
        true => ensure(cells < TOO_MANY_CELLS_3D, "its window has 31,622,776 cells or more"),
        false => ensure(cells < TOO_MANY_CELLS_2D, "its window has 100,000 cells or more"),
    }
}

pub fn quantized_filter(op: &Operands) -> Result<(), Objection> {
    ensure(!op.input(1)?.is_weight, "its filter is a plain constant, in a graph that has QuantizeAndDequantizeV2")
}

pub fn filter(op: &Operands) -> Result<(), Objection> {
    ensure(op.dims(1)?.len() == op.ints_attr("strides").len(), "its filter has the wrong rank")
}

pub fn channels_known(op: &Operands) -> Result<(), Objection> {
    ensure(channels(op)? != UNKNOWN, "the number of its channels is not known")
}

pub fn explicit_channels_known(op: &Operands) -> Result<(), Objection> {
    if op.has_implicit_batch { Ok(()) } else { channels_known(op) }
}

pub fn no_dilation(op: &Operands) -> Result<(), Objection> {
    ensure(op.ints_attr("dilations").iter().all(|&dilation| dilation == 1), "it is dilated")
}

pub fn last_two_known(op: &Operands) -> Result<(), Objection> {
    ensure(
        image(op)?.iter().rev().take(2).all(|&size| size != UNKNOWN),
        "the last two sizes of its input are not known",
    )
}

pub fn symmetric_padding(op: &Operands) -> Result<(), Objection> {
    if op.node.text_attr("padding") != Some("SAME") {
        return Ok(());
    }
    let (sizes, strides) = (op.ints(0)?, op.ints_attr("strides"));
    let is_even = |(axis, &kernel): (usize, &i64)| {
        let (size, stride) = (i128::from(*sizes.get(axis)?), i128::from(*strides.get(axis)?));
        Some(((size - 1).checked_div(stride)? * stride + i128::from(kernel) - size).max(0) % 2 == 0)
    };
    let mut axes = op.layout()?.spatial_axes(sizes.len()).zip(op.dims(1)?);
    ensure(axes.all(|axis| is_even(axis) == Some(true)), "it pads one side more than the other")
}

pub fn no_side_input(op: &Operands) -> Result<(), Objection> {
    ensure(shape::product(op.dims(3)?) == 0, "it has a side input")?;
    ensure(op.real(4) == Some(1.0), "it scales its input")
}

pub fn blocks(op: &Operands) -> Result<(), Objection> {
    let (dims, block) = (op.dims(0)?, op.node.int_attr("block_size").unwrap_or(0));
    ensure(dims.len() == 4, "its input does not have rank 4")?;
    ensure(block > 1, "its block_size is below 2")?;
    let divides = |size: i64, by: i64| size == UNKNOWN || size % by == 0;
    let is_whole = match op.node.is("DepthToSpace") {
        true => divides(channels(op)?, block.saturating_mul(block)),
        false => dims[op.layout()?.spatial_axes(4)].iter().all(|&size| divides(size, block)),
    };
    ensure(is_whole, "its block_size does not divide its input")
}
