//! A target in words, for its tooltip and for screen readers.

use itertools::Itertools;

use super::{cluster_names, picture::Picture, targets::Target};
use crate::{
    base::words,
    engine::{ir::NodeId, trace::Change},
    scene::{Tile, TileSubject},
};

impl Picture<'_> {
    pub fn describe(&self, target: Target) -> String {
        let tiles = &self.at_step.scene.tiles;
        match target {
            Target::Edge(edge) => self.describe_edge(edge),
            Target::Tile(tile) if let TileSubject::Node(id) = tiles[tile].subject => {
                self.describe_node(&tiles[tile], id)
            }
            Target::PerElementTile(tile)
                if let Some(left) = &self.per_element
                    && let TileSubject::Node(id) = tiles[tile].subject =>
            {
                let name = &self.at_step.document.cursor.graph[id].name;
                format!("{} {name}, for one element", left.at_step.state.graph[id].op)
            }
            _ => self.describe_scope(target),
        }
    }

    fn describe_edge(&self, edge: usize) -> String {
        let Some(link) = self.link_of(edge) else { return String::new() };
        let document = self.at_step.document;
        let graph = &document.cursor.graph;
        let reasons = document.reasons_at(link).iter().map(|remark| remark.code.title).unique().join(", ");
        let ends = format!("from {} to {}", graph[link.from.node].name, graph[link.to].name);
        if reasons.is_empty() { format!("Edge {ends}") } else { format!("Cut {ends}: {reasons}") }
    }

    fn describe_scope(&self, target: Target) -> String {
        let Some(index) = self.scope_at(target) else { return String::new() };
        let scene = self.at_step.scene;
        let scope = &scene.outline.scopes.all[index];
        let verb = if scene.frame_of(index).is_some() { "Fold" } else { "Open" };
        match (scope.group, target) {
            (Some(group), Target::Toggle(_)) => format!("{verb} {}", cluster_names::name(self.at_step, group)),
            (Some(group), _) => cluster_names::title(self.at_step, group),
            (None, _) => format!("{verb} {}", scope.name),
        }
    }

    fn describe_node(&self, tile: &Tile, id: NodeId) -> String {
        let graph = &self.at_step.document.cursor.graph;
        let change = match self.at_step.change(id) {
            Some(Change::Added) => ", inserted",
            Some(Change::Removed) => ", removed",
            Some(Change::Changed) => ", changed",
            None => "",
        };
        let decision = match self.at_step.cluster_state {
            Some(cluster_state) if cluster_state.cluster_of(id).is_some() => ", candidate".to_owned(),
            Some(cluster_state) if let Some(remark) = cluster_state.rejection(id) => {
                format!(", outside: {}", remark.code.title)
            }
            _ => match graph.place(id).wrapper() {
                Some(wrapper) => format!(", in {}", graph[wrapper].name),
                None => String::new(),
            },
        };
        let highlight = if !self.evidence.contains(&id) {
            ""
        } else if self.at_step.document.piece.members.binary_search(&id).is_ok() {
            ", in your piece"
        } else {
            ", evidence"
        };
        let undrawn = match tile.undrawn.iter().sum::<usize>() {
            0 => String::new(),
            count => format!(", {} not drawn", words::count(count, "edge")),
        };
        // A missing node has no op.
        format!("{} {}{change}{decision}{highlight}{undrawn}", graph[id].op, graph[id].name).trim_start().to_owned()
    }
}
