//! Conditions on the ops that only move data. Most are about leaving the batch axis alone.

use itertools::Itertools;

use crate::engine::{
    ir::{shape, shape::UNKNOWN},
    passes::cluster::tensorrt::operands::{MAX_RANK, Objection, Operands, ensure},
};

pub fn reshape(op: &Operands) -> Result<(), Objection> {
    let (dims, target) = (op.dims(0)?, op.ints(1)?);
    let (Some((&batch, example)), Some((&new_batch, new_example))) = (dims.split_first(), target.split_first()) else {
        return Err("it makes a scalar, which has no batch");
    };
    let keeps = match (batch, new_batch) {
        (1.., 1..) => batch == new_batch,
        _ => shape::product(example) != UNKNOWN && shape::product(example) == shape::product(new_example),
    };
    ensure(keeps, "it is not certain to keep the batch size")
}

pub fn transpose(op: &Operands) -> Result<(), Objection> {
    let order = op.ints(1)?;
    ensure(order.len() == op.dims(0)?.len(), "its permutation does not fit its input")?;
    ensure(!op.has_implicit_batch || order.first() == Some(&0), "it moves the batch axis")
}

pub fn expand(op: &Operands) -> Result<(), Objection> {
    op.axis(op.int(1)?, op.dims(0)?.len() + 1).map(drop)
}

fn squeezed(op: &Operands) -> Result<Vec<i64>, Objection> {
    let dims = op.dims(0)?;
    op.ints_attr("squeeze_dims").into_iter().map(|axis| Ok(dims[op.axis(axis, dims.len())?])).collect()
}

pub fn squeeze(op: &Operands) -> Result<(), Objection> {
    let sizes = squeezed(op)?;
    if sizes.is_empty() {
        ensure(!op.has_implicit_batch, "it lists no axes, and so may squeeze the batch")?;
        return ensure(!op.dims(0)?.contains(&UNKNOWN), "it lists no axes, and its input's shape is not known");
    }
    ensure(sizes.iter().all(|size| [1, UNKNOWN].contains(size)), "it squeezes an axis that is not of size 1")
}

pub fn squeeze_known(op: &Operands) -> Result<(), Objection> {
    ensure(squeezed(op)?.iter().all(|&size| size == 1), "it squeezes an axis that is not known to be of size 1")
}

/// Whether the first `count` inputs agree on all axes but one.
fn agree(op: &Operands, count: usize, except: Option<usize>) -> Result<(), Objection> {
    let first = op.dims(0)?;
    let fits = |dims: &[i64]| {
        let mut sizes = first.iter().zip(dims).enumerate().filter(|&(axis, _)| Some(axis) != except);
        dims.len() == first.len() && sizes.all(|(_, (&a, &b))| shape::merge_dim(a, b).is_some())
    };
    ensure(op.inputs[..count].iter().all(|input| fits(input.dims)), "the shapes of its inputs differ")
}

pub fn concat(op: &Operands) -> Result<(), Objection> {
    let last = op.inputs.len().saturating_sub(1);
    agree(op, last, Some(op.axis(op.int(last)?, op.dims(0)?.len())?))
}

pub fn pack(op: &Operands) -> Result<(), Objection> {
    op.axis(op.node.int_attr("axis").unwrap_or(0), op.dims(0)?.len() + 1)?;
    agree(op, op.inputs.len(), None)
}

/// For `Split` and `Unpack`: the sizes of the input, the axis, and the number of parts.
fn division<'a>(op: &'a Operands) -> Result<(&'a [i64], usize, i64), Objection> {
    let (dims, axis, parts) = match op.node.int_attr("num_split") {
        Some(parts) => (op.dims(1)?, op.int(0)?, parts),
        None => (op.dims(0)?, op.node.int_attr("axis").unwrap_or(0), op.node.int_attr("num").unwrap_or(0)),
    };
    Ok((dims, op.axis(axis, dims.len())?, parts))
}

