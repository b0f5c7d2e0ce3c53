//! Lets the readers of an `Identity` or an `IdentityN` read its input instead.

use itertools::Itertools;

use super::{codes, context::FoldContext};
use crate::engine::{
    infer::{FoldRule, OpFacts},
    ir::{Graph, Node, NodeId},
    passes::refusal::Refusal,
    trace::{Halt, Recorder, Remark},
};

pub fn bypass(context: &FoldContext, id: NodeId, recorder: &mut Recorder) -> Result<(), Halt> {
    if !matches!(recorder.graph[id].op.fold_rule(), Some(FoldRule::Identity | FoldRule::IdentityN)) {
        return Ok(());
    }
    let node = recorder.graph[id].clone();
    if let Err(refusal) = check_bypass(context, &recorder.graph, id) {
        recorder.remark(refusal.remark(id, &format!("`{}` stays", node.name)));
        return Ok(());
    }
    let Some(first_input) = node.input(0) else { return Ok(()) };
    recorder.rewrite(|patch| {
        for reader in patch.graph.readers(id).iter().copied().sorted() {
            // A control edge has no input at its port. It moves to the producer of the first input.
            let port = patch.graph.source(reader).port();
            patch.rewire(reader, node.input(port).unwrap_or(first_input.node.control()));
        }
        let producer = &patch.graph[first_input.node].name;
        let message = format!("`{}` only passed on what `{producer}` gives, so its readers read that.", node.name);
        context.remove_unread(patch, &[id.output(0)]);
        Remark::applied(&codes::BYPASSED, id, message)
    })
}

fn check_bypass(context: &FoldContext, graph: &Graph, id: NodeId) -> Result<(), Refusal> {
    let node = &graph[id];
    let producers = || node.data_inputs().iter().map(|input| &graph[input.node]);
    let keep = |because: &'static str| Err(Refusal::new(&codes::IDENTITY_KEPT, because));

    if let Some(because) = context.why_pinned(graph, id) {
        return Err(Refusal::new(&codes::IDENTITY_KEPT, because));
    }
    // Python can still train a model through its functions.
    if graph.body_of(id).is_some() && node.own_attr("_gradient_op_type").is_some() {
        return keep("it stands for a custom gradient");
    }
    if producers().any(Node::is_port) && graph.readers(id).len() > graph.data_readers(id).count() {
        return keep("a node waits for it, and cannot wait for an argument");
    }
    if !node.inputs_fit_signature() {
        return keep("its inputs do not fit its op");
    }
    if node.control_inputs().any(|awaited| context.follows_effect(awaited)) {
        return keep("it waits for something that has a side effect");
    }
    if producers().any(|producer| producer.op.gives_reference()) {
        return keep("it takes a variable's value");
    }
    if producers().any(|producer| producer.op.is_control_flow()) {
        return keep("it marks a branch or a loop");
    }
    if !node.device.is_empty() && producers().any(|producer| producer.device != node.device) {
        return keep("it moves a tensor to another device");
    }
    if node.data_inputs().len() != 1 && context.follows_effect(id) {
        return keep("it lets its outputs wait for each other");
    }
    Ok(())
}
