//! Sorts the differences between two graphs into groups that can be applied one after another.

use foldhash::HashMap;
use itertools::Itertools;
use petgraph::{algo::kosaraju_scc, graph::DiGraph, unionfind::UnionFind};

use super::{Pairing, pairing::NodePair, version::BodyPair};
use crate::engine::ir::{Graph, NodeId};

/// An edge of either graph, between two positions in the list of node pairs.
struct Edge {
    producer: usize,
    reader: usize,
    closes_loop: bool,
}

/// The edges of one graph. `id_in_graph` gives a pair's node in that graph.
fn edges_of(graph: &Graph, pairs: &[NodePair], id_in_graph: fn(NodePair) -> Option<NodeId>) -> Vec<Edge> {
    let nodes = pairs.iter().enumerate().filter_map(|(position, &pair)| Some((id_in_graph(pair)?, position)));
    let positions: HashMap<NodeId, usize> = nodes.clone().collect();
    let mut edges = Vec::new();
    for (id, reader) in nodes {
        for input in graph[id].inputs() {
            if let Some(&producer) = positions.get(&input.node) {
                edges.push(Edge { producer, reader, closes_loop: graph[input.node].op.is_next_iteration() });
            }
        }
    }
    edges
}

impl Pairing<'_> {
    /// The groups, producers first. Each group leaves a graph in which all inputs resolve, and that has no cycle.
    pub(super) fn groups(self, bodies: BodyPair) -> Vec<Vec<NodePair>> {
        let pairs = self.pairs(bodies);
        let is_edited = pairs.iter().map(|&pair| self.is_edited(pair)).collect_vec();
        if !is_edited.contains(&true) {
            return Vec::new();
        }
        let has_same_outputs = pairs.iter().map(|&pair| self.has_same_outputs(pair)).collect_vec();
        let differs = |position: usize| is_edited[position] || !has_same_outputs[position];

        let mut edges = edges_of(&self.before.graph, &pairs, NodePair::before);
        edges.extend(edges_of(&self.after.graph, &pairs, NodePair::after));

        // A node whose outputs change must change together with those of its readers that differ.
        let mut groups = UnionFind::new(pairs.len());
        for edge in &edges {
            if differs(edge.reader) && !has_same_outputs[edge.producer] {
                groups.union(edge.producer, edge.reader);
            }
        }
        // Where the two graphs order nodes differently, a mix of the two could have a cycle.
        let forward_edges = edges.iter().filter(|edge| !edge.closes_loop);
        let mixed = DiGraph::<(), ()>::from_edges(forward_edges.map(|edge| (edge.producer as u32, edge.reader as u32)));
        for component in kosaraju_scc(&mixed) {
            let differing = component.iter().map(|node| node.index()).filter(|&position| differs(position));
            for (first, second) in differing.tuple_windows() {
                groups.union(first, second);
            }
        }

        (0..pairs.len())
            .filter(|&position| differs(position))
            .into_group_map_by(|&position| groups.find(position))
            .into_values()
            .filter(|group| group.iter().any(|&position| is_edited[position]))
            .sorted()
            .map(|group| group.into_iter().map(|position| pairs[position]).collect())
            .collect()
    }

    fn is_edited(self, pair: NodePair) -> bool {
        match pair {
            NodePair::Matched { before, after } => !self.parts(before, after).is_empty(),
            NodePair::Added { .. } | NodePair::Removed { .. } => true,
        }
    }

    /// Whether a node's readers get tensors of the same dtypes and shapes as they did.
    fn has_same_outputs(self, pair: NodePair) -> bool {
        let NodePair::Matched { before, after } = pair else { return false };
        let old = self.before.shapes.outputs(before);
        let new = self.after.shapes.outputs(after);
        (old.len() == new.len() || new.is_empty())
            && old.iter().zip(new).all(|(old, new)| self.options.is_same_tensor(old, new))
    }
}
