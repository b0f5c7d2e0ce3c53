//! Moves the control edges that start at a cluster's members to the cluster's node.
//!
//! Removing an input writes all of a node's inputs anew. A hub, such as a `NoOp` that waits for thousands of clusters,
//! cannot afford that once for each cluster. So it loses inputs only before the first cluster and after the last.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::codes;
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

/// `waiting` are the outside control inputs that name a member. Those that name one in `passed_on` will name `cluster`,
/// and the others go. A hub may be left with `cluster` several times: see [`drop_repeated_controls`].
pub fn move_controls(patch: &mut Patch, waiting: &[Input], passed_on: &HashSet<NodeId>, cluster: NodeId) {
    let inputs_by_waiter = waiting.iter().copied().into_group_map_by(|input| input.node);
    for waiter in waiting.iter().map(|input| input.node).unique() {
        let inputs = &inputs_by_waiter[&waiter];
        let members: HashSet<_> = inputs.iter().map(|&input| patch.graph.source(input).node).collect();
        let are_few = inputs.len() * HUB_INPUTS < patch.graph[waiter].inputs().len();
        if are_few && members.is_subset(passed_on) {
            for &input in inputs {
                patch.rewire(input, cluster.control());
            }
            continue;
        }
        replace_controls(patch, waiter, |awaited| match members.contains(&awaited) {
            true => passed_on.contains(&awaited).then_some(cluster),
            false => Some(awaited),
        });
    }
}

/// For a backend that lets no control edge out of a cluster if it starts at a `Const`. Call it before encapsulating.
pub fn drop_constant_controls(clusters: &[Vec<NodeId>], recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let mut cluster_of = HashMap::default();
    for (index, members) in clusters.iter().enumerate() {
        cluster_of.extend(members.iter().map(|&id| (id, index)));
    }
    let is_dropped = |graph: &Graph, hub: NodeId, awaited: NodeId| {
        graph[awaited].is("Const") && cluster_of.get(&awaited).is_some_and(|own| cluster_of.get(&hub) != Some(own))
    };
    for hub in graph.ids().filter(|&id| is_hub(graph, id)).collect_vec() {
        let graph = &recorder.graph;
        let dropped: HashSet<_> = graph[hub].control_inputs().filter(|&id| is_dropped(graph, hub, id)).collect();
        if dropped.is_empty() {
            continue;
        }
        recorder.rewrite(|patch| {
            replace_controls(patch, hub, |awaited| (!dropped.contains(&awaited)).then_some(awaited));
            let (name, count) = (&patch.graph[hub].name, words::count(dropped.len(), "constant"));
            let message = format!("`{name}` no longer waits for {count}, because no such edge leaves a cluster.");
            Remark::applied(&codes::CONTROLS_DROPPED, hub, message)
        })?;
    }
    Ok(())
}

/// Call it after encapsulating the last cluster.
pub fn drop_repeated_controls(recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let clusters: HashSet<_> = graph.outlined().iter().map(|function| function.node).collect();
    let repeats_cluster = |id: NodeId| !graph[id].control_inputs().filter(|id| clusters.contains(id)).all_unique();
    for hub in graph.ids().filter(|&id| is_hub(graph, id) && repeats_cluster(id)).collect_vec() {
        recorder.rewrite(|patch| {
            replace_controls(patch, hub, Some);
            let name = &patch.graph[hub].name;
            let message = format!("`{name}` waited for several members of a cluster, and now names each cluster once.");
            Remark::applied(&codes::CONTROLS_DROPPED, hub, message)
        })?;
    }
    Ok(())
}

/// A control input goes if `replacement` gives `None` for it, or a node that it gave before.
fn replace_controls(patch: &mut Patch, id: NodeId, replacement: impl Fn(NodeId) -> Option<NodeId>) {
    let node = &patch.graph[id];
    let controls = node.control_inputs().filter_map(replacement).unique().map(NodeId::control);
    patch.set_op(id, node.op.clone(), node.data_inputs().iter().copied().chain(controls).collect());
}
