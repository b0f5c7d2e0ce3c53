//! What several of the preparing passes need.

use crate::{
    base::words,
    engine::{
        ir::{Graph, Node, sorted_near_file_order},
        trace::Recorder,
    },
};

/// Sums up a pass by how many nodes fewer the graph has now.
pub fn summarize_removal(nodes_before: usize, recorder: &mut Recorder) {
    let summary = match nodes_before.saturating_sub(recorder.graph.node_count()) {
        0 => "none removed".to_owned(),
        removed => format!("−{}", words::count(removed, "node")),
    };
    recorder.summarize_pass(summary);
}

/// By node of the main graph: whether the node is a source, or depends on one.
pub fn downstream_of(graph: &Graph, is_source: impl Fn(&Node) -> bool) -> Vec<bool> {
    let mut is_downstream = vec![false; graph.id_bound()];
    for id in sorted_near_file_order(graph).order {
        let node = &graph[id];
        is_downstream[id.index()] =
            is_source(node) || node.inputs().iter().any(|input| is_downstream[input.node.index()]);
    }
    is_downstream
}
