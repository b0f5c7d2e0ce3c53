//! Which functions the nodes call, and which of those the fetches reach.
//!
//! A function that a dataset runs does not count as called: it runs on the CPU, whatever the target.

use foldhash::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};

use super::datasets::inner_pipeline;
use crate::engine::ir::{BodyId, Graph, Node, NodeId, Roles, ancestors};

/// Where a node names a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// As the node's op, which TensorFlow 1 did.
    Op,
    Attr(&'static str),
    /// At this position in the `branches` of a `Case`.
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
    /// Whether the function runs exactly once each time the node runs.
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
    match node.op.name() {
        "PartitionedCall" | "StatefulPartitionedCall" => calls_in_attrs(node, &["f"], 0),
        "If" | "StatelessIf" => calls_in_attrs(node, &["then_branch", "else_branch"], 1),
        "While" | "StatelessWhile" => calls_in_attrs(node, &["cond", "body"], 0),
        "Case" | "StatelessCase" => {
            let Some(branches) = node.attr("branches") else { return SmallVec::new() };
            let call = |(index, function)| Call { function, slot: Slot::Branch(index), first_argument: 1 };
            branches.function_names().enumerate().map(call).collect()
        }
        function if node.op.signature().is_none() => smallvec![Call { function, slot: Slot::Op, first_argument: 0 }],
        _ => SmallVec::new(),
    }
}

fn calls_in_attrs<'a>(node: &'a Node, keys: &[&'static str], first_argument: usize) -> SmallVec<[Call<'a>; 2]> {
    let call = |key| Some(Call { function: node.attr(key)?.function_name()?, slot: Slot::Attr(key), first_argument });
    keys.iter().copied().filter_map(call).collect()
}

/// The nodes of the main graph that the fetches need, in file order.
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

/// By argument of a loop's body: whether the result of the same index is that argument itself. `is_invariant` says
/// whether some other node, such as an inner loop, hands on an input in that way.
pub fn returned_unchanged(graph: &Graph, body: BodyId, is_invariant: impl Fn(&Node, usize) -> bool) -> Vec<bool> {
    let mut is_unchanged = Vec::new();
    for (argument, result) in graph.ports(body, "_Arg").zip(graph.ports(body, "_Retval")) {
        let mut tensor = graph[result].input(0);
        while let Some(current) = tensor
            && let node = &graph[current.node]
            && (node.is("Identity") || node.is("IdentityN") || is_invariant(node, current.port()))
        {
            tensor = node.input(current.port());
        }
        is_unchanged.push(tensor == Some(argument.output(0)));
    }
    is_unchanged
}

/// Deeper calls are not expanded.
pub const MAX_EXPANDED_DEPTH: usize = 100;

/// Counts the nodes that a function would have with each of its calls inlined, without making those nodes.
pub struct ExpandedSizes<F> {
    /// Whether a node's call is expanded.
    expands: F,
    size_by_body: HashMap<BodyId, usize>,
}

impl<F: Fn(&Graph, &Node, Call) -> bool> ExpandedSizes<F> {
    pub fn new(expands: F) -> Self {
        Self { expands, size_by_body: HashMap::default() }
    }

    /// The expanded size of all functions that a node calls.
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
            total = total.saturating_add(self.size_of(graph, body, depth + 1));
        }
        total
    }

    fn size_of(&mut self, graph: &Graph, body: BodyId, depth: usize) -> usize {
        if let Some(&size) = self.size_by_body.get(&body) {
            return size;
        }
        // A function that calls itself finds this 0, and is not expanded again.
        self.size_by_body.insert(body, 0);
        let mut size = 0usize;
        for id in graph.ids_in(Some(body)).filter(|&id| !graph[id].is_port()) {
            size = size.saturating_add(self.below_at(graph, id, depth)).saturating_add(1);
        }
        self.size_by_body.insert(body, size);
        size
    }
}

/// The functions that the fetches reach, each with the first node that calls it. A function comes after the function
/// that holds this caller.
pub fn reached(graph: &Graph, roles: &Roles) -> Vec<(BodyId, NodeId)> {
    let mut found = Vec::new();
    if graph.bodies().next().is_none() {
        return found;
    }
    let mut seen = HashSet::default();
    let mut add_callees = |caller: NodeId, found: &mut Vec<(BodyId, NodeId)>| {
        for call in calls_of(&graph[caller]) {
            if let Some(body) = call.body(graph)
                && seen.insert(body)
            {
                found.push((body, caller));
            }
        }
    };
    for id in served(graph, roles) {
        add_callees(id, &mut found);
    }
    // The list is also the queue of a breadth-first search.
    let mut searched = 0;
    while let Some(&(body, _)) = found.get(searched) {
        for id in graph.ids_in(Some(body)) {
            add_callees(id, &mut found);
        }
        searched += 1;
    }
    found
}

/// The functions in which an `interleave` or a `flat_map` builds a pipeline with a map, each with that dataset. `outer`
/// are the functions to look in, besides the main graph. A function that several datasets run is left out.
pub fn inner_pipelines(graph: &Graph, outer: impl Iterator<Item = BodyId>) -> Vec<(BodyId, NodeId)> {
    if graph.bodies().next().is_none() {
        return Vec::new();
    }
    let mut waiting: Vec<_> = outer.map(Some).chain([None]).collect();
    let mut seen: HashSet<_> = waiting.iter().flatten().copied().collect();
    let mut found = Vec::new();
    let mut shared = HashSet::default();
    while let Some(within) = waiting.pop() {
        for id in graph.ids_in(within) {
            let Some(body) = inner_pipeline(&graph[id]).and_then(|name| graph.body_named(name)) else { continue };
            if !graph.body(body).is_editable() {
                continue;
            }
            if seen.insert(body) {
                found.push((body, id));
                waiting.push(Some(body));
            } else {
                shared.insert(body);
            }
        }
    }
    found.retain(|(body, _)| !shared.contains(body));
    found
}

/// The nodes of the main graph, and then the nodes of the functions that the fetches reach.
pub fn running(graph: &Graph, roles: &Roles) -> impl Iterator<Item = NodeId> {
    graph.ids().chain(reached(graph, roles).into_iter().flat_map(|(body, _)| graph.ids_in(Some(body))))
}

/// The first of the functions in which most nodes compute, if more do there than in the main graph.
pub fn busiest(graph: &Graph, roles: &Roles) -> Option<BodyId> {
    let count_in = |body| graph.ids_in(Some(body)).filter(|&id| computes(graph, id)).count();
    let counts = reached(graph, roles).into_iter().map(|(body, _)| (count_in(body), body));
    let (most, body) = counts.rev().max_by_key(|&(count, _)| count)?;
    let in_main_graph = fetched(graph, roles).filter(|&id| computes(graph, id)).count();
    (most > in_main_graph).then_some(body)
}

/// False for a node that only holds a tensor or a table, passes it on, or calls a function.
fn computes(graph: &Graph, id: NodeId) -> bool {
    let node = &graph[id];
    let only_passes_on = matches!(node.op.name(), "_Retval" | "Identity" | "ReadVariableOp");
    !node.data_inputs().is_empty() && !only_passes_on && calls_of(node).iter().all(|call| call.body(graph).is_none())
}
