//! Topological orders. The edge from a `NextIteration` back to its `Merge` closes a loop, and is no cycle.

use std::{cmp::Reverse, collections::BinaryHeap, iter};

use itertools::Itertools;
use smallvec::SmallVec;

use super::{BodyId, Graph, NodeId, Output};

pub struct Sorted {
    /// Every node, each after its inputs as far as cycles allow.
    pub order: Vec<NodeId>,
    /// The first cycle met, in the direction of the data.
    pub cycle: Option<Vec<NodeId>>,
}

impl Graph {
    #[inline]
    pub fn is_back_edge(&self, from: NodeId, to: NodeId) -> bool {
        self[to].op.is_merge() && self[from].op.is_next_iteration()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Unseen,
    OnPath,
    Done,
}

/// Depth-first post-order, without recursion.
fn post_order<Neighbours: Iterator<Item = NodeId>>(
    graph: &Graph,
    roots: impl Iterator<Item = NodeId>,
    neighbours_of: impl Fn(NodeId) -> Neighbours,
) -> Sorted {
    let mut sorted = Sorted { order: Vec::with_capacity(graph.node_count()), cycle: None };
    let mut marks = vec![Mark::Unseen; graph.id_bound()];
    // Each node from the root on, with the neighbours that are still to come.
    let mut path = Vec::new();
    for root in roots {
        if marks[root.index()] != Mark::Unseen {
            continue;
        }
        // Most files list a node after its inputs, so there is mostly nothing to search.
        if neighbours_of(root).all(|next| marks[next.index()] == Mark::Done) {
            marks[root.index()] = Mark::Done;
            sorted.order.push(root);
            continue;
        }
        marks[root.index()] = Mark::OnPath;
        path.push((root, neighbours_of(root)));
        while let Some((node, neighbours)) = path.last_mut() {
            match neighbours.find(|next| marks[next.index()] != Mark::Done) {
                None => {
                    marks[node.index()] = Mark::Done;
                    sorted.order.push(*node);
                    path.pop();
                }
                Some(next) if marks[next.index()] == Mark::Unseen => {
                    marks[next.index()] = Mark::OnPath;
                    path.push((next, neighbours_of(next)));
                }
                Some(next) if sorted.cycle.is_none() => {
                    let rest = path.iter().rev().map(|&(id, _)| id).take_while(|&id| id != next);
                    sorted.cycle = Some(iter::once(next).chain(rest).collect());
                }
                Some(_) => {}
            }
        }
    }
    sorted
}

/// By node: whether it is among `nodes`, or one of `nodes` depends on it.
pub fn ancestors(graph: &Graph, nodes: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
    let mut is_ancestor = vec![false; graph.id_bound()];
    for id in nodes {
        is_ancestor[id.index()] = true;
    }
    // A search from node to node would wait for memory at each one. A sweep by id reads them as they lie, and searches
    // only among the nodes that it has passed.
    let mut pending = Vec::new();
    for swept in graph.all_ids().rev() {
        if is_ancestor[swept.index()] {
            pending.push(swept);
        }
        while let Some(id) = pending.pop() {
            for input in graph[id].inputs() {
                let is_new = !std::mem::replace(&mut is_ancestor[input.node.index()], true);
                if is_new && input.node > swept {
                    pending.push(input.node);
                }
            }
        }
    }
    is_ancestor
}

/// These nodes, and every node on a path from one of them to another, sorted by id.
pub fn between(graph: &Graph, ends: &[NodeId]) -> Vec<NodeId> {
    let mut is_unvisited_ancestor = ancestors(graph, ends.iter().copied());
    let mut waiting = ends.to_vec();
    let mut found = Vec::new();
    while let Some(id) = waiting.pop() {
        if std::mem::take(&mut is_unvisited_ancestor[id.index()]) {
            found.push(id);
            waiting.extend(graph.readers(id).iter().map(|reader| reader.node));
        }
    }
    found.sort();
    found
}

/// File order, with any input that comes too late moved up.
pub fn sorted_near_file_order(graph: &Graph) -> Sorted {
    sorted_in(graph, None)
}

/// [`sorted_near_file_order`], of a function or of the main graph.
pub fn sorted_in(graph: &Graph, body: Option<BodyId>) -> Sorted {
    post_order(graph, graph.ids_in(body), |id| {
        let may_close_loop = graph[id].op.is_merge();
        let producers = graph[id].inputs().iter().map(|input| input.node);
        producers
            .filter(move |&producer| graph.contains(producer) && !(may_close_loop && graph.is_back_edge(producer, id)))
    })
}

/// Reverse post-order of a search down from the nodes without inputs, taken last to first.
pub fn sorted_like_grappler(graph: &Graph) -> Vec<NodeId> {
    let roots = graph.ids().rev().filter(|&id| graph[id].inputs().is_empty());
    let mut sorted = post_order(graph, roots.chain(graph.ids()), |id| {
        graph.readers(id).iter().map(|reader| reader.node).filter(move |&reader| !graph.is_back_edge(id, reader))
    });
    sorted.order.reverse();
    sorted.order
}

/// Post-order of a search down from the nodes without inputs, by descending name. It follows a loop's back edge too.
pub fn sorted_like_tensorrt(graph: &Graph) -> Vec<NodeId> {
    let by_name = graph.ids().sorted_unstable_by(|&a, &b| graph[b].name.cmp(&graph[a].name)).collect_vec();
    let mut successors = vec![SmallVec::<[NodeId; 4]>::new(); graph.id_bound()];
    for &id in &by_name {
        for input in graph[id].inputs() {
            successors[input.node.index()].push(id);
        }
    }
    let roots = by_name.iter().copied().filter(|&id| graph[id].inputs().is_empty());
    post_order(graph, roots.chain(graph.ids()), |id| successors[id.index()].iter().copied()).order
}

/// Takes, again and again, the earliest node in the file whose inputs have all been taken. Cycles are left out.
pub fn sorted_earliest_first(graph: &Graph) -> Vec<NodeId> {
    let ids: Vec<_> = graph.ids().collect();
    let mut positions = vec![0; graph.id_bound()];
    let mut inputs_left = vec![0; graph.id_bound()];
    let mut ready = BinaryHeap::new();
    for (position, &id) in ids.iter().enumerate() {
        positions[id.index()] = position;
        inputs_left[id.index()] = graph[id].inputs().iter().filter(|input| !graph.is_back_edge(input.node, id)).count();
        if inputs_left[id.index()] == 0 {
            ready.push(Reverse(position));
        }
    }

    let mut order = Vec::with_capacity(ids.len());
    while let Some(Reverse(position)) = ready.pop() {
        let id = ids[position];
        order.push(id);
        for reader in graph.readers(id).iter().map(|input| input.node) {
            if graph.is_back_edge(id, reader) {
                continue;
            }
            inputs_left[reader.index()] -= 1;
            if inputs_left[reader.index()] == 0 {
                ready.push(Reverse(positions[reader.index()]));
            }
        }
    }
    order
}

/// By node: how many loops it is in. An `Enter` and an `Exit` are inside their loop.
pub fn loop_depths(graph: &Graph, order: &[NodeId]) -> Vec<u32> {
    let mut depths = vec![0u32; graph.id_bound()];
    for &id in order {
        let depth_of_edge = |input: &Output| {
            let depth = depths[input.node.index()];
            if graph[input.node].op.is_exit() { depth.saturating_sub(1) } else { depth }
        };
        let deepest = graph[id].inputs().iter().map(depth_of_edge).max().unwrap_or(0);
        depths[id.index()] = if graph[id].op.is_enter() { deepest + 1 } else { deepest };
    }
    depths
}
