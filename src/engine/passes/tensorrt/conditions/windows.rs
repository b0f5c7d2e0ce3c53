//! Conditions on convolutions, pools and the other ops that know where the channels are.

use super::super::operands::{Objection, Operands, ensure};
use crate::engine::graph::shape::{self, UNKNOWN};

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

pub fn filter(op: &Operands) -> Result<(), Objection> {
    ensure(op.dims(1)?.len() == op.ints_attr("strides").len(), "its filter has the wrong rank")
}

pub fn channels_known(op: &Operands) -> Result<(), Objection> {
    ensure(channels(op)? != UNKNOWN, "the number of its channels is not known")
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
    let scale = op.input(4)?.value.as_ref().and_then(|value| value.numbers()?.next());
    ensure(scale.is_some_and(|scale| scale.real() == 1.0), "it scales its input")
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
