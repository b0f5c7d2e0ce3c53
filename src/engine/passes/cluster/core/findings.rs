//! Works out the [`Findings`] of a clustering pass: what it covered, what it rejected, and what blocks it most.
//!
//! The gain from supporting an op is measured, by clustering again with that op's nodes as candidates.

use std::{cmp::Reverse, sync::atomic::Ordering};

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    candidates::{NodeRefusals, check_works_in_function},
    membership::cluster_by_node,
};
use crate::{
    base::parallel::both_on,
    engine::{
        infer::State,
        ir::{Graph, NodeId, Roles},
        trace::{Blocker, Coverage, Findings, Halt, Recorder, Rejection, Weight},
    },
};

/// Each op that is tried costs a run over the graph. The most frequent ops are tried, until the runs have together
/// gone over this many nodes.
const NODES_TO_RETRY: usize = 3_200_000;
const FEWEST_OPS_TRIED: usize = 8;

/// The nodes of one op that would be candidates if the backend supported that op in every form.
struct RejectedOp<'a> {
    op: &'a str,
    nodes: Vec<NodeId>,
}

/// A question to a clustering pass: which clusters would there be if the backend supported one more op?
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub op: &'a str,
    /// By node: whether it is a candidate, or is rejected only for being of that op.
    pub is_candidate: &'a [bool],
}

/// Call this before encapsulating. `cluster_again` answers a trial with the members of each cluster.
pub fn findings(
    recorder: &Recorder,
    roles: &Roles,
    refusals: &NodeRefusals,
    clusters: &[Vec<NodeId>],
    cluster_again: impl Fn(Trial) -> Vec<Vec<NodeId>> + Sync,
) -> Result<Findings, Halt> {
    let state: &State = recorder;
    let graph = &state.graph;
    let cancelled = recorder.cancelled();
    let try_each = |ops: &[RejectedOp]| {
        let mut blockers = Vec::new();
        for RejectedOp { op, nodes } in ops {
            if cancelled.load(Ordering::Relaxed) {
                break;
            }
            let mut is_candidate = refusals.candidates();
            for id in nodes {
                is_candidate[id.index()] = true;
            }
            let coverage = coverage_of(state, roles, &cluster_again(Trial { op, is_candidate: &is_candidate }));
            blockers.push(Blocker { op: (*op).into(), rejected: nodes.len(), coverage });
        }
        blockers
    };

    let ops = rejected_ops(graph, refusals);
    let affordable =
        if recorder.is_trial() { 0 } else { FEWEST_OPS_TRIED.max(NODES_TO_RETRY / graph.node_count().max(1)) };
    let (tried, untried) = ops.split_at(affordable.min(ops.len()));
    let (first_half, second_half) = tried.split_at(tried.len() / 2);
    let ((mut blockers, coverage), other_blockers) = both_on(
        graph.node_count() * tried.len(),
        || (try_each(first_half), coverage_of(state, roles, clusters)),
        || try_each(second_half),
    );
    recorder.check_cancelled()?;
    blockers.extend(other_blockers);
    // Each node outside and each cluster is a piece that TensorFlow must schedule. The fewest pieces win.
    blockers.sort_by_key(|Blocker { coverage, .. }| {
        let pieces_saved = coverage.nodes - coverage.clusters;
        (Reverse(pieces_saved), coverage.crossing.bytes)
    });
    Ok(Findings { coverage, rejections: rejections(graph, refusals), blockers, untried: untried.len() })
}

/// The rejected nodes, grouped by op and by the words of the reason. The largest group is first.
fn rejections(graph: &Graph, refusals: &NodeRefusals) -> Vec<Rejection> {
    let rejected = graph.ids().filter_map(|id| Some((id, refusals.of(id)?)));
    let groups = rejected.into_group_map_by(|&(id, refusal)| (graph[id].op.name(), refusal.code.id, &refusal.because));
    let mut rejections = Vec::new();
    for ((op, _, because), group) in groups {
        let (_, refusal) = group[0];
        let nodes = group.into_iter().map(|(id, _)| id).collect();
        rejections.push(Rejection { op: op.into(), code: refusal.code, because: because.to_string(), nodes });
    }
    rejections.sort_by_key(|rejection| (Reverse(rejection.nodes.len()), rejection.op.clone(), rejection.nodes[0]));
    rejections
}

/// The most frequent op is first.
fn rejected_ops<'a>(graph: &'a Graph, refusals: &NodeRefusals) -> Vec<RejectedOp<'a>> {
    let support_would_help = |&id: &NodeId| {
        let Some(refusal) = refusals.of(id) else { return false };
        refusal.weight == Weight::Costly && !refusal.is_for_any_op && check_works_in_function(&graph[id]).is_ok()
    };
    let nodes_by_op = graph.ids().filter(support_would_help).into_group_map_by(|&id| graph[id].op.name());
    let mut ops = nodes_by_op.into_iter().map(|(op, nodes)| RejectedOp { op, nodes }).collect_vec();
    ops.sort_by_key(|rejected| (Reverse(rejected.nodes.len()), rejected.op));
    ops
}

fn coverage_of(State { graph, shapes }: &State, roles: &Roles, clusters: &[Vec<NodeId>]) -> Coverage {
    let cluster_of = cluster_by_node(graph, clusters);
    // A port is a cluster and a tensor that enters or leaves it. A tensor between two clusters counts for both.
    let mut ports = HashSet::default();
    for id in graph.ids() {
        let own_cluster = cluster_of[id.index()];
        for &input in graph[id].data_inputs() {
            let producer_cluster = cluster_of[input.node.index()];
            if producer_cluster == own_cluster {
                continue;
            }
            if let Some(cluster) = own_cluster {
                ports.insert((cluster, input));
            }
            if let Some(cluster) = producer_cluster {
                ports.insert((cluster, input));
            }
        }
        if let Some(cluster) = own_cluster
            && roles.of(id).is_some()
        {
            ports.extend((0..shapes.outputs(id).len()).map(|port| (cluster, id.output(port))));
        }
    }
    let computed = ports.into_iter().filter(|(_, tensor)| !graph[tensor.node].is("Const"));
    let crossing = computed.map(|(_, tensor)| shapes[tensor].size()).sum();
    Coverage { clusters: clusters.len(), nodes: clusters.iter().map(Vec::len).sum(), crossing }
}
