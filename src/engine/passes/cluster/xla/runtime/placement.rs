//! Where TensorFlow's placer puts a node that names no device. Unless one of its rules applies, that is the target.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::{RuntimeGraph, Vertex};
use crate::engine::{
    infer::{State, calls::calls_of},
    ir::{COLOCATION, COLOCATION_PREFIX, DType, Graph, NodeId},
    passes::cluster::xla::devices::DeviceId,
};

impl RuntimeGraph {
    /// The placer sees the whole graph, so call this before pruning.
    pub(super) fn place(&mut self, state: &State) {
        let graph = &state.graph;
        let nodes = self.vertices().filter_map(|vertex| Some((vertex, self.definition(vertex)?))).collect_vec();
        if nodes.iter().map(|&(vertex, _)| self[vertex].device).all_equal() {
            return;
        }

        // By group of colocated vertices: its device, once a member has one.
        let groups = self.colocation_groups(state);
        let mut devices: Vec<Option<DeviceId>> = vec![None; self.vertex_bound()];
        for &(vertex, _) in nodes.iter().filter(|&&(_, id)| !graph[id].device.is_empty()) {
            devices[groups[vertex]].get_or_insert(self[vertex].device);
        }

        let is_generator = |id| {
            graph[id].data_inputs().is_empty() && state.shapes.outputs(id).len() == 1 && !graph[id].op.gives_reference()
        };
        // A node without inputs follows its readers, so it is placed after them.
        let (generators, others): (Vec<_>, Vec<_>) = nodes.into_iter().partition(|&(_, id)| is_generator(id));
        let mut placed: Vec<Option<DeviceId>> = vec![None; self.vertex_bound()];
        for (vertex, id) in others.into_iter().chain(generators) {
            if graph[id].device.is_empty() {
                let preferred = if is_generator(id) {
                    self.out_edges(vertex).map(|edge| placed[edge.to]).all_equal_value().ok().flatten()
                } else if self.follows_its_input(graph, vertex, id) {
                    self.data_input(vertex, 0).and_then(|edge| placed[edge.from])
                } else {
                    None
                };
                let own = preferred.unwrap_or(self[vertex].device);
                self.vertices[vertex].device = *devices[groups[vertex]].get_or_insert(own);
            }
            placed[vertex] = Some(self[vertex].device);
        }
    }

    /// That holds for a node that only reads a shape, and for an `Identity` between two nodes that name the same device.
    fn follows_its_input(&self, graph: &Graph, vertex: Vertex, id: NodeId) -> bool {
        match graph[id].op.name() {
            "Shape" | "Rank" | "Size" => true,
            "Identity" | "RefIdentity" => {
                let named = |other| self.definition(other).map_or("", |id| graph[id].device.as_str());
                match (self.in_edges(vertex).exactly_one(), self.out_edges(vertex).exactly_one()) {
                    (Ok(input), Ok(output)) => named(input.from) == named(output.to),
                    _ => false,
                }
            }
            _ => false,
        }
    }

    /// By vertex. A node shares a device with the variables that it works on, and with the nodes that its `_class` names.
    fn colocation_groups(&self, State { graph, shapes }: &State) -> Vec<Vertex> {
        let mut groups = UnionFind::new(self.vertex_bound());
        for vertex in self.vertices() {
            let Some(node) = self.definition(vertex).map(|id| &graph[id]) else { continue };
            let mut partners = Vec::new();
            if let Some(entries) = node.own_attr(COLOCATION) {
                partners
                    .extend(entries.texts().filter_map(|entry| graph.present(entry.strip_prefix(COLOCATION_PREFIX)?)));
            }
            // A function may use resources on several devices.
            if calls_of(node).is_empty() {
                for (index, &input) in node.data_inputs().iter().enumerate() {
                    let is_reference = graph[input.node].op.gives_reference() && node.takes_reference(index);
                    if is_reference || shapes[input].dtype == DType::RESOURCE {
                        partners.push(input.node);
                    }
                }
            }
            for partner in partners.into_iter().filter_map(|id| self.vertex_of(id)) {
                groups.union(vertex, partner);
            }
        }
        groups.into_labeling()
    }
}
