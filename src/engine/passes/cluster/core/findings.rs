//! What a clustering pass covered, what it rejected, and what supporting each rejected op would gain.

use std::{cmp::Reverse, fmt, sync::atomic::Ordering};

use foldhash::HashSet;
use itertools::Itertools;
use smol_str::SmolStr;

use super::can_enclose;
use crate::{
    base::{parallel::both_on, words},
    engine::{
        infer::{Size, State},
        ir::{NodeId, Roles},
        passes::{cluster::tensorrt, refusal::Refusal},
        trace::{Code, Halt, Recorder, Weight},
    },
};

/// Each op that is tried costs a run over the graph. So the most frequent are tried, as far as this many nodes go.
const NODES_TO_RETRY: usize = 3_200_000;
const FEWEST_TRIED: usize = 8;

/// By node: why it is no candidate. `None` for a candidate, and for a node that is not in the graph.
pub type Verdicts = Vec<Option<Refusal>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub clusters: usize,
    /// Their members.
    pub nodes: usize,
    /// What goes in and out through their ports in one run, constants aside.
    pub crossing: Size,
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (nodes, clusters) = (words::count(self.nodes, "node"), words::count(self.clusters, "cluster"));
        write!(f, "{nodes} in {clusters}, {} crossing per run", self.crossing)
    }
}

impl Coverage {
    /// `46 → 1 cluster, +52 nodes, 12 MiB → 96 KiB crossing`, without the parts that stay as they were.
    pub fn compared_with(self, before: Self) -> String {
        let clusters = format!("{} → {}", words::grouped(before.clusters), words::count(self.clusters, "cluster"));
        let sign = if self.nodes < before.nodes { '−' } else { '+' };
        let parts = [
            (self.clusters != before.clusters, clusters),
            (self.nodes != before.nodes, format!("{sign}{}", words::count(self.nodes.abs_diff(before.nodes), "node"))),
            (
                self.crossing.to_string() != before.crossing.to_string(),
                format!("{} → {} crossing", before.crossing, self.crossing),
            ),
        ];
        let changes = parts.into_iter().filter_map(|(has_changed, part)| has_changed.then_some(part)).join(", ");
        if changes.is_empty() { "no gain".to_owned() } else { changes }
    }

    fn of(State { graph, shapes }: &State, roles: &Roles, clusters: &[Vec<NodeId>]) -> Self {
        let mut cluster_of = vec![None; graph.id_bound()];
        for (index, members) in clusters.iter().enumerate() {
            members.iter().for_each(|id| cluster_of[id.index()] = Some(index));
        }
        let mut ports = HashSet::default();
        for id in graph.ids() {
            let own = cluster_of[id.index()];
            for &input in graph[id].data_inputs().iter().filter(|input| cluster_of[input.node.index()] != own) {
                ports.extend([own, cluster_of[input.node.index()]].into_iter().flatten().map(|side| (side, input)));
            }
            if let Some(cluster) = own.filter(|_| roles.of(id).is_some()) {
                ports.extend((0..shapes.outputs(id).len()).map(|port| (cluster, id.output(port))));
            }
        }
        let moving = ports.into_iter().filter(|(_, tensor)| !graph[tensor.node].is("Const"));
        let crossing = moving.map(|(_, tensor)| shapes[tensor].size()).sum();
        Self { clusters: clusters.len(), nodes: clusters.iter().map(Vec::len).sum(), crossing }
    }
}

/// The nodes of one op that were rejected for one reason.
#[derive(Clone, Debug)]
pub struct Rejection {
    pub op: SmolStr,
    pub code: &'static Code,
    /// Completes "…, because …".
    pub because: String,
    pub nodes: Vec<NodeId>,
}

#[derive(Clone, Debug)]
pub struct Blocker {
    pub op: SmolStr,
    /// How many of its nodes would become candidates.
    pub rejected: usize,
    /// The outcome with the op supported in every form.
    pub coverage: Coverage,
}

#[derive(Clone, Debug)]
pub struct Findings {
    pub coverage: Coverage,
    /// The most frequent first.
    pub rejections: Vec<Rejection>,
    /// The greatest gain first.
    pub blockers: Vec<Blocker>,
    /// How many rarer ops were not tried.
    pub untried: usize,
}

impl Findings {
    /// `recorder` has the graph before encapsulation. `retry` gives the clusters for other candidates, by node.
    pub(in crate::engine) fn new(
        recorder: &Recorder,
        roles: &Roles,
        verdicts: &Verdicts,
        clusters: &[Vec<NodeId>],
        retry: impl Fn(&[bool]) -> Vec<Vec<NodeId>> + Sync,
    ) -> Result<Self, Halt> {
        let graph = &recorder.graph;
        let rejected = || graph.ids().filter_map(|id| Some((id, verdicts.get(id.index())?.as_ref()?)));
        let reasons = rejected().map(|(id, refusal)| ((graph[id].op.name(), refusal.code.id, &refusal.because), id));
        let mut rejections = Vec::new();
        for ((op, _, because), nodes) in reasons.into_group_map() {
            let code = verdicts[nodes[0].index()].iter().map(|refusal| refusal.code);
            rejections.extend(code.map(|code| Rejection {
                op: op.into(),
                code,
                because: because.to_string(),
                nodes: nodes.clone(),
            }));
        }
        rejections.sort_by_key(|rejection| (Reverse(rejection.nodes.len()), rejection.op.clone(), rejection.nodes[0]));

        let is_liftable = |&(id, refusal): &(NodeId, &Refusal)| {
            // No support for an op moves it to another device.
            let is_elsewhere = refusal.code == &tensorrt::codes::OTHER_DEVICE;
            refusal.code.weight == Weight::Costly && !is_elsewhere && can_enclose(&graph[id]).is_ok()
        };
        let by_op = rejected().filter(is_liftable).map(|(id, _)| (graph[id].op.name(), id)).into_group_map();
        let mut by_op = by_op.into_iter().sorted_by_key(|(op, nodes)| (Reverse(nodes.len()), *op));
        let tried = by_op.by_ref().take(FEWEST_TRIED.max(NODES_TO_RETRY / graph.node_count().max(1))).collect_vec();
        let (state, cancelled) = (&**recorder, recorder.cancelled());
        let try_each = |ops: &[(&str, Vec<NodeId>)]| {
            let blockers = ops.iter().take_while(|_| !cancelled.load(Ordering::Relaxed)).map(|(op, nodes)| {
                let mut is_candidate = verdicts.iter().map(Option::is_none).collect_vec();
                nodes.iter().for_each(|id| is_candidate[id.index()] = true);
                let coverage = Coverage::of(state, roles, &retry(&is_candidate));
                Blocker { op: (*op).into(), rejected: nodes.len(), coverage }
            });
            blockers.collect_vec()
        };
        let (first, second) = tried.split_at(tried.len() / 2);
        let here = || (try_each(first), Coverage::of(state, roles, clusters));
        let ((mut blockers, coverage), others) = both_on(graph.node_count() * tried.len(), here, || try_each(second));
        recorder.go_on()?;
        blockers.extend(others);
        // Each node outside and each cluster is a piece that TensorFlow must schedule. The fewest pieces win.
        blockers.sort_by_key(|Blocker { coverage, .. }| {
            (Reverse(coverage.nodes - coverage.clusters), coverage.crossing.bytes)
        });
        Ok(Self { coverage, rejections, blockers, untried: by_op.len() })
    }
}
