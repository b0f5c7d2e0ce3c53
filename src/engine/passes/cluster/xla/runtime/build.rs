//! Makes the runtime's graph as a session does: it imports the nodes, adds the feeds and the fetches, and prunes.

use foldhash::HashMap;
use itertools::Itertools;

use super::{EdgeIndex, Ports, RuntimeEdge, RuntimeGraph, SINK, SOURCE, Vertex, VertexKind};
use crate::engine::{
    infer::State,
    ir::{Graph, NodeId, Output, Roles, sorted_earliest_first},
    passes::{cluster::xla::devices::DeviceTable, pass::Job},
};

/// What becomes of a fed node that has inputs of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feeding {
    /// An argument takes its place, as in a session.
    Replaces,
    /// It stays. An export keeps its inputs, so a cluster around it would be a cycle there.
    KeepsInnerNodes,
}

impl RuntimeGraph {
    pub fn new(job: Job, state: &State, feeding: Feeding) -> Self {
        let graph = &state.graph;
        let mut runtime = Self {
            vertices: Vec::with_capacity(graph.node_count()),
            edges: Vec::new(),
            vertex_of: vec![None; graph.id_bound()],
            devices: DeviceTable::new(job.devices),
        };
        for _ in [SOURCE, SINK] {
            runtime.add_terminal(None);
        }
        runtime.add_control_edge(SOURCE, SINK);
        runtime.import(graph);
        runtime.close();
        runtime.place(state);
        let arguments = runtime.add_arguments(graph, job.roles, feeding);
        let mut roots = runtime.add_results(state, job.roles, &arguments);
        let targets = job.roles.wanted(graph).filter(|&id| !job.roles.is_fed(id));
        roots.extend(targets.filter_map(|id| runtime.vertex_of(id)));
        runtime.prune(roots);
        runtime.close();
        runtime
    }

    fn add_terminal(&mut self, fed: Option<NodeId>) -> Vertex {
        self.add_vertex(VertexKind::Terminal, fed, DeviceTable::FIRST_CPU)
    }

    fn import(&mut self, graph: &Graph) {
        // A graph with arguments or results is the runtime's own dump. It lists the nodes in the runtime's order, where
        // the arguments and the copies of constants come after their readers.
        let is_dump = graph.ids().any(|id| graph[id].is_port());
        let order = if is_dump { graph.ids().collect() } else { sorted_earliest_first(graph) };
        // By producer: the edges that wait for its vertex.
        let mut waiting = HashMap::<NodeId, Vec<(Vertex, Option<Ports>)>>::default();
        let mut back_edges = Vec::new();
        for id in order {
            let node = &graph[id];
            let device = self.devices.place(&node.device);
            let to = self.add_vertex(VertexKind::Node, Some(id), device);
            self.vertex_of[id.index()] = Some(to);

            let data = node.data_inputs().iter().enumerate();
            let data = data.map(|(input, tensor)| (tensor.node, Some(Ports { output: tensor.port(), input })));
            let controls = node.control_inputs().sorted_by_key(|&producer| &graph[producer].name).dedup();
            for (producer, ports) in data.chain(controls.map(|producer| (producer, None))) {
                match self.vertex_of(producer) {
                    Some(from) => self.add_edge(RuntimeEdge { from, to, ports }),
                    None if graph[producer].op.is_next_iteration() => back_edges.push((producer, to, ports)),
                    None => waiting.entry(producer).or_default().push((to, ports)),
                }
            }
            for (reader, ports) in waiting.remove(&id).unwrap_or_default() {
                self.add_edge(RuntimeEdge { from: to, to: reader, ports });
            }
        }
        for (producer, to, ports) in back_edges {
            if let Some(from) = self.vertex_of(producer) {
                self.add_edge(RuntimeEdge { from, to, ports });
            }
        }
    }

    /// Returns the argument of each fed tensor.
    fn add_arguments(&mut self, graph: &Graph, roles: &Roles, feeding: Feeding) -> HashMap<Output, Vertex> {
        let mut tensors = roles.feed_shapes.keys().copied().collect_vec();
        for &id in &roles.feeds {
            if roles.feed_shapes.range(id.output(0)..=id.control()).next().is_none() {
                tensors.push(id.output(0));
            }
        }

        let mut arguments = HashMap::default();
        // By the index of a removed edge: that of the edge from the argument.
        let mut replacements = HashMap::<EdgeIndex, EdgeIndex>::default();
        for tensor in sorted_as_text(graph, tensors) {
            let node = &graph[tensor.node];
            let Some(fed) = self.vertex_of(tensor.node) else { continue };
            if feeding == Feeding::KeepsInnerNodes && !node.inputs().is_empty() {
                continue;
            }
            let argument = self.add_terminal(Some(tensor.node));
            arguments.insert(tensor, argument);
            self.add_control_edge(SOURCE, argument);
            for (index, edge) in self.live(&self[fed].outputs) {
                let is_moved = match edge.ports {
                    Some(ports) => ports.output == tensor.port(),
                    None => node.is("Placeholder") || node.is("PlaceholderV2"),
                };
                if is_moved {
                    self.remove_edge(index);
                    replacements.insert(index, self.edges.len());
                    self.add_edge(RuntimeEdge { from: argument, ..edge });
                    self.vertices[edge.to].inputs.pop();
                }
            }
        }
        // Among its consumer's in-edges, an edge from an argument keeps the place of the edge that it replaces.
        for index in self.vertices.iter_mut().flat_map(|vertex| &mut vertex.inputs) {
            if let Some(&replacement) = replacements.get(index) {
                *index = replacement;
            }
        }
        arguments
    }

    fn add_results(&mut self, state: &State, roles: &Roles, arguments: &HashMap<Output, Vertex>) -> Vec<Vertex> {
        let graph = &state.graph;
        let mut results = Vec::new();
        for fetch in sorted_as_text(graph, roles.outputs.clone()) {
            let Some(id) = graph.present_or_replacement(fetch.node) else { continue };
            let Some(from) = arguments.get(&fetch).copied().or(self.vertex_of(id)) else { continue };
            if state.shapes.outputs(id).is_empty() {
                continue;
            }
            let result = self.add_terminal(None);
            self.add_edge(RuntimeEdge { from, to: result, ports: Some(Ports { output: fetch.port(), input: 0 }) });
            self.add_control_edge(result, SINK);
            results.push(result);
        }
        results
    }

    /// Removes every vertex that no root depends on.
    fn prune(&mut self, mut roots: Vec<Vertex>) {
        let mut is_needed = vec![false; self.vertex_bound()];
        is_needed[SOURCE] = true;
        is_needed[SINK] = true;
        while let Some(vertex) = roots.pop() {
            if !std::mem::replace(&mut is_needed[vertex], true) {
                roots.extend(self.in_edges(vertex).map(|edge| edge.from));
            }
        }
        for vertex in is_needed.into_iter().positions(|is_needed| !is_needed) {
            self.remove_vertex(vertex);
        }
    }
}

/// A session sorts its feeds and fetches by the text `name:port`.
fn sorted_as_text(graph: &Graph, mut tensors: Vec<Output>) -> Vec<Output> {
    tensors.sort_by_cached_key(|tensor| format!("{}:{}", graph[tensor.node].name, tensor.port()));
    tensors.dedup();
    tensors
}
