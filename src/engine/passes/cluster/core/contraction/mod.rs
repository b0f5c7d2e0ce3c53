//! An acyclic graph whose vertices merge along edges, as long as it stays acyclic.
//!
//! The groups are kept in a topological order, so a search for another path between two of them only looks at those
//! in between. No search is wasted: one that finds no path improves the order, and a long one that does leaves
//! shortcuts.

mod order;
mod search;
mod shortcuts;

use std::mem;

use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;

use self::{
    order::Order,
    search::{Outcome, Reordering, Step},
};
use crate::engine::trace::{Path, Stop};

const DOWN: usize = 0;
const UP: usize = 1;

/// A path is remembered if it took more turns than this to find.
const LONG_SEARCH: usize = 64;

type Edges = SmallVec<[(usize, usize); 2]>;

#[derive(Clone)]
pub struct Contraction {
    groups: UnionFind<usize>,
    /// By group, going down and going up: edges as (own end, far end). Those that became internal go when next seen.
    edges: Vec<[Edges; 2]>,
    /// By group, going down and going up.
    shortcuts: Vec<[Option<Step>; 2]>,
    order: Order,
}

impl Contraction {
    /// Every edge must lead from a lower vertex to a higher one.
    pub fn new(vertices: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut graph = Self {
            groups: UnionFind::new(vertices),
            edges: vec![Default::default(); vertices],
            shortcuts: vec![[None; 2]; vertices],
            order: Order::new(vertices),
        };
        for (from, to) in edges {
            graph.edges[from][DOWN].push((from, to));
            graph.edges[to][UP].push((to, from));
        }
        graph
    }

    /// The vertex that stands for this one's group. It may change with each merge.
    pub fn group(&self, vertex: usize) -> usize {
        self.groups.find(vertex)
    }

    /// Whether `test` holds for every other group that an edge of `group` leads to.
    pub fn all_successors(&mut self, group: usize, test: impl Fn(usize) -> bool) -> bool {
        let edges = &mut self.edges[group][DOWN];
        for index in (0..edges.len()).rev() {
            let successor = self.groups.find_mut(edges[index].1);
            if successor == group {
                edges.swap_remove(index);
            } else if !test(successor) {
                // The next call starts with this edge, since it will probably fail again.
                let last = edges.len() - 1;
                edges.swap(index, last);
                return false;
            }
        }
        true
    }

    /// What would become a cycle if the two groups that an edge joins were merged. It lists the two ends of each edge.
    ///
    /// `is_wall` tells the vertices that never merge. They are the best evidence, so a shortened path keeps one.
    pub fn other_path(&mut self, from: usize, to: usize, is_wall: impl Fn(usize) -> bool) -> Option<Path<usize>> {
        let (upper, lower) = (self.group(from), self.group(to));
        if self.order.previous(lower) == upper {
            return None;
        }
        match self.search(upper, lower) {
            Outcome::NoPath(reordering) => {
                self.make_neighbours(upper, lower, reordering);
                None
            }
            Outcome::Path { steps, turns } => {
                if turns > LONG_SEARCH {
                    self.remember(&steps, &is_wall);
                }
                Some(Path::new(&stops(&steps), is_wall))
            }
        }
    }

    /// Merges the two groups that an edge joins, and returns the result. The error is [`Self::other_path`].
    pub fn merge(&mut self, from: usize, to: usize, is_wall: impl Fn(usize) -> bool) -> Result<usize, Path<usize>> {
        if let Some(path) = self.other_path(from, to, is_wall) {
            return Err(path);
        }
        let (upper, lower) = (self.group(from), self.group(to));
        self.groups.union(upper, lower);
        let merged = self.group(upper);
        // The two are neighbours by now, so the place of either will do.
        self.order.remove(if merged == upper { lower } else { upper });
        for way in [DOWN, UP] {
            let [a, b] = [upper, lower].map(|end| mem::take(&mut self.edges[end][way]));
            let (mut longer, shorter) = if a.len() < b.len() { (b, a) } else { (a, b) };
            longer.extend(shorter);
            self.edges[merged][way] = longer;
        }
        Ok(merged)
    }

    fn make_neighbours(&mut self, upper: usize, lower: usize, Reordering { pivot, before, after }: Reordering) {
        let moved = before.iter().chain([&upper, &lower]).chain(&after).copied();
        let mut previous = self.order.previous(pivot);
        for group in moved.clone() {
            if group == previous {
                previous = self.order.previous(group);
            }
            self.order.remove(group);
        }
        for group in moved {
            self.order.insert_after(previous, group);
            previous = group;
        }
    }
}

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
        let (mut reached, mut waiting) = (vec![false; successors.len()], successors[start].clone());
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
                let path = match is_wall(from) || is_wall(to) {
                    true => graph.other_path(from, to, is_wall),
                    false => graph.merge(from, to, is_wall).err(),
                };
                assert_eq!(path.is_some(), would_cycle, "seed {seed}");
                if let Some(path) = path {
                    assert_is_path(&graph, &edges, &path, [upper, lower]);
                }
                let position = |vertex| graph.order.position(graph.group(vertex));
                assert!(edges.iter().all(|&(from, to)| position(from) <= position(to)), "seed {seed}");
            }
            shortcuts += graph.shortcuts.iter().flatten().flatten().count();
        }
        assert!(shortcuts > 1000, "only {shortcuts} shortcuts were made");
    }
}
