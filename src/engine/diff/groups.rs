//! Sorts the differences between two graphs into groups that can be made one after another.

use foldhash::HashMap;
use itertools::Itertools;
use petgraph::{algo::kosaraju_scc, graph::DiGraph, unionfind::UnionFind};

use super::{Pairing, matching::Homes};
use crate::engine::ir::{NodeId, sorted_in};

/// A node as it was, and as it is to be.
#[derive(Clone, Copy)]
pub struct Pair {
    pub before: Option<NodeId>,
    pub after: Option<NodeId>,
}

impl Pairing<'_> {
    /// Whether a node's readers get the same kind of tensors as they did.
    fn has_same_outputs(self, pair: Pair) -> bool {
        pair.before.zip(pair.after).is_some_and(|(before, after)| {
            let (old, new) = (self.before.shapes.outputs(before), self.after.shapes.outputs(after));
            (old.len() == new.len() || new.is_empty())
                && old.iter().zip(new).all(|(old, new)| self.leniency.is_same_tensor(old, new))
        })
    }

    /// Every node of either side, inputs first, and the removed ones last.
    pub(super) fn pairs(self, homes: Homes) -> Vec<Pair> {
        let kept = sorted_in(&self.after.graph, homes[1]).order.into_iter();
        let removed = self.before.graph.ids_in(homes[0]).filter(|&id| self.matching.partner(0, id).is_none());
        kept.map(|id| Pair { before: self.matching.before(id), after: Some(id) })
            .chain(removed.map(|id| Pair { before: Some(id), after: None }))
            .collect()
    }

    /// Inputs first. Each group leaves a graph in which all inputs resolve, and that has no cycle.
    pub(super) fn groups(self, homes: Homes) -> Vec<Vec<Pair>> {
        let pairs = self.pairs(homes);
        let is_edited =
            |pair: &Pair| pair.before.zip(pair.after).is_none_or(|(old, new)| !self.parts(old, new).is_empty());
        let is_edited = pairs.iter().map(is_edited).collect_vec();
        if !is_edited.contains(&true) {
            return Vec::new();
        }
        let gives_same = pairs.iter().map(|&pair| self.has_same_outputs(pair)).collect_vec();
        let differs = |place: usize| is_edited[place] || !gives_same[place];

        let (mut groups, mut forward) = (UnionFind::new(pairs.len()), Vec::new());
        for (side, graph) in [&self.before.graph, &self.after.graph].into_iter().enumerate() {
            let placed =
                pairs.iter().zip(0..).filter_map(|(pair, place)| Some(([pair.before, pair.after][side]?, place)));
            let places: HashMap<NodeId, usize> = placed.clone().collect();
            for (reader, to) in placed {
                for (source, &from) in
                    graph[reader].inputs().iter().filter_map(|input| Some((input.node, places.get(&input.node)?)))
                {
                    if differs(to) && !gives_same[from] {
                        groups.union(from, to);
                    }
                    forward.extend((!graph[source].op.is_next_iteration()).then_some((from as u32, to as u32)));
                }
            }
        }
        // Where the two graphs order nodes differently, a mix of them could have a cycle.
        for knot in kosaraju_scc(&DiGraph::<(), ()>::from_edges(forward)) {
            let places = knot.iter().map(|node| node.index()).filter(|&place| differs(place));
            places.tuple_windows().for_each(|(a, b)| _ = groups.union(a, b));
        }
        let members = (0..pairs.len()).filter(|&place| differs(place)).into_group_map_by(|&place| groups.find(place));
        let members = members.into_values().filter(|places| places.iter().any(|&place| is_edited[place]));
        members.sorted().map(|places| places.into_iter().map(|place| pairs[place]).collect()).collect()
    }
}
