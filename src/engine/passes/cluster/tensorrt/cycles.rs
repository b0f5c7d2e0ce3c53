//! TF-TRT's cycle test: a merge is refused if the producer reaches another input of the consumer.
//!
//! A loop's back edges count, so each node of a loop reaches every other. Each loop is therefore one vertex of the
//! contraction, and inside it a merge is refused as soon as the consumer has a second input from the loop.

use itertools::Itertools;
use petgraph::{algo::kosaraju_scc, graph::DiGraph, unionfind::UnionFind};

use crate::engine::{
    ir::{Graph, NodeId},
    passes::cluster::core::Contraction,
    trace::Path,
};

pub enum Cycle {
    /// From the producer's group to the consumer's.
    Path(Path<NodeId>),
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

    /// `is_candidate` is by node.
    pub fn objection(&mut self, producer: NodeId, consumer: NodeId, is_candidate: &[bool]) -> Option<Cycle> {
        let (from, to) = (self.vertex(producer), self.vertex(consumer));
        // The loop that the consumer is in, or else the producer.
        if let Some((vertex, turn)) = [to, from].into_iter().find_map(|vertex| Some((vertex, self.loops[vertex]?)))
            && let Some(other) = self.other_input_from_loop(producer, consumer, vertex)
        {
            return Some(Cycle::Loop([other, turn]));
        }
        if from == to {
            return None;
        }
        let path = self.contraction.other_path(from, to, |vertex| !is_candidate[self.nodes[vertex].index()])?;
        Some(Cycle::Path(path.filter_map(|vertex| Some(self.nodes[vertex]))))
    }

    /// A node of the loop at `vertex` that the consumer's group reads, and that is not in the producer's group.
    fn other_input_from_loop(&mut self, producer: NodeId, consumer: NodeId, vertex: usize) -> Option<NodeId> {
        let (upper, lower) = (self.group(producer), self.group(consumer));
        let is_consumer_inside = self.vertex(consumer) == vertex;
        let mut index = 0;
        while let Some(&input) = self.inputs[lower].get(index) {
            let (group, is_inside) = (self.group(input), self.vertex(input) == vertex);
            // What feeds a loop from outside can never join it.
            if group == lower || is_consumer_inside && !is_inside {
                self.inputs[lower].swap_remove(index);
            } else if is_inside && group != upper {
                // The next call starts with this input, since it will probably be the answer again.
                self.inputs[lower].swap(0, index);
                return Some(input);
            } else {
                index += 1;
            }
        }
        None
    }

    /// The nodes on `path` that have joined neither of its ends. It closes a cycle for as long as there is one.
    pub fn between(&self, path: &Path<NodeId>, ends: [NodeId; 2]) -> impl Iterator<Item = NodeId> {
        let ends = ends.map(|id| self.vertex(id));
        path.nodes().filter(move |&id| !ends.contains(&self.vertex(id)))
    }

    /// For an edge that has no objection. Returns the new group.
    pub fn merge(&mut self, producer: NodeId, consumer: NodeId) -> usize {
        let (from, to) = (self.vertex(producer), self.vertex(consumer));
        if from != to
            && let Ok(merged) = self.contraction.merge(from, to, |_| false)
        {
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
