//! An acyclic graph whose vertices merge along edges, as long as it stays acyclic.
//!
//! The groups are kept in a topological order, so a search for another path between two of them only looks at those
//! in between. It runs from both ends in turn and stops when either is done, so it costs what the smaller side does.

use std::{collections::BTreeSet, mem};

use foldhash::HashMap;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use smallvec::{SmallVec, smallvec};

/// Between the positions of neighbours at first, and between those of groups that are moved.
const WIDE_GAP: u64 = 1 << 36;
const NARROW_GAP: u64 = 1 << 12;

const DOWN: usize = 0;
const UP: usize = 1;

type Edges = SmallVec<[(usize, usize); 2]>;

#[derive(Clone)]
pub struct Contraction {
    groups: UnionFind<usize>,
    /// By group, going down and going up: edges as (own end, far end). Those that became internal go when next seen.
    edges: Vec<[Edges; 2]>,
    positions: Vec<u64>,
    taken: BTreeSet<u64>,
}

/// One half of a search.
struct Search {
    way: usize,
    start: usize,
    /// Groups, each with how many of its edges have been followed.
    pending: SmallVec<[(usize, usize); 4]>,
    /// By group: the edge that led there.
    reached: HashMap<usize, (usize, usize)>,
}

enum Progress {
    Going,
    Exhausted,
    /// By this edge it reached the other end.
    Arrived((usize, usize)),
}

impl Contraction {
    /// Every edge must lead from a lower vertex to a higher one.
    pub fn new(vertices: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let positions = (1..=vertices as u64).map(|index| index * WIDE_GAP).collect_vec();
        let taken = positions.iter().copied().collect();
        let mut graph =
            Self { groups: UnionFind::new(vertices), edges: vec![Default::default(); vertices], positions, taken };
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

    /// The vertices outside a group that its edges lead to.
    pub fn successors(&self, group: usize) -> impl Iterator<Item = usize> {
        self.edges[group][DOWN].iter().map(|&(_, far)| far).filter(move |&far| self.group(far) != group)
    }

    /// Searches from both ends, and returns the half that ran out. The error is another path between the two.
    fn search(&mut self, ends: [usize; 2]) -> Result<Search, Vec<usize>> {
        let from = |way: usize| Search {
            way,
            start: ends[way],
            pending: smallvec![(ends[way], 0)],
            reached: HashMap::default(),
        };
        // Most nodes have one reader, or one input. No other path can then leave, or arrive.
        if let Some(way) = [DOWN, UP].into_iter().find(|&way| self.edges[ends[way]][way].len() == 1) {
            return Ok(from(way));
        }
        let mut searches = [from(DOWN), from(UP)];
        let mut way = UP;
        loop {
            match self.advance(&mut searches[way], ends[1 - way]) {
                Progress::Going => way = 1 - way,
                Progress::Arrived(last) => return Err(self.path(&searches[way], last)),
                Progress::Exhausted => {
                    let [down, up] = searches;
                    return Ok(if way == DOWN { down } else { up });
                }
            }
        }
    }

    /// What would become a cycle if the two groups that an edge joins were merged.
    pub fn other_path(&mut self, from: usize, to: usize) -> Option<Vec<usize>> {
        self.search([self.group(from), self.group(to)]).err()
    }

    /// Merges the two groups that an edge joins, and returns the result. The error is [`Self::other_path`].
    pub fn merge(&mut self, from: usize, to: usize) -> Result<usize, Vec<usize>> {
        let ends = [self.group(from), self.group(to)];
        let Search { way, reached, .. } = self.search(ends)?;

        // The merged group takes the place of the far end, and what this side reached moves beyond that.
        let far = ends[1 - way];
        self.taken.remove(&self.positions[ends[way]]);
        self.move_beyond(far, reached.into_keys().collect(), way);
        self.groups.union(ends[0], ends[1]);
        let merged = self.group(far);
        self.positions[merged] = self.positions[far];
        for way in [DOWN, UP] {
            let [a, b] = ends.map(|end| mem::take(&mut self.edges[end][way]));
            let (mut longer, shorter) = if a.len() < b.len() { (b, a) } else { (a, b) };
            longer.extend(shorter);
            self.edges[merged][way] = longer;
        }
        Ok(merged)
    }

    /// Follows one edge.
    fn advance(&mut self, search: &mut Search, goal: usize) -> Progress {
        let Some((group, followed)) = search.pending.last_mut() else { return Progress::Exhausted };
        let Some(&edge) = self.edges[*group][search.way].get(*followed) else {
            search.pending.pop();
            return Progress::Going;
        };
        let next = self.groups.find_mut(edge.1);
        if next == *group {
            self.edges[next][search.way].swap_remove(*followed);
            return Progress::Going;
        }
        *followed += 1;
        if next == goal && *group != search.start {
            return Progress::Arrived(edge);
        }
        let is_between = next != goal && (self.positions[next] < self.positions[goal]) == (search.way == DOWN);
        if is_between && !search.reached.contains_key(&next) {
            search.reached.insert(next, edge);
            search.pending.push((next, 0));
        }
        Progress::Going
    }

    /// The ends of each edge on the way, in the direction of the edges.
    fn path(&self, search: &Search, last: (usize, usize)) -> Vec<usize> {
        let backwards = std::iter::successors(Some(last), |&(own, _)| search.reached.get(&self.group(own)).copied());
        let mut path = backwards.flat_map(|(own, far)| [far, own]).dedup().collect_vec();
        if search.way == DOWN {
            path.reverse();
        }
        path
    }

    /// Puts `moved` just after `anchor` (going down) or just before it, in the order that they have.
    fn move_beyond(&mut self, anchor: usize, mut moved: Vec<usize>, way: usize) {
        if moved.is_empty() {
            return;
        }
        moved.sort_by_key(|&group| self.positions[group]);
        for &group in &moved {
            self.taken.remove(&self.positions[group]);
        }
        let (count, at) = (moved.len() as u64, self.positions[anchor]);
        let (low, high) = match way {
            DOWN => (at, self.taken.range(at + 1..).next().copied().unwrap_or(at + WIDE_GAP)),
            _ => (self.taken.range(..at).next_back().copied().unwrap_or(0), at),
        };
        let gap = ((high - low) / (count + 1)).min(NARROW_GAP);
        // As far from the anchor as can be, since the next to move will come between.
        let first = if way == DOWN { high - gap * count } else { low + gap };
        for (index, &group) in moved.iter().enumerate() {
            self.positions[group] = first + gap * index as u64;
        }
        if gap == 0 {
            return self.spread_out(anchor, &moved, way);
        }
        self.taken.extend(moved.iter().map(|&group| self.positions[group]));
    }

    /// There was no room beside `anchor`, so every group gets a new position.
    fn spread_out(&mut self, anchor: usize, moved: &[usize], way: usize) {
        let is_moved: foldhash::HashSet<_> = moved.iter().collect();
        let stays = |group: &usize| {
            self.group(*group) == *group && !is_moved.contains(group) && self.taken.contains(&self.positions[*group])
        };
        let mut order =
            (0..self.positions.len()).filter(stays).sorted_by_key(|&group| self.positions[group]).collect_vec();
        let at =
            order.partition_point(|&group| self.positions[group] < self.positions[anchor]) + usize::from(way == DOWN);
        order.splice(at..at, moved.iter().copied());
        order.iter().zip(1..).for_each(|(&group, index)| self.positions[group] = index * WIDE_GAP);
        self.taken = order.iter().map(|&group| self.positions[group]).collect();
    }
}

#[cfg(test)]
mod tests {
    use petgraph::{algo::is_cyclic_directed, graph::DiGraph};

