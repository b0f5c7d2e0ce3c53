//! The lists of successors and predecessors of TensorFlow's cycle graph. Their order is that in which merges are tried.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::engine::passes::cluster::xla::runtime::Vertex;

pub type Neighbours = SmallVec<[Vertex; 2]>;

/// The two ends of one edge of the runtime's graph.
pub type Ends = (Vertex, Vertex);

#[derive(Clone, Copy)]
struct Entry {
    among_successors: usize,
    among_predecessors: usize,
    /// The first edge that has joined the two vertices, or the clusters that they stand for.
    ends: Ends,
}

#[derive(Clone)]
pub struct Adjacency {
    pub successors: Vec<Neighbours>,
    pub predecessors: Vec<Neighbours>,
    entries: HashMap<(Vertex, Vertex), Entry>,
}

impl Adjacency {
    pub fn new(vertices: usize) -> Self {
        let empty = vec![Neighbours::new(); vertices];
        Self { successors: empty.clone(), predecessors: empty, entries: HashMap::default() }
    }

    pub fn degree(&self, vertex: Vertex) -> usize {
        self.successors[vertex].len() + self.predecessors[vertex].len()
    }

    pub fn ends(&self, from: Vertex, to: Vertex) -> Option<Ends> {
        Some(self.entries.get(&(from, to))?.ends)
    }

    /// Appends the edge to both lists, unless they have it.
    pub fn insert(&mut self, from: Vertex, to: Vertex, ends: Ends) {
        self.entries.entry((from, to)).or_insert_with(|| {
            self.successors[from].push(to);
            self.predecessors[to].push(from);
            Entry {
                among_successors: self.successors[from].len() - 1,
                among_predecessors: self.predecessors[to].len() - 1,
                ends,
            }
        });
    }

    /// In both lists, the last entry moves into the gap.
    pub fn remove(&mut self, from: Vertex, to: Vertex) -> Option<Ends> {
        let Entry { among_successors, among_predecessors, ends } = self.entries.remove(&(from, to))?;
        self.successors[from].swap_remove(among_successors);
        if let Some(&moved) = self.successors[from].get(among_successors) {
            self.entries.entry((from, moved)).and_modify(|entry| entry.among_successors = among_successors);
        }
        self.predecessors[to].swap_remove(among_predecessors);
        if let Some(&moved) = self.predecessors[to].get(among_predecessors) {
            self.entries.entry((moved, to)).and_modify(|entry| entry.among_predecessors = among_predecessors);
        }
        Some(ends)
    }
}
