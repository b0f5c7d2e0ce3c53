//! Ops whose output has the shape of their inputs, broadcast or not.

use super::fold;
use crate::engine::{
    infer::{Rule, Site, site::Element},
    ir::{Dims, Number, Shape, shape::UNKNOWN},
};

pub fn same_shape(site: &Site) -> Option<()> {
    site.alias(0, 0)
}

pub fn unary(site: &Site) -> Option<()> {
    site.alias(0, 0)?;
    let (op, dtype) = (site.node.op.name(), site.output_dtype());
    if site.node.is("Cast") && site.node.flag("Truncate") {
        return None;
    }
    if site.value(0).is_none() && !(op.ends_with("Like") && dtype.is_index()) {
        return None;
    }
    site.set_value(0, site.elements(0)?.into_iter().map(|a| fold::stored(fold::unary(op, a)?, dtype)))
}

fn merged(site: &Site, inputs: impl Iterator<Item = usize> + Clone) -> Option<Shape> {
    let shape = inputs.clone().try_fold(Shape::ANY, |shape, index| site.merge(&shape, site.shape(index)))?;
    for index in inputs {
        site.alias(index, 0);
        site.demand(index, &shape);
    }
    Some(shape)
}

/// All inputs have one shape.
pub fn alike(site: &Site) -> Option<()> {
    site.set(0, merged(site, 0..site.input_count())?)
}

pub fn alike_or_scalar(site: &Site) -> Option<()> {
    let shapes = || (0..site.input_count()).map(|index| site.shape(index));
    if shapes().all(|shape| shape.rank() == Some(0)) {
        return site.set(0, []);
    }
    site.set(0, shapes().filter(|shape| shape.rank() != Some(0)).try_fold(Shape::ANY, |a, b| site.merge(&a, b))?)
}

pub fn broadcast(site: &Site, a: &[i64], b: &[i64]) -> Option<Dims> {
    let rank = a.len().max(b.len());
    let size = |dims: &[i64], axis: usize| (axis + dims.len()).checked_sub(rank).map_or(1, |axis| dims[axis]);
    let pair = |axis| match (size(a, axis), size(b, axis)) {
        (1, other) | (other, 1) | (UNKNOWN, other) | (other, UNKNOWN) => Some(other),
        (x, y) if x == y => Some(x),
        _ => site.conflict(format!("the shapes {} and {} do not broadcast", Shape::from(a), Shape::from(b))),
    };
    (0..rank).map(pair).collect()
}

/// The elements of an input that is a single value or has the output's shape, over and over.
fn repeating(site: &Site, index: usize, output: &[i64]) -> Option<impl Iterator<Item = Element> + use<>> {
    let elements = site.elements(index).filter(|elements| elements.len() == 1 || site.dims(index) == Some(output))?;
    Some(elements.into_iter().cycle())
}

pub fn binary(site: &Site) -> Option<()> {
    // With this off, Equal and NotEqual answer shapes that do not broadcast with a scalar.
    let is_lenient = site.node.op.name().ends_with("Equal")
        && site.node.attr("incompatible_shape_error").is_some_and(|attr| attr.bool() == Some(false));
    if is_lenient && !(0..2).any(|index| site.dims(index) == Some(&[])) {
        return site.shape(0).elements().filter(|_| site.shape(0) == site.shape(1)).and_then(|_| site.alias(0, 0));
    }
    let dims = broadcast(site, site.dims(0)?, site.dims(1)?)?;
    site.set(0, dims.clone())?;
    site.value(0).and(site.value(1))?;
    let (op, dtype) = (site.node.op.name(), site.output_dtype());
    let pairs = repeating(site, 0, &dims)?.zip(repeating(site, 1, &dims)?).take(count(&dims)?);
    site.set_value(0, pairs.map(|(a, b)| fold::stored(fold::binary(op, a?, b?)?, dtype)))
}

fn count(dims: &[i64]) -> Option<usize> {
    Shape::from(dims).elements()?.try_into().ok()
}

fn fold_choice(site: &Site, dims: &[i64]) -> Option<()> {
    site.value(0)?;
    let rows = itertools::izip!(repeating(site, 0, dims)?, repeating(site, 1, dims)?, repeating(site, 2, dims)?);
    site.set_value(0, rows.take(count(dims)?).map(|(test, yes, no)| if test? == Number::Int(0) { no } else { yes }))
}

pub fn broadcast_all(site: &Site) -> Option<()> {
    let dims =
        (0..site.input_count()).try_fold(Dims::new(), |dims, index| broadcast(site, &dims, site.dims(index)?))?;
    site.set(0, dims.clone())?;
    site.node.is("SelectV2").then(|| fold_choice(site, &dims))?
}

/// The condition is a scalar, a vector along the first axis, or of the branches' shape.
pub fn select(site: &Site) -> Option<()> {
    let mut shape = merged(site, 1..3)?;
    if let (Some(&[rows]), Some([first, rest @ ..])) = (site.dims(0), shape.dims()) {
        shape = [&[site.merge_dim(rows, *first)?], rest].concat().as_slice().into();
    } else if site.shape(0).rank() > Some(1) {
        shape = site.merge(&shape, site.shape(0))?;
    }
    site.set(0, shape.clone())?;
    fold_choice(site, shape.dims()?)
}

pub fn bitcast(site: &Site) -> Option<()> {
    let from = site.node.dtype_attr("T")?.width()?;
    let to = site.output_dtype().width()?;
    let dims = site.dims(0)?;
    match from.cmp(&to) {
        std::cmp::Ordering::Equal => site.set(0, dims),
        std::cmp::Ordering::Less => site.set(0, dims.split_last()?.1),
        std::cmp::Ordering::Greater => site.set(0, [dims, &[(from / to) as i64]].concat().as_slice()),
    }
}

/// Output 0 follows `rule`; the others are the bounds of its range.
pub fn quantized(site: &Site, rule: Rule) -> Option<()> {
    rule(site);
    (1..site.output_count()).try_for_each(|port| site.set(port, []))
}

/// The range is given for the whole tensor, or for each position along one axis.
pub fn quantize(site: &Site) -> Option<()> {
    quantized(site, same_shape)?;
    (site.node.int_attr("axis")? != -1).then(|| site.alias(1, 1).and(site.alias(1, 2)))?
}
