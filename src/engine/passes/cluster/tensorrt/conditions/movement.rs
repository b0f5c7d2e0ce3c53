//! Conditions on the ops that only move data. Most are about leaving the batch axis alone.

use itertools::Itertools;

use super::operands::{Basis, MAX_RANK, Operands, Unmet, ensure, ensure_on};
use crate::engine::ir::{shape, shape::UNKNOWN};

pub fn reshape(op: &Operands) -> Result<(), Unmet> {
    let (dims, target) = (op.dims(0)?, op.ints(1)?);
    let (Some((&batch, example)), Some((&new_batch, new_example))) = (dims.split_first(), target.split_first()) else {
        return Err(Unmet::new("it makes a scalar, which has no batch"));
    };
    let keeps_batch = if batch > 0 && new_batch > 0 {
        batch == new_batch
    } else {
        // The batch stays if each example keeps its number of elements.
        let example_size = shape::product(example);
        example_size != UNKNOWN && example_size == shape::product(new_example)
    };
    ensure_on(Basis::Shape(0), keeps_batch, "it is not certain to keep the batch size")
}

pub fn transpose(op: &Operands) -> Result<(), Unmet> {
    let permutation = op.ints(1)?;
    ensure_on(Basis::Shape(0), permutation.len() == op.dims(0)?.len(), "its permutation does not fit its input")?;
    ensure(!op.has_implicit_batch || permutation.first() == Some(&0), "it moves the batch axis")
}

pub fn expand(op: &Operands) -> Result<(), Unmet> {
    op.axis(op.int(1)?, op.dims(0)?.len() + 1)?;
    Ok(())
}

fn squeezed_sizes(op: &Operands) -> Result<Vec<i64>, Unmet> {
    let dims = op.dims(0)?;
    let mut sizes = Vec::new();
    for axis in op.ints_attr("squeeze_dims") {
        sizes.push(dims[op.axis(axis, dims.len())?]);
    }
    Ok(sizes)
}

pub fn squeeze(op: &Operands) -> Result<(), Unmet> {
    let sizes = squeezed_sizes(op)?;
    if sizes.is_empty() {
        ensure_on(
            Basis::Attribute("squeeze_dims"),
            !op.has_implicit_batch,
            "it lists no axes, and so may squeeze the batch",
        )?;
        return ensure_on(
            Basis::Shape(0),
            !op.dims(0)?.contains(&UNKNOWN),
            "it lists no axes, and its input's shape is not known",
        );
    }
    ensure_on(
        Basis::Shape(0),
        sizes.iter().all(|size| [1, UNKNOWN].contains(size)),
        "it squeezes an axis that is not of size 1",
    )
}

pub fn squeeze_known(op: &Operands) -> Result<(), Unmet> {
    ensure_on(
        Basis::Shape(0),
        squeezed_sizes(op)?.iter().all(|&size| size == 1),
        "it squeezes an axis that is not known to be of size 1",
    )
}

/// The first `count` inputs must have the same rank, and may differ in size only on `free_axis`.
fn ensure_shapes_agree(op: &Operands, count: usize, free_axis: Option<usize>) -> Result<(), Unmet> {
    let first = op.dims(0)?;
    for (index, input) in op.inputs[..count].iter().enumerate() {
        let agrees_on =
            |axis: usize| Some(axis) == free_axis || shape::merge_dim(first[axis], input.dims[axis]).is_some();
        let agrees = input.dims.len() == first.len() && (0..first.len()).all(agrees_on);
        ensure_on(Basis::Shapes(0, index), agrees, "the shapes of its inputs differ")?;
    }
    Ok(())
}

pub fn concat(op: &Operands) -> Result<(), Unmet> {
    // The axis is the last input, after the values.
    let value_count = op.inputs.len().saturating_sub(1);
    let axis = op.axis(op.int(value_count)?, op.dims(0)?.len())?;
    ensure_shapes_agree(op, value_count, Some(axis))
}

pub fn pack(op: &Operands) -> Result<(), Unmet> {
    op.axis(op.node.int_attr("axis").unwrap_or(0), op.dims(0)?.len() + 1)?;
    ensure_shapes_agree(op, op.inputs.len(), None)
}

/// What a `Split` or an `Unpack` does to its input.
struct Division<'a> {
    /// The index of the input that is divided.
    input: usize,
    dims: &'a [i64],
    axis: usize,
    parts: i64,
}

impl<'a> Division<'a> {
    fn of(op: &'a Operands) -> Result<Self, Unmet> {
        if let Some(parts) = op.node.int_attr("num_split") {
            let dims = op.dims(1)?;
            let axis = op.axis(op.int(0)?, dims.len())?;
            return Ok(Self { input: 1, dims, axis, parts });
        }
        let dims = op.dims(0)?;
        let axis = op.axis(op.node.int_attr("axis").unwrap_or(0), dims.len())?;
        Ok(Self { input: 0, dims, axis, parts: op.node.int_attr("num").unwrap_or(0) })
    }
}

