//! Which values the compiler needs, such as the shape that a `Reshape` is given.
//!
//! XLA compiles for fixed shapes, so it evaluates those values while it compiles. The demand goes from a node to its
//! inputs, and on through whatever computes them, until it meets an op that reads only a shape.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::facts::XlaOp;
use crate::engine::{
    infer::calls::{self, Slot, calls_of},
    ir::{BodyId, Graph, Input, Node, NodeId, Roles, sorted_in},
    trace::{Path, Stop},
};

/// TensorFlow does not look into deeper calls.
pub const MAX_CALL_DEPTH: usize = 50;

/// What a function does with its arguments, by their index.
#[derive(Default)]
struct Arguments {
    is_demanded: Vec<bool>,
    is_returned_unchanged: Vec<bool>,
}

/// Knows which inputs of any node are demanded, also of a node that calls functions.
#[derive(Default)]
pub struct ConstantInputs {
    by_function: HashMap<BodyId, Arguments>,
}

/// Whether TensorFlow has rewritten the clusters' slices yet. See [`has_fixed_size`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slices {
    AsWritten,
    Rewritten,
}

#[derive(Default)]
pub struct Demand {
    nodes: HashSet<NodeId>,
    /// For each node that the demand has reached or passed through, the reader that it came from.
    came_from: HashMap<NodeId, NodeId>,
    /// The inputs whose value is needed, and which the analysis was told not to follow.
    pub at_boundary: Vec<Input>,
}

impl Demand {
    pub fn includes(&self, id: NodeId) -> bool {
        self.nodes.contains(&id)
    }

    /// From a node to the one that needs its value in the end.
    pub fn path_from(&self, start: NodeId) -> Vec<NodeId> {
        // Enough for any message, and an end to the walk around a loop.
        const LONGEST: usize = 1000;
        std::iter::successors(Some(start), |id| self.came_from.get(id).copied()).take(LONGEST).collect()
    }
}

pub fn as_evidence(nodes: &[NodeId]) -> Path<NodeId> {
    Path::new(&nodes.iter().copied().map(Stop::At).collect_vec(), |_| false)
}

impl ConstantInputs {
    pub fn new(graph: &Graph, roles: &Roles) -> Self {
        let mut known = Self::default();
        for (body, _) in calls::reached(graph, roles) {
            known.add_function(graph, body, 0);
        }
        known
    }

    fn add_function(&mut self, graph: &Graph, body: BodyId, depth: usize) {
        if depth > MAX_CALL_DEPTH || self.by_function.contains_key(&body) {
            return;
        }
        // A function that calls itself finds this entry.
        self.by_function.insert(body, Arguments::default());
        let order = sorted_in(graph, Some(body)).order;
        for callee in order.iter().flat_map(|&id| calls_of(&graph[id])).filter_map(|call| call.body(graph)) {
            self.add_function(graph, callee, depth + 1);
        }
        let demand = self.demand(graph, &order, Slices::AsWritten, |_| true);
        let arguments = Arguments {
            is_demanded: graph.ports(body, "_Arg").map(|id| demand.includes(id)).collect(),
            is_returned_unchanged: calls::returned_unchanged(graph, body, |node, index| {
                self.is_invariant(graph, node, index)
            }),
        };
        self.by_function.insert(body, arguments);
    }

    /// Whether `node` is a `While` whose body returns an argument as it is.
    fn is_invariant(&self, graph: &Graph, node: &Node, index: usize) -> bool {
        let body = calls_of(node).into_iter().find(|call| call.slot == Slot::Attr("body"));
        let arguments = body.and_then(|call| self.by_function.get(&call.body(graph)?));
        arguments.is_some_and(|arguments| arguments.is_returned_unchanged.get(index) == Some(&true))
    }

    /// The data inputs whose values a node needs for itself.
    fn of(&self, graph: &Graph, node: &Node, slices: Slices) -> Vec<usize> {
        if slices == Slices::Rewritten && has_fixed_size(graph, node) == Some(SliceSize::Given) {
            return vec![SLICE_SIZE];
        }
        let mut indices = XlaOp::of(&node.op).constant_inputs(node);
        for call in calls_of(node).into_iter().filter(|call| call.slot != Slot::Op) {
            let Some(arguments) = call.body(graph).and_then(|body| self.by_function.get(&body)) else { continue };
            for index in arguments.is_demanded.iter().positions(|&is_demanded| is_demanded) {
                if !call.is_in_loop() || self.is_invariant(graph, node, index) {
                    indices.push(call.first_argument + index);
                }
            }
        }
        indices.retain(|&index| index < node.data_inputs().len());
        indices.into_iter().sorted().dedup().collect()
    }

    /// `order` has each node after its inputs. The demand crosses only the edges for which `follows` holds.
    pub fn demand(&self, graph: &Graph, order: &[NodeId], slices: Slices, follows: impl Fn(Input) -> bool) -> Demand {
        let mut demand = Demand::default();
        let mut passed = HashSet::default();
        for &id in order.iter().rev() {
            let node = &graph[id];
            if XlaOp::of(&node.op).metadata {
                continue;
            }
            let indices = if demand.includes(id) {
                (0..node.data_inputs().len()).collect()
            } else {
                self.of(graph, node, slices)
            };
            for index in indices {
                let mut input = Input::new(id, index);
                while passed.insert(input) {
                    if !follows(input) {
                        demand.at_boundary.push(input);
                        break;
                    }
                    let tensor = graph.source(input);
                    demand.came_from.entry(tensor.node).or_insert(input.node);
                    if !passes_demand_on(&graph[tensor.node]) || graph[tensor.node].input(tensor.port()).is_none() {
                        demand.nodes.insert(tensor.node);
                        break;
                    }
                    input = Input::new(tensor.node, tensor.port());
                }
            }
        }
        demand
    }
}

/// Of these ops, a demand for an output is one for the input of the same index, and none for the node.
fn passes_demand_on(node: &Node) -> bool {
    matches!(node.op.name(), "Identity" | "IdentityN" | "While" | "StatelessWhile")
}

pub const SLICE_BEGIN: usize = 1;
const SLICE_SIZE: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SliceSize {
    Given,
    /// The size has a −1, so it follows from the start.
    ToTheEnd,
}

/// `Some` for a `Slice` with a constant size and a computed start. After marking, TensorFlow rewrites such a member so
/// that the compiler needs only its size.
pub fn has_fixed_size(graph: &Graph, node: &Node) -> Option<SliceSize> {
    const HIGHEST_RANK: i64 = 254;
    if !node.is("Slice") || graph[node.input(SLICE_BEGIN)?.node].is("Const") {
        return None;
    }
    let sizes = graph[node.input(SLICE_SIZE)?.node].constant()?.ints(HIGHEST_RANK)?;
    match sizes.into_iter().min() {
        None | Some(0..) => Some(SliceSize::Given),
        Some(-1) => Some(SliceSize::ToTheEnd),
        Some(_) => None,
    }
}
