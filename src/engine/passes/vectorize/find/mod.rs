//! The phase `find`: decides for each Map above a Batch whether it moves down to that Batch, gets a Batch of its own, or
//! stays as it is, and says why.

mod blocked;
mod decide;
mod draws;
mod effects;
mod map;
mod route;
mod surroundings;
mod unenforced;
mod writers;

use foldhash::{HashMap, HashSet};

pub use self::decide::MatchedMap;
use self::{
    blocked::Blocked,
    decide::Decider,
    route::{Route, batches_or_unbatches, is_batch, is_uneven_batch, sources_of},
};
use super::{codes, own_batch::OwnBatch};
use crate::{
    base::words,
    engine::{
        infer::datasets::{is_dataset, is_fused, is_map},
        ir::{BodyId, Graph, NodeId},
        passes::{pass::Job, refusal::Refusal},
        trace::{Evidence, Halt, Recorder, Remark, Weight},
    },
};

/// Where the pass looks for pipelines.
pub struct Searched {
    pub bodies: Vec<Option<BodyId>>,
    /// The nodes of those bodies.
    pub nodes: Vec<NodeId>,
    /// By `interleave` or `flat_map`: its function, if that is among the bodies.
    pub inner_pipelines: HashMap<NodeId, BodyId>,
}

#[derive(Default)]
pub struct Matches<'a> {
    pub chains: Vec<Chain<'a>>,
    /// How many maps come before a Batch and stay as they are.
    pub refused: usize,
}

/// A Batch, with the maps that it will move past, nearest first.
pub struct Chain<'a> {
    pub batch: ChainBatch,
    pub maps: Vec<MatchedMap<'a>>,
}

pub enum ChainBatch {
    Existing(NodeId),
    /// The pass adds it, right below the first Map.
    Own(OwnBatch),
}

impl Matches<'_> {
    pub fn summary(&self) -> String {
        let pairs: usize = self.chains.iter().map(|chain| chain.maps.len()).sum();
        match (pairs, self.refused) {
            (0, 0) => "no pair".to_owned(),
            (0, refused) => format!("{} refused", words::count(refused, "pair")),
            (pairs, 0) => words::count(pairs, "pair"),
            (pairs, refused) => format!("{}, {} refused", words::count(pairs, "pair"), words::grouped(refused)),
        }
    }
}

pub fn run<'a>(job: Job<'a>, searched: &Searched, recorder: &mut Recorder) -> Result<Matches<'a>, Halt> {
    let graph = &recorder.graph;
    let mut finder = Finder {
        graph,
        searched,
        decider: Decider::new(job, graph, searched),
        visited: HashSet::default(),
        chains: Vec::new(),
        remarks: Vec::new(),
    };
    for &id in &searched.nodes {
        if is_batch(&graph[id]) || is_uneven_batch(&graph[id]) {
            recorder.check_cancelled()?;
            finder.search_above(id);
        }
    }
    finder.remark_on_maps_without_batch();

    let Finder { mut chains, remarks, .. } = finder;
    chains.retain(|chain| !chain.maps.is_empty());
    let refused = remarks.iter().filter(|remark| remark.weight != Weight::Routine).count();
    for remark in remarks {
        recorder.remark(remark);
    }
    Ok(Matches { chains, refused })
}

struct Finder<'a, 'g> {
    graph: &'g Graph,
    searched: &'g Searched,
    decider: Decider<'a, 'g>,
    visited: HashSet<NodeId>,
    chains: Vec<Chain<'a>>,
    remarks: Vec<Remark>,
}

