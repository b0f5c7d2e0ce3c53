//! The clusters of a whole run, indexed for views: which cluster holds a node, since when, and why a node is outside.

use foldhash::HashMap;
use itertools::Itertools;

use super::{Cluster, Edge, Edit, Membership, PassRecord, Remark, Step, Subject, Trace};
use crate::engine::ir::{Graph, NodeId};

/// What one clustering pass decided.
pub struct Decisions {
    pub membership: Membership,
    reasons: Reasons,
}

impl Decisions {
    /// `None` unless the pass clusters, or replays dumps in which something else did.
    fn of(trace: &Trace, record: &PassRecord, id_bound: usize) -> Option<Self> {
        let rewrites = trace.rewrites_of(record);
        let replays_clustering =
            record.pass.is_replay() && trace.edits(rewrites.clone()).iter().any(|edit| matches!(edit, Edit::Mark(_)));
        if !record.pass.makes_clusters() && !replays_clustering {
            return None;
        }
        Some(Self { membership: Membership::new(trace, rewrites, id_bound), reasons: Reasons::new(trace, record) })
    }
}

pub struct Clustering {
    /// The clusters that the file has, then the clusters that the passes make.
    pub all: Vec<Cluster>,
    by_member: HashMap<NodeId, usize>,
    by_node: HashMap<NodeId, usize>,
    by_pass: Vec<Option<Decisions>>,
}

impl Clustering {
    /// `stored` are the clusters that the file has.
    pub fn new(trace: &Trace, graph: &Graph, stored: Vec<Cluster>) -> Self {
        let mut all = stored;
        for (pass, record) in trace.passes.iter().enumerate() {
            for cluster in trace.clusters_by(graph, record, trace.last_step()) {
                all.push(Cluster { pass: Some(pass), ..cluster });
            }
        }

        let mut by_member = HashMap::default();
        let mut by_node = HashMap::default();
        for (index, cluster) in all.iter().enumerate() {
            by_member.extend(cluster.members.iter().map(|&member| (member, index)));
            if let Some(node) = cluster.node() {
                by_node.insert(node, index);
            }
        }
        let by_pass = trace.passes.iter().map(|record| Decisions::of(trace, record, graph.id_bound())).collect();
        Self { all, by_member, by_node, by_pass }
    }

    /// The cluster that a node is in at the end.
    pub fn holding(&self, id: NodeId) -> Option<usize> {
        self.by_member.get(&id).copied()
    }

    /// The cluster whose members this node replaces.
    pub fn replaced_by(&self, id: NodeId) -> Option<usize> {
        self.by_node.get(&id).copied()
    }

    pub fn of_pass(&self, pass: usize) -> Option<&Decisions> {
        self.by_pass.get(pass)?.as_ref()
    }

    /// `None` outside a pass that clusters.
    pub fn at<'a>(&'a self, trace: &'a Trace, step: Step) -> Option<ClusterState<'a>> {
        let decisions = self.of_pass(trace.pass_index_at(step)?)?;
        Some(ClusterState { decisions, trace, step, applied: trace.applied_at(step) })
    }
}

/// What a clustering pass has decided by one step.
#[derive(Clone, Copy)]
pub struct ClusterState<'a> {
    decisions: &'a Decisions,
    trace: &'a Trace,
    step: Step,
    applied: usize,
}

impl<'a> ClusterState<'a> {
    /// The representative of the cluster that `id` is in. `None` if `id` is no candidate, or not yet.
    pub fn cluster_of(self, id: NodeId) -> Option<NodeId> {
        self.decisions.membership.cluster_of(id, self.applied)
    }

    pub fn was_no_candidate(self, id: NodeId) -> bool {
        !self.decisions.membership.ever_admits(id)
    }

    /// The remark with this index, if the pass has made it by this step.
    fn if_made(self, index: usize) -> Option<&'a Remark> {
        if self.trace.step_of_remark(index) <= self.step { Some(&self.trace.remarks[index]) } else { None }
    }

    pub fn rejection(self, id: NodeId) -> Option<&'a Remark> {
        self.if_made(self.decisions.reasons.for_node(id)?)
    }

    pub fn refused_merge(self, cut: Edge) -> Option<&'a Remark> {
        self.if_made(self.decisions.reasons.for_refused_merge(cut)?)
    }

    /// Why the ends of an edge are not in one cluster.
    pub fn reasons(self, cut: Edge) -> impl Iterator<Item = &'a Remark> {
        self.decisions.reasons.for_edge(cut).filter_map(move |index| self.if_made(index))
    }
}

/// The remarks of one pass that say why nodes are outside or apart, as indices.
#[derive(Default)]
struct Reasons {
    by_cut: HashMap<Edge, usize>,
    by_node: HashMap<NodeId, usize>,
}

impl Reasons {
    fn new(trace: &Trace, pass: &PassRecord) -> Self {
        let mut reasons = Self::default();
        for index in trace.phases[pass.phases.clone()].iter().flat_map(|phase| phase.remarks.clone()) {
            let remark = &trace.remarks[index];
            if let Some(cut) = remark.cut() {
                reasons.by_cut.insert(cut, index);
            } else if let Subject::Unclustered(nodes) = &remark.subject {
                reasons.by_node.extend(nodes.iter().map(|&id| (id, index)));
            }
        }
        reasons
    }

    fn for_refused_merge(&self, cut: Edge) -> Option<usize> {
        self.by_cut.get(&cut).copied()
    }

    fn for_node(&self, id: NodeId) -> Option<usize> {
        self.by_node.get(&id).copied()
    }

    /// Why the two ends of an edge are not in one cluster: the merge was refused, or an end is outside.
    fn for_edge(&self, cut: Edge) -> impl Iterator<Item = usize> {
        let ends = [cut.producer, cut.consumer].into_iter().filter_map(|id| self.for_node(id));
        self.for_refused_merge(cut).into_iter().chain(ends).dedup()
    }
}
