//! The nodes that a fetched or kept node depends on. TensorFlow prunes all others before the bridge sees the graph.

use itertools::Itertools;

use crate::engine::ir::{Graph, NodeId, Role, Roles, sorted_earliest_first};

/// The position of a node that is not needed.
const UNNEEDED: usize = usize::MAX;

pub struct NeededNodes {
    /// In the order in which the bridge takes them, which has each node after its inputs.
    pub order: Vec<NodeId>,
    /// By node: its position in `order`. Nodes that were added later have no entry.
    positions: Vec<usize>,
}

impl NeededNodes {
    pub fn new(graph: &Graph, roles: &Roles) -> Self {
        let mut pending =
            graph.ids().filter(|&id| matches!(roles.of(id), Some(Role::Fetch | Role::Kept))).collect_vec();
        let mut is_needed = vec![false; graph.id_bound()];
        while let Some(id) = pending.pop() {
            if !is_needed[id.index()] {
                is_needed[id.index()] = true;
                pending.extend(graph[id].inputs().iter().map(|input| input.node));
            }
        }
        let order = sorted_earliest_first(graph).into_iter().filter(|id| is_needed[id.index()]).collect_vec();
        let mut positions = vec![UNNEEDED; graph.id_bound()];
        for (position, id) in order.iter().enumerate() {
            positions[id.index()] = position;
        }
        Self { order, positions }
    }

    /// A node that was added later, such as a cluster's node, has replaced needed nodes, and so is needed too.
    pub fn contains(&self, id: NodeId) -> bool {
        self.positions.get(id.index()) != Some(&UNNEEDED)
    }

    /// The nodes that are not in the order come last.
    pub fn position(&self, id: NodeId) -> usize {
        self.positions.get(id.index()).copied().unwrap_or(UNNEEDED)
    }
}
