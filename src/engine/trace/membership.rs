//! Which nodes are in one cluster, at any step of a pass that clusters.

use std::ops::Range;

use super::{Edit, Trace};
use crate::engine::ir::NodeId;

/// A change of membership. It leaves the graph alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// The node becomes a cluster of its own.
    Admit(NodeId),
    /// The clusters of the two nodes become one.
    Merge(NodeId, NodeId),
    Expel(NodeId),
}

const NEVER: usize = usize::MAX;

/// A node in a union-find forest that remembers when each link was made. Times are counts of applied rewrites.
#[derive(Clone)]
struct Entry {
    /// From the node's admission until it is expelled.
    stay: Range<usize>,
    /// The smaller cluster points at the larger, so paths to the root are short without being compressed.
    link: Option<Link>,
    size: usize,
}

#[derive(Clone, Copy)]
struct Link {
    parent: NodeId,
    since: usize,
}

pub struct Membership(Vec<Entry>);

impl Membership {
    /// `rewrites` are those of one pass.
    pub fn new(trace: &Trace, rewrites: Range<usize>, id_bound: usize) -> Self {
        let mut membership = Self(vec![Entry { stay: NEVER..NEVER, link: None, size: 1 }; id_bound]);
        for rewrite in rewrites {
            for edit in trace.edits_of(rewrite) {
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
        let mut roots = ends.map(|id| self.root(id, now));
        roots.sort_by_key(|root| self.0[root.index()].size);
        let [smaller, larger] = roots;
        self.0[smaller.index()].link = Some(Link { parent: larger, since: now });
        self.0[larger.index()].size += self.0[smaller.index()].size;
    }

    fn root(&self, mut id: NodeId, applied: usize) -> NodeId {
        while let Some(link) = self.0[id.index()].link
            && link.since <= applied
        {
            id = link.parent;
        }
        id
    }

    /// The representative of the cluster that `id` is in, once `applied` rewrites are in force. The representative
    /// itself may have been expelled.
    pub fn cluster_of(&self, id: NodeId, applied: usize) -> Option<NodeId> {
        self.cluster_during(id, applied..applied)
    }

    /// Whether the pass takes a node for a candidate, if only for a while.
    pub fn ever_admits(&self, id: NodeId) -> bool {
        self.0[id.index()].stay.start != NEVER
    }

    /// [`Self::cluster_of`] after `rewrites`, also for a node that these rewrites expel.
    pub fn cluster_during(&self, id: NodeId, rewrites: Range<usize>) -> Option<NodeId> {
        let stay = &self.0[id.index()].stay;
        let is_member = stay.start <= rewrites.end && rewrites.start < stay.end;
        if is_member { Some(self.root(id, rewrites.end)) } else { None }
    }
}
