//! Under which key the checkpoint has each variable. The saver's own nodes say so: a `RestoreV2` lists the keys, and
//! each of its outputs is assigned to a variable.

use foldhash::HashMap;
use itertools::Itertools;

use crate::engine::{
    infer::calls::calls_of,
    ir::{Extents, Graph, Library, Model, NodeId, Output, ResourceName, ancestors},
};

#[derive(Clone, Debug)]
pub struct Key {
    pub name: String,
    /// A partitioned variable is a part of what is stored.
    pub extents: Extents,
}

#[derive(Default)]
pub struct Keys {
    pub by_node: HashMap<NodeId, Key>,
    /// For another node of a variable than the one that the saver restores.
    pub by_name: HashMap<ResourceName, Key>,
}

/// Empty if the graph has no saver.
pub fn of_variables(Model { graph, library, meta, .. }: &Model) -> Keys {
    // Other restores may start a variable from another model's checkpoint.
    let restore = meta.saver.as_ref().and_then(|saver| graph.find(&saver.restore));
    let needed = restore.map(|restore| ancestors(graph, [restore.node]));
    let nodes = graph.ids().filter(|id| needed.as_ref().is_none_or(|needed| needed[id.index()]));
    let mut keys = Keys::default();
    for (id, key) in restored(graph, library, nodes, &mut HashMap::default()) {
        if let Some(name) = ResourceName::of(&graph[id]) {
            keys.by_name.insert(name, key.clone());
        }
        keys.by_node.insert(id, key);
    }
    keys
}

type Restored = Vec<(NodeId, Key)>;

/// `known` has the answers for functions, whose variables are their arguments.
fn restored<'a>(
    graph: &'a Graph,
    library: &'a Library,
    nodes: impl Iterator<Item = NodeId>,
    known: &mut HashMap<&'a str, Restored>,
) -> Restored {
    const MAX_FUNCTIONS: usize = 64;
    let (mut found, mut lists) = (Vec::new(), HashMap::default());
    for node in nodes.map(|id| &graph[id]) {
        if let ("Assign" | "AssignVariableOp", &[variable, value]) = (node.op.name(), node.data_inputs()) {
            let value = behind_identities(graph, value);
            let keys = lists.entry(value.node).or_insert_with(|| keys_of(graph, value.node).unwrap_or_default());
            found.extend(keys.get(value.port()).map(|key| (behind_identities(graph, variable).node, key.clone())));
        }
        for call in calls_of(node).into_iter().filter(|call| call.is_plain()) {
            let function = library
                .get(call.function)
                .filter(|function| function.may_mention("RestoreV2") || function.may_mention("restore"));
            let Some(body) = function.and_then(|function| library.body(function)) else { continue };
            if !known.contains_key(call.function) && known.len() < MAX_FUNCTIONS {
                known.insert(call.function, Vec::new());
                let inside = restored(&body.graph, library, body.graph.ids(), known);
                known.insert(
                    call.function,
                    inside
                        .into_iter()
                        .filter(|(id, _)| id.index() < body.arguments.len())
                        .unique_by(|(id, _)| *id)
                        .collect(),
                );
            }
            let passed = |(argument, key): &(NodeId, Key)| {
                Some((behind_identities(graph, node.input(argument.index())?).node, key.clone()))
            };
            found.extend(known.get(call.function).into_iter().flatten().filter_map(passed));
        }
    }
    found
}

fn behind_identities(graph: &Graph, tensor: Output) -> Output {
    let above = |tensor: &Output| graph[tensor.node].input(0).filter(|_| graph[tensor.node].is("Identity"));
    std::iter::successors(Some(tensor), above).take(8).last().unwrap_or(tensor)
}

fn keys_of(graph: &Graph, restore: NodeId) -> Option<Vec<Key>> {
    let node = Some(&graph[restore]).filter(|node| matches!(node.op.name(), "RestoreV2" | "RestoreSlice"))?;
    let strings = |index| graph.constant_behind(node.input(index)?.node)?.strings();
    let key = |(name, part): (&[u8], &[u8])| {
        Some(Key { name: str::from_utf8(name).ok()?.to_owned(), extents: parse_extents(str::from_utf8(part).ok()?)? })
    };
    strings(1)?.into_iter().zip(strings(2)?).map(key).collect()
}

/// `10 4 5,5:-` is rows 5 to 10 of a 10×4 tensor.
fn parse_extents(spelled: &str) -> Option<Extents> {
    let extent = |part: &str| match part.split_once(',') {
        None => (part == "-").then_some(None),
        Some((start, length)) => {
            let start: i64 = start.parse().ok()?;
            Some(Some(start..start.checked_add(length.parse().ok()?)?))
        }
    };
    spelled.split_whitespace().last().into_iter().flat_map(|parts| parts.split(':')).map(extent).collect()
}
