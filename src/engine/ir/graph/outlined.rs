//! A function that a pass has made from nodes of the graph.

use foldhash::{HashMap, HashSet};
use smol_str::{SmolStr, format_smolstr};

use super::{AttrBuf, DType, Encoded, Graph, Node, NodeId, Op, Output, function_def, function_def::Pieces};
use crate::engine::ir::proto;

/// The members have left the graph, and are as they were then. So this holds no copy of them, or of their weights.
#[derive(Debug)]
pub struct Outlined {
    pub name: SmolStr,
    /// The node that stands in their place.
    pub node: NodeId,
    pub members: Vec<NodeId>,
    /// The outside constants that it has copies of.
    pub copied: Vec<(NodeId, Node)>,
    /// What the names of the arguments, and of the results, start with.
    pub port_names: [&'static str; 2],
    /// The outside tensors that members read.
    pub arguments: Vec<(Output, DType)>,
    pub results: Vec<(Output, DType)>,
    /// The members that something outside waits for.
    pub awaited: Vec<NodeId>,
    pub is_stateful: bool,
}

fn spell_inside(graph: &Graph, tensor: Output) -> String {
    let node = &graph[tensor.node];
    function_def::spell_inside(node, node.op.signature(), tensor.port())
}

impl Outlined {
    pub fn empty(node: NodeId) -> Self {
        let (name, members, copied, arguments, results, awaited) = Default::default();
        Self { name, node, members, copied, port_names: [""; 2], arguments, results, awaited, is_stateful: false }
    }

    /// The function as a graph of its own, with an `_Arg` and a `_Retval` node for each port.
    pub fn body(&self, graph: &Graph) -> Graph {
        let port = |op, side: usize, index: usize, dtype, input: Option<Output>| {
            let name = format_smolstr!("{}{index}", self.port_names[side]);
            let node = Node::new(name, Op::named(op), SmolStr::default(), input);
            node.with_attr("T", AttrBuf::dtype(dtype)).with_attr("index", AttrBuf::int(index as i64))
        };
        let mut body = Graph::default();
        let mut add = |node: Node| {
            let id = body.reserve(node);
            body.insert(id);
            id
        };
        let (mut arguments, mut nodes) = (HashMap::default(), HashMap::default());
        for (index, &(tensor, dtype)) in self.arguments.iter().enumerate() {
            arguments.insert(tensor, add(port("_Arg", 0, index, dtype, None)).output(0));
        }
        nodes.extend(self.copied.iter().map(|(id, copy)| (*id, add(copy.clone()))));
        for &id in &self.members {
            let inner =
                |input: &Output| arguments.get(input).copied().or_else(|| Some(input.of(*nodes.get(&input.node)?)));
            let copy = graph[id].reading(graph[id].inputs().iter().filter_map(inner));
            nodes.insert(id, add(copy));
        }
        for (index, &(tensor, dtype)) in self.results.iter().enumerate() {
            add(port("_Retval", 1, index, dtype, nodes.get(&tensor.node).map(|&id| tensor.of(id))));
        }
        body
    }

    /// The `FunctionDef` without its nodes.
    fn head(&self, graph: &Graph) -> proto::FunctionDef {
        let ports = |ports: &[(Output, DType)], prefix: &str| -> Vec<_> {
            (0..).zip(ports).map(|(index, &(_, dtype))| function_def::port(format!("{prefix}{index}"), dtype)).collect()
        };
        let (input_arg, output_arg) =
            (ports(&self.arguments, self.port_names[0]), ports(&self.results, self.port_names[1]));
        let tensors = self.results.iter().map(|&(tensor, _)| spell_inside(graph, tensor));
        let awaited = self.awaited.iter().map(|&id| graph[id].name.to_string()).collect();
        let (name, is_stateful) = (self.name.to_string(), self.is_stateful);
        let signature = proto::OpDef { name, input_arg, is_stateful, ..Default::default() };
        function_def::head(signature, output_arg.into_iter().zip(tensors).collect(), awaited)
    }

    /// Each member's `NodeDef`, in pieces that are runs of whole fields.
    fn encode_nodes<'a>(&'a self, graph: &'a Graph) -> Vec<Pieces<'a>> {
        let is_member: HashSet<_> = self.members.iter().collect();
        let is_copied: HashSet<_> = self.copied.iter().map(|(id, _)| id.output(0)).collect();
        let arguments: HashMap<_, _> =
            self.arguments.iter().enumerate().map(|(index, &(tensor, _))| (tensor, index)).collect();
        let spell = |input: Output, out: &mut Vec<u8>| match arguments.get(&input) {
            Some(index) => out.extend(format!("{}{index}", self.port_names[0]).bytes()),
            // The caller waits for what is outside.
            None if !is_member.contains(&input.node) && !is_copied.contains(&input) => {}
            None if input.is_control() => out.extend(graph.spell(input).to_string().bytes()),
            None => out.extend(spell_inside(graph, input).bytes()),
        };
        let encode = |node: &'a Node| {
            let mut encoded = Encoded::default();
            // The device is the caller's, so that clearing the graph's devices clears it too.
            encoded.set_with_inputs(node, "", spell);
            encoded.into_pieces()
        };
        self.copied.iter().map(|(_, copy)| copy).chain(self.members.iter().map(|&id| &graph[id])).map(encode).collect()
    }

    /// The whole `FunctionDef`, in pieces that need not be whole fields.
    pub fn encode<'a>(&'a self, graph: &'a Graph) -> Pieces<'a> {
        function_def::assemble(&self.head(graph), self.encode_nodes(graph))
    }
}
