//! The phase `contract`: clusters grow by merging along edges, in TensorFlow's order.
//!
//! A *sweep* takes the vertices from the last to the first, and tries to merge each with its successors. The first
//! sweep only joins a `Shape` to its producer, so that a large tensor is not handed over for its shape alone. The second
//! tries almost every edge. The third tries the edges that the second has put off.

mod adjacency;
mod cuts;
mod cycle_graph;
mod ranks;
mod sweeps;

use self::cycle_graph::CycleGraph;
pub use self::{
    ranks::Cycle,
    sweeps::{Contracted, reads_only_shape},
};
use super::{
    context::Context,
    deadness::Deadness,
    runtime::{Frames, SINK, SOURCE, Vertex},
    scopes::Scopes,
    variables::VariableOrder,
};
use crate::engine::{infer::State, passes::cluster::core::Contraction};

/// What contraction starts from, whichever nodes are candidates.
pub struct Start {
    frames: Frames,
    /// It gives the order of the tries.
    cycle_graph: CycleGraph,
    /// It gives the same verdict on cycles as TensorFlow's search, in nearly linear time. Its vertices are numbered by
    /// their first rank.
    cycle_test: Contraction,
    by_first_rank: Vec<Vertex>,
    first_ranks: Vec<usize>,
    deadness: Deadness,
    scopes: Scopes,
    variable_order: VariableOrder,
}

impl Start {
    pub fn new(context: &Context, state: &State) -> Result<Self, Cycle> {
        let Context { runtime, order, .. } = context;
        let graph = &state.graph;
        let frames = Frames::new(graph, runtime, order);
        let cycle_graph = CycleGraph::new(graph, runtime, &frames)?;
        let deadness = if context.settings.ignores_deadness {
            Deadness::ignored(runtime)
        } else {
            Deadness::new(state, runtime, &frames, &cycle_graph.stretches(&frames, order))
        };

        let by_first_rank = cycle_graph.by_rising_rank();
        let mut first_ranks = vec![0; by_first_rank.len()];
        for (rank, &vertex) in by_first_rank.iter().enumerate() {
            first_ranks[vertex] = rank;
        }
        let mut edges = Vec::new();
        // No cycle runs through the source or the sink, and their many edges would only slow a search.
        for (from, successors) in cycle_graph.edges.successors.iter().enumerate().filter(|&(from, _)| from != SOURCE) {
            edges.extend(successors.iter().filter(|&&to| to != SINK).map(|&to| (first_ranks[from], first_ranks[to])));
        }
        Ok(Self {
            cycle_test: Contraction::new(by_first_rank.len(), edges),
            frames,
            cycle_graph,
            by_first_rank,
            first_ranks,
            deadness,
            scopes: Scopes::new(context, graph),
            variable_order: VariableOrder::new(context, graph),
        })
    }
}
