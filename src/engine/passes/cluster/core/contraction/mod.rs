//! An acyclic graph whose vertices merge along edges, as long as it stays acyclic.
//!
//! A *group* is a set of vertices that have merged. Edges point down, from an *upper* group to a *lower* one. The two
//! ends of an edge may merge unless another path joins them, because that path would become a cycle:
//!
//! ```text
//! a ──────→ c                           ┌───────┐
//! │         ↑     merging a and c:      ↓       │
//! └──→ b ───┘                         {a,c} ──→ b
//! ```
//!
//! Searching the whole graph for such a path before each merge would take quadratic time. Three things keep the total
//! close to linear:
//!
//! 1. The groups are kept in a topological [`order`]. Any path between two groups runs through groups that lie between
//!    them in that order, so the [`search`] looks at no others, and neighbours in the order need no search at all.
//! 2. A search that finds no path makes the two groups neighbours, by moving the groups that it visited out of the way.
//!    The merged group can then take their place, and the order stays topological.
//! 3. A long search that does find a path leaves [`shortcuts`] along it, for the next search that meets that path.
//!
//! A *wall* is a vertex that never merges, such as a node that the backend does not support. Walls make no difference
//! to the answer, but a wall on a path is the best evidence for the user, so a shortened path keeps one.

mod order;
mod search;
mod shortcuts;

use std::{
    mem,
    ops::{Index, IndexMut},
};

use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;

use self::{
    order::Order,
    search::{Reordering, SearchResult, Step},
};
use crate::engine::trace::{Path, Stop};

/// A path gets shortcuts if its search took more turns than this.
const LONG_SEARCH: usize = 64;

#[derive(Clone, Copy)]
enum Direction {
    /// Along the edges.
    Down,
    /// Against the edges.
    Up,
}

#[derive(Clone, Default)]
struct ByDirection<T>([T; 2]);

impl<T> Index<Direction> for ByDirection<T> {
    type Output = T;

    fn index(&self, direction: Direction) -> &T {
        &self.0[direction as usize]
    }
}

impl<T> IndexMut<Direction> for ByDirection<T> {
    fn index_mut(&mut self, direction: Direction) -> &mut T {
        &mut self.0[direction as usize]
    }
}

/// An edge as one of its groups sees it. Its ends are the original vertices, so a merge need not touch it.
#[derive(Clone, Copy)]
struct IncidentEdge {
    own_end: usize,
    far_end: usize,
}

#[derive(Clone)]
pub struct Contraction {
    groups: UnionFind<usize>,
    /// By group. An edge that a merge has made internal is removed when it is next seen.
    edges: Vec<ByDirection<SmallVec<[IncidentEdge; 2]>>>,
    /// By group.
    shortcuts: Vec<ByDirection<Option<Step>>>,
    order: Order,
}

impl Contraction {
    /// The vertices must be numbered in a topological order: every edge leads to a greater number.
    pub fn new(vertices: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut graph = Self {
            groups: UnionFind::new(vertices),
            edges: vec![ByDirection::default(); vertices],
            shortcuts: vec![ByDirection::default(); vertices],
            order: Order::new(vertices),
        };
        for (from, to) in edges {
            graph.edges[from][Direction::Down].push(IncidentEdge { own_end: from, far_end: to });
            graph.edges[to][Direction::Up].push(IncidentEdge { own_end: to, far_end: from });
        }
        graph
    }

    /// The vertex that represents the group of `vertex`. Each merge may choose another.
    pub fn group(&self, vertex: usize) -> usize {
        self.groups.find(vertex)
    }

    /// Whether `test` holds for every other group that an edge of `group` leads to.
    pub fn all_successors(&mut self, group: usize, test: impl Fn(usize) -> bool) -> bool {
        let edges = &mut self.edges[group][Direction::Down];
        for index in (0..edges.len()).rev() {
            let successor = self.groups.find_mut(edges[index].far_end);
            if successor == group {
                edges.swap_remove(index);
            } else if !test(successor) {
                // This edge will probably fail the next call too, so that call starts with it.
                let last = edges.len() - 1;
                edges.swap(index, last);
                return false;
            }
        }
        true
    }

    /// A path that would become a cycle if the groups at the ends of the edge `from → to` merged. The path lists both
    /// vertices of each of its edges.
    ///
    /// If there is no such path, the two groups are neighbours in the order afterwards.
    pub fn other_path(&mut self, from: usize, to: usize, is_wall: impl Fn(usize) -> bool) -> Option<Path<usize>> {
        let (upper, lower) = (self.group(from), self.group(to));
        if self.order.previous(lower) == upper {
            return None;
        }
        match self.search(upper, lower) {
            SearchResult::NoPath(reordering) => {
                self.make_neighbours(upper, lower, reordering);
                None
            }
            SearchResult::Path { steps, turns } => {
                if turns > LONG_SEARCH {
                    self.remember_path(&steps, &is_wall);
                }
                Some(Path::new(&stops(&steps), is_wall))
            }
        }
    }

