//! Finds the node that a measured op is, or was made for.

use std::collections::VecDeque;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::engine::{
    driver::Run,
    infer::calls::calls_of,
    ir::{BodyId, Graph, NodeId, TimedOp, runtime_names, runtime_names::Inlined},
};

/// The ops that Grappler fuses others into. The fused node has the name of the last of those others, though this op
/// does the work. An op comes before any other whose name is a part of its own.
const FUSED_INTO: [&str; 6] = ["DepthwiseConv2dNative", "Conv2D", "Conv3D", "BatchMatMul", "MatMul", "FusedBatchNorm"];
/// A fused GELU is the largest pattern, and lies within this many nodes.
const MOST_FUSED: usize = 24;

pub struct Placer<'a> {
    run: &'a Run,
    /// The nodes of every step and every function.
    by_name: HashMap<&'a str, SmallVec<[NodeId; 1]>>,
    callers: HashMap<BodyId, Vec<NodeId>>,
}

impl<'a> Placer<'a> {
    pub fn new(run: &'a Run) -> Self {
        let graph = &run.cursor.graph;
        let mut placer = Self { run, by_name: HashMap::default(), callers: HashMap::default() };
        for id in graph.all_ids() {
            if graph.is_missing(id) || (graph[id].is_port() && graph.body_of(id).is_some()) {
                continue;
            }
            placer.by_name.entry(&graph[id].name).or_default().push(id);
            for body in calls_of(&graph[id]).iter().filter_map(|call| graph.body_named(call.function)) {
                placer.callers.entry(body).or_default().push(id);
            }
        }
        placer
    }

    fn graph(&self) -> &'a Graph {
        &self.run.cursor.graph
    }

    pub fn callers_of(&self, body: BodyId) -> &[NodeId] {
        self.callers.get(&body).map_or(&[], Vec::as_slice)
    }

    pub fn place(&self, timed: &TimedOp) -> Option<NodeId> {
        match self.find(&timed.name, &timed.op) {
            Some(id) => Some(self.fused_into(id, &timed.op).unwrap_or(id)),
            None => runtime_names::causes(&timed.name).iter().find_map(|cause| self.find(cause, "")),
        }
    }

    /// The node that has the longest end of this name. Of several, the one with this op and these callers.
    fn find(&self, name: &str, op: &str) -> Option<NodeId> {
        for split in runtime_names::splits(name) {
            let Some(namesakes) = self.by_name.get(split.name) else { continue };
            let possible = namesakes.iter().copied().filter(|&id| split.is_likely() || self.is_called_as(id, split));
            let doubts = |&id: &NodeId| {
                (!self.graph()[id].is(op), !self.run.is_from_file(id), !self.is_called_as(id, split), id)
            };
            if let Some(id) = possible.min_by_key(doubts) {
                return Some(id);
            }
        }
        None
    }

    fn is_called_as(&self, id: NodeId, split: Inlined) -> bool {
        match self.graph().body_of(id) {
            Some(body) => self.callers_of(body).iter().any(|&caller| split.is_called_by(&self.graph()[caller].name)),
            None => split.callers.is_empty(),
        }
    }

    /// If `op` is a fused one that has taken the name of `last`: the node before `last` that does the work.
    fn fused_into(&self, last: NodeId, op: &str) -> Option<NodeId> {
        let graph = self.graph();
        if !op.starts_with('_') {
            return None;
        }
        let working_op = FUSED_INTO.into_iter().find(|working_op| op.contains(working_op))?;
        let mut waiting = VecDeque::from([last]);
        for _ in 0..MOST_FUSED {
            let id = waiting.pop_front()?;
            if graph[id].op.name().contains(working_op) {
                return Some(id);
            }
            waiting.extend(graph[id].data_inputs().iter().take(2).map(|input| input.node));
        }
        None
    }
}
