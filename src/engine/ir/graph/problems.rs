//! What is wrong with a graph's structure.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Graph, Library, NodeId, Sorted, sorted_near_file_order, tensor_count, tensor_dtypes};
use crate::base::words;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub node: NodeId,
    /// The other nodes that have a part in it.
    pub others: Vec<NodeId>,
    pub message: String,
}

impl Problem {
    pub fn new(node: NodeId, message: String) -> Self {
        Self { node, others: Vec::new(), message }
    }

    pub fn involves(&self, id: NodeId) -> bool {
        self.node == id || self.others.contains(&id)
    }
}

/// The faults that keep any pass from running: duplicate names, inputs that do not resolve, and cycles.
pub fn problems(graph: &Graph, library: &Library) -> Vec<Problem> {
    problems_at(graph, library, graph.ids(), &sorted_near_file_order(graph))
}

/// Those [`problems`] that show at these nodes, and the cycle that sorting the graph has met.
pub fn problems_at(
    graph: &Graph,
    library: &Library,
    nodes: impl Iterator<Item = NodeId>,
    sorted: &Sorted,
) -> Vec<Problem> {
    let (mut found, mut output_counts) = (Vec::new(), vec![None; graph.id_bound()]);
    for id in nodes {
        let node = &graph[id];
        let mut report = |other: Option<NodeId>, message| {
            found.push(Problem { node: id, others: other.into_iter().collect(), message })
        };
        if let first @ Some(_) = graph.named(&node.name).filter(|&first| first != id) {
            report(first, format!("two nodes are named `{}`", node.name));
        }
        if node.op.name().is_empty() {
            report(None, format!("`{}` has no op", node.name));
        }
        for &input in node.inputs() {
            let producer = &graph[input.node];
            let outputs = output_counts[input.node.index()].get_or_insert_with(|| library.output_count(producer));
            let outputs = outputs.filter(|_| !input.is_control());
            if !graph.contains(input.node) {
                report(
                    Some(input.node),
                    format!("`{}` is missing from the graph, and `{}` reads it", producer.name, node.name),
                );
            } else if let Some(outputs) = outputs.filter(|&outputs| input.port() >= outputs) {
                let (name, port, outputs) = (&producer.name, input.port(), words::count(outputs, "output"));
                report(None, format!("`{}` reads `{name}:{port}`, but that {} has {outputs}", node.name, producer.op));
            }
        }
    }
    if let Some(cycle) = &sorted.cycle {
        const SHOWN: usize = 8;
        let path = cycle.iter().take(SHOWN).map(|&id| format!("`{}`", graph[id].name)).join(" → ");
        let more = if cycle.len() > SHOWN { " → …" } else { "" };
        let message = format!("the graph has a cycle: {path}{more} → `{}`", graph[cycle[0]].name);
        found.push(Problem { node: cycle[0], others: cycle[1..].to_vec(), message });
    }
    found
}

/// What is worth knowing and blocks nothing: passes leave these nodes alone.
pub fn oddities(graph: &Graph, library: &Library) -> Vec<Problem> {
    let mut found = Vec::new();
    let mut unknown = BTreeMap::new();
    for id in graph.ids() {
        let node = &graph[id];
        match library.signature(&node.op).map(|signature| tensor_count(&signature.input_arg, node)) {
            None => unknown.entry(node.op.name()).or_insert((id, 0)).1 += 1,
            Some(Some(wanted)) if wanted != node.data_inputs().len() => {
                let has = words::count(node.data_inputs().len(), "input");
                let message = format!("`{}` has {has}, where {} takes {wanted}", node.name, node.op);
                found.push(Problem::new(id, message));
            }
            Some(_) => {}
        }
    }
    unknown.remove("");
    found.extend(unknown.into_iter().map(|(op, (node, uses))| {
        let uses = words::count(uses, "node");
        Problem::new(node, format!("{op} is not an op of TensorFlow 2.21 ({uses}, such as `{}`)", graph[node].name))
    }));
    found
}
