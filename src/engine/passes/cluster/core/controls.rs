//! Moves the control edges that start at a cluster's members to the cluster's node.
//!
//! Removing an input writes all of a node's inputs anew. A *hub*, such as a `NoOp` that waits for thousands of
//! clusters, cannot afford that once for each cluster. So a hub loses inputs only before the first cluster and after
//! the last. In between, its inputs are only rewired.

use foldhash::HashSet;
use itertools::Itertools;

use super::{codes, membership::cluster_by_node};
use crate::{
    base::words,
    engine::{
        ir::{Graph, Input, NodeId},
        trace::{Halt, Patch, Recorder, Remark},
    },
};

/// A node with more inputs than this is a hub.
const HUB_INPUTS: usize = 64;

fn is_hub(graph: &Graph, id: NodeId) -> bool {
    graph[id].inputs().len() > HUB_INPUTS
}

/// `readers` are the outside control inputs that name a member. An input will name `cluster` if its member is in
/// `control_outputs`, and is dropped otherwise.
///
/// A hub may be left naming `cluster` several times, until [`drop_repeated_controls`].
pub fn move_controls(patch: &mut Patch, readers: &[Input], control_outputs: &HashSet<NodeId>, cluster: NodeId) {
    let inputs_by_consumer = readers.iter().copied().into_group_map_by(|input| input.node);
    for consumer in readers.iter().map(|input| input.node).unique() {
        let inputs = &inputs_by_consumer[&consumer];
        let members: HashSet<_> = inputs.iter().map(|&input| patch.graph.source(input).node).collect();
        let are_few_of_a_hub = inputs.len() * HUB_INPUTS < patch.graph[consumer].inputs().len();
        if are_few_of_a_hub && members.is_subset(control_outputs) {
            for &input in inputs {
                patch.rewire(input, cluster.control());
            }
            continue;
        }
        replace_controls(patch, consumer, |producer| {
            if !members.contains(&producer) {
                Some(producer)
            } else if control_outputs.contains(&producer) {
                Some(cluster)
            } else {
                None
            }
        });
    }
}

/// Takes from each hub its control inputs that are constants in another cluster. A backend that copies constants into
/// its clusters calls this before encapsulating the first.
pub fn drop_constant_controls(clusters: &[Vec<NodeId>], recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let cluster_of = cluster_by_node(graph, clusters);
    let hubs = graph.ids().filter(|&id| is_hub(graph, id)).collect_vec();
    for hub in hubs {
        let graph = &recorder.graph;
        let is_constant_in_other_cluster = |&id: &NodeId| {
            let cluster = cluster_of[id.index()];
            graph[id].is("Const") && cluster.is_some() && cluster != cluster_of[hub.index()]
        };
        let dropped: HashSet<_> = graph[hub].control_inputs().filter(is_constant_in_other_cluster).collect();
        if dropped.is_empty() {
            continue;
        }
        recorder.rewrite(|patch| {
            replace_controls(patch, hub, |producer| if dropped.contains(&producer) { None } else { Some(producer) });
            let name = &patch.graph[hub].name;
            let count = words::count(dropped.len(), "constant");
            let message = format!("`{name}` no longer waits for {count}, because no such edge leaves a cluster.");
            Remark::applied(&codes::CONTROLS_DROPPED, hub, message)
        })?;
    }
    Ok(())
}

/// Leaves each hub with one control input from each cluster. Call this after encapsulating the last cluster.
pub fn drop_repeated_controls(recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let clusters: HashSet<_> = graph.outlined().iter().map(|function| function.node).collect();
    let repeats_cluster = |id: NodeId| !graph[id].control_inputs().filter(|id| clusters.contains(id)).all_unique();
    let hubs = graph.ids().filter(|&id| is_hub(graph, id) && repeats_cluster(id)).collect_vec();
    for hub in hubs {
        recorder.rewrite(|patch| {
            replace_controls(patch, hub, Some);
            let name = &patch.graph[hub].name;
            let message = format!("`{name}` waited for several members of a cluster, and now names each cluster once.");
            Remark::applied(&codes::CONTROLS_DROPPED, hub, message)
        })?;
    }
    Ok(())
}

/// Maps each control input of a node through `replacement`. `None` drops the input, and duplicates are dropped too.
fn replace_controls(patch: &mut Patch, id: NodeId, replacement: impl Fn(NodeId) -> Option<NodeId>) {
    let node = &patch.graph[id];
    let controls = node.control_inputs().filter_map(replacement).unique().map(NodeId::control);
    let inputs = node.data_inputs().iter().copied().chain(controls).collect();
    patch.set_op(id, node.op.clone(), inputs);
}
