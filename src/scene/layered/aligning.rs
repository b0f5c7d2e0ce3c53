//! Horizontal coordinates. The segments that matter most become vertical, which ties cells into columns; the columns
//! are then spaced out and drawn towards their neighbours.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::grid::{Grid, Segment};

const RELAXATIONS: usize = 10;

/// Another column, and where this one would be relative to it.
type Relation = (usize, f32);

#[derive(Default)]
struct Column {
    /// This column is at least so far right of each of these.
    after: Vec<Relation>,
    before: Vec<Relation>,
    /// Where a segment would be vertical, with its pull.
    wishes: Vec<(Relation, f32)>,
}

/// The middle of each cell. The leftmost edge is at 0.
pub fn middles(grid: &Grid) -> Vec<f32> {
    let places = columns_of_cells(grid);
    let mut columns: Vec<Column> =
        (0..places.iter().map(|place| place.0 + 1).max().unwrap_or(0)).map(|_| Column::default()).collect();
    for &[left, right] in grid.layers.iter().flat_map(|layer| layer.array_windows()) {
        let ((a, a_shift), (b, b_shift)) = (places[left], places[right]);
        let distance = a_shift + grid.separation(left, right) - b_shift;
        columns[b].after.push((a, distance));
        columns[a].before.push((b, -distance));
    }
    for segment in &grid.segments {
        let ((a, a_shift), (b, b_shift)) = (places[segment.upper], places[segment.lower]);
        let distance = a_shift + segment.upper_offset - b_shift - segment.lower_offset;
        if a != b {
            columns[b].wishes.push(((a, distance), segment.pull + 0.5));
            columns[a].wishes.push(((b, -distance), segment.pull + 0.5));
        }
    }

    let positions = spread(&columns);
    let middles = places.iter().map(|&(column, shift)| positions[column] + shift).collect_vec();
    let left =
        grid.cells.iter().zip(&middles).map(|(cell, middle)| middle - cell.width / 2.0).fold(f32::INFINITY, f32::min);
    middles.into_iter().map(|middle| middle - left).collect()
}

/// By cell: its column, and how far it is from that column's position.
fn columns_of_cells(grid: &Grid) -> Vec<(usize, f32)> {
    let mut slots = vec![0; grid.cells.len()];
    grid.layers.iter().flat_map(|layer| layer.iter().enumerate()).for_each(|(slot, &cell)| slots[cell] = slot);
    let mut places: Vec<Option<(usize, f32)>> = vec![None; grid.cells.len()];
    let mut fresh = 0..;
    for layer in &grid.layers {
        let arriving = layer.iter().flat_map(|&cell| &grid.cells[cell].above).map(|&segment| &grid.segments[segment]);
        for segment in heaviest_parallel(arriving.filter(|segment| segment.pull > 0.0), &slots) {
            let shifted = |(column, shift): (usize, f32)| (column, shift + segment.upper_offset - segment.lower_offset);
            places[segment.lower] = places[segment.upper].map(shifted);
        }
        for &cell in layer {
            places[cell] = places[cell].or_else(|| fresh.next().map(|column| (column, 0.0)));
        }
    }
    places.into_iter().flatten().collect()
}

/// The segments of greatest total pull of which no two cross or share a cell: a weighted increasing subsequence.
fn heaviest_parallel<'a>(segments: impl Iterator<Item = &'a Segment>, slots: &[usize]) -> Vec<&'a Segment> {
    let segments =
        segments.sorted_by_key(|segment| (slots[segment.upper], std::cmp::Reverse(slots[segment.lower]))).collect_vec();
    let mut previous = Vec::with_capacity(segments.len());
    // By lower slot: the best chain that ends there. Totals rise from left to right.
    let mut best: BTreeMap<usize, (f32, usize)> = BTreeMap::new();
    for (index, segment) in segments.iter().enumerate() {
        let slot = slots[segment.lower];
        let before = best.range(..slot).next_back().map(|(_, &chain)| chain);
        previous.push(before.map(|(_, last)| last));
        let total = before.map_or(0.0, |(total, _)| total) + segment.pull;
        if best.get(&slot).is_none_or(|&(other, _)| other < total) {
            while let Some((&outdone, _)) = best.range(slot..).next().filter(|(_, chain)| chain.0 <= total) {
                best.remove(&outdone);
            }
            best.insert(slot, (total, index));
        }
    }
    let last = best.last_key_value().map(|(_, &(_, index))| index);
    std::iter::successors(last, |&index| previous[index]).map(|index| segments[index]).collect()
}

fn spread(columns: &[Column]) -> Vec<f32> {
    // Columns never cross, so "left of" has no cycle.
    let mut waiting = columns.iter().map(|column| column.after.len()).collect_vec();
    let mut order = waiting.iter().positions(|&count| count == 0).collect_vec();
    for done in 0..columns.len() {
        for &(next, _) in &columns[order[done]].before {
            waiting[next] -= 1;
            order.extend((waiting[next] == 0).then_some(next));
        }
    }

    let reach = |positions: &[f32], &(other, distance): &Relation| positions[other] + distance;
    let leftmost = |positions: &[f32], column: &Column| {
        column.after.iter().map(|to| reach(positions, to)).fold(f32::NEG_INFINITY, f32::max)
    };
    let rightmost = |positions: &[f32], column: &Column| {
        column.before.iter().map(|to| reach(positions, to)).fold(f32::INFINITY, f32::min)
    };
    let (mut packed_left, mut packed_right) = (vec![0.0; columns.len()], vec![0.0; columns.len()]);
    order.iter().for_each(|&column| packed_left[column] = leftmost(&packed_left, &columns[column]).max(0.0));
    order.iter().rev().for_each(|&column| packed_right[column] = rightmost(&packed_right, &columns[column]).min(0.0));
    let mut positions = packed_left.iter().zip(packed_right).map(|(left, right)| (left + right) / 2.0).collect_vec();

    for _ in 0..RELAXATIONS {
        for &index in &order {
            let column = &columns[index];
            let wishes = column.wishes.iter().map(|(relation, pull)| (reach(&positions, relation), *pull));
            let wanted = weighted_median(wishes.collect()).unwrap_or(positions[index]);
            positions[index] = wanted.min(rightmost(&positions, column)).max(leftmost(&positions, column));
        }
        order.reverse();
    }
    positions
}

fn weighted_median(mut values: Vec<(f32, f32)>) -> Option<f32> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = values.iter().map(|value| value.1).sum::<f32>() / 2.0;
    let past_half = |&(_, weight): &(f32, f32)| {
        left -= weight;
        left <= 0.0
    };
    values.into_iter().find(past_half).map(|(value, _)| value)
}
