//! From a node back to `NodeDef` bytes.

use std::{borrow::Cow, io::Write};

use super::{Graph, Node, NodeId, Output, node::field};
use crate::engine::ir::wire;

/// A `NodeDef` in pieces, each a run of whole fields. Its buffers are reused from node to node.
#[derive(Default)]
pub struct Encoded<'a> {
    fresh: Vec<u8>,
    /// Slices of the file, so that weights are not copied.
    kept: Vec<&'a [u8]>,
    spelled_input: Vec<u8>,
}

impl<'a> Encoded<'a> {
    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        [self.fresh.as_slice()].into_iter().chain(self.kept.iter().copied())
    }

    pub fn into_pieces(self) -> Vec<Cow<'a, [u8]>> {
        // Small pieces are copied: a list of them would take more room than they do.
        const SMALL: usize = 256;
        let Self { mut fresh, kept, .. } = self;
        let (small, rest) = kept.split_at(kept.iter().take_while(|piece| piece.len() <= SMALL).count());
        small.iter().for_each(|piece| fresh.extend_from_slice(piece));
        [fresh.into()].into_iter().chain(rest.iter().copied().map(Cow::from)).collect()
    }

    pub fn set(&mut self, graph: &'a Graph, id: NodeId) {
        self.set_spelled(graph, id, false, |input, out| {
            write!(out, "{}", graph.spell(input)).expect("a Vec takes any write")
        });
    }

    /// An unedited node keeps its bytes, unless its inputs are `respelled`.
    pub fn set_spelled(&mut self, graph: &'a Graph, id: NodeId, respelled: bool, spell: impl Fn(Output, &mut Vec<u8>)) {
        let node = &graph[id];
        if node.edits == 0 && !node.source.is_empty() && !respelled {
            self.fresh.clear();
            self.kept.clear();
            return self.kept.push(&node.source);
        }
        self.set_with_inputs(node, &node.device, spell);
    }

    /// An input for which `spell` writes nothing is left out.
    pub fn set_with_inputs(&mut self, node: &'a Node, device: &str, spell: impl Fn(Output, &mut Vec<u8>)) {
        const USUAL_LENGTH: usize = 384;
        self.fresh.clear();
        self.fresh.reserve(USUAL_LENGTH);
        self.kept.clear();
        wire::put_bytes(&mut self.fresh, field::NAME, node.name.as_bytes());
        wire::put_bytes(&mut self.fresh, field::OP, node.op.name().as_bytes());
        for &input in node.inputs() {
            self.spelled_input.clear();
            spell(input, &mut self.spelled_input);
            if !self.spelled_input.is_empty() {
                wire::put_bytes(&mut self.fresh, field::INPUT, &self.spelled_input);
            }
        }
        if !device.is_empty() {
            wire::put_bytes(&mut self.fresh, field::DEVICE, device.as_bytes());
        }
        for (position, (key, value)) in node.overrides.iter().enumerate() {
            let superseded = node.overrides[position + 1..].iter().any(|(later, _)| later == key);
            if let Some(value) = value.as_ref().filter(|_| !superseded) {
                wire::put_map_entry(&mut self.fresh, field::ATTR, key.as_bytes(), value.as_attr().0);
            }
        }

        let still_holds = |stored: &wire::Field<'_>| match stored.number {
            field::NAME | field::OP | field::INPUT | field::DEVICE => false,
            field::ATTR => {
                let (name, _) = wire::map_entry(stored.value.bytes().unwrap_or_default());
                node.overrides.iter().all(|(key, _)| key.as_bytes() != name)
            }
            _ => true,
        };
        self.kept.extend(wire::fields(&node.source).filter(still_holds).map(|stored| stored.raw));
    }
}
