//! Ops whose output has the shape of their inputs, broadcast or not.

use std::{cmp::Ordering, ops::Range};

use super::values;
use crate::engine::{
    infer::{FoldRule, ShapeConflict, ShapeRule, Site, fact::Element},
    ir::{Dims, Number, Shape, shape::UNKNOWN},
};

/// The output has the shape of input 0.
pub fn same_shape(site: &Site) -> Option<()> {
    site.copy_shape(0, 0)
}

/// [`same_shape`], and the value of a small tensor.
pub fn unary(site: &Site) -> Option<()> {
    site.copy_shape(0, 0)?;
    let dtype = site.output_dtype();
    let can_compute = match site.fold_rule {
        Some(FoldRule::Cast) if site.node.flag("Truncate") => false,
        // The result does not depend on the input's value.
        Some(FoldRule::FillLike(_)) if dtype.is_index() => true,
        _ => site.value(0).is_some(),
    };
    if !can_compute {
        return None;
    }
    let compute = |operand| values::stored_as(values::unary(site.fold_rule?, operand)?, dtype);
    site.set_value(0, site.elements(0)?.into_iter().map(compute))
}

/// The shape that these inputs and output 0 must all have.
fn common_shape(site: &Site, inputs: Range<usize>) -> Option<Shape> {
    let mut shape = Shape::ANY;
    for index in inputs.clone() {
        shape = site.merge(&shape, site.shape(index))?;
    }
    for index in inputs {
        site.copy_shape(index, 0);
        site.require_shape(index, &shape);
    }
    Some(shape)
}

/// All inputs and the output have one shape.
pub fn equal_shapes(site: &Site) -> Option<()> {
    site.set(0, common_shape(site, 0..site.input_count())?)
}

/// The inputs that are not scalars have one shape, and so has the output.
pub fn equal_shapes_or_scalars(site: &Site) -> Option<()> {
    let shapes = (0..site.input_count()).map(|index| site.shape(index));
    let mut non_scalars = shapes.filter(|shape| shape.rank() != Some(0));
    let Some(first) = non_scalars.next() else { return site.set(0, []) };
    let mut common = first.clone();
    for shape in non_scalars {
        common = site.merge(&common, shape)?;
    }
    site.set(0, common)
}

/// The size along `axis` once `dims` has been padded with leading ones up to `rank`.
pub fn padded_size(dims: &[i64], rank: usize, axis: usize) -> i64 {
    match (axis + dims.len()).checked_sub(rank) {
        Some(own_axis) => dims[own_axis],
        None => 1,
    }
}

pub fn broadcast(site: &Site, a: &[i64], b: &[i64]) -> Option<Dims> {
    let rank = a.len().max(b.len());
    let broadcast_size = |axis| match (padded_size(a, rank, axis), padded_size(b, rank, axis)) {
        (1, other) | (other, 1) | (UNKNOWN, other) | (other, UNKNOWN) => Some(other),
        (x, y) if x == y => Some(x),
        _ => site.conflict(ShapeConflict::CannotBroadcast(a.into(), b.into())),
    };
    (0..rank).map(broadcast_size).collect()
}

/// An input's element for each element of the output. The input must be a single value, or have the output's shape.
fn broadcast_elements(site: &Site, index: usize, output: &[i64]) -> Option<impl Iterator<Item = Element> + use<>> {
    let elements = site.elements(index)?;
    if elements.len() != 1 && site.dims(index) != Some(output) {
        return None;
    }
    let count = usize::try_from(Shape::from(output).elements()?).ok()?;
    Some(elements.into_iter().cycle().take(count))
}

pub fn binary(site: &Site) -> Option<()> {
    let has_scalar_operand = || site.shape(0).rank() == Some(0) || site.shape(1).rank() == Some(0);
    if allows_incompatible_shapes(site) && !has_scalar_operand() {
        let surely_broadcast = site.shape(0).elements().is_some() && site.shape(0) == site.shape(1);
        return if surely_broadcast { site.copy_shape(0, 0) } else { None };
    }
    let dims = broadcast(site, site.dims(0)?, site.dims(1)?)?;
    site.set(0, dims.clone())?;

    if site.value(0).is_none() || site.value(1).is_none() {
        return None;
    }
    let dtype = site.output_dtype();
    let operands = broadcast_elements(site, 0, &dims)?.zip(broadcast_elements(site, 1, &dims)?);
    site.set_value(0, operands.map(|(a, b)| values::stored_as(values::binary(site.fold_rule?, a?, b?)?, dtype)))
}