    /// Merges the groups at the ends of the edge `from → to`, and returns the merged group. The error is the path that
    /// [`Self::other_path`] finds.
    pub fn merge(&mut self, from: usize, to: usize, is_wall: impl Fn(usize) -> bool) -> Result<usize, Path<usize>> {
        if let Some(path) = self.other_path(from, to, is_wall) {
            return Err(path);
        }
        let (upper, lower) = (self.group(from), self.group(to));
        self.groups.union(upper, lower);
        let merged = self.group(upper);
        // The two groups are neighbours by now, so the place of either will do for the merged one.
        self.order.remove(if merged == upper { lower } else { upper });
        for direction in [Direction::Down, Direction::Up] {
            let mut longer = mem::take(&mut self.edges[upper][direction]);
            let mut shorter = mem::take(&mut self.edges[lower][direction]);
            // Copying only the shorter list keeps a cluster that grows node by node from taking quadratic time.
            if longer.len() < shorter.len() {
                mem::swap(&mut longer, &mut shorter);
            }
            longer.extend_from_slice(&shorter);
            self.edges[merged][direction] = longer;
        }
        Ok(merged)
    }

    fn make_neighbours(&mut self, upper: usize, lower: usize, Reordering { pivot, before, after }: Reordering) {
        let moved = before.iter().chain([&upper, &lower]).chain(&after).copied();
        // The groups go back in after the last group before the pivot that does not move itself.
        let mut anchor = self.order.previous(pivot);
        for group in moved.clone() {
            if group == anchor {
                anchor = self.order.previous(group);
            }
            self.order.remove(group);
        }
        for group in moved {
            self.order.insert_after(anchor, group);
            anchor = group;
        }
    }
}

/// The vertices along a path. A shortcut does not know the vertices that it skips, and so shows as a gap.
fn stops(steps: &[Step]) -> Vec<Stop<usize>> {
    let mut stops = Vec::with_capacity(2 * steps.len());
    for step in steps {
        stops.push(Stop::At(step.from));
        if !step.is_edge() {
            stops.push(Stop::Gap);
        }
        stops.push(Stop::At(step.to));
    }
    stops.dedup();
    stops
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// Chains, so that some paths are long, with edges across them and a few hubs.
    fn random_edges(random: &mut fastrand::Rng, vertices: usize) -> Vec<(usize, usize)> {
        let (chains, rarity) = (random.usize(1..4), random.usize(2..30));
        let mut edges = (chains..vertices).map(|to| (to - chains, to)).collect_vec();
        for vertex in 1..vertices - 1 {
            match random.usize(..3 * rarity) {
                0 => edges.push((random.usize(..vertex), vertex)),
                1 => edges.push((random.usize(..vertex.min(3)), vertex)),
                2 => edges.push((vertex, vertices - 1)),
                _ => {}
            }
        }
        edges
    }

    /// By group: whether a path of two edges or more leads there from `start`.
    fn reached_indirectly(graph: &Contraction, edges: &[(usize, usize)], start: usize) -> Vec<bool> {
        let mut successors = vec![Vec::new(); graph.edges.len()];
        for (from, to) in edges.iter().map(|&(from, to)| (graph.group(from), graph.group(to))) {
            if from != to {
                successors[from].push(to);
            }
        }
        let mut reached = vec![false; successors.len()];
        let mut waiting = successors[start].clone();
        while let Some(group) = waiting.pop() {
            for &next in &successors[group] {
                if !mem::replace(&mut reached[next], true) {
                    waiting.push(next);
                }
            }
        }
        reached
    }

    fn assert_is_path(graph: &Contraction, edges: &[(usize, usize)], path: &Path<usize>, ends: [usize; 2]) {
        let groups = path.nodes().map(|vertex| graph.group(vertex)).dedup().collect_vec();
        assert!(groups.len() > 2 && [groups[0], groups[groups.len() - 1]] == ends);
        for stops in path.stops().iter().copied().tuple_windows() {
            if let (Stop::At(from), Stop::At(to)) = stops {
                assert!(edges.contains(&(from, to)) || graph.group(from) == graph.group(to));
            }
        }
        for (&from, &to) in groups.iter().tuple_windows() {
            let is_edge = edges.iter().any(|edge| (graph.group(edge.0), graph.group(edge.1)) == (from, to));
            assert!(is_edge || reached_indirectly(graph, edges, from)[to]);
        }
    }

    #[test]
    fn a_merge_is_refused_exactly_when_it_would_close_a_cycle() {
        let mut shortcuts = 0;
        for seed in 0..150 {
            let mut random = fastrand::Rng::with_seed(seed);
            let vertices = random.usize(10..250);
            let edges = random_edges(&mut random, vertices);
            let is_wall = |vertex: usize| vertex.is_multiple_of(3 + seed as usize % 20);
            let mut graph = Contraction::new(vertices, edges.clone());
            for _ in 0..2 * edges.len() {
                let (from, to) = edges[random.usize(..edges.len())];
                let (upper, lower) = (graph.group(from), graph.group(to));
                if upper == lower {
                    continue;
                }
                let would_cycle = reached_indirectly(&graph, &edges, upper)[lower];
                let path = if is_wall(from) || is_wall(to) {
                    graph.other_path(from, to, is_wall)
                } else {
                    graph.merge(from, to, is_wall).err()
                };
                assert_eq!(path.is_some(), would_cycle, "seed {seed}");
                if let Some(path) = path {
                    assert_is_path(&graph, &edges, &path, [upper, lower]);
                }
                let position = |vertex| graph.order.position(graph.group(vertex));
                assert!(edges.iter().all(|&(from, to)| position(from) <= position(to)), "seed {seed}");
            }
            shortcuts += graph.shortcuts.iter().flat_map(|both| both.0).flatten().count();
        }
        assert!(shortcuts > 1000, "only {shortcuts} shortcuts were made");
    }
}
