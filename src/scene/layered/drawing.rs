//! Vertical coordinates, and from them the rectangles and the routes.

use emath::{Rect, pos2, vec2};
use itertools::Itertools;

use super::{Hop, Pin, Placed, Vertex, grid::Grid};
use crate::scene::Route;

/// The height of the gap between two layers. It grows with how far the edges in it have to go across.
struct Gap {
    least: f32,
    /// Edges can go this far across at no cost.
    free_travel: f32,
    growth: f32,
    max_extra: f32,
}

const LAYER_GAP: Gap = Gap { least: 38.0, free_travel: 240.0, growth: 0.1, max_extra: 120.0 };
const PORT_GAP: Gap = Gap { least: 16.0, free_travel: 0.0, growth: 0.15, max_extra: 70.0 };

impl Gap {
    fn height(&self, travel: f32) -> f32 {
        self.least + ((travel - self.free_travel) * self.growth).clamp(0.0, self.max_extra)
    }
}

/// Between the arrowheads on one box.
const ARRIVAL_GAP: f32 = 22.0;
/// Between an arrowhead and the corner of its box.
const ARRIVAL_MARGIN: f32 = 12.0;
/// An edge that comes from less than this far aside counts as straight.
const STRAIGHT: f32 = 1.0;

/// The vertical extent of a layer.
#[derive(Clone, Copy)]
struct Band {
    top: f32,
    bottom: f32,
}

/// A hop on its last stretch to a box.
struct Approach {
    hop: usize,
    target: usize,
    /// Where it comes from, relative to the middle of the box.
    offset: f32,
}

/// `middles` has the horizontal position of each cell.
pub fn draw(grid: &Grid, vertices: &[Vertex], hops: &[Hop], middles: &[f32]) -> Placed {
    let bands = bands(grid, vertices, middles);
    let band_of = |cell: usize| bands[grid.cells[cell].layer];
    let rect = |(cell, vertex): (usize, &Vertex)| {
        Rect::from_min_size(pos2(middles[cell] - vertex.size.x / 2.0, band_of(cell).top), vertex.size)
    };
    let rects = vertices.iter().enumerate().map(rect).collect_vec();
    let arrivals = arrivals(grid, vertices, hops, middles);

    let mut routes = vec![None; hops.len()];
    for (index, hop) in hops.iter().enumerate() {
        let Some(passed) = grid.cells_passed(index) else { continue };
        let (from, to) = (hop.from.vertex, hop.to.vertex);
        let start_x = middles[from] + hop.from.offset;
        let mut route = Route::default();
        route.push_downwards(pos2(start_x, rects[from].bottom()));
        // The edge runs past any taller neighbour before it bends.
        if band_of(from).bottom > rects[from].bottom() {
            route.push_downwards(pos2(start_x, band_of(from).bottom));
        }
        let through =
            |&cell: &usize| [pos2(middles[cell], band_of(cell).top), pos2(middles[cell], band_of(cell).bottom)];
        let stops = passed.iter().flat_map(through);
        if grid.goes_down(hop) {
            for stop in stops {
                route.push_downwards(stop);
            }
        } else {
            for stop in stops.rev() {
                route.push_upwards(stop);
            }
        }
        route.push_downwards(pos2(middles[to] + arrivals[index], rects[to].top()));
        routes[index] = Some(route);
    }

    let width = grid.cells.iter().zip(middles).map(|(cell, middle)| middle + cell.width / 2.0).fold(0.0, f32::max);
    Placed { size: vec2(width, bands.last().map_or(0.0, |band| band.bottom)), rects, routes }
}

fn bands(grid: &Grid, vertices: &[Vertex], middles: &[f32]) -> Vec<Band> {
    // By layer: the farthest that an edge goes across in the gap above it.
    let mut travel = vec![0.0_f32; grid.layers.len()];
    for segment in &grid.segments {
        let across = middles[segment.upper] + segment.upper_offset - middles[segment.lower] - segment.lower_offset;
        let layer = grid.cells[segment.lower].layer;
        travel[layer] = travel[layer].max(across.abs());
    }
    let vertices_in = |layer: usize| grid.layers[layer].iter().filter_map(|&cell| vertices.get(cell));
    let has_ports = |layer: usize| vertices_in(layer).any(|vertex| vertex.pin != Pin::Free);

    let mut bands: Vec<Band> = Vec::with_capacity(grid.layers.len());
    for (layer, travel) in travel.into_iter().enumerate() {
        let top = match bands.last() {
            None => 0.0,
            Some(above) if has_ports(layer) || has_ports(layer - 1) => above.bottom + PORT_GAP.height(travel),
            Some(above) => above.bottom + LAYER_GAP.height(travel),
        };
        let height = vertices_in(layer).map(|vertex| vertex.size.y).fold(0.0, f32::max);
        bands.push(Band { top, bottom: top + height });
    }
    bands
}

/// By hop: where along the top of its target it arrives, so that arrowheads stand apart and in order.
fn arrivals(grid: &Grid, vertices: &[Vertex], hops: &[Hop], middles: &[f32]) -> Vec<f32> {
    let mut approaches = Vec::new();
    for (index, hop) in hops.iter().enumerate() {
        let target = hop.to.vertex;
        if vertices[target].is_box
            && let Some(passed) = grid.cells_passed(index)
        {
            let last_cell = if grid.goes_down(hop) { passed.last() } else { passed.first() };
            let from = last_cell.map_or(middles[hop.from.vertex] + hop.from.offset, |&cell| middles[cell]);
            approaches.push(Approach { hop: index, target, offset: from - middles[target] });
        }
    }
    approaches.sort_by(|a, b| a.target.cmp(&b.target).then(a.offset.total_cmp(&b.offset)));

    let mut offsets = hops.iter().map(|hop| hop.to.offset).collect_vec();
    for to_one_box in approaches.chunk_by(|a, b| a.target == b.target) {
        // A straight edge keeps the middle of the box.
        let last_rank = (to_one_box.len() - 1) as f32;
        let middle_rank = match to_one_box.iter().position(|approach| approach.offset.abs() < STRAIGHT) {
            Some(straight) => straight as f32,
            None => last_rank / 2.0,
        };
        let on_fuller_side = middle_rank.max(last_rank - middle_rank).max(1.0);
        let room = vertices[to_one_box[0].target].size.x / 2.0 - ARRIVAL_MARGIN;
        let gap = ARRIVAL_GAP.min(room / on_fuller_side);
        for (rank, approach) in to_one_box.iter().enumerate() {
            offsets[approach.hop] = (rank as f32 - middle_rank) * gap;
        }
    }
    offsets
}
