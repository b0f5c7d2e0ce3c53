//! The layers with their cells. Each vertex has a cell. An edge that skips layers runs in a lane, which has a cell of
//! no width (a dummy vertex) in each layer that it passes.

use std::ops::Range;

use foldhash::HashMap;
use itertools::Itertools;

use super::{End, Hop, Vertex};

/// An edge that skips more layers than this needs one of a limited number of lanes; the longest may get none.
const SHORT_SPAN: usize = 4;
const MAX_LANES: usize = 24;
const MAX_SPAN: usize = 1000;

/// A lane may bend where it starts or branches. From there on, its segments weigh this much more, to run straight.
const LANE_STIFFNESS: f32 = 4.0;
const BACK_LANE_WEIGHT: f32 = 20.0;

const BOX_TO_BOX: f32 = 30.0;
const LANE_TO_LANE: f32 = 14.0;
/// An edge's label stands on its right.
const LANE_TO_BOX: f32 = 120.0;
const BOX_TO_LANE: f32 = 28.0;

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
    pub weight: f32,
}

pub struct Grid {
    /// The vertices' cells come first, under the same indices.
    pub cells: Vec<Cell>,
    pub segments: Vec<Segment>,
    /// The cells of each layer, left to right.
    pub layers: Vec<Vec<usize>>,
    /// The cells of each lane, top to bottom.
    lanes: Vec<Vec<usize>>,
    /// By hop. `None` if there was no room for its lane.
    lane_uses: Vec<Option<LaneUse>>,
}

/// A hop passes the first `cells` cells of a lane.
#[derive(Clone, Copy)]
struct LaneUse {
    lane: usize,
    cells: usize,
}

/// The middle of a cell.
fn middle_of(cell: usize) -> End {
    End { vertex: cell, offset: 0.0 }
}

impl Grid {
    /// `layers` has the layer of each vertex.
    pub fn new(vertices: &[Vertex], hops: &[Hop], layers: &[usize]) -> Self {
        let layer_count = layers.iter().max().map_or(0, |last| last + 1);
        let mut grid = Self {
            cells: Vec::new(),
            segments: Vec::new(),
            layers: vec![Vec::new(); layer_count],
            lanes: Vec::new(),
            lane_uses: vec![None; hops.len()],
        };
        for (vertex, &layer) in vertices.iter().zip(layers) {
            grid.add_cell(layer, vertex.size.x);
        }

        // By layer: how many long lanes pass it.
        let mut long_lanes = vec![0; layer_count];
        let mut lane_by_bundle = HashMap::default();
        let span = |hop: &Hop| layers[hop.from.vertex].abs_diff(layers[hop.to.vertex]);
        // Short hops come first, so that each longer hop of a bundle extends its lane.
        for (index, hop) in hops.iter().enumerate().sorted_by_key(|(_, hop)| span(hop)) {
            let (from, to) = (layers[hop.from.vertex], layers[hop.to.vertex]);
            let goes_down = from < to;
            let new_lane = grid.lanes.len();
            let lane = if goes_down { *lane_by_bundle.entry(hop.bundle).or_insert(new_lane) } else { new_lane };
            if lane == new_lane {
                grid.lanes.push(Vec::new());
            }
            // A back edge also passes its own two ends.
            let passed = if goes_down { from + 1..to } else { to..from + 1 };
            let new_layers = passed.start + grid.lanes[lane].len()..passed.end;
            if span(hop) > SHORT_SPAN {
                if new_layers.len() > MAX_SPAN || long_lanes[new_layers.clone()].contains(&MAX_LANES) {
                    continue;
                }
                for count in &mut long_lanes[new_layers.clone()] {
                    *count += 1;
                }
            }
            grid.lane_uses[index] = Some(LaneUse { lane, cells: passed.len() });
            if goes_down {
                // Of two ways from one node, the shorter is the main path.
                let weight = hop.weight * (1.0 + 1.0 / span(hop) as f32);
                grid.lead_down(hop, lane, new_layers, weight);
            } else {
                grid.lead_back_up(hop, lane, new_layers);
            }
        }
        grid
    }

    fn add_cell(&mut self, layer: usize, width: f32) -> usize {
        self.layers[layer].push(self.cells.len());
        self.cells.push(Cell { layer, width, above: Vec::new(), below: Vec::new() });
        self.cells.len() - 1
    }

    fn join(&mut self, upper: End, lower: End, weight: f32) {
        self.cells[upper.vertex].below.push(self.segments.len());
        self.cells[lower.vertex].above.push(self.segments.len());
        self.segments.push(Segment {
            upper: upper.vertex,
            lower: lower.vertex,
            upper_offset: upper.offset,
            lower_offset: lower.offset,
            weight,
        });
    }

    fn lead_down(&mut self, hop: &Hop, lane: usize, new_layers: Range<usize>, weight: f32) {
        let mut last = self.lanes[lane].last().map_or(hop.from, |&cell| middle_of(cell));
        for (index, layer) in new_layers.enumerate() {
            let cell = self.add_cell(layer, 0.0);
            self.join(last, middle_of(cell), if index == 0 { weight } else { LANE_STIFFNESS * weight });
            self.lanes[lane].push(cell);
            last = middle_of(cell);
        }
        self.join(last, hop.to, weight);
    }

    fn lead_back_up(&mut self, hop: &Hop, lane: usize, layers: Range<usize>) {
        let cells = layers.map(|layer| self.add_cell(layer, 0.0)).collect_vec();
        for &[upper, lower] in cells.array_windows() {
            self.join(middle_of(upper), middle_of(lower), BACK_LANE_WEIGHT);
        }
        // These two segments are not drawn. They only keep the lane near its ends.
        self.join(hop.to, middle_of(cells[1]), 0.0);
        self.join(middle_of(cells[cells.len() - 2]), hop.from, 0.0);
        self.lanes[lane] = cells;
    }

    pub fn goes_down(&self, hop: &Hop) -> bool {
        self.cells[hop.from.vertex].layer < self.cells[hop.to.vertex].layer
    }

    /// The cells that the hop with this index passes, top to bottom. `None` if there was no room for its lane.
    pub fn cells_passed(&self, hop: usize) -> Option<&[usize]> {
        let LaneUse { lane, cells } = self.lane_uses[hop]?;
        Some(&self.lanes[lane][..cells])
    }

    /// The distance that the middles of two neighbours in a layer must keep.
    pub fn separation(&self, left: usize, right: usize) -> f32 {
        let (left, right) = (self.cells[left].width, self.cells[right].width);
        let gap = match (left > 0.0, right > 0.0) {
            (true, true) => BOX_TO_BOX,
            (false, false) => LANE_TO_LANE,
            (false, true) => LANE_TO_BOX,
            (true, false) => BOX_TO_LANE,
        };
        (left + right) / 2.0 + gap
    }
}
