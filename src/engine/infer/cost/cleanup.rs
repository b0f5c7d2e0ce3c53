//! The transposes that Grappler's later passes remove.
//!
//! After its layout pass, Grappler bypasses `Identity` nodes, merges equal nodes, and cancels a transpose against an
//! inverse one right above it. It composes no other pair, and moves no transpose.

use foldhash::{HashMap, HashSet};

use super::permutation_of;
use crate::engine::{
    infer::calls,
    ir::{Graph, NodeId, Output, Permutation, Roles, sorted_in},
};

/// The transposes that still run once all of Grappler has run.
pub fn surviving_transposes(graph: &Graph, roles: &Roles) -> HashSet<NodeId> {
    let is_needed = roles.needed(graph);
    let bodies = calls::reached(graph, roles).into_iter().map(|(body, _)| Some(body));
    // For a node that goes: the tensor that its readers get.
    let mut forwarded: HashMap<NodeId, Output> = HashMap::default();
    // For a transpose that is not forwarded: what it reads by then, and its permutation.
    let mut kept: HashMap<NodeId, (Output, Permutation)> = HashMap::default();
    let mut first_of_kind = HashMap::default();
    let mut waiting = Vec::new();

    for id in [None].into_iter().chain(bodies).flat_map(|body| sorted_in(graph, body).order) {
        let node = &graph[id];
        let resolved = |tensor: Output| forwarded.get(&tensor.node).copied().unwrap_or(tensor);
        let may_go = roles.of(id).is_none() && node.control_inputs().len() == 0;
        let order = if node.is("Transpose") { permutation_of(graph, id) } else { None };
        match (node.input(0).map(resolved), order) {
            (Some(source), None) if may_go && node.is("Identity") => {
                forwarded.insert(id, source);
            }
            (Some(source), Some(order)) if may_go => {
                let replacement = match kept.get(&source.node) {
                    _ if order.is_identity() => source,
                    Some(&(above, earlier)) if earlier.inverse() == order => above,
                    _ => *first_of_kind.entry((source, order)).or_insert(id.output(0)),
                };
                if replacement.node == id {
                    kept.insert(id, (source, order));
                } else {
                    forwarded.insert(id, replacement);
                }
            }
            _ if is_needed[id.index()] || graph.body_of(id).is_some() => {
                waiting.push(id);
                waiting.extend(node.data_inputs().iter().map(|&input| resolved(input).node));
            }
            _ => {}
        }
    }

    let mut surviving = HashSet::default();
    while let Some(id) = waiting.pop() {
        if graph[id].is("Transpose")
            && surviving.insert(id)
            && let Some((source, _)) = kept.get(&id)
        {
            waiting.push(source.node);
        }
    }
    surviving
}
