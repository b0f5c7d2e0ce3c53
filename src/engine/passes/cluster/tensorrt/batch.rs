//! Batch sizes. With an implicit batch, all members of an engine must have the same.

use std::fmt;

use foldhash::HashMap;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use crate::engine::{
    infer::{Shapes, View, infer},
    ir::{Graph, Node, NodeId, Output, Shape, shape::UNKNOWN},
    passes::pass::Job,
};

/// Grappler's, which knows more than TensorFlow's import does.
pub const VIEW: View = View::Grappler { trust_feeds: true };
const OWN_MAXIMUM: &str = "_tftrt_op_max_batch_size";

fn broadcasts(node: &Node) -> bool {
    matches!(
        node.op.name(),
        "Add"
            | "AddV2"
            | "Sub"
            | "Mul"
            | "Div"
            | "FloorDiv"
            | "RealDiv"
            | "Minimum"
            | "Maximum"
            | "Pow"
            | "BiasAdd"
            | "SquaredDifference"
            | "BatchMatMul"
            | "BatchMatMulV2"
    )
}

/// The input whose first dimension is the node's batch. The error completes "…, because …".
pub fn leading_input(node: &Node, shapes: &Shapes) -> Result<Output, &'static str> {
    let inputs = node.data_inputs();
    let deciding = match node.op.name() {
        _ if broadcasts(node) => inputs,
        "Conv2DBackpropInput" | "Conv3DBackpropInputV2" => inputs.get(2..3).unwrap_or_default(),
        _ => inputs.get(..1).unwrap_or_default(),
    };
    let shape = |input: &Output| &shapes[*input].shape;
    let rank = deciding
        .iter()
        .map(|input| shape(input).rank())
        .collect::<Option<Vec<_>>>()
        .and_then(|ranks| ranks.into_iter().max());
    match rank.ok_or("the rank of its input is not known")? {
        ..2 => Err("the input that gives its batch has a rank below 2"),
        rank => {
            let highest = deciding.iter().filter(|input| shape(input).rank() == Some(rank));
            let largest = highest.clone().rev().max_by_key(|input| shape(input).dim(0));
            match highest.into_iter().find(|input| shape(input).dim(0) == UNKNOWN) {
                Some(_) if largest.is_some_and(|input| shape(input).dim(0) > 1) => {
                    Err("one input has a known batch, and another an unknown one")
                }
                unknown => unknown.or(largest).copied().ok_or("it has no input"),
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Known(i64),
    /// Whatever the first dimension of this node's output turns out to be.
    Like(NodeId),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Batch {
    pub size: Option<Size>,
    pub maximum: Option<i64>,
}

impl Batch {
    /// `None` if they differ.
    pub fn shared_with(self, other: Self) -> Option<Self> {
        fn both<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<Option<T>> {
            (a.is_none() || b.is_none() || a == b).then(|| a.or(b))
        }
        Some(Self { size: both(self.size, other.size)?, maximum: both(self.maximum, other.maximum)? })
    }

    pub fn spell(self, graph: &Graph) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            match self.size {
                Some(Size::Known(size)) => write!(f, "a batch of {size}")?,
                Some(Size::Like(id)) => write!(f, "the unknown batch of `{}`", graph[id].name)?,
                None => f.write_str("any batch")?,
            }
            let own = self.maximum.filter(|&maximum| self.size != Some(Size::Known(maximum)));
            own.iter().try_for_each(|maximum| write!(f, " (at most {maximum})"))
        })
    }

    pub fn origin(self) -> Option<NodeId> {
        if let Some(Size::Like(id)) = self.size { Some(id) } else { None }
    }
}

/// By node. `order` has each after its inputs.
pub fn batches(job: Job, graph: &Graph, shapes: &Shapes, order: &[NodeId]) -> Vec<Batch> {
    let origins = origins(job, graph, shapes, order);
    let batch = |id: NodeId| {
        let size = leading_input(&graph[id], shapes).ok().map(|input| match shapes[input].shape.dim(0) {
            UNKNOWN => Size::Like(origins.get(&input).copied().unwrap_or(input.node)),
            size => Size::Known(size),
        });
        let known = if let Some(Size::Known(size)) = size { Some(size) } else { None };
        Batch { size, maximum: graph[id].int_attr(OWN_MAXIMUM).filter(|_| size.is_some()).or(known) }
    };
    graph.all_ids().map(batch).collect()
}

/// For each tensor whose first dimension is unknown, the node where that unknown first appears.
///
/// Grappler names its unknowns, and our inference does not. So it runs again with a size for the feeds' batches:
/// a tensor has the unknown of an input if both then come out the same.
fn origins(job: Job, graph: &Graph, shapes: &Shapes, order: &[NodeId]) -> HashMap<Output, NodeId> {
    const PROBE: i64 = 7919;
    let is_open = |tensor: &Output| shapes[*tensor].shape.dims().is_some_and(|dims| dims.first() == Some(&UNKNOWN));
    let mut roles = job.roles.clone();
    for feed in job.roles.inputs.iter().map(|id| id.output(0)).filter(is_open) {
        let rest = shapes[feed].shape.dims().unwrap_or_default().iter().skip(1).copied();
        roles.feed_shapes.insert(feed, [PROBE].into_iter().chain(rest).collect::<Shape>());
    }
    let probed = (roles.feed_shapes != job.roles.feed_shapes).then(|| infer(job.model, graph, &roles, VIEW).shapes);
    let probe = |tensor: Output| probed.as_ref().map(|probed| probed[tensor].shape.dim(0));

    let (mut origins, mut same) = (HashMap::<Output, NodeId>::default(), UnionFind::new(graph.id_bound()));
    for &id in order {
        let node = &graph[id];
        let is_computed = |index| node.input(index).is_some_and(|input| graph.constant_behind(input.node).is_none());
        // TensorFlow's shape functions for these forget which unknown they were given.
        let forgets = node.is("StridedSlice") || node.is("Reshape") && is_computed(1) || job.roles.is_fed(id);
        for output in (0..shapes.outputs(id).len()).map(|port| id.output(port)).filter(is_open) {
            let alike = node.data_inputs().iter().filter(|&&input| !forgets && probe(input) == probe(output));
            let sources = alike.filter_map(|input| origins.get(input).copied()).collect_vec();
            let agree = sources.iter().map(|source| same.find(source.index())).all_equal();
            // Either of two that broadcast may be 1. Other ops need theirs to be equal.
            let origin = sources.first().copied().filter(|_| agree || !broadcasts(node) && !node.op.is_merge());
            for (origin, source) in origin.iter().cartesian_product(&sources) {
                same.union(origin.index(), source.index());
            }
            origins.insert(output, origin.unwrap_or(id));
        }
    }
    // Of equal keys, the last one stays.
    let first: HashMap<_, _> = order.iter().rev().map(|&id| (same.find(id.index()), id)).collect();
    origins.values_mut().for_each(|origin| *origin = first[&same.find(origin.index())]);
    origins
}
