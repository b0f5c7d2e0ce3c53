//! Looks for a node that a CPU cannot run, after the pass and before an export.

use std::collections::VecDeque;

use itertools::Itertools;

use super::{kernels, kernels::MissingKernel};
use crate::engine::{
    infer::{
        calls,
        functions::{nodes_below, nodes_from},
    },
    ir::{Graph, Model, Node, NodeId, Roles},
    passes::{layout::codes, pass::Job},
    trace::{Halt, Recorder},
};

/// The pass has left a node that the fetches need and a CPU cannot run.
#[derive(Debug, thiserror::Error)]
#[error(
    "`{name}` would not run on a CPU, because {missing}.{} With --no-place the pass converts only what TensorFlow \
     would.",
    .why_left_alone.as_ref().map(|sentence| format!(" {sentence}")).unwrap_or_default()
)]
struct CannotRunOnCpu {
    name: String,
    missing: MissingKernel,
    /// The message of the remark with which the strategy refused the node.
    why_left_alone: Option<String>,
}

/// A node that a CPU cannot run.
struct Unrunnable {
    /// `None` for a node of a function that is only in the library, and not in the run's graph.
    id: Option<NodeId>,
    /// `node`, or `function/node`.
    name: String,
    missing: MissingKernel,
}

/// Fails, naming the node, if the pass has left one that the fetches need and a CPU cannot run.
pub fn check(job: Job, recorder: &Recorder) -> Result<(), Halt> {
    let Some(Unrunnable { id, name, missing }) = first_unrunnable(job.model, &recorder.graph, job.roles) else {
        return Ok(());
    };
    let why_left_alone = match id.and_then(|id| recorder.why_missed(id)) {
        Some(remark) if remark.code != &codes::ALREADY_CONVERTED => Some(remark.message.clone()),
        _ => None,
    };
    Err(Halt::failed(CannotRunOnCpu { name, missing, why_left_alone }))
}

/// A warning for an export that a CPU cannot run in full: the user left the pass out, or only Python calls the function
/// that holds the node.
pub fn caveat(model: &Model, roles: &Roles, graph: &Graph, keeps_python_objects: bool) -> Option<String> {
    if let Some(Unrunnable { name, missing, .. }) = first_unrunnable(model, graph, roles) {
        return Some(format!(
            "`{name}` will not run on a CPU, because {missing}; only a whole layout pass converts it"
        ));
    }
    if !keeps_python_objects {
        return None;
    }
    let functions = model.library.functions().iter().map(|function| function.signature.name.as_str());
    let called_by_python: VecDeque<_> = functions.filter(|name| model.meta.python_may_call(name)).collect();
    let Unrunnable { name, missing, .. } =
        first_unrunnable_in_functions(graph, nodes_from(model, graph, called_by_python))?;
    Some(format!(
        "on a CPU, call this model through its signatures: a Python object's function still has `{name}`, and {missing}"
    ))
}

/// Searches the nodes that the fetches need, and then the functions that those nodes call.
fn first_unrunnable(model: &Model, graph: &Graph, roles: &Roles) -> Option<Unrunnable> {
    let served = calls::served(graph, roles).collect_vec();
    for &id in &served {
        if let Err(missing) = kernels::check_in_main_graph(&graph[id]) {
            return Some(Unrunnable { id: Some(id), name: graph[id].name.to_string(), missing });
        }
    }
    first_unrunnable_in_functions(graph, nodes_below(model, graph, served))
}

/// Each of `nodes` comes after the name of its function.
fn first_unrunnable_in_functions(graph: &Graph, nodes: Vec<(&str, &Node)>) -> Option<Unrunnable> {
    for (function, node) in nodes {
        if let Err(missing) = kernels::check_in_function(node) {
            let id = graph.body_named(function).and_then(|body| graph.named_in(Some(body), &node.name));
            return Some(Unrunnable { id, name: format!("{function}/{}", node.name), missing });
        }
    }
    None
}
