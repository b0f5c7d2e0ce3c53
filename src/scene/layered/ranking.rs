//! Gives each vertex a layer.

use itertools::Itertools;
use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use super::{Hop, Pin, Vertex};

/// Every hop goes to a later layer, but for those that close a cycle: they go to an earlier one.
pub fn layers(vertices: &[Vertex], hops: &[Hop]) -> Vec<usize> {
    let count = vertices.len();
    let mut graph = DiGraph::<(), (), usize>::with_capacity(count, hops.len());
    for _ in vertices {
        graph.add_node(());
    }
    graph.extend_with_edges(hops.iter().map(|hop| (hop.from.vertex, hop.to.vertex)));
    let mut order = Vec::with_capacity(count);
    for mut cycle in kosaraju_scc(&graph).into_iter().rev() {
        cycle.sort();
        order.extend(cycle.into_iter().map(|vertex| vertex.index()));
    }
    let mut position = vec![0; count];
    order.iter().enumerate().for_each(|(index, &vertex)| position[vertex] = index);
    let (mut above, mut below) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for (from, to) in hops.iter().map(|hop| (hop.from.vertex, hop.to.vertex)) {
        let (upper, lower) = if position[from] < position[to] { (from, to) } else { (to, from) };
        below[upper].push(lower);
        above[lower].push(upper);
    }

    let first_free = usize::from(vertices.iter().any(|vertex| vertex.pin == Pin::Top));
    let mut layers = vec![0; count];
    // A side branch, such as a variable and its read, depends on nothing else.
    let mut is_side_branch = vec![false; count];
    for &vertex in order.iter().filter(|&&vertex| vertices[vertex].pin != Pin::Top) {
        layers[vertex] = above[vertex].iter().map(|&upper| layers[upper] + 1).fold(first_free, usize::max);
        is_side_branch[vertex] = above[vertex].iter().all(|&upper| is_side_branch[upper]);
    }
    let free = || (0..count).filter(|&vertex| vertices[vertex].pin == Pin::Free);
    let last = free().map(|vertex| layers[vertex] + 1).max().unwrap_or(1);
    (0..count).filter(|&vertex| vertices[vertex].pin == Pin::Bottom).for_each(|vertex| layers[vertex] = last);

    // Moving these down to their consumers shortens more edges than it lengthens.
    for &vertex in order.iter().rev().filter(|&&vertex| vertices[vertex].pin == Pin::Free) {
        if is_side_branch[vertex] || below[vertex].len() > above[vertex].len() {
            layers[vertex] = below[vertex].iter().map(|&lower| layers[lower] - 1).min().unwrap_or(layers[vertex]);
        }
    }
    layers
}

/// The hops of the downward path with the greatest pull.
pub fn spine(layers: &[usize], hops: &[Hop]) -> Vec<usize> {
    // By vertex: the best path that ends there, as its pull and its last hop.
    let mut best: Vec<(f32, Option<usize>)> = vec![(0.0, None); layers.len()];
    let downward = hops.iter().enumerate().filter(|(_, hop)| layers[hop.from.vertex] < layers[hop.to.vertex]);
    for (index, hop) in downward.sorted_by_key(|(_, hop)| layers[hop.from.vertex]) {
        let pull = best[hop.from.vertex].0 + hop.pull;
        if pull > best[hop.to.vertex].0 {
            best[hop.to.vertex] = (pull, Some(index));
        }
    }
    let last = best.iter().max_by(|a, b| a.0.total_cmp(&b.0)).and_then(|&(_, hop)| hop);
    std::iter::successors(last, |&hop| best[hops[hop].from.vertex].1).collect()
}