pub fn split(op: &Operands) -> Result<(), Unmet> {
    let Division { input, dims, axis, parts } = Division::of(op)?;
    let is_unpack = op.node.is("Unpack");
    // Grappler learns the size that is unpacked from the number of outputs.
    let size = if is_unpack && dims[axis] == UNKNOWN { parts } else { dims[axis] };
    ensure_on(Basis::Shape(input), size != UNKNOWN, "the size of the axis that it splits is not known")?;
    let parts_fill_axis = size.checked_rem(parts) == Some(0) && (size == parts || !is_unpack);
    ensure_on(Basis::Shape(input), parts_fill_axis, "its parts do not fill the axis")
}

pub fn sizes_known(op: &Operands) -> Result<(), Unmet> {
    let Division { input, dims, axis, .. } = Division::of(op)?;
    let others_are_known = (1..dims.len()).all(|other| other == axis || dims[other] != UNKNOWN);
    ensure_on(Basis::Shape(input), others_are_known, "a size of its input is not known")
}

pub fn all_sizes_known(op: &Operands) -> Result<(), Unmet> {
    let Division { input, dims, axis, .. } = Division::of(op)?;
    ensure_on(Basis::Shape(input), axis == 0 || dims[0] != UNKNOWN, "the first size of its input is not known")?;
    sizes_known(op)
}

pub fn pad(op: &Operands) -> Result<(), Unmet> {
    let padded_axes = op.ints(1)?.chunks(2).positions(|sides| sides != [0, 0]).collect_vec();
    ensure(padded_axes.len() <= 2, "it pads more than two axes")?;
    ensure(!op.has_implicit_batch || padded_axes.first() != Some(&0), "it pads the batch axis")
}

pub fn rank_4(op: &Operands) -> Result<(), Unmet> {
    ensure_on(Basis::Shape(0), op.dims(0)?.len() >= 4, "its input has a rank below 4")
}

pub fn gather(op: &Operands) -> Result<(), Unmet> {
    let params = op.input(0)?;
    let indices = op.input(1)?;
    let axis = op.int(2)?;
    if op.has_implicit_batch && params.is_weight {
        let is_first_axis = axis == 0 || axis == -(params.dims.len() as i64);
        ensure(is_first_axis, "it gathers from a constant along a later axis, which moves the batch")?;
    } else {
        op.axis(axis, params.dims.len())?;
    }
    let has_batch_of_one = indices.dims.first() == Some(&1) && params.dims.first() == Some(&1);
    let has_one_weight = params.is_weight != indices.is_weight;
    ensure_on(
        Basis::Shapes(0, 1),
        !op.has_implicit_batch || has_one_weight || has_batch_of_one,
        "it gathers with the indices of a whole batch from each of its members",
    )
}

pub fn gather_rank(op: &Operands) -> Result<(), Unmet> {
    let rank = (op.dims(0)?.len() + op.dims(1)?.len()).saturating_sub(1);
    ensure_on(
        Basis::Shapes(0, 1),
        rank <= MAX_RANK + usize::from(op.has_implicit_batch),
        "its inputs together have too many axes",
    )
}

pub fn one_batch_dim(op: &Operands) -> Result<(), Unmet> {
    ensure_on(
        Basis::Attribute("batch_dims"),
        op.node.int_attr("batch_dims").unwrap_or(0) <= 1,
        "its batch_dims is above 1",
    )
}

pub fn shape_vector(op: &Operands) -> Result<(), Unmet> {
    ensure_on(
        Basis::Shape(1),
        op.input(1)?.is_weight || op.dims(1)?.len() == 1,
        "its second input is neither a constant nor a vector",
    )
}

pub fn two_sizes(op: &Operands) -> Result<(), Unmet> {
    ensure_on(Basis::Shape(1), op.dims(1)? == [2], "its size is not known to hold a height and a width")
}

pub fn format_vector(op: &Operands) -> Result<(), Unmet> {
    const BATCH_AND_CHANNELS: i64 = 2;
    let (&[length] | &[length, 2]) = op.dims(0)? else {
        return Err(Unmet::on(Basis::Shape(0), "its input is not known to be a vector or a list of pairs"));
    };
    let axes = op.node.text_attr("src_format").unwrap_or_default().len() as i64;
    let fits = length != UNKNOWN && (length == axes || length == axes - BATCH_AND_CHANNELS);
    ensure_on(Basis::Shape(0), fits, "the length of its input is not known to fit its src_format")
}

pub fn tile(op: &Operands) -> Result<(), Unmet> {
    if !op.input(1)?.is_weight {
        return Ok(());
    }
    let multiples = op.ints(1)?;
    let fits = multiples.len() == op.dims(0)?.len() && multiples.iter().all(|&multiple| multiple > 0);
    ensure(fits, "it does not have one positive multiple for each axis")?;
    ensure(!op.has_implicit_batch || multiples.first() == Some(&1), "it repeats the batch")
}
