//! Grafts the functions that no pass works on, so that the user can look inside them.

use std::collections::VecDeque;

use foldhash::HashMap;
use itertools::Itertools;

use super::graft::{AddedBody, add_body};
use crate::engine::{
    infer::{
        Context, Fact, State, View, add_recorded_shapes,
        datasets::{element_shapes, is_map},
    },
    ir::{BodyId, BodyKind, DType, Function, Model, Node, NodeId, Shape},
};

/// For each function, the node that calls it first.
pub type Callers = HashMap<BodyId, NodeId>;

/// Adds every missing function that a node calls at any step, at any depth. Each has the shapes of its first call.
pub(in crate::engine) fn graft_for_display(model: &Model, state: &mut State, mut callers: Callers) -> Callers {
    if model.library.function_count() == 0 && state.graph.bodies().next().is_none() {
        return callers;
    }
    let context = Context::new(model, View::Declared);
    let mut waiting: VecDeque<_> = state.graph.all_ids().collect();
    while let Some(caller) = waiting.pop_front() {
        for name in state.graph[caller].callees().into_iter().map(str::to_owned).collect_vec() {
            if let Some(body) = state.graph.body_named(&name) {
                callers.entry(body).or_insert(caller);
            } else if let Some(function) = model.library.get(&name)
                && let Some(body) = graft_with_shapes(&context, state, function, caller)
            {
                waiting.extend(state.graph.ids_in(Some(body)));
                callers.entry(body).or_insert(caller);
            }
        }
    }
    callers
}

fn graft_with_shapes(context: &Context, state: &mut State, function: &Function, caller: NodeId) -> Option<BodyId> {
    let definition = context.model.library.body(function)?;
    let source = &definition.graph;
    let arguments = argument_shapes(state, caller, definition.arguments.len());
    let facts = context.facts(source, |id, outputs| match arguments.get(id.index()) {
        Some(shape) => {
            let dtype = DType::of_argument(&function.signature.input_arg[id.index()]);
            *outputs = [Fact { dtype, shape: shape.clone(), ..Fact::default() }].into();
        }
        None => add_recorded_shapes(source, id, outputs),
    });

    let AddedBody { body, new_ids } = add_body(&mut state.graph, function, definition, BodyKind::Shown);
    for id in source.all_ids() {
        for (port, fact) in facts[id.index()].iter().enumerate() {
            state.shapes.set(new_ids[&id].output(port), fact.tensor());
        }
    }
    Some(body)
}

/// The shapes that a node passes to a function that takes `count` arguments. They are unknown for any other op than a
/// call, a branch, a loop or a dataset that runs the function on its elements.
fn argument_shapes(state: &State, caller: NodeId, count: usize) -> Vec<Shape> {
    let State { graph, shapes } = state;
    let node = &graph[caller];
    let input_shapes = node.data_inputs().iter().map(|&input| shapes[input].shape.clone());
    let passed = match (node.op.name(), node.input(0)) {
        (name, Some(dataset)) if name.ends_with("Dataset") || name.contains("DatasetV") => {
            let mut passed = if runs_on_elements(node) { element_shapes(&graph[dataset.node]) } else { Vec::new() };
            if !passed.is_empty() {
                // The captured tensors follow the element. The inputs after those are the dataset's own settings.
                passed.extend(input_shapes.skip(1));
                passed.truncate(count);
            }
            passed
        }
        ("If" | "StatelessIf" | "Case" | "StatelessCase", _) => input_shapes.skip(1).collect(),
        // A loop variable may change its shape from one iteration to the next. The loop's output allows for that.
        ("While" | "StatelessWhile", _) => shapes.outputs(caller).iter().map(|tensor| tensor.shape.clone()).collect(),
        ("PartitionedCall" | "StatefulPartitionedCall", _) => input_shapes.collect(),
        _ if node.op.signature().is_none() => input_shapes.collect(),
        _ => Vec::new(),
    };
    if passed.len() == count { passed } else { vec![Shape::ANY; count] }
}

/// Whether a dataset op calls its function with each element of its input dataset.
fn runs_on_elements(dataset: &Node) -> bool {
    let name = dataset.op.name();
    is_map(dataset) || ["Filter", "FlatMap", "Interleave", "MapAndBatch"].iter().any(|part| name.contains(part))
}
