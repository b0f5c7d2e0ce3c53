//! The nodes that the user has marked, to export them and what lies between them.

use super::Document;
use crate::engine::ir::{NodeId, between};

#[derive(Clone, Default)]
pub struct Piece {
    pub marked: Vec<NodeId>,
    /// The marked nodes and those between them, at the step of the last mark.
    pub members: Vec<NodeId>,
}

impl Document {
    /// Marks a node, or takes its mark away. A piece lies in one body, so a mark in another starts a new piece.
    pub fn toggle_mark(&mut self, id: NodeId) {
        let graph = &self.cursor.graph;
        let marked = &mut self.piece.marked;
        let was_marked = marked.contains(&id);
        marked.retain(|&other| other != id && graph.contains(other) && graph.body_of(other) == graph.body_of(id));
        if !was_marked && graph.contains(id) && !graph[id].is_port() {
            marked.push(id);
        }
        self.piece.members = between(graph, marked);
    }
}
