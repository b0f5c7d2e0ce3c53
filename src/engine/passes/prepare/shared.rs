//! What several of the preparing passes need.

use crate::{
    base::words,
    engine::{
        ir::{Graph, Node, sorted_near_file_order},
        trace::Recorder,
    },
};

pub fn summarize_removal(nodes_before: usize, recorder: &mut Recorder) {
    recorder.summarize_pass(match nodes_before.saturating_sub(recorder.graph.node_count()) {
        0 => "none removed".to_owned(),
        removed => format!("−{}", words::count(removed, "node")),
    });
}

/// By node of the graph proper: whether it, or anything that it depends on, is a source.
pub fn downstream_of(graph: &Graph, is_source: impl Fn(&Node) -> bool) -> Vec<bool> {
    let mut marked = vec![false; graph.id_bound()];
    for id in sorted_near_file_order(graph).order {
        marked[id.index()] = is_source(&graph[id]) || graph[id].inputs().iter().any(|input| marked[input.node.index()]);
    }
    marked
}
