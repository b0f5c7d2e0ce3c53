//! What several of the preparing passes need.

use crate::{
    base::words,
    engine::{
        ir::{AttrBuf, DType, Graph, Inputs, Node, NodeId, sorted_near_file_order},
        trace::{Patch, Recorder},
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

/// Turns a node into one that only hands on its data inputs, which have these dtypes.
pub fn pass_on(patch: &mut Patch, id: NodeId, inputs: Inputs, dtypes: Vec<DType>) {
    match dtypes[..] {
        [] => patch.replace_op(id, "NoOp", inputs, []),
        [only] => patch.replace_op(id, "Identity", inputs, [("T", AttrBuf::dtype(only))]),
        _ => patch.replace_op(id, "IdentityN", inputs, [("T", AttrBuf::dtypes(dtypes))]),
    }
}
