//! The picture of one phase: where the boxes, frames and edges are. It knows nothing of the window.

mod aside;
mod blocks;
mod filter;
mod groups;
mod hierarchy;
mod layered;
mod nesting;
mod outline;
mod repeats;
mod route;
mod scopes;
mod tints;

use std::sync::Arc;

use emath::{Pos2, Rect, Vec2, vec2};
use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use self::{
    blocks::Blocks,
    nesting::{Item, Link},
};
pub use self::{
    filter::{Filter, Reach},
    groups::Group,
    hierarchy::{Hierarchy, Kind},
    nesting::FRAME_HEADER,
    outline::{Life, Outline, Wire},
    route::Route,
    scopes::Folds,
    tints::{Tint, Wrapping},
};
use crate::engine::ir::{Graph, NodeId};

const BOX_HEIGHT: f32 = 46.0;
/// A node with more control edges than this is a hub, and they are not drawn.
const MOST_CONTROL_EDGES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Node(NodeId),
    /// A folded one, by its index in the outline.
    Scope(usize),
}

impl Subject {
    pub fn scope(self) -> Option<usize> {
        if let Subject::Scope(scope) = self { Some(scope) } else { None }
    }
}

/// A box.
pub struct Tile {
    pub subject: Subject,
    pub rect: Rect,
    /// The scope whose frame it is in.
    pub within: Option<usize>,
    /// The boxed nodes that it stands for.
    pub members: SmallVec<[NodeId; 1]>,
    /// How many of its edges, in and out, are not drawn: they would run too far, or it has too many.
    pub undrawn: [usize; 2],
}

/// An open scope.
pub struct Frame {
    pub scope: usize,
    pub rect: Rect,
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// Indices into the outline. Which of them exist depends on the step.
    pub wires: SmallVec<[usize; 1]>,
    pub route: Route,
    pub bounds: Rect,
}

pub struct Scene {
    pub outline: Arc<Outline>,
    pub tiles: Vec<Tile>,
    /// Each after the one that it is in.
    pub frames: Vec<Frame>,
    pub edges: Vec<Edge>,
    pub bounds: Rect,
    tile_by_node: Vec<Option<usize>>,
    /// Of the tiles, the edges and the frames.
    blocks: [Blocks; 3],
}

impl Scene {
    /// `graph` is the run's, at any step.
    pub fn new(outline: Arc<Outline>, graph: &Graph, folds: &Folds, filter: Filter) -> Self {
        let tile_by_node = vec![None; graph.id_bound()];
        let (tiles, frames, edges, blocks) = Default::default();
        let mut scene = Self { outline, tiles, frames, edges, bounds: Rect::ZERO, tile_by_node, blocks };
        let items = scene.gather_tiles(graph, folds, filter);
        let (links, edge_by_wire) = scene.gather_edges(matches!(filter, Filter::Focus(..)));

        let placed = nesting::place(&items, &links);
        let rects = scene
            .tiles
            .iter_mut()
            .map(|tile| &mut tile.rect)
            .chain(scene.frames.iter_mut().map(|frame| &mut frame.rect));
        rects.zip(placed.rects).for_each(|(rect, placed)| *rect = placed);
        scene.bounds = Rect::from_min_size(Pos2::ZERO, placed.size);
        scene.edges.iter_mut().zip(placed.routes).for_each(|(edge, route)| edge.route = route.unwrap_or_default());
        scene.follow_detours(links.len(), &edge_by_wire);

        for edge in &mut scene.edges {
            edge.bounds = edge.route.bounds();
            if edge.route.points().is_empty() && scene.outline.wires[edge.wires[0]].life.outlasts_phase() {
                scene.tiles[edge.to].undrawn[0] += 1;
                scene.tiles[edge.from].undrawn[1] += 1;
            }
        }
        scene.edges.retain(|edge| !edge.route.points().is_empty());
        scene.blocks = [
            Blocks::new(scene.tiles.iter().map(|tile| tile.rect)),
            Blocks::new(scene.edges.iter().map(|edge| edge.bounds)),
            Blocks::new(scene.frames.iter().map(|frame| frame.rect)),
        ];
        scene
    }

    pub fn tiles_in(&self, view: Rect) -> impl Iterator<Item = usize> {
        self.blocks[0].near(view).filter(move |&tile| self.tiles[tile].rect.intersects(view))
    }

    pub fn edges_in(&self, view: Rect) -> impl Iterator<Item = usize> {
        self.blocks[1].near(view).filter(move |&edge| self.edges[edge].bounds.intersects(view))
    }

    pub fn frames_in(&self, view: Rect) -> impl Iterator<Item = usize> {
        self.blocks[2].near(view).filter(move |&frame| self.frames[frame].rect.intersects(view))
    }

