//! Which function the user is in, and the way back out.

use itertools::Itertools;

use super::document::{Document, Selection};
use crate::engine::{
    infer::calls,
    ir::{BodyId, BodyKind, NodeId},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crumb {
    /// `None` for a function that nothing calls, which only a comparison shows.
    pub caller: Option<NodeId>,
    pub body: BodyId,
}

impl Document {
    /// `None` in the graph proper.
    pub fn body(&self) -> Option<BodyId> {
        self.trail.last().map(|crumb| crumb.body)
    }

    pub fn is_in_vectorized(&self) -> bool {
        self.body().is_some_and(|body| self.cursor.graph.body(body).kind == BodyKind::Vectorized)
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
            (None, Some((caller, body))) => self.trail.push(Crumb { caller: Some(caller), body }),
            (None, None) => {
                let crumb = |body| Crumb { caller: self.analysis.callers.get(&body).copied(), body };
                let outwards = std::iter::successors(body.map(crumb), |inner| graph.body_of(inner.caller?).map(crumb));
                // Functions can call each other in a circle.
                let mut seen = foldhash::HashSet::default();
                self.trail = outwards.take_while(|crumb| seen.insert(crumb.body)).collect();
                self.trail.reverse();
            }
        }
        self.drop_selection_elsewhere();
    }

    /// Goes to where the current phase works. An idle one keeps the user in place, unless nothing runs there any more.
    pub fn follow_phase(&mut self) {
        let (analysis, here) = (self.analysis.clone(), self.body());
        let (trace, graph, roles) = (&analysis.run.trace, &self.cursor.graph, &analysis.run.roles);
        let rewrites = self.phase().into_iter().flat_map(|phase| phase.rewrites.clone());
        let mut homes =
            rewrites.filter_map(|rewrite| Some(graph.body_of(trace.reason_for(rewrite).subject.node()?))).peekable();
        let is_left_behind = |body: BodyId| match graph.body(body).kind {
            BodyKind::Shown => false,
            _ if analysis.is_recorded() => false,
            _ => calls::reached(graph, roles).iter().all(|&(reached, _)| reached != body),
        };
        let home = match homes.peek().copied() {
            Some(first) if !homes.contains(&here) => first,
            None if here.is_some_and(is_left_behind) || self.phase().is_none() => calls::busiest(graph, roles),
            _ => here,
        };
        if home != here {
            self.enter(home);
        }
    }

    /// Goes back until `depth` functions are left, and selects the call that the user went in by.
    pub fn leave(&mut self, depth: usize) -> Option<NodeId> {
        let caller = self.trail.get(depth)?.caller;
        self.trail.truncate(depth);
        self.selection = caller.map(Selection::Node);
        caller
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
