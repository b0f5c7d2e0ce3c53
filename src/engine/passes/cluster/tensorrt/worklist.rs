//! The edges that leave the group which is growing.
//!
//! TF-TRT tests all of them again after each round of merges, which takes quadratic time. Here a refused edge waits
//! until the group that blocks it has been absorbed, since only then can its test come out differently. The result is
//! the same, because the edges that are due are still tested in TF-TRT's order.

use std::mem;

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use crate::engine::ir::Input;

/// Most groups have one or two.
pub type Edges = SmallVec<[Input; 2]>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueuedEdge {
    /// TF-TRT tests a group's edges in the order in which the group got them.
    arrival: usize,
    pub edge: Input,
}

#[derive(Default)]
pub struct Worklist {
    due: SmallVec<[QueuedEdge; 4]>,
    /// By the group that blocks them.
    blocked: HashMap<usize, Vec<QueuedEdge>>,
    arrivals: usize,
}

impl Worklist {
    pub fn add(&mut self, edges: Edges) {
        for edge in edges {
            self.due.push(QueuedEdge { arrival: self.arrivals, edge });
            self.arrivals += 1;
        }
    }

    pub fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    pub fn take_due(&mut self) -> SmallVec<[QueuedEdge; 4]> {
        self.due.sort_unstable();
        mem::take(&mut self.due)
    }

    pub fn block(&mut self, edge: QueuedEdge, blocking_group: usize) {
        self.blocked.entry(blocking_group).or_default().push(edge);
    }

    pub fn unblock(&mut self, absorbed_group: usize) {
        if let Some(edges) = self.blocked.remove(&absorbed_group) {
            self.due.extend(edges);
        }
    }

    /// The edges that are still blocked, in their order of arrival.
    pub fn into_blocked(self) -> Edges {
        self.blocked.into_values().flatten().sorted_unstable().map(|queued| queued.edge).collect()
    }
}
