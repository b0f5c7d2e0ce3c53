//! Finds out which unknown batch sizes are the same.
//!
//! Grappler gives each unknown size a symbol, and TF-TRT compares those. The shape inference here has no symbols. So it
//! runs a second time, with an unlikely number for each feed's unknown batch. An output has the same unknown batch as
//! an input if their first sizes come out equal in that *probe* too.

use std::iter;

use foldhash::HashMap;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::batch::{SHAPE_VIEW, broadcasts};
use crate::engine::{
    infer::{Shapes, infer},
    ir::{Graph, NodeId, Output, Roles, Shape, shape::UNKNOWN},
    passes::pass::Job,
};

/// A large prime, which no other size is likely to equal by chance.
const PROBE_BATCH: i64 = 7919;

/// For each tensor whose first dimension is unknown, the node where that unknown first appears.
pub fn unknown_batch_origins(job: Job, graph: &Graph, shapes: &Shapes, order: &[NodeId]) -> HashMap<Output, NodeId> {
    let probed_shapes = probe(job, graph, shapes);
    let agree_in_probe = |a: Output, b: Output| match &probed_shapes {
        Some(probed) => probed[a].shape.dim(0) == probed[b].shape.dim(0),
        None => true,
    };

    let mut origins: HashMap<Output, NodeId> = HashMap::default();
    // The origins whose unknowns some op needs to be equal.
    let mut equal_origins = UnionFind::new(graph.id_bound());
    for &id in order {
        let node = &graph[id];
        let inputs = if forgets_batch(graph, job.roles, id) { &[] } else { node.data_inputs() };
        for port in 0..shapes.outputs(id).len() {
            let output = id.output(port);
            if !has_unknown_batch(&shapes[output].shape) {
                continue;
            }
            let alike = inputs.iter().filter(|&&input| agree_in_probe(input, output));
            let input_origins = alike.filter_map(|input| origins.get(input).copied()).collect_vec();
            let are_equal = input_origins.iter().map(|origin| equal_origins.find(origin.index())).all_equal();
            // Either of two batches that broadcast may be 1, and a `Merge` passes on either. Any other op needs its
            // inputs' batches to be equal.
            if let Some(&first) = input_origins.first()
                && (are_equal || !(broadcasts(node) || node.op.is_merge()))
            {
                for other in &input_origins {
                    equal_origins.union(first.index(), other.index());
                }
                origins.insert(output, first);
            } else {
                origins.insert(output, id);
            }
        }
    }

    // The earliest node of each set of equal origins stands for the whole set.
    let mut earliest = HashMap::default();
    for &id in order {
        earliest.entry(equal_origins.find(id.index())).or_insert(id);
    }
    for origin in origins.values_mut() {
        *origin = earliest[&equal_origins.find(origin.index())];
    }
    origins
}

fn has_unknown_batch(shape: &Shape) -> bool {
    shape.dims().is_some_and(|dims| dims.first() == Some(&UNKNOWN))
}

/// The shapes with [`PROBE_BATCH`] for each feed's unknown batch. `None` if no feed has one.
fn probe(job: Job, graph: &Graph, shapes: &Shapes) -> Option<Shapes> {
    let mut roles = job.roles.clone();
    for id in &job.roles.inputs {
        let feed = id.output(0);
        if let Some([UNKNOWN, example @ ..]) = shapes[feed].shape.dims() {
            roles.feed_shapes.insert(feed, iter::once(PROBE_BATCH).chain(example.iter().copied()).collect());
        }
    }
    if roles.feed_shapes == job.roles.feed_shapes {
        return None;
    }
    Some(infer(job.model, graph, &roles, SHAPE_VIEW).shapes)
}

/// Whether TensorFlow gives the node's output a new unknown, whichever unknown its input has.
fn forgets_batch(graph: &Graph, roles: &Roles, id: NodeId) -> bool {
    let node = &graph[id];
    let is_computed = |input: Output| graph.constant_behind(input.node).is_none();
    let is_reshape_to_computed_shape = node.is("Reshape") && node.input(1).is_some_and(is_computed);
    node.is("StridedSlice") || is_reshape_to_computed_shape || roles.is_fed(id)
}