    use super::*;

    #[test]
    fn a_merge_is_refused_exactly_when_it_would_close_a_cycle() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut edges = (0..45)
                .map(|_| random.usize(1..30))
                .collect_vec()
                .into_iter()
                .map(|to| (random.usize(..to), to))
                .collect_vec();
            let mut graph = Contraction::new(30, edges.clone());
            if seed % 2 == 0 {
                // No room between any two, so that every move spreads them out.
                graph.positions = (1..=30).collect();
                graph.taken = (1..=30).collect();
            }
            random.shuffle(&mut edges);
            for &(from, to) in &edges {
                let (a, b) = (graph.group(from), graph.group(to));
                let merged = |vertex| Some(graph.group(vertex)).filter(|&group| group != b).unwrap_or(a) as u32;
                let contracted =
                    edges.iter().map(|&(from, to)| (merged(from), merged(to))).filter(|(from, to)| from != to);
                let would_cycle = is_cyclic_directed(&DiGraph::<(), ()>::from_edges(contracted));
                match (a != b).then(|| graph.merge(from, to)) {
                    Some(Err(path)) => {
                        let is_step =
                            |(&x, &y): (&usize, &usize)| edges.contains(&(x, y)) || graph.group(x) == graph.group(y);
                        assert!(would_cycle && path.iter().tuple_windows().all(is_step), "seed {seed}");
                        assert_eq!([path[0], path[path.len() - 1]].map(|end| graph.group(end)), [a, b], "seed {seed}");
                    }
                    _ => assert!(!would_cycle, "seed {seed}"),
                }
            }
        }
    }
}
