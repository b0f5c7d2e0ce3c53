//! A function that a pass has made from nodes of the graph.

use foldhash::{HashMap, HashSet};
use smol_str::SmolStr;

use super::{
    AttrBuf, DType, Encoded, Graph, Node, NodeId, Op, Output, function_def,
    function_def::{Pieces, ReturnValue, arg_def},
};
use crate::engine::ir::proto;

/// The members have been removed from the graph, which keeps them as they were then. So the function refers to them
/// by id, and holds no copy of them or of their weights.
#[derive(Debug)]
pub struct Outlined {
    pub name: SmolStr,
    /// The node that stands in the members' place.
    pub node: NodeId,
    pub members: Vec<NodeId>,
    /// The outside constants that the function has copies of.
    pub copied: Vec<(NodeId, Node)>,
    /// What the names of the arguments, and of the results, start with.
    pub port_names: [&'static str; 2],
    /// The outside tensors that members read.
    pub arguments: Vec<(Output, DType)>,
    pub results: Vec<(Output, DType)>,
    /// The members that something outside waits for.
    pub control_outputs: Vec<NodeId>,
    pub is_stateful: bool,
}

fn spell_output(graph: &Graph, tensor: Output) -> String {
    let node = &graph[tensor.node];
    function_def::spell_output(node, node.op.signature(), tensor.port())
}

/// An `_Arg` or `_Retval` node.
fn port_node(op: &str, name: String, index: usize, dtype: DType, input: Option<Output>) -> Node {
    Node::new(name.into(), Op::named(op), SmolStr::default(), input)
        .with_attr("T", AttrBuf::dtype(dtype))
        .with_attr("index", AttrBuf::int(index as i64))
}

fn add_node(graph: &mut Graph, node: Node) -> NodeId {
    let id = graph.reserve(node);
    graph.insert(id);
    id
}

impl Outlined {
    pub fn empty(node: NodeId) -> Self {
        Self {
            name: SmolStr::default(),
            node,
            members: Vec::new(),
            copied: Vec::new(),
            port_names: [""; 2],
            arguments: Vec::new(),
            results: Vec::new(),
            control_outputs: Vec::new(),
            is_stateful: false,
        }
    }

    fn argument_name(&self, index: usize) -> String {
        let [prefix, _] = self.port_names;
        format!("{prefix}{index}")
    }

    fn result_name(&self, index: usize) -> String {
        let [_, prefix] = self.port_names;
        format!("{prefix}{index}")
    }

    /// The function as a graph of its own, with an `_Arg` node for each argument and a `_Retval` node for each result.
    pub fn body(&self, graph: &Graph) -> Graph {
        let mut body = Graph::default();
        let mut arguments = HashMap::default();
        for (index, &(tensor, dtype)) in self.arguments.iter().enumerate() {
            let node = port_node("_Arg", self.argument_name(index), index, dtype, None);
            arguments.insert(tensor, add_node(&mut body, node).output(0));
        }

        let mut copies = HashMap::default();
        for (id, constant) in &self.copied {
            copies.insert(*id, add_node(&mut body, constant.clone()));
        }
        for &id in &self.members {
            let inputs = graph[id].inputs().iter().filter_map(|input| match arguments.get(input) {
                Some(&argument) => Some(argument),
                None => copies.get(&input.node).map(|&copy| input.of(copy)),
            });
            let copy = graph[id].reading(inputs);
            copies.insert(id, add_node(&mut body, copy));
        }

        for (index, &(tensor, dtype)) in self.results.iter().enumerate() {
            let input = copies.get(&tensor.node).map(|&copy| tensor.of(copy));
            add_node(&mut body, port_node("_Retval", self.result_name(index), index, dtype, input));
        }
        body
    }

    /// The `FunctionDef` without its nodes.
    fn head(&self, graph: &Graph) -> proto::FunctionDef {
        let arguments =
            self.arguments.iter().enumerate().map(|(index, &(_, dtype))| arg_def(self.argument_name(index), dtype));
        let results = self.results.iter().enumerate().map(|(index, &(tensor, dtype))| ReturnValue {
            arg: arg_def(self.result_name(index), dtype),
            tensor: spell_output(graph, tensor),
        });
        let control_outputs = self.control_outputs.iter().map(|&id| graph[id].name.to_string());
        let signature = proto::OpDef {
            name: self.name.to_string(),
            input_arg: arguments.collect(),
            is_stateful: self.is_stateful,
            ..Default::default()
        };
        function_def::head(signature, results.collect(), control_outputs.collect())
    }

    /// The `NodeDef` of each copied constant and each member, in pieces that are runs of whole fields.
    fn encode_nodes<'a>(&'a self, graph: &'a Graph) -> Vec<Pieces<'a>> {
        let members: HashSet<_> = self.members.iter().collect();
        let copied_tensors: HashSet<_> = self.copied.iter().map(|(id, _)| id.output(0)).collect();
        let argument_indices: HashMap<_, _> =
            self.arguments.iter().enumerate().map(|(index, &(tensor, _))| (tensor, index)).collect();
        let spell = |input: Output, out: &mut Vec<u8>| match argument_indices.get(&input) {
            Some(&index) => out.extend(self.argument_name(index).bytes()),
            // A control input from outside is left out: the caller waits for it.
            None if !members.contains(&input.node) && !copied_tensors.contains(&input) => {}
            None if input.is_control() => out.extend(graph.spell(input).to_string().bytes()),
            None => out.extend(spell_output(graph, input).bytes()),
        };
        let encode = |node: &'a Node| {
            let mut encoded = Encoded::default();
            // A member has no device and runs on the caller's, so that clearing the graph's devices leaves none behind.
            encoded.set_with_inputs(node, "", spell);
            encoded.into_pieces()
        };
        let constants = self.copied.iter().map(|(_, copy)| copy);
        constants.chain(self.members.iter().map(|&id| &graph[id])).map(encode).collect()
    }

    /// The whole `FunctionDef`, in pieces that need not be whole fields.
    pub fn encode<'a>(&'a self, graph: &'a Graph) -> Pieces<'a> {
        function_def::assemble(&self.head(graph), self.encode_nodes(graph))
    }
}
