//! Brings the library's functions into a run's graph, with shapes, so that they can be looked into.

use std::collections::VecDeque;

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    graph::{BodyId, DType, Function, Node, NodeId, Place, Shape},
    model::Model,
    ops::Op,
    passes::vectorize::{element_shapes, is_map},
    shapes::{Context, Fact, Tensor, View, add_recorded_shapes},
    trace::State,
};

/// For each function, the node that calls it first.
pub type Callers = HashMap<BodyId, NodeId>;

/// Adds every function that a node calls at any step, at any depth. Each has the shapes of its first call.
pub(super) fn graft_all(model: &Model, state: &mut State) -> Callers {
    let (context, mut callers) = (Context::new(model, View::Declared), Callers::default());
    let mut waiting: VecDeque<_> = state.graph.all_ids().filter(|_| model.library.function_count() > 0).collect();
    while let Some(caller) = waiting.pop_front() {
        for name in state.graph[caller].callees().into_iter().map(str::to_owned).collect_vec() {
            let body = state.graph.body_named(&name).or_else(|| {
                let body = graft(model, &context, state, model.library.get(&name)?, caller)?;
                waiting.extend(state.graph.ids_in(Some(body)));
                Some(body)
            });
            body.into_iter().for_each(|body| _ = callers.entry(body).or_insert(caller));
        }
    }
    callers
}

/// What a node passes to a function that takes this many arguments, as far as that is plain.
fn argument_shapes(State { graph, shapes }: &State, caller: NodeId, count: usize) -> Vec<Shape> {
    let node = &graph[caller];
    let given = node.data_inputs().iter().map(|&input| shapes[input].shape.clone());
    let passed = match (node.op.name(), node.input(0)) {
        (name, Some(source)) if is_map(node) || name.ends_with("Dataset") || name.contains("DatasetV") => {
            let is_on_elements = is_map(node)
                || ["Filter", "FlatMap", "Interleave", "MapAndBatch"].iter().any(|part| name.contains(part));
            let elements = if is_on_elements { element_shapes(&graph[source.node]) } else { Vec::new() };
            if elements.is_empty() { elements } else { elements.into_iter().chain(given.skip(1)).take(count).collect() }
        }
        ("If" | "StatelessIf" | "Case" | "StatelessCase", _) => given.skip(1).collect(),
        // What goes round a loop may change its shape, and its outputs allow for that.
        ("While" | "StatelessWhile", _) => shapes.outputs(caller).iter().map(|tensor| tensor.shape.clone()).collect(),
        ("PartitionedCall" | "StatefulPartitionedCall", _) => given.collect(),
        _ if node.op.signature().is_none() => given.collect(),
        _ => Vec::new(),
    };
    if passed.len() == count { passed } else { vec![Shape::ANY; count] }
}

fn graft(model: &Model, context: &Context, state: &mut State, function: &Function, caller: NodeId) -> Option<BodyId> {
    let (definition, signature) = (model.library.body(function)?, &function.signature);
    let source = &definition.graph;
    let arguments = argument_shapes(state, caller, definition.arguments.len());
    let facts = context.facts(source, |id, outputs| match arguments.get(id.index()) {
        Some(shape) => {
            let dtype = DType::from_number(signature.input_arg[id.index()].r#type.into());
            *outputs = [Fact { dtype, shape: shape.clone(), ..Fact::default() }].into();
        }
        None => add_recorded_shapes(source, id, outputs),
    });

    let State { graph, shapes } = state;
    let body = graph.reserve_body(signature.name.as_str().into(), false);
    let copies = source.all_ids().map(|id| graph.reserve_in(body, source[id].reading([]), Place::Whole)).collect_vec();
    for (id, &copy) in source.all_ids().zip(&copies) {
        graph
            .wire_grafted(copy, source[id].inputs().iter().map(|input| input.of(copies[input.node.index()])).collect());
        if source.contains(id) {
            graph.insert(copy)
        } else {
            graph.set_missing(copy)
        }
        for (port, fact) in facts[id.index()].iter().enumerate() {
            shapes.set(copy.output(port), Tensor::new(fact.dtype, fact.shape.clone()));
        }
    }
    for (arg, result) in signature.output_arg.iter().zip(&definition.results) {
        let input = result.map(|result| result.of(copies[result.node.index()]));
        let node = Node::new(arg.name.as_str().into(), Op::named("_Retval"), Default::default(), input);
        let id = graph.reserve_in(body, node, Place::Whole);
        graph.insert(id);
    }
    Some(body)
}
