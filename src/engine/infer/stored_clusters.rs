//! The clusters that a file already has, and how each backend writes them.

use std::{fmt::Display, sync::Arc};

use foldhash::HashMap;
use itertools::Itertools;
use smol_str::{SmolStr, format_smolstr};

use super::{State, View, infer};
use crate::engine::ir::{Graph, Model, Node, NodeId, Op, Outlined, Output, Roles};

/// An nGraph cluster's name is this and its number.
const NGRAPH_PREFIX: &str = "ngraph_cluster_";
/// The function of a TensorRT engine has its name, and then this.
pub const TENSORRT_SUFFIX: &str = "_native_segment";

/// The attribute with which the nGraph bridge marks a candidate.
pub const NGRAPH_MARKED: &str = "_ngraph_marked_for_clustering";
/// Where the nGraph bridge and XLA write the cluster that a node is to go into.
pub const CLUSTER_ATTRS: [&str; 2] = ["_ngraph_cluster", "_XlaCluster"];

pub fn ngraph_cluster_name(number: impl Display) -> SmolStr {
    format_smolstr!("{NGRAPH_PREFIX}{number}")
}

/// The name of the cluster that one of [`CLUSTER_ATTRS`] puts a node in. The name ends in the cluster's number.
pub fn recorded_cluster(node: &Node) -> Option<String> {
    let [numbered, named] = CLUSTER_ATTRS;
    match node.int_attr(numbered) {
        Some(number) => Some(ngraph_cluster_name(number).into()),
        None => Some(node.text_attr(named)?.to_owned()),
    }
}

/// Whether an op is a backend's own node for a cluster.
pub fn is_cluster_op(op: &Op) -> bool {
    matches!(op.name(), "TRTEngineOp" | "NGraphEncapsulate")
}

/// The function that holds the members, if the node stands for a cluster.
pub fn stored_function(node: &Node) -> Option<&str> {
    let function = |key| node.attr(key)?.function_name().filter(|name| !name.is_empty());
    match node.op.name() {
        "TRTEngineOp" => function("segment_func").or(node.text_attr("segment_funcdef_name")),
        "NGraphEncapsulate" => Some(&node.name),
        "PartitionedCall" | "StatefulPartitionedCall" => {
            function("f").filter(|name| name.starts_with(NGRAPH_PREFIX) || name.ends_with(TENSORRT_SUFFIX))
        }
        _ => None,
    }
}

/// Gives their members ids and shapes, as nodes that have left the graph. They are then like those of a pass.
pub fn graft_stored_clusters(model: &Model, roles: &Roles, state: &mut State) -> Vec<Arc<Outlined>> {
    // Several nodes can name one function. It is grafted once, or a small file could fill the memory.
    let callers = model.graph.ids().filter_map(|id| Some((id, SmolStr::new(stored_function(&model.graph[id])?))));
    let callers = callers.unique_by(|(_, name)| name.clone());
    let clusters =
        callers.filter_map(|(id, name)| graft(model, id, name, &mut state.graph).map(Arc::new)).collect_vec();
    if clusters.is_empty() {
        return clusters;
    }
    let members = || clusters.iter().flat_map(|cluster| cluster.members.iter().copied());
    let shapes = infer(model, &state.graph.with_present(members()), roles, View::Declared).shapes;
    members().for_each(|id| state.shapes.adopt(&shapes, id));
    clusters
}

fn graft(model: &Model, node: NodeId, name: SmolStr, graph: &mut Graph) -> Option<Outlined> {
    let (function, given) = (model.library.get(&name)?, model.graph[node].data_inputs());
    let body = model.library.body(function).filter(|body| body.arguments.len() == given.len())?;
    let results = body.results.iter().copied().collect::<Option<Vec<_>>>()?;
    let inner = body.graph.ids().skip(given.len()).collect_vec();
    if inner.is_empty() || body.graph.all_ids().any(|id| body.graph.is_missing(id)) {
        return None;
    }

    let members = inner.iter().map(|&id| graph.graft(body.graph[id].without_inputs())).collect_vec();
    let member_of: HashMap<_, _> = inner.iter().copied().zip(members.iter().copied()).collect();
    let outer = |tensor: Output| match member_of.get(&tensor.node) {
        Some(&member) => tensor.of(member),
        None if tensor.is_control() => given[tensor.node.index()].node.control(),
        None => given[tensor.node.index()],
    };
    for (&id, &member) in inner.iter().zip(&members) {
        graph.wire_grafted(member, body.graph[id].inputs().iter().copied().map(outer).collect());
    }
    let port = |tensor| (tensor, Default::default());
    Some(Outlined {
        name,
        members,
        arguments: given.iter().copied().map(port).collect(),
        results: results.into_iter().map(outer).map(port).collect(),
        ..Outlined::empty(node)
    })
}
