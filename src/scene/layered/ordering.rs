//! Orders each layer so that few edges cross, by the barycentre method.

use itertools::Itertools;

use super::grid::{Grid, Segment};

/// The sweeps go down and up in turn, and the last goes down.
const SWEEPS: usize = 5;

#[derive(Clone, Copy)]
enum Sweep {
    Down,
    Up,
}

pub fn reduce_crossings(grid: &mut Grid) {
    order_depth_first(grid);
    let layer_count = grid.layers.len();
    let mut positions = vec![0.0; grid.cells.len()];
    for layer in 0..layer_count {
        pack(grid, layer, &mut positions);
    }
    for sweep in [Sweep::Down, Sweep::Up].into_iter().cycle().take(SWEEPS) {
        for turn in 1..layer_count {
            let layer = match sweep {
                Sweep::Down => turn,
                Sweep::Up => layer_count - 1 - turn,
            };
            if grid.layers[layer].len() > 1 {
                sort_by_neighbours(grid, layer, sweep, &positions);
                pack(grid, layer, &mut positions);
            }
        }
    }
}

/// Depth-first order leaves a tree without crossings, and puts the main path on the left of each fork.
fn order_depth_first(grid: &mut Grid) {
    let mut pending = grid.layers.iter_mut().flat_map(std::mem::take).collect_vec();
    pending.reverse();
    let mut is_placed = vec![false; grid.cells.len()];
    while let Some(cell) = pending.pop() {
        if !is_placed[cell] {
            is_placed[cell] = true;
            grid.layers[grid.cells[cell].layer].push(cell);
            let below = grid.cells[cell].below.iter().rev().map(|&segment| &grid.segments[segment]);
            pending.extend(below.sorted_by(|a, b| a.weight.total_cmp(&b.weight)).map(|segment| segment.lower));
        }
    }
}

/// Puts the cells of a layer as close together as they may be, starting at 0.
fn pack(grid: &Grid, layer: usize, positions: &mut [f32]) {
    if let Some(&first) = grid.layers[layer].first() {
        positions[first] = 0.0;
    }
    for &[left, right] in grid.layers[layer].array_windows() {
        positions[right] = positions[left] + grid.separation(left, right);
    }
}

/// A cell with no neighbour in the layer just swept keeps its place.
fn sort_by_neighbours(grid: &mut Grid, layer: usize, sweep: Sweep, positions: &[f32]) {
    let mut slots = Vec::new();
    let mut movers = Vec::new();
    for (slot, &cell) in grid.layers[layer].iter().enumerate() {
        if let Some(barycentre) = barycentre(grid, cell, sweep, positions) {
            slots.push(slot);
            movers.push((barycentre, cell));
        }
    }
    movers.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    for (slot, (_, cell)) in slots.into_iter().zip(movers) {
        grid.layers[layer][slot] = cell;
    }
}

/// The mean position of a cell's neighbours in the layer just swept.
fn barycentre(grid: &Grid, cell: usize, sweep: Sweep, positions: &[f32]) -> Option<f32> {
    let segments = match sweep {
        Sweep::Down => &grid.cells[cell].above,
        Sweep::Up => &grid.cells[cell].below,
    };
    if segments.is_empty() {
        return None;
    }
    let far_end = |segment: &Segment| match sweep {
        Sweep::Down => positions[segment.upper] + segment.upper_offset,
        Sweep::Up => positions[segment.lower] + segment.lower_offset,
    };
    let total: f32 = segments.iter().map(|&segment| far_end(&grid.segments[segment])).sum();
    Some(total / segments.len() as f32)
}
