//! Which nodes have an exit converter above them, with only layout-agnostic ops between.
//!
//! Grappler searches upwards afresh from every node, which takes quadratic time. This keeps the answers.

use super::{
    convert::{Converters, Side},
    plan::Kind,
};
use crate::engine::{
    infer::{LayoutRule, OpFacts},
    ir::{Graph, NodeId, Output},
};

/// By node, a bit for each rank.
pub struct Reach(Vec<u8>);

impl Reach {
    /// Floods down from the converters, so that the back edges of loops have an answer before their turn.
    pub fn new(graph: &Graph, converters: &Converters) -> Self {
        let mut reach = Self(vec![0; graph.id_bound()]);
        let mut pending: Vec<NodeId> = converters.iter().map(|converter| converter.id).collect();
        while let Some(id) = pending.pop() {
            let offered = reach.offered_by(converters, id);
            for reader in graph.data_readers(id) {
                let known = &mut reach.0[reader.node.index()];
                if offered & !*known != 0 && layout_inputs(graph, reader.node).contains(&reader.index()) {
                    *known |= offered;
                    pending.push(reader.node);
                }
            }
        }
        reach
    }

    /// Takes in the conversions above a node, and its own.
    pub fn update(&mut self, graph: &Graph, converters: &Converters, id: NodeId) {
        let inputs = layout_inputs(graph, id).map(|index| graph[id].data_inputs()[index].node);
        self.0[id.index()] = inputs.fold(0, |ranks, input| ranks | self.offered_by(converters, input));
    }

    pub fn is_after_exit(&self, id: NodeId, rank: usize) -> bool {
        self.0.get(id.index()).is_some_and(|ranks| ranks & 1 << rank != 0)
    }

    /// The test for one input of an op whose inputs are independent of each other.
    pub fn is_ready(&self, converters: &Converters, input: Output, rank: usize) -> bool {
        let is_vector = converters.get(input.node).is_some_and(|converter| converter.kind != Kind::Transpose);
        !is_vector && self.offered_by(converters, input.node) & 1 << rank != 0
    }

    fn offered_by(&self, converters: &Converters, id: NodeId) -> u8 {
        match converters.get(id) {
            Some(converter) => u8::from(converter.side == Side::Exit) << converter.rank,
            None => self.0.get(id.index()).copied().unwrap_or(0),
        }
    }
}

fn layout_inputs(graph: &Graph, id: NodeId) -> std::ops::Range<usize> {
    match graph[id].op.grappler_rule() {
        Some(LayoutRule::Agnostic(rule)) => rule.data_inputs(graph[id].data_inputs().len()),
        _ => 0..0,
    }
}