impl Finder<'_, '_> {
    /// Follows a Batch upwards, into all sources and inner pipelines, until the elements are other ones.
    fn search_above(&mut self, batch: NodeId) {
        let graph = self.graph;
        let remarks_before = self.remarks.len();
        let mut route = Route::to(batch, self.chains.len());
        self.chains.push(Chain { batch: ChainBatch::Existing(batch), maps: Vec::new() });
        if is_fused(&graph[batch]) {
            route = self.visit_map(batch, route);
        } else if is_uneven_batch(&graph[batch]) {
            route = route.through(graph, batch);
        }

        let mut waiting: Vec<_> = graph[batch].input(0).map(|source| (source.node, route)).into_iter().collect();
        let mut joins_another_route = false;
        while let Some((id, route)) = waiting.pop() {
            let node = &graph[id];
            if !is_dataset(node) || batches_or_unbatches(node) || route.is_too_long() {
                continue;
            }
            if !self.visited.insert(id) {
                joins_another_route = true;
                continue;
            }
            if let Some(returned) = self.dataset_made_by(id) {
                waiting.push((returned, route.clone().out_of_function(id)));
            }
            let above = if is_map(node) { self.visit_map(id, route) } else { route.through(graph, id) };
            for source in sources_of(graph, id).into_iter().rev() {
                waiting.push((source, above.clone()));
            }
        }
        if self.remarks.len() == remarks_before && !joins_another_route {
            let refusal = Refusal::new(&codes::NO_MAP, "no Map makes its elements");
            self.remarks.push(refusal.remark(batch, &format!("`{}` is left alone", graph[batch].name)));
        }
    }

    /// The dataset that the function of an `interleave` or a `flat_map` returns.
    fn dataset_made_by(&self, caller: NodeId) -> Option<NodeId> {
        let graph = self.graph;
        let result = graph.ports(*self.searched.inner_pipelines.get(&caller)?, "_Retval").next()?;
        let mut id = graph[result].input(0)?.node;
        while graph[id].is("Identity") {
            id = graph[id].input(0)?.node;
            if graph.data_readers(id).count() > 1 {
                return None;
            }
        }
        Some(id)
    }

    /// Returns the route from the Map's source.
    fn visit_map(&mut self, id: NodeId, mut route: Route) -> Route {
        let graph = self.graph;
        let (map, own_batch) = match self.decider.decide(id, &route) {
            Ok(decision) => decision,
            Err(blocked) => {
                self.remarks.push(blocked_remark(graph, id, route.batch, blocked));
                return route.through(graph, id);
            }
        };
        self.remarks.push(found_remark(graph, &map, route.batch));
        if let Some(own) = own_batch {
            route = route.with_own_batch(self.chains.len());
            self.chains.push(Chain { batch: ChainBatch::Own(own), maps: Vec::new() });
        }
        let keeps_draws = map.draws.is_some();
        self.chains[route.chain].maps.push(map);
        if keeps_draws { route.through(graph, id) } else { route }
    }

    fn remark_on_maps_without_batch(&mut self) {
        for &id in &self.searched.nodes {
            if is_map(&self.graph[id]) && !self.visited.contains(&id) {
                let refusal = Refusal::new(&codes::NO_BATCH, "no Batch can come up to it");
                self.remarks.push(refusal.remark(id, &format!("`{}` is left alone", self.graph[id].name)));
            }
        }
    }
}

fn found_remark(graph: &Graph, map: &MatchedMap, batch: NodeId) -> Remark {
    let (name, function) = (&graph[map.id].name, map.function_name);
    if map.id == batch {
        let message = format!("`{name}` calls `{function}` once for each element, and batches the results.");
        return Remark::applied(&codes::FOUND, map.id, message);
    }
    let message = format!("`{name}` calls `{function}` once for each element of `{}`.", graph[batch].name);
    Remark::applied(&codes::FOUND, map.id, message).with_evidence(Evidence::related("batch", [batch]))
}

fn blocked_remark(graph: &Graph, map: NodeId, batch: NodeId, Blocked { refusal, cause }: Blocked) -> Remark {
    let other_cause = cause.filter(|&cause| cause != map && cause != batch);
    refusal
        .evidence(Evidence::related("batch", (batch != map).then_some(batch)))
        .evidence(Evidence::related("cause", other_cause))
        .remark(map, &format!("`{}` still runs once for each element", graph[map].name))
}
