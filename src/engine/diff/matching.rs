//! Which node, and which function, of one graph stands for which of another.

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    DiffOptions, structure,
    version::{BodyPair, Both, Graphs, Version},
};
use crate::engine::ir::{BodyId, Graph, NodeId};

pub struct Matching {
    /// For each graph, by node: its match in the other graph.
    partners: Both<Vec<Option<NodeId>>>,
    body_partners: Both<HashMap<BodyId, BodyId>>,
    /// The matched bodies, starting with the main graphs.
    pub(super) bodies: Vec<BodyPair>,
}

const MAIN_GRAPHS: BodyPair = Both { before: None, after: None };

/// The functions that have nodes.
pub fn functions_of(graph: &Graph) -> impl Iterator<Item = BodyId> {
    graph.bodies().filter(|&body| graph.has_nodes(body))
}

/// A body's nodes, then the missing nodes that they read.
fn nodes_and_missing_inputs(graph: &Graph, body: Option<BodyId>) -> impl Iterator<Item = NodeId> {
    let producers = graph.ids_in(body).flat_map(|id| graph[id].inputs()).map(|input| input.node);
    graph.ids_in(body).chain(producers.filter(|&id| graph.is_missing(id)))
}

/// What two nodes must share to match by name.
#[derive(PartialEq, Eq, Hash)]
struct NameKey<'a> {
    name: &'a str,
    /// A function's result can have the name of one of the function's nodes.
    is_result: bool,
    is_missing: bool,
}

impl<'a> NameKey<'a> {
    fn of(graph: &'a Graph, id: NodeId) -> Self {
        Self {
            name: &graph[id].name,
            is_result: graph.body_of(id).is_some() && graph[id].is("_Retval"),
            is_missing: graph.is_missing(id),
        }
    }
}

impl Matching {
    /// Matches only the nodes of the main graphs, and only by name.
    pub fn by_name(before: &Graph, after: &Graph) -> Self {
        let graphs = Both { before, after };
        let mut matching = Self {
            partners: Both::from_fn(|version| vec![None; graphs[version].id_bound()]),
            body_partners: Both::from_fn(|_| HashMap::default()),
            bodies: vec![MAIN_GRAPHS],
        };
        matching.join_nodes_by_name(graphs, MAIN_GRAPHS);
        matching
    }

    /// Matches nodes by name, then by structure. A function matches by its name, by its caller, or by its name without
    /// the final number.
    pub fn new(before: &Graph, after: &Graph, options: DiffOptions) -> Self {
        let graphs = Both { before, after };
        let mut matching = Self::by_name(before, after);
        for new in functions_of(after) {
            if let Some(old) = before.body_named(&after.body(new).name) {
                matching.join_functions(graphs, old, new);
            }
        }
        matching.match_bodies_from(0, graphs, options);

        let finished = matching.bodies.len();
        matching.join_renumbered_functions(graphs);
        matching.match_bodies_from(finished, graphs, options);
        matching
    }

    /// Matches by structure in each pair of bodies from `first` on. Matched calls add their callees to that list.
    fn match_bodies_from(&mut self, first: usize, graphs: Graphs, options: DiffOptions) {
        let has_functions = graphs.after.bodies().next().is_some();
        let mut next = first;
        while let Some(&bodies) = self.bodies.get(next) {
            structure::join_by_structure(self, graphs, bodies, options);
            if has_functions {
                self.join_callees(graphs, bodies);
            }
            next += 1;
        }
    }

    fn join_callees(&mut self, graphs: Graphs, callers: BodyPair) {
        for new_call in graphs.after.ids_in(callers.after) {
            let Some(old_call) = self.before(new_call) else { continue };
            let old_callees = graphs.before[old_call].callees();
            let new_callees = graphs.after[new_call].callees();
            for (old_name, new_name) in old_callees.into_iter().zip(new_callees) {
                if let Some(old) = graphs.before.body_named(old_name)
                    && let Some(new) = graphs.after.body_named(new_name)
                {
                    self.join_functions(graphs, old, new);
                }
            }
        }
    }

    /// Python numbers each function that it traces, so the same function has another number in another export.
    fn join_renumbered_functions(&mut self, graphs: Graphs) {
        let by_stem = Both::from_fn(|version| {
            let graph = graphs[version];
            let stem = |&body: &BodyId| graph.body(body).name.trim_end_matches(char::is_numeric);
            self.unmatched_functions(version, graph).into_group_map_by(stem)
        });
        for (stem, old_functions) in by_stem.before.into_iter().sorted() {
            let Some(new_functions) = by_stem.after.get(stem) else { continue };
            for (old, &new) in old_functions.into_iter().zip(new_functions) {
                self.join_functions(graphs, old, new);
            }
        }
    }

    /// Does nothing if either function is empty or has a match already.
    fn join_functions(&mut self, graphs: Graphs, old: BodyId, new: BodyId) {
        let is_free = |version: Version, body: BodyId| {
            !self.body_partners[version].contains_key(&body) && graphs[version].has_nodes(body)
        };
        if !is_free(Version::Before, old) || !is_free(Version::After, new) {
            return;
        }
        self.body_partners.before.insert(old, new);
        self.body_partners.after.insert(new, old);
        let bodies = Both { before: Some(old), after: Some(new) };
        self.bodies.push(bodies);
        self.join_nodes_by_name(graphs, bodies);
    }

    fn join_nodes_by_name(&mut self, graphs: Graphs, bodies: BodyPair) {
        let mut unmatched: HashMap<_, Vec<_>> = HashMap::default();
        for old in nodes_and_missing_inputs(graphs.before, bodies.before).unique() {
            unmatched.entry(NameKey::of(graphs.before, old)).or_default().push(old);
        }
        // Nodes with a duplicate name match in file order, and `pop` takes from the end.
        for namesakes in unmatched.values_mut() {
            namesakes.reverse();
        }
        for new in nodes_and_missing_inputs(graphs.after, bodies.after) {
            if let Some(old) = unmatched.get_mut(&NameKey::of(graphs.after, new)).and_then(Vec::pop) {
                self.join(old, new);
            }
        }
    }

    pub(super) fn join(&mut self, old: NodeId, new: NodeId) {
        // The first graph grows as it is rewritten into the second.
        if self.partners.before.len() <= old.index() {
            self.partners.before.resize(old.index() + 1, None);
        }
        self.partners.before[old.index()] = Some(new);
        self.partners.after[new.index()] = Some(old);
    }

    /// The match of a node that is in the graph `version`.
    pub(super) fn partner(&self, version: Version, id: NodeId) -> Option<NodeId> {
        *self.partners[version].get(id.index())?
    }

    /// The match of a node of the second graph.
    pub fn before(&self, id: NodeId) -> Option<NodeId> {
        self.partner(Version::After, id)
    }

    /// The match of a node of the first graph.
    pub(super) fn after(&self, id: NodeId) -> Option<NodeId> {
        self.partner(Version::Before, id)
    }

    /// The match of a function of the second graph.
    pub(super) fn body_before(&self, body: BodyId) -> Option<BodyId> {
        self.body_partners.after.get(&body).copied()
    }

    /// The functions that only `graph` has, which is the graph `version`.
    pub(super) fn unmatched_functions(&self, version: Version, graph: &Graph) -> impl Iterator<Item = BodyId> {
        functions_of(graph).filter(move |body| !self.body_partners[version].contains_key(body))
    }
}
