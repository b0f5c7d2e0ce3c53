//! A map function as one graph without calls, ready to be lifted node by node.

use foldhash::HashMap;
use itertools::Itertools;
use smol_str::{SmolStr, format_smolstr};

use crate::engine::ir::{
    AttrBuf, DType, Function, Graph, Library, Node, NodeId, Op, Output, proto::op_def::ArgDef, sorted_near_file_order,
};

/// Deeper calls stay calls.
const MAX_DEPTH: usize = 24;
/// So do all calls once inlining has added this many nodes: a few lines of nested calls can stand for billions.
const MAX_INLINED: usize = 100_000;

/// Ids are in topological order: the `_Arg` nodes first, the `_Retval` nodes last.
pub struct Flat {
    pub graph: Graph,
    pub arguments: Vec<NodeId>,
    /// Each reads an `Identity` that nothing else reads.
    pub results: Vec<NodeId>,
    pub names: Names,
}

/// The names taken in a function, each with the last number that was tried after it.
#[derive(Clone, Default)]
pub struct Names(HashMap<SmolStr, usize>);

impl Names {
    pub fn take(&mut self, wanted: &str) -> SmolStr {
        let mut name = SmolStr::new(wanted);
        while self.0.contains_key(&name) {
            let tried = self.0.entry(wanted.into()).or_default();
            *tried += 1;
            name = format_smolstr!("{wanted}_{tried}");
        }
        self.0.insert(name.clone(), 0);
        name
    }
}

pub fn dtype_of(arg: &ArgDef) -> DType {
    DType::from_number(arg.r#type.into())
}

struct Flattener<'a> {
    library: &'a Library,
    graph: Graph,
    names: Names,
    stack: Vec<&'a str>,
    inlined: usize,
    /// Without state, a control edge only says that its start must run. So all of them move to the first result.
    awaited: Vec<NodeId>,
}

/// `function` is concrete, and has no state.
pub fn flatten(library: &Library, function: &Function) -> Flat {
    let (graph, names, stack, inlined, awaited) = Default::default();
    let mut flat = Flattener { library, graph, names, stack, inlined, awaited };
    let signature = &function.signature;
    let port = |op, (index, arg): (usize, &ArgDef), input: Option<Output>| {
        let node = plain(&arg.name, op, input).with_attr("T", AttrBuf::dtype(dtype_of(arg)));
        node.with_attr("index", AttrBuf::int(index as i64))
    };
    let arguments = signature.input_arg.iter().enumerate().map(|arg| flat.add(port("_Arg", arg, None))).collect_vec();
    let given = arguments.iter().map(|id| id.output(0)).collect_vec();
    let values = flat.inline(function, &given, "").unwrap_or_else(|| flat.call(function, &given));

    let is_needed = reachable(&flat.graph, values.iter().map(|value| value.node));
    let mut awaited =
        flat.awaited.iter().filter(|id| !is_needed[id.index()]).unique().map(|id| id.control()).collect_vec();
    let uses = values.iter().map(|value| value.node).counts();
    let mut own_identity = |(&value, arg): (&Output, &ArgDef)| {
        let is_own = uses[&value.node] == 1 && flat.graph.readers(value.node).is_empty() && awaited.is_empty();
        if flat.graph[value.node].is("Identity") && is_own {
            return value;
        }
        let node = plain("Identity", "Identity", [value].into_iter().chain(awaited.drain(..)));
        flat.add(node.with_attr("T", AttrBuf::dtype(dtype_of(arg)))).output(0)
    };
    let values = values.iter().zip(&signature.output_arg).map(&mut own_identity).collect_vec();
    let results = signature.output_arg.iter().enumerate().zip(values);
    let results = results.map(|(arg, value)| flat.add(port("_Retval", arg, Some(value)))).collect_vec();

    let Flattener { mut graph, names, .. } = flat;
    let is_live = reachable(&graph, arguments.iter().chain(&results).copied());
    graph.all_ids().filter(|id| !is_live[id.index()]).for_each(|id| graph.remove(id));
    Flat { graph, arguments, results, names }
}

fn plain(name: &str, op: &str, inputs: impl IntoIterator<Item = Output>) -> Node {
    Node::new(name.into(), Op::named(op), SmolStr::default(), inputs)
}

/// By node, in a graph whose ids are in topological order.
fn reachable(graph: &Graph, roots: impl Iterator<Item = NodeId>) -> Vec<bool> {
    let mut reached = vec![false; graph.id_bound()];
    roots.for_each(|id| reached[id.index()] = true);
    for id in graph.ids().rev() {
        if reached[id.index()] {
            graph[id].inputs().iter().for_each(|input| reached[input.node.index()] = true);
        }
    }
    reached
}

