//! Finds the key under which the checkpoint has each variable. The saver's own nodes say so: a `RestoreV2` lists the
//! keys, and each of its outputs is assigned to a variable.

use foldhash::HashMap;
use itertools::Itertools;

use crate::engine::{
    infer::calls::calls_of,
    ir::{Extents, Graph, Library, Model, Node, NodeId, Output, ResourceName, ancestors},
};

/// The most functions that are searched for restores. The limit also bounds the depth of the recursion.
const MAX_FUNCTIONS: usize = 64;
/// The most `Identity` nodes that are skipped on the way to a variable or a restore.
const MAX_IDENTITIES: usize = 7;

#[derive(Clone, Debug)]
pub struct CheckpointKey {
    pub name: String,
    /// The part of the stored tensor that a partitioned variable is.
    pub extents: Extents,
}

/// Empty if the graph has no saver.
#[derive(Default)]
pub struct CheckpointKeys {
    by_node: HashMap<NodeId, CheckpointKey>,
    /// For a node that stands for the same variable as the node that the saver restores.
    by_name: HashMap<ResourceName, CheckpointKey>,
}

impl CheckpointKeys {
    pub fn from_saver(Model { graph, library, meta, .. }: &Model) -> Self {
        // Only the saver's restores count, if the model names a saver. Others may read another model's checkpoint.
        let restore_op = meta.saver.as_ref().and_then(|saver| graph.find(&saver.restore));
        let is_of_saver = restore_op.map(|restore_op| ancestors(graph, [restore_op.node]));
        let nodes = graph.ids().filter(|id| is_of_saver.as_ref().is_none_or(|is_of_saver| is_of_saver[id.index()]));

        let mut search = RestoreSearch { library, by_function: HashMap::default() };
        let mut keys = Self::default();
        for (id, key) in search.restored_by(graph, nodes) {
            if let Some(name) = ResourceName::of(&graph[id]) {
                keys.by_name.insert(name, key.clone());
            }
            keys.by_node.insert(id, key);
        }
        keys
    }

    pub fn of(&self, graph: &Graph, variable: NodeId, name: Option<&ResourceName>) -> Option<CheckpointKey> {
        // A graph without a saver is matched to its checkpoint by the names of its nodes.
        if self.by_node.is_empty() {
            return Some(CheckpointKey { name: graph[variable].name.to_string(), extents: Extents::new() });
        }
        self.by_node.get(&variable).or_else(|| self.by_name.get(name?)).cloned()
    }
}

/// Variables, each with the key that it is restored from.
type Restored = Vec<(NodeId, CheckpointKey)>;

struct RestoreSearch<'a> {
    library: &'a Library,
    /// The arguments that each function restores.
    by_function: HashMap<&'a str, Restored>,
}

impl<'a> RestoreSearch<'a> {
    fn restored_by(&mut self, graph: &'a Graph, nodes: impl Iterator<Item = NodeId>) -> Restored {
        let mut restored = Vec::new();
        let mut keys_by_restore: HashMap<NodeId, Vec<CheckpointKey>> = HashMap::default();
        for node in nodes.map(|id| &graph[id]) {
            if let ("Assign" | "AssignVariableOp", &[variable, value]) = (node.op.name(), node.data_inputs()) {
                let value = behind_identities(graph, value);
                let keys = keys_by_restore
                    .entry(value.node)
                    .or_insert_with(|| keys_read_by(graph, value.node).unwrap_or_default());
                if let Some(key) = keys.get(value.port()) {
                    restored.push((behind_identities(graph, variable).node, key.clone()));
                }
            }
            self.add_restored_by_calls(graph, node, &mut restored);
        }
        restored
    }

    fn add_restored_by_calls(&mut self, graph: &Graph, node: &'a Node, restored: &mut Restored) {
        for call in calls_of(node).into_iter().filter(|call| call.is_plain()) {
            self.search_function(call.function);
            let Some(arguments) = self.by_function.get(call.function) else { continue };
            for (argument, key) in arguments {
                // The first nodes of a body are its arguments, so an argument's id is the index of the caller's input.
                if let Some(variable) = node.input(argument.index()) {
                    restored.push((behind_identities(graph, variable).node, key.clone()));
                }
            }
        }
    }

    /// Enters the function in `by_function`, if it may restore anything and is not there yet.
    fn search_function(&mut self, name: &'a str) {
        if self.by_function.contains_key(name) || self.by_function.len() >= MAX_FUNCTIONS {
            return;
        }
        let Some(function) = self.library.get(name) else { return };
        if !function.may_mention("RestoreV2") && !function.may_mention("restore") {
            return;
        }
        let Some(body) = self.library.body(function) else { return };

        // A function that calls itself finds this empty answer.
        self.by_function.insert(name, Vec::new());
        let restored = self.restored_by(&body.graph, body.graph.ids());
        let arguments = restored.into_iter().filter(|(id, _)| id.index() < body.arguments.len());
        self.by_function.insert(name, arguments.unique_by(|(id, _)| *id).collect());
    }
}

fn behind_identities(graph: &Graph, mut tensor: Output) -> Output {
    for _ in 0..MAX_IDENTITIES {
        let producer = &graph[tensor.node];
        match producer.input(0) {
            Some(input) if producer.is("Identity") => tensor = input,
            _ => break,
        }
    }
    tensor
}

/// The key of each output, if the node is a restore with constant keys.
fn keys_read_by(graph: &Graph, id: NodeId) -> Option<Vec<CheckpointKey>> {
    let node = &graph[id];
    if !matches!(node.op.name(), "RestoreV2" | "RestoreSlice") {
        return None;
    }
    let strings_at = |index| graph.constant_behind(node.input(index)?.node)?.strings();
    let names = strings_at(1)?;
    let slices = strings_at(2)?;

    let mut keys = Vec::new();
    for (name, slice) in names.into_iter().zip(slices) {
        let name = str::from_utf8(name).ok()?.to_owned();
        keys.push(CheckpointKey { name, extents: parse_extents(str::from_utf8(slice).ok()?)? });
    }
    Some(keys)
}

/// `10 4 5,5:-` is rows 5 to 10 of a 10×4 tensor, and an empty string is a whole tensor.
fn parse_extents(shape_and_slice: &str) -> Option<Extents> {
    let mut extents = Extents::new();
    let Some(slice) = shape_and_slice.split_whitespace().last() else { return Some(extents) };
    for axis in slice.split(':') {
        if axis == "-" {
            extents.push(None);
            continue;
        }
        let (start, length) = axis.split_once(',')?;
        let start: i64 = start.parse().ok()?;
        let end = start.checked_add(length.parse().ok()?)?;
        extents.push(Some(start..end));
    }
    Some(extents)
}
