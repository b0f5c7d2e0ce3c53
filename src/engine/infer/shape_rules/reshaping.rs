//! Ops that turn shapes into values, values into shapes, or one shape into another.

use itertools::Itertools;

use super::{elementwise, values};
use crate::engine::{
    infer::{ShapeConflict, Site, fact::MAX_VALUE_ELEMENTS},
    ir::{Dims, Number, Shape, shape, shape::UNKNOWN},
};

/// Makes an output the vector of `shape`'s dimensions.
pub fn set_shape_vector(site: &Site, port: usize, shape: &Shape) -> Option<()> {
    site.set(port, [shape.rank().map_or(UNKNOWN, |rank| rank as i64)])?;
    site.set_ints(port, shape.dims()?.iter().map(|&size| (size != UNKNOWN).then_some(size)))
}

pub fn shapes_of(site: &Site) -> Option<()> {
    for port in 0..site.output_count() {
        set_shape_vector(site, port, site.shape(port));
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
    let dims = elementwise::broadcast(site, site.value_as_shape(0).dims()?, site.value_as_shape(1).dims()?)?;
    set_shape_vector(site, 0, &dims.into())
}

/// For each of two shapes, the axes along which it is broadcast against the other.
pub fn broadcast_gradient_args(site: &Site) -> Option<()> {
    site.set_all([UNKNOWN])?;
    let shapes = [site.ints(0)?, site.ints(1)?];
    let rank = shapes[0].len().max(shapes[1].len());
    for (port, dims) in shapes.iter().enumerate() {
        let axes = if shapes[0] == shapes[1] {
            Vec::new()
        } else {
            (0..rank).filter(|&axis| elementwise::padded_size(dims, rank, axis) == 1).collect()
        };
        site.set(port, [axes.len() as i64])?;
        site.set_ints(port, axes.into_iter().map(|axis| Some(axis as i64)))?;
    }
    Some(())
}

/// Which letters of a format such as `NHWC` count.
#[derive(Clone, Copy, PartialEq)]
enum Letters {
    All,
    Spatial,
}

/// For each letter of the format attribute `of`, its position in the format attribute `within`.
fn letter_positions(site: &Site, of: &str, within: &str, which: Letters) -> Option<Vec<i64>> {
    // A valid format has at most five letters. The limit keeps a damaged attribute cheap.
    const MAX_LETTERS: usize = 6;
    let counts = move |letter: &u8| which == Letters::All || !b"NC".contains(letter);
    let letters = |key| Some(site.node.text_attr(key)?.bytes().filter(counts));
    let position = |letter| Some(letters(within)?.position(|other| other == letter)? as i64);
    letters(of)?.take(MAX_LETTERS).map(position).collect()
}

pub fn permute_vector(site: &Site) -> Option<()> {
    site.copy_shape(0, 0)?;
    let value = site.value(0)?;
    let dims = site.dims(0)?;
    let has_every_axis = *dims.first()? == site.node.text_attr("src_format")?.len() as i64;
    let letters = if has_every_axis { Letters::All } else { Letters::Spatial };
    let positions = letter_positions(site, "dst_format", "src_format", letters)?;
    site.set_value(0, values::pick_along(value, dims, 0, positions))
}

pub fn map_axes(site: &Site) -> Option<()> {
    site.copy_shape(0, 0)?;
    let new_axes = letter_positions(site, "src_format", "dst_format", Letters::All)?;
    let new_axis = |axis: Option<i64>| Some(new_axes[axis?.checked_rem_euclid(new_axes.len() as i64)? as usize]);
    site.set_ints(0, site.partial_ints(0)?.into_iter().map(new_axis))
}

pub fn range(site: &Site) -> Option<()> {
    site.set(0, [UNKNOWN])?;
    let scalar = |index| *site.value(index)?.first()?;
    match (scalar(0)?, scalar(1)?, scalar(2)?) {
        (Number::Int(start), Number::Int(limit), Number::Int(step)) => integer_range(site, start, limit, step),
        (start, limit, step) => float_range(site, start.real(), limit.real(), step.real()),
    }
}

fn integer_range(site: &Site, start: i64, limit: i64, step: i64) -> Option<()> {
    let span = limit.checked_sub(start)?;
    let leads_to_limit = span == 0 || (span < 0) == (step < 0);
    if step == 0 || !leads_to_limit {
        return None;
    }
    let count = i64::try_from(span.unsigned_abs().div_ceil(step.unsigned_abs())).ok()?;
    site.set(0, [count])?;
    site.set_ints(0, (0..count).map(|index| Some(start + index * step)))
}

/// Sets only the length. Each step of its computation is rounded to the output's dtype.
fn float_range(site: &Site, start: f64, limit: f64, step: f64) -> Option<()> {
    let rounded = |value| Some(values::stored_as(Number::Real(value), site.output_dtype())?.real());
    let count = rounded(rounded(limit - start)? / step)?.ceil();
    if !(0.0..values::MAX_EXACT_INTEGER).contains(&count) {
        return None;
    }
    site.set(0, [count as i64])
}

pub fn fill(site: &Site) -> Option<()> {
    let shape = site.value_as_shape(0);
    site.set(0, shape.clone())?;
    let count = shape.elements()?;
    if count > MAX_VALUE_ELEMENTS || !site.output_dtype().is_index() {
        return None;
    }
    site.set_value(0, std::iter::repeat_n(*site.value(1)?.first()?, count as usize))
}

pub fn reshape(site: &Site) -> Option<()> {
    // Early graphs flatten with a scalar where a vector belongs.
    let wanted = if site.dims(1)?.is_empty() { [site.value_as_dim(1)].into() } else { site.value_as_shape(1) };
    let mut dims = Dims::from(wanted.dims()?);
    if let Some(total) = site.shape(0).elements() {
        let known = shape::product(&dims.iter().copied().filter(|&size| size != UNKNOWN).collect::<Dims>());
        let unknown_axes = dims.iter().positions(|&size| size == UNKNOWN).collect_vec();
        match unknown_axes[..] {
            [] if known == total => {}
            [axis] if known > 0 && total % known == 0 => dims[axis] = total / known,
            [_] if known <= 0 => {}
            [] | [_] => return site.conflict(ShapeConflict::CannotReshape { from: site.shape(0).clone(), to: wanted }),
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
    // With no axis listed, every axis of size 1 goes, and an unknown size may be 1.
    if listed.is_empty() && dims.contains(&UNKNOWN) {
        return None;
    }
    for &axis in &listed {
        site.merge_dim(dims[axis], 1)?;
    }
    let stays = |&(axis, &size): &(usize, &i64)| if listed.is_empty() { size != 1 } else { !listed.contains(&axis) };
    site.set(0, dims.iter().enumerate().filter(stays).map(|(_, &size)| size).collect::<Shape>())?;
    site.keep_value()
}

pub fn transpose(site: &Site) -> Option<()> {
    let rank = site.axis_count(1).or(site.shape(0).rank())?;
    let dims = site.with_rank(0, rank)?;
    site.set(0, Shape::of_rank(rank))?;
    let size_of = |axis: Option<i64>| match axis {
        Some(axis) => Some(dims[site.axis(axis, rank)?]),
        None => Some(UNKNOWN),
    };
    site.set(0, site.partial_ints(1)?.into_iter().map(size_of).collect::<Option<Shape>>()?)?;

    // The value is computed only for a matrix, such as the paddings of a `Pad`.
    let value = site.value(0)?;
    let [rows, columns] = dims[..] else { return None };
    if value.is_empty() || site.ints(1)?[..] != [1, 0] {
        return None;
    }
    let by_column = (0..columns).cartesian_product(0..rows);
    site.set_value(0, by_column.map(|(column, row)| value[(row * columns + column) as usize]))
}

pub fn invert_permutation(site: &Site) -> Option<()> {
    site.set(0, site.ranked::<1>(0)?)?;
    let order = site.ints(0)?;
    let position_of = |axis| Some(order.iter().position(|&other| other == axis)? as i64);
    site.set_ints(0, (0..order.len() as i64).map(position_of))
}
