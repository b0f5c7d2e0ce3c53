//! What can be pointed at in a picture, and where.

use std::iter;

use egui::{Pos2, Rect};

use super::{cut_marks::CutMark, frames::header_of, picture::Picture};
use crate::app::state::{Link, Selection};

/// How near an edge a click selects it, in points on the screen.
const EDGE_CLICK_DISTANCE: f32 = 5.0;
const CUT_MARK_CLICK_MARGIN: f32 = 2.0;

/// Each variant holds an index into the scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Tile(usize),
    /// The same tile in the per-element pane.
    PerElementTile(usize),
    FrameHeader(usize),
    /// The triangle that opens or folds a cluster, by the cluster's scope.
    Toggle(usize),
    Edge(usize),
}

impl Target {
    /// The tile, in whichever pane.
    pub fn tile(self) -> Option<usize> {
        match self {
            Self::Tile(tile) | Self::PerElementTile(tile) => Some(tile),
            _ => None,
        }
    }
}

impl Picture<'_> {
    /// What can be clicked, with where it is on the screen. Where two targets overlap, the later one counts.
    pub fn targets(&self) -> impl Iterator<Item = (Target, Rect)> {
        let in_left_pane = self.per_element.as_deref().map(Self::per_element_targets);
        self.main_targets().chain(in_left_pane.into_iter().flatten())
    }

    fn main_targets(&self) -> impl Iterator<Item = (Target, Rect)> {
        let tiles = self.tiles.iter().map(|&tile| (Target::Tile(tile), self.at_step.scene.tiles[tile].rect));
        let headers = self.frames.iter().map(|&(frame, rect)| (Target::FrameHeader(frame), header_of(rect)));
        let cut_marks =
            self.cut_marks.iter().map(|mark| (Target::Edge(mark.edge), mark.rect().expand(CUT_MARK_CLICK_MARGIN)));
        let is_split = self.per_element.is_some();
        tiles
            .chain(headers)
            .chain(cut_marks)
            .map(|(target, rect)| (target, self.screen_from_scene * rect))
            .flat_map(|(target, rect)| iter::once((target, rect)).chain(self.toggle_target(target, rect)))
            .filter(|(_, rect)| rect.intersects(self.canvas))
            .map(move |(target, rect)| (target, if is_split { rect.intersect(self.canvas) } else { rect }))
    }

    /// A cluster's box or header has a triangle, which is a target of its own.
    fn toggle_target(&self, target: Target, rect: Rect) -> Option<(Target, Rect)> {
        let scope = self.scope_at(target)?;
        self.is_cluster(scope).then(|| (Target::Toggle(scope), self.toggle_in(rect)))
    }

    fn per_element_targets(&self) -> impl Iterator<Item = (Target, Rect)> {
        self.tiles.iter().filter_map(|&tile| {
            let rect = (self.screen_from_scene * self.at_step.scene.tiles[tile].rect).intersect(self.canvas);
            rect.is_positive().then_some((Target::PerElementTile(tile), rect))
        })
    }

    pub fn target_at(&self, pointer: Pos2) -> Option<Target> {
        match self.targets().filter(|(_, rect)| rect.contains(pointer)).last() {
            Some((target, _)) => Some(target),
            None => self.edge_near(pointer).map(Target::Edge),
        }
    }

    fn edge_near(&self, pointer: Pos2) -> Option<usize> {
        let pane = match self.per_element.as_deref() {
            Some(left) if left.canvas.contains(pointer) => left,
            _ => self,
        };
        let in_scene = pane.screen_from_scene.inverse() * pointer;
        let max_distance = EDGE_CLICK_DISTANCE / self.zoom();
        let (nearest, _) = self
            .edges()
            .filter(|&(index, edge)| edge.bounds.contains(in_scene) && self.link_of(index).is_some())
            .map(|(index, edge)| (index, edge.route.distance_to(in_scene)))
            .filter(|&(_, distance)| distance <= max_distance)
            .min_by(|(_, a), (_, b)| a.total_cmp(b))?;
        Some(nearest)
    }

    pub fn scope_at(&self, target: Target) -> Option<usize> {
        match target {
            Target::Tile(tile) | Target::PerElementTile(tile) => self.at_step.scene.tiles[tile].subject.scope(),
            Target::FrameHeader(frame) => Some(self.at_step.scene.frames[frame].scope),
            Target::Toggle(scope) => Some(scope),
            Target::Edge(_) => None,
        }
    }

    /// If the target is a cluster: its index among the outline's groups.
    pub fn group_at(&self, target: Target) -> Option<usize> {
        self.at_step.scene.outline.scopes.all[self.scope_at(target)?].group
    }

    /// A drawn edge can stand for many edges of the graph. Of those, an edge that is cut says the most.
    pub fn link_of(&self, edge: usize) -> Option<Link> {
        let drawn = &self.at_step.scene.edges[edge];
        match CutMark::on(self.at_step, edge, drawn) {
            Some(mark) => Some(mark.link),
            None => self.at_step.live_wires(drawn).next().map(Link::of),
        }
    }

    pub fn is_selected(&self, target: Target) -> bool {
        match (target, self.at_step.document.selection) {
            (Target::Tile(tile) | Target::PerElementTile(tile), _) => self.selected_tile() == Some(tile),
            (Target::Edge(edge), Some(Selection::Edge(link))) => {
                self.at_step.live_wires(&self.at_step.scene.edges[edge]).any(|wire| Link::of(wire) == link)
            }
            _ => false,
        }
    }
}
