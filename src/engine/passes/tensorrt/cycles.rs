//! TF-TRT's cycle test: a merge is refused if the producer reaches another input of the consumer.
//!
//! A loop's back edges count, so each node of a loop reaches every other. Each loop is therefore one vertex of the
//! contraction, and inside it a merge is refused as soon as the consumer has a second input from the loop.

use itertools::Itertools;
use petgraph::{algo::kosaraju_scc, graph::DiGraph, unionfind::UnionFind};

use crate::engine::{
    graph::{Graph, NodeId},
    passes::cluster::Contraction,
};

pub enum Cycle {
    /// From the producer's group to the consumer's, and the nodes on it that are in neither.
    Path { nodes: Vec<NodeId>, between: Vec<NodeId> },
    /// The consumer's other input, and the `NextIteration` of its loop.
    Loop([NodeId; 2]),
}

#[derive(Clone)]
pub struct Cycles {
    groups: UnionFind<usize>,
    contraction: Contraction,
    vertex_by_node: Vec<usize>,
    /// By vertex: its node, or its loop's `NextIteration`.
    nodes: Vec<NodeId>,
    /// By the contraction's group: the `NextIteration` of the loop that it is, or has joined.
    loops: Vec<Option<NodeId>>,
    /// By group, in a graph with loops: the nodes that it reads. Those that no longer matter go when next seen.
    inputs: Vec<Vec<NodeId>>,
}

/// The loops and the other nodes, each after its inputs.
fn components(graph: &Graph, order: &[NodeId]) -> Option<Vec<Vec<NodeId>>> {
    order.iter().find(|&&id| graph[id].op.is_next_iteration())?;
    let ids = graph.all_ids().collect_vec();
    let mut whole = DiGraph::<(), (), usize>::default();
    for _ in &ids {
        whole.add_node(());
    }
    whole.extend_with_edges(
        order.iter().flat_map(|&id| graph[id].inputs().iter().map(move |input| (input.node.index(), id.index()))),
    );
    let components = kosaraju_scc(&whole).into_iter().rev();
    Some(components.map(|component| component.into_iter().map(|vertex| ids[vertex.index()]).collect()).collect())
}

impl Cycles {
    /// `order` has each node after its inputs.
    pub fn new(graph: &Graph, order: &[NodeId]) -> Self {
        let components = components(graph, order);
        let components = match &components {
            Some(components) => components.iter().map(Vec::as_slice).collect_vec(),
            None => order.chunks(1).collect(),
        };
        let (mut vertex_by_node, mut nodes, mut loops) = (vec![0; graph.id_bound()], Vec::new(), Vec::new());
        for (vertex, component) in components.into_iter().enumerate() {
            component.iter().for_each(|id| vertex_by_node[id.index()] = vertex);
            let turns = component.iter().copied().filter(|&id| graph[id].op.is_next_iteration());
            loops.push(turns.min().filter(|_| component.len() > 1));
            nodes.push(loops[vertex].unwrap_or(component[0]));
        }
        let vertex = |id: NodeId| vertex_by_node[id.index()];
        let edges = order.iter().flat_map(|&id| graph[id].inputs().iter().map(move |input| (input.node, id)));
        let edges = edges.map(|(from, to)| (vertex(from), vertex(to))).filter(|(from, to)| from != to);
        let has_loops = loops.iter().any(Option::is_some);
        let inputs = |id: NodeId| graph[id].inputs().iter().filter(|_| has_loops).map(|input| input.node).collect();
        let (contraction, inputs) = (Contraction::new(nodes.len(), edges), graph.all_ids().map(inputs).collect());
        Self { groups: UnionFind::new(graph.id_bound()), contraction, vertex_by_node, nodes, loops, inputs }
    }

    /// The index of a node that stands for this one's group. It may change with each merge.
    pub fn group(&self, id: NodeId) -> usize {
        self.groups.find(id.index())
    }

    fn vertex(&self, id: NodeId) -> usize {
        self.contraction.group(self.vertex_by_node[id.index()])
    }

    pub fn objection(&mut self, producer: NodeId, consumer: NodeId) -> Option<Cycle> {
        let (from, to) = (self.vertex(producer), self.vertex(consumer));
        // The loop that the consumer is in, or else the producer.
        if let Some((vertex, turn)) = [to, from].into_iter().find_map(|vertex| Some((vertex, self.loops[vertex]?))) {
            let (upper, lower) = (self.group(producer), self.group(consumer));
            let mut inputs = std::mem::take(&mut self.inputs[lower]);
            // What feeds a loop from outside can never join it.
            inputs.retain(|&input| self.group(input) != lower && (vertex != to || self.vertex(input) == to));
            let other =
                inputs.iter().copied().find(|&input| self.group(input) != upper && self.vertex(input) == vertex);
            self.inputs[lower] = inputs;
            if let Some(other) = other {
                return Some(Cycle::Loop([other, turn]));
            }
        }
        let path = (from != to).then(|| self.contraction.other_path(from, to))??;
        let is_between = |&&vertex: &&usize| ![from, to].contains(&self.contraction.group(vertex));
        let between = path.iter().filter(is_between).map(|&vertex| self.nodes[vertex]).collect();
        Some(Cycle::Path { nodes: path.into_iter().map(|vertex| self.nodes[vertex]).collect(), between })
    }

    /// For an edge that has no objection. Returns the new group.
    pub fn merge(&mut self, producer: NodeId, consumer: NodeId) -> usize {
        let (from, to) = (self.vertex(producer), self.vertex(consumer));
        if let Some(merged) = (from != to).then(|| self.contraction.merge(from, to).ok()).flatten() {
            self.loops[merged] = self.loops[from];
        }
        let [upper, lower] = [producer, consumer].map(|id| self.group(id));
        let mut inputs = [upper, lower].map(|group| std::mem::take(&mut self.inputs[group]));
        inputs.sort_by_key(Vec::len);
        let [shorter, mut longer] = inputs;
        longer.extend(shorter);
        self.groups.union(upper, lower);
        let merged = self.group(producer);
        self.inputs[merged] = longer;
        merged
    }
}
