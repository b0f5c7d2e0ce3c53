//! The bytes of a tensor whose shape is partly unknown, for weighing one cost against another.

use std::fmt;

use crate::{
    base::words,
    engine::{
        infer::{Shapes, State, Tensor, View, fact::merge_preferring, infer},
        ir::{Model, Output, Roles, Shape, shape::UNKNOWN},
    },
};

/// What an unknown size counts as on the first axis.
pub const ASSUMED_BATCH: i64 = 8;
/// What an unknown size counts as on any other axis.
pub const ASSUMED_SIZE: i64 = 224;

pub const DISCLAIMER: &str = "Bytes moved are a cost model, not a measured speed-up.";

/// What to say beside a figure that rests on assumed sizes.
pub fn assumption() -> String {
    format!("an unknown batch counts as {ASSUMED_BATCH} and any other unknown size as {ASSUMED_SIZE}")
}

/// A number of bytes, for which sizes may have been assumed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Estimate {
    pub bytes: u64,
    pub is_assumed: bool,
}

impl std::iter::Sum for Estimate {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            bytes: a.bytes.saturating_add(b.bytes),
            is_assumed: a.is_assumed || b.is_assumed,
        })
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_assumed { "≈ " } else { "" }, words::bytes(self.bytes))
    }
}

/// The shapes that follow once the unknown sizes of the feeds are assumed.
///
/// Assuming the sizes at each tensor instead would make a pool's output as large as its input.
pub struct AssumedShapes(Shapes);

impl AssumedShapes {
    pub fn new(model: &Model, State { graph, shapes }: &State, roles: &Roles) -> Self {
        let mut assumed_feeds = Vec::new();
        for id in &roles.feeds {
            let shape = &shapes[id.output(0)].shape;
            if shape.rank().is_some() && !shape.is_static() {
                assumed_feeds.push((id.output(0), with_assumed_sizes(shape)));
            }
        }
        if assumed_feeds.is_empty() {
            return Self(Shapes::default());
        }
        let mut roles = roles.clone();
        roles.feed_shapes.extend(assumed_feeds);
        Self(infer(model, graph, &roles, View::Declared).shapes)
    }

    /// `rank` is what a consumer requires. It is used if the tensor's own rank is unknown.
    pub fn size(&self, shapes: &Shapes, output: Output, rank: usize) -> Estimate {
        let known = &shapes[output];
        let from_feeds = merge_preferring(&known.shape, &self.0[output].shape);
        let shape = with_assumed_sizes(&merge_preferring(&from_feeds, &Shape::of_rank(rank)));
        Estimate { bytes: Tensor::new(known.dtype, shape).size().bytes, is_assumed: !known.shape.is_static() }
    }
}

fn with_assumed_sizes(shape: &Shape) -> Shape {
    let Some(dims) = shape.dims() else { return Shape::ANY };
    let sizes = dims.iter().enumerate().map(|(axis, &size)| match (axis, size) {
        (0, UNKNOWN) => ASSUMED_BATCH,
        (_, UNKNOWN) => ASSUMED_SIZE,
        _ => size,
    });
    sizes.collect()
}
