//! From a node back to `NodeDef` bytes.

use std::{borrow::Cow, io::Write, iter, mem};

use super::{Graph, Node, NodeId, Output, fields::node_def};
use crate::engine::ir::wire;

/// An attribute of more bytes than this holds weights, and is not copied.
const LARGE_ATTRIBUTE: usize = 1 << 10;

/// A `NodeDef` in pieces. Its buffers are reused from node to node.
#[derive(Default)]
pub struct Encoded<'a> {
    /// The fields that are encoded anew. They come first.
    fresh: Vec<u8>,
    /// The value of the last field in `fresh`, if that is a large attribute.
    large_value: &'a [u8],
    /// The fields that are slices of the file, so that weights are not copied.
    kept: Vec<&'a [u8]>,
    /// Scratch space for the name of one input.
    input_name: Vec<u8>,
}

impl<'a> Encoded<'a> {
    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        [self.fresh.as_slice(), self.large_value].into_iter().chain(self.kept.iter().copied())
    }

    /// Pieces that are each a run of whole fields.
    pub fn whole_fields(&mut self) -> impl Iterator<Item = &[u8]> {
        self.fresh.extend_from_slice(mem::take(&mut self.large_value));
        self.pieces()
    }

    pub fn into_pieces(self) -> Vec<Cow<'a, [u8]>> {
        // Small pieces are copied: a list of them would take more room than they do.
        const SMALL: usize = 256;

        let Self { mut fresh, large_value, mut kept, .. } = self;
        kept.insert(0, large_value);
        let small_count = kept.iter().take_while(|piece| piece.len() <= SMALL).count();
        let (small, rest) = kept.split_at(small_count);
        for piece in small {
            fresh.extend_from_slice(piece);
        }
        iter::once(Cow::Owned(fresh)).chain(rest.iter().copied().map(Cow::Borrowed)).collect()
    }

    /// Encodes a node of the main graph. An unedited node keeps its bytes.
    pub fn set(&mut self, graph: &'a Graph, id: NodeId) {
        let node = &graph[id];
        if node.is_edited() {
            self.set_with_inputs(node, &node.device, |input, out| {
                write!(out, "{}", graph.spell(input)).expect("a Vec takes any write")
            });
        } else {
            self.set_as_stored(node);
        }
    }

    /// Takes the bytes that the file has for a node.
    pub(super) fn set_as_stored(&mut self, node: &'a Node) {
        self.fresh.clear();
        self.large_value = &[];
        self.kept.clear();
        self.kept.push(&node.source);
    }

    /// Encodes a node anew. `spell` writes the name of each input; if it writes nothing, the input is left out.
    pub fn set_with_inputs(&mut self, node: &'a Node, device: &str, spell: impl Fn(Output, &mut Vec<u8>)) {
        const USUAL_LENGTH: usize = 384;

        self.fresh.clear();
        self.large_value = &[];
        self.fresh.reserve(USUAL_LENGTH);
        wire::put_bytes(&mut self.fresh, node_def::NAME, node.name.as_bytes());
        wire::put_bytes(&mut self.fresh, node_def::OP, node.op.name().as_bytes());
        for &input in node.inputs() {
            self.input_name.clear();
            spell(input, &mut self.input_name);
            if !self.input_name.is_empty() {
                wire::put_bytes(&mut self.fresh, node_def::INPUT, &self.input_name);
            }
        }
        if !device.is_empty() {
            wire::put_bytes(&mut self.fresh, node_def::DEVICE, device.as_bytes());
        }
        for (position, (key, value)) in node.overrides.iter().enumerate() {
            let is_superseded = node.overrides[position + 1..].iter().any(|(later, _)| later == key);
            if !is_superseded && let Some(value) = value {
                self.put_attribute(key, value.as_attr().0);
            }
        }

        self.kept.clear();
        let still_valid = wire::fields(&node.source).filter(|stored| !is_encoded_anew(node, stored));
        self.kept.extend(still_valid.map(|stored| stored.raw));
    }

    fn put_attribute(&mut self, key: &str, value: &'a [u8]) {
        self.fresh.extend_from_slice(mem::take(&mut self.large_value));
        wire::put_map_entry_head(&mut self.fresh, node_def::ATTR, key.as_bytes(), value.len());
        if value.len() > LARGE_ATTRIBUTE {
            self.large_value = value;
        } else {
            self.fresh.extend_from_slice(value);
        }
    }
}

/// Whether a field of the file's `NodeDef` gives way to what the node has now. Unknown fields never do.
#[inline]
fn is_encoded_anew(node: &Node, stored: &wire::Field<'_>) -> bool {
    match stored.number {
        node_def::NAME | node_def::OP | node_def::INPUT | node_def::DEVICE => true,
        node_def::ATTR => {
            let (name, _) = wire::map_entry(stored.value.bytes().unwrap_or_default());
            node.overrides.iter().any(|(key, _)| key.as_bytes() == name)
        }
        _ => false,
    }
}
