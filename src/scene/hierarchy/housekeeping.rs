//! Finds the nodes that save, initialize or log a model, and do not compute it. They touch every variable, so if they
//! were drawn in their own scopes, their edges would hide the rest.

use crate::engine::ir::{Graph, Node, NodeId, Output};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Housekeeping {
    Savers,
    Initializers,
    Summaries,
    /// Only an overview has this class.
    Unneeded,
}

impl Housekeeping {
    pub fn title(self) -> &'static str {
        match self {
            Self::Savers => "Saving and restoring",
            Self::Initializers => "Initializers",
            Self::Summaries => "Summaries",
            Self::Unneeded => "Removed or not needed",
        }
    }
}

/// Whether a node brings in something that the graph does not make itself.
fn is_source(node: &Node) -> bool {
    let op = node.op.name();
    let has_state = node.op.signature().is_none_or(|op| op.is_stateful);
    let is_input = op == "_Arg" || (op.starts_with("Placeholder") && op != "PlaceholderWithDefault");
    let makes_initial_values = op.contains("Random") || op == "TruncatedNormal" || op.starts_with("Restore");
    is_input || (has_state && !makes_initial_values)
}

fn of_op(node: &Node) -> Option<Housekeeping> {
    match node.op.name() {
        "Save" | "SaveV2" | "SaveSlices" | "Restore" | "RestoreV2" | "RestoreSlice" | "MergeV2Checkpoints"
        | "ShardedFilename" => Some(Housekeeping::Savers),
        "VarIsInitializedOp" | "IsVariableInitialized" => Some(Housekeeping::Initializers),
        op if op.starts_with("InitializeTable") => Some(Housekeeping::Initializers),
        op if op.contains("Summary") => Some(Housekeeping::Summaries),
        _ => None,
    }
}

/// By node: the housekeeping that it is part of, if any. `order` is topological.
pub fn classify(graph: &Graph, order: &[NodeId]) -> Vec<Option<Housekeeping>> {
    let mut classes = vec![None; graph.id_bound()];
    // By node: whether it depends on an input or a variable.
    let mut has_data = vec![false; graph.id_bound()];
    for &id in order {
        let node = &graph[id];
        has_data[id.index()] = is_source(node) || node.data_inputs().iter().any(|input| has_data[input.node.index()]);
        classes[id.index()] = of_op(node)
            .or_else(|| of_assignment(node, &classes, &has_data))
            .or_else(|| of_inputs(node, &classes, &has_data));
    }
    // A node that only housekeeping reads is housekeeping too, unless it computes on the model's data.
    for &id in order.iter().rev() {
        let only_reads = matches!(graph[id].op.name(), "ReadVariableOp" | "Identity");
        if classes[id.index()].is_none() && (only_reads || !has_data[id.index()]) {
            classes[id.index()] = first_if_all(graph.readers(id).iter().map(|reader| classes[reader.node.index()]));
        }
    }
    classes
}

/// An assignment restores a variable if its value is restored, and initializes it if the value depends on no data.
fn of_assignment(node: &Node, classes: &[Option<Housekeeping>], has_data: &[bool]) -> Option<Housekeeping> {
    if !node.is("Assign") && !node.is("AssignVariableOp") {
        return None;
    }
    let value = node.input(1)?.node.index();
    match classes[value] {
        None if !has_data[value] => Some(Housekeeping::Initializers),
        class => class,
    }
}

/// A node is housekeeping if all its inputs are, apart from plain constants.
fn of_inputs(node: &Node, classes: &[Option<Housekeeping>], has_data: &[bool]) -> Option<Housekeeping> {
    let counts =
        |input: &&Output| input.is_control() || has_data[input.node.index()] || classes[input.node.index()].is_some();
    first_if_all(node.inputs().iter().filter(counts).map(|input| classes[input.node.index()]))
}

/// The class of the first node, if all the nodes are housekeeping.
fn first_if_all(mut classes: impl Iterator<Item = Option<Housekeeping>>) -> Option<Housekeeping> {
    let first = classes.next()??;
    if classes.all(|class| class.is_some()) { Some(first) } else { None }
}
