//! Which function the user is in, and the way back out.

use foldhash::HashSet;
use itertools::Itertools;
use smol_str::SmolStr;

use super::Document;
use crate::{
    app::style::names::function_name,
    engine::{
        infer::calls,
        ir::{BodyId, BodyKind, NodeId, Port, runtime_names},
    },
};

/// A function that the user has entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// `None` for a function that nothing calls, which only a comparison shows.
    pub caller: Option<NodeId>,
    pub body: BodyId,
}

impl Document {
    /// The function on show. `None` in the main graph.
    pub fn body(&self) -> Option<BodyId> {
        self.call_stack.last().map(|call| call.body)
    }

    /// The name that the file has for the function on show. `None` in the main graph.
    pub fn function_on_show(&self) -> Option<SmolStr> {
        Some(self.cursor.graph.body(self.body()?).origin.clone())
    }

    /// What its user knows a function by: its signature, its Keras model, or else its name in Python.
    pub fn function_title(&self, body: BodyId, max_chars: usize) -> String {
        let graph = &self.cursor.graph;
        let function = graph.body(body);
        let known = match runtime_names::python_name(&function.origin) {
            wrapper if wrapper.starts_with("signature_wrapper") => self.signature_that_calls(body),
            "__call__" | "_wrapped_model" => {
                graph.ids_in(Some(body)).find_map(|id| Some(graph[id].name.split_once('/')?.0))
            }
            _ => None,
        };
        function_name(known.unwrap_or(&function.name), max_chars)
    }

    fn signature_that_calls(&self, body: BodyId) -> Option<&str> {
        let model = &self.analysis.model;
        let caller = *self.analysis.callers.get(&body)?;
        let is_of_caller = |port: &Port| model.graph.find(&port.tensor).is_some_and(|tensor| tensor.node == caller);
        let (name, _) =
            model.meta.signatures.iter().find(|(_, signature)| signature.outputs.iter().any(is_of_caller))?;
        Some(name)
    }

    pub fn is_in_body_on_show(&self, id: NodeId) -> bool {
        self.cursor.graph.body_of(id) == self.body()
    }

    /// The functions that can be entered from a node.
    pub fn callees(&self, id: NodeId) -> Vec<BodyId> {
        if self.analysis.callers.is_empty() {
            return Vec::new();
        }
        let graph = &self.cursor.graph;
        graph[id].callees().into_iter().filter_map(|name| graph.body_named(name)).unique().collect()
    }

    /// Shows a body. A function is entered from the selected node if that calls it, else by way of its first callers.
    pub fn enter(&mut self, body: Option<BodyId>) {
        match body {
            Some(function) => self.enter_function(function),
            None => self.call_stack.clear(),
        }
        self.drop_selection_elsewhere();
    }

    fn enter_function(&mut self, body: BodyId) {
        if let Some(depth) = self.call_stack.iter().position(|call| call.body == body) {
            self.call_stack.truncate(depth + 1);
        } else if let Some(selected) = self.selected_node()
            && self.is_in_body_on_show(selected)
            && self.callees(selected).contains(&body)
        {
            self.call_stack.push(Call { caller: Some(selected), body });
        } else {
            self.call_stack = self.first_calls_to(body);
        }
    }

    /// The calls that lead to a function through each function's first caller, outermost first.
    fn first_calls_to(&self, innermost: BodyId) -> Vec<Call> {
        let mut calls = Vec::new();
        // Functions can call each other in a circle.
        let mut seen = HashSet::default();
        let mut next = Some(innermost);
        while let Some(body) = next
            && seen.insert(body)
        {
            let caller = self.analysis.callers.get(&body).copied();
            calls.push(Call { caller, body });
            next = caller.and_then(|caller| self.cursor.graph.body_of(caller));
        }
        calls.reverse();
        calls
    }

    /// Goes to the body in which the current phase works.
    pub fn follow_phase(&mut self) {
        let body = self.body_for_phase();
        if body != self.body() {
            self.enter(body);
        }
    }

    fn body_for_phase(&self) -> Option<BodyId> {
        let Some(phase) = self.phase() else { return self.busiest_body() };
        let here = self.body();
        let mut rewrites = phase.rewrites.clone();
        // The last phases of a pass that clusters are often idle, and the user wants to see the clusters there.
        if rewrites.is_empty() && phase.pass.makes_clusters() {
            let trace = &self.analysis.run.trace;
            if let Some(record) = trace.passes.iter().find(|record| record.pass == phase.pass) {
                rewrites = trace.rewrites_of(record).start..rewrites.end;
            }
        }
        let mut rewritten = self.subjects_of(rewrites).map(|id| self.cursor.graph.body_of(id));
        match rewritten.next() {
            Some(first) if first == here || rewritten.contains(&here) => here,
            Some(first) => first,
            // An idle phase keeps the user in place, unless nothing runs there any more.
            None if here.is_some_and(|body| self.is_no_longer_called(body)) => self.busiest_body(),
            None => here,
        }
    }

    pub(super) fn busiest_body(&self) -> Option<BodyId> {
        calls::busiest(&self.cursor.graph, &self.analysis.run.roles)
    }

    fn is_no_longer_called(&self, body: BodyId) -> bool {
        let graph = &self.cursor.graph;
        if graph.body(body).kind == BodyKind::Shown || self.analysis.is_recorded() {
            return false;
        }
        calls::reached(graph, &self.analysis.run.roles).iter().all(|&(reached, _)| reached != body)
    }

    /// Goes back until `depth` functions are left, and returns the call that the user went in by.
    pub fn leave(&mut self, depth: usize) -> Option<NodeId> {
        let caller = self.call_stack.get(depth)?.caller;
        self.call_stack.truncate(depth);
        self.selection = None;
        caller
    }

    /// Whether a function has nodes at this step. A function that a later pass makes has none yet.
    pub fn is_made(&self, body: BodyId) -> bool {
        self.cursor.graph.has_nodes(body)
    }

    pub(super) fn leave_unmade_functions(&mut self) {
        if let Some(depth) = self.call_stack.iter().position(|call| !self.is_made(call.body)) {
            self.call_stack.truncate(depth);
            self.drop_selection_elsewhere();
        }
    }

    fn drop_selection_elsewhere(&mut self) {
        if self.selection.is_some_and(|selection| !self.is_in_body_on_show(selection.node())) {
            self.selection = None;
        }
    }
}
