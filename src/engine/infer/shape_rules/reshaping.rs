//! Ops that turn shapes into values, values into shapes, or one shape into another.

use itertools::Itertools;

use super::{elementwise, fold};
use crate::engine::{
    infer::{Site, site::MAX_FOLDED},
    ir::{Dims, Number, Shape, shape, shape::UNKNOWN},
};

/// An output is the vector of `shape`'s dimensions.
pub fn spell(site: &Site, port: usize, shape: &Shape) -> Option<()> {
    site.set(port, [shape.rank().map_or(UNKNOWN, |rank| rank as i64)])?;
    site.set_ints(port, shape.dims()?.iter().map(|&size| (size != UNKNOWN).then_some(size)))
}

pub fn shapes_of(site: &Site) -> Option<()> {
    for port in 0..site.output_count() {
        spell(site, port, site.shape(port));
    }
    Some(())
}

pub fn size(site: &Site) -> Option<()> {
    site.set(0, [])?;
    site.set_ints(0, [site.shape(0).elements()])
}

pub fn rank(site: &Site) -> Option<()> {
    site.set(0, [])?;
    site.set_ints(0, [site.shape(0).rank().map(|rank| rank as i64)])
}

pub fn broadcast_args(site: &Site) -> Option<()> {
    site.set(0, [UNKNOWN])?;
    let dims = elementwise::broadcast(site, site.spelled_shape(0).dims()?, site.spelled_shape(1).dims()?)?;
    spell(site, 0, &dims.into())
}

/// For each of two shapes, the axes along which it is broadcast against the other.
pub fn broadcast_gradient_args(site: &Site) -> Option<()> {
    site.set_all([UNKNOWN])?;
    let shapes = [site.ints(0)?, site.ints(1)?];
    let rank = shapes[0].len().max(shapes[1].len());
    for (port, dims) in shapes.iter().enumerate() {
        let is_one = |&axis: &usize| (axis + dims.len()).checked_sub(rank).is_none_or(|axis| dims[axis] == 1);
        let axes = (0..rank).filter(|_| shapes[0] != shapes[1]).filter(is_one).collect_vec();
        site.set(port, [axes.len() as i64])?;
        site.set_ints(port, axes.into_iter().map(|axis| Some(axis as i64)))?;
    }
    Some(())
}

/// Where each letter of one format attribute stands in the other.
fn positions(site: &Site, of: &str, within: &str, spatial_only: bool) -> Option<Vec<i64>> {
    let letters =
        |key| Some(site.node.text_attr(key)?.bytes().filter(move |letter| !(spatial_only && b"NC".contains(letter))));
    letters(of)?.take(6).map(|letter| Some(letters(within)?.position(|other| other == letter)? as i64)).collect()
}

pub fn permute_vector(site: &Site) -> Option<()> {
    site.alias(0, 0)?;
    let (value, dims) = (site.value(0)?, site.dims(0)?);
    let spatial_only = *dims.first()? != site.node.text_attr("src_format")?.len() as i64;
    site.set_value(0, fold::pick_along(value, dims, 0, positions(site, "dst_format", "src_format", spatial_only)?))
}

pub fn map_axes(site: &Site) -> Option<()> {
    site.alias(0, 0)?;
    let moved = positions(site, "src_format", "dst_format", false)?;
    let map = |axis: Option<i64>| Some(moved[axis?.checked_rem_euclid(moved.len() as i64)? as usize]);
    site.set_ints(0, site.partial_ints(0)?.into_iter().map(map))
}

pub fn range(site: &Site) -> Option<()> {
    site.set(0, [UNKNOWN])?;
    let number = |index| *site.value(index)?.first()?;
    let (start, limit, step) = (number(0)?, number(1)?, number(2)?);
    let (Number::Int(start), Number::Int(limit), Number::Int(step)) = (start, limit, step) else {
        let stored = |value| Some(fold::stored(Number::Real(value), site.output_dtype())?.real());
        let count = stored(stored(limit.real() - start.real())? / step.real())?.ceil();
        return (0.0..1e15).contains(&count).then(|| site.set(0, [count as i64]))?;
    };
    let span = limit.checked_sub(start).filter(|&span| step != 0 && (span == 0 || (span < 0) == (step < 0)))?;
    let count = i64::try_from(span.unsigned_abs().div_ceil(step.unsigned_abs())).ok()?;
    site.set(0, [count])?;
    site.set_ints(0, (0..count).map(|index| Some(start + index * step)))
}

