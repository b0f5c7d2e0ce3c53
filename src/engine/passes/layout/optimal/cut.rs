//! Chooses an order for each unit, as a minimum cut. The source's side adopts the layout.
//!
//! A value costs its bytes once for each order in which it is wanted and not made. For one order that is: "some reader
//! is on this side, and the producer is not". One helper vertex says exactly that, so a value has two.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{
    flow::{Network, SINK, SOURCE, UNCUTTABLE},
    options::Options,
    survey::{Survey, Value},
};
use crate::engine::{
    infer::{Agnostic, LayoutRule, OpFacts, State, cost::order_in_memory},
    ir::{NodeId, Permutation},
    passes::layout::course::Course,
    trace::{Halt, Recorder},
};

/// Bytes come first. Among equally cheap cuts, the one with the fewest transposes wins, and those outside loops.
const WEIGHT_OF_A_BYTE: u128 = 1 << 32;

pub struct Cut {
    /// By unit.
    pub orders: Vec<Permutation>,
    /// By unit; `None` if it had no choice.
    pub is_adopted: Vec<Option<bool>>,
    /// By unit: what pulls it to its side. `None` if nothing does.
    pub pulls: Vec<Option<Pull>>,
}

/// A chain of tensors from a unit to an op that has no choice. The flow along it is what proves the cut minimal.
#[derive(Clone, Copy, Debug)]
pub struct Pull {
    pub op: NodeId,
    pub length: usize,
    /// The smallest value on the way, the largest, and the one nearest to the unit.
    pub smallest: usize,
    pub largest: usize,
    pub nearest: usize,
}

/// When a value is made or wanted in some order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum When {
    Never,
    /// For the sake of this node.
    Always(NodeId),
    /// If this vertex is on the source's side, or if it is not.
    Side(bool, usize),
}

/// One order of one value: it costs `weight` if it is wanted and not made.
#[derive(PartialEq)]
struct Term {
    made: When,
    wanted: SmallVec<[When; 2]>,
}

struct Builder<'a> {
    survey: &'a Survey,
    options: &'a [Options],
    vertices: Vec<Option<usize>>,
    network: Network,
    /// By arc: its value, and the op that it stands for if it ends at the source or the sink.
    labels: Vec<(usize, NodeId)>,
}

pub fn choose(course: &Course, survey: &Survey, options: &[Options], recorder: &Recorder) -> Result<Cut, Halt> {
    let mut network = Network::new();
    let vertices = options.iter().map(|own| matches!(own, Options::Two { .. }).then(|| network.add_vertex())).collect();
    let mut builder = Builder { survey, options, vertices, network, labels: Vec::new() };
    (0..survey.values.len()).for_each(|value| builder.add_value(course, recorder, value));
    builder.network.saturate(|| recorder.go_on())?;

    let sides = builder.sides(recorder);
    let pulls = builder.pulls(&sides);
    let is_adopted = builder.vertices.iter().map(|vertex| vertex.map(|vertex| sides[vertex])).collect_vec();
    let orders = options.iter().zip(&is_adopted).map(|(own, side)| own.on(*side == Some(true))).collect();
    Ok(Cut { orders, is_adopted, pulls: builder.vertices.iter().map(|&vertex| pulls[vertex?]).collect() })
}

impl Options {
    fn on(self, is_adopted: bool) -> Permutation {
        match self {
            Self::One(only) => only,
            Self::Two { left, adopted } => {
                if is_adopted {
                    adopted
                } else {
                    left
                }
            }
        }
    }
}

