//! Guesses which nodes a person would call the outputs of a graph that has no signature.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{
    OpCategory, OpFacts,
    housekeeping::{Housekeeping, classify, depends_on_input},
};
use crate::engine::ir::{Graph, Node, NodeId, loop_depths, sorted_near_file_order};

const MOST_PREDICTIONS: usize = 4;
const MOST_STEPS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKind {
    /// A result of the network, or what goes into its loss.
    Prediction,
    TrainingStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LikelyOutput {
    pub node: NodeId,
    pub kind: OutputKind,
}

/// The predictions come first, the likeliest of each kind first.
pub fn likely_outputs(graph: &Graph) -> Vec<LikelyOutput> {
    let network = Network::new(graph);
    let of_kind =
        |nodes: Vec<NodeId>, most, kind| nodes.into_iter().take(most).map(move |node| LikelyOutput { node, kind });
    let steps = network.training_steps();
    let predictions = network.predictions(steps.is_empty());
    of_kind(predictions, MOST_PREDICTIONS, OutputKind::Prediction)
        .chain(of_kind(steps, MOST_STEPS, OutputKind::TrainingStep))
        .collect()
}

fn is_loss(node: &Node) -> bool {
    let op = node.op.name();
    op.ends_with("CrossEntropyWithLogits") || op.starts_with("CTCLoss")
}

fn is_verdict(node: &Node) -> bool {
    matches!(node.op.name(), "Softmax" | "Sigmoid" | "ArgMax" | "CTCGreedyDecoder" | "CTCBeamSearchDecoder")
}

fn is_layer(node: &Node) -> bool {
    matches!(node.op.category(), Some(OpCategory::Convolution | OpCategory::MatrixProduct))
}

/// Whether a name or an op says that the node measures the network, and is no result of it.
fn is_measure(node: &Node) -> bool {
    let name = node.name.to_lowercase();
    let words = ["loss", "accuracy", "metric", "error", "cost", "entropy", "xent"];
    is_loss(node) || node.op.name().starts_with("InTopK") || words.iter().any(|word| name.contains(word))
}

fn gives_value(node: &Node) -> bool {
    let op = node.op.name();
    let has_output = node.op.signature().is_none_or(|op| !op.output_arg.is_empty());
    let is_plumbing =
        matches!(op, "Shape" | "Size" | "Rank" | "Switch") || op.starts_with("Assign") || op.contains("Queue");
    // Each `cond` has these two, whether or not a branch reads them.
    has_output && !is_plumbing && !node.name.ends_with("/switch_t") && !node.name.ends_with("/switch_f")
}

/// By node: the length of the longest path that leads to it. The second sweep takes a loop's back edges, so that what
/// follows the loop lies behind its body.
fn depths(graph: &Graph, order: &[NodeId]) -> Vec<usize> {
    let mut depths = vec![0; graph.id_bound()];
    for &id in order.iter().chain(order) {
        depths[id.index()] = graph[id].inputs().iter().map(|input| depths[input.node.index()] + 1).max().unwrap_or(0);
    }
    depths
}

/// The vectors are by node.
struct Network<'a> {
    graph: &'a Graph,
    order: Vec<NodeId>,
    classes: Vec<Option<Housekeeping>>,
    /// Whether the node depends on an input, and is no housekeeping.
    is_forward: Vec<bool>,
    loop_depths: Vec<u32>,
    depths: Vec<usize>,
    /// Whether a loss or a metric lies on any path to the node.
    is_measured: Vec<bool>,
    /// Whether a convolution or a matrix product comes after the node.
    leads_to_layer: Vec<bool>,
    depth_of_last_layer: usize,
}

impl<'a> Network<'a> {
    fn new(graph: &'a Graph) -> Self {
        let order = sorted_near_file_order(graph).order;
        let classes = classify(graph, &order);
        let mut is_forward = depends_on_input(graph, &order, &classes);
        let depths = depths(graph, &order);
        let mut is_measured = vec![false; graph.id_bound()];
        for &id in &order {
            let node = &graph[id];
            is_forward[id.index()] &= classes[id.index()].is_none();
            let follows_measure = node.data_inputs().iter().any(|input| is_measured[input.node.index()]);
            is_measured[id.index()] = is_forward[id.index()] && (follows_measure || is_measure(node));
        }
        let mut leads_to_layer = vec![false; graph.id_bound()];
        for &id in order.iter().rev() {
            let mut readers =
                graph.data_readers(id).map(|reader| reader.node).filter(|reader| is_forward[reader.index()]);
            leads_to_layer[id.index()] =
                readers.any(|reader| leads_to_layer[reader.index()] || is_layer(&graph[reader]));
        }
        let loop_depths = loop_depths(graph, &order);
        // A layer in a loop has its body counted twice.
        let outside_loops = order.iter().filter(|id| loop_depths[id.index()] == 0);
        let layers = outside_loops.filter(|&&id| is_forward[id.index()] && is_layer(&graph[id]));
        let depth_of_last_layer = layers.map(|id| depths[id.index()]).max().unwrap_or(0);
        Self {
            graph,
            order,
            classes,
            is_forward,
            loop_depths,
            depths,
            is_measured,
            leads_to_layer,
            depth_of_last_layer,
        }
    }

