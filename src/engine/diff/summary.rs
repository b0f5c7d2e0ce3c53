//! The totals of a graph, for a one-line comparison.

use std::fmt;

use itertools::Itertools;

use super::Side;
use crate::{
    base::words,
    engine::{
        infer::stored_clusters::{CLUSTER_ATTRS, stored_function},
        ir::{Graph, Node},
        trace::{Swap, Tally},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    pub tally: Tally,
    pub clusters: usize,
    pub clustered_nodes: usize,
}

impl Summary {
    pub fn of(Side { state, roles, .. }: &Side) -> Self {
        let sizes = cluster_sizes(&state.graph);
        Self { tally: Tally::of(state, roles), clusters: sizes.len(), clustered_nodes: sizes.iter().sum() }
    }
}

/// A cluster is either a function that one node runs, or a set of nodes that an attribute marks.
fn cluster_sizes(graph: &Graph) -> Vec<usize> {
    let nodes = || graph.ids().map(|id| &graph[id]);
    let functions = nodes().filter_map(|node| stored_function(node).or_else(|| xla_function(node)));
    let marks = nodes().filter_map(|node| CLUSTER_ATTRS.into_iter().find_map(|key| node.own_attr(key)));

    let mut sizes = functions.map(|function| function_size(graph, function)).collect_vec();
    sizes.extend(marks.counts_by(|mark| mark.0).into_values());
    sizes
}

fn function_size(graph: &Graph, function: &str) -> usize {
    match graph.body_named(function) {
        Some(body) => graph.ids_in(Some(body)).filter(|&id| !graph[id].is_port()).count(),
        None => 0,
    }
}

fn xla_function(node: &Node) -> Option<&str> {
    match node.op.name() {
        "XlaLaunch" | "_XlaCompile" => node.attr("function")?.function_name(),
        _ => None,
    }
}

/// `nodes 12 → 18; transposes 0 → 4, copying 0 B → 48 KiB per run; clusters 0`
impl fmt::Display for Swap<Summary> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let both = [self.before, self.after];
        let change = |figure: fn(Summary) -> String| both.map(figure).iter().dedup().join(" → ");

        write!(f, "nodes {}", change(|side| words::grouped(side.tally.nodes)))?;
        write!(f, "; transposes {}", change(|side| words::grouped(side.tally.transposes)))?;
        let copies_data = both.iter().any(|side| side.tally.copying > 0);
        let knows_bytes = both.iter().all(|side| side.tally.transposed.exact);
        if copies_data && knows_bytes {
            write!(f, ", copying {} per run", change(|side| side.tally.transposed.to_string()))?;
        }

        write!(f, "; clusters {}", change(|side| words::grouped(side.clusters)))?;
        let has_members = both.iter().any(|side| side.clustered_nodes > 0);
        // nGraph's bridge keeps the members of a finished cluster outside the graph.
        let hides_members = both.iter().any(|side| side.clusters > 0 && side.clustered_nodes == 0);
        if has_members && !hides_members {
            write!(f, ", holding {} nodes", change(|side| words::grouped(side.clustered_nodes)))?;
        }
        Ok(())
    }
}
