//! Inference that is kept from phase to phase, so that edits cost only what they reach.

use std::mem;

use super::{
    Fact, Inference, Inferred, Tensor, View,
    propagation::{Changes, Propagation},
};
use crate::engine::ir::{Graph, Model, NodeId, Output, Problem, Roles};

/// The shapes of a graph in the declared view.
pub struct IncrementalShapes(Propagation);

impl IncrementalShapes {
    pub fn new(model: &Model, graph: &Graph, roles: &Roles) -> Self {
        Self(Inference::new(model, graph, roles, View::Declared).finish(roles))
    }

    /// `order` has each node of the main graph after its inputs, and `is_stale` is by node.
    /// Functions are inferred anew.
    pub fn update(&mut self, model: &Model, graph: &Graph, roles: &Roles, order: &[NodeId], is_stale: Vec<bool>) {
        // A shape that has widened round a loop cannot be narrowed again, so a graph with a loop starts over.
        if order.iter().any(|&id| graph[id].op.is_next_iteration()) {
            *self = Self::new(model, graph, roles);
            return;
        }
        let earlier = mem::take(&mut self.0);
        self.0 = Inference::resume(model, graph, roles, earlier, Changes { order, is_stale }).finish(roles);
    }

    pub fn inferred(&self, graph: &Graph) -> Inferred {
        self.0.inferred(graph)
    }

    pub fn conflicts(&self, graph: &Graph) -> impl Iterator<Item = Problem> {
        self.0.conflicts(graph)
    }

    pub fn tensor(&self, output: Output) -> Tensor {
        self.0.fact(output).map(Fact::tensor).unwrap_or_default()
    }
}
