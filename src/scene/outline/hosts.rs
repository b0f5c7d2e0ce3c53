//! Finds the nodes that get no box of their own, and the box that each of them sits in.

use super::wire::Wire;
use crate::{
    engine::{
        infer::State,
        ir::{DType, Graph, NodeId, Roles},
    },
    scene::groups::Groups,
};

/// Whether a node is a variable that is only handed on. A TensorFlow 2 model passes each variable from call to call.
pub fn is_passed_variable(State { graph, shapes }: &State, id: NodeId) -> bool {
    let readers = |id| graph.data_readers(id).map(|reader| reader.node);
    let only_passes = |id: NodeId| matches!(graph[id].op.name(), "StatefulPartitionedCall" | "VarIsInitializedOp");
    let reads_to_pass = |id: NodeId| graph[id].is("ReadVariableOp") && readers(id).all(only_passes);
    match graph[id].op.name() {
        "_Arg" => graph.body_of(id).is_some() && shapes[id.output(0)].dtype == DType::RESOURCE,
        "VarHandleOp" => readers(id).all(|reader| only_passes(reader) || reads_to_pass(reader)),
        _ => false,
    }
}

/// By node: the node whose box it sits in. A constant sits in its first consumer, also behind the Identity nodes that
/// freezing leaves. So does a passed variable.
pub fn hosts(state: &State, roles: &Roles, groups: &Groups, order: &[NodeId], wires: &[Wire]) -> Vec<Option<NodeId>> {
    let graph = &state.graph;
    let consumers = first_consumers(graph, groups, wires);
    let mut is_hosted = vec![false; graph.id_bound()];
    for &id in order {
        let node = &graph[id];
        let forwards_hosted = matches!(node.op.name(), "Identity" | "ReadVariableOp")
            && matches!(node.data_inputs(), [only] if is_hosted[only.node.index()]);
        let is_parameter = node.is("Const") || is_passed_variable(state, id) || forwards_hosted;
        is_hosted[id.index()] = is_parameter && consumers[id.index()].is_some() && !roles.is_fed(id);
    }
    let mut hosts = vec![None; graph.id_bound()];
    for &id in order.iter().rev().filter(|id| is_hosted[id.index()]) {
        hosts[id.index()] = consumers[id.index()].map(|consumer| hosts[consumer.index()].unwrap_or(consumer));
    }
    // In a cycle, a host may itself have got a host.
    let has_own_box = |host: &NodeId| hosts[host.index()].is_none();
    hosts.iter().map(|host| host.filter(has_own_box)).collect()
}

/// By node: its first data consumer. For a member of a cluster, only the consumers in that cluster count.
fn first_consumers(graph: &Graph, groups: &Groups, wires: &[Wire]) -> Vec<Option<NodeId>> {
    let mut consumers = vec![None; graph.id_bound()];
    for wire in wires.iter().filter(|wire| !wire.from.is_control()) {
        let (producer, consumer) = (wire.from.node, wire.to.node);
        let leaves_cluster =
            groups.node_holding(producer).is_some_and(|own| groups.node_holding(consumer) != Some(own));
        if !leaves_cluster {
            consumers[producer.index()].get_or_insert(consumer);
        }
    }
    consumers
}
