//! Makes the function for whole batches, with all nodes of the old function inside a `MapDefun`, and removes that
//! wrapper once lifting has emptied it.

use itertools::Itertools;
use smol_str::SmolStr;

use super::{codes, element_facts::ElementFacts, element_function::ElementFunction, names::UniqueNames, plan::Plan};
use crate::{
    base::words,
    engine::{
        infer::{Context, Tensor},
        ir::{BodyId, BodyKind, Graph, Node, NodeId, Op, Place, shape::UNKNOWN},
        trace::{Evidence, Patch, Remark},
    },
};

/// A function for whole batches, and the plan for lifting its nodes.
pub struct BatchedFunction {
    pub body: BodyId,
    /// The new Map, which calls the function.
    map: NodeId,
    /// The `MapDefun` that holds all nodes at first.
    first_wrapper: NodeId,
    pub plan: Plan,
    /// By node of the plan: its copy in the body.
    pub copies: Vec<Option<NodeId>>,
    pub names: UniqueNames,
}

/// Adds the function `name`, which does for a batch what `function` does for an element, and which `new_map` calls.
pub fn add_batched_function(
    context: &Context,
    patch: &mut Patch,
    function: ElementFunction,
    new_map: NodeId,
    name: SmolStr,
) -> BatchedFunction {
    let component_count = function.components.len();
    let facts = function.facts(context);
    let plan = function.plan(&facts);
    let mut flat = function.flat;

    let body = patch.add_body(name, BodyKind::Vectorized);
    let mut copier = Copier { graph: &flat.graph, facts: &facts, body, copies: vec![None; flat.graph.id_bound()] };
    for (index, &id) in flat.arguments.iter().enumerate() {
        let place = if index < component_count { Place::STACKED } else { Place::Whole };
        copier.copy(patch, id, place);
    }
    let first_wrapper = add_wrapper(patch, body, &mut flat.names);
    for id in flat.graph.ids().skip(flat.arguments.len()) {
        let place = if flat.is_result(id) { Place::Whole } else { Place::Wrapped(first_wrapper) };
        copier.copy(patch, id, place);
    }
    BatchedFunction { body, map: new_map, first_wrapper, plan, copies: copier.copies, names: flat.names }
}

/// Adds the function `name`, which still runs on single elements.
pub fn add_element_function(context: &Context, patch: &mut Patch, function: &ElementFunction, name: SmolStr) {
    let graph = &function.flat.graph;
    let body = patch.add_body(name, BodyKind::SplitOff);
    let mut copier = Copier { graph, facts: &function.facts(context), body, copies: vec![None; graph.id_bound()] };
    for id in graph.ids() {
        copier.copy(patch, id, Place::Whole);
    }
}

/// Copies the nodes of a flat function into a body.
struct Copier<'a> {
    graph: &'a Graph,
    facts: &'a ElementFacts,
    body: BodyId,
    copies: Vec<Option<NodeId>>,
}

impl Copier<'_> {
    fn copy(&mut self, patch: &mut Patch, id: NodeId, place: Place) {
        let node = &self.graph[id];
        let inputs = node.inputs().iter().filter_map(|input| Some(input.of(self.copies[input.node.index()]?)));
        let tensors = self.facts.outputs(id).iter().map(|fact| match place {
            Place::STACKED => Tensor::new(fact.dtype, fact.shape.stacked(UNKNOWN)),
            _ => Tensor::new(fact.dtype, fact.shape.clone()),
        });
        self.copies[id.index()] = Some(patch.add_in(self.body, node.reading(inputs), place, tensors));
    }
}

/// Adds an empty `MapDefun`. A node is put inside it with [`Place::Wrapped`].
pub fn add_wrapper(patch: &mut Patch, body: BodyId, names: &mut UniqueNames) -> NodeId {
    let node = Node::new(names.take("MapDefun"), Op::named("MapDefun"), SmolStr::default(), []);
    patch.add_in(body, node, Place::Whole, [])
}

/// The rewrite of the phase `unwrap`.
pub fn remove_emptied(patch: &mut Patch, function: &BatchedFunction) -> Remark {
    patch.remove(function.first_wrapper);

    let graph = &patch.graph;
    let function_name = &graph.body(function.body).name;
    let still_wrapped = graph.per_element(function.body).collect_vec();
    let outcome = if still_wrapped.is_empty() {
        format!("every op of `{function_name}` runs once for each batch")
    } else {
        let wrapper_count = still_wrapped.iter().map(|&id| graph.place(id).wrapper()).unique().count();
        let ops = words::count(still_wrapped.len(), "op");
        format!("`{function_name}` keeps {ops} in {}", words::count(wrapper_count, "smaller wrapper"))
    };
    let message = format!("`{}` is empty, and goes: {outcome}.", graph[function.first_wrapper].name);
    Remark::applied(&codes::UNWRAPPED, function.first_wrapper, message)
        .with_evidence(Evidence::related("map", [function.map]))
}
