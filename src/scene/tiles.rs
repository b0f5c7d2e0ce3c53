//! The boxes and frames of a scene: a box for each visible node and each folded scope, and a frame for each open scope.

use emath::{Rect, Vec2, vec2};
use itertools::Itertools;
use smallvec::SmallVec;

use super::{Filter, Folds, Outline, nesting::Item};
use crate::engine::ir::{Graph, NodeId};

pub const BOX_HEIGHT: f32 = 46.0;
pub const MAX_BOX_WIDTH: f32 = 360.0;
/// A title such as `first … last` has two names.
const MAX_SCOPE_WIDTH: f32 = 520.0;
const MIN_BOX_WIDTH: f32 = 204.0;
/// A small function may have only half of the canvas, and its names are short.
const MIN_BOX_WIDTH_IN_FUNCTION: f32 = 164.0;
const CHARACTER_WIDTH: f32 = 7.6;
/// What a box needs beside its title.
const BOX_PADDING: f32 = 100.0;

/// What a box shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TileSubject {
    Node(NodeId),
    /// A folded scope, by its index in the outline.
    Scope(usize),
}

impl TileSubject {
    pub fn scope(self) -> Option<usize> {
        if let TileSubject::Scope(scope) = self { Some(scope) } else { None }
    }
}

/// A box.
pub struct Tile {
    pub subject: TileSubject,
    pub rect: Rect,
    /// The scope whose frame the box is in.
    pub within: Option<usize>,
    /// The boxed nodes that the box stands for.
    pub members: SmallVec<[NodeId; 1]>,
    /// How many of its edges, in and out, are not drawn: they would run too far, or the box has too many.
    pub undrawn: [usize; 2],
}

/// An open scope.
pub struct Frame {
    pub scope: usize,
    pub rect: Rect,
}

/// Indices into [`Tile::undrawn`].
pub const INCOMING: usize = 0;
pub const OUTGOING: usize = 1;

pub struct Boxes {
    pub tiles: Vec<Tile>,
    pub frames: Vec<Frame>,
    pub tile_by_node: Vec<Option<usize>>,
}

/// The nodes in a tile or a frame. The mean of their positions in the outline says where it comes in the flow.
#[derive(Clone, Copy, Default)]
struct Contents {
    nodes: usize,
    position_sum: usize,
}

impl Contents {
    fn add(&mut self, other: Self) {
        self.nodes += other.nodes;
        self.position_sum += other.position_sum;
    }
}

impl Boxes {
    /// Also returns the tiles and then the frames as items to place.
    pub fn gather(outline: &Outline, graph: &Graph, folds: &Folds, filter: Filter) -> (Self, Vec<Item>) {
        let mut boxes = Self { tiles: Vec::new(), frames: Vec::new(), tile_by_node: vec![None; graph.id_bound()] };
        let tile_contents = boxes.add_tiles(outline, folds, filter);
        let scope_contents = boxes.add_frames(outline, &tile_contents);

        let mut item_by_scope = vec![None; outline.scopes.all.len()];
        for (index, frame) in boxes.frames.iter().enumerate() {
            item_by_scope[frame.scope] = Some(boxes.tiles.len() + index);
        }
        let item = |size, within: Option<usize>, contents: Contents| Item {
            size,
            parent: within.and_then(|scope| item_by_scope[scope]),
            position: contents.position_sum / contents.nodes,
            nodes: contents.nodes,
        };
        let mut items = Vec::with_capacity(boxes.tiles.len() + boxes.frames.len());
        for (tile, contents) in boxes.tiles.iter().zip(tile_contents) {
            items.push(item(Some(tile_size(outline, graph, tile)), tile.within, contents));
        }
        for frame in &boxes.frames {
            items.push(item(None, outline.scopes.all[frame.scope].parent, scope_contents[frame.scope]));
        }
        (boxes, items)
    }

    /// `rects` are those of the items that [`Self::gather`] returned.
    pub fn set_rects(&mut self, rects: &[Rect]) {
        let (of_tiles, of_frames) = rects.split_at(self.tiles.len());
        for (tile, &rect) in self.tiles.iter_mut().zip(of_tiles) {
            tile.rect = rect;
        }
        for (frame, &rect) in self.frames.iter_mut().zip(of_frames) {
            frame.rect = rect;
        }
    }

