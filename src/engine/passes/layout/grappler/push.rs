//! The phase `push`: converts each layout-agnostic op that has an exit converter above it.
//!
//! The op's own entry converter will cancel with that exit, so in effect the transpose moves down past the op.

use super::{agnostic, optimizer::Optimizer, reach::Reach};
use crate::engine::{
    infer::{Agnostic, LayoutRule, OpFacts},
    ir::NodeId,
    trace::{Halt, Recorder},
};

pub fn run(optimizer: &mut Optimizer, recorder: &mut Recorder) -> Result<(), Halt> {
    let context = optimizer.context;
    let mut reach = Reach::new(&recorder.graph, &optimizer.converters);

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
