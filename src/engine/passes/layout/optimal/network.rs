//! Builds the flow network whose cuts cost what the transposes would. The source's side takes the new layout.
//!
//! A tensor costs its bytes once for each order in which it is wanted and not produced, however many consumers want it
//! so. With one consumer, a single arc says that: the arc from the consumer to the producer is cut exactly if the
//! consumer is on the source's side and the producer is not. With several consumers, an arc from each would charge
//! several times for one transpose. So their arcs meet at a helper vertex:
//!
//! ```text
//! consumer a ──∞──┐
//!                 ├──→ helper ──bytes──→ producer
//! consumer b ──∞──┘
//! ```
//!
//! An infinite arc is never cut, so any consumer on the source's side takes the helper with it, and the one finite arc
//! is cut if the producer stays behind. The same figure with its arcs reversed charges for the opposite transpose.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{
    choices::{Choice, Side},
    dataflow::{Dataflow, OpIndex, RootTensor, TensorIndex, Use},
    max_flow::{FlowNetwork, SINK, SOURCE, UNCUTTABLE, Vertex},
};
use crate::engine::{
    infer::{State, cost::order_in_memory},
    ir::{Graph, NodeId, Permutation, Shape},
    passes::layout::context::Context,
};

/// Bytes come first. Each transpose also has a small weight of its own, so that among cuts with equally many bytes the
/// one with the fewest transposes wins, and the one that keeps them out of loops.
const WEIGHT_OF_A_BYTE: u128 = 1 << 32;
const WEIGHT_OF_A_TRANSPOSE: u128 = 1;
/// A transpose weighs one more for each loop around it, up to this many loops.
const MAX_WEIGHED_LOOP_DEPTH: u32 = 8;

/// Equal terms share their arcs. Most tensors have one term for each layout, so only that many are compared, which
/// keeps the work linear for a tensor that is read in many orders.
const COMPARED_TERMS: usize = 2;

pub struct LayoutNetwork {
    pub flow: FlowNetwork,
    /// Indexed by [`OpIndex`]. `None` for an op that has no choice.
    pub vertex_of_op: Vec<Option<Vertex>>,
    /// By the number of the arc.
    pub labels: Vec<ArcLabel>,
}

/// What an arc stands for.
#[derive(Clone, Copy)]
pub struct ArcLabel {
    pub tensor: TensorIndex,
    /// For an arc at the source or the sink: the bound or fixed node for which that terminal stands.
    pub node: NodeId,
}

/// Under which cuts a tensor is produced, or wanted, in some order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Condition {
    Never,
    /// Under every cut, because of this node.
    Always(NodeId),
    /// If this vertex is on this side.
    OnSide(Side, Vertex),
}

/// One order of one tensor. It takes a transpose if some consumer wants it and the producer does not produce it.
#[derive(PartialEq)]
struct CostTerm {
    produced: Condition,
    /// Sorted, so an `Always` comes first. Never empty.
    wanted: SmallVec<[Condition; 2]>,
}

/// What a set of cost terms counts.
#[derive(Clone, Copy)]
enum Measure<'a> {
    /// The transposes that copy a tensor of this shape in a run.
    Copies(&'a Shape),
    /// All transposes, including those that copy nothing.
    Transposes,
}

impl Measure<'_> {
    /// Two orders need no transpose between them, as far as this measure goes, if they have the same key.
    fn key(self, order: Permutation) -> Permutation {
        match self {
            Self::Copies(shape) => order_in_memory(order, shape),
            Self::Transposes => order,
        }
    }

    fn counts(self, usage: &Use) -> bool {
        match self {
            Self::Copies(_) => usage.is_needed,
            Self::Transposes => true,
        }
    }
}

impl LayoutNetwork {
    pub fn new(context: &Context, dataflow: &Dataflow, choices: &[Choice], state: &State) -> Self {
        let mut network = Self { flow: FlowNetwork::new(), vertex_of_op: Vec::new(), labels: Vec::new() };
        for choice in choices {
            let vertex = match choice {
                Choice::Free { .. } => Some(network.flow.add_vertex()),
                Choice::Forced(_) => None,
            };
            network.vertex_of_op.push(vertex);
        }
        for (index, tensor) in dataflow.tensors.iter().enumerate() {
            // A literal is permuted ahead of time, and never gets a transpose.
            if tensor.is_literal {
                continue;
            }
            let costs = Costs { dataflow, choices, vertex_of_op: &network.vertex_of_op };
            for (term, weight) in costs.weighted_terms(context, state, tensor) {
                network.add_term(ArcLabel { tensor: index, node: tensor.output.node }, &term, weight);
            }
        }
        network
    }

    /// Adds arcs such that a cut pays `weight` if it makes the term true. `label` names the tensor and its producer.
    fn add_term(&mut self, label: ArcLabel, term: &CostTerm, weight: u128) {
        match (term.produced, term.wanted[0]) {
            // These cost the same under every cut.
            (Condition::Always(_), _) | (Condition::Never, Condition::Always(_)) => {}
            // One consumer wants this order whatever the others do, so only the producer's side matters.
            (Condition::OnSide(side, producer), Condition::Always(consumer)) => {
                self.add_arc(side, terminal(side), producer, weight, ArcLabel { node: consumer, ..label });
            }
            _ => self.add_free_consumers(label, term, weight),
        }
    }

