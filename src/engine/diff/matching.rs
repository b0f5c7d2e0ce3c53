//! Which node, and which function, of one graph stands for which of another.

use foldhash::HashMap;
use itertools::Itertools;

use super::{Leniency, structure};
use crate::engine::ir::{BodyId, Graph, NodeId};

/// The graph proper (`None`) or a function, in each of the two graphs.
pub type Homes = [Option<BodyId>; 2];

pub struct Matching {
    /// By the nodes of the first graph, then of the second.
    partners: [Vec<Option<NodeId>>; 2],
    body_partners: [HashMap<BodyId, BodyId>; 2],
    /// The graphs proper first.
    pub(super) homes: Vec<Homes>,
}

/// The functions that have nodes.
pub fn functions_of(graph: &Graph) -> impl Iterator<Item = BodyId> {
    graph.bodies().filter(|&body| graph.ids_in(Some(body)).next().is_some())
}

/// The nodes, and the names that they read though no node has them.
fn named_nodes(graph: &Graph, body: Option<BodyId>) -> impl Iterator<Item = NodeId> {
    let read = graph.ids_in(body).flat_map(|id| graph[id].inputs()).map(|input| input.node);
    graph.ids_in(body).chain(read.filter(|&id| graph.is_missing(id)))
}

impl Matching {
    /// Of the graphs proper.
    pub fn by_name(before: &Graph, after: &Graph) -> Self {
        let partners = [before, after].map(|graph| vec![None; graph.id_bound()]);
        let mut matching = Self { partners, body_partners: Default::default(), homes: vec![[None; 2]] };
        matching.join_namesakes([before, after], [None; 2]);
        matching
    }

    /// By name, then by structure. A function matches by its name, its caller, or its name without the number.
    pub fn new(before: &Graph, after: &Graph, leniency: Leniency) -> Self {
        let (mut matching, graphs) = (Self::by_name(before, after), [before, after]);
        for new in functions_of(after) {
            matching.join_bodies(graphs, before.body_named(&after.body(new).name), Some(new));
        }
        let next = matching.work_through(graphs, 0, leniency);
        // Python numbers each function that it traces.
        let [old, new] = [0, 1].map(|side| {
            let single = functions_of(graphs[side]).filter(|body| !matching.body_partners[side].contains_key(body));
            single.into_group_map_by(|&body| graphs[side].body(body).name.trim_end_matches(char::is_numeric))
        });
        for (stem, old) in old.into_iter().sorted() {
            for (old, &new) in old.into_iter().zip(new.get(stem).into_iter().flatten()) {
                matching.join_bodies(graphs, Some(old), Some(new));
            }
        }
        matching.work_through(graphs, next, leniency);
        matching
    }

    /// Matches the nodes of each pair of homes from `next` on, which leads to more pairs. Returns their number.
    fn work_through(&mut self, graphs: [&Graph; 2], mut next: usize, leniency: Leniency) -> usize {
        while let Some(&homes) = self.homes.get(next) {
            structure::join_alike(self, graphs, homes, leniency);
            for new in graphs[1].ids_in(homes[1]).filter(|_| graphs[1].bodies().next().is_some()) {
                let callees = self.before(new).map(|old| graphs[0][old].callees()).unwrap_or_default();
                for (old, new) in callees.into_iter().zip(graphs[1][new].callees()) {
                    self.join_bodies(graphs, graphs[0].body_named(old), graphs[1].body_named(new));
                }
            }
            next += 1;
        }
        next
    }

    fn join_bodies(&mut self, graphs: [&Graph; 2], old: Option<BodyId>, new: Option<BodyId>) {
        let is_free = |side: usize, body| {
            !self.body_partners[side].contains_key(&body) && graphs[side].ids_in(Some(body)).next().is_some()
        };
        if let Some((old, new)) = old.zip(new).filter(|&(old, new)| is_free(0, old) && is_free(1, new)) {
            self.body_partners[0].insert(old, new);
            self.body_partners[1].insert(new, old);
            self.homes.push([Some(old), Some(new)]);
            self.join_namesakes(graphs, [Some(old), Some(new)]);
        }
    }

    fn join_namesakes(&mut self, [before, after]: [&Graph; 2], homes: Homes) {
        // A function's result can have the name of one of its nodes.
        fn key(graph: &Graph, id: NodeId) -> (&str, bool, bool) {
            (&graph[id].name, graph.body_of(id).is_some() && graph[id].is("_Retval"), graph.is_missing(id))
        }
        let mut free: HashMap<_, Vec<_>> = HashMap::default();
        named_nodes(before, homes[0]).unique().for_each(|id| free.entry(key(before, id)).or_default().push(id));
        free.values_mut().for_each(|namesakes| namesakes.reverse());
        for new in named_nodes(after, homes[1]) {
            if let Some(old) = free.get_mut(&key(after, new)).and_then(Vec::pop) {
                self.join([old, new]);
            }
        }
    }

    pub(super) fn join(&mut self, [old, new]: [NodeId; 2]) {
        if self.partners[0].len() <= old.index() {
            self.partners[0].resize(old.index() + 1, None);
        }
        (self.partners[0][old.index()], self.partners[1][new.index()]) = (Some(new), Some(old));
    }

    /// `side` is 0 for a node of the first graph.
    pub(super) fn partner(&self, side: usize, id: NodeId) -> Option<NodeId> {
        *self.partners[side].get(id.index())?
    }

    /// The match of a node of the second graph.
    pub fn before(&self, id: NodeId) -> Option<NodeId> {
        self.partner(1, id)
    }

    pub(super) fn body_before(&self, body: BodyId) -> Option<BodyId> {
        self.body_partners[1].get(&body).copied()
    }

    /// The functions that only this side has.
    pub(super) fn single_functions(&self, side: usize, graph: &Graph) -> Vec<BodyId> {
        functions_of(graph).filter(|body| !self.body_partners[side].contains_key(body)).collect()
    }
}
