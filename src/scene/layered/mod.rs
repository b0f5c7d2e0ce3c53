//! Layered placement of a flat graph, top to bottom, in near-linear time.
//!
//! Each connected part gets layers (`ranking`), lanes for its long edges (`grid`), an order within each layer
//! (`ordering`) and coordinates (`aligning`). The parts are then packed side by side.

mod aligning;
mod grid;
mod ordering;
mod ranking;

use std::cmp::Reverse;

use emath::{Rect, Vec2, vec2};
use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use self::grid::Grid;
use super::Route;

/// The main chain stays straight, whatever has to bend round it.
const SPINE_PULL: f32 = 16.0;
const PART_GAP: Vec2 = vec2(56.0, 40.0);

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

#[derive(Clone, Copy)]
pub struct Hop {
    pub from: End,
    pub to: End,
    /// Hops of one strand start at the same point, and share a lane.
    pub strand: usize,
    pub pull: f32,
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
    let mut local = vec![0; vertices.len()];
    let mut place_part = |part: &Part| {
        part.vertices.iter().enumerate().for_each(|(index, &vertex)| local[vertex] = index);
        let renumber = |end: End| End { vertex: local[end.vertex], ..end };
        let hops = part.hops.iter().map(|&hop| Hop {
            from: renumber(hops[hop].from),
            to: renumber(hops[hop].to),
            ..hops[hop]
        });
        place_connected(&part.vertices.iter().map(|&vertex| vertices[vertex]).collect_vec(), &hops.collect_vec())
    };
    let parts = parts(vertices, hops).into_iter().map(|part| (place_part(&part), part)).collect_vec();

    // The main part stands alone on the left, and the others fill columns beside it.
    let area: f32 = parts.iter().map(|(placed, _)| (placed.size.x + PART_GAP.x) * (placed.size.y + PART_GAP.y)).sum();
    let height = parts.first().map_or(0.0, |(main, _)| main.size.y).max(area.sqrt() * 0.8);
    let mut whole =
        Placed { size: Vec2::ZERO, rects: vec![Rect::ZERO; vertices.len()], routes: vec![None; hops.len()] };
    let mut corner = Vec2::ZERO;
    for (index, (placed, part)) in parts.iter().enumerate() {
        if index == 1 || corner.y > 0.0 && corner.y + placed.size.y > height {
            corner = vec2(whole.size.x + PART_GAP.x, if parts[0].1.has_ports { PART_GAP.y / 2.0 } else { 0.0 });
        }
        part.vertices
            .iter()
            .zip(&placed.rects)
            .for_each(|(&vertex, rect)| whole.rects[vertex] = rect.translate(corner));
        for (&hop, route) in part.hops.iter().zip(&placed.routes) {
            route.iter().for_each(|route| whole.routes[hop].get_or_insert_default().append(route, corner));
        }
        let below = if index > 0 && parts[0].1.has_ports { PART_GAP.y / 2.0 } else { 0.0 };
        whole.size = whole.size.max(corner + placed.size + vec2(0.0, below));
        corner.y += placed.size.y + PART_GAP.y;
    }
    whole
}

/// The one with the ports first, then by size.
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
    hops.iter().enumerate().for_each(|(index, hop)| parts[roots[hop.from.vertex]].hops.push(index));
    parts.retain(|part| !part.vertices.is_empty());
    parts.sort_by_key(|part| (!part.has_ports, Reverse(part.vertices.len()), part.vertices[0]));
    parts
}

fn place_connected(vertices: &[Vertex], hops: &[Hop]) -> Placed {
    let layers = ranking::layers(vertices, hops);
    let mut hops = hops.to_vec();
    for hop in ranking::spine(&layers, &hops) {
        hops[hop].pull *= SPINE_PULL;
    }
    let hops = &hops;
    let mut grid = Grid::new(vertices, hops, &layers);
    ordering::reduce_crossings(&mut grid);
    let middles = aligning::middles(&grid);
    grid.draw(vertices, hops, &middles)
}
