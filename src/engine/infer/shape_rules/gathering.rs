//! Ops that move rows about by index.

use super::values;
use crate::engine::{
    infer::{Site, fact::MAX_VALUE_ELEMENTS},
    ir::{Dims, Shape, shape::UNKNOWN},
};

/// Gives every output the dimensions of `parts`, one part after the other.
fn set_joined(site: &Site, parts: &[&[i64]]) -> Option<()> {
    site.set_all(parts.concat().as_slice())
}

/// `source` is the shape of the tensor that is gathered from, and input 1 holds the indices.
pub fn gather(site: &Site, source: &Shape, axis: Option<i64>) -> Option<()> {
    let dims = source.dims()?;
    let index_dims = site.dims(1)?;
    let batch_dims = site.node.int_attr("batch_dims").unwrap_or(0);
    let batch_dims = if batch_dims < 0 { batch_dims + index_dims.len() as i64 } else { batch_dims };
    let gathered_dims = index_dims.get(usize::try_from(batch_dims).ok()?..)?;
    let Some(axis) = axis else {
        return site.set(0, Shape::of_rank((dims.len() + gathered_dims.len()).checked_sub(1)?));
    };
    let axis = site.axis(axis, dims.len())?;
    set_joined(site, &[&dims[..axis], gathered_dims, &dims[axis + 1..]])?;

    let value = site.value(0)?;
    if batch_dims != 0 || site.dims(0) != Some(dims) {
        return None;
    }
    site.set_value(0, values::pick_along(value, dims, axis, site.ints(1)?.to_vec()))
}

pub fn gather_nd(site: &Site, source: &Shape) -> Option<()> {
    let (&depth, outer) = site.dims(1)?.split_last()?;
    set_joined(site, &[outer, source.dims()?.get(usize::try_from(depth).ok()?..)?])
}

/// The first half of the inputs holds indices, and the second half the rows to put at those indices.
pub fn stitch(site: &Site) -> Option<()> {
    let parts = site.input_count() / 2;
    let row_of_part = |part| site.dims(parts + part)?.get(site.shape(part).rank()?..);
    let mut row = Shape::ANY;
    for dims in (0..parts).filter_map(row_of_part) {
        row = site.merge(&row, &dims.into())?;
    }

    let indices_by_part: Option<Vec<Dims>> = (0..parts).map(|part| site.ints(part)).collect();
    let row_count = match &indices_by_part {
        Some(indices) => indices.iter().flatten().max().map_or(0, |last| last.saturating_add(1)),
        None => UNKNOWN,
    };
    set_joined(site, &[&[row_count], row.dims()?])?;

    if row_count > MAX_VALUE_ELEMENTS || row.rank() != Some(0) {
        return None;
    }
    let mut value = vec![None; usize::try_from(row_count).ok()?];
    for (part, indices) in indices_by_part?.iter().enumerate() {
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
    set_joined(site, &[&[site.value_as_dim(2)], site.dims(0)?.get(site.shape(1).rank()?..)?])
}

/// The output has the shape of input 0, with another number of rows.
pub fn with_rows(site: &Site, rows: i64) -> Option<()> {
    set_joined(site, &[&[rows], site.dims(0)?.get(1..)?])
}

pub fn one_hot(site: &Site) -> Option<()> {
    let mut dims = Dims::from(site.dims(0)?);
    dims.insert(site.axis(site.node.int_attr("axis")?, dims.len() + 1)?, site.value_as_dim(1));
    site.set(0, dims)
}

/// The outputs are the values of input 0 that input 1 lacks, and their positions.
pub fn list_difference(site: &Site) -> Option<()> {
    site.set_all([UNKNOWN])?;
    let removed = site.ints(1)?;
    let (positions, kept): (Vec<_>, Vec<_>) =
        (0..).zip(site.ints(0)?).filter(|(_, value)| !removed.contains(value)).unzip();
    site.set_all([kept.len() as i64])?;
    site.set_ints(0, kept.into_iter().map(Some))?;
    site.set_ints(1, positions.into_iter().map(Some))
}
