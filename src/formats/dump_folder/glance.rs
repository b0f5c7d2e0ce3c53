//! What tells one series of dumps from the others. Keras alone makes several, of which one is the user's network.

use std::{cmp::Reverse, fmt, path::Path};

use itertools::Itertools;

use crate::{
    base::words,
    engine::{infer::OpFacts, ir::Node},
    formats::read_model,
};

const PLUMBING: [&str; 6] = ["Const", "Identity", "NoOp", "ReadVariableOp", "_Arg", "_Retval"];

/// Of a series' first dump. The greatest is the likeliest to be the model.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Glance {
    is_network: bool,
    nodes: usize,
    /// A layer if there is one, else the most frequent op.
    telling_op: Option<String>,
}

fn is_layer(node: &Node) -> bool {
    let has_layout = node.op.is_layout_sensitive();
    has_layout && !node.is("BiasAdd") || node.op.name().contains("MatMul")
}

impl Glance {
    /// A dump that cannot be read says why once its series is opened.
    pub fn at(dump: &Path) -> Option<Self> {
        let graph = read_model(dump).ok()?.graph;
        let nodes = graph.ids().map(|id| &graph[id]).filter(|node| !PLUMBING.contains(&node.op.name()));
        let counts = nodes.counts_by(|node| (is_layer(node), node.op.name()));
        let telling = counts.into_iter().max_by_key(|&((is_layer, op), count)| (is_layer, count, Reverse(op)));
        let (is_network, telling_op) = telling.map(|((is_layer, op), _)| (is_layer, op.to_owned())).unzip();
        Some(Self { is_network: is_network == Some(true), nodes: graph.node_count(), telling_op })
    }
}

/// Follows the series' title.
impl fmt::Display for Glance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.telling_op.iter().try_for_each(|op| write!(f, ", {op}"))?;
        write!(f, ": {}", words::count(self.nodes, "node"))
    }
}
