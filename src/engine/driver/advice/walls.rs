//! The groups of nodes that stand in a pass's way together, and the layers that they are in.

use foldhash::HashSet;
use itertools::Itertools;

use crate::{
    base::words,
    engine::{
        driver::{Run, backends::works},
        ir::{Model, NodeId, runtime_names},
        trace::{PassRecord, Weight},
    },
};

/// Whether a node computes something, and is neither an input nor the check that `fold` puts behind one.
pub fn is_models_own_op(run: &Run, id: NodeId) -> bool {
    let node = &run.cursor.graph[id];
    let checks_feed = node.is("EnsureShape") && node.input(0).is_some_and(|input| run.roles.is_fed(input.node));
    works(node) && !run.roles.is_fed(id) && !checks_feed
}

/// For the layout pass, these are its walls. For a backend, they are the rejected nodes that feed each other.
pub fn in_the_way_of(run: &Run, record: &PassRecord) -> Vec<Vec<NodeId>> {
    let mut walls = record.walls.iter().map(|wall| wall.blockers.clone()).collect_vec();
    let Some(findings) = &record.findings else { return walls };
    let graph = &run.cursor.graph;
    let costly = findings.rejections.iter().filter(|rejection| rejection.code.weight == Weight::Costly);
    let rejected = costly.flat_map(|rejection| rejection.nodes.iter().copied());
    let rejected = rejected.filter(|&id| is_models_own_op(run, id)).sorted().collect_vec();
    let mut unseen: HashSet<_> = rejected.iter().copied().collect();
    for start in rejected {
        if !unseen.remove(&start) {
            continue;
        }
        let mut wall = vec![start];
        let mut next = 0;
        while let Some(&id) = wall.get(next) {
            next += 1;
            let producers = graph[id].data_inputs().iter().map(|input| input.node);
            let neighbours = producers.chain(graph.data_readers(id).map(|reader| reader.node));
            wall.extend(neighbours.filter(|neighbour| unseen.remove(neighbour)));
        }
        wall.sort();
        walls.push(wall);
    }
    walls
}

/// In alphabetical order.
pub fn ops_of(run: &Run, nodes: &[NodeId]) -> Vec<String> {
    nodes.iter().map(|&id| run.cursor.graph[id].op.name()).sorted().dedup().map(str::to_owned).collect()
}

/// The Keras layer if the model has source lines, and else what the node's name suggests.
pub fn layer_of(model: &Model, run: &Run, id: NodeId) -> String {
    let known = run.source_of(model, id).and_then(|source| source.layer);
    known.unwrap_or_else(|| runtime_names::layer(&run.cursor.graph[id].name).to_owned())
}

/// `dense, dense_2 and 4 more`
pub fn layers_of(model: &Model, run: &Run, nodes: &[NodeId]) -> String {
    const MOST_NAMED: usize = 3;
    words::first_of(nodes.iter().map(|&id| layer_of(model, run, id)).unique(), MOST_NAMED)
}
