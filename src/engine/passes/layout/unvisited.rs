//! The ops with a `data_format` that the pass never gets to see, because they are in functions that it does not enter.

use super::codes;
use crate::engine::{
    infer::{OpFacts, calls, datasets::is_dataset, functions::nodes_below},
    ir::Graph,
    passes::pass::Job,
    trace::Remark,
};

/// One for each dataset that runs such an op.
pub fn in_datasets(job: Job, graph: &Graph) -> Vec<Remark> {
    let mut remarks = Vec::new();
    if job.model.library.function_count() == 0 {
        return remarks;
    }
    for dataset in calls::running(graph, job.roles).filter(|&id| is_dataset(&graph[id])) {
        let inside = nodes_below(job.model, graph, [dataset]);
        if let Some((function, node)) = inside.into_iter().find(|(_, node)| node.op.is_layout_sensitive()) {
            let message = format!(
                "The {} `{}` in `{function}` keeps its layout, because the dataset `{}` runs it, and tf.data runs its \
                 functions on the CPU, whatever the target.",
                node.op, node.name, graph[dataset].name
            );
            remarks.push(Remark::missed(&codes::IN_DATASET, dataset, message));
        }
    }
    remarks
}

/// Completes "Nothing changes its layout: …", for a graph in which the pass has met no op with a `data_format`.
pub fn why_none_was_met(job: Job, graph: &Graph) -> String {
    match nodes_below(job.model, graph, graph.ids()).into_iter().find(|(_, node)| node.op.is_layout_sensitive()) {
        Some((function, node)) => {
            format!(
                "its ops with a data_format, such as `{function}/{}`, are in functions that the pass leaves alone",
                node.name
            )
        }
        None => "it has no convolution, pool, batch norm or bias".to_owned(),
    }
}
