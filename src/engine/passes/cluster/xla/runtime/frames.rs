//! Which loop each vertex is in. TensorFlow calls a loop's nodes its *frame*.

use foldhash::HashMap;

use super::{RuntimeGraph, Vertex};
use crate::engine::ir::Graph;

/// An index into [`Frames`].
pub type Frame = usize;

struct Loop {
    parent: Option<Frame>,
    outermost: Frame,
    first_enter: Vertex,
}

pub struct Frames {
    loops: Vec<Loop>,
    /// An `Enter` and an `Exit` are inside their loop.
    by_vertex: Vec<Option<Frame>>,
}

impl Frames {
    /// `order` has each vertex after its inputs.
    pub fn new(graph: &Graph, runtime: &RuntimeGraph, order: &[Vertex]) -> Self {
        let mut frames = Self { loops: Vec::new(), by_vertex: vec![None; runtime.vertex_bound()] };
        let mut by_name = HashMap::<&str, Frame>::default();
        for &vertex in order {
            let Some(id) = runtime.definition(vertex) else { continue };
            let frame_after = |producer: Vertex| {
                let frame = frames.by_vertex[producer]?;
                if runtime.has(graph, producer, |node| node.op.is_exit()) {
                    frames.loops[frame].parent
                } else {
                    Some(frame)
                }
            };
            let mut frame = runtime.in_edges(vertex).find_map(|edge| frame_after(edge.from));
            if graph[id].op.is_enter() {
                let name = graph[id].text_attr("frame_name").unwrap_or_default();
                frame = Some(*by_name.entry(name).or_insert_with(|| frames.add(frame, vertex)));
            }
            frames.by_vertex[vertex] = frame;
        }
        frames
    }

    fn add(&mut self, parent: Option<Frame>, first_enter: Vertex) -> Frame {
        let frame = self.loops.len();
        let outermost = parent.map_or(frame, |parent| self.loops[parent].outermost);
        self.loops.push(Loop { parent, outermost, first_enter });
        frame
    }

    pub fn count(&self) -> usize {
        self.loops.len()
    }

    /// The innermost loop that a vertex is in.
    pub fn of(&self, vertex: Vertex) -> Option<Frame> {
        self.by_vertex[vertex]
    }

    pub fn outermost(&self, frame: Frame) -> Frame {
        self.loops[frame].outermost
    }

    /// The vertex that stands for the loop in a message.
    pub fn first_enter(&self, frame: Frame) -> Vertex {
        self.loops[frame].first_enter
    }
}
