//! Horizontal coordinates. The segments that matter most become vertical, which ties cells into columns; the columns
//! are then spaced out and drawn towards their neighbours.

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;

use super::grid::{Grid, Segment};

const RELAXATIONS: usize = 10;
/// Added to the weight of a segment between two columns, so that even a segment without weight draws them together.
const BASE_ATTRACTION: f32 = 0.5;

/// A position that is given relative to a column.
#[derive(Clone, Copy)]
struct Relative {
    column: usize,
    offset: f32,
}

impl Relative {
    fn resolve(self, positions: &[f32]) -> f32 {
        positions[self.column] + self.offset
    }
}

/// Where a column would make a segment vertical.
struct Attraction {
    position: Relative,
    weight: f32,
}

#[derive(Default)]
struct Column {
    /// The limits that its left neighbours set to its position.
    lower_bounds: Vec<Relative>,
    upper_bounds: Vec<Relative>,
    attractions: Vec<Attraction>,
}

impl Column {
    fn leftmost(&self, positions: &[f32]) -> f32 {
        self.lower_bounds.iter().map(|bound| bound.resolve(positions)).fold(f32::NEG_INFINITY, f32::max)
    }

    fn rightmost(&self, positions: &[f32]) -> f32 {
        self.upper_bounds.iter().map(|bound| bound.resolve(positions)).fold(f32::INFINITY, f32::min)
    }

    /// The weighted median of its attractions, which bends its segments least.
    fn preferred(&self, positions: &[f32]) -> Option<f32> {
        let mut wanted = self.attractions.iter().map(|to| (to.position.resolve(positions), to.weight)).collect_vec();
        wanted.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        let mut until_half = wanted.iter().map(|(_, weight)| weight).sum::<f32>() / 2.0;
        for (position, weight) in wanted {
            until_half -= weight;
            if until_half <= 0.0 {
                return Some(position);
            }
        }
        None
    }
}

/// The middle of each cell. The leftmost edge is at 0.
pub fn middles(grid: &Grid) -> Vec<f32> {
    let places = tie_into_columns(grid);
    let positions = spread(&constraints(grid, &places));
    let middles = places.iter().map(|place| place.resolve(&positions)).collect_vec();
    let left_edges = grid.cells.iter().zip(&middles).map(|(cell, middle)| middle - cell.width / 2.0);
    let left = left_edges.fold(f32::INFINITY, f32::min);
    middles.into_iter().map(|middle| middle - left).collect()
}

/// By cell: where its middle is, relative to its column.
fn tie_into_columns(grid: &Grid) -> Vec<Relative> {
    let mut slots = vec![0; grid.cells.len()];
    for (slot, &cell) in grid.layers.iter().flat_map(|layer| layer.iter().enumerate()) {
        slots[cell] = slot;
    }
    let mut places: Vec<Option<Relative>> = vec![None; grid.cells.len()];
    let mut column_count = 0;
    for layer in &grid.layers {
        let arriving = layer.iter().flat_map(|&cell| &grid.cells[cell].above).map(|&segment| &grid.segments[segment]);
        for segment in heaviest_parallel(arriving.filter(|segment| segment.weight > 0.0), &slots) {
            if let Some(Relative { column, offset }) = places[segment.upper] {
                let offset = offset + segment.upper_offset - segment.lower_offset;
                places[segment.lower] = Some(Relative { column, offset });
            }
        }
        for &cell in layer {
            if places[cell].is_none() {
                places[cell] = Some(Relative { column: column_count, offset: 0.0 });
                column_count += 1;
            }
        }
    }
    places.into_iter().flatten().collect()
}

/// Segments from left to right, of which no two cross.
#[derive(Clone, Copy)]
struct Chain {
    weight: f32,
    last_segment: usize,
}

