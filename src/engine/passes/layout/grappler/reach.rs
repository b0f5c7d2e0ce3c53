//! Which nodes have an exit converter above them, with only layout-agnostic ops between.
//!
//! Grappler searches upwards afresh from every node, which takes quadratic time. This table keeps the answers.

use std::ops::Range;

use super::converters::{ConverterOp, Converters, Side};
use crate::engine::{
    infer::{LayoutRule, OpFacts},
    ir::{Graph, NodeId, Output},
    passes::layout::ranks::{LAYOUT_RANKS, RankSet},
};

pub struct Reach {
    /// By node id: the ranks of the exit converters that reach the node.
    ranks: Vec<RankSet>,
}

impl Reach {
    /// Spreads down from the converters, so that the back edges of loops have an answer before their turn.
    pub fn new(graph: &Graph, converters: &Converters) -> Self {
        let mut reach = Self { ranks: vec![RankSet::EMPTY; graph.id_bound()] };
        let mut waiting: Vec<NodeId> = converters.iter().map(|converter| converter.id).collect();
        while let Some(id) = waiting.pop() {
            let passed_on = reach.passed_on_by(converters, id);
            for reader in graph.data_readers(id) {
                let known = &mut reach.ranks[reader.node.index()];
                if !known.includes(passed_on) && layout_inputs(graph, reader.node).contains(&reader.index()) {
                    *known = known.union(passed_on);
                    waiting.push(reader.node);
                }
            }
        }
        reach
    }

    /// Computes the answer for one node anew, from the inputs that it has now.
    pub fn update(&mut self, graph: &Graph, converters: &Converters, id: NodeId) {
        let mut ranks = RankSet::EMPTY;
        for index in layout_inputs(graph, id) {
            let producer = graph[id].data_inputs()[index].node;
            ranks = ranks.union(self.passed_on_by(converters, producer));
        }
        self.ranks[id.index()] = ranks;
    }

    pub fn is_after_exit(&self, id: NodeId, rank: usize) -> bool {
        self.ranks_at(id).contains(rank)
    }

    /// The lowest rank at which an exit converter reaches the node. `None` if none does.
    pub fn lowest_rank(&self, id: NodeId) -> Option<usize> {
        LAYOUT_RANKS.into_iter().find(|&rank| self.is_after_exit(id, rank))
    }

    /// The test for one input of an op whose inputs are independent of each other. Of the converters that may produce
    /// the input directly, only a transpose counts.
    pub fn is_tensor_after_exit(&self, converters: &Converters, tensor: Output, rank: usize) -> bool {
        if let Some(converter) = converters.get(tensor.node)
            && converter.op != ConverterOp::Transpose
        {
            return false;
        }
        self.passed_on_by(converters, tensor.node).contains(rank)
    }

    fn ranks_at(&self, id: NodeId) -> RankSet {
        self.ranks.get(id.index()).copied().unwrap_or(RankSet::EMPTY)
    }

    /// The ranks at which an exit converter reaches the consumers of this node.
    fn passed_on_by(&self, converters: &Converters, id: NodeId) -> RankSet {
        match converters.get(id) {
            Some(converter) if converter.side == Side::Exit => RankSet::only(converter.rank),
            Some(_) => RankSet::EMPTY,
            None => self.ranks_at(id),
        }
    }
}

/// The inputs through which the search passes. Only a layout-agnostic op has any.
fn layout_inputs(graph: &Graph, id: NodeId) -> Range<usize> {
    match graph[id].op.grappler_rule() {
        Some(LayoutRule::Agnostic(rule)) => rule.data_inputs(graph[id].data_inputs().len()),
        _ => 0..0,
    }
}
