//! Every node and edge that exists at any time during one phase. Placing this union once is why stepping moves nothing.
//!
//! A cluster's node has no part in it: its members stay where they were, and folding them shows the node.

mod build;
mod hosts;
mod replay;
mod wire;

use itertools::Itertools;

use self::wire::NEVER;
pub use self::wire::{Lifespan, Wire};
use super::{groups::Groups, scopes::Scopes};
use crate::engine::{
    ir::{BodyId, NodeId},
    trace::{Change, ClusterState},
};

pub struct Outline {
    /// `None` for the main graph.
    pub body: Option<BodyId>,
    /// The nodes that get a box, inputs first.
    pub boxed: Vec<NodeId>,
    /// The edges between boxed nodes.
    pub wires: Vec<Wire>,
    pub groups: Groups,
    pub scopes: Scopes,
    has_changes: bool,
    /// By node.
    lives: Vec<Lifespan>,
    /// By node: when the phase first changes it.
    changed_at: Vec<usize>,
    /// By node: whether an optimizer has put it in.
    is_inserted: Vec<bool>,
    /// For a constant: the box that it sits in.
    hosts: Vec<Option<NodeId>>,
}

impl Outline {
    pub fn life(&self, id: NodeId) -> Lifespan {
        self.lives[id.index()]
    }

    /// The node whose box shows this one.
    pub fn host(&self, id: NodeId) -> NodeId {
        self.hosts.get(id.index()).copied().flatten().unwrap_or(id)
    }

    /// What the phase has done to a node once `applied` rewrites are in force.
    pub fn change(&self, id: NodeId, applied: usize) -> Option<Change> {
        let life = self.life(id);
        if life.until <= applied {
            Some(Change::Removed)
        } else if life.since > 0 {
            if life.since <= applied { Some(Change::Added) } else { None }
        } else if self.changed_at[id.index()] <= applied {
            Some(Change::Changed)
        } else {
            None
        }
    }

    /// Whether a node comes or goes in this phase, or an earlier phase has put it in.
    pub(super) fn is_incidental(&self, id: NodeId) -> bool {
        let Lifespan { since, until } = self.lives[id.index()];
        since > 0 || until != NEVER || self.is_inserted[id.index()]
    }

    /// Whether the phase changes a node, or the cluster's node that replaces it.
    pub fn ever_changes(&self, id: NodeId) -> bool {
        let changes = |id| self.change(id, NEVER - 1).is_some();
        changes(id) || self.groups.node_holding(id).is_some_and(changes)
    }

    pub fn has_changes(&self) -> bool {
        self.has_changes
    }

    /// The frame or folded box of the cluster that a node stands for, or will.
    pub fn scope_for(&self, node: NodeId) -> Option<usize> {
        self.scopes.of_group(self.groups.replaced_by(node)?)
    }

    /// The scopes that must be open for a node to be seen, innermost first.
    pub fn scopes_round(&self, id: NodeId) -> impl Iterator<Item = usize> {
        let innermost = match self.scope_for(id) {
            Some(cluster) => self.scopes.all[cluster].parent,
            None => self.scopes.of(self.host(id)),
        };
        self.scopes.outwards(innermost)
    }

    /// How many clusters the boxes of a group are in: more than one while it grows, and none once it is dissolved.
    pub fn parts(&self, group: usize, cluster_state: Option<ClusterState>) -> usize {
        let group = &self.groups.all[group];
        let boxed = group.members.iter().filter(|&&id| self.host(id) == id);
        match cluster_state {
            Some(state) if !group.is_whole => boxed.filter_map(|&id| state.cluster_of(id)).unique().count(),
            _ => 1,
        }
    }
}
