//! Finds the nodes that get no box of their own, and the box that each of them sits in.

use super::wire::Wire;
use crate::{
    engine::{
        infer::State,
        ir::{DType, Graph, Input, NodeId, Roles},
    },
    scene::{groups::Groups, hierarchy::Hierarchy},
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
/// freezing leaves. So does a variable that is only read or passed, and in a large graph every variable.
pub fn hosts(
    state: &State,
    roles: &Roles,
    groups: &Groups,
    tree: &Hierarchy,
    order: &[NodeId],
    wires: &[Wire],
) -> Vec<Option<NodeId>> {
    let graph = &state.graph;
    let consumers = first_consumers(graph, groups, tree, wires);
    let mut is_hosted = vec![false; graph.id_bound()];
    for &id in order {
        let node = &graph[id];
        let forwards_hosted = matches!(node.op.name(), "Identity" | "ReadVariableOp")
            && matches!(node.data_inputs(), [only] if is_hosted[only.node.index()]);
        let is_weight = node.op.is_variable() && (tree.is_large || is_only_read(graph, id));
        let is_parameter = node.is("Const") || is_weight || is_passed_variable(state, id) || forwards_hosted;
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

fn is_only_read(graph: &Graph, variable: NodeId) -> bool {
    let only_reads = |op: &str| matches!(op, "ReadVariableOp" | "StatefulPartitionedCall" | "VarIsInitializedOp");
    graph[variable].is("VarHandleOp")
        && graph.data_readers(variable).all(|reader| only_reads(graph[reader.node].op.name()))
}

/// By node: its first data consumer. For a member of a cluster, only the consumers in that cluster count. A weight
/// belongs with the layer that computes with it, and not with what saves, updates or passes it.
fn first_consumers(graph: &Graph, groups: &Groups, tree: &Hierarchy, wires: &[Wire]) -> Vec<Option<NodeId>> {
    let mut consumers = vec![None; graph.id_bound()];
    let is_aside = |wire: &&Wire| {
        let (producer, consumer) = (&graph[wire.from.node], &graph[wire.to.node]);
        let may_be_weight = producer.op.is_variable() || matches!(producer.op.name(), "Identity" | "ReadVariableOp");
        let only_passes = |reader: Input| graph[reader.node].is("StatefulPartitionedCall");
        let reads_to_pass = consumer.is("ReadVariableOp") && graph.data_readers(wire.to.node).any(only_passes);
        may_be_weight
            && (!wire.life.outlasts_phase()
                || reads_to_pass
                || consumer.is("StatefulPartitionedCall")
                || consumer.op.name().starts_with("Assign")
                || tree.housekeeping_of(graph, wire.to.node).is_some())
    };
    let (aside, direct): (Vec<_>, Vec<_>) = wires.iter().filter(|wire| !wire.from.is_control()).partition(is_aside);
    for wire in direct.into_iter().chain(aside) {
        let (producer, consumer) = (wire.from.node, wire.to.node);
        let leaves_cluster =
            groups.node_holding(producer).is_some_and(|own| groups.node_holding(consumer) != Some(own));
        if !leaves_cluster {
            consumers[producer.index()].get_or_insert(consumer);
        }
    }
    consumers
}
