//! From `NodeDef` bytes to a graph.

use std::sync::Arc;

use bytes::Bytes;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::{Graph, Node, NodeId, Op, Output, Presence, node::field};
use crate::engine::ir::{wire, wire::WireError};

/// Splits `name:port`. A colon that no number follows is part of the name.
pub fn split_port(tensor: &str) -> (&str, u32) {
    let name = tensor.trim_end_matches(|c: char| c.is_ascii_digit());
    match (name.strip_suffix(':'), tensor[name.len()..].parse::<i32>()) {
        (Some(name), Ok(port)) if !name.is_empty() => (name, port as u32),
        _ => (tensor, 0),
    }
}

/// Inputs as the file spells them.
type Spelled<'a> = SmallVec<[&'a str; 3]>;

/// Collects nodes, and wires them once all their names are known.
#[derive(Default)]
pub(super) struct Builder<'a> {
    graph: Graph,
    inputs: Vec<Spelled<'a>>,
    /// Most nodes share one device, whose name is too long to store inline.
    last_device: SmolStr,
}

impl<'a> Builder<'a> {
    pub fn add(&mut self, node: Node, inputs: Spelled<'a>) -> NodeId {
        self.inputs.push(inputs);
        self.graph.push(node, Presence::Absent)
    }

    /// `message` is a slice of `file`.
    pub fn decode(&mut self, file: &Bytes, message: &'a [u8]) -> Result<NodeId, WireError> {
        let (mut name, mut op, mut device, mut inputs) = ("", "", "", Spelled::new());
        let (mut attrs_start, mut has_attrs) = (0, false);
        for item in wire::try_fields(message) {
            let wire::Field { number, value, raw } = item?;
            has_attrs |= number == field::ATTR;
            attrs_start += if has_attrs { 0 } else { raw.len() as u32 };
            match number {
                field::NAME => name = value.text()?,
                field::OP => op = value.text()?,
                field::INPUT => inputs.push(value.text()?),
                field::DEVICE => device = value.text()?,
                _ => {}
            }
        }
        if self.last_device != device {
            self.last_device = device.into();
        }
        let node = Node::new(name.into(), Op::named(op), self.last_device.clone(), []);
        Ok(self.add(Node { source: file.slice_ref(message), attrs_start, ..node }, inputs))
    }

    /// `locate` gives the node's name and the port that a data input spells.
    pub fn wire(mut self, locate: impl Fn(&Graph, &'a str) -> (&'a str, u32)) -> Graph {
        let graph = &mut self.graph;
        for (id, spelled) in graph.all_ids().zip(self.inputs) {
            for input in spelled {
                let (name, port) =
                    input.strip_prefix('^').map_or_else(|| locate(graph, input), |name| (name, Output::CONTROL));
                let node = graph.named(name).unwrap_or_else(|| {
                    graph.push(Node::new(name.into(), Op::named(""), SmolStr::default(), []), Presence::Missing)
                });
                graph.entries[id.index()].node.inputs.push(Output { node, port });
            }
            graph.entries[id.index()].node.inputs.sort_by_key(|input| input.is_control());
            graph.insert(id);
        }
        self.graph
    }
}

impl Graph {
    /// Reads `NodeDef` messages that are slices of `file`.
    pub fn decode(file: &Bytes, nodes: &[&[u8]]) -> Result<Self, WireError> {
        let mut builder = Builder::default();
        builder.inputs.reserve(nodes.len());
        builder.graph.entries.reserve(nodes.len());
        Arc::make_mut(&mut builder.graph.by_name).reserve(nodes.len());
        for message in nodes {
            builder.decode(file, message)?;
        }
        Ok(builder.wire(|_, input| split_port(input)))
    }
}

#[cfg(test)]
mod tests {
    use super::split_port;

    #[test]
    fn only_a_final_number_is_a_port() {
        let cases = ["a", "a:0", "a:12", "a:b", "a:b:1", "a1", "a:", ":1", "a:99999999999"];
        let ports =
            [("a", 0), ("a", 0), ("a", 12), ("a:b", 0), ("a:b", 1), ("a1", 0), ("a:", 0), (":1", 0), (cases[8], 0)];
        assert_eq!(cases.map(split_port), ports);
    }
}
