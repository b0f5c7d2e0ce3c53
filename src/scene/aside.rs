//! Finds the nodes that keep a model rather than compute it. They touch every variable, so in place they hide the rest.

use crate::engine::ir::{Graph, Node, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aside {
    Savers,
    Initializers,
    Summaries,
}

impl Aside {
    pub fn title(self) -> &'static str {
        match self {
            Self::Savers => "Saving and restoring",
            Self::Initializers => "Initializers",
            Self::Summaries => "Summaries",
        }
    }
}

/// Whether it brings in something that the graph does not make itself.
fn is_source(node: &Node) -> bool {
    let op = node.op.name();
    let has_state = node.op.signature().is_none_or(|op| op.is_stateful);
    op.starts_with("Placeholder") && !node.is("PlaceholderWithDefault")
        || op == "_Arg"
        || has_state && !op.contains("Random") && op != "TruncatedNormal" && !op.starts_with("Restore")
}

fn by_op(node: &Node) -> Option<Aside> {
    match node.op.name() {
        "Save" | "SaveV2" | "SaveSlices" | "Restore" | "RestoreV2" | "RestoreSlice" | "MergeV2Checkpoints"
        | "ShardedFilename" => Some(Aside::Savers),
        "VarIsInitializedOp" | "IsVariableInitialized" => Some(Aside::Initializers),
        op if op.starts_with("InitializeTable") => Some(Aside::Initializers),
        op if op.contains("Summary") => Some(Aside::Summaries),
        _ => None,
    }
}

/// By node. `order` is topological.
pub fn classify(graph: &Graph, order: &[NodeId]) -> Vec<Option<Aside>> {
    let mut asides = vec![None; graph.id_bound()];
    let mut has_data = vec![false; graph.id_bound()];
    for &id in order {
        let node = &graph[id];
        has_data[id.index()] = is_source(node) || node.data_inputs().iter().any(|input| has_data[input.node.index()]);
        let assigned = node.input(1).filter(|_| node.is("Assign") || node.is("AssignVariableOp"));
        let first_value = assigned.and_then(|value| {
            asides[value.node.index()].or((!has_data[value.node.index()]).then_some(Aside::Initializers))
        });
        let mut inputs = node
            .inputs()
            .iter()
            .filter(|input| input.is_control() || has_data[input.node.index()] || asides[input.node.index()].is_some())
            .map(|input| asides[input.node.index()]);
        let inherited = inputs.next().flatten().filter(|_| inputs.all(|aside| aside.is_some()));
        asides[id.index()] = by_op(node).or(first_value).or(inherited);
    }
    // What only they read goes with them, unless it is a computation on the model's data.
    for &id in order.iter().rev() {
        let is_read_out = matches!(graph[id].op.name(), "ReadVariableOp" | "Identity");
        let mut readers = graph.readers(id).iter().map(|reader| asides[reader.node.index()]);
        if asides[id.index()].is_none() && (is_read_out || !has_data[id.index()]) {
            asides[id.index()] = readers.next().flatten().filter(|_| readers.all(|aside| aside.is_some()));
        }
    }
    asides
}