pub fn fill(site: &Site) -> Option<()> {
    let shape = site.spelled_shape(0);
    site.set(0, shape.clone())?;
    let count = shape.elements().filter(|&count| count <= MAX_FOLDED && site.output_dtype().is_index())?;
    site.set_value(0, std::iter::repeat_n(*site.value(1)?.first()?, count as usize))
}

pub fn reshape(site: &Site) -> Option<()> {
    // Early graphs flatten with a scalar where a vector belongs.
    let wanted = if site.dims(1)?.is_empty() { [site.size(1)].into() } else { site.spelled_shape(1) };
    let mut dims = Dims::from(wanted.dims()?);
    if let Some(total) = site.shape(0).elements() {
        let known = shape::product(&dims.iter().copied().filter(|&size| size != UNKNOWN).collect::<Dims>());
        let open = dims.iter().positions(|&size| size == UNKNOWN).collect_vec();
        match open[..] {
            [] if known == total => {}
            [axis] if known > 0 && total % known == 0 => dims[axis] = total / known,
            [_] if known <= 0 => {}
            [] | [_] => site.conflict(format!("{} cannot be reshaped to {wanted}", site.shape(0)))?,
            _ => {}
        }
    }
    site.set(0, dims)?;
    site.keep_value()
}

pub fn expand_dims(site: &Site) -> Option<()> {
    let mut dims = Dims::from(site.dims(0)?);
    let Some(axis) = site.int(1) else { return site.set(0, Shape::of_rank(dims.len() + 1)) };
    dims.insert(site.axis(axis, dims.len() + 1)?, 1);
    site.set(0, dims)?;
    site.keep_value()
}

pub fn squeeze(site: &Site) -> Option<()> {
    let dims = site.dims(0)?;
    let listed: Vec<_> =
        site.ints_attr("squeeze_dims")?.iter().map(|&axis| site.axis(axis, dims.len())).collect::<Option<_>>()?;
    if listed.is_empty() && dims.contains(&UNKNOWN) {
        return None;
    }
    listed.iter().try_for_each(|&axis| site.merge_dim(dims[axis], 1).map(drop))?;
    let stays = |&(axis, &size): &(usize, &i64)| if listed.is_empty() { size != 1 } else { !listed.contains(&axis) };
    site.set(0, dims.iter().enumerate().filter(stays).map(|(_, &size)| size).collect::<Shape>())?;
    site.keep_value()
}

pub fn transpose(site: &Site) -> Option<()> {
    let rank = site.axes_in(1).or(site.shape(0).rank())?;
    let dims = site.with_rank(0, rank)?;
    site.set(0, Shape::of_rank(rank))?;
    let size = |axis: Option<i64>| axis.map_or(Some(UNKNOWN), |axis| Some(dims[site.axis(axis, rank)?]));
    site.set(0, site.partial_ints(1)?.into_iter().map(size).collect::<Option<Shape>>()?)?;
    let (value, &[rows, columns]) = (site.value(0)?, &dims[..]) else { return None };
    let flipped = (0..columns).cartesian_product(0..rows).map(|(column, row)| value[(row * columns + column) as usize]);
    (!value.is_empty() && site.ints(1)?[..] == [1, 0]).then(|| site.set_value(0, flipped))?
}

pub fn invert_permutation(site: &Site) -> Option<()> {
    site.set(0, site.ranked::<1>(0)?)?;
    let order = site.ints(0)?;
    site.set_ints(0, (0..order.len() as i64).map(|axis| Some(order.iter().position(|&at| at == axis)? as i64)))
}
