//! Copies a function's nodes into the main graph, for one call. `inline` and `lower` differ in how they tie the copies
//! to the call's inputs and readers.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smol_str::SmolStr;

use crate::engine::{
    infer::Tensor,
    ir::{AttrBuf, BodyId, Graph, Inputs, Node, NodeId, Op, Output, sorted_in},
    trace::Patch,
};

/// The nodes of the function that is called.
pub struct Callee {
    /// All nodes, each after its inputs.
    order: Vec<NodeId>,
    pub arguments: Vec<NodeId>,
    pub results: Vec<NodeId>,
    /// The `NoOp` that waits for the function's control outputs.
    pub control_sink: Option<NodeId>,
    /// The nodes that are copied: `order` without the arguments, the results and the sink.
    pub operations: Vec<NodeId>,
}

impl Callee {
    pub fn read(graph: &Graph, body: BodyId) -> Self {
        let order = sorted_in(graph, Some(body)).order;
        let control_sink = graph.body(body).control_sink;
        Self {
            arguments: graph.ports(body, "_Arg").collect(),
            results: graph.ports(body, "_Retval").collect(),
            control_sink,
            operations: order.iter().copied().filter(|&id| !graph[id].is_port() && Some(id) != control_sink).collect(),
            order,
        }
    }

    /// The nodes that neither a result nor a control output depends on.
    pub fn unneeded_nodes(&self, graph: &Graph) -> HashSet<NodeId> {
        let mut unneeded: HashSet<NodeId> = self.order.iter().copied().collect();
        let mut waiting = self.results.iter().copied().chain(self.control_sink).collect_vec();
        while let Some(id) = waiting.pop() {
            if unneeded.remove(&id) {
                waiting.extend(graph[id].inputs().iter().map(|input| input.node));
            }
        }
        unneeded
    }
}

pub struct Splice<'a> {
    /// The call as it was.
    pub call: &'a Node,
    pub callee: &'a Callee,
    /// For each `_Arg` node, the tensor of the main graph that takes its place.
    arguments: HashMap<NodeId, Output>,
    pub copies: HashMap<NodeId, NodeId>,
}

impl<'a> Splice<'a> {
    pub fn new(call: &'a Node, callee: &'a Callee) -> Self {
        Self { call, callee, arguments: HashMap::default(), copies: HashMap::default() }
    }

    /// `values` has a tensor for each argument.
    pub fn bind_arguments(&mut self, values: Vec<Output>) {
        self.arguments = self.callee.arguments.iter().copied().zip(values).collect();
    }

    /// An `Identity` in the call's scope, of `input`, that also waits for `controls`.
    pub fn add_identity(
        &self,
        patch: &mut Patch,
        name: &str,
        input: Output,
        controls: impl IntoIterator<Item = Output>,
    ) -> Output {
        let name = self.scoped_name(&patch.graph, name);
        let tensor = patch.shapes[input].clone();
        let identity =
            Node::new(name, Op::named("Identity"), self.call.device.clone(), [input].into_iter().chain(controls))
                .with_attr("T", AttrBuf::dtype(tensor.dtype));
        patch.add(identity, tensor)
    }

    /// A `NoOp` in the call's scope. Returns the start of a control edge from it.
    pub fn add_no_op(&self, patch: &mut Patch, name: &str, awaited: Vec<Output>) -> Output {
        let name = self.scoped_name(&patch.graph, name);
        let no_op = Node::new(name, Op::named("NoOp"), self.call.device.clone(), awaited);
        patch.add_with_outputs(no_op, []).control()
    }

    /// The copy of each node for which `waits_for_start` holds gets `start` as a control input.
    pub fn copy_operations(
        &mut self,
        patch: &mut Patch,
        start: Option<Output>,
        waits_for_start: impl Fn(&Graph, &Node) -> bool,
    ) {
        let operations = &self.callee.operations;
        let mut loop_merges = Vec::new();
        for &id in operations {
            let node = &patch.graph[id];
            if node.inputs().iter().any(|input| patch.graph.is_back_edge(input.node, id)) {
                loop_merges.push(id);
            }
            let mut inputs = self.translated_inputs(node);
            if let Some(start) = start
                && waits_for_start(&patch.graph, node)
            {
                inputs.push(start);
            }
            let copy = self.copy_of(&patch.graph, node, inputs);
            // Only the dtypes carry over: another caller may have given the function its shapes.
            let outputs = patch.shapes.outputs(id).iter();
            let tensors = outputs.map(|tensor| Tensor { dtype: tensor.dtype, ..Tensor::default() }).collect_vec();
            self.copies.insert(id, patch.add_with_outputs(copy, tensors));
        }
        patch.note_inlined(operations.iter().map(|id| (*id, self.copies[id])).collect());

        // A loop's Merge was copied before the NextIteration that it reads, so it gets that input now.
        for merge in loop_merges {
            let inputs = self.translated_inputs(&patch.graph[merge]);
            patch.set_op(self.copies[&merge], patch.graph[merge].op.clone(), inputs);
        }
    }

    fn copy_of(&self, graph: &Graph, node: &Node, inputs: Inputs) -> Node {
        let mut copy = node.reading(inputs).renamed(self.scoped_name(graph, &node.name));
        if copy.device.is_empty() {
            copy.device.clone_from(&self.call.device);
        }
        // Two calls of one function must not share a loop's frame.
        if node.op.is_enter()
            && let Some(frame) = node.text_attr("frame_name")
        {
            copy = copy.with_attr("frame_name", AttrBuf::text(&format!("{}/{frame}", self.call.name)));
        }
        copy
    }

    /// The input in the main graph that stands for an input inside the function. `None` if its node has no copy yet.
    pub fn translate(&self, input: Output) -> Option<Output> {
        match self.arguments.get(&input.node) {
            Some(value) if input.is_control() => Some(value.node.control()),
            Some(&value) => Some(value),
            None => Some(input.of(*self.copies.get(&input.node)?)),
        }
    }

    fn translated_inputs(&self, node: &Node) -> Inputs {
        node.inputs().iter().filter_map(|&input| self.translate(input)).collect()
    }

    fn scoped_name(&self, graph: &Graph, name: &str) -> SmolStr {
        graph.free_name(None, &format!("{}/{name}", self.call.name))
    }
}
