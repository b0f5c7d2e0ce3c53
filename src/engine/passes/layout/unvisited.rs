//! Remarks on the ops with a `data_format` that the pass never sees, because it does not enter their functions.

use super::codes;
use crate::engine::{
    infer::{OpFacts, calls, datasets::is_dataset, functions::nodes_below},
    ir::{Graph, Node, NodeId},
    passes::pass::Job,
    trace::Remark,
};

/// A remark for each dataset that runs an op with a `data_format`.
pub fn in_datasets(job: Job, graph: &Graph) -> Vec<Remark> {
    let mut remarks = Vec::new();
    if job.model.library.function_count() == 0 {
        return remarks;
    }
    for dataset in calls::running(graph, job.roles).filter(|&id| is_dataset(&graph[id])) {
        if let Some((function, node)) = first_sensitive_op_called_by(job, graph, [dataset]) {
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

/// Why the pass has met no op with a `data_format`. Completes "Nothing in the graph goes from NHWC to NCHW: …".
pub fn why_no_sensitive_op(job: Job, graph: &Graph) -> String {
    match first_sensitive_op_called_by(job, graph, graph.ids()) {
        Some((function, node)) => format!(
            "its ops with a data_format, such as `{function}/{}`, are in functions that the pass leaves alone",
            node.name
        ),
        None => "it has no op with a data_format, such as Conv2D, MaxPool or BiasAdd".to_owned(),
    }
}

/// Returns the node, after the name of its function.
fn first_sensitive_op_called_by<'a>(
    job: Job<'a>,
    graph: &'a Graph,
    callers: impl IntoIterator<Item = NodeId>,
) -> Option<(&'a str, &'a Node)> {
    nodes_below(job.model, graph, callers).into_iter().find(|(_, node)| node.op.is_layout_sensitive())
}
