//! The edges of a scene: which wires are drawn, and which of them are drawn as one.

use emath::{Rect, Vec2};
use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::{
    Filter, Outline, Route, Wire, back_edges,
    nesting::Link,
    tiles::{Boxes, INCOMING, OUTGOING, TileSubject},
};
use crate::engine::ir::Graph;

/// A node with more control edges than this is a hub, and they are not drawn.
const MAX_CONTROL_EDGES: usize = 6;

/// How much it matters that an edge runs straight. Data that still flows after the phase runs straight, above all into
/// a first input. Control edges, and edges that the phase removes, step aside.
const FIRST_INPUT_WEIGHT: f32 = 5.0;
const DATA_WEIGHT: f32 = 4.0;
const MINOR_WEIGHT: f32 = 1.0;

/// A line from one tile to another.
pub struct RoutedEdge {
    pub from: usize,
    pub to: usize,
    /// Indices of the outline's wires. Which of them exist depends on the step.
    pub wires: SmallVec<[usize; 1]>,
    pub route: Route,
    pub bounds: Rect,
}

/// The edges of a scene before they have routes.
pub struct Edges {
    /// First the edges that are placed, and then those that follow a detour.
    edges: Vec<RoutedEdge>,
    /// What placement needs to know of each edge that is placed.
    pub links: Vec<Link>,
    edge_by_wire: Vec<Option<usize>>,
    /// The edges that close a loop. They are not placed, and are led round the loop afterwards.
    back_edges: Vec<usize>,
}

impl Edges {
    /// Also counts, on each tile, the wires whose other end has no tile.
    pub fn gather(outline: &Outline, graph: &Graph, boxes: &mut Boxes, filter: Filter) -> Self {
        let wires = &outline.wires;
        let control_wires = wires.iter().filter(|wire| wire.from.is_control());
        let control_degrees = control_wires.flat_map(|wire| [wire.from.node, wire.to.node]).counts();
        let is_of_control_hub = |wire: &Wire| {
            wire.from.is_control()
                && [wire.from.node, wire.to.node].iter().any(|end| control_degrees[end] > MAX_CONTROL_EDGES)
        };

        let mut edges: Vec<RoutedEdge> = Vec::new();
        let mut links: Vec<Link> = Vec::new();
        let mut edge_by_wire = vec![None; wires.len()];
        let mut back_edges = Vec::new();
        let mut edge_by_ends = HashMap::default();
        let mut bundle_by_output = HashMap::default();
        let (direct, detoured): (Vec<_>, Vec<_>) = (0..wires.len()).partition(|&wire| wires[wire].detour.is_empty());
        for index in direct.into_iter().chain(detoured) {
            let wire = &wires[index];
            let Some((from, to)) = tiles_to_join(wire, boxes) else { continue };
            // Every variable has edges to housekeeping, so not even their number says anything.
            let crosses_to_housekeeping =
                outline.scopes.housekeeping(wire.from.node) != outline.scopes.housekeeping(wire.to.node);
            if crosses_to_housekeeping && !matches!(filter, Filter::Focus(..)) {
                continue;
            }
            let port = match boxes.tiles[from].subject {
                TileSubject::Node(_) => wire.from.port(),
                // All the data that a folded scope sends to one box is one edge, and all its control edges are another.
                TileSubject::Scope(_) => usize::from(wire.from.is_control()),
            };
            let edge = *edge_by_ends.entry((from, port, to)).or_insert(edges.len());
            if edge == edges.len() {
                edges.push(RoutedEdge {
                    from,
                    to,
                    wires: SmallVec::new(),
                    route: Route::default(),
                    bounds: Rect::NOTHING,
                });
                if wire.detour.is_empty() {
                    let next_bundle = bundle_by_output.len();
                    let bundle = *bundle_by_output.entry((from, port)).or_insert(next_bundle);
                    let joins_nodes = [from, to].iter().all(|&end| boxes.tiles[end].subject.scope().is_none());
                    let is_back_edge = joins_nodes && graph.is_back_edge(wire.from.node, wire.to.node);
                    if is_back_edge {
                        back_edges.push(edge);
                    }
                    let is_hidden = is_back_edge || is_of_control_hub(wire);
                    links.push(Link { from, to, bundle, weight: MINOR_WEIGHT, is_hidden });
                }
            }
            edges[edge].wires.push(index);
            edge_by_wire[index] = Some(edge);
            if let Some(link) = links.get_mut(edge) {
                link.weight = link.weight.max(weight(wire));
            }
        }
        Self { edges, links, edge_by_wire, back_edges }
    }

    /// `routes` has an entry for each link. An edge that gets no route is dropped, and counted on its tiles.
    pub fn route(
        mut self,
        outline: &Outline,
        routes: Vec<Option<Route>>,
        boxes: &mut Boxes,
        whole: Rect,
    ) -> Vec<RoutedEdge> {
        for (edge, route) in self.edges.iter_mut().zip(routes) {
            edge.route = route.unwrap_or_default();
        }
        for &index in &self.back_edges {
            let RoutedEdge { from, to, .. } = self.edges[index];
            self.edges[index].route = back_edges::route(outline, boxes, from, to, whole);
        }
        let tiles = &mut boxes.tiles;
        for index in self.links.len()..self.edges.len() {
            let wire = &outline.wires[self.edges[index].wires[0]];
            self.edges[index].route = self.route_along_detour(wire).unwrap_or_default();
        }
        for edge in &mut self.edges {
            edge.bounds = edge.route.bounds();
            if edge.route.points().is_empty() && outline.wires[edge.wires[0]].life.outlasts_phase() {
                tiles[edge.to].undrawn[INCOMING] += 1;
                tiles[edge.from].undrawn[OUTGOING] += 1;
            }
        }
        self.edges.retain(|edge| !edge.route.points().is_empty());
        self.edges
    }

    /// An edge that is about to be split runs through the places of the nodes to come.
    fn route_along_detour(&self, wire: &Wire) -> Option<Route> {
        let mut route = Route::default();
        for edge in wire.detour.iter().filter_map(|&part| self.edge_by_wire[part]) {
            let part = &self.edges[edge].route;
            if part.points().is_empty() {
                return None;
            }
            route.append(part, Vec2::ZERO);
        }
        Some(route)
    }
}

/// The tiles at the ends of a wire, if there are two. A wire with a tile at only one end counts as undrawn there.
fn tiles_to_join(wire: &Wire, boxes: &mut Boxes) -> Option<(usize, usize)> {
    let from = boxes.tile_by_node[wire.from.node.index()];
    let to = boxes.tile_by_node[wire.to.node.index()];
    match (from, to) {
        (Some(from), Some(to)) if from != to => return Some((from, to)),
        (Some(from), None) if wire.life.outlasts_phase() => boxes.tiles[from].undrawn[OUTGOING] += 1,
        (None, Some(to)) if wire.life.outlasts_phase() => boxes.tiles[to].undrawn[INCOMING] += 1,
        _ => {}
    }
    None
}

fn weight(wire: &Wire) -> f32 {
    if wire.from.is_control() || !wire.life.outlasts_phase() {
        MINOR_WEIGHT
    } else if wire.to.index() == 0 {
        FIRST_INPUT_WEIGHT
    } else {
        DATA_WEIGHT
    }
}
