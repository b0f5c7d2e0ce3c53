//! Which functions the nodes call, and which of those the fetches reach.
//!
//! A function that a dataset runs is no call in this sense: it runs on the CPU, whatever the target.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::engine::ir::{BodyId, Graph, Node, NodeId, Roles, ancestors};

/// Where a node names a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// As its op, which TensorFlow 1 did.
    Op,
    Attr(&'static str),
    Branch(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub function: &'a str,
    pub slot: Slot,
    /// The inputs before this one choose a branch.
    pub first_argument: usize,
}

impl Call<'_> {
    /// Whether it runs once, whenever its node does.
    pub fn is_plain(self) -> bool {
        matches!(self.slot, Slot::Op | Slot::Attr("f"))
    }

    pub fn is_in_loop(self) -> bool {
        matches!(self.slot, Slot::Attr("cond" | "body"))
    }

    /// `None` for a function that no pass can work on.
    pub fn body(self, graph: &Graph) -> Option<BodyId> {
        graph.body_named(self.function).filter(|&body| graph.body(body).is_editable())
    }
}

pub fn calls_of(node: &Node) -> SmallVec<[Call<'_>; 2]> {
    let named = |keys: &[&'static str], first_argument| {
        let call = |&key: &&'static str| {
            Some(Call { function: node.attr(key)?.function_name()?, slot: Slot::Attr(key), first_argument })
        };
        keys.iter().filter_map(call).collect()
    };
    match node.op.name() {
        "PartitionedCall" | "StatefulPartitionedCall" => named(&["f"], 0),
        "If" | "StatelessIf" => named(&["then_branch", "else_branch"], 1),
        "While" | "StatelessWhile" => named(&["cond", "body"], 0),
        "Case" | "StatelessCase" => {
            let branches = node.attr("branches").into_iter().flat_map(|attr| attr.function_names()).enumerate();
            branches.map(|(index, function)| Call { function, slot: Slot::Branch(index), first_argument: 1 }).collect()
        }
        function if node.op.signature().is_none() => [Call { function, slot: Slot::Op, first_argument: 0 }][..].into(),
        _ => SmallVec::new(),
    }
}

/// The nodes of the graph proper that the fetches need, in file order.
pub fn fetched(graph: &Graph, roles: &Roles) -> impl Iterator<Item = NodeId> {
    let needed = ancestors(graph, roles.wanted(graph));
    graph.ids().filter(move |id| needed[id.index()])
}

/// [`fetched`], and what the other signatures need if they are to run on the target too.
pub fn served(graph: &Graph, roles: &Roles) -> impl Iterator<Item = NodeId> {
    let others = roles.other_outputs.iter().copied().filter(|&id| graph.contains(id));
    let needed = ancestors(graph, roles.wanted(graph).chain(others));
    graph.ids().filter(move |id| needed[id.index()])
}

/// Deeper calls are not expanded.
pub const MAX_EXPANDED_DEPTH: usize = 100;

/// Counts the nodes that a function stands for once each call in it has a copy of its own, without making them.
pub struct ExpandedSizes<F> {
    /// Whether a node's call is expanded.
    expands: F,
    known: HashMap<BodyId, usize>,
}

impl<F: Fn(&Graph, &Node, Call) -> bool> ExpandedSizes<F> {
    pub fn new(expands: F) -> Self {
        Self { expands, known: HashMap::default() }
    }

    /// Of all that a node calls.
    pub fn below(&mut self, graph: &Graph, id: NodeId) -> usize {
        self.below_at(graph, id, 0)
    }

    fn below_at(&mut self, graph: &Graph, id: NodeId, depth: usize) -> usize {
        let mut total = 0usize;
        for call in calls_of(&graph[id]) {
            let Some(body) = call.body(graph) else { continue };
            if depth == MAX_EXPANDED_DEPTH || !(self.expands)(graph, &graph[id], call) {
                continue;
            }
            if !self.known.contains_key(&body) {
                // A function that calls itself is not expanded again.
                self.known.insert(body, 0);
                let mut size = 0usize;
                for inner in graph.ids_in(Some(body)).filter(|&inner| !graph[inner].is_port()) {
                    size = size.saturating_add(self.below_at(graph, inner, depth + 1)).saturating_add(1);
                }
                self.known.insert(body, size);
            }
            total = total.saturating_add(self.known[&body]);
        }
        total
    }
}

/// The functions that the fetches reach, each with the first node that calls it. A caller's own comes earlier.
pub fn reached(graph: &Graph, roles: &Roles) -> Vec<(BodyId, NodeId)> {
    let (mut found, mut seen) = (Vec::new(), HashSet::default());
    let mut nodes: Vec<_> = graph.bodies().take(1).flat_map(|_| served(graph, roles)).collect();
    for next in 0.. {
        for &id in &nodes {
            let callees = calls_of(&graph[id]).into_iter().filter_map(|call| call.body(graph));
            found.extend(callees.filter(|&body| seen.insert(body)).map(|body| (body, id)));
        }
        let Some(&(body, _)) = found.get(next) else { break };
        nodes = graph.ids_in(Some(body)).collect();
    }
    found
}

/// The nodes of the graph proper, then those of the functions that the fetches reach.
pub fn running(graph: &Graph, roles: &Roles) -> impl Iterator<Item = NodeId> {
    graph.ids().chain(reached(graph, roles).into_iter().flat_map(|(body, _)| graph.ids_in(Some(body))))
}

/// The function that does the work, if that is not the graph proper.
pub fn busiest(graph: &Graph, roles: &Roles) -> Option<BodyId> {
    let works = |&id: &NodeId| {
        let is_plumbing =
            ["_Arg", "_Retval", "Const", "Identity", "NoOp", "Placeholder", "ReadVariableOp", "VarHandleOp"];
        !is_plumbing.contains(&graph[id].op.name())
            && calls_of(&graph[id]).iter().all(|call| call.body(graph).is_none())
    };
    let bodies =
        reached(graph, roles).into_iter().map(|(body, _)| (graph.ids_in(Some(body)).filter(works).count(), body));
    let (most, body) = bodies.rev().max_by_key(|&(count, _)| count)?;
    (most > fetched(graph, roles).filter(works).count()).then_some(body)
}
