//! Layered placement of a flat graph, top to bottom, in near-linear time.
//!
//! Each connected part gets layers (`ranking`), lanes for its long edges (`grid`), an order within each layer
//! (`ordering`) and coordinates (`aligning`), and then its boxes and routes (`drawing`). The parts are packed side by
//! side. This is the method of Sugiyama, as in Graphviz's `dot`.

mod aligning;
mod drawing;
mod grid;
mod ordering;
mod ranking;

use std::cmp::Reverse;

use emath::{Rect, Vec2, vec2};
use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use self::grid::Grid;
use super::Route;

/// The main path stays straight, whatever has to bend round it.
const MAIN_PATH_WEIGHT: f32 = 16.0;
const PART_GAP: Vec2 = vec2(56.0, 40.0);
/// How tall a column of minor parts may be, against the side of a square that has the area of all parts.
const COLUMN_HEIGHT: f32 = 0.8;

/// The ports of a frame are pinned to the first or the last layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pin {
    Free,
    Top,
    Bottom,
}

#[derive(Clone, Copy)]
pub struct Vertex {
    pub size: Vec2,
    pub pin: Pin,
    /// Edges may arrive anywhere along the top of a box. Elsewhere they keep to their offsets.
    pub is_box: bool,
}

#[derive(Clone, Copy)]
pub struct End {
    pub vertex: usize,
    /// From the vertex's middle.
    pub offset: f32,
}

/// An edge of the flat graph.
#[derive(Clone, Copy)]
pub struct Hop {
    pub from: End,
    pub to: End,
    /// Hops of one bundle start at the same point, and share a lane.
    pub bundle: usize,
    /// How much it matters that the hop runs straight.
    pub weight: f32,
}

#[derive(Default)]
pub struct Placed {
    pub size: Vec2,
    pub rects: Vec<Rect>,
    /// By hop; `None` if there was no room for its lane.
    pub routes: Vec<Option<Route>>,
}

/// A connected part, by indices into the whole.
#[derive(Default)]
struct Part {
    vertices: Vec<usize>,
    hops: Vec<usize>,
    has_ports: bool,
}

/// In a cycle, an edge goes back up if it leads to an earlier vertex.
pub fn place(vertices: &[Vertex], hops: &[Hop]) -> Placed {
    let parts = parts(vertices, hops);
    let mut index_in_part = vec![0; vertices.len()];
    for part in &parts {
        for (index, &vertex) in part.vertices.iter().enumerate() {
            index_in_part[vertex] = index;
        }
    }
    let renumbered = |hop: Hop| Hop {
        from: End { vertex: index_in_part[hop.from.vertex], ..hop.from },
        to: End { vertex: index_in_part[hop.to.vertex], ..hop.to },
        ..hop
    };
    let mut placed_parts = Vec::with_capacity(parts.len());
    for part in &parts {
        let own_vertices = part.vertices.iter().map(|&vertex| vertices[vertex]).collect_vec();
        let own_hops = part.hops.iter().map(|&hop| renumbered(hops[hop])).collect();
        placed_parts.push(place_connected(&own_vertices, own_hops));
    }

    let mut whole =
        Placed { size: Vec2::ZERO, rects: vec![Rect::ZERO; vertices.len()], routes: vec![None; hops.len()] };
    pack(&parts, &placed_parts, &mut whole);
    whole
}

/// The main part stands alone on the left, and the others fill columns beside it.
fn pack(parts: &[Part], placed_parts: &[Placed], whole: &mut Placed) {
    let Some(main) = placed_parts.first() else { return };
    let area: f32 = placed_parts.iter().map(|placed| (placed.size.x + PART_GAP.x) * (placed.size.y + PART_GAP.y)).sum();
    let column_height = main.size.y.max(area.sqrt() * COLUMN_HEIGHT);
    // Ports touch the frame, and the other parts must not.
    let margin = if parts[0].has_ports { PART_GAP.y / 2.0 } else { 0.0 };

    let mut corner = Vec2::ZERO;
    for (index, (part, placed)) in parts.iter().zip(placed_parts).enumerate() {
        let overflows_column = corner.y > 0.0 && corner.y + placed.size.y > column_height;
        if index == 1 || overflows_column {
            corner = vec2(whole.size.x + PART_GAP.x, margin);
        }
        for (&vertex, rect) in part.vertices.iter().zip(&placed.rects) {
            whole.rects[vertex] = rect.translate(corner);
        }
        for (&hop, route) in part.hops.iter().zip(&placed.routes) {
            if let Some(route) = route {
                whole.routes[hop].get_or_insert_default().append(route, corner);
            }
        }
        let below = if index > 0 { margin } else { 0.0 };
        whole.size = whole.size.max(corner + placed.size + vec2(0.0, below));
        corner.y += placed.size.y + PART_GAP.y;
    }
}

/// All ports count as connected. Their part comes first, and then the others by size.
fn parts(vertices: &[Vertex], hops: &[Hop]) -> Vec<Part> {
    let mut sets = UnionFind::new(vertices.len());
    let ports = vertices.iter().positions(|vertex| vertex.pin != Pin::Free);
    for (a, b) in hops.iter().map(|hop| (hop.from.vertex, hop.to.vertex)).chain(ports.tuple_windows()) {
        sets.union(a, b);
    }
    let roots = sets.into_labeling();
    let mut parts: Vec<Part> = vertices.iter().map(|_| Part::default()).collect();
    for (index, vertex) in vertices.iter().enumerate() {
        parts[roots[index]].vertices.push(index);
        parts[roots[index]].has_ports |= vertex.pin != Pin::Free;
    }
    for (index, hop) in hops.iter().enumerate() {
        parts[roots[hop.from.vertex]].hops.push(index);
    }
    parts.retain(|part| !part.vertices.is_empty());
    parts.sort_by_key(|part| (!part.has_ports, Reverse(part.vertices.len()), part.vertices[0]));
    parts
}

fn place_connected(vertices: &[Vertex], mut hops: Vec<Hop>) -> Placed {
    let layers = ranking::layers(vertices, &hops);
    for hop in ranking::main_path(&layers, &hops) {
        hops[hop].weight *= MAIN_PATH_WEIGHT;
    }
    let mut grid = Grid::new(vertices, &hops, &layers);
    ordering::reduce_crossings(&mut grid);
    let middles = aligning::middles(&grid);
    drawing::draw(&grid, vertices, &hops, &middles)
}
