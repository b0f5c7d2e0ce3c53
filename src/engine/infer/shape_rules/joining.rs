//! Ops that join tensors, take them apart, or grow them.

use itertools::Itertools;

use super::values;
use crate::engine::{
    infer::{ShapeConflict, Site, fact::MAX_VALUE_ELEMENTS},
    ir::{Dims, Shape, shape, shape::UNKNOWN},
};

/// Cuts each input's elements into `rows` equal rows, and joins the inputs row by row.
fn set_joined_value(site: &Site, inputs: impl Iterator<Item = usize> + Clone, rows: i64) -> Option<()> {
    if !(0..=MAX_VALUE_ELEMENTS).contains(&rows) || inputs.clone().all(|index| site.value(index).is_none()) {
        return None;
    }
    let rows = rows as usize;
    let parts: Vec<_> = inputs.map(|index| site.elements(index)).collect::<Option<_>>()?;
    let joined = (0..rows).cartesian_product(&parts).flat_map(|(row, part)| {
        let row_length = part.len() / rows;
        &part[row * row_length..(row + 1) * row_length]
    });
    site.set_value(0, joined.copied())
}

pub fn concat(site: &Site, axis_input: usize) -> Option<()> {
    concat_of(site, (0..site.input_count()).filter(move |&index| index != axis_input), axis_input)
}

/// The inputs are the axis, the tensors, their minima and their maxima.
pub fn quantized_concat(site: &Site) -> Option<()> {
    concat_of(site, 1..=site.input_count() / 3, 0)
}

fn concat_of(site: &Site, inputs: impl Iterator<Item = usize> + Clone, axis_input: usize) -> Option<()> {
    let rank = inputs.clone().find_map(|index| site.shape(index).rank())?;
    // Early graphs concatenate scalars as vectors of one.
    if inputs.clone().any(|index| site.shape(index).rank() == Some(0)) {
        return None;
    }
    let Some(axis) = site.int(axis_input) else { return site.set(0, Shape::of_rank(rank)) };
    let axis = site.axis(axis, rank)?;
    let mut dims = Dims::from_elem(UNKNOWN, rank);
    for index in inputs.clone().filter(|&index| site.dims(index).is_some()) {
        for (other_axis, size) in site.with_rank(index, rank)?.into_iter().enumerate() {
            if other_axis != axis {
                dims[other_axis] = site.merge_dim(dims[other_axis], size)?;
            }
        }
    }
    dims[axis] = shape::sum(&inputs.clone().map(|index| site.shape(index).dim(axis)).collect::<Dims>());
    site.set(0, dims.clone())?;
    set_joined_value(site, inputs, shape::product(&dims[..axis]))
}

/// Input 0 is the axis, and the other inputs are shapes. Each output says where one of those starts in a concatenation.
pub fn concat_offset(site: &Site) -> Option<()> {
    for port in 0..site.output_count() {
        site.copy_shape(port + 1, port)?;
    }
    let rank = site.axis_count(1)?;
    let axis = site.axis(site.int(0)?, rank)?;
    let size_along_axis = |index| *site.partial_ints(index)?.get(axis)?;
    let mut offset = Some(0i64);
    for port in 0..site.output_count() {
        site.set_ints(port, (0..rank).map(|other_axis| if other_axis == axis { offset } else { Some(0) }))?;
        offset = offset.and_then(|offset| offset.checked_add(size_along_axis(port + 1)?));
    }
    Some(())
}

pub fn pack(site: &Site) -> Option<()> {
    let inputs = 0..site.input_count();
    let mut input_shape = Shape::ANY;
    for index in inputs.clone() {
        input_shape = site.merge(&input_shape, site.shape(index))?;
    }
    for index in inputs.clone() {
        site.require_shape(index, &input_shape);
    }
    let mut dims = Dims::from(input_shape.dims()?);
    let axis = site.axis(site.node.int_attr("axis")?, dims.len() + 1)?;
    dims.insert(axis, inputs.len() as i64);
    site.set(0, dims.clone())?;
    if input_shape.rank() == Some(0) {
        // An input of unknown rank is a scalar here too.
        return site.set_value(0, inputs.map(|index| *site.value(index)?.first()?));
    }
    set_joined_value(site, inputs, shape::product(&dims[..axis]))
}

