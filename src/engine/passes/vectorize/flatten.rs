//! Copies a map function into one graph, with its calls inlined, so that it can be lifted node by node.

use itertools::Itertools;

use super::{
    functions::{is_check, is_well_formed, unplaced_node},
    guard::asserting_branch,
    names::UniqueNames,
};
use crate::engine::ir::{
    AttrBuf, DType, Function, Graph, Library, Node, NodeId, Output, ancestors, proto::op_def::ArgDef,
    sorted_near_file_order,
};

/// Deeper calls stay calls.
const MAX_DEPTH: usize = 24;
/// All calls stay calls once inlining has added this many nodes: a few lines of nested calls can stand for billions.
const MAX_INLINED: usize = 100_000;

/// Its ids are in topological order: the `_Arg` nodes first, the `_Retval` nodes last.
#[derive(Clone)]
pub struct FlatFunction {
    pub graph: Graph,
    pub arguments: Vec<NodeId>,
    /// Each reads an `Identity` that nothing else reads.
    pub results: Vec<NodeId>,
    pub names: UniqueNames,
}

impl FlatFunction {
    pub fn is_argument(&self, id: NodeId) -> bool {
        id.index() < self.arguments.len()
    }

    pub fn is_result(&self, id: NodeId) -> bool {
        self.results.first().is_some_and(|&first| id >= first)
    }
}

/// `function` is concrete, and changes no state, so that the order of its nodes does not matter.
pub fn flatten(library: &Library, function: &Function) -> FlatFunction {
    let signature = &function.signature;
    let mut flattener = Flattener {
        library,
        graph: Graph::default(),
        names: UniqueNames::default(),
        call_stack: Vec::new(),
        inlined_nodes: 0,
        must_run: Vec::new(),
    };

    let mut arguments = Vec::new();
    for (index, arg) in signature.input_arg.iter().enumerate() {
        arguments.push(flattener.add(port_node("_Arg", index, &arg.name, DType::of_argument(arg), None)));
    }
    let inputs = arguments.iter().map(|id| id.output(0)).collect_vec();
    let values = match flattener.inline(function, &inputs, "") {
        Some(values) => values,
        None => flattener.add_call(function, &inputs),
    };
    let identities = flattener.add_result_identities(&values, &signature.output_arg);
    let mut results = Vec::new();
    for (index, (arg, identity)) in signature.output_arg.iter().zip(identities).enumerate() {
        results.push(flattener.add(port_node("_Retval", index, &arg.name, DType::of_argument(arg), Some(identity))));
    }

    let Flattener { mut graph, names, .. } = flattener;
    let is_live = ancestors(&graph, arguments.iter().chain(&results).copied());
    for id in graph.all_ids() {
        if !is_live[id.index()] {
            graph.remove(id);
        }
    }
    FlatFunction { graph, arguments, results, names }
}

/// An `_Arg` or a `_Retval`.
pub fn port_node(op: &str, index: usize, name: &str, dtype: DType, input: Option<Output>) -> Node {
    unplaced_node(name, op, input).with_attr("T", AttrBuf::dtype(dtype)).with_attr("index", AttrBuf::int(index as i64))
}

struct Flattener<'a> {
    library: &'a Library,
    graph: Graph,
    names: UniqueNames,
    /// The functions that are being inlined, outermost first.
    call_stack: Vec<&'a str>,
    inlined_nodes: usize,
    /// The checks, and the starts of all control edges. Where nothing is written, such an edge only says that its start
    /// must run, so all of them move to the first result.
    must_run: Vec<NodeId>,
}

impl<'a> Flattener<'a> {
    fn add(&mut self, node: Node) -> NodeId {
        let id = self.graph.reserve(node.renamed(self.names.take(&node.name)));
        self.graph.insert(id);
        id
    }

    /// For a map function that cannot be inlined itself. Returns the call's outputs.
    fn add_call(&mut self, function: &Function, inputs: &[Output]) -> Vec<Output> {
        let signature = &function.signature;
        let op = if signature.is_stateful { "StatefulPartitionedCall" } else { "PartitionedCall" };
        let node = unplaced_node(op, op, inputs.iter().copied())
            .with_attr("f", AttrBuf::function(&signature.name))
            .with_attr("Tin", AttrBuf::dtypes(signature.input_arg.iter().map(DType::of_argument)))
            .with_attr("Tout", AttrBuf::dtypes(signature.output_arg.iter().map(DType::of_argument)));
        let id = self.add(node);
        (0..signature.output_arg.len()).map(|port| id.output(port)).collect()
    }

