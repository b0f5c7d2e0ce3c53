//! Inference that is kept from phase to phase, so that edits cost only what they reach.

use std::mem;

use super::{
    Fact, Inference, Inferred, Tensor, View,
    inference::{Propagation, Revision},
};
use crate::engine::ir::{Graph, Model, NodeId, Output, Problem, Roles};

/// The declared view of a graph.
pub struct IncrementalShapes(Propagation);

impl IncrementalShapes {
    pub fn new(model: &Model, graph: &Graph, roles: &Roles) -> Self {
        Self(Inference::resume(model, graph, roles, View::Declared, Propagation::new(graph), None).finish(roles))
    }

    /// `order` has each node of the graph proper after its inputs, and `is_stale` is by node. Functions are entered anew.
    pub fn update(&mut self, model: &Model, graph: &Graph, roles: &Roles, order: &[NodeId], is_stale: Vec<bool>) {
        // What has widened round a loop cannot be narrowed again.
        if order.iter().any(|&id| graph[id].op.is_next_iteration()) {
            return *self = Self::new(model, graph, roles);
        }
        let (propagation, revision) = (mem::take(&mut self.0).fitted(graph), Revision { order, is_stale });
        self.0 = Inference::resume(model, graph, roles, View::Declared, propagation, Some(revision)).finish(roles);
    }

    pub fn inferred(&self, graph: &Graph) -> Inferred {
        self.0.inferred(graph)
    }

    pub fn conflicts(&self, graph: &Graph) -> impl Iterator<Item = Problem> {
        self.0.conflicts(graph)
    }

    pub fn tensor(&self, output: Output) -> Tensor {
        let facts = self.0.known[output.node.index()].as_deref().unwrap_or_default();
        facts.get(output.port()).map(Fact::tensor).unwrap_or_default()
    }
}
