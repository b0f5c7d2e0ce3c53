//! What is settled before a strategy changes anything: the new layout, and the nodes to visit.

use super::cpu;
use crate::engine::{
    infer::Layout,
    ir::{BodyId, Graph, Node, NodeId, loop_depths, sorted_in},
    passes::pass::Job,
};

pub struct Context<'a> {
    pub job: Job<'a>,
    pub new_layout: Layout,
    /// The nodes that were there before the strategy began, body by body, each after its inputs.
    pub originals: Vec<NodeId>,
    /// The main graph (`None`), and the functions that the pass may edit.
    bodies: Vec<Option<BodyId>>,
    /// By node id, for every id that existed before the strategy began.
    loop_depths: Vec<u32>,
}

impl<'a> Context<'a> {
    pub fn new(job: Job<'a>, graph: &Graph, new_layout: Layout, functions: Vec<BodyId>) -> Self {
        let mut bodies = vec![None];
        bodies.extend(functions.into_iter().map(Some));
        let originals: Vec<_> = bodies.iter().flat_map(|&body| sorted_in(graph, body).order).collect();
        let loop_depths = loop_depths(graph, &originals);
        Self { job, new_layout, originals, bodies, loop_depths }
    }

    pub fn old_layout(&self) -> Layout {
        self.new_layout.other()
    }

    /// The old layout as a `data_format` spells it at this rank.
    pub fn old_format(&self, rank: usize) -> &'static str {
        self.old_layout().name(rank)
    }

    pub fn new_format(&self, rank: usize) -> &'static str {
        self.new_layout.name(rank)
    }

    /// The permutation of a transpose into the new layout: new axis `i` is old axis `old_to_new[i]`.
    pub fn old_to_new(&self, rank: usize) -> &'static [usize] {
        self.old_layout().axes_to_other(rank)
    }

    /// The permutation of a transpose back to the old layout: old axis `i` is new axis `new_to_old[i]`.
    pub fn new_to_old(&self, rank: usize) -> &'static [usize] {
        self.new_layout.axes_to_other(rank)
    }

    /// Whether the node was there before the strategy began.
    pub fn is_original(&self, id: NodeId) -> bool {
        id.index() < self.loop_depths.len()
    }

    /// The nodes that the pass works on, as the graph is now.
    pub fn current_nodes(&self, graph: &Graph) -> impl Iterator<Item = NodeId> {
        self.bodies.iter().flat_map(|&body| graph.ids_in(body))
    }

    /// How many loop frames enclose an original node. It is 0 for an inserted node.
    pub fn loop_depth(&self, id: NodeId) -> u32 {
        self.loop_depths.get(id.index()).copied().unwrap_or(0)
    }

    pub fn is_in_loop(&self, id: NodeId) -> bool {
        self.loop_depth(id) > 0
    }

    /// Whether a node must be converted although Grappler would pass it over: the target's CPU could not run it.
    pub fn must_convert(&self, node: &Node) -> bool {
        self.job.devices.moves_to_cpu() && cpu::needs_conversion(node)
    }
}
