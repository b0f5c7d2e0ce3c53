//! Which nodes are in one cluster, at any step of a pass that clusters.

use std::ops::Range;

use super::{Edit, Trace};
use crate::engine::ir::NodeId;

/// A change of membership. It leaves the graph alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// The node becomes a cluster of its own.
    Admit(NodeId),
    /// The clusters of the two become one.
    Merge(NodeId, NodeId),
    Expel(NodeId),
}

const NEVER: usize = usize::MAX;

/// Times are counts of applied rewrites.
#[derive(Clone)]
struct Entry {
    stay: Range<usize>,
    /// The smaller cluster points at the larger, so the way to the top is short without being compressed.
    merged: Option<(NodeId, usize)>,
    size: usize,
}

pub struct Membership(Vec<Entry>);

impl Membership {
    /// `rewrites` are those of one pass.
    pub fn new(trace: &Trace, rewrites: Range<usize>, id_bound: usize) -> Self {
        let mut membership = Self(vec![Entry { stay: NEVER..NEVER, merged: None, size: 1 }; id_bound]);
        for rewrite in rewrites {
            for edit in trace.edits(rewrite..rewrite + 1) {
                match *edit {
                    Edit::Mark(Mark::Admit(id)) => membership.0[id.index()].stay.start = rewrite + 1,
                    Edit::Mark(Mark::Expel(id)) => membership.0[id.index()].stay.end = rewrite + 1,
                    Edit::Mark(Mark::Merge(a, b)) => membership.merge([a, b], rewrite + 1),
                    _ => {}
                }
            }
        }
        membership
    }

    fn merge(&mut self, ends: [NodeId; 2], now: usize) {
        let mut tops = ends.map(|id| self.top(id, now));
        tops.sort_by_key(|top| self.0[top.index()].size);
        let [smaller, larger] = tops;
        self.0[smaller.index()].merged = Some((larger, now));
        self.0[larger.index()].size += self.0[smaller.index()].size;
    }

    fn top(&self, mut id: NodeId, applied: usize) -> NodeId {
        while let Some((above, _)) = self.0[id.index()].merged.filter(|&(_, since)| since <= applied) {
            id = above;
        }
        id
    }

    /// The node that stands for this one's cluster once `applied` rewrites are in force. It may have been expelled.
    pub fn cluster_of(&self, id: NodeId, applied: usize) -> Option<NodeId> {
        self.cluster_during(id, applied..applied)
    }

    /// Whether the pass takes a node for a candidate, if only for a while.
    pub fn ever_admits(&self, id: NodeId) -> bool {
        self.0[id.index()].stay.start != NEVER
    }

    /// [`Self::cluster_of`] after `rewrites`, also for a node that those expel.
    pub fn cluster_during(&self, id: NodeId, rewrites: Range<usize>) -> Option<NodeId> {
        let stay = &self.0[id.index()].stay;
        (stay.start <= rewrites.end && rewrites.start < stay.end).then(|| self.top(id, rewrites.end))
    }
}
