//! The graph as TensorFlow's runtime holds it when clustering starts.
//!
//! Contraction is greedy, so ties depend on the order of TensorFlow's lists of nodes and edges. This graph has the same
//! lists. It also has what the file lacks: a source and a sink, an argument for each feed and a result for each fetch.
//! To keep the two apart, its nodes are called *vertices*.
//!
//! ```text
//! the file:     x: Placeholder → y: Neg,  and y is fetched
//! the runtime:  source ⇢ argument → y → result ⇢ sink
//! ```

mod build;
mod constants;
mod frames;
mod placement;

use smallvec::SmallVec;

pub use self::{
    build::Feeding,
    frames::{Frame, Frames},
};
use super::devices::{DeviceId, DeviceTable};
use crate::engine::ir::{Graph, Node, NodeId};

/// A position in the list of vertices.
pub type Vertex = usize;
/// A position in the list of edges.
type EdgeIndex = usize;

pub const SOURCE: Vertex = 0;
pub const SINK: Vertex = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VertexKind {
    /// The source, the sink, an argument or a result.
    Terminal,
    Node,
    /// A copy of a constant that some node reads.
    Copy,
    /// A copy of a constant that only a control edge or a fetch leads from. It counts in every rule, but it changes no
    /// value, so the user's graph does not get it.
    HiddenCopy,
    Removed,
}

pub struct VertexInfo {
    pub kind: VertexKind,
    /// The node that has the vertex's op and attributes. For an argument, it is the node that is fed.
    pub node: Option<NodeId>,
    /// For a copy, the constant that the pass was given.
    pub copy_of: Option<NodeId>,
    pub device: DeviceId,
    inputs: SmallVec<[EdgeIndex; 3]>,
    outputs: SmallVec<[EdgeIndex; 3]>,
    /// How many of `outputs` have not been removed.
    out_degree: usize,
}

/// The two ends of a data edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ports {
    pub output: usize,
    pub input: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct RuntimeEdge {
    pub from: Vertex,
    pub to: Vertex,
    /// `None` for a control edge.
    pub ports: Option<Ports>,
}

pub struct RuntimeGraph {
    vertices: Vec<VertexInfo>,
    /// `None` for an edge that has been removed.
    edges: Vec<Option<RuntimeEdge>>,
    /// By node.
    vertex_of: Vec<Option<Vertex>>,
    pub devices: DeviceTable,
}

impl std::ops::Index<Vertex> for RuntimeGraph {
    type Output = VertexInfo;

    fn index(&self, vertex: Vertex) -> &VertexInfo {
        &self.vertices[vertex]
    }
}

/// Reading.
impl RuntimeGraph {
    /// The length of a table indexed by vertex.
    pub fn vertex_bound(&self) -> usize {
        self.vertices.len()
    }

    /// In list order.
    pub fn vertices(&self) -> impl Iterator<Item = Vertex> {
        (0..self.vertices.len()).filter(|&vertex| self[vertex].kind != VertexKind::Removed)
    }

    /// In list order.
    pub fn edges(&self) -> impl Iterator<Item = RuntimeEdge> {
        self.edges.iter().flatten().copied()
    }

    pub fn in_edges(&self, vertex: Vertex) -> impl Iterator<Item = RuntimeEdge> {
        self[vertex].inputs.iter().filter_map(|&index| self.edges[index])
    }

    pub fn out_edges(&self, vertex: Vertex) -> impl Iterator<Item = RuntimeEdge> {
        self[vertex].outputs.iter().filter_map(|&index| self.edges[index])
    }

    pub fn data_input(&self, vertex: Vertex, index: usize) -> Option<RuntimeEdge> {
        self.in_edges(vertex).find(|edge| edge.ports.is_some_and(|ports| ports.input == index))
    }

    /// `None` for a node that is fed, or that the fetches do not need.
    pub fn vertex_of(&self, id: NodeId) -> Option<Vertex> {
        let vertex = (*self.vertex_of.get(id.index())?)?;
        (self[vertex].kind != VertexKind::Removed).then_some(vertex)
    }

    /// The node of the user's graph that a vertex is.
    pub fn shown(&self, vertex: Vertex) -> Option<NodeId> {
        match self[vertex].kind {
            VertexKind::Node | VertexKind::Copy => self[vertex].node,
            VertexKind::Terminal | VertexKind::HiddenCopy | VertexKind::Removed => None,
        }
    }

