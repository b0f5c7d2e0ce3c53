//! The clusters that a file already has, and how each backend writes them.

use std::{fmt::Display, sync::Arc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smol_str::{SmolStr, format_smolstr};

use super::{State, View, infer};
use crate::engine::ir::{DType, Graph, Model, Node, NodeId, Op, Outlined, Output, Roles};

/// The name of an nGraph cluster is this prefix and the cluster's number.
const NGRAPH_PREFIX: &str = "ngraph_cluster_";
/// The name of a TensorRT engine's function is the engine's name and this suffix.
pub const TENSORRT_SUFFIX: &str = "_native_segment";
/// The name of an XLA cluster's function is the cluster's name and this suffix.
pub const XLA_SUFFIX: &str = "_xla_members";

/// The attribute with which the nGraph bridge marks a candidate.
pub const NGRAPH_MARKED: &str = "_ngraph_marked_for_clustering";
/// The attribute that names a node's XLA cluster.
pub const XLA_CLUSTER: &str = "_XlaCluster";
/// TensorFlow does not cluster a graph again in which any node has this attribute.
pub const XLA_CLUSTERED: &str = "_XlaAlreadyClustered";
/// Where the nGraph bridge and XLA write the cluster that a node is to go into.
pub const CLUSTER_ATTRS: [&str; 2] = ["_ngraph_cluster", XLA_CLUSTER];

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

/// The clusters that a graph has as XLA's marks: the name and the members of each, in the order of their numbers.
pub fn marked_clusters(graph: &Graph) -> Vec<(SmolStr, Vec<NodeId>)> {
    let marked = graph.ids().filter_map(|id| Some((graph[id].own_attr(XLA_CLUSTER)?.text()?, id)));
    let mut clusters =
        marked.into_group_map().into_iter().map(|(name, members)| (SmolStr::from(name), members)).collect_vec();
    clusters.sort_by(|(a, _), (b, _)| alphanumeric_sort::compare_str(a, b).then(a.cmp(b)));
    clusters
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
        "PartitionedCall" | "StatefulPartitionedCall" => function("f").filter(|name| {
            name.starts_with(NGRAPH_PREFIX) || name.ends_with(TENSORRT_SUFFIX) || name.ends_with(XLA_SUFFIX)
        }),
        _ => None,
    }
}

/// Gives the members of the file's clusters ids and shapes, as nodes that have left the graph. The clusters are then
/// like those that a pass makes.
pub fn graft_stored_clusters(model: &Model, roles: &Roles, state: &mut State) -> Vec<Arc<Outlined>> {
    let mut clusters = Vec::new();
    // Several nodes can name one function. The function is grafted once, or a small file could fill the memory.
    let mut seen = HashSet::default();
    for id in model.graph.ids() {
        if let Some(name) = stored_function(&model.graph[id])
            && seen.insert(name)
            && let Some(cluster) = graft_cluster(model, id, name, &mut state.graph)
        {
            clusters.push(Arc::new(cluster));
        }
    }
    if clusters.is_empty() {
        return clusters;
    }

    let members = || clusters.iter().flat_map(|cluster| cluster.members.iter().copied());
    let shapes = infer(model, &state.graph.with_present(members()), roles, View::Declared).shapes;
    for id in members() {
        state.shapes.adopt(&shapes, id);
    }
    clusters
}

/// `None` if the cluster's function is missing, empty or damaged.
fn graft_cluster(model: &Model, cluster_node: NodeId, function_name: &str, graph: &mut Graph) -> Option<Outlined> {
    let arguments = model.graph[cluster_node].data_inputs();
    let definition = model.library.body(model.library.get(function_name)?)?;
    if definition.arguments.len() != arguments.len() {
        return None;
    }
    let source = &definition.graph;
    let results = definition.results.iter().copied().collect::<Option<Vec<_>>>()?;
    // The first nodes of a function are its arguments.
    let source_ids = source.ids().skip(arguments.len()).collect_vec();
    if source_ids.is_empty() || source.all_ids().any(|id| source.is_missing(id)) {
        return None;
    }

    let mut members = Vec::with_capacity(source_ids.len());
    for &id in &source_ids {
        members.push(graph.graft(source[id].without_inputs()));
    }
    let member_of: HashMap<_, _> = source_ids.iter().copied().zip(members.iter().copied()).collect();
    let in_graph = |tensor: Output| match member_of.get(&tensor.node) {
        Some(&member) => tensor.of(member),
        None if tensor.is_control() => arguments[tensor.node.index()].node.control(),
        None => arguments[tensor.node.index()],
    };
    for (&id, &member) in source_ids.iter().zip(&members) {
        graph.wire_grafted(member, source[id].inputs().iter().copied().map(in_graph).collect());
    }

    let as_port = |tensor| (tensor, DType::default());
    Some(Outlined {
        name: function_name.into(),
        members,
        arguments: arguments.iter().copied().map(as_port).collect(),
        results: results.into_iter().map(in_graph).map(as_port).collect(),
        ..Outlined::empty(cluster_node)
    })
}
