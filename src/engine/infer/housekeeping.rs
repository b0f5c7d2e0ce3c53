//! Finds the nodes that save, initialize, log or train a model, and do not compute its result. They touch every
//! variable, so if they were drawn in their own scopes, their edges would hide the rest.

use crate::engine::ir::{Graph, Node, NodeId, Output, runtime_names::without_counter};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Housekeeping {
    Savers,
    Initializers,
    Summaries,
    /// The gradients, the optimizer, and all that only they need.
    Training,
    /// What follows from the weights alone and is not read, such as a regularizer.
    Unused,
    /// Only an overview has this class.
    Unneeded,
}

impl Housekeeping {
    pub fn title(self) -> &'static str {
        match self {
            Self::Savers => "Saving and restoring",
            Self::Initializers => "Initializers",
            Self::Summaries => "Summaries",
            Self::Training => "Gradients and optimizer",
            Self::Unused => "Unused by the network",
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

/// Whether the node writes a checkpoint or reads one.
pub fn saves(node: &Node) -> bool {
    of_op(node) == Some(Housekeeping::Savers)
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
    set_training_aside(graph, order, &has_data, &mut classes);
    set_unused_aside(graph, order, &mut classes);
    classes
}

fn is_gradient(node: &Node) -> bool {
    let mut scopes = node.name.rsplit('/').skip(1);
    scopes.any(|scope| scope == "gradient_tape" || without_counter(scope) == "gradients")
}

fn is_update(node: &Node) -> bool {
    let op = node.op.name();
    let kind = op.strip_prefix("Resource").unwrap_or(op);
    kind.starts_with("Apply") || kind.starts_with("SparseApply")
}

/// A graph that only computes gradients, as for a saliency map, has them for its result.
fn set_training_aside(graph: &Graph, order: &[NodeId], has_data: &[bool], classes: &mut [Option<Housekeeping>]) {
    let mut trains = vec![false; graph.id_bound()];
    for &id in order {
        let node = &graph[id];
        // A forward loop waits for the nodes that keep its values for the gradients, and is no part of them.
        let only_waits = node.data_inputs().iter().all(|input| !has_data[input.node.index()])
            || node.op.name().starts_with("Assign");
        let counts = |input: &&Output| !input.is_control() || only_waits;
        let follows = node.inputs().iter().filter(counts).any(|input| trains[input.node.index()]);
        trains[id.index()] = follows || is_gradient(node) || is_update(node);
    }
    let writes =
        |&id: &NodeId| trains[id.index()] && (is_update(&graph[id]) || graph[id].op.name().starts_with("Assign"));
    if order.iter().any(writes) {
        for &id in order.iter().filter(|id| trains[id.index()]) {
            classes[id.index()].get_or_insert(Housekeeping::Training);
        }
    }
}

/// By node: whether it depends on something from outside other than a variable. Random numbers count as that, unless
/// they are housekeeping.
pub fn depends_on_input(graph: &Graph, order: &[NodeId], classes: &[Option<Housekeeping>]) -> Vec<bool> {
    let mut depends = vec![false; graph.id_bound()];
    for &id in order {
        let node = &graph[id];
        let op = node.op.name();
        let is_on_variable =
            op.contains("Variable") || op.starts_with("Var") || op.starts_with("Resource") || op.starts_with("Assign");
        let brings_data =
            (is_source(node) && !is_on_variable) || op.contains("Random") || op == "PlaceholderWithDefault";
        depends[id.index()] = (brings_data && classes[id.index()].is_none())
            || node.data_inputs().iter().any(|input| depends[input.node.index()]);
    }
    depends
}

/// Beside a network that has inputs, what takes no input and is only read by housekeeping is housekeeping too.
fn set_unused_aside(graph: &Graph, order: &[NodeId], classes: &mut [Option<Housekeeping>]) {
    const SMALLEST_NETWORK: usize = 10;
    let has_input = depends_on_input(graph, order, classes);
    if order.iter().filter(|id| has_input[id.index()] && classes[id.index()].is_none()).count() < SMALLEST_NETWORK {
        return;
    }
    for &id in order.iter().rev() {
        let node = &graph[id];
        // A learning rate may be fed, and a group of updates has no data inputs.
        let is_bare_input = node.op.name().starts_with("Placeholder") && !graph.readers(id).is_empty();
        let waits_for_network = node.control_inputs().any(|awaited| has_input[awaited.index()]);
        if classes[id.index()].is_some() || (has_input[id.index()] && !is_bare_input) || waits_for_network {
            continue;
        }
        let of_readers = graph.readers(id).iter().map(|reader| classes[reader.node.index()]);
        classes[id.index()] = match first_if_all(of_readers.clone()) {
            Some(_) if of_readers.clone().any(|class| class == Some(Housekeeping::Training)) => {
                Some(Housekeeping::Training)
            }
            None if graph.readers(id).is_empty() && !node.is_port() => Some(Housekeeping::Unused),
            class => class,
        };
    }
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
