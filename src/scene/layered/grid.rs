//! The layers with their cells: one for each vertex, and one wherever an edge's lane passes.

use emath::{Rect, pos2, vec2};
use foldhash::HashMap;
use itertools::Itertools;

use super::{Hop, Pin, Placed, Vertex};
use crate::scene::Route;

/// An edge that skips more layers than this needs one of a limited number of lanes; the longest may get none.
const SHORT_SPAN: usize = 4;
const MAX_LANES: usize = 24;
const MAX_SPAN: usize = 1000;

const LAYER_GAP: f32 = 38.0;
const PORT_GAP: f32 = 16.0;
const ARRIVAL_GAP: f32 = 22.0;

pub struct Cell {
    pub layer: usize,
    /// 0 for a lane or a port.
    pub width: f32,
    /// Indices of segments.
    pub above: Vec<usize>,
    pub below: Vec<usize>,
}

/// Joins cells of adjacent layers.
pub struct Segment {
    pub upper: usize,
    pub lower: usize,
    /// From each cell's middle.
    pub upper_offset: f32,
    pub lower_offset: f32,
    pub pull: f32,
}

pub struct Grid {
    /// The vertices' cells come first, under the same indices.
    pub cells: Vec<Cell>,
    pub segments: Vec<Segment>,
    /// Left to right.
    pub layers: Vec<Vec<usize>>,
    /// Runs of cells, top to bottom.
    lanes: Vec<Vec<usize>>,
    /// By hop: its lane, and how many of that lane's cells it passes.
    paths: Vec<Option<(usize, usize)>>,
}

impl Grid {
    pub fn new(vertices: &[Vertex], hops: &[Hop], layers: &[usize]) -> Self {
        let layer_count = layers.iter().max().map_or(0, |last| last + 1);
        let (cells, segments, lanes) = Default::default();
        let mut grid =
            Self { cells, segments, lanes, layers: vec![Vec::new(); layer_count], paths: vec![None; hops.len()] };
        for (vertex, &layer) in vertices.iter().zip(layers) {
            grid.add_cell(layer, vertex.size.x);
        }

        let mut load = vec![0; layer_count];
        let mut lane_by_strand = HashMap::default();
        let span = |hop: &Hop| layers[hop.from.vertex].abs_diff(layers[hop.to.vertex]);
        for (index, hop) in hops.iter().enumerate().sorted_by_key(|(_, hop)| span(hop)) {
            let (from, to) = (layers[hop.from.vertex], layers[hop.to.vertex]);
            let lane = if from < to {
                *lane_by_strand.entry(hop.strand).or_insert(grid.lanes.len())
            } else {
                grid.lanes.len()
            };
            if lane == grid.lanes.len() {
                grid.lanes.push(Vec::new());
            }
            let passed = if from < to { from + 1..to } else { to..from + 1 };
            let new = passed.start + grid.lanes[lane].len()..passed.end;
            if span(hop) > SHORT_SPAN {
                if new.len() > MAX_SPAN || load[new.clone()].contains(&MAX_LANES) {
                    continue;
                }
                load[new.clone()].iter_mut().for_each(|load| *load += 1);
            }
            grid.paths[index] = Some((lane, passed.len()));
            // Of two ways from one node, the shorter is the main line.
            let pull = hop.pull * (1.0 + 1.0 / span(hop) as f32);
            if from < to { grid.lead_down(hop, lane, new, pull) } else { grid.lead_back_up(hop, lane, new) }
        }
        grid
    }

    fn add_cell(&mut self, layer: usize, width: f32) -> usize {
        self.layers[layer].push(self.cells.len());
        self.cells.push(Cell { layer, width, above: Vec::new(), below: Vec::new() });
        self.cells.len() - 1
    }

    fn join(&mut self, (upper, upper_offset): (usize, f32), (lower, lower_offset): (usize, f32), pull: f32) {
        self.cells[upper].below.push(self.segments.len());
        self.cells[lower].above.push(self.segments.len());
        self.segments.push(Segment { upper, lower, upper_offset, lower_offset, pull });
    }

    fn lead_down(&mut self, hop: &Hop, lane: usize, new_layers: std::ops::Range<usize>, pull: f32) {
        let mut last = self.lanes[lane].last().map_or((hop.from.vertex, hop.from.offset), |&cell| (cell, 0.0));
        for (index, layer) in new_layers.enumerate() {
            let cell = self.add_cell(layer, 0.0);
            // A lane may bend where it starts or branches, and runs straight from there.
            self.join(last, (cell, 0.0), if index == 0 { pull } else { 4.0 * pull });
            self.lanes[lane].push(cell);
            last = (cell, 0.0);
        }
        self.join(last, (hop.to.vertex, hop.to.offset), pull);
    }

    fn lead_back_up(&mut self, hop: &Hop, lane: usize, layers: std::ops::Range<usize>) {
        let cells = layers.map(|layer| self.add_cell(layer, 0.0)).collect_vec();
        cells.array_windows().for_each(|&[upper, lower]| self.join((upper, 0.0), (lower, 0.0), 20.0));
        // These only keep the lane near its ends.
        self.join((hop.to.vertex, hop.to.offset), (cells[1], 0.0), 0.0);
        self.join((cells[cells.len() - 2], 0.0), (hop.from.vertex, hop.from.offset), 0.0);
        self.lanes[lane] = cells;
    }

