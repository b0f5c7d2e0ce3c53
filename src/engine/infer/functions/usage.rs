//! Which function names which.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::engine::{
    infer::{calls::calls_of, stored_clusters::stored_function},
    ir::{BodyKind, Graph, Model, Node, NodeId},
};

/// The nodes of every function that these nodes name, at any depth, each with the name of its function.
pub fn nodes_below<'a>(
    model: &'a Model,
    graph: &'a Graph,
    nodes: impl IntoIterator<Item = NodeId>,
) -> Vec<(&'a str, &'a Node)> {
    if model.library.function_count() == 0 {
        return Vec::new();
    }
    nodes_from(model, graph, nodes.into_iter().flat_map(|id| graph[id].callees()).collect())
}

/// [`nodes_below`], starting with the functions of these names.
pub fn nodes_from<'a>(model: &'a Model, graph: &'a Graph, mut waiting: VecDeque<&'a str>) -> Vec<(&'a str, &'a Node)> {
    let mut found = Vec::new();
    let mut seen = HashSet::default();
    while let Some(name) = waiting.pop_front() {
        if !seen.insert(name) {
            continue;
        }
        for node in nodes_of_function(model, graph, name) {
            waiting.extend(node.callees());
            found.push((name, node));
        }
    }
    found
}

/// As the passes have left them, if the function is in the graph, and else as the library has them.
fn nodes_of_function<'a>(model: &'a Model, graph: &'a Graph, name: &str) -> Vec<&'a Node> {
    if let Some(body) = graph.body_named(name) {
        return graph.ids_in(Some(body)).map(|id| &graph[id]).collect();
    }
    match model.library.get(name).and_then(|function| model.library.body(function)) {
        Some(definition) => definition.graph.ids().map(|id| &definition.graph[id]).collect(),
        None => Vec::new(),
    }
}

/// Stands for the main graph where a function's name is expected.
const MAIN_GRAPH: &str = "";

/// Which functions the main graph and each function name, at one step.
#[derive(Default)]
pub struct Usage<'a> {
    /// By function, or [`MAIN_GRAPH`]: the functions that its nodes name, and its gradient.
    named_by: HashMap<&'a str, Vec<&'a str>>,
    references: HashMap<&'a str, usize>,
    not_called: Vec<&'a str>,
}

impl<'a> Usage<'a> {
    pub fn new(model: &'a Model, graph: &'a Graph) -> Self {
        let mut usage = Self::default();
        let cluster_members = graph.outlined().iter().flat_map(|function| function.members.iter().copied());
        for id in graph.ids().chain(cluster_members) {
            usage.add_node(MAIN_GRAPH, &graph[id]);
        }

        for kind in BodyKind::WRITTEN {
            for body in graph.bodies_of(kind) {
                for id in graph.ids_in(Some(body)) {
                    usage.add_node(&graph.body(body).name, &graph[id]);
                }
            }
        }

        for function in model.library.functions() {
            let name = &function.signature.name;
            let is_only_in_library = !graph.is_dropped(name) && graph.body_named(name).is_none();
            if is_only_in_library && let Some(definition) = model.library.body(function) {
                for id in definition.graph.ids() {
                    usage.add_node(name, &definition.graph[id]);
                }
            }
        }

        for (function, gradient) in &model.library.gradients {
            usage.named_by.entry(function).or_default().push(gradient);
            usage.not_called.push(gradient);
        }
        usage
    }

    /// `owner` is the function that the node is in.
    fn add_node(&mut self, owner: &'a str, node: &'a Node) {
        let calls = calls_of(node);
        for name in node.callees().into_iter().chain(stored_function(node)) {
            self.named_by.entry(owner).or_default().push(name);
            *self.references.entry(name).or_default() += 1;
            if calls.iter().all(|call| call.function != name) {
                self.not_called.push(name);
            }
        }
    }

    /// How often nodes name a function.
    pub fn references(&self, name: &str) -> usize {
        self.references.get(name).copied().unwrap_or(0)
    }

    /// The functions that are named by something else than a call, a branch or a loop.
    pub fn not_called(&self) -> impl Iterator<Item = &'a str> {
        self.not_called.iter().copied()
    }

    /// These functions, and all functions that they name at any depth.
    pub fn closure(&self, names: impl IntoIterator<Item = &'a str>) -> HashSet<&'a str> {
        let mut found = HashSet::default();
        let mut waiting = names.into_iter().collect_vec();
        while let Some(name) = waiting.pop() {
            if found.insert(name)
                && let Some(named) = self.named_by.get(name)
            {
                waiting.extend(named);
            }
        }
        found
    }

    pub fn in_use(&self) -> HashSet<&'a str> {
        self.closure([MAIN_GRAPH])
    }
}