    /// The box that shows a node: its own, its consumer's, or that of its folded scope or cluster.
    pub fn tile_of(&self, id: NodeId) -> Option<usize> {
        *self.tile_by_node.get(self.outline.host(id).index())?
    }

    /// Where [`Self::tile_of`] is, or for an open cluster's node the top of its frame.
    pub fn node_rect(&self, id: NodeId) -> Option<Rect> {
        let top = || {
            let frame = self.frame_of(self.outline.scope_for(id)?)?;
            Some(Rect::from_min_size(frame.min, frame.size().min(vec2(360.0, 3.0 * BOX_HEIGHT))))
        };
        self.tile_of(id).map(|tile| self.tiles[tile].rect).or_else(top)
    }

    /// Whether a node is not hidden in something folded.
    pub fn shows(&self, id: NodeId) -> bool {
        let is_own = |subject: Subject| subject.scope().is_none() || subject.scope() == self.outline.scope_for(id);
        self.tile_of(id).map_or_else(|| self.node_rect(id).is_some(), |tile| is_own(self.tiles[tile].subject))
    }

    /// `None` unless the scope is open.
    pub fn frame_of(&self, scope: usize) -> Option<Rect> {
        Some(self.frames[self.frames.binary_search_by_key(&scope, |frame| frame.scope).ok()?].rect)
    }

    /// The frame or the box of a scope.
    pub fn scope_rect(&self, path: &str) -> Option<Rect> {
        let scope = self.outline.scopes.all.iter().position(|scope| scope.path == path)?;
        self.frame_of(scope)
            .or_else(|| self.tiles.iter().find(|tile| tile.subject == Subject::Scope(scope)).map(|tile| tile.rect))
    }

    /// Returns the tiles and then the frames, as things to place.
    fn gather_tiles(&mut self, graph: &Graph, folds: &Folds, filter: Filter) -> Vec<Item> {
        let outline = &*self.outline;
        let scopes = &outline.scopes;
        // For each scope, the outermost folded one that holds it.
        let mut folded_into: Vec<Option<usize>> = Vec::new();
        let is_shown = filter.shown(outline, graph.id_bound());
        // The few nodes of a focus are better without frames.
        let is_focus = is_shown.is_some() && matches!(filter, Filter::Focus(..));
        for ((index, scope), is_open) in scopes.all.iter().enumerate().zip(folds.open(outline)) {
            let outer = scope.parent.and_then(|parent| folded_into[parent]);
            folded_into.push(outer.or((!is_open && !is_focus).then_some(index)));
        }

        let mut tile_by_scope = vec![None; scopes.all.len()];
        // By tile and by scope: how many nodes it holds, and the sum of their positions.
        let (mut tile_sums, mut scope_sums) = (Vec::new(), vec![(0, 0); scopes.all.len()]);
        let is_shown = |id: NodeId| is_shown.as_ref().is_none_or(|is_shown| is_shown[id.index()]);
        for (position, &id) in outline.boxed.iter().enumerate().filter(|(_, id)| is_shown(**id)) {
            let (subject, within) = match scopes.of(id).and_then(|scope| folded_into[scope]) {
                Some(folded) => (Subject::Scope(folded), scopes.all[folded].parent),
                None => (Subject::Node(id), scopes.of(id).filter(|_| !is_focus)),
            };
            let mut own = None;
            let tile = *subject.scope().map_or(&mut own, |scope| &mut tile_by_scope[scope]).get_or_insert_with(|| {
                self.tiles.push(Tile { subject, rect: Rect::ZERO, within, members: SmallVec::new(), undrawn: [0; 2] });
                tile_sums.push((0, 0));
                self.tiles.len() - 1
            });
            self.tiles[tile].members.push(id);
            self.tile_by_node[id.index()] = Some(tile);
            if let Some(node) = outline.groups.holding(id).and_then(|group| outline.groups.all[group].node) {
                let is_folded = outline.scope_for(node).is_some_and(|scope| folded_into[scope].is_some());
                self.tile_by_node[node.index()] = is_folded.then_some(tile);
            }
            let count =
                |(nodes, positions): &mut (usize, usize)| (*nodes, *positions) = (*nodes + 1, *positions + position);
            count(&mut tile_sums[tile]);
        }
        for (tile, (nodes, positions)) in self.tiles.iter().zip(&tile_sums) {
            for scope in scopes.outwards(tile.within) {
                scope_sums[scope] = (scope_sums[scope].0 + nodes, scope_sums[scope].1 + positions);
            }
        }

        let mut item_by_scope = vec![None; scopes.all.len()];
        for scope in (0..scopes.all.len()).filter(|&scope| scope_sums[scope].0 > 0) {
            item_by_scope[scope] = Some(self.tiles.len() + self.frames.len());
            self.frames.push(Frame { scope, rect: Rect::ZERO });
        }
        let item = |size, within: Option<usize>, (weight, positions): (usize, usize)| Item {
            size,
            parent: within.and_then(|scope| item_by_scope[scope]),
            position: positions / weight,
            weight,
        };
        let tiles = self
            .tiles
            .iter()
            .zip(tile_sums)
            .map(|(tile, sums)| item(Some(tile_size(outline, graph, tile)), tile.within, sums));
        tiles
            .chain(self.frames.iter().map(|frame| item(None, scopes.all[frame.scope].parent, scope_sums[frame.scope])))
            .collect()
    }

