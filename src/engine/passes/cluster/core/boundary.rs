//! What is said of an edge: that two clusters merged along it, or why they did not.

use foldhash::HashMap;
use itertools::Itertools;

use super::{Path, Stop, codes};
use crate::{
    base::words,
    engine::{
        ir::{Graph, Input, NodeId},
        passes::refusal::Refusal,
        trace::{Halt, Mark, PassRecord, Recorder, Remark, Topic, Trace},
    },
};

/// `size` is that of the cluster that results.
pub fn record_merge(edge: Input, size: usize, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        let Cut { producer, consumer } = Cut::at(&patch.graph, edge);
        patch.mark(Mark::Merge(producer, consumer));
        let (from, to, size) = (&patch.graph[producer].name, &patch.graph[consumer].name, words::count(size, "node"));
        let message = ["`", from, "` and `", to, "` are now in one cluster, of ", &size, "."].concat();
        Remark::applied(&codes::MERGED, [consumer, producer], message)
    })
}

/// The first few nodes, with arrows between them.
pub fn spell_path(graph: &Graph, path: &Path<NodeId>) -> String {
    const SHOWN: usize = 6;
    let mut stops = path.stops().iter().take(SHOWN).collect_vec();
    if path.stops().len() > SHOWN {
        stops.push(&Stop::Gap);
    }
    let spell = |stop: &Stop<NodeId>| match *stop {
        Stop::At(id) => format!("`{}`", graph[id].name),
        Stop::Gap => "…".to_owned(),
    };
    stops.into_iter().dedup().map(spell).join(" → ")
}

pub fn cycle_refusal(graph: &Graph, path: &Path<NodeId>) -> Refusal {
    let path = spell_path(graph, path);
    let because = format!("the path {path} leaves the one and enters the other, and would become a cycle");
    Refusal::new(&codes::WOULD_CYCLE, because).hint("The cut goes once all of that path can join the cluster.")
}

pub fn device_refusal(upper: &str, lower: &str) -> Refusal {
    Refusal::new(&codes::DEVICE, format!("they are placed on {upper} and on {lower}")).hint("Place both on one device.")
}

/// An edge along which two clusters did not merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cut {
    pub producer: NodeId,
    pub consumer: NodeId,
}

impl Cut {
    pub fn at(graph: &Graph, edge: Input) -> Self {
        Self { producer: graph.source(edge).node, consumer: edge.node }
    }

    /// The remark's nodes are the consumer, the producer, and the evidence.
    pub(in crate::engine) fn remark(self, graph: &Graph, refusal: &Refusal, evidence: Vec<NodeId>) -> Remark {
        let (producer, consumer) = (&graph[self.producer].name, &graph[self.consumer].name);
        let outcome = format!("`{producer}` and `{consumer}` stay in different clusters");
        let nodes = [self.consumer, self.producer].into_iter().chain(evidence).unique();
        refusal.remark(nodes, &outcome).about(Topic::Cut)
    }

    /// The cut that a remark is about.
    pub fn of(remark: &Remark) -> Option<Self> {
        match remark.nodes[..] {
            [consumer, producer, ..] if remark.topic == Topic::Cut => Some(Self { producer, consumer }),
            _ => None,
        }
    }
}

/// The remarks of one pass that say why things are outside or apart, by index.
#[derive(Default)]
pub struct Reasons {
    by_cut: HashMap<Cut, usize>,
    by_node: HashMap<NodeId, usize>,
}

impl Reasons {
    pub fn new(trace: &Trace, pass: &PassRecord) -> Self {
        let mut reasons = Self::default();
        for index in trace.phases[pass.phases.clone()].iter().flat_map(|phase| phase.remarks.clone()) {
            let remark = &trace.remarks[index];
            match Cut::of(remark) {
                Some(cut) => drop(reasons.by_cut.insert(cut, index)),
                None if remark.topic == Topic::Outside => {
                    reasons.by_node.extend(remark.nodes.iter().map(|&id| (id, index)))
                }
                None => {}
            }
        }
        reasons
    }

    pub fn for_refused_merge(&self, cut: Cut) -> Option<usize> {
        self.by_cut.get(&cut).copied()
    }

    /// Why a node is in no cluster.
    pub fn for_node(&self, id: NodeId) -> Option<usize> {
        self.by_node.get(&id).copied()
    }

    /// Why the two ends of an edge are not in one cluster: the merge was refused, or an end is outside.
    pub fn for_edge(&self, cut: Cut) -> impl Iterator<Item = usize> {
        let ends = [cut.producer, cut.consumer].into_iter().filter_map(|id| self.for_node(id));
        self.for_refused_merge(cut).into_iter().chain(ends).dedup()
    }
}
