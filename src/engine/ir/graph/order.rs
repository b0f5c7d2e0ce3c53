//! Topological orders. The edge from a `NextIteration` back to its `Merge` closes a loop, and is no cycle.

use std::{cmp::Reverse, collections::BinaryHeap};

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

/// Depth-first post-order. `neighbour(node, i)` is a node's i-th neighbour: `None` past the last, `Some(None)` to skip.
fn post_order(
    graph: &Graph,
    roots: impl Iterator<Item = NodeId>,
    neighbour: impl Fn(NodeId, usize) -> Option<Option<NodeId>>,
) -> Sorted {
    let mut sorted = Sorted { order: Vec::with_capacity(graph.node_count()), cycle: None };
    let mut marks = vec![Mark::Unseen; graph.id_bound()];
    let mut path = Vec::new();
    for root in roots {
        if marks[root.index()] == Mark::Unseen {
            marks[root.index()] = Mark::OnPath;
            path.push((root, 0));
        }
        while let Some((node, visited)) = path.last_mut() {
            *visited += 1;
            match neighbour(*node, *visited - 1) {
                None => {
                    marks[node.index()] = Mark::Done;
                    sorted.order.push(*node);
                    path.pop();
                }
                Some(Some(next)) if marks[next.index()] == Mark::Unseen => {
                    marks[next.index()] = Mark::OnPath;
                    path.push((next, 0));
                }
                Some(Some(next)) if marks[next.index()] == Mark::OnPath && sorted.cycle.is_none() => {
                    let inner = path.iter().rev().map(|&(id, _)| id).take_while(|&id| id != next);
                    sorted.cycle = Some([next].into_iter().chain(inner).collect());
                }
                Some(_) => {}
            }
        }
    }
    sorted
}

/// By node: whether it is one of these, or one of them depends on it.
pub fn ancestors(graph: &Graph, nodes: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
    let (mut found, mut waiting) = (vec![false; graph.id_bound()], nodes.into_iter().collect_vec());
    while let Some(id) = waiting.pop() {
        if !std::mem::replace(&mut found[id.index()], true) {
            waiting.extend(graph[id].inputs().iter().map(|input| input.node));
        }
    }
    found
}

/// File order, with any input that comes too late moved up.
pub fn sorted_near_file_order(graph: &Graph) -> Sorted {
    sorted_in(graph, None)
}

/// [`sorted_near_file_order`], of a function or of the graph proper.
pub fn sorted_in(graph: &Graph, body: Option<BodyId>) -> Sorted {
    post_order(graph, graph.ids_in(body), |node, index| {
        let producer = graph[node].inputs().get(index)?.node;
        Some((graph.contains(producer) && !graph.is_back_edge(producer, node)).then_some(producer))
    })
}

/// Reverse post-order of a walk down from the nodes without inputs, taken last to first.
pub fn sorted_like_grappler(graph: &Graph) -> Vec<NodeId> {
    let roots = graph.ids().rev().filter(|&id| graph[id].inputs().is_empty());
    let mut sorted = post_order(graph, roots.chain(graph.ids()), |node, index| {
        let reader = graph.readers(node).get(index)?.node;
        Some((!graph.is_back_edge(node, reader)).then_some(reader))
    });
    sorted.order.reverse();
    sorted.order
}

/// Post-order of a walk down from the nodes without inputs, by descending name. It follows a loop's back edge too.
pub fn sorted_like_tensorrt(graph: &Graph) -> Vec<NodeId> {
    let by_name = graph.ids().sorted_unstable_by(|&a, &b| graph[b].name.cmp(&graph[a].name)).collect_vec();
    let mut successors = vec![SmallVec::<[NodeId; 4]>::new(); graph.id_bound()];
    for &id in &by_name {
        graph[id].inputs().iter().for_each(|input| successors[input.node.index()].push(id));
    }
    let roots = by_name.iter().copied().filter(|&id| graph[id].inputs().is_empty());
    post_order(graph, roots.chain(graph.ids()), |node, index| successors[node.index()].get(index).copied().map(Some))
        .order
}

/// Takes, again and again, the earliest node in the file whose inputs have all been taken. Cycles are left out.
pub fn sorted_earliest_first(graph: &Graph) -> Vec<NodeId> {
    let ids: Vec<_> = graph.ids().collect();
    let (mut positions, mut waiting) = (vec![0; graph.id_bound()], vec![0; graph.id_bound()]);
    for (position, &id) in ids.iter().enumerate() {
        positions[id.index()] = position;
        waiting[id.index()] = graph[id].inputs().iter().filter(|input| !graph.is_back_edge(input.node, id)).count();
    }
    let mut ready: BinaryHeap<_> =
        (0..ids.len()).filter(|&position| waiting[ids[position].index()] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(ids.len());
    while let Some(Reverse(position)) = ready.pop() {
        order.push(ids[position]);
        for reader in
            graph.readers(ids[position]).iter().filter(|reader| !graph.is_back_edge(ids[position], reader.node))
        {
            waiting[reader.node.index()] -= 1;
            ready.extend((waiting[reader.node.index()] == 0).then_some(Reverse(positions[reader.node.index()])));
        }
    }
    order
}

/// By node, how many loops it is in. An `Enter` and an `Exit` are inside their loop.
pub fn loop_depths(graph: &Graph, order: &[NodeId]) -> Vec<u32> {
    let mut depths = vec![0u32; graph.id_bound()];
    for &id in order {
        let after = |input: &Output| depths[input.node.index()].saturating_sub(graph[input.node].op.is_exit().into());
        depths[id.index()] =
            graph[id].inputs().iter().map(after).max().unwrap_or(0) + u32::from(graph[id].op.is_enter());
    }
    depths
}
