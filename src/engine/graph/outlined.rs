//! A function that a pass has made from nodes of the graph.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use prost::Message;
use smol_str::SmolStr;

use super::{DType, Encoded, Graph, NodeId, Output};
use crate::engine::{
    ops,
    proto::{self, op_def::ArgDef},
    wire,
};

/// The members have left the graph, and are as they were then. So this holds no copy of them, or of their weights.
#[derive(Debug)]
pub struct Outlined {
    pub name: SmolStr,
    pub members: Vec<NodeId>,
    /// What the names of the arguments, and of the results, start with.
    pub port_names: [&'static str; 2],
    /// The outside tensors that members read.
    pub arguments: Vec<(Output, DType)>,
    pub results: Vec<(Output, DType)>,
    /// The members that something outside waits for.
    pub awaited: Vec<NodeId>,
    pub is_stateful: bool,
}

/// Inside a function a tensor is spelled `node:output:index`, where `output` is a name in the op's signature.
fn spell_inside(graph: &Graph, tensor: Output) -> String {
    let (node, mut index) = (&graph[tensor.node], tensor.port());
    for arg in node.op.signature().iter().flat_map(|op| &op.output_arg) {
        match ops::tensor_count(std::slice::from_ref(arg), node) {
            Some(count) if count <= index => index -= count,
            _ => return format!("{}:{}:{index}", node.name, arg.name),
        }
    }
    node.name.to_string()
}

impl Outlined {
    /// The `FunctionDef` without its nodes.
    fn encode_head(&self, graph: &Graph) -> Vec<u8> {
        let ports = |ports: &[(Output, DType)], prefix: &str| -> Vec<_> {
            let arg = |(index, (_, dtype)): (usize, &(Output, DType))| ArgDef {
                name: format!("{prefix}{index}"),
                r#type: dtype.number(),
                ..ArgDef::default()
            };
            ports.iter().enumerate().map(arg).collect()
        };
        let (input_arg, output_arg) =
            (ports(&self.arguments, self.port_names[0]), ports(&self.results, self.port_names[1]));
        let ret = output_arg
            .iter()
            .zip(&self.results)
            .map(|(arg, &(tensor, _))| (arg.name.clone(), spell_inside(graph, tensor)))
            .collect();
        let control_output: Vec<_> = self.awaited.iter().map(|&id| graph[id].name.to_string()).collect();
        let control_ret = control_output.iter().map(|name| (name.clone(), name.clone())).collect();
        let (name, is_stateful) = (self.name.to_string(), self.is_stateful);
        let signature =
            Some(proto::OpDef { name, input_arg, output_arg, control_output, is_stateful, ..Default::default() });
        proto::FunctionDef { signature, ret, control_ret, ..Default::default() }.encode_to_vec()
    }

    /// Each member's `NodeDef`, in pieces that are runs of whole fields.
    fn encode_nodes<'a>(&self, graph: &'a Graph) -> Vec<Vec<Cow<'a, [u8]>>> {
        let is_member: HashSet<_> = self.members.iter().collect();
        let arguments: HashMap<_, _> =
            self.arguments.iter().enumerate().map(|(index, &(tensor, _))| (tensor, index)).collect();
        let spell = |input: Output, out: &mut Vec<u8>| match arguments.get(&input) {
            Some(index) => out.extend(format!("{}{index}", self.port_names[0]).bytes()),
            // The caller waits for what is outside.
            None if !is_member.contains(&input.node) => {}
            None if input.is_control() => out.extend(graph.spell(input).to_string().bytes()),
            None => out.extend(spell_inside(graph, input).bytes()),
        };
        let encode = |&id: &NodeId| {
            let mut node = Encoded::default();
            // The device is the caller's, so that clearing the graph's devices clears it too.
            node.set_with_inputs(&graph[id], "", spell);
            node.into_pieces()
        };
        self.members.iter().map(encode).collect()
    }

    /// The whole `FunctionDef`, in pieces that need not be whole fields.
    pub fn encode<'a>(&self, graph: &'a Graph) -> Vec<Cow<'a, [u8]>> {
        const NODE: u32 = 3;
        let mut pieces = vec![Cow::Owned(self.encode_head(graph))];
        for node in self.encode_nodes(graph) {
            let mut header = Vec::new();
            wire::put_header(&mut header, NODE, node.iter().map(|piece| piece.len()).sum());
            pieces.extend([header.into()].into_iter().chain(node));
        }
        pieces
    }
}
