//! Inlines a call inside a lowered branch or loop, with the nodes that TensorFlow adds there. They count when XLA
//! clusters: an `Identity` for each argument and each result, and a `NoOp` at the start and at the end.

use std::{collections::VecDeque, rc::Rc};

use itertools::Itertools;

use super::builder::move_readers;
use crate::{
    base::words,
    engine::{
        infer::calls::calls_of,
        ir::{BodyId, Graph, Node, NodeId},
        passes::prepare::{
            inline::{CallSite, codes},
            splice::{Callee, Splice},
        },
        trace::{Patch, Remark},
    },
};

/// The copies join `waiting`, since they may be calls, branches or loops too.
pub fn inline(patch: &mut Patch, site: &CallSite, body: BodyId, waiting: &mut VecDeque<CallSite>) -> Remark {
    let call = patch.graph[site.id].clone();
    let callee = Callee::read(&patch.graph, body);
    let mut splice = Splice::new(&call, &callee);

    let start = splice.add_no_op(patch, "start", call.control_inputs().map(NodeId::control).collect());
    let mut arguments = Vec::new();
    for (index, &input) in call.data_inputs().iter().enumerate() {
        arguments.push(splice.add_identity(patch, &format!("input_{index}"), input, [start]));
    }
    splice.bind_arguments(arguments);
    splice.copy_operations(patch, Some(start), needs_frame);

    let mut outputs = Vec::new();
    for (index, &result) in callee.results.iter().enumerate() {
        if let Some(value) = patch.graph[result].input(0).and_then(|tensor| splice.translate(tensor)) {
            outputs.push(splice.add_identity(patch, &format!("output_{index}"), value, []));
        }
    }
    let effects = callee.control_sink.map_or(&[][..], |sink| patch.graph[sink].inputs());
    let mut awaited = effects.iter().filter_map(|&effect| splice.translate(effect)).unique().collect_vec();
    if awaited.is_empty() {
        awaited.push(start);
    }
    let is_awaited = patch.graph.readers(site.id).len() > patch.graph.data_readers(site.id).count();
    let done = if is_awaited { splice.add_no_op(patch, "done", awaited) } else { start };
    move_readers(patch, site.id, &outputs, done);
    patch.remove(site.id);

    let call_stack: Rc<[BodyId]> = site.call_stack.iter().copied().chain([body]).collect();
    for id in &callee.operations {
        waiting.push_back(CallSite { id: splice.copies[id], call_stack: call_stack.clone(), ..*site });
    }
    let nodes = words::count(callee.operations.len(), "node");
    let message = format!("`{}` gives way to the {nodes} of `{}`.", call.name, patch.graph.body(body).name);
    Remark::applied(&codes::INLINED, site.id, message)
}

/// Whether nothing else would tie a node to its branch or its iteration. A call hands that tie on to its own constants.
fn needs_frame(graph: &Graph, node: &Node) -> bool {
    let is_call = calls_of(node).iter().any(|call| call.is_plain() && call.body(graph).is_some());
    node.inputs().is_empty() || (is_call && node.control_inputs().len() == 0)
}
