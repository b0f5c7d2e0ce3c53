//! Drops the colocation that would cross the boundary of a cluster.
//!
//! TensorFlow refuses a node that is colocated with a node it cannot find, and it looks neither into nor out of a
//! function.

use foldhash::HashSet;
use itertools::Itertools;

use super::codes;
use crate::{
    base::words,
    engine::{
        ir::{COLOCATION, COLOCATION_PREFIX, Graph, NodeId},
        trace::{Halt, Recorder, Remark, Subject},
    },
};

/// Call this before encapsulating the first cluster.
pub fn drop_colocation(clusters: &[Vec<NodeId>], recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let members: HashSet<_> = clusters.iter().flatten().copied().collect();
    let colocated = graph.ids().filter(|&id| colocation_involves(graph, id, &members)).collect_vec();
    if colocated.is_empty() {
        return Ok(());
    }
    recorder.rewrite(|patch| {
        for &id in &colocated {
            patch.set_attr(id, COLOCATION, None);
        }
        let nodes = words::count(colocated.len(), "node");
        let message = format!("Colocation is dropped from {nodes}, because it cannot reach into or out of a cluster.");
        Remark::applied(&codes::UNCOLOCATED, Subject::Graph, message)
    })
}

/// Whether the node has a `_class`, and either is a member or names one there.
fn colocation_involves(graph: &Graph, id: NodeId, members: &HashSet<NodeId>) -> bool {
    let Some(entries) = graph[id].own_attr(COLOCATION) else { return false };
    if members.contains(&id) {
        return true;
    }
    let mut partners = entries.texts().filter_map(|entry| graph.named(entry.strip_prefix(COLOCATION_PREFIX)?));
    partners.any(|partner| members.contains(&partner))
}