    /// The node that says what a vertex computes.
    pub fn definition(&self, vertex: Vertex) -> Option<NodeId> {
        match self[vertex].kind {
            VertexKind::Node | VertexKind::Copy | VertexKind::HiddenCopy => self[vertex].node,
            VertexKind::Terminal | VertexKind::Removed => None,
        }
    }

    /// Whether a vertex has a definition, and `test` holds for it.
    pub fn has(&self, graph: &Graph, vertex: Vertex, test: impl FnOnce(&Node) -> bool) -> bool {
        self.definition(vertex).is_some_and(|id| test(&graph[id]))
    }

    pub fn is_op(&self, graph: &Graph, vertex: Vertex, op: &str) -> bool {
        self.has(graph, vertex, |node| node.is(op))
    }

    pub fn is_back_edge(&self, graph: &Graph, edge: RuntimeEdge) -> bool {
        self.has(graph, edge.from, |node| node.op.is_next_iteration())
            && self.has(graph, edge.to, |node| node.op.is_merge())
    }

    /// Each vertex after its inputs, apart from the back edges of loops.
    pub fn sorted(&self, graph: &Graph) -> Vec<Vertex> {
        let mut inputs_left = vec![0; self.vertex_bound()];
        for edge in self.edges().filter(|&edge| !self.is_back_edge(graph, edge)) {
            inputs_left[edge.to] += 1;
        }
        let mut order = Vec::with_capacity(self.vertex_bound());
        // Taking the latest first keeps a chain together, and so keeps neighbours near each other in the order.
        let mut ready: Vec<_> = self.vertices().filter(|&vertex| inputs_left[vertex] == 0).collect();
        while let Some(vertex) = ready.pop() {
            order.push(vertex);
            let first_new = ready.len();
            for edge in self.out_edges(vertex).filter(|&edge| !self.is_back_edge(graph, edge)) {
                inputs_left[edge.to] -= 1;
                if inputs_left[edge.to] == 0 {
                    ready.push(edge.to);
                }
            }
            ready[first_new..].reverse();
        }
        order
    }
}

/// Editing. Additions go to the end of a list, and removals keep its order.
impl RuntimeGraph {
    fn add_vertex(&mut self, kind: VertexKind, node: Option<NodeId>, device: DeviceId) -> Vertex {
        let (inputs, outputs) = Default::default();
        self.vertices.push(VertexInfo { kind, node, copy_of: None, device, inputs, outputs, out_degree: 0 });
        self.vertices.len() - 1
    }

    fn add_edge(&mut self, edge: RuntimeEdge) {
        let index = self.edges.len();
        self.edges.push(Some(edge));
        self.vertices[edge.from].outputs.push(index);
        self.vertices[edge.from].out_degree += 1;
        self.vertices[edge.to].inputs.push(index);
    }

    fn add_control_edge(&mut self, from: Vertex, to: Vertex) {
        self.add_edge(RuntimeEdge { from, to, ports: None });
    }

    fn remove_edge(&mut self, index: EdgeIndex) {
        if let Some(edge) = self.edges[index].take() {
            self.vertices[edge.from].out_degree -= 1;
        }
    }

    fn remove_vertex(&mut self, vertex: Vertex) {
        let info = &mut self.vertices[vertex];
        info.kind = VertexKind::Removed;
        let (inputs, outputs) = (std::mem::take(&mut info.inputs), std::mem::take(&mut info.outputs));
        for index in inputs.into_iter().chain(outputs) {
            self.remove_edge(index);
        }
    }

    /// The edges of a list that have not been removed, each with its index.
    fn live(&self, indices: &[EdgeIndex]) -> Vec<(EdgeIndex, RuntimeEdge)> {
        indices.iter().filter_map(|&index| Some((index, self.edges[index]?))).collect()
    }

    /// Gives each vertex without an in-edge one from the source, and each without an out-edge one to the sink.
    fn close(&mut self) {
        for vertex in 0..self.vertex_bound() {
            if self[vertex].kind == VertexKind::Removed {
                continue;
            }
            if vertex != SOURCE && self.in_edges(vertex).next().is_none() {
                self.add_control_edge(SOURCE, vertex);
            }
            if vertex != SINK && self[vertex].out_degree == 0 {
                self.add_control_edge(vertex, SINK);
            }
        }
    }

    /// Notes the node that the user's graph has got for a copy.
    pub fn bind_copy(&mut self, copy: Vertex, id: NodeId) {
        self.vertices[copy].kind = VertexKind::Copy;
        self.vertices[copy].node = Some(id);
        self.vertex_of.resize(self.vertex_of.len().max(id.index() + 1), None);
        self.vertex_of[id.index()] = Some(copy);
    }
}
