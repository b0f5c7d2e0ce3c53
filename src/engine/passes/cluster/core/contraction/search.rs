//! Looks for another path between two groups that an edge joins.
//!
//! This is the ordered two-way search of Haeupler, Kavitha, Mathew, Sen and Tarjan. One side goes down from the upper
//! group and the other up from the lower, an edge each in turn, and each takes its nearest group first. If they meet,
//! there is a path. If they pass each other in the topological order, there is none.

use std::{cmp::Reverse, collections::BinaryHeap};

use foldhash::HashMap;
use itertools::Itertools;

use super::{Contraction, DOWN, UP};

/// A side takes at most this many shortcuts in a row, so that neither side runs ahead of the other.
const MOST_SHORTCUTS: usize = 4;

/// From a vertex of one group to a vertex of another.
#[derive(Clone, Copy)]
pub struct Step {
    pub from: usize,
    pub to: usize,
    /// How many edges it stands for. A shortcut stands for several.
    pub length: usize,
}

impl Step {
    pub fn is_edge(self) -> bool {
        self.length == 1
    }

    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, ..self }
    }
}

pub enum Outcome {
    /// `steps` lead from the upper group to the lower. `turns` is what finding them cost.
    Path {
        steps: Vec<Step>,
        turns: usize,
    },
    NoPath(Reordering),
}

/// How the two groups become neighbours in the order. `before`, the two, and `after` all move to where `pivot` is.
pub struct Reordering {
    pub pivot: usize,
    /// The groups past the pivot that lead to the lower group, in order.
    pub before: Vec<usize>,
    /// The groups short of the pivot that the upper group leads to, in order.
    pub after: Vec<usize>,
}

struct Side {
    way: usize,
    start: usize,
    goal: usize,
    /// The group whose edges are being followed, last to first. It is the goal once no other is left.
    current: usize,
    edges_left: usize,
    /// The groups that come after `current`, with their ranks.
    waiting: BinaryHeap<Reverse<(u64, usize)>>,
    /// By group: the step that led there.
    reached: HashMap<usize, Step>,
}

impl Contraction {
    pub(super) fn search(&mut self, upper: usize, lower: usize) -> Outcome {
        // Most nodes have one reader, or one input. No other path can then leave, or arrive.
        for (way, end, pivot) in [(DOWN, upper, lower), (UP, lower, upper)] {
            if self.edges[end][way].len() == 1 {
                return Outcome::NoPath(Reordering { pivot, before: Vec::new(), after: Vec::new() });
            }
        }

        let (mut down, mut up) = (self.side(DOWN, upper, lower), self.side(UP, lower, upper));
        let mut turns = 0;
        while self.order.position(down.current) < self.order.position(up.current) {
            let meeting = if turns % 2 == 0 { self.advance(&mut up, &down) } else { self.advance(&mut down, &up) };
            turns += 1;
            if let Some(meeting) = meeting {
                let mut steps = self.steps_back(&down, meeting).collect_vec();
                steps.reverse();
                steps.extend(self.steps_back(&up, meeting).map(Step::reversed));
                return Outcome::Path { steps, turns };
            }
        }
        let pivot = down.current;
        Outcome::NoPath(Reordering { pivot, before: self.passed(&up, pivot), after: self.passed(&down, pivot) })
    }

    fn side(&self, way: usize, start: usize, goal: usize) -> Side {
        let (edges_left, waiting, reached) = (self.edges[start][way].len(), BinaryHeap::new(), HashMap::default());
        Side { way, start, goal, current: start, edges_left, waiting, reached }
    }

    /// Grows in the direction of `way`.
    fn rank(&self, way: usize, group: usize) -> u64 {
        let position = self.order.position(group);
        if way == DOWN { position } else { u64::MAX - position }
    }

    /// Follows one edge. Returns the group where `side` has met `other`, if it has.
    fn advance(&mut self, side: &mut Side, other: &Side) -> Option<usize> {
        if side.edges_left == 0 {
            side.current = side.waiting.pop().map_or(side.goal, |Reverse((_, group))| group);
            side.edges_left = self.edges[side.current][side.way].len();
            return None;
        }
        side.edges_left -= 1;
        let (from, to) = self.edges[side.current][side.way][side.edges_left];
        let next = self.groups.find_mut(to);
        if next == side.current {
            self.edges[next][side.way].swap_remove(side.edges_left);
            return None;
        }
        let is_direct = side.current == side.start && next == side.goal;
        if is_direct { None } else { self.take(side, other, Step { from, to, length: 1 }) }
    }

    /// Takes a step, and then the shortcuts from where it ends. Returns what [`Self::advance`] does.
    fn take(&self, side: &mut Side, other: &Side, mut step: Step) -> Option<usize> {
        for _ in 0..=MOST_SHORTCUTS {
            let group = self.group(step.to);
            let rank = self.rank(side.way, group);
            if rank > self.rank(side.way, side.goal) || side.reached.contains_key(&group) {
                break;
            }
            side.reached.insert(group, step);
            if group == side.goal || other.reached.contains_key(&group) {
                return Some(group);
            }
            side.waiting.push(Reverse((rank, group)));
            step = self.shortcuts[group][side.way]?;
        }
        None
    }

    /// The steps by which `side` came to `group`, the last one first.
    fn steps_back(&self, side: &Side, group: usize) -> impl Iterator<Item = Step> {
        let step_to = |group: usize| side.reached.get(&group).copied();
        std::iter::successors(step_to(group), move |step| step_to(self.group(step.from)))
    }

    /// The groups that `side` reached on its own side of `pivot`, in order. It has followed all their edges.
    fn passed(&self, side: &Side, pivot: usize) -> Vec<usize> {
        let is_passed = |&group: &usize| self.rank(side.way, group) < self.rank(side.way, pivot);
        let mut groups = side.reached.keys().copied().filter(is_passed).collect_vec();
        groups.sort_unstable_by_key(|&group| self.order.position(group));
        groups
    }
}