    fn add_free_consumers(&mut self, label: ArcLabel, term: &CostTerm, weight: u128) {
        // The conditions are sorted, so those of one side follow each other.
        let mut last_helper: Option<(Side, Vertex)> = None;
        for &condition in &term.wanted {
            let Condition::OnSide(side, consumer) = condition else { continue };
            let producer = match term.produced {
                Condition::OnSide(produced_on, producer) if produced_on == side => producer,
                // The order is never produced, or the two ends disagree on which layout it is. In the second case the
                // cost is overrated.
                _ => terminal(side.opposite()),
            };
            if term.wanted.len() == 1 {
                self.add_arc(side, consumer, producer, weight, label);
                return;
            }
            let helper = match last_helper {
                Some((helper_side, helper)) if helper_side == side => helper,
                _ => {
                    let helper = self.flow.add_vertex();
                    self.add_arc(side, helper, producer, weight, label);
                    last_helper = Some((side, helper));
                    helper
                }
            };
            self.add_arc(side, consumer, helper, UNCUTTABLE, label);
        }
    }

    /// Adds an arc that is cut if `inside` is on `side` and `outside` is not.
    fn add_arc(&mut self, side: Side, inside: Vertex, outside: Vertex, capacity: u128, label: ArcLabel) {
        match side {
            Side::New => self.flow.add_arc(inside, outside, capacity),
            Side::Old => self.flow.add_arc(outside, inside, capacity),
        }
        self.labels.push(label);
    }
}

/// The vertex that is on this side under every cut.
fn terminal(side: Side) -> Vertex {
    match side {
        Side::New => SOURCE,
        Side::Old => SINK,
    }
}

/// Turns a tensor into cost terms.
struct Costs<'a> {
    dataflow: &'a Dataflow,
    choices: &'a [Choice],
    vertex_of_op: &'a [Option<Vertex>],
}

impl Costs<'_> {
    fn weighted_terms(&self, context: &Context, state: &State, tensor: &RootTensor) -> Vec<(CostTerm, u128)> {
        let mut weighted = Vec::new();
        if !tensor.is_constant {
            let weight = u128::from(tensor.size.bytes) * WEIGHT_OF_A_BYTE;
            for term in self.terms(tensor, Measure::Copies(&state.shapes[tensor.output].shape)) {
                weighted.push((term, weight));
            }
        }
        let weight = weight_of_a_transpose(context, &state.graph, tensor);
        for term in self.terms(tensor, Measure::Transposes) {
            match weighted.iter_mut().take(COMPARED_TERMS).find(|(earlier, _)| *earlier == term) {
                Some((_, earlier_weight)) => *earlier_weight += weight,
                None => weighted.push((term, weight)),
            }
        }
        weighted
    }

    /// A term for each order that a consumer may want, as far as `measure` tells orders apart.
    fn terms(&self, tensor: &RootTensor, measure: Measure) -> SmallVec<[CostTerm; 2]> {
        let produced = self.possible_orders(tensor.producer, tensor.output.node, |side| {
            measure.key(self.dataflow.produced_order(tensor, |op| self.choices[op].order_on(side)))
        });
        let wanted = tensor.uses.iter().filter(|usage| measure.counts(usage)).flat_map(|usage| {
            self.possible_orders(usage.consumer, usage.reader.node, |side| {
                measure.key(self.dataflow.wanted_order(usage, |op| self.choices[op].order_on(side)))
            })
        });
        let wanted: SmallVec<[_; 4]> = wanted.sorted().dedup().collect();

        let mut terms = SmallVec::new();
        for of_one_order in wanted.chunk_by(|(left, _), (right, _)| left == right) {
            let (order, _) = of_one_order[0];
            let produced = match produced.iter().find(|&&(produced_order, _)| produced_order == order) {
                Some(&(_, condition)) => condition,
                None => Condition::Never,
            };
            terms.push(CostTerm { produced, wanted: of_one_order.iter().map(|&(_, condition)| condition).collect() });
        }
        terms
    }

    /// The orders that one end of an edge can have, each with its condition. If the cut makes no difference to that
    /// end, the two entries are the same.
    fn possible_orders(
        &self,
        op: Option<OpIndex>,
        node: NodeId,
        order_on: impl Fn(Side) -> Permutation,
    ) -> [(Permutation, Condition); 2] {
        let old = order_on(Side::Old);
        let new = order_on(Side::New);
        match op.and_then(|op| self.vertex_of_op[op]) {
            Some(vertex) if old != new => {
                [(old, Condition::OnSide(Side::Old, vertex)), (new, Condition::OnSide(Side::New, vertex))]
            }
            _ => [(old, Condition::Always(node)); 2],
        }
    }
}

/// The weight of a transpose on this tensor, apart from its bytes.
fn weight_of_a_transpose(context: &Context, graph: &Graph, tensor: &RootTensor) -> u128 {
    let producer = tensor.output.node;
    // A Transpose cannot go between NextIteration and Merge, so this edge cannot be cut.
    if tensor.uses.iter().any(|usage| graph.is_back_edge(producer, usage.reader.node)) {
        return UNCUTTABLE;
    }
    let mut loop_depth = context.loop_depth(producer);
    if graph[producer].op.is_exit() {
        // An Exit is in the loop, and its result is outside.
        loop_depth = loop_depth.saturating_sub(1);
    }
    WEIGHT_OF_A_TRANSPOSE + u128::from(loop_depth.min(MAX_WEIGHED_LOOP_DEPTH))
}