impl<'a> Flattener<'a> {
    fn add(&mut self, node: Node) -> NodeId {
        let id = self.graph.reserve(node.renamed(self.names.take(&node.name)));
        self.graph.insert(id);
        id
    }

    fn call(&mut self, function: &Function, given: &[Output]) -> Vec<Output> {
        let signature = &function.signature;
        let node = plain("PartitionedCall", "PartitionedCall", given.iter().copied())
            .with_attr("f", AttrBuf::function(&signature.name))
            .with_attr("Tin", AttrBuf::dtypes(signature.input_arg.iter().map(dtype_of)))
            .with_attr("Tout", AttrBuf::dtypes(signature.output_arg.iter().map(dtype_of)));
        let id = self.add(node);
        (0..signature.output_arg.len()).map(|port| id.output(port)).collect()
    }

    fn callee(&self, node: &Node) -> Option<&'a Function> {
        let name = if node.is("PartitionedCall") { node.attr("f")?.function_name()? } else { node.op.name() };
        let fits = |callee: &&Function| Some(callee.signature.output_arg.len()) == self.library.output_count(node);
        self.library.get(name).filter(|_| node.is("PartitionedCall") || node.op.signature().is_none()).filter(fits)
    }

    /// Copies a function's nodes, and returns its results. `None`, with nothing copied, if it must stay a call.
    fn inline(&mut self, function: &'a Function, given: &[Output], prefix: &str) -> Option<Vec<Output>> {
        let (name, body) = (function.signature.name.as_str(), self.library.body(function)?);
        let graph = &body.graph;
        let results = body.results.iter().copied().collect::<Option<Vec<_>>>()?;
        let size = if self.stack.is_empty() { 0 } else { graph.node_count() };
        let is_open = self.stack.len() < MAX_DEPTH && !self.stack.contains(&name) && self.inlined + size <= MAX_INLINED;
        if !is_open || !function.is_concrete() || given.len() != body.arguments.len() {
            return None;
        }
        self.inlined += size;
        let sorted = sorted_near_file_order(graph);
        // Switch and Merge give control edges a meaning of their own.
        if !is_sound(self.library, graph, &results)
            || sorted.cycle.is_some()
            || graph.ids().any(|id| graph[id].op.is_control_flow())
        {
            return None;
        }

        self.stack.push(name);
        let mut copies: Vec<StandIn> = vec![StandIn::Values(Vec::new()); graph.id_bound()];
        for id in sorted.order {
            let node = &graph[id];
            let inputs =
                node.data_inputs().iter().map(|input| copies[input.node.index()].output(input.port())).collect_vec();
            self.awaited.extend(node.control_inputs().flat_map(|id| copies[id.index()].nodes()));
            let name = format!("{prefix}{}", node.name);
            copies[id.index()] = match given.get(id.index()) {
                Some(&argument) => StandIn::Values(vec![argument]),
                None if node.is("NoOp") => StandIn::Values(Vec::new()),
                None => match self.callee(node).and_then(|callee| self.inline(callee, &inputs, &format!("{name}/"))) {
                    Some(values) => StandIn::Values(values),
                    None => StandIn::Node(self.add(node.reading(inputs).renamed(name.into()))),
                },
            };
        }
        self.awaited.extend(body.awaited.iter().flat_map(|id| copies[id.index()].nodes()));
        self.stack.pop();
        Some(results.iter().map(|result| copies[result.node.index()].output(result.port())).collect())
    }
}

/// Whether every tensor that a body reads or returns exists.
pub fn is_sound(library: &Library, graph: &Graph, results: &[Output]) -> bool {
    let counts = graph.all_ids().map(|id| library.output_count(&graph[id]).unwrap_or(0)).collect_vec();
    let exists = |tensor: &Output| {
        graph.contains(tensor.node) && (tensor.is_control() || tensor.port() < counts[tensor.node.index()])
    };
    let is_whole = |node: &Node| {
        node.inputs().iter().all(exists) && (node.op.signature().is_none() || node.inputs_fit_signature())
    };
    graph.ids().all(|id| is_whole(&graph[id])) && results.iter().all(exists)
}

/// What stands for a node of an inlined function.
#[derive(Clone)]
enum StandIn {
    Node(NodeId),
    Values(Vec<Output>),
}

impl StandIn {
    fn output(&self, port: usize) -> Output {
        match self {
            StandIn::Node(id) => id.output(port),
            StandIn::Values(values) => values[port],
        }
    }

    fn nodes(&self) -> Vec<NodeId> {
        match self {
            StandIn::Node(id) => vec![*id],
            StandIn::Values(values) => values.iter().map(|value| value.node).collect(),
        }
    }
}
