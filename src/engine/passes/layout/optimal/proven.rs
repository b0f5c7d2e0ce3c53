//! The shapes and values that hold in every run, and so may be written into the graph.

use std::cell::OnceCell;

use crate::engine::{
    infer::{Fact, Facts, proven_facts},
    ir::{Graph, Output},
    passes::pass::Job,
};

/// Runs inference on the first question. If every argument is a plain constant, nobody asks.
pub struct ProvenFacts<'a> {
    job: Job<'a>,
    graph: &'a Graph,
    by_node: OnceCell<Vec<Facts>>,
}

impl<'a> ProvenFacts<'a> {
    pub fn new(job: Job<'a>, graph: &'a Graph) -> Self {
        Self { job, graph, by_node: OnceCell::new() }
    }

    pub fn of(&self, tensor: Output) -> Option<&Fact> {
        let by_node = self.by_node.get_or_init(|| proven_facts(self.job.model, self.graph, self.job.roles));
        by_node.get(tensor.node.index())?.get(tensor.port())
    }

    /// The elements of an integer tensor, if all are known.
    pub fn ints(&self, tensor: Output) -> Option<Vec<i64>> {
        let elements = self.of(tensor)?.value.as_ref()?;
        elements.iter().map(|&element| element?.int()).collect()
    }
}
