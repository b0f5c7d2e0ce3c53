//! What several of the preparing passes need.

use crate::{
    base::words,
    engine::{
        ir::{AttrBuf, DType, Graph, Inputs, Node, NodeId},
        trace::{Counts, Patch, Recorder},
    },
};

/// Sums up a pass by how many nodes fewer there are since its first rewrite.
pub fn summarize_removal(first_rewrite: usize, recorder: &mut Recorder) {
    let counts = Counts::of(recorder.trace().edits(first_rewrite..recorder.rewrite_count()));
    let summary = match counts.removed.saturating_sub(counts.added) {
        0 => "none removed".to_owned(),
        removed => format!("−{}", words::count(removed, "node")),
    };
    recorder.summarize_pass(summary);
}

/// By node: whether the node is a source, or depends on one. In `order`, each node comes after its inputs.
pub fn downstream_of(graph: &Graph, order: &[NodeId], is_source: impl Fn(&Node) -> bool) -> Vec<bool> {
    let mut is_downstream = vec![false; graph.id_bound()];
    for &id in order {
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
