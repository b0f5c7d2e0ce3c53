//! How many runs of the model a profile holds. TensorFlow's profiler does not record that.

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;

use super::placing::Placer;
use crate::engine::{
    infer::calls::calls_of,
    ir::{BodyId, Graph, NodeId, TimedOp, loop_depths, sorted_near_file_order},
};

/// Most ops outside of loops run once in each run. `places` has the node of each op.
pub fn count(graph: &Graph, placer: &Placer, ops: &[TimedOp], places: &[Option<NodeId>]) -> u64 {
    let depths = loop_depths(graph, &sorted_near_file_order(graph).order);
    let looped: HashSet<_> = graph.bodies().filter(|&body| is_in_loop(graph, placer, body)).collect();
    let is_outside_loops = |id: NodeId| match graph.body_of(id) {
        Some(body) => !looped.contains(&body),
        None => depths[id.index()] == 0,
    };
    let mut counts = Vec::new();
    for (timed, place) in ops.iter().zip(places) {
        let is_lowered_loop = timed.name.contains("/body/_") || timed.name.contains("/cond/_");
        if place.is_some_and(is_outside_loops) && !is_lowered_loop {
            counts.push(timed.count);
        }
    }
    let commonest = counts.into_iter().counts().into_iter().max_by_key(|&(count, ops)| (ops, Reverse(count)));
    commonest.map_or(1, |(count, _)| count.max(1))
}

/// Goes by each function's first caller.
fn is_in_loop(graph: &Graph, placer: &Placer, mut body: BodyId) -> bool {
    // Functions can call each other in a circle.
    const DEEPEST: usize = 100;
    for _ in 0..DEEPEST {
        let Some(&caller) = placer.callers_of(body).first() else { return false };
        if calls_of(&graph[caller]).iter().any(|call| call.is_in_loop()) {
            return true;
        }
        let Some(outer) = graph.body_of(caller) else { return false };
        body = outer;
    }
    false
}
