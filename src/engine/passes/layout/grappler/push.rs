//! The phase `push`: converts each layout-agnostic op that has an exit converter above it.
//!
//! The op's own entry converter will cancel with that exit, so in effect the transpose moves down past the op.

use super::{agnostic, optimizer::Optimizer, reach::Reach};
use crate::engine::{
    infer::{Agnostic, LayoutRule, OpFacts},
    ir::{Graph, NodeId},
    passes::layout::context::Context,
    trace::{Halt, Recorder},
};

pub fn run(optimizer: &mut Optimizer, recorder: &mut Recorder) -> Result<(), Halt> {
    let context = optimizer.context;
    let mut reach = Reach::new(&recorder.graph, &optimizer.converters);
    recorder.make_room(expected_new_nodes(context, &recorder.graph, &reach));

    // A NextIteration is converted with its Merge or not at all, so its own turn comes last.
    let (next_iterations, others): (Vec<NodeId>, Vec<NodeId>) =
        context.originals.iter().partition(|&&id| recorder.graph[id].op.is_next_iteration());
    for id in others.into_iter().chain(next_iterations) {
        let Some(&LayoutRule::Agnostic(rule)) = recorder.graph[id].op.grappler_rule() else { continue };
        if rule == Agnostic::NextIteration && optimizer.converters.is_converted(id) {
            continue;
        }
        // The nodes above this one may have been converted since `reach` last looked.
        reach.update(&recorder.graph, &optimizer.converters, id);
        let decision = agnostic::decide(optimizer.candidate(recorder, id), rule, &reach);
        optimizer.carry_out(recorder, id, decision)?;
        // If the node was converted, it now reads entry converters.
        reach.update(&recorder.graph, &optimizer.converters, id);
    }
    Ok(())
}

/// Each edge of a node that is reached may get a transpose and the constant with its permutation.
fn expected_new_nodes(context: &Context, graph: &Graph, reach: &Reach) -> usize {
    const NODES_PER_EDGE: usize = 2;
    let reached = context.originals.iter().filter(|&&id| reach.lowest_rank(id).is_some());
    let edges: usize = reached.map(|&id| graph[id].data_inputs().len() + graph.readers(id).len()).sum();
    NODES_PER_EDGE * edges
}
