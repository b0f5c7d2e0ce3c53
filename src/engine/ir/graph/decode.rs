//! From `NodeDef` bytes to a graph.

use bytes::Bytes;
use foldhash::HashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::{Graph, Inputs, Node, NodeId, Op, Output, Presence, fields::node_def, stored_attrs::StoredAttrs};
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
type InputNames<'a> = SmallVec<[&'a str; 3]>;

/// Collects nodes, and wires them once all their names are known.
#[derive(Default)]
pub(super) struct Builder<'a> {
    graph: Graph,
    inputs: Vec<InputNames<'a>>,
    /// Most nodes share one device, whose name is too long to store inline.
    last_device: SmolStr,
    /// A graph has few ops, and this is quicker than the registry.
    ops: HashMap<&'a str, Op>,
}

impl<'a> Builder<'a> {
    pub fn add(&mut self, node: Node, inputs: InputNames<'a>) -> NodeId {
        self.inputs.push(inputs);
        self.graph.push(node, Presence::Absent)
    }

    /// `message` is a slice of `file`.
    pub fn decode(&mut self, file: &Bytes, message: &'a [u8]) -> Result<NodeId, WireError> {
        let mut name = "";
        let mut op = "";
        let mut device = "";
        let mut inputs = InputNames::new();
        let mut stored_attrs = StoredAttrs::default();
        for field in wire::try_fields(message) {
            let field = field?;
            stored_attrs.note(&field);
            let value = field.value;
            match field.number {
                node_def::NAME => name = value.text()?,
                node_def::OP => op = value.text()?,
                node_def::INPUT => inputs.push(value.text()?),
                node_def::DEVICE => device = value.text()?,
                _ => {}
            }
        }
        if self.last_device != device {
            self.last_device = device.into();
        }
        let op = self.ops.entry(op).or_insert_with(|| Op::named(op)).clone();
        let node = Node::new(name.into(), op, self.last_device.clone(), []);
        Ok(self.add(Node { source: file.slice_ref(message), stored_attrs, ..node }, inputs))
    }

    /// `locate` gives the node's name and the port that a data input spells.
    pub fn wire(mut self, locate: impl Fn(&Graph, &'a str) -> (&'a str, u32)) -> Graph {
        let graph = &mut self.graph;
        for (id, input_names) in graph.all_ids().zip(self.inputs) {
            let mut inputs = Inputs::with_capacity(input_names.len());
            for input in input_names {
                let (name, port) = match input.strip_prefix('^') {
                    Some(name) => (name, Output::CONTROL),
                    None => locate(graph, input),
                };
                let node = match graph.named(name) {
                    Some(producer) => producer,
                    None => graph.push(stand_in_for_missing(name), Presence::Missing),
                };
                inputs.push(Output { node, port });
            }
            inputs.sort_by_key(|input| input.is_control());
            graph.node_mut(id).inputs = inputs;
            graph.insert(id);
        }
        self.graph
    }
}

/// A node without an op, so that an input that names no node still has a producer.
fn stand_in_for_missing(name: &str) -> Node {
    Node::new(name.into(), Op::named(""), SmolStr::default(), [])
}

impl Graph {
    /// Reads `NodeDef` messages that are slices of `file`.
    pub fn decode(file: &Bytes, nodes: &[&[u8]]) -> Result<Self, WireError> {
        let mut builder = Builder::default();
        builder.inputs.reserve(nodes.len());
        builder.graph.make_room(nodes.len());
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
