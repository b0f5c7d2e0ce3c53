//! Who may write a variable. TensorFlow knows a variable by its `shared_name`, so several nodes can stand for one.

use foldhash::HashMap;
use itertools::Itertools;

use super::handles::Tracer;
use crate::engine::{
    infer::functions::nodes_below,
    ir::{Graph, Input, Model, NodeId, ResourceName},
};

/// The nodes that run for one purpose, such as the fetches.
pub struct Users {
    /// By node of the graph proper.
    runs: Vec<bool>,
    /// For each variable among them, the nodes that stand for it.
    handles: HashMap<ResourceName, Vec<NodeId>>,
    /// The variables that their functions open by name, each with such a node as `function/node`.
    in_functions: HashMap<ResourceName, String>,
}

pub enum Writer {
    Node(NodeId),
    /// `function/node`, which stands for the variable and is not followed.
    InFunction(String),
}

/// By variable, those of these nodes that stand for it.
fn handles_by_name(graph: &Graph, nodes: impl Iterator<Item = NodeId>) -> HashMap<ResourceName, Vec<NodeId>> {
    let mut handles: HashMap<_, Vec<_>> = HashMap::default();
    for id in nodes.filter(|&id| graph[id].op.is_variable()) {
        if let Some(name) = ResourceName::of(&graph[id]) {
            handles.entry(name).or_default().push(id);
        }
    }
    handles
}

impl Users {
    pub fn new(model: &Model, graph: &Graph, runs: Vec<bool>) -> Self {
        let running = graph.ids().filter(|id| runs[id.index()]);
        let handles = handles_by_name(graph, running.clone());
        let mut in_functions = HashMap::default();
        for (function, node) in nodes_below(model, graph, running) {
            if let Some(name) = ResourceName::of(node) {
                in_functions.entry(name).or_insert_with(|| format!("{function}/{}", node.name));
            }
        }
        Self { runs, handles, in_functions }
    }

    /// The inputs by which they read one node of a variable.
    pub fn readers(&self, graph: &Graph, handle: NodeId) -> Vec<Input> {
        graph.data_readers(handle).filter(|reader| self.runs.get(reader.node.index()) == Some(&true)).sorted().collect()
    }

    /// One of them that needs more than the value of the variable with this name.
    pub fn writer(&self, graph: &Graph, name: &ResourceName) -> Option<Writer> {
        if let Some(node) = self.in_functions.get(name) {
            return Some(Writer::InFunction(node.clone()));
        }
        self.handles.get(name)?.iter().find_map(|&handle| self.writer_through(graph, handle))
    }

    /// [`Self::writer`], among those that get the variable from this node.
    pub fn writer_through(&self, graph: &Graph, handle: NodeId) -> Option<Writer> {
        let readers = self.readers(graph, handle);
        if graph[handle].is("VarHandleOp") {
            return Tracer::default().follow(graph, readers, 0).err().map(Writer::Node);
        }
        let writer = readers.into_iter().find(|&reader| graph[reader.node].takes_reference(reader.index()))?;
        Some(Writer::Node(writer.node))
    }
}