    /// Gives each returned value an `Identity` that nothing else reads, unless the value is one already.
    fn add_result_identities(&mut self, values: &[Output], args: &[ArgDef]) -> Vec<Output> {
        let is_needed = ancestors(&self.graph, values.iter().map(|value| value.node));
        let unneeded = self.must_run.iter().filter(|id| !is_needed[id.index()]);
        let mut control_inputs = unneeded.unique().map(|id| id.control()).collect_vec();
        let times_returned = values.iter().map(|value| value.node).counts();

        let mut identities = Vec::new();
        for (&value, arg) in values.iter().zip(args) {
            let has_no_other_use = times_returned[&value.node] == 1 && self.graph.readers(value.node).is_empty();
            if self.graph[value.node].is("Identity") && has_no_other_use && control_inputs.is_empty() {
                identities.push(value);
                continue;
            }
            let identity = unplaced_node("Identity", "Identity", [value].into_iter().chain(control_inputs.drain(..)))
                .with_attr("T", AttrBuf::dtype(DType::of_argument(arg)));
            identities.push(self.add(identity).output(0));
        }
        identities
    }

    /// The function that a node calls, if the node has an output for each of the function's results.
    fn callee(&self, node: &Node) -> Option<&'a Function> {
        let name = if node.is("PartitionedCall") || node.is("StatefulPartitionedCall") {
            node.attr("f")?.function_name()?
        } else if node.op.signature().is_none() {
            node.op.name()
        } else {
            return None;
        };
        let callee = self.library.get(name)?;
        (self.library.output_count(node) == Some(callee.signature.output_arg.len())).then_some(callee)
    }

    /// Copies a function's nodes, and returns its results. `None`, with nothing copied, if it must stay a call.
    fn inline(&mut self, function: &'a Function, inputs: &[Output], prefix: &str) -> Option<Vec<Output>> {
        let name = function.signature.name.as_str();
        let body = self.library.body(function)?;
        let graph = &body.graph;
        let results = body.results.iter().copied().collect::<Option<Vec<_>>>()?;

        // The map function's own nodes do not count towards the limit.
        let size = if self.call_stack.is_empty() { 0 } else { graph.node_count() };
        let exceeds_limit = self.call_stack.len() >= MAX_DEPTH || self.inlined_nodes + size > MAX_INLINED;
        let is_recursive = self.call_stack.contains(&name);
        if exceeds_limit || is_recursive || !function.is_concrete() || inputs.len() != body.arguments.len() {
            return None;
        }
        self.inlined_nodes += size;

        let sorted = sorted_near_file_order(graph);
        if !is_well_formed(self.library, graph, &results) || sorted.cycle.is_some() {
            return None;
        }
        // Switch and Merge give control edges a meaning of their own, so those edges cannot move.
        if graph.ids().any(|id| graph[id].op.is_control_flow()) {
            return None;
        }

        self.call_stack.push(name);
        let mut copies = vec![Copied::Tensors(Vec::new()); graph.id_bound()];
        for id in sorted.order {
            let node = &graph[id];
            self.must_run.extend(node.control_inputs().flat_map(|id| copies[id.index()].nodes()));
            // The first nodes of a body are its arguments.
            copies[id.index()] = match inputs.get(id.index()) {
                Some(&input) => Copied::Tensors(vec![input]),
                None => self.copy_node(node, &copies, prefix),
            };
        }
        self.must_run.extend(body.control_outputs.iter().flat_map(|id| copies[id.index()].nodes()));
        self.call_stack.pop();
        Some(results.iter().map(|result| copies[result.node.index()].output(result.port())).collect())
    }

    /// `copies` is by node of the function that `node` is in.
    fn copy_node(&mut self, node: &Node, copies: &[Copied], prefix: &str) -> Copied {
        if node.is("NoOp") {
            return Copied::Tensors(Vec::new());
        }
        let name = format!("{prefix}{}", node.name);
        let inputs =
            node.data_inputs().iter().map(|input| copies[input.node.index()].output(input.port())).collect_vec();
        if let Some(callee) = self.callee(node)
            && let Some(results) = self.inline(callee, &inputs, &format!("{name}/"))
        {
            return Copied::Tensors(results);
        }
        if let Some(branch) = asserting_branch(self.library, node)
            && let Some(results) = self.inline(branch, &inputs[1..], &format!("{name}/"))
        {
            return Copied::Tensors(results);
        }
        let id = self.add(node.reading(inputs).renamed(name.into()));
        if is_check(node) {
            self.must_run.push(id);
        }
        Copied::Node(id)
    }
}

/// What a node of an inlined function has become.
#[derive(Clone)]
enum Copied {
    Node(NodeId),
    /// An argument, an inlined call or a `NoOp` gets no node. These tensors stand for its outputs.
    Tensors(Vec<Output>),
}

impl Copied {
    fn output(&self, port: usize) -> Output {
        match self {
            Self::Node(id) => id.output(port),
            Self::Tensors(tensors) => tensors[port],
        }
    }

    fn nodes(&self) -> Vec<NodeId> {
        match self {
            Self::Node(id) => vec![*id],
            Self::Tensors(tensors) => tensors.iter().map(|tensor| tensor.node).collect(),
        }
    }
}
