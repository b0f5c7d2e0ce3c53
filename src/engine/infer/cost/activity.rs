//! Which nodes do work in a run: those that a fetch needs, and that do not follow from constants alone.

use crate::engine::ir::{Graph, NodeId, Roles, ancestors};

pub struct Activity<'a> {
    graph: &'a Graph,
    roles: &'a Roles,
    /// By node.
    is_needed: Vec<bool>,
    /// By node; `None` until somebody asks.
    is_constant: Vec<Option<bool>>,
}

/// A node on the path of the depth-first search for a non-constant input.
struct Visit {
    id: NodeId,
    /// The inputs before this one are constant.
    next_input: usize,
}

impl<'a> Activity<'a> {
    pub fn new(graph: &'a Graph, roles: &'a Roles) -> Self {
        let mut is_needed = roles.needed(graph);
        let mut ends = Vec::new();
        for body in graph.bodies() {
            let is_end = |&id: &NodeId| {
                graph[id].is_port() || !graph[id].op.is_pure() || graph.body(body).control_sink == Some(id)
            };
            ends.extend(graph.ids_in(Some(body)).filter(is_end));
        }
        if !ends.is_empty() {
            for (is_needed, in_function) in is_needed.iter_mut().zip(ancestors(graph, ends)) {
                *is_needed |= in_function;
            }
        }
        Self { graph, roles, is_needed, is_constant: vec![None; graph.id_bound()] }
    }

    /// A node inside a function is needed if a result or a side effect of that function depends on it.
    pub fn is_needed(&self, id: NodeId) -> bool {
        self.is_needed[id.index()]
    }

    /// Whether a node follows from constants alone, so that TensorFlow computes it ahead of time.
    pub fn is_constant(&mut self, id: NodeId) -> bool {
        if self.is_constant[id.index()].is_none() {
            self.search_from(id);
        }
        self.is_constant[id.index()] == Some(true)
    }

    fn search_from(&mut self, start: NodeId) {
        let mut path = vec![Visit { id: start, next_input: 0 }];
        while let Some(Visit { id, next_input }) = path.pop() {
            // A node is not constant until all its inputs have turned out to be. This also ends a cycle.
            self.is_constant[id.index()] = Some(false);
            if next_input == 0 && !self.may_be_constant(id) {
                continue;
            }
            let Some(input) = self.graph[id].input(next_input) else {
                self.is_constant[id.index()] = Some(true);
                continue;
            };
            match self.is_constant[input.node.index()] {
                None => {
                    path.push(Visit { id, next_input });
                    path.push(Visit { id: input.node, next_input: 0 });
                }
                Some(true) => path.push(Visit { id, next_input: next_input + 1 }),
                Some(false) => {}
            }
        }
    }

    fn may_be_constant(&self, id: NodeId) -> bool {
        let node = &self.graph[id];
        let follows_from_inputs = || node.op.is_pure() && node.input(0).is_some();
        (node.is("Const") || follows_from_inputs()) && !self.roles.is_fed(id)
    }
}