/// Output `port` is `length` positions of an input along `axis`, from `start`.
fn set_part_value(site: &Site, input: usize, port: usize, axis: usize, start: i64, length: i64) -> Option<()> {
    let value = site.value(input)?;
    if start < 0 || !(0..=MAX_VALUE_ELEMENTS).contains(&length) {
        return None;
    }
    let positions = (start..start.checked_add(length)?).collect();
    site.set_value(port, values::pick_along(value, site.dims(input)?, axis, positions))
}

pub fn unpack(site: &Site) -> Option<()> {
    let mut dims = Dims::from(site.dims(0)?);
    let axis = site.axis(site.node.int_attr("axis")?, dims.len())?;
    site.merge_dim(dims.remove(axis), site.node.int_attr("num")?)?;
    site.set_all(dims)?;
    for port in 0..site.output_count() {
        set_part_value(site, 0, port, axis, port as i64, 1)?;
    }
    Some(())
}

/// `lengths` gives each output's size along the axis, from the input's size there.
fn split_with(site: &Site, input: usize, axis: Option<i64>, lengths: impl Fn(i64) -> Option<Vec<i64>>) -> Option<()> {
    let mut dims = Dims::from(site.dims(input)?);
    site.set_all(Shape::of_rank(dims.len()))?;
    let axis = site.axis(axis?, dims.len())?;
    let mut start = 0;
    for (port, length) in lengths(dims[axis])?.into_iter().enumerate() {
        dims[axis] = length;
        site.set(port, dims.clone())?;
        set_part_value(site, input, port, axis, start, length);
        start = shape::sum(&[start, length]);
    }
    Some(())
}

pub fn split(site: &Site) -> Option<()> {
    let parts = site.output_count();
    split_with(site, 1, site.int(0), |size| {
        if size == UNKNOWN {
            return Some(vec![UNKNOWN; parts]);
        }
        if size.checked_rem(parts as i64)? != 0 {
            return site.conflict(ShapeConflict::UnevenSplit { size, parts });
        }
        Some(vec![size / parts as i64; parts])
    })
}

/// Input 1 has the length of each part. One length may be -1, for the rest.
pub fn split_sizes(site: &Site) -> Option<()> {
    split_with(site, 0, site.int(2), |size| {
        let given = site.partial_ints(1).unwrap_or_default();
        let given_length = |port| given.get(port).copied().flatten().unwrap_or(UNKNOWN);
        let mut lengths = (0..site.output_count()).map(given_length).collect_vec();
        let taken = shape::sum(&lengths.iter().copied().filter(|&length| length >= 0).collect::<Dims>());
        if let Ok(rest) = lengths.iter_mut().filter(|length| **length < 0).exactly_one()
            && size != UNKNOWN
            && taken != UNKNOWN
        {
            *rest = size - taken;
        }
        Some(lengths)
    })
}

pub fn tile(site: &Site) -> Option<()> {
    let rank = site.axis_count(1).or(site.shape(0).rank())?;
    let dims = site.with_rank(0, rank)?;
    let copies = site.value_as_shape(1);
    let tiled: Dims = (0..rank).map(|axis| shape::product(&[dims[axis], copies.dim(axis)])).collect();
    site.set(0, tiled.clone())?;

    let value = site.value(0)?;
    if !(1..=MAX_VALUE_ELEMENTS).contains(&shape::product(&tiled)) {
        return None;
    }
    let positions = |axis: usize| (0..tiled[axis]).map(|position| position % dims[axis]).collect();
    site.set_value(0, values::pick(value, &dims, (0..rank).map(positions).collect()))
}

pub fn pad(site: &Site) -> Option<()> {
    resize_by_paddings(site, i64::checked_add)
}

/// The gradient of a padding takes the paddings off again.
pub fn unpad(site: &Site) -> Option<()> {
    resize_by_paddings(site, |size, padding| size.checked_add(padding.checked_neg()?))
}

/// `resize` is given the size of an axis, and the padding at its two ends together.
fn resize_by_paddings(site: &Site, resize: fn(i64, i64) -> Option<i64>) -> Option<()> {
    let rank = site.axis_count(1).or(site.shape(0).rank())?;
    let dims = site.with_rank(0, rank)?;
    let paddings = site.partial_ints(1).unwrap_or_default();
    let resized = |axis: usize| match *paddings.get(2 * axis..2 * axis + 2)? {
        [Some(before), Some(after)] if dims[axis] != UNKNOWN => resize(dims[axis], before.checked_add(after)?),
        _ => None,
    };
    site.set(0, (0..rank).map(|axis| resized(axis).unwrap_or(UNKNOWN)).collect::<Shape>())
}
