//! The nodes that a fetched or kept node depends on. The bridge sees no others.

use itertools::Itertools;

use crate::engine::ir::{Graph, NodeId, Role, Roles, sorted_earliest_first};

const UNNEEDED: usize = usize::MAX;

#[derive(Default)]
pub struct Needed {
    /// In the bridge's order.
    pub order: Vec<NodeId>,
    /// By node, for those that existed when this was made.
    positions: Vec<usize>,
}

impl Needed {
    pub fn new(graph: &Graph, roles: &Roles) -> Self {
        let mut pending =
            graph.ids().filter(|&id| matches!(roles.of(id), Some(Role::Fetch | Role::Kept))).collect_vec();
        let mut is_reached = vec![false; graph.id_bound()];
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_reached[id.index()], true) {
                pending.extend(graph[id].inputs().iter().map(|input| input.node));
            }
        }
        let order = sorted_earliest_first(graph).into_iter().filter(|id| is_reached[id.index()]).collect_vec();
        let mut positions = vec![UNNEEDED; graph.id_bound()];
        order.iter().enumerate().for_each(|(position, id)| positions[id.index()] = position);
        Self { order, positions }
    }

    /// A node that was added since stands for needed ones, and so counts.
    pub fn contains(&self, id: NodeId) -> bool {
        self.positions.get(id.index()) != Some(&UNNEEDED)
    }

    /// The nodes that are not in the order come last.
    pub fn position(&self, id: NodeId) -> usize {
        self.positions.get(id.index()).copied().unwrap_or(UNNEEDED)
    }
}
