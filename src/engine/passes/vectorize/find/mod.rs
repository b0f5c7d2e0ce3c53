//! The phase `find`: finds each Map that a Batch can move past, and says why a Batch cannot move past the others.

mod map;
mod pipeline;
mod purity;
mod unenforced;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

pub use self::map::MatchedMap;
use self::{
    pipeline::{Blocked, ErrorIgnorers, Pair, is_batch, is_uneven_batch},
    purity::Purity,
    unenforced::{UnenforcedShapes, unenforced_shapes},
};
use super::codes;
use crate::{
    base::words,
    engine::{
        infer::{
            Facts,
            datasets::{is_fused, is_map},
            proven_facts,
        },
        ir::{BodyId, Graph, NodeId, sorted_in},
        passes::{pass::Job, refusal::Refusal},
        trace::{Evidence, Halt, Recorder, Remark, Weight},
    },
};

#[derive(Default)]
pub struct Matches<'a> {
    pub chains: Vec<Chain<'a>>,
    /// How many maps come before a Batch and cannot swap with it.
    pub refused: usize,
}

/// A Batch, with the maps that it will move past, nearest first.
pub struct Chain<'a> {
    pub batch: NodeId,
    pub maps: Vec<MatchedMap<'a>>,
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

/// Searches `bodies`, whose nodes are `nodes`.
pub fn run<'a>(
    job: Job<'a>,
    bodies: &[Option<BodyId>],
    nodes: &[NodeId],
    recorder: &mut Recorder,
) -> Result<Matches<'a>, Halt> {
    let graph = &recorder.graph;
    let mut finder = Finder::new(job, graph, bodies, nodes);
    let mut chains = Vec::new();
    for &id in nodes {
        if !is_batch(&graph[id]) && !is_uneven_batch(&graph[id]) {
            continue;
        }
        recorder.check_cancelled()?;
        let chain = finder.chain_above(graph, id);
        if !chain.maps.is_empty() {
            chains.push(chain);
        }
    }
    finder.remark_on_maps_without_batch(graph, nodes);

    let refused = finder.remarks.iter().filter(|remark| remark.weight != Weight::Routine).count();
    for remark in finder.remarks {
        recorder.remark(remark);
    }
    Ok(Matches { chains, refused })
}

struct Finder<'a> {
    job: Job<'a>,
    /// By node: what holds in every run.
    proven: Vec<Facts>,
    unenforced: HashMap<NodeId, UnenforcedShapes>,
    purity: Purity<'a>,
    error_ignorers: ErrorIgnorers,
    remarks: Vec<Remark>,
}

impl<'a> Finder<'a> {
    fn new(job: Job<'a>, graph: &Graph, bodies: &[Option<BodyId>], nodes: &[NodeId]) -> Self {
        let proven = proven_facts(job.model, graph, job.roles);
        let order = bodies.iter().flat_map(|&body| sorted_in(graph, body).order).collect_vec();
        Self {
            job,
            unenforced: unenforced_shapes(job.model, graph, &order, &proven),
            proven,
            purity: Purity::new(&job.model.library),
            error_ignorers: ErrorIgnorers::new(graph, nodes),
            remarks: Vec::new(),
        }
    }

    /// Follows a Batch upwards through as many maps as can swap with it.
    fn chain_above(&mut self, graph: &Graph, batch: NodeId) -> Chain<'a> {
        let mut next =
            if is_fused(&graph[batch]) { Some(Pair::fused(batch)) } else { Pair::above(graph, batch, batch) };
        if next.is_none() {
            let refusal = Refusal::new(&codes::NO_MAP, "no Map makes its elements");
            self.remarks.push(refusal.remark(batch, &format!("`{}` is left alone", graph[batch].name)));
        }

        let mut maps = Vec::new();
        while let Some(pair) = next {
            match self.check(graph, &pair) {
                Ok(map) => {
                    self.remarks.push(found_remark(graph, &pair, &map));
                    maps.push(map);
                }
                Err(blocked) => {
                    self.remarks.push(blocked_remark(graph, &pair, blocked));
                    break;
                }
            }
            next = Pair::above(graph, pair.map, batch);
        }
        Chain { batch, maps }
    }

    fn check(&mut self, graph: &Graph, pair: &Pair) -> Result<MatchedMap<'a>, Blocked> {
        pair.check(graph, self.job.roles)?;
        self.error_ignorers.check(graph, pair.batch)?;
        let map = MatchedMap::read(graph, &self.job.model.library, &self.proven, pair)?;
        map.check_batchable(graph)?;
        self.purity.check(&map.function.signature.name)?;
        if let Some(unenforced) = self.unenforced.get(&map.source.node) {
            let because = format!(
                "nothing checks the shape that `{}` claims for its elements, so they may not fit one batch",
                graph[unenforced.declared_by].name
            );
            let hint = "Give that shape with tf.ensure_shape, which checks it, in place of set_shape.";
            return Err(Blocked::by(unenforced.declared_by, Refusal::new(&codes::UNKNOWN_SHAPE, because).hint(hint)));
        }
        Ok(map)
    }

    fn remark_on_maps_without_batch(&mut self, graph: &Graph, nodes: &[NodeId]) {
        let mentioned: HashSet<NodeId> = self.remarks.iter().flat_map(Remark::nodes).collect();
        for &id in nodes {
            if is_map(&graph[id]) && !mentioned.contains(&id) {
                let refusal = Refusal::new(&codes::NO_BATCH, "no Batch can come up to it");
                self.remarks.push(refusal.remark(id, &format!("`{}` is left alone", graph[id].name)));
            }
        }
    }
}

fn found_remark(graph: &Graph, pair: &Pair, map: &MatchedMap) -> Remark {
    let name = &graph[pair.map].name;
    let function = &map.function.signature.name;
    let message = match pair.separate_batch() {
        Some(batch) => format!("`{name}` calls `{function}` once for each element of `{}`.", graph[batch].name),
        None => format!("`{name}` calls `{function}` once for each element, and batches the results."),
    };
    Remark::applied(&codes::FOUND, pair.map, message).with_evidence(Evidence::related("batch", pair.separate_batch()))
}

fn blocked_remark(graph: &Graph, pair: &Pair, Blocked { refusal, cause }: Blocked) -> Remark {
    let other_cause = cause.filter(|&cause| cause != pair.map && cause != pair.batch);
    refusal
        .evidence(Evidence::related("batch", pair.separate_batch()))
        .evidence(Evidence::related("cause", other_cause))
        .remark(pair.map, &format!("`{}` still runs once for each element", graph[pair.map].name))
}
