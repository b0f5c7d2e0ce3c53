//! Works out the [`Findings`] of a clustering pass, by clustering again with each rejected op supported.

use std::{cmp::Reverse, sync::atomic::Ordering};

use foldhash::HashSet;
use itertools::Itertools;

use super::can_enclose;
use crate::{
    base::parallel::both_on,
    engine::{
        infer::State,
        ir::{NodeId, Roles},
        passes::refusal::Refusal,
        trace::{Blocker, Coverage, Findings, Halt, Recorder, Rejection, Weight},
    },
};

/// Each op that is tried costs a run over the graph. So the most frequent are tried, as far as this many nodes go.
const NODES_TO_RETRY: usize = 3_200_000;
const FEWEST_TRIED: usize = 8;

/// By node: why it is no candidate. `None` for a candidate, and for a node that is not in the graph.
pub type Verdicts = Vec<Option<Refusal>>;

/// `recorder` has the graph before encapsulation. `retry` gives the clusters for other candidates, by node.
pub fn assess(
    recorder: &Recorder,
    roles: &Roles,
    verdicts: &Verdicts,
    clusters: &[Vec<NodeId>],
    retry: impl Fn(&[bool]) -> Vec<Vec<NodeId>> + Sync,
) -> Result<Findings, Halt> {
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
        refusal.code.weight == Weight::Costly && !refusal.is_for_any_op && can_enclose(&graph[id]).is_ok()
    };
    let by_op = rejected().filter(is_liftable).map(|(id, _)| (graph[id].op.name(), id)).into_group_map();
    let mut by_op = by_op.into_iter().sorted_by_key(|(op, nodes)| (Reverse(nodes.len()), *op));
    let tried = by_op.by_ref().take(FEWEST_TRIED.max(NODES_TO_RETRY / graph.node_count().max(1))).collect_vec();
    let (state, cancelled) = (&**recorder, recorder.cancelled());
    let try_each = |ops: &[(&str, Vec<NodeId>)]| {
        let blockers = ops.iter().take_while(|_| !cancelled.load(Ordering::Relaxed)).map(|(op, nodes)| {
            let mut is_candidate = verdicts.iter().map(Option::is_none).collect_vec();
            nodes.iter().for_each(|id| is_candidate[id.index()] = true);
            let coverage = coverage_of(state, roles, &retry(&is_candidate));
            Blocker { op: (*op).into(), rejected: nodes.len(), coverage }
        });
        blockers.collect_vec()
    };
    let (first, second) = tried.split_at(tried.len() / 2);
    let here = || (try_each(first), coverage_of(state, roles, clusters));
    let ((mut blockers, coverage), others) = both_on(graph.node_count() * tried.len(), here, || try_each(second));
    recorder.go_on()?;
    blockers.extend(others);
    // Each node outside and each cluster is a piece that TensorFlow must schedule. The fewest pieces win.
    blockers
        .sort_by_key(|Blocker { coverage, .. }| (Reverse(coverage.nodes - coverage.clusters), coverage.crossing.bytes));
    Ok(Findings { coverage, rejections, blockers, untried: by_op.len() })
}

fn coverage_of(State { graph, shapes }: &State, roles: &Roles, clusters: &[Vec<NodeId>]) -> Coverage {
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
    Coverage { clusters: clusters.len(), nodes: clusters.iter().map(Vec::len).sum(), crossing }
}
