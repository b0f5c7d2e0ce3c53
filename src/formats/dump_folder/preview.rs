//! What tells one series of dumps from the others. Keras alone makes several, of which one is the user's network.

use std::{cmp::Reverse, fmt};

use itertools::Itertools;

use super::dump::Dump;
use crate::{
    base::words,
    engine::{infer::OpFacts, ir::Node},
};

/// Ops that say nothing about a graph, since every graph has them.
const COMMON_OPS: [&str; 6] = ["Const", "Identity", "NoOp", "ReadVariableOp", "_Arg", "_Retval"];

/// A few facts about the first dump of a series. The greatest preview is the likeliest to be of the user's model.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Preview {
    has_layers: bool,
    nodes: usize,
    /// The most frequent layer if there is any, else the most frequent op.
    typical_op: Option<String>,
}

fn is_layer(node: &Node) -> bool {
    (node.op.is_layout_sensitive() && !node.is("BiasAdd")) || node.op.name().contains("MatMul")
}

impl Preview {
    /// `None` for a dump that cannot be read. The cause is reported once its series is opened.
    pub fn of(dump: &Dump) -> Option<Self> {
        let graph = dump.read_model().ok()?.graph;
        let nodes = graph.ids().map(|id| &graph[id]).filter(|node| !COMMON_OPS.contains(&node.op.name()));
        let counts = nodes.counts_by(|node| (is_layer(node), node.op.name()));
        let typical = counts.into_iter().max_by_key(|&((is_layer, op), count)| (is_layer, count, Reverse(op)));
        let (has_layers, typical_op) = match typical {
            Some(((is_layer, op), _)) => (is_layer, Some(op.to_owned())),
            None => (false, None),
        };
        Some(Self { has_layers, nodes: graph.node_count(), typical_op })
    }
}

/// Follows the series' title.
impl fmt::Display for Preview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(op) = &self.typical_op {
            write!(f, ", {op}")?;
        }
        write!(f, ": {}", words::count(self.nodes, "node"))
    }
}
