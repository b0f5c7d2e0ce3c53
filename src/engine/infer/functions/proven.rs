//! What holds inside a function, whoever calls it.

use super::usage::Usage;
use crate::engine::{
    infer::{Facts, Inference, View, calls},
    ir::{Graph, Model, Roles},
};

/// The facts in [`View::Proven`], by node. A function has the shapes of a caller only if no other can call it.
pub fn proven_facts_in_every_call(model: &Model, graph: &Graph, roles: &Roles) -> Vec<Facts> {
    let mut inference = Inference::new(model, graph, roles, View::Proven);
    let reached = calls::reached(graph, roles);
    let usage = if reached.is_empty() { Usage::default() } else { Usage::new(model, graph) };
    for (body, caller) in reached {
        let name = &graph.body(body).name;
        let has_one_caller = usage.references(name) == 1 && !model.meta.python_may_call(name);
        let arguments = if has_one_caller { inference.arguments_for(body, caller) } else { Vec::new() };
        inference.enter(body, &arguments);
    }
    inference.into_facts()
}
