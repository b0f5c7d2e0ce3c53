//! Where tensors come from: constants, feeds, variables, and the containers behind handles.

use crate::engine::{
    infer::{Site, site::MAX_FOLDED},
    ir::{RECORDED_SHAPES, Shape, shape::UNKNOWN},
};

pub fn constant(site: &Site) -> Option<()> {
    let constant = site.node.own_attr("value")?.constant()?;
    site.edit(0, |fact| (fact.shape, fact.is_literal) = (constant.shape.clone(), true))?;
    // Shape arithmetic uses floats only as a factor or two. The rest are weights.
    let limit = if constant.dtype.is_floating() { 4 } else { MAX_FOLDED };
    constant.shape.elements().filter(|&count| count <= limit)?;
    site.set_value(0, constant.numbers()?.map(|number| number.is_portable(constant.dtype).then_some(number)))
}

pub fn declared(site: &Site) -> Option<()> {
    site.set(0, site.node.attr("shape")?.shape()?)
}

/// Early files wrote an unknown shape as that of a scalar.
fn declared_unless_scalar(site: &Site) -> Option<()> {
    site.set(0, site.node.attr("shape")?.shape().filter(|shape| shape.rank() != Some(0))?)
}

/// An assignment can give a variable any shape, whatever it declares.
pub fn variable(site: &Site) -> Option<()> {
    site.believes_claims()?;
    declared(site)
}

pub fn legacy_variable(site: &Site) -> Option<()> {
    site.believes_claims()?;
    declared_unless_scalar(site)
}

pub fn placeholder(site: &Site) -> Option<()> {
    const LAST_AMBIGUOUS_VERSION: i32 = 21;
    if site.producer <= LAST_AMBIGUOUS_VERSION { declared_unless_scalar(site) } else { declared(site) }
}

pub fn argument(site: &Site) -> Option<()> {
    site.believes_claims()?;
    site.set(0, site.node.attr(RECORDED_SHAPES)?.shapes().next()?)
}

pub fn variable_handle(site: &Site) -> Option<()> {
    site.set(0, [])?;
    site.believes_claims()?;
    site.set_held(0, [site.node.attr("shape")?.shape()?])
}

pub fn read_handle(site: &Site) -> Option<()> {
    (0..site.output_count()).try_for_each(|port| site.set(port, site.held(0, port).clone()))
}

pub fn variable_shape(site: &Site) -> Option<()> {
    super::reshaping::spell(site, 0, site.held(0, 0))
}

pub fn assign(site: &Site) -> Option<()> {
    if site.node.flag("validate_shape") { super::elementwise::alike(site) } else { site.alias(1, 0) }
}

pub fn queue(site: &Site) -> Option<()> {
    site.set(0, [])?;
    site.set_held(0, site.node.attr("shapes")?.shapes())
}

pub fn dequeue_batch(site: &Site, count: Option<i64>) -> Option<()> {
    (0..site.output_count()).try_for_each(|port| site.set(port, site.held(0, port).stacked(count.unwrap_or(UNKNOWN))))
}

pub fn tensor_array(site: &Site) -> Option<()> {
    site.set_each(&[&[2], &[]])?;
    let element = site.node.attr("element_shape")?.shape()?;
    (element.elements().is_some() || site.node.flag("identical_element_shapes")).then(|| site.set_held(0, [element]))?
}

pub fn tensor_array_gradient(site: &Site) -> Option<()> {
    site.set_each(&[&[2], &[]])?;
    site.set_held(0, [site.held(0, 0).clone()])
}

pub fn tensor_array_gather(site: &Site) -> Option<()> {
    let element = site.node.attr("element_shape")?.shape()?.merge(site.held(0, 0))?;
    site.set(0, element.stacked(site.ranked::<1>(1)?[0]))
}

/// Input `shape_input` spells the shape of the new list's elements.
pub fn list(site: &Site, shape_input: usize) -> Option<()> {
    site.set(0, [])?;
    site.set_held(0, [site.spelled_shape(shape_input)])
}

pub fn list_element(site: &Site, shape_input: usize) -> Shape {
    site.held(0, 0).merge(&site.spelled_shape(shape_input)).unwrap_or_default()
}

pub fn list_pop(site: &Site) -> Option<()> {
    site.set(1, list_element(site, 1))?;
    same_list(site)
}

pub fn same_list(site: &Site) -> Option<()> {
    site.set(0, [])?;
    site.set_held(0, [site.held(0, 0).clone()])
}

pub fn list_stack(site: &Site) -> Option<()> {
    site.set(0, list_element(site, 1).stacked(site.node.int_attr("num_elements")?))
}

pub fn list_gather(site: &Site) -> Option<()> {
    site.set(0, list_element(site, 2).stacked(site.ranked::<1>(1)?[0]))
}

/// With a scalar default the values are scalars, one for each key.
pub fn table_find(site: &Site) -> Option<()> {
    let keys_are_scalars = site.fact(0)?.held.as_deref() == Some(&[Shape::scalar()]);
    (keys_are_scalars && site.dims(2)?.is_empty()).then(|| site.set(0, site.shape(1).clone()))?
}

/// A table from scalars to scalars.
pub fn table(site: &Site) -> Option<()> {
    site.set(0, [])?;
    site.set_held(0, [Shape::scalar()])
}