    /// Returns the contents of each tile.
    fn add_tiles(&mut self, outline: &Outline, folds: &Folds, filter: Filter) -> Vec<Contents> {
        let scopes = &outline.scopes;
        let shown = filter.shown(outline, self.tile_by_node.len());
        // The few nodes of a focus are better without frames and folds.
        let is_focus = shown.is_some() && matches!(filter, Filter::Focus(..));
        let folded_into = if is_focus { vec![None; scopes.all.len()] } else { outermost_folded(outline, folds) };

        let mut tile_by_scope = vec![None; scopes.all.len()];
        let mut contents = Vec::new();
        for (position, &id) in outline.boxed.iter().enumerate() {
            if shown.as_ref().is_some_and(|shown| !shown[id.index()]) {
                continue;
            }
            let scope = if is_focus { None } else { scopes.of(id) };
            let tile = match scope.and_then(|scope| folded_into[scope]) {
                Some(folded) => *tile_by_scope[folded]
                    .get_or_insert_with(|| self.add_tile(TileSubject::Scope(folded), scopes.all[folded].parent)),
                None => self.add_tile(TileSubject::Node(id), scope),
            };
            contents.resize(self.tiles.len(), Contents::default());
            contents[tile].add(Contents { nodes: 1, position_sum: position });
            self.tiles[tile].members.push(id);
            self.tile_by_node[id.index()] = Some(tile);

            // A cluster's node has a tile only while the cluster is folded.
            if let Some(node) = outline.groups.node_holding(id) {
                let is_folded = outline.scope_for(node).is_some_and(|scope| folded_into[scope].is_some());
                self.tile_by_node[node.index()] = if is_folded { Some(tile) } else { None };
            }
        }
        contents
    }

    fn add_tile(&mut self, subject: TileSubject, within: Option<usize>) -> usize {
        self.tiles.push(Tile { subject, rect: Rect::ZERO, within, members: SmallVec::new(), undrawn: [0; 2] });
        self.tiles.len() - 1
    }

    /// Gives a frame to each scope that has a tile inside. Returns the contents of each scope.
    fn add_frames(&mut self, outline: &Outline, tile_contents: &[Contents]) -> Vec<Contents> {
        let mut by_scope = vec![Contents::default(); outline.scopes.all.len()];
        for (tile, &contents) in self.tiles.iter().zip(tile_contents) {
            for scope in outline.scopes.outwards(tile.within) {
                by_scope[scope].add(contents);
            }
        }
        let occupied = by_scope.iter().positions(|contents| contents.nodes > 0);
        self.frames = occupied.map(|scope| Frame { scope, rect: Rect::ZERO }).collect();
        by_scope
    }
}

/// By scope: the outermost folded scope that holds it, which may be itself.
fn outermost_folded(outline: &Outline, folds: &Folds) -> Vec<Option<usize>> {
    let mut folded_into: Vec<Option<usize>> = Vec::new();
    for (index, is_open) in folds.open(outline).into_iter().enumerate() {
        let outer = outline.scopes.all[index].parent.and_then(|parent| folded_into[parent]);
        folded_into.push(if is_open { outer } else { outer.or(Some(index)) });
    }
    folded_into
}

fn tile_size(outline: &Outline, graph: &Graph, tile: &Tile) -> Vec2 {
    let op_length = |id: NodeId| graph[id].op.name().chars().count();
    let title_length = match tile.subject {
        TileSubject::Node(id) => op_length(id),
        TileSubject::Scope(scope) => match outline.scopes.all[scope].group {
            Some(group) => outline.groups.all[group].node.map_or(0, op_length),
            None => outline.scopes.title(scope).chars().count(),
        },
    };
    let min_width =
        if outline.body.is_some() && outline.scopes.all.is_empty() { MIN_BOX_WIDTH_IN_FUNCTION } else { MIN_BOX_WIDTH };
    let width = title_length as f32 * CHARACTER_WIDTH + BOX_PADDING;
    let max_width = if tile.subject.scope().is_some() { MAX_SCOPE_WIDTH } else { MAX_BOX_WIDTH };
    vec2(width.clamp(min_width, max_width), BOX_HEIGHT)
}
