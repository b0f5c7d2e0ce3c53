//! A hierarchy that shows a whole network in a few boxes: some landmarks, and the stretches between them.
//!
//! ```text
//! input → Transpose → [conv1 … block7] → Resize → [block8 … logits] → output
//! ```

use foldhash::HashSet;
use itertools::Itertools;

use super::{BranchKind, Hierarchy, Housekeeping, ROOT};
use crate::engine::{
    driver::Run,
    ir::{BodyId, DType, NodeId, ancestors, runtime_names, sorted_in},
};

/// What a stretch takes or leaves as a whole: one node, or the members of one cluster.
struct Unit {
    nodes: Vec<NodeId>,
    /// How many tensors are made up to here, and read after here.
    crossing: usize,
    is_landmark: bool,
}

impl Hierarchy {
    /// For the result of a run. The inputs, the outputs and the `landmarks` stay in sight, and the other nodes go into
    /// about `stretches` boxes.
    pub fn overview(run: &Run, body: Option<BodyId>, landmarks: &HashSet<NodeId>, stretches: usize) -> Self {
        let graph = &run.cursor.graph;
        let mut tree = Self::empty(graph);
        let units = units(run, body, landmarks);
        let share = units.len().div_ceil(stretches.max(1));
        for between in units.chunk_by(|a, b| a.is_landmark == b.is_landmark) {
            let mut rest = between;
            while !rest.is_empty() {
                let (stretch, later) = rest.split_at(length_of_stretch(rest, share));
                let nodes = stretch.iter().flat_map(|unit| unit.nodes.iter().copied()).collect_vec();
                let branch = if stretch[0].is_landmark {
                    ROOT
                } else {
                    tree.add(title(run, &nodes).into(), BranchKind::Block, ROOT)
                };
                for id in nodes {
                    tree.by_node[id.index()] = Some(branch as u32);
                }
                rest = later;
            }
        }
        // Weights go with their readers, and what is gone or unneeded is set aside.
        let members = run.clustering().all.iter().flat_map(|cluster| cluster.members.iter().copied());
        let mut waiting = sorted_in(graph, body)
            .order
            .into_iter()
            .chain(members)
            .filter(|&id| tree.known_branch(id).is_some())
            .collect_vec();
        while let Some(id) = waiting.pop() {
            for input in graph[id].data_inputs() {
                if tree.known_branch(input.node).is_none() {
                    tree.by_node[input.node.index()] = tree.by_node[id.index()];
                    waiting.push(input.node);
                }
            }
        }
        let aside = tree.branch_for(Some(Housekeeping::Unneeded), "") as u32;
        for branch in &mut tree.by_node {
            branch.get_or_insert(aside);
        }
        tree
    }
}

/// About `share` units. The stretch ends where the fewest tensors cross, which is between two blocks of the network.
fn length_of_stretch(units: &[Unit], share: usize) -> usize {
    if units[0].is_landmark || 2 * units.len() <= 3 * share {
        return units.len();
    }
    let lengths = (3 * share).div_ceil(4)..=(5 * share / 4).max(1);
    lengths.min_by_key(|&length| (units[length - 1].crossing, length.abs_diff(share))).unwrap_or(share)
}

fn title(run: &Run, nodes: &[NodeId]) -> String {
    let graph = &run.cursor.graph;
    let own = nodes.iter().filter(|&&id| run.is_of_network(id) && graph.constant_behind(id).is_none());
    let mut layers = own.map(|&id| runtime_names::layer(&graph[id].name));
    match (layers.next(), layers.last()) {
        (Some(first), Some(last)) if first != last => format!("{first} … {last}"),
        (first, _) => first.unwrap_or("Inserted nodes").to_owned(),
    }
}

/// The needed nodes that depend on an input, each after those that it reads.
fn units(run: &Run, body: Option<BodyId>, landmarks: &HashSet<NodeId>) -> Vec<Unit> {
    let graph = &run.cursor.graph;
    let clustering = run.clustering();
    let order = sorted_in(graph, body).order;
    let is_input = |id: NodeId| match body {
        Some(_) => graph[id].is("_Arg") && run.cursor.shapes[id.output(0)].dtype != DType::RESOURCE,
        None => run.roles.inputs.contains(&id) || graph[id].op.name().starts_with("IteratorGetNext"),
    };
    let outputs = match body {
        Some(_) => order.iter().copied().filter(|&id| graph[id].is("_Retval")).collect_vec(),
        None => run.roles.fetches.iter().filter_map(|&id| graph.present_or_replacement(id)).collect_vec(),
    };
    let is_needed = ancestors(graph, outputs.iter().copied());
    let has_input = order.iter().any(|&id| is_needed[id.index()] && is_input(id));
    let mut varies = vec![false; graph.id_bound()];
    let mut spine = Vec::new();
    for id in order.into_iter().filter(|id| is_needed[id.index()]) {
        varies[id.index()] =
            !has_input || is_input(id) || graph[id].data_inputs().iter().any(|input| varies[input.node.index()]);
        if varies[id.index()] {
            spine.push(id);
        }
    }

    // A graph may have hundreds of inputs or outputs, which are then no landmarks.
    const MOST_ENDS: usize = 4;
    let inputs = spine.iter().copied().filter(|&id| is_input(id)).collect_vec();
    let ends: HashSet<_> = [inputs, outputs].into_iter().filter(|ends| ends.len() <= MOST_ENDS).flatten().collect();

    let mut unread = vec![0usize; graph.id_bound()];
    for input in spine.iter().flat_map(|&id| graph[id].data_inputs()) {
        unread[input.node.index()] += 1;
    }
    let mut seen_clusters = HashSet::default();
    let mut crossing = 0usize;
    let mut units = Vec::new();
    for id in spine {
        for input in graph[id].data_inputs().iter().filter(|input| varies[input.node.index()]) {
            unread[input.node.index()] -= 1;
            if unread[input.node.index()] == 0 {
                crossing = crossing.saturating_sub(1);
            }
        }
        crossing += usize::from(unread[id.index()] > 0);
        let nodes = match clustering.replaced_by(id).or(clustering.holding(id)) {
            Some(cluster) if !seen_clusters.insert(cluster) => continue,
            Some(cluster) => clustering.all[cluster].members.iter().copied().chain([id]).collect(),
            None => vec![id],
        };
        let is_landmark = ends.contains(&id) || nodes.iter().any(|id| landmarks.contains(id));
        units.push(Unit { nodes, crossing, is_landmark });
    }
    units
}
