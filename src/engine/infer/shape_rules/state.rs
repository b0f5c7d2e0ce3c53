//! Where tensors come from: constants, feeds, variables, and the containers behind handles.

use super::{elementwise, reshaping};
use crate::engine::{
    infer::{Site, fact::MAX_VALUE_ELEMENTS},
    ir::{RECORDED_SHAPES, Shape, shape::UNKNOWN},
};

/// Shape arithmetic uses floats only as a factor or two. Larger float constants are weights.
const MAX_FLOAT_ELEMENTS: i64 = 4;

pub fn constant(site: &Site) -> Option<()> {
    let constant = site.node.own_attr("value")?.constant()?;
    site.edit(0, |fact| {
        fact.shape = constant.shape.clone();
        fact.is_literal = true;
    })?;
    let max_elements = if constant.dtype.is_floating() { MAX_FLOAT_ELEMENTS } else { MAX_VALUE_ELEMENTS };
    if constant.shape.elements()? > max_elements {
        return None;
    }
    site.set_value(0, constant.numbers()?.map(|number| number.is_portable(constant.dtype).then_some(number)))
}

/// The output has the shape in the attribute `shape`.
pub fn declared(site: &Site) -> Option<()> {
    site.set(0, site.node.attr("shape")?.shape()?)
}

/// Early files wrote an unknown shape as that of a scalar.
fn declared_unless_scalar(site: &Site) -> Option<()> {
    site.set(0, site.node.attr("shape")?.shape().filter(|shape| shape.rank() != Some(0))?)
}

/// An assignment can give a variable any shape, whatever it declares.
pub fn variable(site: &Site) -> Option<()> {
    if !site.trusts_declared_shapes() {
        return None;
    }
    declared(site)
}

pub fn legacy_variable(site: &Site) -> Option<()> {
    if !site.trusts_declared_shapes() {
        return None;
    }
    declared_unless_scalar(site)
}

pub fn placeholder(site: &Site) -> Option<()> {
    // Up to this version of the graph format, a scalar's shape may stand for an unknown shape.
    const LAST_AMBIGUOUS_VERSION: i32 = 21;
    if site.producer_version <= LAST_AMBIGUOUS_VERSION { declared_unless_scalar(site) } else { declared(site) }
}

pub fn argument(site: &Site) -> Option<()> {
    if !site.trusts_declared_shapes() {
        return None;
    }
    // The runtime's own dumps have this on the argument for a variable.
    if let Some(shapes) = site.node.attr("_handle_shapes") {
        site.set(0, [])?;
        return site.set_handle_shapes(0, shapes.shapes());
    }
    site.set(0, site.node.attr(RECORDED_SHAPES)?.shapes().next()?)
}

pub fn variable_handle(site: &Site) -> Option<()> {
    site.set(0, [])?;
    if !site.trusts_declared_shapes() {
        return None;
    }
    site.set_handle_shapes(0, [site.node.attr("shape")?.shape()?])
}

/// The outputs are the tensors behind the handle in input 0.
pub fn read_handle(site: &Site) -> Option<()> {
    for port in 0..site.output_count() {
        site.set(port, site.handle_shape(0, port).clone())?;
    }
    Some(())
}

pub fn variable_shape(site: &Site) -> Option<()> {
    reshaping::set_shape_vector(site, 0, site.handle_shape(0, 0))
}

pub fn assign(site: &Site) -> Option<()> {
    if site.node.flag("validate_shape") { elementwise::equal_shapes(site) } else { site.copy_shape(1, 0) }
}

pub fn queue(site: &Site) -> Option<()> {
    site.set(0, [])?;
    site.set_handle_shapes(0, site.node.attr("shapes")?.shapes())
}

pub fn dequeue_batch(site: &Site, count: Option<i64>) -> Option<()> {
    for port in 0..site.output_count() {
        site.set(port, site.handle_shape(0, port).stacked(count.unwrap_or(UNKNOWN)))?;
    }
    Some(())
}

pub fn tensor_array(site: &Site) -> Option<()> {
    site.set_each(&[&[2], &[]])?;
    let element = site.node.attr("element_shape")?.shape()?;
    let all_elements_have_one_shape = element.elements().is_some() || site.node.flag("identical_element_shapes");
    if !all_elements_have_one_shape {
        return None;
    }
    site.set_handle_shapes(0, [element])
}

pub fn tensor_array_gradient(site: &Site) -> Option<()> {
    site.set_each(&[&[2], &[]])?;
    site.set_handle_shapes(0, [site.handle_shape(0, 0).clone()])
}

pub fn tensor_array_gather(site: &Site) -> Option<()> {
    let element = site.node.attr("element_shape")?.shape()?.merge(site.handle_shape(0, 0))?;
    site.set(0, element.stacked(site.ranked::<1>(1)?[0]))
}

/// The value of input `shape_input` is the shape of the new list's elements.
pub fn list(site: &Site, shape_input: usize) -> Option<()> {
    site.set(0, [])?;
    site.set_handle_shapes(0, [site.value_as_shape(shape_input)])
}

pub fn list_element(site: &Site, shape_input: usize) -> Shape {
    site.handle_shape(0, 0).merge(&site.value_as_shape(shape_input)).unwrap_or_default()
}

pub fn list_pop(site: &Site) -> Option<()> {
    site.set(1, list_element(site, 1))?;
    same_list(site)
}

/// Output 0 is a list with elements of the same shape as those of input 0.
pub fn same_list(site: &Site) -> Option<()> {
    site.set(0, [])?;
    site.set_handle_shapes(0, [site.handle_shape(0, 0).clone()])
}

pub fn list_stack(site: &Site) -> Option<()> {
    site.set(0, list_element(site, 1).stacked(site.node.int_attr("num_elements")?))
}

pub fn list_gather(site: &Site) -> Option<()> {
    site.set(0, list_element(site, 2).stacked(site.ranked::<1>(1)?[0]))
}

/// With a scalar default the values are scalars, one for each key.
pub fn table_find(site: &Site) -> Option<()> {
    let keys_are_scalars = site.fact(0)?.handle_shapes.as_deref() == Some(&[Shape::scalar()]);
    if !keys_are_scalars || site.shape(2).rank() != Some(0) {
        return None;
    }
    site.set(0, site.shape(1).clone())
}

/// A table from scalars to scalars.
pub fn table(site: &Site) -> Option<()> {
    site.set(0, [])?;
    site.set_handle_shapes(0, [Shape::scalar()])
}
