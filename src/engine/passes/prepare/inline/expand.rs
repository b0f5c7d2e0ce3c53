//! The rewrite that puts a function's nodes in the place of one call.
//!
//! Each copy has the function's node as its origin. The other new nodes come from the call, the remark's subject.

use std::{collections::VecDeque, rc::Rc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smol_str::SmolStr;

use super::{check::CallSite, codes};
use crate::{
    base::words,
    engine::{
        infer::Tensor,
        ir::{AttrBuf, BodyId, Graph, Inputs, Node, NodeId, Op, Output, sorted_in},
        trace::{Patch, Remark},
    },
};

/// The copies join `waiting`, since they may be calls too.
pub fn expand(patch: &mut Patch, site: &CallSite, body: BodyId, waiting: &mut VecDeque<CallSite>) -> Remark {
    let call = patch.graph[site.id].clone();
    let callee = Callee::read(&patch.graph, body);
    let has_side_effects = callee.operations.iter().any(|&id| !patch.graph[id].op.is_pure());
    // A function that is its own op starts only when all its arguments are there. The other calls TensorFlow inlines
    // itself, so their nodes wait only for what they read.
    let is_own_op = call.op.signature().is_none();
    let waits_for_all_arguments = site.is_under_control_flow || (has_side_effects && is_own_op);

    let mut expansion = Expansion::new(&call, &callee);
    expansion.bind_arguments(patch, waits_for_all_arguments);
    expansion.copy_operations(patch);
    expansion.replace_call(patch, site.id);

    let call_stack: Rc<[BodyId]> = site.call_stack.iter().copied().chain([body]).collect();
    for id in &callee.operations {
        waiting.push_back(CallSite {
            id: expansion.copies[id],
            call_stack: call_stack.clone(),
            is_under_control_flow: site.is_under_control_flow || expansion.under_control_flow.contains(id),
        });
    }

    let message = format!(
        "`{}` no longer calls `{}`: it passes on what {} compute in its place{}.",
        call.name,
        patch.graph.body(body).name,
        words::count(callee.operations.len(), "node"),
        if has_side_effects { ", and waits for their side effects" } else { "" }
    );
    Remark::applied(&codes::INLINED, site.id, message)
}

/// The nodes of the function that is called.
struct Callee {
    /// All nodes, each after its inputs.
    order: Vec<NodeId>,
    arguments: Vec<NodeId>,
    results: Vec<NodeId>,
    /// The `NoOp` that waits for the function's control outputs.
    control_sink: Option<NodeId>,
    /// The nodes that are copied: `order` without the arguments, the results and the sink.
    operations: Vec<NodeId>,
}

impl Callee {
    fn read(graph: &Graph, body: BodyId) -> Self {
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
    fn unneeded_nodes(&self, graph: &Graph) -> HashSet<NodeId> {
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

struct Expansion<'a> {
    /// The call as it was.
    call: &'a Node,
    callee: &'a Callee,
    /// For each `_Arg` node, the tensor of the main graph that takes its place.
    arguments: HashMap<NodeId, Output>,
    /// The control input that the function's first nodes get, if they must wait for anything.
    start: Option<Output>,
    copies: HashMap<NodeId, NodeId>,
    /// The function's nodes that are in or after a loop or a branch of `Switch` nodes inside it.
    under_control_flow: HashSet<NodeId>,
}

impl<'a> Expansion<'a> {
    fn new(call: &'a Node, callee: &'a Callee) -> Self {
        Self {
            call,
            callee,
            arguments: HashMap::default(),
            start: None,
            copies: HashMap::default(),
            under_control_flow: HashSet::default(),
        }
    }

    /// Sets `arguments` and `start`.
    fn bind_arguments(&mut self, patch: &mut Patch, waits_for_all_arguments: bool) {
        let mut awaited = self.call.control_inputs().map(NodeId::control).collect_vec();
        let mut values = Vec::new();
        for (index, &input) in self.call.data_inputs().iter().enumerate() {
            if waits_for_all_arguments {
                // A control edge cannot tell the two outputs of a Switch apart, so it starts at an Identity.
                let identity = self.add_input_identity(patch, index, input);
                awaited.push(identity.node.control());
                values.push(identity);
            } else if patch.graph[input.node].op.gives_reference() {
                // A call reads a variable's value once, however many of its nodes use the argument.
                values.push(self.add_input_identity(patch, index, input));
            } else {
                values.push(input);
            }
        }
        self.arguments = self.callee.arguments.iter().copied().zip(values).collect();

        if !awaited.is_empty() {
            let name = self.scoped_name(&patch.graph, "start");
            let start = Node::new(name, Op::named("NoOp"), self.call.device.clone(), awaited);
            self.start = Some(patch.add_with_outputs(start, []).control());
        }
    }

    fn add_input_identity(&self, patch: &mut Patch, index: usize, input: Output) -> Output {
        let name = self.scoped_name(&patch.graph, &format!("input_{index}"));
        let tensor = patch.shapes[input].clone();
        let inputs = [input].into_iter().chain(self.call.control_inputs().map(NodeId::control));
        let identity = Node::new(name, Op::named("Identity"), self.call.device.clone(), inputs)
            .with_attr("T", AttrBuf::dtype(tensor.dtype));
        patch.add(identity, tensor)
    }

    fn copy_operations(&mut self, patch: &mut Patch) {
        let operations = &self.callee.operations;
        let mut loop_merges = Vec::new();
        for &id in operations {
            let node = &patch.graph[id];
            if node.inputs().iter().any(|input| patch.graph.is_back_edge(input.node, id)) {
                loop_merges.push(id);
            }
            let follows_control_flow = node.inputs().iter().any(|input| self.under_control_flow.contains(&input.node));
            if node.op.is_control_flow() || follows_control_flow {
                self.under_control_flow.insert(id);
            }
            let copy = self.copy_of(&patch.graph, node);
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

    fn copy_of(&self, graph: &Graph, node: &Node) -> Node {
        let mut inputs = self.translated_inputs(node);
        if let Some(start) = self.start
            && node.inputs().iter().all(|input| self.arguments.contains_key(&input.node))
        {
            inputs.push(start);
        }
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

    /// Turns the call's node into one that passes the results on, and waits for the side effects.
    fn replace_call(&self, patch: &mut Patch, id: NodeId) {
        let graph = &patch.graph;
        let results = self.callee.results.iter().map(|&result| &graph[result]);
        let dtypes = results.clone().map(|result| result.dtype_attr("T").unwrap_or_default()).collect_vec();
        let values = results.filter_map(|result| self.translate(result.input(0)?));
        let inputs = values.chain(self.control_outputs(graph)).collect();
        match dtypes[..] {
            [] => patch.replace_op(id, "NoOp", inputs, []),
            [only] => patch.replace_op(id, "Identity", inputs, [("T", AttrBuf::dtype(only))]),
            _ => patch.replace_op(id, "IdentityN", inputs, [("T", AttrBuf::dtypes(dtypes))]),
        }
    }

    /// What must have run, beside the results, before the call counts as done.
    fn control_outputs(&self, graph: &Graph) -> Vec<Output> {
        let mut awaited = Vec::new();
        if let Some(sink) = self.callee.control_sink {
            awaited.extend_from_slice(graph[sink].inputs());
        }
        // TensorFlow runs every stateful node of a function, whether the function lists it or not.
        let unneeded = self.callee.unneeded_nodes(graph);
        for &id in &self.callee.operations {
            if unneeded.contains(&id) && !graph[id].op.is_pure() && !self.under_control_flow.contains(&id) {
                awaited.push(id.control());
            }
        }
        awaited.into_iter().filter_map(|input| self.translate(input)).chain(self.start).unique().collect()
    }

    /// The input in the main graph that stands for an input inside the function. `None` if its node has no copy yet.
    fn translate(&self, input: Output) -> Option<Output> {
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
