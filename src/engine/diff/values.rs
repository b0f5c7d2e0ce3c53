//! When two attributes or devices mean the same, however they are written.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;
use prost::Message;

use crate::engine::{
    infer::Tensor,
    ir::{
        Attr, Device, Node, RECORDED_SHAPES,
        proto::{AttrValue, NameAttrList, attr_value::Value},
    },
};

/// What does not count as a difference, beside the shapes that a file records.
#[derive(Clone, Copy, Default)]
pub struct DiffOptions<'a> {
    /// The names of attributes to ignore. `device` stands for the node's device.
    pub ignored: &'a [String],
    /// In the second graph, this device counts as no device.
    pub default_device: Option<&'a str>,
    /// Whether two shapes count as the same when one only says more than the other.
    pub keeps_shapes: bool,
}

impl DiffOptions<'_> {
    pub(super) fn ignores(self, key: &str) -> bool {
        key == RECORDED_SHAPES || self.ignored.iter().any(|ignored| ignored.eq_ignore_ascii_case(key))
    }

    pub(super) fn is_same_tensor(self, old: &Tensor, new: &Tensor) -> bool {
        let is_same_dtype = old.dtype == new.dtype || !old.dtype.is_known() || !new.dtype.is_known();
        let one_refines_other = || old.shape.implies(&new.shape) || new.shape.implies(&old.shape);
        is_same_dtype && (old.shape == new.shape || (self.keeps_shapes && one_refines_other()))
    }

    /// The device of a node of the second graph, without a default device that the first graph did not ask for.
    pub(super) fn device_of<'a>(self, new: &'a Node, old: Option<&Node>) -> &'a str {
        let had_no_device = old.is_none_or(|old| old.device.is_empty());
        if had_no_device && self.default_device == Some(new.device.as_str()) { "" } else { &new.device }
    }

    pub(super) fn is_same_device(self, old: &Node, new: &Node) -> bool {
        let old_name = old.device.as_str();
        let new_name = self.device_of(new, Some(old));
        if old_name == new_name || self.ignores("device") {
            return true;
        }
        match (Device::parse(old_name), Device::parse(new_name)) {
            (Some(old_device), Some(new_device)) => old_device == new_device,
            _ => false,
        }
    }

    /// A hash that is the same for nodes with the same op and attributes. Names of functions have no part in it.
    pub(super) fn content_hash(self, node: &Node) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        node.op.name().hash(&mut hasher);
        for (key, value) in node.own_attrs() {
            // Internal attributes are left out, since a colocation holds the name of a node.
            if key.starts_with('_') || self.ignores(key) {
                continue;
            }
            let names_function = value.function_name().is_some() || value.function_names().next().is_some();
            if names_function || is_same(Some(value), node.op.default_attr(key), &|a, b| a == b) {
                continue;
            }
            // A constant is displayed without its shape.
            let shape = value.constant().map(|constant| constant.shape.to_string());
            (key, value.to_string(), shape).hash(&mut hasher);
        }
        hasher.finish()
    }
}

fn functions_in(value: &mut AttrValue) -> &mut [NameAttrList] {
    match &mut value.value {
        Some(Value::Func(function)) => std::slice::from_mut(function),
        Some(Value::List(list)) => &mut list.func,
        _ => &mut [],
    }
}

/// Whether two attributes have the same value. `is_same_function` compares the names of functions in them.
pub fn is_same(old: Option<Attr>, new: Option<Attr>, is_same_function: &dyn Fn(&str, &str) -> bool) -> bool {
    if old == new {
        return true;
    }
    let (Some(old), Some(new)) = (old, new) else { return false };
    if let Some(old_tensor) = old.constant()
        && let Some(new_tensor) = new.constant()
        && let Some(is_same) = old_tensor.has_same_values(&new_tensor)
    {
        return is_same;
    }
    is_same_message(old, new, is_same_function)
}

fn is_same_message(old: Attr, new: Attr, is_same_function: &dyn Fn(&str, &str) -> bool) -> bool {
    let Ok(mut old) = AttrValue::decode(old.0) else { return false };
    let Ok(mut new) = AttrValue::decode(new.0) else { return false };
    for (old_function, new_function) in functions_in(&mut old).iter().zip(functions_in(&mut new)) {
        if is_same_function(&old_function.name, &new_function.name) {
            new_function.name.clone_from(&old_function.name);
        }
    }
    old == new
}