impl Builder<'_> {
    fn add_value(&mut self, course: &Course, State { graph, shapes }: &State, index: usize) {
        let value = &self.survey.values[index];
        if value.is_literal {
            return;
        }
        let shape = &shapes[value.root].shape;
        let in_memory = |order: Permutation| order_in_memory(order, shape);
        let copies = self.terms(value, in_memory, true).filter(|_| !value.is_constant);
        let mut weighted = copies.map(|term| (term, u128::from(value.size.bytes) * WEIGHT_OF_A_BYTE)).collect_vec();
        // Nothing may stand on a loop's back edge.
        let is_back_edge = value.uses.iter().any(|found| graph.is_back_edge(value.root.node, found.reader.node));
        let loops = course.loop_depth(value.root.node).saturating_sub(graph[value.root.node].op.is_exit().into());
        let weight = if is_back_edge { UNCUTTABLE } else { 1 + u128::from(loops.min(8)) };
        for term in self.terms(value, |order| order, false).collect_vec() {
            match weighted.iter_mut().take(2).find(|(known, _)| *known == term) {
                Some((_, known)) => *known += weight,
                None => weighted.push((term, weight)),
            }
        }
        weighted.into_iter().for_each(|(term, weight)| self.add_term(index, &term, weight));
    }

    /// One for each class of orders that may be wanted.
    fn terms<C: Fn(Permutation) -> Permutation>(
        &self,
        value: &Value,
        class: C,
        needed_only: bool,
    ) -> impl Iterator<Item = Term> + use<C> {
        let both = |unit: Option<usize>, node: NodeId, order: &dyn Fn(bool) -> Permutation| {
            let [left, adopted] = [false, true].map(|side| class(order(side)));
            match unit.and_then(|unit| self.vertices[unit]).filter(|_| left != adopted) {
                Some(vertex) => [(left, When::Side(false, vertex)), (adopted, When::Side(true, vertex))],
                None => [(left, When::Always(node)); 2],
            }
        };
        let made =
            both(value.giver, value.root.node, &|side| self.survey.made(value, |unit| self.options[unit].on(side)));
        let wanted = value.uses.iter().filter(|found| found.is_needed || !needed_only).flat_map(|found| {
            both(found.taker, found.reader.node, &|side| self.survey.wanted(found, |unit| self.options[unit].on(side)))
        });
        let wanted: SmallVec<[_; 4]> = wanted.sorted().dedup().collect();
        let term = |alike: &[(Permutation, When)]| Term {
            made: made.iter().find(|(class, _)| *class == alike[0].0).map_or(When::Never, |&(_, when)| when),
            wanted: alike.iter().map(|&(_, when)| when).collect(),
        };
        wanted.chunk_by(|a, b| a.0 == b.0).map(term).collect::<SmallVec<[_; 2]>>().into_iter()
    }

    fn add_term(&mut self, value: usize, Term { made, wanted }: &Term, weight: u128) {
        let (root, mut helpers) = (self.survey.values[value].root.node, [None; 2]);
        let terminal = |side: bool| if side { SOURCE } else { SINK };
        // The arc is cut if `near` is on `side` and `far` is not.
        let mut join = |network: &mut Network, side: bool, near: usize, far: usize, weight: u128, op: NodeId| {
            let (from, to) = if side { (near, far) } else { (far, near) };
            network.add_arc(from, to, weight);
            self.labels.push((value, op));
        };
        match (*made, wanted[0]) {
            (When::Always(_), _) | (When::Never, When::Always(_)) => return,
            (When::Side(side, giver), When::Always(reader)) => {
                return join(&mut self.network, side, terminal(side), giver, weight, reader);
            }
            _ => {}
        }
        for &when in wanted {
            let When::Side(side, taker) = when else { continue };
            // Where the two ends disagree on which order is which layout, the cost is overrated.
            let giver = match *made {
                When::Side(made_on, giver) if made_on == side => giver,
                _ => terminal(!side),
            };
            if wanted.len() == 1 {
                return join(&mut self.network, side, taker, giver, weight, root);
            }
            let helper = *helpers[usize::from(side)].get_or_insert_with(|| {
                let helper = self.network.add_vertex();
                join(&mut self.network, side, helper, giver, weight, root);
                helper
            });
            join(&mut self.network, side, taker, helper, UNCUTTABLE, root);
        }
    }

    /// By vertex, whether it is on the source's side. Of the minimum cuts this one changes little, and leaves an
    /// activation with its producer, since kernels fuse the two.
    fn sides(&self, State { graph, .. }: &State) -> Vec<bool> {
        let (mut adopted, mut left) =
            (vec![false; self.network.vertex_count()], vec![false; self.network.vertex_count()]);
        self.network.flood(SOURCE, true, &mut adopted);
        self.network.flood(SINK, false, &mut left);
        for (index, unit) in self.survey.units.iter().enumerate() {
            let Some(vertex) = self.vertices[index].filter(|&vertex| !left[vertex] && !adopted[vertex]) else {
                continue;
            };
            let node = &graph[unit.node];
            let is_moved = |&giver: &usize| {
                let side = self.vertices[giver].is_none_or(|vertex| adopted[vertex]);
                side && !self.options[giver].on(side).is_identity()
            };
            let follows = node.op.layout_rule() == Some(&LayoutRule::Agnostic(Agnostic::Unary))
                && !node.op.is_control_flow()
                || unit.has_format();
            if self.options[index].on(true).is_identity()
                || follows && self.survey.givers.get(&node.inputs()[0]).is_some_and(is_moved)
            {
                self.network.flood(vertex, true, &mut adopted);
            }
        }
        adopted
    }

    /// By vertex. Follows the flow away from the source and back from the sink, as far as the cut.
    fn pulls(&self, sides: &[bool]) -> Vec<Option<Pull>> {
        let bytes = |value: usize| self.survey.values[value].size.bytes;
        let mut pulls: Vec<Option<Pull>> = vec![None; sides.len()];
        let mut waiting = std::collections::VecDeque::from([SOURCE, SINK]);
        while let Some(vertex) = waiting.pop_front() {
            for (arc, other) in self.network.carrying(vertex, sides[vertex]) {
                if other <= SINK || sides[other] != sides[vertex] || pulls[other].is_some() {
                    continue;
                }
                let (value, op) = self.labels[arc];
                let start = Pull { op, length: 1, smallest: value, largest: value, nearest: value };
                pulls[other] = Some(pulls[vertex].map_or(start, |pull| Pull {
                    op: pull.op,
                    length: pull.length + usize::from(value != pull.nearest),
                    smallest: std::cmp::min_by_key(pull.smallest, value, |&value| bytes(value)),
                    largest: std::cmp::max_by_key(value, pull.largest, |&value| bytes(value)),
                    nearest: value,
                }));
                waiting.push_back(other);
            }
        }
        pulls
    }
}
