//! The topological ranks of TensorFlow's cycle graph. A sweep takes the vertices by falling rank.
//!
//! When a new edge `from → to` goes against the ranks, TensorFlow repairs them as Pearce and Kelly do. It takes the
//! *ancestors* of `from` that rank above `to`, and the *descendants* of `to` that rank below `from`. Then it deals their
//! ranks out again in ascending order: first to the ancestors, then to the descendants.
//!
//! A cloned constant starts with the highest rank, so its edge moves every descendant of its reader. With many clones
//! that takes quadratic time, though the next reader has nearly the same descendants. So the descendants stay in a
//! queue from one repair to the next, and their ranks in a second queue. A repair then only shifts one queue against the
//! other, and only the vertices that join or leave the queue cost anything.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    mem,
};

use foldhash::HashSet;
use itertools::Itertools;

use super::adjacency::Adjacency;
use crate::engine::passes::cluster::xla::runtime::Vertex;

/// The new edge would close a cycle.
#[derive(Debug)]
pub struct Cycle;

#[derive(Clone)]
pub struct Ranks {
    /// By vertex. The entry of a queued vertex is stale.
    ranks: Vec<usize>,
    /// The descendants of the last repair, by rising rank.
    queue: VecDeque<Vertex>,
    /// The rank of each vertex of `queue`.
    queued_ranks: VecDeque<usize>,
    is_queued: Vec<bool>,
    /// By vertex: how many of its predecessors are queued.
    queued_predecessors: Vec<u32>,
    /// The successors of queued vertices that ranked too high to join, each after its rank.
    beyond: BinaryHeap<Reverse<(usize, Vertex)>>,
}

impl Ranks {
    /// Each vertex starts with its own number as its rank.
    pub fn new(vertices: usize) -> Self {
        Self {
            ranks: (0..vertices).collect(),
            queue: VecDeque::new(),
            queued_ranks: VecDeque::new(),
            is_queued: vec![false; vertices],
            queued_predecessors: vec![0; vertices],
            beyond: BinaryHeap::new(),
        }
    }

    /// Only right after [`Self::settle`].
    pub fn of(&self, vertex: Vertex) -> usize {
        self.ranks[vertex]
    }

    /// Empties the queues. Call this before reading a rank, and before removing an edge.
    pub fn settle(&mut self, edges: &Adjacency) {
        for (vertex, rank) in self.queue.drain(..).zip(self.queued_ranks.drain(..)) {
            self.ranks[vertex] = rank;
            self.is_queued[vertex] = false;
            for &successor in &edges.successors[vertex] {
                self.queued_predecessors[successor] = 0;
            }
        }
        self.beyond.clear();
    }

    /// Call this before `edges` gets the edge.
    pub fn repair(&mut self, edges: &Adjacency, from: Vertex, to: Vertex) -> Result<(), Cycle> {
        if from == to {
            return Err(Cycle);
        }
        if self.is_queued[from] {
            self.settle(edges);
        }
        let limit = self.ranks[from];
        let lowest_possible = if self.is_queued[to] { self.queued_ranks[0] } else { self.ranks[to] };
        if limit < lowest_possible {
            return Ok(());
        }
        let is_above_queue = self.queued_ranks.back().is_none_or(|&highest| highest < limit);
        if !is_above_queue {
            self.settle(edges);
            if limit < self.ranks[to] {
                return Ok(());
            }
        }

        let joining = self.add_descendants(edges, to, limit);
        let leaving = self.drop_others(edges, to);
        self.update_queues(joining, leaving);
        if self.queued_predecessors[from] > 0 {
            return Err(Cycle);
        }

        let ancestors = self.ancestors(edges, from, self.queued_ranks[0]);
        self.queued_ranks.extend(ancestors.iter().map(|&ancestor| self.ranks[ancestor]));
        if ancestors.len() > 1 {
            self.queued_ranks.make_contiguous().sort();
        }
        for (&ancestor, rank) in ancestors.iter().zip(self.queued_ranks.drain(..ancestors.len())) {
            self.ranks[ancestor] = rank;
        }
        Ok(())
    }

    /// Flags as queued whatever `root` or a queued vertex reaches through ranks below `limit`. Returns the new ones.
    fn add_descendants(&mut self, edges: &Adjacency, root: Vertex, limit: usize) -> Vec<Vertex> {
        let mut waiting = vec![root];
        while let Some(&Reverse((rank, vertex))) = self.beyond.peek()
            && rank < limit
        {
            self.beyond.pop();
            if self.queued_predecessors[vertex] > 0 {
                waiting.push(vertex);
            }
        }
        let mut joining = Vec::new();
        while let Some(vertex) = waiting.pop() {
            if mem::replace(&mut self.is_queued[vertex], true) {
                continue;
            }
            joining.push(vertex);
            for &successor in &edges.successors[vertex] {
                self.queued_predecessors[successor] += 1;
                if self.is_queued[successor] || self.ranks[successor] < limit {
                    waiting.push(successor);
                } else {
                    self.beyond.push(Reverse((self.ranks[successor], successor)));
                }
            }
        }
        joining
    }