    fn may_be_output(&self, id: NodeId) -> bool {
        let node = &self.graph[id];
        let is_outside_loops = self.loop_depths[id.index()] <= u32::from(node.op.is_exit());
        self.is_forward[id.index()] && is_outside_loops && gives_value(node) && !self.leads_to_layer[id.index()]
    }

    /// A training graph has many unread nodes that are only left over, so there the ends of paths are the last resort.
    fn predictions(&self, only_predicts: bool) -> Vec<NodeId> {
        let graph = self.graph;
        let verdicts = self.order.iter().copied().filter(|&id| is_verdict(&graph[id]));
        let losses = self.order.iter().filter(|&&id| self.is_forward[id.index()] && is_loss(&graph[id]));
        let logits = losses.filter_map(|&id| graph[id].input(0)).map(|input| self.before_reshapes(input.node));
        let named_by_op = verdicts.chain(logits).filter(|&id| self.may_be_output(id) && self.is_deep(id)).collect_vec();
        let ends = if only_predicts || named_by_op.is_empty() { self.ends() } else { Vec::new() };
        let is_passed_on = |id: NodeId| graph.data_readers(id).any(|reader| ends.contains(&reader.node));
        let named_by_op = named_by_op.into_iter().filter(|&id| !is_passed_on(id));
        if only_predicts {
            ends.iter().copied().chain(named_by_op).unique().collect()
        } else {
            named_by_op.chain(ends.iter().copied()).unique().collect()
        }
    }

    /// The labels and the counters also end somewhere, but after far fewer steps.
    fn is_deep(&self, id: NodeId) -> bool {
        2 * self.depths[id.index()] > self.depth_of_last_layer
    }

    /// The nodes whose value goes nowhere, or only into a measure. The verdicts come first, then the deepest.
    fn ends(&self) -> Vec<NodeId> {
        let graph = self.graph;
        let is_unmeasured = |id: NodeId| self.is_forward[id.index()] && !self.is_measured[id.index()];
        let goes_on = |id: NodeId| {
            graph.data_readers(id).any(|reader| is_unmeasured(reader.node) && gives_value(&graph[reader.node]))
        };
        let only_steers = |id: NodeId| {
            graph.data_readers(id).any(|reader| matches!(graph[reader.node].op.name(), "Switch" | "Assert"))
        };
        let is_end = |&id: &NodeId| is_unmeasured(id) && self.may_be_output(id) && !goes_on(id) && !only_steers(id);
        let mut ends = self.order.iter().copied().filter(is_end).collect_vec();
        ends.sort_by_key(|&id| (!is_verdict(&graph[id]), Reverse(self.depths[id.index()])));
        ends.truncate(MOST_PREDICTIONS);
        ends.retain(|&id| self.is_deep(id));
        ends
    }

    /// The loss functions flatten the logits first.
    fn before_reshapes(&self, mut id: NodeId) -> NodeId {
        while self.graph[id].is("Reshape")
            && self.is_measured[id.index()]
            && let Some(input) = self.graph[id].input(0)
        {
            id = input.node;
        }
        id
    }

    /// The unread nodes that wait for an update, the deepest first.
    fn training_steps(&self) -> Vec<NodeId> {
        let graph = self.graph;
        let mut follows_update = vec![false; graph.id_bound()];
        let mut steps = Vec::new();
        for &id in self.order.iter().filter(|id| self.classes[id.index()] == Some(Housekeeping::Training)) {
            let node = &graph[id];
            let is_update = node.op.name().contains("Apply") || node.op.name().starts_with("Assign");
            let waits = node.inputs().iter().any(|input| follows_update[input.node.index()]);
            follows_update[id.index()] = is_update || waits;
            if waits && graph.readers(id).is_empty() {
                steps.push(id);
            }
        }
        steps.sort_by_key(|id| Reverse(self.depths[id.index()]));
        steps
    }
}
