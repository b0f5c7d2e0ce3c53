//! Which cluster each node is in.

use crate::engine::ir::{Graph, NodeId};

/// By node: the position of its cluster in `clusters`, if it is in one.
pub fn cluster_by_node<'a>(graph: &Graph, clusters: impl IntoIterator<Item = &'a Vec<NodeId>>) -> Vec<Option<usize>> {
    let mut cluster_of = vec![None; graph.id_bound()];
    for (position, members) in clusters.into_iter().enumerate() {
        for member in members {
            cluster_of[member.index()] = Some(position);
        }
    }
    cluster_of
}