/// The segments of greatest total weight of which no two cross or share a cell: a weighted increasing subsequence.
fn heaviest_parallel<'a>(segments: impl Iterator<Item = &'a Segment>, slots: &[usize]) -> Vec<&'a Segment> {
    let segments =
        segments.sorted_by_key(|segment| (slots[segment.upper], Reverse(slots[segment.lower]))).collect_vec();
    let mut previous = Vec::with_capacity(segments.len());
    // By lower slot: the best chain that ends there. The weights rise from left to right.
    let mut best: BTreeMap<usize, Chain> = BTreeMap::new();
    for (index, segment) in segments.iter().enumerate() {
        let slot = slots[segment.lower];
        let extended = best.range(..slot).next_back().map(|(_, &chain)| chain);
        previous.push(extended.map(|chain| chain.last_segment));
        let weight = extended.map_or(0.0, |chain| chain.weight) + segment.weight;
        if best.get(&slot).is_none_or(|other| other.weight < weight) {
            while let Some((&outdone, other)) = best.range(slot..).next()
                && other.weight <= weight
            {
                best.remove(&outdone);
            }
            best.insert(slot, Chain { weight, last_segment: index });
        }
    }
    let last = best.last_key_value().map(|(_, chain)| chain.last_segment);
    std::iter::successors(last, |&index| previous[index]).map(|index| segments[index]).collect()
}

/// Neighbours in a layer keep their columns apart, and segments draw their columns together.
fn constraints(grid: &Grid, places: &[Relative]) -> Vec<Column> {
    let count = places.iter().map(|place| place.column + 1).max().unwrap_or(0);
    let mut columns = (0..count).map(|_| Column::default()).collect_vec();
    for &[left_cell, right_cell] in grid.layers.iter().flat_map(|layer| layer.array_windows()) {
        let (left, right) = (places[left_cell], places[right_cell]);
        let offset = left.offset + grid.separation(left_cell, right_cell) - right.offset;
        columns[right.column].lower_bounds.push(Relative { column: left.column, offset });
        columns[left.column].upper_bounds.push(Relative { column: right.column, offset: -offset });
    }
    for segment in &grid.segments {
        let (upper, lower) = (places[segment.upper], places[segment.lower]);
        if upper.column == lower.column {
            continue;
        }
        let offset = upper.offset + segment.upper_offset - lower.offset - segment.lower_offset;
        let weight = segment.weight + BASE_ATTRACTION;
        let below_upper = Relative { column: upper.column, offset };
        let above_lower = Relative { column: lower.column, offset: -offset };
        columns[lower.column].attractions.push(Attraction { position: below_upper, weight });
        columns[upper.column].attractions.push(Attraction { position: above_lower, weight });
    }
    columns
}

/// The position of each column. It starts midway between packing all to the left and all to the right.
fn spread(columns: &[Column]) -> Vec<f32> {
    let mut order = left_to_right(columns);
    let mut packed_left = vec![0.0; columns.len()];
    for &index in &order {
        packed_left[index] = columns[index].leftmost(&packed_left).max(0.0);
    }
    let mut packed_right = vec![0.0; columns.len()];
    for &index in order.iter().rev() {
        packed_right[index] = columns[index].rightmost(&packed_right).min(0.0);
    }
    let mut positions = packed_left.iter().zip(packed_right).map(|(left, right)| (left + right) / 2.0).collect_vec();

    for _ in 0..RELAXATIONS {
        for &index in &order {
            let column = &columns[index];
            let preferred = column.preferred(&positions).unwrap_or(positions[index]);
            positions[index] = preferred.min(column.rightmost(&positions)).max(column.leftmost(&positions));
        }
        order.reverse();
    }
    positions
}

/// Columns never cross, so "left of" has no cycle, and this topological order has them all.
fn left_to_right(columns: &[Column]) -> Vec<usize> {
    let mut unplaced_on_left = columns.iter().map(|column| column.lower_bounds.len()).collect_vec();
    let mut order = unplaced_on_left.iter().positions(|&count| count == 0).collect_vec();
    for done in 0..columns.len() {
        for right in &columns[order[done]].upper_bounds {
            unplaced_on_left[right.column] -= 1;
            if unplaced_on_left[right.column] == 0 {
                order.push(right.column);
            }
        }
    }
    order
}
