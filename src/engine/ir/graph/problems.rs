//! What is wrong with a graph's structure.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;

use super::{Graph, Library, NodeId, Output, Sorted, sorted_near_file_order, tensor_count};
use crate::base::words;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub node: NodeId,
    /// The other nodes that have a part in the problem.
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

/// The [`problems`] that show at these nodes, and the cycle that sorting the graph has met.
pub fn problems_at(
    graph: &Graph,
    library: &Library,
    nodes: impl Iterator<Item = NodeId>,
    sorted: &Sorted,
) -> Vec<Problem> {
    let mut found = Vec::new();
    // Where an attribute gives the number of outputs, counting may have to read a long list.
    let mut counted_outputs = HashMap::default();
    for id in nodes {
        let node = &graph[id];
        if let Some(namesake) = graph.namesake(id) {
            let message = format!("two nodes are named `{}`", node.name);
            found.push(Problem { node: id, others: vec![namesake], message });
        }
        if node.op.name().is_empty() {
            found.push(Problem::new(id, format!("`{}` has no op", node.name)));
        }
        for &input in node.inputs() {
            let producer = &graph[input.node];
            let output_count = producer
                .op
                .fixed_output_count()
                .or_else(|| *counted_outputs.entry(input.node).or_insert_with(|| library.output_count(producer)));
            if !graph.contains(input.node) {
                found.push(missing_input(graph, id, input.node));
            } else if let Some(output_count) = output_count
                && !input.is_control()
                && input.port() >= output_count
            {
                found.push(port_out_of_range(graph, id, input, output_count));
            }
        }
    }
    if let Some(cycle) = &sorted.cycle {
        found.push(cycle_problem(graph, cycle));
    }
    found
}

fn missing_input(graph: &Graph, reader: NodeId, producer: NodeId) -> Problem {
    let message =
        format!("`{}` is missing from the graph, and `{}` reads it", graph[producer].name, graph[reader].name);
    Problem { node: reader, others: vec![producer], message }
}

fn port_out_of_range(graph: &Graph, reader: NodeId, input: Output, output_count: usize) -> Problem {
    let producer = &graph[input.node];
    let message = format!(
        "`{}` reads `{}:{}`, but that {} has {}",
        graph[reader].name,
        producer.name,
        input.port(),
        producer.op,
        words::count(output_count, "output")
    );
    Problem::new(reader, message)
}

fn cycle_problem(graph: &Graph, cycle: &[NodeId]) -> Problem {
    const MOST_SHOWN: usize = 8;

    let path = cycle.iter().take(MOST_SHOWN).map(|&id| format!("`{}`", graph[id].name)).join(" → ");
    let more = if cycle.len() > MOST_SHOWN { " → …" } else { "" };
    let message = format!("the graph has a cycle: {path}{more} → `{}`", graph[cycle[0]].name);
    Problem { node: cycle[0], others: cycle[1..].to_vec(), message }
}

/// The nodes of one unknown op.
struct Uses {
    first: NodeId,
    count: usize,
}

/// Unknown ops, and nodes with the wrong number of inputs. These block nothing: passes leave such nodes alone.
pub fn non_blocking_problems(graph: &Graph, library: &Library) -> Vec<Problem> {
    let mut found = Vec::new();
    let mut unknown_ops = BTreeMap::new();
    for id in graph.ids() {
        let node = &graph[id];
        let Some(signature) = library.signature(&node.op) else {
            unknown_ops.entry(node.op.name()).or_insert(Uses { first: id, count: 0 }).count += 1;
            continue;
        };
        if let Some(wanted) = tensor_count(&signature.input_arg, node)
            && wanted != node.data_inputs().len()
        {
            let has = words::count(node.data_inputs().len(), "input");
            found.push(Problem::new(id, format!("`{}` has {has}, where {} takes {wanted}", node.name, node.op)));
        }
    }
    // A node without an op is among the blocking problems already.
    unknown_ops.remove("");
    for (op, Uses { first, count }) in unknown_ops {
        let uses = words::count(count, "node");
        let message = format!("{op} is not an op of TensorFlow 2.21 ({uses}, such as `{}`)", graph[first].name);
        found.push(Problem::new(first, message));
    }
    found
}
