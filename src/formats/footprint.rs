//! How large a model is at some step.

use std::fmt;

use super::encode::graph_length;
use crate::{
    base::words,
    engine::{
        infer::{Tensor, functions::nodes_below},
        ir::{Graph, Model},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// Of the main graph, and of the functions that it names.
    pub nodes: usize,
    /// Of the encoded graph, and of the values of its variables.
    pub bytes: u64,
}

impl Footprint {
    pub fn of(model: &Model, graph: &Graph) -> Self {
        let mut in_functions = 0;
        for (function, node) in nodes_below(model, graph, graph.ids()) {
            let sink = graph.body_named(function).and_then(|body| graph.body(body).control_sink);
            in_functions += usize::from(!node.is_port() && sink.is_none_or(|sink| graph[sink].name != node.name));
        }
        let mut bytes = graph_length(model, graph).unwrap_or_default() as u64;
        for node in graph.ids().map(|id| &graph[id]).filter(|node| node.op.is_variable()) {
            let shape = node.attr("shape").and_then(|shape| shape.shape()).unwrap_or_default();
            bytes = bytes.saturating_add(Tensor::new(node.dtype_attr("dtype").unwrap_or_default(), shape).size().bytes);
        }
        Self { nodes: graph.node_count() + in_functions, bytes }
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", words::count(self.nodes, "node"), words::bytes(self.bytes))
    }
}
