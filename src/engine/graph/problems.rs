//! What is wrong with a graph's structure.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Graph, Library, NodeId, sorted_near_file_order};
use crate::engine::{ops, words};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub node: NodeId,
    pub message: String,
}

/// The faults that keep any pass from running: duplicate names, inputs that do not resolve, and cycles.
pub fn problems(graph: &Graph, library: &Library) -> Vec<Problem> {
    let mut found = Vec::new();
    for id in graph.ids() {
        let node = &graph[id];
        let mut report = |message| found.push(Problem { node: id, message });
        if graph.named(&node.name) != Some(id) {
            report(format!("two nodes are named `{}`", node.name));
        }
        if node.op.name().is_empty() {
            report(format!("`{}` has no op", node.name));
        }
        for &input in node.inputs() {
            let producer = &graph[input.node];
            if !graph.contains(input.node) {
                report(format!("`{}` reads `{}`, which is missing from the graph", node.name, producer.name));
            } else if !input.is_control()
                && let Some(outputs) = library.output_count(producer).filter(|&outputs| input.port() >= outputs)
            {
                let (name, port, outputs) = (&producer.name, input.port(), words::count(outputs, "output"));
                report(format!("`{}` reads `{name}:{port}`, but that {} has {outputs}", node.name, producer.op));
            }
        }
    }
    if let Some(cycle) = sorted_near_file_order(graph).cycle {
        const SHOWN: usize = 8;
        let path = cycle.iter().take(SHOWN).map(|&id| format!("`{}`", graph[id].name)).join(" → ");
        let more = if cycle.len() > SHOWN { " → …" } else { "" };
        let message = format!("the graph has a cycle: {path}{more} → `{}`", graph[cycle[0]].name);
        found.push(Problem { node: cycle[0], message });
    }
    found
}

/// What is worth knowing and blocks nothing: passes leave these nodes alone.
pub fn oddities(graph: &Graph, library: &Library) -> Vec<Problem> {
    let mut found = Vec::new();
    let mut unknown = BTreeMap::new();
    for id in graph.ids() {
        let node = &graph[id];
        match library.signature(&node.op).map(|signature| ops::tensor_count(&signature.input_arg, node)) {
            None => unknown.entry(node.op.name()).or_insert((id, 0)).1 += 1,
            Some(Some(wanted)) if wanted != node.data_inputs().len() => {
                let has = words::count(node.data_inputs().len(), "input");
                let message = format!("`{}` has {has}, where {} takes {wanted}", node.name, node.op);
                found.push(Problem { node: id, message });
            }
            Some(_) => {}
        }
    }
    unknown.remove("");
    found.extend(unknown.into_iter().map(|(op, (node, uses))| {
        let uses = words::count(uses, "node");
        Problem {
            node,
            message: format!("{op} is not an op of TensorFlow 2.21 ({uses}, such as `{}`)", graph[node].name),
        }
    }));
    found
}
