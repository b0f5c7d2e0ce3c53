//! Which function the user is in, and the way back out.

use itertools::Itertools;

use super::document::{Document, Selection};
use crate::engine::graph::{BodyId, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crumb {
    pub caller: NodeId,
    pub body: BodyId,
}

impl Document {
    /// `None` in the graph proper.
    pub fn body(&self) -> Option<BodyId> {
        self.trail.last().map(|crumb| crumb.body)
    }

    pub fn is_in_vectorized(&self) -> bool {
        self.body().is_some_and(|body| self.cursor.graph.body(body).is_made)
    }

    /// Whether the canvas shows a function twice: for one element, and for a batch.
    pub fn is_split(&self) -> bool {
        self.side_by_side && self.is_in_vectorized()
    }

    /// The functions that can be entered from a node.
    pub fn callees(&self, id: NodeId) -> Vec<BodyId> {
        let graph = &self.cursor.graph;
        let names = if self.analysis.callers.is_empty() { Vec::new() } else { graph[id].callees() };
        names.into_iter().filter_map(|name| graph.body_named(name)).unique().collect()
    }

    /// From the selected node if that calls it, else by the way of its first callers.
    pub fn enter(&mut self, body: Option<BodyId>) {
        let graph = &self.cursor.graph;
        let calls = |&id: &NodeId| {
            graph.body_of(id) == self.body() && body.is_some_and(|body| self.callees(id).contains(&body))
        };
        let kept = self.trail.iter().position(|crumb| Some(crumb.body) == body);
        match (kept, self.selected_node().filter(calls).zip(body)) {
            (Some(kept), _) => self.trail.truncate(kept + 1),
            (None, Some((caller, body))) => self.trail.push(Crumb { caller, body }),
            (None, None) => {
                let crumb =
                    |body: Option<BodyId>| Some(Crumb { caller: *self.analysis.callers.get(&body?)?, body: body? });
                self.trail = std::iter::successors(crumb(body), |inner| crumb(graph.body_of(inner.caller))).collect();
                self.trail.reverse();
            }
        }
        self.drop_selection_elsewhere();
    }

    /// Goes back until `depth` functions are left, and selects the call that the user went in by.
    pub fn leave(&mut self, depth: usize) -> Option<NodeId> {
        let caller = self.trail.get(depth)?.caller;
        self.trail.truncate(depth);
        self.selection = Some(Selection::Node(caller));
        Some(caller)
    }

    /// Leaves a function that a pass has not made yet.
    pub(super) fn shorten_trail(&mut self) {
        let graph = &self.cursor.graph;
        if let Some(depth) = self.trail.iter().position(|crumb| graph.ids_in(Some(crumb.body)).next().is_none()) {
            self.trail.truncate(depth);
            self.drop_selection_elsewhere();
        }
    }

    fn drop_selection_elsewhere(&mut self) {
        let (graph, body) = (&self.cursor.graph, self.body());
        self.selection.take_if(|selection| graph.body_of(selection.node()) != body);
    }
}
