//! The user's own changes to nodes, as a part of the configuration.

use itertools::Itertools;

use super::Config;
use crate::engine::{ir::Node, passes::edit};

/// By node, then by key: the value as it was typed.
pub type Edits = edit::Edits;

/// The key that moves a node to another device.
pub const DEVICE: &str = edit::DEVICE;
/// The key that takes a node out of the graph.
pub const BYPASS: &str = edit::BYPASS;

impl Config {
    pub fn edits(&self) -> &Edits {
        &self.settings.get::<edit::Settings>().edits
    }

    pub fn edits_mut(&mut self) -> &mut Edits {
        &mut self.settings.get_mut::<edit::Settings>().edits
    }

    pub fn set_edit(&mut self, node: &str, key: &str, value: &str) {
        // The name of an attribute keeps its letter case.
        let key = edit::SPECIAL_KEYS.into_iter().find(|special| special.eq_ignore_ascii_case(key)).unwrap_or(key);
        self.edits_mut().entry(node.to_owned()).or_default().insert(key.to_owned(), value.to_owned());
    }

    pub fn undo_edit(&mut self, node: &str, key: &str) {
        if let Some(of_node) = self.edits_mut().get_mut(node) {
            of_node.remove(key);
        }
        self.edits_mut().retain(|_, of_node| !of_node.is_empty());
    }
}

/// The keys by which a node can be edited, each with the value that it has now.
pub fn editable(node: &Node) -> Vec<(&str, String)> {
    let mut fields = vec![(edit::OP, node.op.to_string())];
    let type_key = edit::type_key(node);
    if let Some(dtype) = type_key.and_then(|key| node.dtype_attr(key)) {
        fields.push((edit::DTYPE, dtype.to_string()));
    }
    fields.push((DEVICE, node.device.to_string()));
    let declared = node.op.signature().into_iter().flat_map(|op| &op.attr).map(|attr| attr.name.as_str());
    for key in declared.chain(node.own_attrs().into_keys()).unique() {
        if Some(key) != type_key
            && key != edit::DTYPE
            && let Some(value) = edit::spell_value(node, key)
        {
            fields.push((key, value));
        }
    }
    fields
}
