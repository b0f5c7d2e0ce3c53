//! Ops that move rows about by index.

use itertools::Itertools;

use super::fold;
use crate::engine::{
    infer::{Site, site::MAX_FOLDED},
    ir::{Dims, Shape, shape::UNKNOWN},
};

fn set_joined(site: &Site, parts: &[&[i64]]) -> Option<()> {
    site.set_all(parts.concat().as_slice())
}

pub fn gather(site: &Site, source: &Shape, axis: Option<i64>) -> Option<()> {
    let (dims, indices) = (source.dims()?, site.dims(1)?);
    let batch = site.node.int_attr("batch_dims").unwrap_or(0);
    let batch = usize::try_from(if batch < 0 { batch + indices.len() as i64 } else { batch }).ok()?;
    let picked = indices.get(batch..)?;
    let Some(axis) = axis else { return site.set(0, Shape::of_rank((dims.len() + picked.len()).checked_sub(1)?)) };
    let axis = site.axis(axis, dims.len())?;
    set_joined(site, &[&dims[..axis], picked, &dims[axis + 1..]])?;
    let value = site.value(0).filter(|_| batch == 0 && site.dims(0) == Some(dims))?;
    site.set_value(0, fold::pick_along(value, dims, axis, site.ints(1)?.to_vec()))
}

pub fn gather_nd(site: &Site, source: &Shape) -> Option<()> {
    let (&depth, outer) = site.dims(1)?.split_last()?;
    set_joined(site, &[outer, source.dims()?.get(usize::try_from(depth).ok()?..)?])
}

pub fn stitch(site: &Site) -> Option<()> {
    let parts = site.input_count() / 2;
    let mut rows = (0..parts).filter_map(|part| site.dims(parts + part)?.get(site.shape(part).rank()?..));
    let row = rows.try_fold(Shape::ANY, |row, other| site.merge(&row, &other.into()))?;
    let indices: Option<Vec<Dims>> = (0..parts).map(|part| site.ints(part)).collect();
    let last = indices.as_ref().map(|indices| indices.iter().flatten().copied().max().unwrap_or(-1));
    let count = last.map_or(UNKNOWN, |last| last.saturating_add(1));
    set_joined(site, &[&[count], row.dims()?])?;

    let length = usize::try_from(count).ok().filter(|_| count <= MAX_FOLDED && row.rank() == Some(0))?;
    let mut value = vec![None; length];
    for (part, indices) in indices?.iter().enumerate() {
        let elements = site.elements(parts + part).unwrap_or_default();
        for (position, &index) in indices.iter().enumerate() {
            *value.get_mut(usize::try_from(index).ok()?)? = elements.get(position).copied().flatten();
        }
    }
    site.set_value(0, value)
}

pub fn partition(site: &Site) -> Option<()> {
    set_joined(site, &[&[UNKNOWN], site.dims(0)?.get(site.shape(1).rank()?..)?])
}

pub fn unsorted_segments(site: &Site) -> Option<()> {
    set_joined(site, &[&[site.size(2)], site.dims(0)?.get(site.shape(1).rank()?..)?])
}

/// Input 0, with another number of rows.
pub fn with_rows(site: &Site, rows: i64) -> Option<()> {
    set_joined(site, &[&[rows], site.dims(0)?.get(1..)?])
}

pub fn one_hot(site: &Site) -> Option<()> {
    let mut dims = site.dims(0)?.iter().copied().collect_vec();
    dims.insert(site.axis(site.node.int_attr("axis")?, dims.len() + 1)?, site.size(1));
    site.set(0, dims.as_slice())
}

pub fn list_difference(site: &Site) -> Option<()> {
    site.set_all([UNKNOWN])?;
    let removed = site.ints(1)?;
    let (positions, kept): (Vec<_>, Vec<_>) =
        (0..).zip(site.ints(0)?).filter(|(_, value)| !removed.contains(value)).unzip();
    site.set_all([kept.len() as i64])?;
    site.set_ints(0, kept.into_iter().map(Some)).and(site.set_ints(1, positions.into_iter().map(Some)))
}
