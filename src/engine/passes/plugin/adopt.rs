//! Turns the graph into a plugin's result, one rewrite for each group of differences.

use std::sync::{LazyLock, Mutex, PoisonError};

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    Item, codes,
    steps::{Pair, Sides, contradicts, device_of, differing_attrs, present},
};
use crate::engine::{
    graph::{AttrBuf, Graph, Input, Inputs, NodeId},
    model::Model,
    roles::Roles,
    shapes::{View, infer, label_layouts},
    trace::{Halt, Patch, Recorder, Remark, State},
    words,
};

/// Returns the number of rewrites.
pub fn adopt(name: &str, result: &Model, item: &Item, recorder: &mut Recorder) -> Result<usize, Halt> {
    let roles =
        Roles::new(result, &item.config()).map_err(|cause| Halt::Failed(format!("its result is broken: {cause}")))?;
    let mut shapes = infer(result, &result.graph, &roles, View::Declared).shapes;
    label_layouts(&result.graph, &roles, &mut shapes);
    let after = &State { graph: result.graph.clone(), shapes };
    // In a graph that has devices throughout, the default one is a real one.
    let has_unplaced = recorder.graph.ids().any(|id| recorder.graph[id].device.is_empty());
    let default_device = item.default_device.as_deref().filter(|_| has_unplaced);
    let groups = Sides { before: recorder, after, default_device }.groups();
    for group in &groups {
        recorder.rewrite(|patch| {
            let message = describe(name, group, &patch.graph, &after.graph);
            let nodes = apply(patch, group, after, default_device);
            Remark::applied(&codes::REWROTE, nodes, message)
        })?;
    }
    Ok(groups.len())
}

/// Edits take their keys for good. Each distinct key is stored once.
fn lasting(key: &str) -> &'static str {
    static KEYS: LazyLock<Mutex<HashSet<&'static str>>> = LazyLock::new(Mutex::default);
    let mut keys = KEYS.lock().unwrap_or_else(PoisonError::into_inner);
    let key = keys.get(key).copied().unwrap_or_else(|| Box::leak(key.into()));
    keys.insert(key);
    key
}

/// The inputs of a node of `after`, as far as `graph` has them.
fn inputs_in(graph: &Graph, after: &Graph, id: NodeId) -> Inputs {
    after[id].inputs().iter().filter_map(|input| Some(input.of(present(graph, &after[input.node].name)?))).collect()
}

/// Returns the group's nodes: the changed ones, the added ones, and the removed ones.
fn apply(patch: &mut Patch, group: &[Pair], after: &State, default_device: Option<&str>) -> Vec<NodeId> {
    let mut nodes = Vec::new();
    for (before, id) in group.iter().filter_map(|pair| Some((pair.before, pair.after?))) {
        let own = before.unwrap_or_else(|| {
            let mut node = after.graph[id].rewired(inputs_in(&patch.graph, &after.graph, id));
            node.device = device_of(&after.graph[id], None, default_device).into();
            patch.add_with_outputs(node, after.shapes.outputs(id).iter().cloned())
        });
        nodes.push((before.is_none(), own, id));
    }
    // Only now is the far end of each loop's back edge there.
    for &(_, own, id) in &nodes {
        let (node, inputs) = (&after.graph[id], inputs_in(&patch.graph, &after.graph, id));
        let old = patch.graph[own].clone();
        if old.op.name() != node.op.name()
            || old.inputs().len() != inputs.len()
            || old.data_inputs().len() != node.data_inputs().len()
        {
            patch.set_op(own, node.op.clone(), inputs);
        } else {
            let moved = inputs.into_iter().enumerate().filter(|&(index, source)| old.inputs()[index] != source);
            moved.for_each(|(index, source)| patch.rewire(Input::new(own, index), source));
        }
        patch.set_device(own, device_of(node, Some(&old), default_device).into());
        for key in differing_attrs(&patch.graph[own], node).map(lasting).collect_vec() {
            patch.set_attr(own, key, node.own_attr(key).map(AttrBuf::from));
        }
        for (port, tensor) in after.shapes.outputs(id).iter().enumerate() {
            if patch.shapes.outputs(own).get(port).is_none_or(|old| contradicts(old, tensor)) {
                patch.set_tensor(own.output(port), tensor.clone());
            }
        }
    }
    let removed = group.iter().filter(|pair| pair.after.is_none()).filter_map(|pair| pair.before).collect_vec();
    removed.iter().for_each(|&id| patch.remove(id));
    nodes.sort_by_key(|&(is_added, ..)| is_added);
    nodes.into_iter().map(|(_, own, _)| own).chain(removed).collect()
}

fn describe(plugin: &str, group: &[Pair], before: &Graph, after: &Graph) -> String {
    const NAMED: usize = 3;
    let clause = |pair: &Pair| match (pair.before.map(|id| &before[id]), pair.after.map(|id| &after[id])) {
        (Some(old), Some(new)) if old.op.name() != new.op.name() => {
            Some((0, "turned", format!("`{}` from {} into {}", old.name, old.op, new.op)))
        }
        (None, Some(new)) => Some((1, "added", format!("the {} `{}`", new.op, new.name))),
        (Some(old), None) => Some((2, "removed", format!("the {} `{}`", old.op, old.name))),
        (old, new) => {
            let keys = differing_attrs(old?, new?).join(", ");
            Some((
                3,
                "changed",
                if keys.is_empty() { format!("`{}`", old?.name) } else { format!("`{}` ({keys})", old?.name) },
            ))
        }
    };
    let kinds = group.iter().filter_map(clause).sorted_by_key(|&(rank, ..)| rank).chunk_by(|&(_, verb, _)| verb);
    let clauses = kinds
        .into_iter()
        .map(|(verb, objects)| format!("{verb} {}", words::first_of(objects.map(|(.., object)| object), NAMED)));
    format!("{plugin} {}.", clauses.format("; "))
}
