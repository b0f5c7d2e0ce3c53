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
pub struct Leniency<'a> {
    /// Attributes, and `device`.
    pub ignored: &'a [String],
    /// The device that stands for none in the second graph.
    pub default_device: Option<&'a str>,
    /// Whether a shape of the first graph stands if the second only knows less, or more, of it.
    pub keeps_shapes: bool,
}

impl Leniency<'_> {
    pub(super) fn ignores(self, key: &str) -> bool {
        key == RECORDED_SHAPES || self.ignored.iter().any(|ignored| ignored.eq_ignore_ascii_case(key))
    }

    pub(super) fn is_same_tensor(self, old: &Tensor, new: &Tensor) -> bool {
        let is_refined = || old.shape.merge(&new.shape).is_some_and(|both| both == old.shape || both == new.shape);
        (old.shape == new.shape || self.keeps_shapes && is_refined())
            && (old.dtype == new.dtype || !old.dtype.is_known() || !new.dtype.is_known())
    }

    pub(super) fn device_of<'a>(self, new: &'a Node, old: Option<&Node>) -> &'a str {
        let is_ours = Some(new.device.as_str()) == self.default_device && old.is_none_or(|old| old.device.is_empty());
        if is_ours { "" } else { &new.device }
    }

    pub(super) fn is_same_device(self, old: &Node, new: &Node) -> bool {
        let (old, new) = (old.device.as_str(), self.device_of(new, Some(old)));
        old == new || self.ignores("device") || Device::parse(old).is_some_and(|old| Some(old) == Device::parse(new))
    }

    /// The same for nodes that have the same op and attributes. The names of functions have no part in it.
    pub(super) fn digest(self, node: &Node) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        node.op.name().hash(&mut hasher);
        for (key, value) in node.own_attrs() {
            let names_function = value.function_name().or(value.function_names().next()).is_some();
            let is_default = || is_same(Some(value), node.op.default_attr(key), &|a, b| a == b);
            // A colocation holds the name of a node.
            if !key.starts_with('_') && !self.ignores(key) && !names_function && !is_default() {
                (key, value.to_string(), value.constant().map(|constant| constant.shape.to_string())).hash(&mut hasher);
            }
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

pub fn is_same(old: Option<Attr>, new: Option<Attr>, is_same_function: &dyn Fn(&str, &str) -> bool) -> bool {
    let (Some(old), Some(new)) = (old, new) else { return old == new };
    let as_tensors = || old.constant()?.has_same_values(&new.constant()?);
    let as_messages = || {
        let (mut old, mut new) = (AttrValue::decode(old.0).ok()?, AttrValue::decode(new.0).ok()?);
        for (old, new) in functions_in(&mut old).iter().zip(functions_in(&mut new)) {
            if is_same_function(&old.name, &new.name) {
                new.name.clone_from(&old.name);
            }
        }
        Some(old == new)
    };
    old == new || as_tensors().or_else(as_messages).unwrap_or(false)
}