/// `Equal` and `NotEqual` can be told to answer with a scalar if their operands do not broadcast.
fn allows_incompatible_shapes(site: &Site) -> bool {
    site.node.op.name().ends_with("Equal")
        && site.node.attr("incompatible_shape_error").is_some_and(|attr| attr.bool() == Some(false))
}

fn broadcast_inputs(site: &Site) -> Option<Dims> {
    let mut dims = Dims::new();
    for index in 0..site.input_count() {
        dims = broadcast(site, &dims, site.dims(index)?)?;
    }
    Some(dims)
}

pub fn broadcast_all(site: &Site) -> Option<()> {
    site.set(0, broadcast_inputs(site)?)
}

/// The condition is a scalar, a vector along the first axis, or of the branches' shape.
pub fn select(site: &Site) -> Option<()> {
    let mut shape = common_shape(site, 1..3)?;
    if let (Some(&[rows]), Some([first, rest @ ..])) = (site.dims(0), shape.dims()) {
        shape = [&[site.merge_dim(rows, *first)?], rest].concat().as_slice().into();
    } else if site.shape(0).rank().is_some_and(|rank| rank > 1) {
        shape = site.merge(&shape, site.shape(0))?;
    }
    site.set(0, shape.clone())?;
    set_selected_value(site, shape.dims()?)
}

pub fn select_v2(site: &Site) -> Option<()> {
    let dims = broadcast_inputs(site)?;
    site.set(0, dims.clone())?;
    set_selected_value(site, &dims)
}

fn set_selected_value(site: &Site, dims: &[i64]) -> Option<()> {
    // Without a value for the condition, nothing is known of the result.
    site.value(0)?;
    let conditions = broadcast_elements(site, 0, dims)?;
    let if_true = broadcast_elements(site, 1, dims)?;
    let if_false = broadcast_elements(site, 2, dims)?;
    let selected = itertools::izip!(conditions, if_true, if_false)
        .map(|(condition, if_true, if_false)| if condition? == Number::Int(0) { if_false } else { if_true });
    site.set_value(0, selected)
}

/// A cast to a wider dtype consumes the last axis, and a cast to a narrower dtype adds an axis.
pub fn bitcast(site: &Site) -> Option<()> {
    let input_width = site.node.dtype_attr("T")?.width()?;
    let output_width = site.output_dtype().width()?;
    let dims = site.dims(0)?;
    match input_width.cmp(&output_width) {
        Ordering::Equal => site.set(0, dims),
        Ordering::Less => site.set(0, dims.split_last()?.1),
        Ordering::Greater => site.set(0, [dims, &[(input_width / output_width) as i64]].concat().as_slice()),
    }
}

/// Output 0 follows `rule`. The other outputs are the bounds of its range.
pub fn quantized(site: &Site, rule: ShapeRule) -> Option<()> {
    rule(site);
    for port in 1..site.output_count() {
        site.set(port, [])?;
    }
    Some(())
}

/// The range is given for the whole tensor, or for each position along one axis.
pub fn quantize(site: &Site) -> Option<()> {
    const WHOLE_TENSOR: i64 = -1;
    quantized(site, same_shape)?;
    if site.node.int_attr("axis")? != WHOLE_TENSOR {
        site.copy_shape(1, 1)?;
        site.copy_shape(1, 2)?;
    }
    Some(())
}

/// The outputs are the gradients for the tensor, its minima and its maxima.
pub fn fake_quant_per_channel_gradient(site: &Site) -> Option<()> {
    site.copy_shape(0, 0)?;
    site.copy_shape(2, 1)?;
    site.copy_shape(3, 2)
}
