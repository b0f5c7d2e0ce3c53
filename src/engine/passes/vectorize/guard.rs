//! Recognizes the `If` that `tf.debugging` puts around an `Assert`.
//!
//! Its `else` branch asserts the very condition that chose the branch, and the `then` branch does nothing. So the `else`
//! branch alone does what the `If` does, and unlike the `If` it can run on a batch.

use crate::engine::ir::{Definition, Function, Library, Node, Output};

/// The `else` branch, if `node` is such a guard.
pub fn asserting_branch<'a>(library: &'a Library, node: &Node) -> Option<&'a Function> {
    if !node.is("If") {
        return None;
    }
    let branch = |key| library.get(node.attr(key)?.function_name()?);
    let (passing, failing) = (branch("then_branch")?, branch("else_branch")?);
    let is_guard = only_hands_on_condition(node, library.body(passing)?, false)
        && only_hands_on_condition(node, library.body(failing)?, true)
        && library.output_count(node) == Some(failing.signature.output_arg.len());
    is_guard.then_some(failing)
}

fn only_hands_on_condition(guard: &Node, branch: &Definition, may_assert: bool) -> bool {
    let graph = &branch.graph;
    let is_condition = |mut tensor: Option<Output>| {
        for _ in 0..graph.node_count() {
            let Some(current) = tensor else { break };
            if current.node.index() < branch.arguments.len() {
                // The inputs of an `If` after the condition are the arguments of its branches.
                return guard.input(current.node.index() + 1) == guard.input(0);
            }
            tensor = if graph[current.node].is("Identity") { graph[current.node].input(0) } else { None };
        }
        false
    };
    let is_harmless = |node: &Node| match node.op.name() {
        "_Arg" | "Const" | "Identity" | "NoOp" => true,
        "Assert" => may_assert && is_condition(node.input(0)),
        _ => false,
    };
    graph.ids().all(|id| is_harmless(&graph[id])) && branch.results.iter().all(|&result| is_condition(result))
}