    /// The first edges match the returned links. Also returns each wire's edge.
    fn gather_edges(&mut self, shows_all_edges: bool) -> (Vec<Link>, Vec<Option<usize>>) {
        let wires = &self.outline.wires;
        let control_edges =
            wires.iter().filter(|wire| wire.from.is_control()).flat_map(|wire| [wire.from.node, wire.to.node]).counts();
        let mut links: Vec<Link> = Vec::new();
        let mut edge_by_wire = vec![None; wires.len()];
        let (mut edge_by_ends, mut strands) = (HashMap::default(), HashMap::default());
        let (direct, detoured): (Vec<_>, Vec<_>) = (0..wires.len()).partition(|&wire| wires[wire].detour.is_empty());
        for index in direct.into_iter().chain(detoured) {
            let wire = &wires[index];
            let (from, to) = match [wire.from.node, wire.to.node].map(|id| self.tile_by_node[id.index()]) {
                [Some(from), Some(to)] if from != to => (from, to),
                [from, to] => {
                    for (side, tile) in
                        [to, from].into_iter().enumerate().filter(|_| from != to && wire.life.outlasts_phase())
                    {
                        tile.into_iter().for_each(|tile| self.tiles[tile].undrawn[side] += 1);
                    }
                    continue;
                }
            };
            // Every variable has such edges, so not even their number says anything.
            if self.outline.scopes.aside(wire.from.node) != self.outline.scopes.aside(wire.to.node) && !shows_all_edges
            {
                continue;
            }
            let is_control = wire.from.is_control();
            // All that a folded scope sends to one box is one edge.
            let port = if matches!(self.tiles[from].subject, Subject::Node(_)) {
                wire.from.port()
            } else {
                usize::from(is_control)
            };
            let edge = *edge_by_ends.entry((from, port, to)).or_insert_with(|| {
                self.edges.push(Edge {
                    from,
                    to,
                    wires: SmallVec::new(),
                    route: Route::default(),
                    bounds: Rect::NOTHING,
                });
                if wire.detour.is_empty() {
                    let next = strands.len();
                    let is_hidden = is_control
                        && [wire.from.node, wire.to.node].iter().any(|end| control_edges[end] > MOST_CONTROL_EDGES);
                    links.push(Link {
                        from,
                        to,
                        strand: *strands.entry((from, port)).or_insert(next),
                        pull: 1.0,
                        is_hidden,
                    });
                }
                self.edges.len() - 1
            });
            self.edges[edge].wires.push(index);
            edge_by_wire[index] = Some(edge);
            // What remains after the phase runs straight, and what it removes steps aside.
            if let Some(link) = links.get_mut(edge).filter(|_| wire.life.outlasts_phase() && !is_control) {
                link.pull = link.pull.max(if wire.to.index() == 0 { 5.0 } else { 4.0 });
            }
        }
        (links, edge_by_wire)
    }

    /// An edge that is about to be split runs through the places of the nodes to come.
    fn follow_detours(&mut self, first_detoured: usize, edge_by_wire: &[Option<usize>]) {
        for index in first_detoured..self.edges.len() {
            let parts =
                self.outline.wires[self.edges[index].wires[0]].detour.iter().filter_map(|&wire| edge_by_wire[wire]);
            if parts.clone().all(|part| !self.edges[part].route.points().is_empty()) {
                let mut route = Route::default();
                parts.for_each(|part| route.append(&self.edges[part].route, Vec2::ZERO));
                self.edges[index].route = route;
            }
        }
    }
}

fn tile_size(outline: &Outline, graph: &Graph, tile: &Tile) -> Vec2 {
    let length = |text: &str| text.chars().count();
    let title = match tile.subject {
        Subject::Node(id) => length(graph[id].op.name()),
        Subject::Scope(scope) => match outline.scopes.all[scope].group {
            Some(group) => outline.groups.all[group].node.map_or(0, |node| length(graph[node].op.name())),
            None => length(&outline.scopes.title(scope)),
        },
    };
    // A function may have only half of the canvas, and its names are short.
    let narrowest = if outline.body.is_some() { 164.0 } else { 204.0 };
    vec2((title as f32 * 7.6 + 100.0).clamp(narrowest, 360.0), BOX_HEIGHT)
}
