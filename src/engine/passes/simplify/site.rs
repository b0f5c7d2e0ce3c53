//! What a rule may ask about a node and its surroundings.

use std::cell::OnceCell;

use super::codes;
use crate::engine::{
    infer::{Fact, Facts, State, functions::proven_facts_in_every_call, resolve_axis},
    ir::{Constant, Graph, Node, NodeId, Output, Roles, Shape},
    passes::{prepare::fold::FoldContext, refusal::Refusal},
    trace::Evidence,
};

/// No argument of an op has more entries than the paddings of a tensor of rank 16.
const MAX_ARGUMENT_ENTRIES: i64 = 32;
/// The search for a `Const` behind `Identity` nodes gives up after this many.
const MAX_IDENTITIES: usize = 8;

/// By node: what holds in every run. It is inferred when a rule first asks.
#[derive(Default)]
pub struct LazyFacts(OnceCell<Vec<Facts>>);

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub id: NodeId,
    pub node: &'a Node,
    pub graph: &'a Graph,
    pub state: &'a State,
    pub context: &'a FoldContext<'a>,
    facts: &'a LazyFacts,
}

impl<'a> Site<'a> {
    pub fn new(id: NodeId, context: &'a FoldContext<'a>, state: &'a State, facts: &'a LazyFacts) -> Self {
        Self { id, node: &state.graph[id], graph: &state.graph, state, context, facts }
    }

    pub fn fact(self, tensor: Output) -> Option<&'a Fact> {
        let job = self.context.job;
        let by_node = self.facts.0.get_or_init(|| proven_facts_in_every_call(job.model, self.graph, job.roles));
        by_node.get(tensor.node.index())?.get(tensor.port())
    }

    /// The shape that a tensor has in every run.
    pub fn shape(self, tensor: Output) -> Shape {
        match self.constant(tensor) {
            Some(constant) => constant.shape,
            None => self.fact(tensor).map(|fact| fact.shape.clone()).unwrap_or_default(),
        }
    }

    pub fn constant(self, tensor: Output) -> Option<Constant<'a>> {
        self.graph[plain_constant(self.graph, self.context.job.roles, tensor)?].constant()
    }

    /// The value of an input that holds a few integers.
    pub fn ints(self, id: NodeId, index: usize) -> Option<Vec<i64>> {
        self.constant(self.graph[id].input(index)?)?.ints(MAX_ARGUMENT_ENTRIES)
    }

    /// The producer of a tensor, if it has one of these ops and a reader may go past it to its first input.
    pub fn passable(self, tensor: Output, ops: &[&str]) -> Option<NodeId> {
        let node = &self.graph[tensor.node];
        if !ops.contains(&node.op.name()) || !node.inputs_fit_signature() || node.control_inputs().len() > 0 {
            return None;
        }
        // A later reader of a variable might get a later value.
        let reads_variable = self.graph[node.input(0)?.node].op.gives_reference();
        if reads_variable || self.context.job.roles.is_fed(tensor.node) { None } else { Some(tensor.node) }
    }

    /// The one axis that a `Squeeze` drops, or that an `ExpandDims` adds. `rank` counts that axis too.
    pub fn unit_axis(self, id: NodeId, rank: usize) -> Option<usize> {
        let node = &self.graph[id];
        let axes = if node.is("Squeeze") { node.attr("squeeze_dims")?.ints().to_vec() } else { self.ints(id, 1)? };
        let [axis] = axes[..] else { return None };
        resolve_axis(axis, rank)
    }

    /// Checks that a node's value may change, because only `reader` gets it.
    pub fn check_private(self, id: NodeId, reader: NodeId) -> Result<(), Refusal> {
        let name = &self.graph[id].name;
        if let Some(role) = self.context.job.roles.of(id) {
            let refusal = Refusal::new(&codes::VALUE_NEEDED, format!("`{name}` is {}", role.participle()));
            return Err(refusal.evidence(Evidence::related("needed", [id])));
        }
        let Some(other) = self.graph.data_readers(id).map(|input| input.node).find(|&other| other != reader) else {
            return Ok(());
        };
        let refusal = Refusal::new(&codes::VALUE_NEEDED, format!("`{}` reads `{name}` too", self.graph[other].name));
        Err(refusal.evidence(Evidence::related("needed", [id])).evidence(Evidence::related("reader", [other])))
    }
}

/// The `Const` that gives a tensor, if neither it nor an `Identity` after it is fed or waits for anything. Such a constant
/// is in no branch and no loop, so a new one can take its place.
pub fn plain_constant(graph: &Graph, roles: &Roles, tensor: Output) -> Option<NodeId> {
    let mut id = tensor.node;
    for _ in 0..=MAX_IDENTITIES {
        let node = &graph[id];
        if roles.is_fed(id) {
            return None;
        }
        match (node.op.name(), node.inputs()) {
            ("Const", []) => return Some(id),
            ("Identity", [input]) => id = input.node,
            _ => return None,
        }
    }
    None
}

/// The shape with one more axis, of size 1.
pub fn with_unit_axis(shape: &Shape, axis: usize) -> Shape {
    match shape.dims() {
        Some(dims) if axis <= dims.len() => [&dims[..axis], &[1], &dims[axis..]].concat().as_slice().into(),
        _ => Shape::ANY,
    }
}
