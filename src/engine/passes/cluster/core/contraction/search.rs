//! Looks for another path between two groups that an edge joins.
//!
//! This is the ordered two-way search of Haeupler, Kavitha, Mathew, Sen and Tarjan. One side goes down from the upper
//! group, and the other up from the lower group. They take turns, one edge each, so a search costs at most about twice
//! what its cheaper side costs, even if the other side starts at a group with thousands of edges.
//!
//! Each side takes the groups that it has reached in topological order, the nearest to its start first. So the two
//! sides move towards each other through the order, and the search ends in one of two ways:
//!
//! - A group is reached by both sides. Then a path runs through that group.
//! - The sides pass each other. Then there is no path, because each side has followed every edge of the groups that it
//!   reached up to that point, and any path would have led the two to a common group.

use std::{cmp::Reverse, collections::BinaryHeap, iter};

use foldhash::HashMap;
use itertools::Itertools;

use super::{Contraction, Direction, IncidentEdge};

/// A side takes at most this many shortcuts in a row, so that neither side runs ahead of the other.
const MOST_SHORTCUTS: usize = 4;

/// An edge or a shortcut, from a vertex of one group to a vertex of another.
#[derive(Clone, Copy)]
pub struct Step {
    pub from: usize,
    pub to: usize,
    /// How many edges the step stands for. A shortcut stands for several.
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

pub enum SearchResult {
    Path {
        /// From the upper group to the lower.
        steps: Vec<Step>,
        /// What the search cost.
        turns: usize,
    },
    NoPath(Reordering),
}

/// How the two groups can become neighbours in the order.
///
/// The pivot is where the two sides passed each other. Both groups move there. The groups that would then be on the
/// wrong side of them move along, and the search has visited just those:
///
/// ```text
/// old order:   upper … after … │ pivot … before … lower
/// new order:                 … │ before, upper, lower, after, pivot …
/// ```
pub struct Reordering {
    pub pivot: usize,
    /// The groups past the pivot that lead to the lower group, in order.
    pub before: Vec<usize>,
    /// The groups short of the pivot that the upper group leads to, in order.
    pub after: Vec<usize>,
}

impl Reordering {
    /// No other group has to move.
    fn at(pivot: usize) -> Self {
        Self { pivot, before: Vec::new(), after: Vec::new() }
    }
}

/// One half of the search.
struct Side {
    direction: Direction,
    start: usize,
    /// The other side's start.
    goal: usize,
    /// The group whose edges are being followed, last to first. It is the goal once no other group is left.
    current: usize,
    edges_left: usize,
    /// The reached groups whose edges are still to be followed, each after its rank.
    frontier: BinaryHeap<Reverse<(u64, usize)>>,
    /// By group: the step that led there.
    reached: HashMap<usize, Step>,
}

impl Contraction {
    pub(super) fn search(&mut self, upper: usize, lower: usize) -> SearchResult {
        // Most nodes have one reader, or one input. No other path can then leave the upper group, or enter the lower,
        // and that group can simply move to the other.
        if self.edges[upper][Direction::Down].len() == 1 {
            return SearchResult::NoPath(Reordering::at(lower));
        }
        if self.edges[lower][Direction::Up].len() == 1 {
            return SearchResult::NoPath(Reordering::at(upper));
        }

        let mut down = self.new_side(Direction::Down, upper, lower);
        let mut up = self.new_side(Direction::Up, lower, upper);
        let mut turns = 0;
        while self.order.position(down.current) < self.order.position(up.current) {
            let meeting = if turns % 2 == 0 { self.advance(&mut up, &down) } else { self.advance(&mut down, &up) };
            turns += 1;
            if let Some(meeting) = meeting {
                let mut steps = self.steps_back(&down, meeting).collect_vec();
                steps.reverse();
                steps.extend(self.steps_back(&up, meeting).map(Step::reversed));
                return SearchResult::Path { steps, turns };
            }
        }
        let pivot = down.current;
        SearchResult::NoPath(Reordering {
            pivot,
            before: self.reached_before(&up, pivot),
            after: self.reached_before(&down, pivot),
        })
    }

    fn new_side(&self, direction: Direction, start: usize, goal: usize) -> Side {
        Side {
            direction,
            start,
            goal,
            current: start,
            edges_left: self.edges[start][direction].len(),
            frontier: BinaryHeap::new(),
            reached: HashMap::default(),
        }
    }

    /// A group's position in the order as one side sees it: the rank grows as that side advances.
    fn rank(&self, direction: Direction, group: usize) -> u64 {
        let position = self.order.position(group);
        match direction {
            Direction::Down => position,
            Direction::Up => u64::MAX - position,
        }
    }

    /// One turn: follows an edge, or moves on to the next group. Returns the group where the sides meet, if they do.
    fn advance(&mut self, side: &mut Side, other: &Side) -> Option<usize> {
        if side.edges_left == 0 {
            side.current = match side.frontier.pop() {
                Some(Reverse((_, group))) => group,
                None => side.goal,
            };
            side.edges_left = self.edges[side.current][side.direction].len();
            return None;
        }
        side.edges_left -= 1;
        let IncidentEdge { own_end, far_end } = self.edges[side.current][side.direction][side.edges_left];
        let next = self.groups.find_mut(far_end);
        if next == side.current {
            // A merge has made this edge internal.
            self.edges[next][side.direction].swap_remove(side.edges_left);
            return None;
        }
        if side.current == side.start && next == side.goal {
            // A direct edge between the two groups becomes internal, and so closes no cycle.
            return None;
        }
        self.take_step(side, other, Step { from: own_end, to: far_end, length: 1 })
    }

    /// Takes a step, and then the shortcuts from where it ends. Returns the group where the sides meet, if they do.
    fn take_step(&self, side: &mut Side, other: &Side, mut step: Step) -> Option<usize> {
        for _ in 0..=MOST_SHORTCUTS {
            let group = self.group(step.to);
            let rank = self.rank(side.direction, group);
            let is_past_goal = rank > self.rank(side.direction, side.goal);
            if is_past_goal || side.reached.contains_key(&group) {
                break;
            }
            side.reached.insert(group, step);
            if group == side.goal || other.reached.contains_key(&group) {
                return Some(group);
            }
            side.frontier.push(Reverse((rank, group)));
            step = self.shortcuts[group][side.direction]?;
        }
        None
    }

    /// The steps by which `side` came to `group`, the last one first.
    fn steps_back(&self, side: &Side, group: usize) -> impl Iterator<Item = Step> {
        let step_to = |group: usize| side.reached.get(&group).copied();
        iter::successors(step_to(group), move |step| step_to(self.group(step.from)))
    }

    /// The groups that `side` reached between its start and `pivot`, in order. It has followed all their edges.
    fn reached_before(&self, side: &Side, pivot: usize) -> Vec<usize> {
        let is_before_pivot = |&group: &usize| self.rank(side.direction, group) < self.rank(side.direction, pivot);
        let mut groups = side.reached.keys().copied().filter(is_before_pivot).collect_vec();
        groups.sort_unstable_by_key(|&group| self.order.position(group));
        groups
    }
}
