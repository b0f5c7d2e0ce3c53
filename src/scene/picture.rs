//! A scene, and how to find things in it.

use std::sync::Arc;

use emath::{Pos2, Rect, vec2};

use super::{
    Filter, Folds, Outline,
    edges::{Edges, RoutedEdge},
    nesting,
    spatial_index::SpatialIndex,
    tiles::{BOX_HEIGHT, Boxes, Frame, MAX_BOX_WIDTH, Tile, TileSubject},
};
use crate::engine::ir::{Graph, NodeId};

pub struct Scene {
    pub outline: Arc<Outline>,
    pub tiles: Vec<Tile>,
    /// Each frame comes after the frame that it is in.
    pub frames: Vec<Frame>,
    pub edges: Vec<RoutedEdge>,
    pub bounds: Rect,
    tile_by_node: Vec<Option<usize>>,
    tile_index: SpatialIndex,
    edge_index: SpatialIndex,
    frame_index: SpatialIndex,
}

impl Scene {
    /// `graph` is the run's, at any step.
    pub fn new(outline: Arc<Outline>, graph: &Graph, folds: &Folds, filter: Filter) -> Self {
        let (mut boxes, items) = Boxes::gather(&outline, graph, folds, filter);
        let edges = Edges::gather(&outline, graph, &mut boxes, filter);
        let placed = nesting::place(&items, &edges.links);
        boxes.set_rects(&placed.rects);
        let edges = edges.route(&outline, placed.routes, &mut boxes, Rect::from_min_size(Pos2::ZERO, placed.size));

        let Boxes { tiles, frames, tile_by_node } = boxes;
        Self {
            tile_index: SpatialIndex::new(tiles.iter().map(|tile| tile.rect)),
            edge_index: SpatialIndex::new(edges.iter().map(|edge| edge.bounds)),
            frame_index: SpatialIndex::new(frames.iter().map(|frame| frame.rect)),
            bounds: Rect::from_min_size(Pos2::ZERO, placed.size),
            outline,
            tiles,
            frames,
            edges,
            tile_by_node,
        }
    }

    pub fn tiles_in(&self, view: Rect) -> impl Iterator<Item = usize> {
        self.tile_index.near(view).filter(move |&tile| self.tiles[tile].rect.intersects(view))
    }

    pub fn edges_in(&self, view: Rect) -> impl Iterator<Item = usize> {
        self.edge_index.near(view).filter(move |&edge| self.edges[edge].bounds.intersects(view))
    }

    pub fn frames_in(&self, view: Rect) -> impl Iterator<Item = usize> {
        self.frame_index.near(view).filter(move |&frame| self.frames[frame].rect.intersects(view))
    }

    /// The box that shows a node: its own, its consumer's, or that of its folded scope or cluster.
    pub fn tile_of(&self, id: NodeId) -> Option<usize> {
        *self.tile_by_node.get(self.outline.host(id).index())?
    }

    /// Where [`Self::tile_of`] is, or for an open cluster's node the top of its frame.
    pub fn node_rect(&self, id: NodeId) -> Option<Rect> {
        if let Some(tile) = self.tile_of(id) {
            return Some(self.tiles[tile].rect);
        }
        let frame = self.frame_of(self.outline.scope_for(id)?)?;
        Some(Rect::from_min_size(frame.min, frame.size().min(vec2(MAX_BOX_WIDTH, 3.0 * BOX_HEIGHT))))
    }

    /// Whether a node is not hidden in something folded.
    pub fn shows(&self, id: NodeId) -> bool {
        let Some(tile) = self.tile_of(id) else { return self.node_rect(id).is_some() };
        match self.tiles[tile].subject {
            TileSubject::Node(_) => true,
            TileSubject::Scope(scope) => self.outline.scope_for(id) == Some(scope),
        }
    }

    /// `None` unless the scope is open.
    pub fn frame_of(&self, scope: usize) -> Option<Rect> {
        let index = self.frames.binary_search_by_key(&scope, |frame| frame.scope).ok()?;
        Some(self.frames[index].rect)
    }

    /// The frame or the box of a scope.
    pub fn scope_rect(&self, path: &str) -> Option<Rect> {
        let scope = self.outline.scopes.all.iter().position(|scope| scope.path == path)?;
        self.frame_of(scope)
            .or_else(|| self.tiles.iter().find(|tile| tile.subject == TileSubject::Scope(scope)).map(|tile| tile.rect))
    }
}