pub fn split(op: &Operands) -> Result<(), Objection> {
    let (dims, axis, parts) = division(op)?;
    // Grappler learns the size that is unpacked from the number of outputs.
    let size = if op.node.is("Unpack") && dims[axis] == UNKNOWN { parts } else { dims[axis] };
    ensure(size != UNKNOWN, "the size of the axis that it splits is not known")?;
    ensure(
        size.checked_rem(parts) == Some(0) && (size == parts || !op.node.is("Unpack")),
        "its parts do not fill the axis",
    )
}

pub fn sizes_known(op: &Operands) -> Result<(), Objection> {
    let (dims, axis, _) = division(op)?;
    let mut others = dims.iter().enumerate().skip(1).filter(|&(other, _)| other != axis);
    ensure(others.all(|(_, &size)| size != UNKNOWN), "a size of its input is not known")
}

pub fn all_sizes_known(op: &Operands) -> Result<(), Objection> {
    let (dims, axis, _) = division(op)?;
    ensure(axis == 0 || dims[0] != UNKNOWN, "the first size of its input is not known")?;
    sizes_known(op)
}

pub fn pad(op: &Operands) -> Result<(), Objection> {
    let padded = op.ints(1)?.chunks(2).positions(|sides| sides != [0, 0]).collect_vec();
    ensure(padded.len() <= 2, "it pads more than two axes")?;
    ensure(!op.has_implicit_batch || padded.first() != Some(&0), "it pads the batch axis")
}

pub fn rank_4(op: &Operands) -> Result<(), Objection> {
    ensure(op.dims(0)?.len() >= 4, "its input has a rank below 4")
}

pub fn gather(op: &Operands) -> Result<(), Objection> {
    let (source, indices, axis) = (op.input(0)?, op.input(1)?, op.int(2)?);
    if !op.has_implicit_batch || !source.is_weight {
        op.axis(axis, source.dims.len())?;
    } else {
        ensure(
            axis == 0 || axis == -(source.dims.len() as i64),
            "it gathers from a constant along a later axis, which moves the batch",
        )?;
    }
    let is_single = indices.dims.first() == Some(&1) && source.dims.first() == Some(&1);
    let is_mixed = source.is_weight != indices.is_weight;
    ensure(
        !op.has_implicit_batch || is_mixed || is_single,
        "it gathers with the indices of a whole batch from each of its members",
    )
}

pub fn gather_rank(op: &Operands) -> Result<(), Objection> {
    let rank = (op.dims(0)?.len() + op.dims(1)?.len()).saturating_sub(1);
    ensure(rank <= MAX_RANK + usize::from(op.has_implicit_batch), "its inputs together have too many axes")
}

pub fn one_batch_dim(op: &Operands) -> Result<(), Objection> {
    ensure(op.node.int_attr("batch_dims").unwrap_or(0) <= 1, "its batch_dims is above 1")
}

pub fn shape_vector(op: &Operands) -> Result<(), Objection> {
    ensure(op.input(1)?.is_weight || op.dims(1)?.len() == 1, "its second input is neither a constant nor a vector")
}

pub fn two_sizes(op: &Operands) -> Result<(), Objection> {
    ensure(op.dims(1)? == [2], "its size is not known to hold a height and a width")
}

pub fn format_vector(op: &Operands) -> Result<(), Objection> {
    const BATCH_AND_CHANNELS: i64 = 2;
    let (&[length] | &[length, 2]) = op.dims(0)? else {
        return Err("its input is not known to be a vector or a list of pairs");
    };
    let axes = op.node.text_attr("src_format").unwrap_or_default().len() as i64;
    let fits = length != UNKNOWN && (length == axes || length == axes - BATCH_AND_CHANNELS);
    ensure(fits, "the length of its input is not known to fit its src_format")
}

pub fn tile(op: &Operands) -> Result<(), Objection> {
    if !op.input(1)?.is_weight {
        return Ok(());
    }
    let multiples = op.ints(1)?;
    let fits = multiples.len() == op.dims(0)?.len() && multiples.iter().all(|&multiple| multiple > 0);
    ensure(fits, "it does not have one positive multiple for each axis")?;
    ensure(!op.has_implicit_batch || multiples.first() == Some(&1), "it repeats the batch")
}
