//! The permutation of a `Transpose`, and whether the node copies any data.

use foldhash::HashMap;

use super::activity::Activity;
use crate::engine::{
    infer::{State, calls},
    ir::{Graph, NodeId, Output, Permutation, Roles, Shape, SharedConstant},
};

/// The order of the axes whose size is not 1. Two orders of a tensor that agree in this differ only by a reshape, which
/// copies nothing.
pub fn order_in_memory(order: Permutation, shape: &Shape) -> Permutation {
    order.among(|axis| shape.dim(axis) != 1)
}

/// The tensor that gives a `Transpose` its permutation, and whether that tensor is inverted first, as in a gradient.
pub fn permutation_source(graph: &Graph, transpose: NodeId) -> Option<(Output, bool)> {
    let permutation = graph[transpose].input(1)?;
    let producer = &graph[permutation.node];
    if producer.is("InvertPermutation")
        && let Some(source) = producer.input(0)
    {
        return Some((source, true));
    }
    Some((permutation, false))
}

/// The permutation of a `Transpose`, if it is a valid constant.
pub fn permutation_of(graph: &Graph, transpose: NodeId) -> Option<Permutation> {
    let (source, is_inverted) = permutation_source(graph, transpose)?;
    let constant = graph.constant_behind(source.node)?;
    if constant.shape.rank() != Some(1) {
        return None;
    }
    let order = Permutation::new(&constant.ints(Permutation::MAX_RANK as i64)?)?;
    Some(if is_inverted { order.inverse() } else { order })
}

/// Every `Transpose`, and whether it copies anything. It does not if it is unneeded, on a constant, or a mere reshape.
pub fn transposes(state: &State, roles: &Roles) -> Vec<(NodeId, bool)> {
    let graph = &state.graph;
    // A transpose that has moved into a cluster still runs.
    let cluster_members = graph.outlined().iter().flat_map(|function| function.members.iter().copied());
    // A graph without a transpose is spared the search for the needed nodes.
    let mut activity = None;
    let mut permutations = Permutations::default();
    let mut found = Vec::new();
    for id in calls::running(graph, roles).chain(cluster_members).filter(|&id| graph[id].is("Transpose")) {
        let activity = activity.get_or_insert_with(|| Activity::new(graph, roles));
        let is_in_cluster = !graph.contains(id);
        let runs = is_in_cluster || activity.is_needed(id);
        found.push((id, runs && !is_mere_reshape(state, id, &mut permutations) && !activity.is_constant(id)));
    }
    found
}

/// Remembers the permutations that many transposes share.
#[derive(Default)]
struct Permutations(HashMap<SharedConstant, Option<Permutation>>);

impl Permutations {
    fn of(&mut self, graph: &Graph, transpose: NodeId) -> Option<Permutation> {
        match graph[graph[transpose].input(1)?.node].shared_constant() {
            Some(constant) => *self.0.entry(constant).or_insert_with(|| permutation_of(graph, transpose)),
            None => permutation_of(graph, transpose),
        }
    }
}

fn is_mere_reshape(State { graph, shapes }: &State, transpose: NodeId, permutations: &mut Permutations) -> bool {
    match (permutations.of(graph, transpose), graph[transpose].input(0)) {
        (Some(order), Some(input)) => order_in_memory(order, &shapes[input].shape).is_identity(),
        _ => false,
    }
}
