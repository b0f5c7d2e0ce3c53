//! The rewrite that puts a function's nodes in the place of one call.
//!
//! Each copy has the function's node as its origin. The other new nodes come from the call, the remark's subject.

use std::{collections::VecDeque, rc::Rc};

use foldhash::HashSet;
use itertools::Itertools;

use super::{check::CallSite, codes};
use crate::{
    base::words,
    engine::{
        ir::{BodyId, Graph, Node, NodeId, Output},
        passes::prepare::{
            shared::pass_on,
            splice::{Callee, Splice},
        },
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
    let under_control_flow = under_control_flow(&patch.graph, &callee);

    let mut splice = Splice::new(&call, &callee);
    let start = bind_arguments(patch, &mut splice, waits_for_all_arguments);
    let reads_only_arguments =
        |graph: &Graph, node: &Node| node.inputs().iter().all(|input| graph[input.node].is("_Arg"));
    splice.copy_operations(patch, start, reads_only_arguments);

    // The call's node passes the results on, and waits for the side effects.
    let graph = &patch.graph;
    let results = callee.results.iter().map(|&result| &graph[result]);
    let dtypes = results.clone().map(|result| result.dtype_attr("T").unwrap_or_default()).collect_vec();
    let values = results.filter_map(|result| splice.translate(result.input(0)?));
    let effects =
        side_effects(graph, &callee, &under_control_flow).into_iter().filter_map(|input| splice.translate(input));
    let inputs = values.chain(effects.chain(start).unique()).collect();
    pass_on(patch, site.id, inputs, dtypes);

    let call_stack: Rc<[BodyId]> = site.call_stack.iter().copied().chain([body]).collect();
    for id in &callee.operations {
        waiting.push_back(CallSite {
            id: splice.copies[id],
            call_stack: call_stack.clone(),
            is_under_control_flow: site.is_under_control_flow || under_control_flow.contains(id),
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

/// The function's nodes that are in or after a loop or a branch of `Switch` nodes inside it.
fn under_control_flow(graph: &Graph, callee: &Callee) -> HashSet<NodeId> {
    let mut found = HashSet::default();
    for &id in &callee.operations {
        if graph[id].op.is_control_flow() || graph[id].inputs().iter().any(|input| found.contains(&input.node)) {
            found.insert(id);
        }
    }
    found
}

/// Returns the control input that the function's first nodes get, if they must wait for anything.
fn bind_arguments(patch: &mut Patch, splice: &mut Splice, waits_for_all_arguments: bool) -> Option<Output> {
    let controls = splice.call.control_inputs().map(NodeId::control).collect_vec();
    let mut awaited = controls.clone();
    let mut values = Vec::new();
    for (index, &input) in splice.call.data_inputs().iter().enumerate() {
        // A control edge cannot tell the two outputs of a Switch apart, so it starts at an Identity. And a call reads
        // a variable's value once, however many of its nodes use the argument.
        if !waits_for_all_arguments && !patch.graph[input.node].op.gives_reference() {
            values.push(input);
            continue;
        }
        let identity = splice.add_identity(patch, &format!("input_{index}"), input, controls.iter().copied());
        values.push(identity);
        if waits_for_all_arguments {
            awaited.push(identity.node.control());
        }
    }
    splice.bind_arguments(values);
    if awaited.is_empty() { None } else { Some(splice.add_no_op(patch, "start", awaited)) }
}

/// What must have run in the function, beside its results, before the call counts as done.
fn side_effects(graph: &Graph, callee: &Callee, under_control_flow: &HashSet<NodeId>) -> Vec<Output> {
    let mut awaited = Vec::new();
    if let Some(sink) = callee.control_sink {
        awaited.extend_from_slice(graph[sink].inputs());
    }
    // TensorFlow runs every stateful node of a function, whether the function lists it or not.
    let unneeded = callee.unneeded_nodes(graph);
    for &id in &callee.operations {
        if unneeded.contains(&id) && !graph[id].op.is_pure() && !under_control_flow.contains(&id) {
            awaited.push(id.control());
        }
    }
    awaited
}
