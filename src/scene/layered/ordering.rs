//! Orders each layer so that few edges cross.

use itertools::Itertools;

use super::grid::{Grid, Segment};

/// Down and up in turn, ending with down.
const SWEEPS: usize = 5;

pub fn reduce_crossings(grid: &mut Grid) {
    seed(grid);
    let mut positions = vec![0.0; grid.cells.len()];
    (0..grid.layers.len()).for_each(|layer| pack(grid, layer, &mut positions));
    for sweep in 0..SWEEPS {
        let downwards = sweep % 2 == 0;
        for turn in 1..grid.layers.len() {
            let layer = if downwards { turn } else { grid.layers.len() - 1 - turn };
            if grid.layers[layer].len() > 1 {
                sort_by_neighbours(grid, layer, downwards, &positions);
                pack(grid, layer, &mut positions);
            }
        }
    }
}

/// Depth-first order leaves a tree without crossings, and puts the main line on the left of each fork.
fn seed(grid: &mut Grid) {
    let mut pending = grid.layers.iter_mut().flat_map(std::mem::take).collect_vec();
    pending.reverse();
    let mut is_placed = vec![false; grid.cells.len()];
    while let Some(cell) = pending.pop() {
        if !std::mem::replace(&mut is_placed[cell], true) {
            grid.layers[grid.cells[cell].layer].push(cell);
            let below = grid.cells[cell].below.iter().rev().map(|&segment| &grid.segments[segment]);
            pending.extend(below.sorted_by(|a, b| a.pull.total_cmp(&b.pull)).map(|segment| segment.lower));
        }
    }
}

fn pack(grid: &Grid, layer: usize, positions: &mut [f32]) {
    grid.layers[layer].first().into_iter().for_each(|&first| positions[first] = 0.0);
    for &[left, right] in grid.layers[layer].array_windows() {
        positions[right] = positions[left] + grid.separation(left, right);
    }
}

/// A cell with no neighbour in the layer just swept keeps its place.
fn sort_by_neighbours(grid: &mut Grid, layer: usize, downwards: bool, positions: &[f32]) {
    let far_end = |segment: &Segment| {
        if downwards {
            positions[segment.upper] + segment.upper_offset
        } else {
            positions[segment.lower] + segment.lower_offset
        }
    };
    let centre = |(slot, &cell): (usize, &usize)| {
        let segments = if downwards { &grid.cells[cell].above } else { &grid.cells[cell].below };
        let total: f32 = segments.iter().map(|&segment| far_end(&grid.segments[segment])).sum();
        (!segments.is_empty()).then(|| (slot, (total / segments.len() as f32, cell)))
    };
    let (slots, mut movers): (Vec<_>, Vec<_>) = grid.layers[layer].iter().enumerate().filter_map(centre).unzip();
    movers.sort_by(|a, b| a.0.total_cmp(&b.0));
    slots.into_iter().zip(movers).for_each(|(slot, (_, cell))| grid.layers[layer][slot] = cell);
}