    /// Unflags the vertices that only the last repair's root reaches, and `root` does not. Returns how many.
    fn drop_others(&mut self, edges: &Adjacency, root: Vertex) -> usize {
        let mut leaving = 0;
        let mut waiting = Vec::from_iter(self.queue.front().copied());
        while let Some(vertex) = waiting.pop() {
            if vertex == root || !self.is_queued[vertex] || self.queued_predecessors[vertex] > 0 {
                continue;
            }
            self.is_queued[vertex] = false;
            leaving += 1;
            for &successor in &edges.successors[vertex] {
                self.queued_predecessors[successor] -= 1;
                waiting.push(successor);
            }
        }
        leaving
    }

    /// Makes the queues agree with the flags. The changes are mostly near the front, so only the front is rebuilt.
    fn update_queues(&mut self, mut joining: Vec<Vertex>, mut leaving: usize) {
        let flagged = joining.len();
        joining.retain(|&vertex| self.is_queued[vertex]);
        leaving -= flagged - joining.len();

        let mut front = joining.into_iter().map(|vertex| (self.ranks[vertex], vertex)).collect_vec();
        let last_joining = front.iter().map(|&(rank, _)| rank).max().unwrap_or(0);
        while let (Some(&vertex), Some(&rank)) = (self.queue.front(), self.queued_ranks.front())
            && (leaving > 0 || rank < last_joining)
        {
            self.queue.pop_front();
            self.queued_ranks.pop_front();
            if self.is_queued[vertex] {
                front.push((rank, vertex));
            } else {
                self.ranks[vertex] = rank;
                leaving -= 1;
            }
        }
        front.sort();
        for (rank, vertex) in front.into_iter().rev() {
            self.queue.push_front(vertex);
            self.queued_ranks.push_front(rank);
        }
    }

    /// `start` and what reaches it through ranks above `floor`, by rising rank. None of them is queued.
    fn ancestors(&self, edges: &Adjacency, start: Vertex, floor: usize) -> Vec<Vertex> {
        let mut found = vec![start];
        let mut seen = HashSet::default();
        let mut searched = 0;
        while let Some(&vertex) = found.get(searched) {
            for &predecessor in &edges.predecessors[vertex] {
                if self.ranks[predecessor] > floor && seen.insert(predecessor) {
                    found.push(predecessor);
                }
            }
            searched += 1;
        }
        found.sort_unstable_by_key(|&vertex| self.ranks[vertex]);
        found
    }
}

#[cfg(test)]
mod tests {
    use super::{super::adjacency::Neighbours, *};

    /// What reaches or is reached from `start`, itself included, through vertices for which `is_between` holds.
    fn reach(lists: &[Neighbours], start: Vertex, is_between: impl Fn(Vertex) -> bool) -> Vec<Vertex> {
        let mut found = vec![start];
        let mut searched = 0;
        while let Some(&vertex) = found.get(searched) {
            for &next in &lists[vertex] {
                if is_between(next) && !found.contains(&next) {
                    found.push(next);
                }
            }
            searched += 1;
        }
        found
    }

    /// Pearce and Kelly's repair as they state it. Returns whether the edge closes no cycle.
    fn repair_plainly(ranks: &mut [usize], edges: &Adjacency, from: Vertex, to: Vertex) -> bool {
        if ranks[from] < ranks[to] {
            return true;
        }
        let mut descendants = reach(&edges.successors, to, |vertex| ranks[vertex] <= ranks[from]);
        if descendants.contains(&from) {
            return false;
        }
        let mut moved = reach(&edges.predecessors, from, |vertex| ranks[vertex] > ranks[to]);
        moved.sort_by_key(|&vertex| ranks[vertex]);
        descendants.sort_by_key(|&vertex| ranks[vertex]);
        moved.extend(descendants);
        for (vertex, rank) in moved.iter().zip(moved.iter().map(|&vertex| ranks[vertex]).sorted()) {
            ranks[*vertex] = rank;
        }
        true
    }

    #[test]
    fn the_queues_give_the_ranks_of_the_plain_repair() {
        let mut cycles = 0;
        for seed in 0..600 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (early, all) = (random.usize(5..40), 70);
            let mut wanted = (1..early).map(|to| (random.usize(to.saturating_sub(3)..to), to)).collect_vec();
            wanted.extend((0..4).map(|_| (random.usize(..early), random.usize(early..all))));
            for late in early..all {
                if random.u8(..6) == 0 {
                    wanted.push((random.usize(..all), random.usize(..all)));
                }
                wanted.push((late, random.usize(..early)));
            }

            let mut edges = Adjacency::new(all);
            let mut queued = Ranks::new(all);
            let mut plain = (0..all).collect_vec();
            for (from, to) in wanted {
                if repair_plainly(&mut plain, &edges, from, to) {
                    queued.repair(&edges, from, to).unwrap();
                    edges.insert(from, to, (from, to));
                } else {
                    assert!(queued.clone().repair(&edges, from, to).is_err(), "seed {seed}");
                    cycles += 1;
                }
            }
            queued.settle(&edges);
            assert_eq!(queued.ranks, plain, "seed {seed}");
        }
        assert!(cycles > 100);
    }
}