    /// The distance that the middles of two neighbours in a layer must keep.
    pub fn separation(&self, left: usize, right: usize) -> f32 {
        let (left, right) = (self.cells[left].width, self.cells[right].width);
        let gap = match (left > 0.0, right > 0.0) {
            (true, true) => 30.0,
            (false, false) => 14.0,
            // An edge's label stands on its right.
            (false, true) => 120.0,
            (true, false) => 28.0,
        };
        (left + right) / 2.0 + gap
    }

    /// The top and the bottom of each layer. A gap is taller where edges have far to go across.
    fn bands(&self, vertices: &[Vertex], middles: &[f32]) -> Vec<(f32, f32)> {
        let mut travel = vec![0.0_f32; self.layers.len()];
        for segment in &self.segments {
            let across = middles[segment.upper] + segment.upper_offset - middles[segment.lower] - segment.lower_offset;
            let layer = self.cells[segment.lower].layer;
            travel[layer] = travel[layer].max(across.abs());
        }
        let is_port_layer = |layer: usize| {
            self.layers[layer].iter().any(|&cell| vertices.get(cell).is_some_and(|v| v.pin != Pin::Free))
        };
        let mut bottom = 0.0;
        let band = |layer: usize| {
            let gap = if layer == 0 {
                0.0
            } else if is_port_layer(layer) || is_port_layer(layer - 1) {
                PORT_GAP + (travel[layer] * 0.15).min(70.0)
            } else {
                LAYER_GAP + ((travel[layer] - 240.0) * 0.1).clamp(0.0, 120.0)
            };
            let top = bottom + gap;
            bottom = top
                + self.layers[layer]
                    .iter()
                    .filter_map(|&cell| vertices.get(cell))
                    .map(|v| v.size.y)
                    .fold(0.0, f32::max);
            (top, bottom)
        };
        (0..self.layers.len()).map(band).collect()
    }

    /// Where along the top of its target each hop arrives, so that arrowheads stand apart and in order.
    fn arrivals(&self, vertices: &[Vertex], hops: &[Hop], middles: &[f32]) -> Vec<f32> {
        let mut offsets = hops.iter().map(|hop| hop.to.offset).collect_vec();
        let approach = |index: usize| {
            let ((lane, passed), hop) = (self.paths[index]?, &hops[index]);
            let goes_down = self.cells[hop.from.vertex].layer < self.cells[hop.to.vertex].layer;
            let last = if goes_down { self.lanes[lane][..passed].last() } else { self.lanes[lane].first() };
            let from = last.map_or(middles[hop.from.vertex] + hop.from.offset, |&cell| middles[cell]);
            vertices[hop.to.vertex].is_box.then_some((hop.to.vertex, from - middles[hop.to.vertex], index))
        };
        let approaches = (0..hops.len())
            .filter_map(approach)
            .sorted_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))
            .collect_vec();
        for group in approaches.chunk_by(|a, b| a.0 == b.0) {
            let straight = group.iter().position(|approach| approach.1.abs() < 1.0);
            let middle = straight.map_or((group.len() - 1) as f32 / 2.0, |straight| straight as f32);
            let room = vertices[group[0].0].size.x / 2.0 - 12.0;
            let gap = ARRIVAL_GAP.min(room / middle.max((group.len() - 1) as f32 - middle).max(1.0));
            group.iter().enumerate().for_each(|(rank, approach)| offsets[approach.2] = (rank as f32 - middle) * gap);
        }
        offsets
    }

    pub fn draw(&self, vertices: &[Vertex], hops: &[Hop], middles: &[f32]) -> Placed {
        let bands = self.bands(vertices, middles);
        let band = |cell: usize| bands[self.cells[cell].layer];
        let rect = |(cell, vertex): (usize, &Vertex)| {
            Rect::from_min_size(pos2(middles[cell] - vertex.size.x / 2.0, band(cell).0), vertex.size)
        };
        let rects = vertices.iter().enumerate().map(rect).collect_vec();
        let arrivals = self.arrivals(vertices, hops, middles);

        let route = |(index, hop): (usize, &Hop)| {
            let (lane, passed) = self.paths[index]?;
            let (from, to) = (hop.from.vertex, hop.to.vertex);
            let mut route = Route::default();
            route.push(pos2(middles[from] + hop.from.offset, rects[from].bottom()), true);
            // Past any taller neighbour before it bends.
            if band(from).1 > rects[from].bottom() {
                route.push(pos2(middles[from] + hop.from.offset, band(from).1), true);
            }
            let downwards = self.cells[from].layer < self.cells[to].layer;
            let mut stops = self.lanes[lane][..passed]
                .iter()
                .flat_map(|&cell| [band(cell).0, band(cell).1].map(|y| pos2(middles[cell], y)));
            while let Some(stop) = if downwards { stops.next() } else { stops.next_back() } {
                route.push(stop, downwards);
            }
            route.push(pos2(middles[to] + arrivals[index], rects[to].top()), true);
            Some(route)
        };
        let routes = hops.iter().enumerate().map(route).collect();
        let width = self.cells.iter().zip(middles).map(|(cell, middle)| middle + cell.width / 2.0).fold(0.0, f32::max);
        Placed { size: vec2(width, bands.last().map_or(0.0, |band| band.1)), rects, routes }
    }
}
