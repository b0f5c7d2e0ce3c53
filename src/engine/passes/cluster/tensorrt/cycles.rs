//! TF-TRT's cycle test: a merge is refused if the producer reaches another input of the consumer.
//!
//! TF-TRT follows a loop's back edges too, so each node of a loop reaches every other. A [`Contraction`] needs a graph
//! without cycles, and so has each loop as one vertex. That makes two levels:
//!
//! - Between vertices, the contraction looks for another path.
//! - Inside a loop no search is needed. A merge is refused as soon as the consumer has a second input from the loop,
//!   because the producer reaches that input by way of the next iteration.
//!
//! So a *group*, which is a growing segment, is not the same as a vertex: a loop's vertex may hold many groups.

use std::{mem, sync::Arc};

use itertools::Itertools;
use petgraph::{algo::kosaraju_scc, graph::DiGraph, unionfind::UnionFind};

use crate::engine::{
    ir::{Graph, NodeId},
    passes::cluster::core::Contraction,
    trace::{Edge, Path},
};

pub enum Cycle {
    /// Another path from the producer's group to the consumer's.
    Path(Path<NodeId>),
    /// The consumer has another input in a loop that the producer is in, or feeds.
    Loop { other_input: NodeId, next_iteration: NodeId },
}

/// The numbers that the nodes go by. Removed nodes have none, so a trial's tables are no longer than the graph is.
struct Numbering {
    /// By node: its position in the order that the test was made with.
    positions: Vec<usize>,
    vertex_by_position: Vec<usize>,
    /// By vertex: its node, or its loop's `NextIteration`.
    node_by_vertex: Vec<NodeId>,
}

#[derive(Clone)]
pub struct CycleTest {
    numbering: Arc<Numbering>,
    /// Over the positions of nodes.
    groups: UnionFind<usize>,
    contraction: Contraction,
    /// By the contraction's group: the `NextIteration` of the loop that it is, or has joined.
    loops: Vec<Option<NodeId>>,
    /// By group: the nodes that it reads. An input that no longer matters is removed when it is next seen. A graph
    /// without loops has no lists.
    inputs: Vec<Vec<NodeId>>,
}

/// All data and control edges as producer and consumer, back edges included.
fn edges(graph: &Graph, order: &[NodeId]) -> impl Iterator<Item = (NodeId, NodeId)> {
    order.iter().flat_map(|&id| graph[id].inputs().iter().map(move |input| (input.node, id)))
}

/// Each loop, and each other node on its own, in topological order.
fn strongly_connected_components(graph: &Graph, order: &[NodeId]) -> Vec<Vec<NodeId>> {
    let ids = graph.all_ids().collect_vec();
    let mut digraph = DiGraph::<(), (), usize>::default();
    for _ in &ids {
        digraph.add_node(());
    }
    digraph.extend_with_edges(edges(graph, order).map(|(producer, consumer)| (producer.index(), consumer.index())));
    let mut components = Vec::new();
    for vertices in kosaraju_scc(&digraph).into_iter().rev() {
        let component = vertices.into_iter().map(|vertex| ids[vertex.index()]).collect_vec();
        if graph.contains(component[0]) && graph.body_of(component[0]).is_none() {
            components.push(component);
        }
    }
    components
}

/// The node that stands for a component which is a loop.
fn first_next_iteration(graph: &Graph, component: &[NodeId]) -> Option<NodeId> {
    if component.len() < 2 {
        return None;
    }
    component.iter().copied().filter(|&id| graph[id].op.is_next_iteration()).min()
}

impl CycleTest {
    /// `order` has each node after its inputs.
    pub fn new(graph: &Graph, order: &[NodeId]) -> Self {
        if order.iter().any(|&id| graph[id].op.is_next_iteration()) {
            let components = strongly_connected_components(graph, order);
            Self::of_components(graph, order, components.iter().map(Vec::as_slice))
        } else {
            Self::of_components(graph, order, order.chunks(1))
        }
    }

