//! The copies of small constants that TensorFlow makes before it clusters. Each copy starts out hidden.

use itertools::Itertools;

use super::{RuntimeEdge, RuntimeGraph, SINK, Vertex, VertexKind};
use crate::engine::{
    ir::{Graph, Roles},
    passes::cluster::xla::{devices::DeviceId, facts::Platform},
};

const MOST_ELEMENTS_TO_REPLICATE: i64 = 16;
const MOST_ELEMENTS_TO_CLONE: i64 = 15;

/// These ops write into their input. A constant that they are given is then a variable, which its readers must share.
const IN_PLACE_OPS: [&str; 3] = ["InplaceAdd", "InplaceSub", "InplaceUpdate"];

impl RuntimeGraph {
    fn is_constant_of_at_most(&self, graph: &Graph, roles: &Roles, vertex: Vertex, most: i64) -> bool {
        let Some(id) = self.definition(vertex) else { return false };
        let elements = graph[id].constant().and_then(|constant| constant.shape.elements());
        elements.is_some_and(|elements| elements <= most) && !roles.is_fed(id)
    }

    fn add_copy(&mut self, constant: Vertex, device: DeviceId) -> Vertex {
        let node = self[constant].node;
        let copy = self.add_vertex(VertexKind::HiddenCopy, node, device);
        self.vertices[copy].copy_of = node;
        copy
    }

    fn copy_in_edges(&mut self, constant: Vertex, copy: Vertex) {
        for (_, edge) in self.live(&self[constant].inputs) {
            self.add_edge(RuntimeEdge { to: copy, ..edge });
        }
    }

    /// Replaces each small constant that has readers on several CPUs by a copy on each. Returns the copies.
    pub fn replicate_constants(&mut self, graph: &Graph, roles: &Roles) -> Vec<Vertex> {
        let mut replicas = Vec::new();
        for constant in self.vertices().collect_vec() {
            let own_device = self[constant].device;
            let is_cpu = |device| self.devices.platform(device) == Some(Platform::Cpu);
            if !is_cpu(own_device) || !self.is_op(graph, constant, "Const") {
                continue;
            }
            let cpu_of =
                |edge: &RuntimeEdge| if is_cpu(self[edge.to].device) { self[edge.to].device } else { own_device };
            if self.out_edges(constant).map(|edge| cpu_of(&edge)).all_equal()
                || self.out_edges(constant).any(|edge| edge.ports.is_none())
                || !self.is_constant_of_at_most(graph, roles, constant, MOST_ELEMENTS_TO_REPLICATE)
            {
                continue;
            }
            let mut by_cpu = self.out_edges(constant).into_group_map_by(cpu_of).into_iter().collect_vec();
            by_cpu.sort_by_key(|&(cpu, _)| self.devices.full_name(cpu));
            for (cpu, edges) in by_cpu {
                let replica = self.add_copy(constant, cpu);
                for edge in edges {
                    self.add_edge(RuntimeEdge { from: replica, ..edge });
                }
                self.copy_in_edges(constant, replica);
                replicas.push(replica);
            }
            self.remove_vertex(constant);
        }
        replicas
    }

    /// Gives each reader of a small constant, but the last, a copy of its own. Returns the copies.
    pub fn clone_constants(&mut self, graph: &Graph, roles: &Roles) -> Vec<Vertex> {
        let mut clones = Vec::new();
        let writes_in_place = |vertex| self.has(graph, vertex, |node| IN_PLACE_OPS.contains(&node.op.name()));
        if self.vertices().any(writes_in_place) {
            return clones;
        }
        for reader in SINK..self.vertex_bound() {
            for (index, edge) in self.live(&self[reader].inputs) {
                let constant = edge.from;
                if self[constant].out_degree < 2
                    || !self.is_constant_of_at_most(graph, roles, constant, MOST_ELEMENTS_TO_CLONE)
                {
                    continue;
                }
                let clone = self.add_copy(constant, self[constant].device);
                self.copy_in_edges(constant, clone);
                self.add_edge(RuntimeEdge { from: clone, ..edge });
                // TensorFlow means to move a control edge too, but only adds the new one.
                if edge.ports.is_some() {
                    self.remove_edge(index);
                }
                clones.push(clone);
            }
        }
        clones
    }

    /// Call this after the last copy has been made.
    pub fn finish(&mut self) {
        self.close();
    }
}
