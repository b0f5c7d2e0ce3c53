//! What the phases after `clone` share. None of it depends on which nodes are candidates.

use foldhash::HashSet;

use super::{
    constants::ConstantInputs,
    runtime::{RuntimeGraph, Vertex},
    settings::Settings,
};
use crate::engine::{
    ir::{Graph, NodeId},
    passes::pass::Job,
    trace::Halt,
};

pub struct Context<'a> {
    pub job: Job<'a>,
    pub settings: &'a Settings,
    pub is_auto_jit_on: bool,
    pub runtime: RuntimeGraph,
    /// Each vertex after its inputs.
    pub order: Vec<Vertex>,
    /// By vertex: its position in `order`.
    pub positions: Vec<usize>,
    /// The nodes of `order`.
    pub nodes: Vec<NodeId>,
    /// The nodes that the setting `exclude` names.
    pub excluded: HashSet<NodeId>,
    pub constant_inputs: ConstantInputs,
}

impl<'a> Context<'a> {
    pub fn new(job: Job<'a>, graph: &Graph, runtime: RuntimeGraph, is_auto_jit_on: bool) -> Result<Self, Halt> {
        let settings = job.settings::<Settings>();
        let order = runtime.sorted(graph);
        let mut positions = vec![0; runtime.vertex_bound()];
        for (position, &vertex) in order.iter().enumerate() {
            positions[vertex] = position;
        }
        Ok(Self {
            job,
            settings,
            is_auto_jit_on,
            nodes: order.iter().filter_map(|&vertex| runtime.shown(vertex)).collect(),
            runtime,
            order,
            positions,
            excluded: settings.common.excluded_nodes(job.pass, graph)?,
            constant_inputs: ConstantInputs::new(graph, job.roles),
        })
    }

    /// The nodes among these vertices, each after its inputs.
    pub fn nodes_of(&self, vertices: &[Vertex]) -> Vec<NodeId> {
        let mut sorted = vertices.to_vec();
        sorted.sort_unstable_by_key(|&vertex| self.positions[vertex]);
        sorted.into_iter().filter_map(|vertex| self.runtime.shown(vertex)).collect()
    }
}
