//! The graph in which TensorFlow contracts edges. It is the runtime's graph, with each loop as one vertex.
//!
//! A loop's inside stays in the graph, but apart from the rest. So no cluster reaches into a loop, and none reaches
//! around it.

use itertools::Itertools;

use super::{
    adjacency::{Adjacency, Ends},
    ranks::{Cycle, Ranks},
};
use crate::engine::{
    ir::Graph,
    passes::cluster::xla::{
        deadness::Stretch,
        runtime::{Frame, Frames, RuntimeGraph, Vertex},
    },
};

#[derive(Clone)]
pub struct CycleGraph {
    pub edges: Adjacency,
    /// `None` while nobody will ask for the order again. Keeping the ranks is the costly part of a merge.
    ranks: Option<Ranks>,
    /// The loops that the vertices after the runtime's stand for.
    frames: Vec<Frame>,
    first_frame_vertex: Vertex,
}

impl CycleGraph {
    /// Fails if a loop takes an input that follows from one of its results.
    pub fn new(graph: &Graph, runtime: &RuntimeGraph, frames: &Frames) -> Result<Self, Cycle> {
        let first_frame_vertex = runtime.vertex_bound();
        let mut edges = Adjacency::new(first_frame_vertex + frames.count());
        let mut ranks = Ranks::new(first_frame_vertex + frames.count());
        let mut used_frames = Vec::new();
        let mut frame_vertices = vec![None; frames.count()];
        let mut vertex_of_loop = |inside: Vertex| {
            let Some(frame) = frames.of(inside) else { return inside };
            *frame_vertices[frame].get_or_insert_with(|| {
                used_frames.push(frame);
                first_frame_vertex + used_frames.len() - 1
            })
        };

        for edge in runtime.edges() {
            let enters = runtime.has(graph, edge.to, |node| node.op.is_enter());
            let exits = runtime.has(graph, edge.from, |node| node.op.is_exit());
            if !enters && runtime.has(graph, edge.from, |node| node.op.is_next_iteration()) {
                continue;
            }
            let to = if enters { vertex_of_loop(edge.to) } else { edge.to };
            let from = if exits { vertex_of_loop(edge.from) } else { edge.from };
            ranks.repair(&edges, from, to)?;
            edges.insert(from, to, (edge.from, edge.to));
        }
        ranks.settle(&edges);
        Ok(Self { edges, ranks: Some(ranks), frames: used_frames, first_frame_vertex })
    }

    pub fn vertex_bound(&self) -> usize {
        self.edges.successors.len()
    }

    /// The loop that a vertex stands for.
    pub fn frame_at(&self, vertex: Vertex) -> Option<Frame> {
        self.frames.get(vertex.checked_sub(self.first_frame_vertex)?).copied()
    }

    /// Each vertex after its predecessors.
    pub fn by_rising_rank(&self) -> Vec<Vertex> {
        let mut order = (0..self.vertex_bound()).collect_vec();
        if let Some(ranks) = &self.ranks {
            for vertex in 0..self.vertex_bound() {
                order[ranks.of(vertex)] = vertex;
            }
        }
        order
    }

    pub fn drop_ranks(&mut self) {
        self.ranks = None;
    }

    /// The vertices outside of loops and the outermost loops, each after its inputs. `order` is the runtime's.
    pub fn stretches(&self, frames: &Frames, order: &[Vertex]) -> Vec<Stretch> {
        let in_loops = order.iter().filter_map(|&vertex| Some((frames.outermost(frames.of(vertex)?), vertex)));
        let mut by_loop = in_loops.into_group_map();
        let mut stretches = Vec::new();
        for vertex in self.by_rising_rank() {
            if let Some(vertices) = self.frame_at(vertex).and_then(|frame| by_loop.remove(&frame)) {
                stretches.push(Stretch::Loop(vertices));
            } else if vertex < self.first_frame_vertex && frames.of(vertex).is_none() {
                stretches.push(Stretch::Single(vertex));
            }
        }
        stretches
    }

    /// TensorFlow takes an edge out to look for another path, and appends it again if it finds one.
    pub fn put_last(&mut self, from: Vertex, to: Vertex) {
        if let Some(ends) = self.edges.remove(from, to) {
            self.edges.insert(from, to, ends);
        }
    }

    /// Merges the ends of an edge that no other path joins. Returns the vertex that stands for both from now on.
    pub fn contract(&mut self, from: Vertex, to: Vertex) -> Vertex {
        self.edges.remove(from, to);
        let (survivor, other) = if self.edges.degree(to) > self.edges.degree(from) { (to, from) } else { (from, to) };

        let mut moved: Vec<(Vertex, Vertex, Ends)> = Vec::new();
        for successor in self.edges.successors[other].clone() {
            moved.extend(self.edges.remove(other, successor).map(|ends| (survivor, successor, ends)));
        }
        for predecessor in self.edges.predecessors[other].clone() {
            moved.extend(self.edges.remove(predecessor, other).map(|ends| (predecessor, survivor, ends)));
        }
        for (from, to, ends) in moved {
            if let Some(ranks) = &mut self.ranks {
                let repaired = ranks.repair(&self.edges, from, to);
                debug_assert!(repaired.is_ok());
            }
            self.edges.insert(from, to, ends);
        }
        if let Some(ranks) = &mut self.ranks {
            ranks.settle(&self.edges);
        }
        survivor
    }
}
