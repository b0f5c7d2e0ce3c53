//! The passes that turn a model as TensorFlow saves it into one plain graph. `docs/saved-models.md` describes them.

pub mod fold;
pub mod freeze;
pub mod inline;
pub mod prune;

use crate::{
    base::words,
    engine::{
        ir::{Graph, Node, sorted_near_file_order},
        trace::Recorder,
    },
};

pub mod codes {
    crate::engine::trace::codes! {
        INLINED "inlined" Routine "Call inlined",
        NOT_INLINED "not-inlined" Costly "Call not inlined",
        STAYS_FUNCTIONAL "stays-functional" Routine "Branch or loop of functions",

        FROZEN "frozen" Routine "Variable frozen",
        WRITTEN "variable-written" Costly "Variable that is not only read",
        NOT_STORED "variable-not-stored" Costly "Variable without a stored value",
        NO_CHECKPOINT "no-checkpoint" Warning "No checkpoint",

        EDGES_DROPPED "control-dropped" Routine "Control edges dropped",
        BYPASSED "identity-bypassed" Routine "Identity bypassed",
        IDENTITY_KEPT "identity-kept" Routine "Identity kept",
        FOLDED "folded" Routine "Folded to a constant",
        TOO_LARGE "fold-too-large" Routine "Result too large to store",
        NOT_FOLDED "not-folded" Costly "Constant expression not folded",

        PRUNED "pruned" Routine "Nodes pruned",
        KEPT_FOR_STATE "kept-for-state" Routine "Kept for a variable or a table",
        FUNCTIONS_DROPPED "functions-dropped" Routine "Functions dropped",
    }
}

fn summarize_removal(nodes_before: usize, recorder: &mut Recorder) {
    recorder.summarize_pass(match nodes_before.saturating_sub(recorder.graph.node_count()) {
        0 => "none removed".to_owned(),
        removed => format!("−{}", words::count(removed, "node")),
    });
}

/// By node of the graph proper: whether it, or anything that it depends on, is a source.
fn downstream_of(graph: &Graph, is_source: impl Fn(&Node) -> bool) -> Vec<bool> {
    let mut marked = vec![false; graph.id_bound()];
    for id in sorted_near_file_order(graph).order {
        marked[id.index()] = is_source(&graph[id]) || graph[id].inputs().iter().any(|input| marked[input.node.index()]);
    }
    marked
}
