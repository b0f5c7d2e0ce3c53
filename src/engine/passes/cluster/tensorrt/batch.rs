//! The batch size of each node. With an implicit batch, all members of an engine must have the same.

use std::{fmt, ops::Range};

use foldhash::HashMap;
use itertools::Itertools;

use super::batch_origins::unknown_batch_origins;
use crate::engine::{
    infer::{Shapes, View},
    ir::{Graph, Node, NodeId, Output, Shape, shape::UNKNOWN},
    passes::pass::Job,
};

/// TF-TRT uses Grappler's shape inference, which knows more than TensorFlow's import does.
pub const SHAPE_VIEW: View = View::Grappler { trust_feeds: true };

/// With this attribute a user gives one node a maximum batch size of its own.
const MAX_BATCH_SIZE_ATTR: &str = "_tftrt_op_max_batch_size";

/// Whether TF-TRT counts the op among those that broadcast their inputs.
pub fn broadcasts(node: &Node) -> bool {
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

/// A static engine needs the rank, and every size after the first.
pub fn is_known_beyond_batch(shape: &Shape) -> bool {
    shape.dims().is_some_and(|dims| !dims.iter().skip(1).contains(&UNKNOWN))
}

/// The indices of the inputs that a node's batch can come from.
pub fn deciding_inputs(node: &Node) -> Range<usize> {
    let count = node.data_inputs().len();
    if broadcasts(node) {
        return 0..count;
    }
    // A transposed convolution has its image last.
    let index = if matches!(node.op.name(), "Conv2DBackpropInput" | "Conv3DBackpropInputV2") { 2 } else { 0 };
    if index < count { index..index + 1 } else { 0..0 }
}

/// Why a node has no batch. The text completes "…, because …".
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum NoBatch {
    #[error("the rank of its input is not known")]
    UnknownRank,
    #[error("the input that gives its batch has a rank below 2")]
    LowRank,
    #[error("one input has a known batch, and another an unknown one")]
    KnownAndUnknown,
}

/// The input whose first dimension is the node's batch. TF-TRT calls its shape the node's *leading shape*.
///
/// Broadcasting aligns the last axes, so only the inputs of the highest rank have a batch. Among those, a batch of 1
/// gives way to any other.
pub fn leading_input(node: &Node, shapes: &Shapes) -> Result<Output, NoBatch> {
    let mut inputs = node.data_inputs()[deciding_inputs(node)].iter().copied();
    let rank = |input: Output| shapes[input].shape.rank();
    let batch = |input: Output| shapes[input].shape.dim(0);
    if inputs.clone().any(|input| rank(input).is_none()) {
        return Err(NoBatch::UnknownRank);
    }
    // `max_by_key` returns the last of equals, and the first is wanted.
    let largest = inputs.clone().rev().max_by_key(|&input| (rank(input), batch(input))).ok_or(NoBatch::UnknownRank)?;
    if matches!(rank(largest), Some(0 | 1)) {
        return Err(NoBatch::LowRank);
    }
    match inputs.find(|&input| rank(input) == rank(largest) && batch(input) == UNKNOWN) {
        None => Ok(largest),
        Some(_) if batch(largest) > 1 => Err(NoBatch::KnownAndUnknown),
        Some(unknown) => Ok(unknown),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum BatchSize {
    Known(i64),
    /// Whatever the first dimension of this node's output turns out to be.
    Like(NodeId),
}

/// The batch of a node or of a segment. A part that is `None` goes with any other.
#[derive(Clone, Copy, Debug, Default)]
pub struct Batch {
    size: Option<BatchSize>,
    pub maximum: Option<i64>,
}

impl Batch {
    fn of_node(node: &Node, shapes: &Shapes, origins: &HashMap<Output, NodeId>) -> Self {
        let Ok(input) = leading_input(node, shapes) else { return Self::default() };
        let own_maximum = node.int_attr(MAX_BATCH_SIZE_ATTR);
        match shapes[input].shape.dim(0) {
            UNKNOWN => {
                let origin = origins.get(&input).copied().unwrap_or(input.node);
                Self { size: Some(BatchSize::Like(origin)), maximum: own_maximum }
            }
            size => Self { size: Some(BatchSize::Known(size)), maximum: Some(own_maximum.unwrap_or(size)) },
        }
    }

    /// The batch of a segment that holds both. `None` if the two differ.
    pub fn shared_with(self, other: Self) -> Option<Self> {
        fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
            a.is_some() && b.is_some() && a != b
        }
        if differ(self.size, other.size) || differ(self.maximum, other.maximum) {
            return None;
        }
        Some(Self { size: self.size.or(other.size), maximum: self.maximum.or(other.maximum) })
    }

    pub fn spell(self, graph: &Graph) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            match self.size {
                Some(BatchSize::Known(size)) => write!(f, "a batch of {size}")?,
                Some(BatchSize::Like(id)) => write!(f, "the unknown batch of `{}`", graph[id].name)?,
                None => f.write_str("any batch")?,
            }
            if let Some(maximum) = self.maximum
                && self.size != Some(BatchSize::Known(maximum))
            {
                write!(f, " (at most {maximum})")?;
            }
            Ok(())
        })
    }

    /// The node where an unknown batch first appears.
    pub fn origin(self) -> Option<NodeId> {
        match self.size {
            Some(BatchSize::Like(id)) => Some(id),
            _ => None,
        }
    }
}

/// The batch of each node in `order`, which has each node after its inputs.
pub fn batches(job: Job, graph: &Graph, shapes: &Shapes, order: &[NodeId]) -> Vec<Batch> {
    let origins = unknown_batch_origins(job, graph, shapes, order);
    order.iter().map(|&id| Batch::of_node(&graph[id], shapes, &origins)).collect()
}
