//! Gives each vertex a layer.

use itertools::Itertools;
use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use super::{Hop, Pin, Vertex};

/// Every hop goes to a later layer, except that a hop that closes a cycle goes to an earlier layer.
pub fn layers(vertices: &[Vertex], hops: &[Hop]) -> Vec<usize> {
    let count = vertices.len();
    let order = flow_order(count, hops);
    let Neighbours { above, below } = Neighbours::new(&order, hops);

    // Each vertex starts as high as it can be.
    let first_free_layer = usize::from(vertices.iter().any(|vertex| vertex.pin == Pin::Top));
    let mut layers = vec![0; count];
    // A side branch, such as a variable and its read, depends on nothing else.
    let mut is_side_branch = vec![false; count];
    for &vertex in order.iter().filter(|&&vertex| vertices[vertex].pin != Pin::Top) {
        layers[vertex] = above[vertex].iter().map(|&upper| layers[upper] + 1).fold(first_free_layer, usize::max);
        is_side_branch[vertex] = above[vertex].iter().all(|&upper| is_side_branch[upper]);
    }
    let pinned = |pin: Pin| vertices.iter().positions(move |vertex| vertex.pin == pin);
    let bottom_layer = pinned(Pin::Free).map(|vertex| layers[vertex] + 1).max().unwrap_or(1);
    for vertex in pinned(Pin::Bottom) {
        layers[vertex] = bottom_layer;
    }

    // A vertex moves down to its consumers if that shortens more edges than it lengthens.
    for &vertex in order.iter().rev().filter(|&&vertex| vertices[vertex].pin == Pin::Free) {
        if is_side_branch[vertex] || below[vertex].len() > above[vertex].len() {
            layers[vertex] = below[vertex].iter().map(|&lower| layers[lower] - 1).min().unwrap_or(layers[vertex]);
        }
    }
    layers
}

/// A topological order, in which the vertices of a cycle stand together by their indices.
fn flow_order(count: usize, hops: &[Hop]) -> Vec<usize> {
    let mut graph = DiGraph::<(), (), usize>::with_capacity(count, hops.len());
    for _ in 0..count {
        graph.add_node(());
    }
    graph.extend_with_edges(hops.iter().map(|hop| (hop.from.vertex, hop.to.vertex)));
    let mut order = Vec::with_capacity(count);
    for mut component in kosaraju_scc(&graph).into_iter().rev() {
        component.sort();
        order.extend(component.into_iter().map(|vertex| vertex.index()));
    }
    order
}

/// By vertex: its neighbours that come earlier in the order, and those that come later.
struct Neighbours {
    above: Vec<Vec<usize>>,
    below: Vec<Vec<usize>>,
}

impl Neighbours {
    fn new(order: &[usize], hops: &[Hop]) -> Self {
        let mut positions = vec![0; order.len()];
        for (position, &vertex) in order.iter().enumerate() {
            positions[vertex] = position;
        }
        let mut above = vec![Vec::new(); order.len()];
        let mut below = vec![Vec::new(); order.len()];
        for hop in hops {
            let (from, to) = (hop.from.vertex, hop.to.vertex);
            let (upper, lower) = if positions[from] < positions[to] { (from, to) } else { (to, from) };
            below[upper].push(lower);
            above[lower].push(upper);
        }
        Self { above, below }
    }
}

#[derive(Clone, Copy, Default)]
struct PathEnd {
    weight: f32,
    last_hop: Option<usize>,
}

/// The hops of the downward path with the greatest weight.
pub fn main_path(layers: &[usize], hops: &[Hop]) -> Vec<usize> {
    // By vertex: the heaviest path that ends there.
    let mut best = vec![PathEnd::default(); layers.len()];
    let downward = hops.iter().enumerate().filter(|(_, hop)| layers[hop.from.vertex] < layers[hop.to.vertex]);
    for (index, hop) in downward.sorted_by_key(|(_, hop)| layers[hop.from.vertex]) {
        let weight = best[hop.from.vertex].weight + hop.weight;
        if weight > best[hop.to.vertex].weight {
            best[hop.to.vertex] = PathEnd { weight, last_hop: Some(index) };
        }
    }
    let last_hop = best.iter().max_by(|a, b| a.weight.total_cmp(&b.weight)).and_then(|end| end.last_hop);
    std::iter::successors(last_hop, |&hop| best[hops[hop].from.vertex].last_hop).collect()
}
