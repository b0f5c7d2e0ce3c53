//! Removes the constants and converters that the strategy has left without a reader.

use itertools::Itertools;

use crate::{
    base::words,
    engine::{
        ir::{Graph, NodeId},
        passes::layout::{codes, context::Context},
        trace::{Halt, Patch, Recorder, Remark, Subject},
    },
};

/// The ops of which a literal, a permutation or a converter is made.
const REMOVABLE_OPS: [&str; 5] = ["Const", "Identity", "InvertPermutation", "Transpose", "DataFormatVecPermute"];

fn is_removable(context: &Context, graph: &Graph, id: NodeId) -> bool {
    REMOVABLE_OPS.contains(&graph[id].op.name()) && context.job.roles.of(id).is_none()
}

/// The original nodes that nothing reads, sorted by id.
pub fn unread_nodes(context: &Context, graph: &Graph) -> Vec<NodeId> {
    context.originals.iter().copied().filter(|&id| graph.readers(id).is_empty()).sorted().collect()
}

/// Also removes the nodes that only this one read. Returns how many nodes were removed.
pub fn remove_if_unread(patch: &mut Patch, context: &Context, id: NodeId) -> usize {
    patch.remove_unread(id, |graph, id| is_removable(context, graph, id))
}

/// `unread_at_start` is what [`unread_nodes`] gave before any rewrite. Those nodes are the file's business, and stay.
pub fn remove_all(context: &Context, unread_at_start: &[NodeId], recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let is_orphan = |id: NodeId| {
        graph.readers(id).is_empty() && is_removable(context, graph, id) && unread_at_start.binary_search(&id).is_err()
    };
    let orphans = context.current_nodes(graph).filter(|&id| is_orphan(id)).collect_vec();
    if orphans.is_empty() {
        return Ok(());
    }
    recorder.rewrite(|patch| {
        let mut removed = 0;
        for &id in &orphans {
            removed += remove_if_unread(patch, context, id);
        }
        let nodes = words::count(removed, "node");
        let message = format!("The constants whose readers all have a permuted copy now are removed: {nodes}.");
        Remark::applied(&codes::ORPHANS_REMOVED, Subject::Graph, message)
    })
}
