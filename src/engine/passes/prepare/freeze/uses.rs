//! Who reads a variable, and who may write it. TensorFlow knows a variable by its `shared_name`, so several nodes can
//! stand for one variable.

use foldhash::HashMap;
use itertools::Itertools;

use super::handles::{HandleTracer, NeedsHandle};
use crate::engine::{
    infer::functions::nodes_below,
    ir::{Graph, Input, Model, NodeId, ResourceName},
};

/// How the nodes that run for one purpose, such as the fetches, use the variables.
pub struct VariableUses {
    /// By node of the main graph: whether it runs for that purpose.
    runs: Vec<bool>,
    /// For each variable, the running nodes that stand for it.
    handles: HashMap<ResourceName, Vec<NodeId>>,
    /// The variables that the running nodes' functions open by name, each with one such node as `function/node`.
    in_functions: HashMap<ResourceName, String>,
}

/// A node that needs more than a variable's value, and so may write the variable.
pub enum Writer {
    Node(NodeId),
    /// The `function/node` that opens the variable by name. What the function does with it is not followed.
    InFunction(String),
}

impl Writer {
    pub fn node(&self) -> Option<NodeId> {
        match self {
            Self::Node(id) => Some(*id),
            Self::InFunction(_) => None,
        }
    }
}

impl VariableUses {
    pub fn new(model: &Model, graph: &Graph, runs: Vec<bool>) -> Self {
        let running = graph.ids().filter(|id| runs[id.index()]);
        let mut handles: HashMap<ResourceName, Vec<NodeId>> = HashMap::default();
        for id in running.clone().filter(|&id| graph[id].op.is_variable()) {
            if let Some(name) = ResourceName::of(&graph[id]) {
                handles.entry(name).or_default().push(id);
            }
        }
        let mut in_functions = HashMap::default();
        for (function, node) in nodes_below(model, graph, running) {
            if let Some(name) = ResourceName::of(node) {
                in_functions.entry(name).or_insert_with(|| format!("{function}/{}", node.name));
            }
        }
        Self { runs, handles, in_functions }
    }

    /// The inputs of running nodes that read one node of a variable.
    pub fn readers(&self, graph: &Graph, variable: NodeId) -> Vec<Input> {
        let runs = |reader: &Input| self.runs.get(reader.node.index()) == Some(&true);
        graph.data_readers(variable).filter(runs).sorted().collect()
    }

    /// A running node that may write `variable`. `name` is `None` if no other node can stand for that variable.
    pub fn writer(&self, graph: &Graph, variable: NodeId, name: Option<&ResourceName>) -> Option<Writer> {
        match name {
            Some(name) => self.writer_by_name(graph, name),
            None => self.writer_through(graph, variable),
        }
    }

    pub fn writer_by_name(&self, graph: &Graph, name: &ResourceName) -> Option<Writer> {
        if let Some(node) = self.in_functions.get(name) {
            return Some(Writer::InFunction(node.clone()));
        }
        self.handles.get(name)?.iter().find_map(|&variable| self.writer_through(graph, variable))
    }

    /// A writer that gets the variable from this node.
    fn writer_through(&self, graph: &Graph, variable: NodeId) -> Option<Writer> {
        let readers = self.readers(graph, variable);
        if graph[variable].is("VarHandleOp") {
            let NeedsHandle(writer) = HandleTracer::default().follow(graph, readers, 0).err()?;
            return Some(Writer::Node(writer));
        }
        let writer = readers.into_iter().find(|&reader| graph[reader.node].takes_reference(reader.index()))?;
        Some(Writer::Node(writer.node))
    }
}
