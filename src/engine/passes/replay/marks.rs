//! Turns the attributes in which dumps record their clusters into marks, so that the window shows those clusters.

use foldhash::{HashMap, HashSet};

use crate::engine::{
    infer::stored_clusters::{CLUSTER_ATTRS, NGRAPH_MARKED},
    ir::NodeId,
    trace::{Mark, Patch},
};

/// A node joins a cluster, and leaves it, once at most.
#[derive(Default)]
pub struct ClusterMarks {
    admitted: HashSet<NodeId>,
    merged: HashSet<NodeId>,
    expelled: HashSet<NodeId>,
    /// By the value of the attribute that names a cluster.
    first_members: HashMap<Vec<u8>, NodeId>,
}

impl ClusterMarks {
    /// Records the marks that follow from a node's attributes as they are now.
    pub fn update(&mut self, patch: &mut Patch, id: NodeId) {
        if !patch.graph.contains(id) || patch.graph.body_of(id).is_some() {
            return;
        }
        let node = &patch.graph[id];
        let cluster = CLUSTER_ATTRS.into_iter().find_map(|key| Some(node.own_attr(key)?.0.to_vec()));
        let awaits_cluster = node.flag(NGRAPH_MARKED) && !self.merged.contains(&id);
        if cluster.is_some() || awaits_cluster {
            if self.admitted.insert(id) {
                patch.mark(Mark::Admit(id));
            }
        } else if self.admitted.contains(&id) && self.expelled.insert(id) {
            patch.mark(Mark::Expel(id));
        }
        if let Some(cluster) = cluster
            && self.merged.insert(id)
        {
            let first = *self.first_members.entry(cluster).or_insert(id);
            if first != id {
                patch.mark(Mark::Merge(first, id));
            }
        }
    }
}
