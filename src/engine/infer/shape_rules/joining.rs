//! Ops that join tensors, take them apart, or grow them.

use itertools::Itertools;

use super::fold;
use crate::engine::{
    infer::{Site, site::MAX_FOLDED},
    ir::{Dims, Shape, shape, shape::UNKNOWN},
};

/// Lays the inputs' elements side by side, in `rows` runs each.
fn fold_joined(site: &Site, inputs: impl Iterator<Item = usize> + Clone, rows: i64) -> Option<()> {
    let rows = usize::try_from(rows).ok().filter(|&rows| rows <= MAX_FOLDED as usize)?;
    inputs.clone().find_map(|index| site.value(index))?;
    let parts: Vec<_> = inputs.map(|index| site.elements(index)).collect::<Option<_>>()?;
    let row =
        |row| parts.iter().flat_map(move |part| part.iter().skip(row * (part.len() / rows)).take(part.len() / rows));
    site.set_value(0, (0..rows).flat_map(row).copied())
}

pub fn concat(site: &Site, axis_input: usize) -> Option<()> {
    concat_of(site, (0..site.input_count()).filter(move |&index| index != axis_input), axis_input)
}

/// The values come between the axis and their ranges.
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
        for (other, size) in site.with_rank(index, rank)?.into_iter().enumerate().filter(|&(other, _)| other != axis) {
            dims[other] = site.merge_dim(dims[other], size)?;
        }
    }
    dims[axis] = shape::sum(&inputs.clone().map(|index| site.shape(index).dim(axis)).collect::<Dims>());
    site.set(0, dims.clone())?;
    fold_joined(site, inputs, shape::product(&dims[..axis]))
}

pub fn concat_offset(site: &Site) -> Option<()> {
    (0..site.output_count()).try_for_each(|port| site.alias(port + 1, port))?;
    let rank = site.axes_in(1)?;
    let axis = site.axis(site.int(0)?, rank)?;
    let mut offset = Some(0);
    for port in 0..site.output_count() {
        site.set_ints(port, (0..rank).map(|other| if other == axis { offset } else { Some(0) }))?;
        offset = offset.and_then(|offset: i64| offset.checked_add((*site.partial_ints(port + 1)?.get(axis)?)?));
    }
    Some(())
}

pub fn pack(site: &Site) -> Option<()> {
    let inputs = 0..site.input_count();
    let each = inputs.clone().try_fold(Shape::ANY, |shape, index| site.merge(&shape, site.shape(index)))?;
    inputs.clone().for_each(|index| site.demand(index, &each));
    let mut dims = Dims::from(each.dims()?);
    let axis = site.axis(site.node.int_attr("axis")?, dims.len() + 1)?;
    dims.insert(axis, inputs.len() as i64);
    site.set(0, dims.clone())?;
    if each.rank() == Some(0) {
        // An input of unknown rank is a scalar here too.
        return site.set_value(0, inputs.map(|index| *site.value(index)?.first()?));
    }
    fold_joined(site, inputs, shape::product(&dims[..axis]))
}

/// Output `port` is `length` positions of an input along `axis`, from `start`.
fn fold_part(site: &Site, input: usize, port: usize, axis: usize, start: i64, length: i64) -> Option<()> {
    let value = site.value(input).filter(|_| start >= 0 && (0..=MAX_FOLDED).contains(&length))?;
    site.set_value(
        port,
        fold::pick_along(value, site.dims(input)?, axis, (start..start.checked_add(length)?).collect()),
    )
}

pub fn unpack(site: &Site) -> Option<()> {
    let mut dims = Dims::from(site.dims(0)?);
    let axis = site.axis(site.node.int_attr("axis")?, dims.len())?;
    site.merge_dim(dims.remove(axis), site.node.int_attr("num")?)?;
    site.set_all(dims)?;
    (0..site.output_count()).try_for_each(|port| fold_part(site, 0, port, axis, port as i64, 1))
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
        fold_part(site, input, port, axis, start, length);
        start = shape::sum(&[start, length]);
    }
    Some(())
}

pub fn split(site: &Site) -> Option<()> {
    let parts = site.output_count();
    split_with(site, 1, site.int(0), |size| match size {
        UNKNOWN => Some(vec![UNKNOWN; parts]),
        _ if size.checked_rem(parts as i64)? == 0 => Some(vec![size / parts as i64; parts]),
        _ => site.conflict(format!("{size} does not split into {parts} equal parts")),
    })
}

pub fn split_sizes(site: &Site) -> Option<()> {
    split_with(site, 0, site.int(2), |size| {
        let given = site.partial_ints(1).unwrap_or_default();
        let mut lengths =
            (0..site.output_count()).map(|port| given.get(port).copied().flatten().unwrap_or(UNKNOWN)).collect_vec();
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
    let rank = site.axes_in(1).or(site.shape(0).rank())?;
    let dims = site.with_rank(0, rank)?;
    let copies = site.spelled_shape(1);
    let tiled: Dims = (0..rank).map(|axis| shape::product(&[dims[axis], copies.dim(axis)])).collect();
    site.set(0, tiled.clone())?;
    let value = site.value(0).filter(|_| (1..=MAX_FOLDED).contains(&shape::product(&tiled)))?;
    let picks = dims.iter().zip(tiled).map(|(size, tiled)| (0..tiled).map(|at| at % size).collect()).collect();
    site.set_value(0, fold::pick(value, &dims, picks))
}

/// `sign` is 1 to add the paddings, -1 to take them off.
pub fn pad(site: &Site, sign: i64) -> Option<()> {
    let rank = site.axes_in(1).or(site.shape(0).rank())?;
    let dims = site.with_rank(0, rank)?;
    let paddings = site.partial_ints(1).unwrap_or_default();
    let padded = |(axis, &size): (usize, &i64)| {
        let [before, after] = *paddings.get(2 * axis..2 * axis + 2)? else { return None };
        size.checked_add(before?.checked_add(after?)?.checked_mul(sign)?).filter(|_| size != UNKNOWN)
    };
    site.set(0, dims.iter().enumerate().map(|axis| padded(axis).unwrap_or(UNKNOWN)).collect::<Shape>())
}