    /// Each component becomes one vertex.
    fn of_components<'a>(graph: &Graph, order: &[NodeId], components: impl Iterator<Item = &'a [NodeId]>) -> Self {
        let mut positions = vec![usize::MAX; graph.id_bound()];
        for (position, id) in order.iter().enumerate() {
            positions[id.index()] = position;
        }
        let mut vertex_by_position = vec![0; order.len()];
        let mut node_by_vertex = Vec::new();
        let mut loops = Vec::new();
        for (vertex, component) in components.enumerate() {
            for id in component {
                vertex_by_position[positions[id.index()]] = vertex;
            }
            let next_iteration = first_next_iteration(graph, component);
            loops.push(next_iteration);
            node_by_vertex.push(next_iteration.unwrap_or(component[0]));
        }

        let vertex = |id: NodeId| vertex_by_position[positions[id.index()]];
        let vertex_edges = edges(graph, order).map(|(producer, consumer)| (vertex(producer), vertex(consumer)));
        let contraction = Contraction::new(node_by_vertex.len(), vertex_edges.filter(|(from, to)| from != to));

        let inputs = if loops.iter().any(Option::is_some) {
            order.iter().map(|&id| graph[id].inputs().iter().map(|input| input.node).collect()).collect()
        } else {
            Vec::new()
        };
        let numbering = Arc::new(Numbering { positions, vertex_by_position, node_by_vertex });
        Self { numbering, groups: UnionFind::new(order.len()), contraction, loops, inputs }
    }

    /// A node's position in the order. A node that was added later, such as an engine, comes last.
    pub fn position(&self, id: NodeId) -> usize {
        self.numbering.positions.get(id.index()).copied().unwrap_or(usize::MAX)
    }

    /// The position of the node that represents the group of `id`. Each merge may choose another.
    pub fn group(&self, id: NodeId) -> usize {
        self.groups.find(self.position(id))
    }

    /// The contraction's group that holds the node.
    fn vertex(&self, id: NodeId) -> usize {
        self.contraction.group(self.numbering.vertex_by_position[self.position(id)])
    }

    /// What forbids a merge along the edge, if anything does. `is_candidate` is by node.
    pub fn find_cycle(&mut self, edge: Edge, is_candidate: &[bool]) -> Option<Cycle> {
        let (from, to) = (self.vertex(edge.producer), self.vertex(edge.consumer));
        // The consumer's loop counts if it is in one, and otherwise the producer's.
        let loop_vertex = if self.loops[to].is_some() { to } else { from };
        if let Some(next_iteration) = self.loops[loop_vertex]
            && let Some(other_input) = self.other_input_from_loop(edge, loop_vertex)
        {
            return Some(Cycle::Loop { other_input, next_iteration });
        }
        if from == to {
            return None;
        }
        let is_wall = |vertex: usize| !is_candidate[self.numbering.node_by_vertex[vertex].index()];
        let path = self.contraction.other_path(from, to, is_wall)?;
        Some(Cycle::Path(path.filter_map(|vertex| Some(self.numbering.node_by_vertex[vertex]))))
    }

    /// A node of the loop that the consumer's group reads, and that is not in the producer's group.
    fn other_input_from_loop(&mut self, edge: Edge, loop_vertex: usize) -> Option<NodeId> {
        let (producer_group, consumer_group) = (self.group(edge.producer), self.group(edge.consumer));
        let is_consumer_in_loop = self.vertex(edge.consumer) == loop_vertex;
        let mut index = 0;
        while let Some(&input) = self.inputs[consumer_group].get(index) {
            let input_group = self.group(input);
            let is_input_in_loop = self.vertex(input) == loop_vertex;
            // What feeds a loop from outside can never join it.
            let never_matters_again = input_group == consumer_group || (is_consumer_in_loop && !is_input_in_loop);
            if never_matters_again {
                self.inputs[consumer_group].swap_remove(index);
            } else if is_input_in_loop && input_group != producer_group {
                // This input will probably be the answer of the next call too, so that call starts with it.
                self.inputs[consumer_group].swap(0, index);
                return Some(input);
            } else {
                index += 1;
            }
        }
        None
    }

    /// The nodes on `path` that have joined neither end of `edge`. The path closes a cycle as long as there is any.
    pub fn nodes_between(&self, path: &Path<NodeId>, edge: Edge) -> impl Iterator<Item = NodeId> {
        let ends = [self.vertex(edge.producer), self.vertex(edge.consumer)];
        path.nodes().filter(move |&id| !ends.contains(&self.vertex(id)))
    }

    /// Merges two groups between which [`Self::find_cycle`] has found none.
    pub fn merge(&mut self, producer: NodeId, consumer: NodeId) {
        let (from, to) = (self.vertex(producer), self.vertex(consumer));
        if from != to
            && let Ok(merged) = self.contraction.merge(from, to, |_| false)
        {
            self.loops[merged] = self.loops[from];
        }

        let (producer_group, consumer_group) = (self.group(producer), self.group(consumer));
        self.groups.union(producer_group, consumer_group);
        if self.inputs.is_empty() {
            return;
        }
        let mut shorter = mem::take(&mut self.inputs[producer_group]);
        let mut longer = mem::take(&mut self.inputs[consumer_group]);
        if longer.len() < shorter.len() {
            mem::swap(&mut longer, &mut shorter);
        }
        longer.extend(shorter);
        let merged = self.group(producer);
        self.inputs[merged] = longer;
    }
}
