//! The ways in which the shapes of a node's inputs can be wrong for its op.

use crate::engine::ir::Shape;

/// TensorFlow would refuse a node with one of these. The wording completes "in `node`, …".
#[derive(Clone, Debug, thiserror::Error)]
pub enum ShapeConflict {
    #[error("input {input} is {shape}, and must have rank {rank}")]
    WrongRank { input: usize, shape: Shape, rank: usize },
    #[error("there is no axis {axis} at rank {rank}")]
    NoSuchAxis { axis: i64, rank: usize },
    #[error("the sizes {0} and {1} must be equal")]
    UnequalSizes(i64, i64),
    #[error("the shapes {0} and {1} must be equal")]
    UnequalShapes(Shape, Shape),
    #[error("the shapes {0} and {1} do not broadcast")]
    CannotBroadcast(Shape, Shape),
    #[error("{from} cannot be reshaped to {to}")]
    CannotReshape { from: Shape, to: Shape },
    #[error("a window of {window} does not fit in {size}")]
    WindowTooLarge { window: i64, size: i64 },
    #[error("the input has {input} channels, and the filter takes {filter}")]
    WrongChannels { input: i64, filter: i64 },
    #[error("{size} is not a multiple of {factor}")]
    NotAMultiple { size: i64, factor: i64 },
    #[error("{size} does not split into {parts} equal parts")]
    UnevenSplit { size: i64, parts: usize },
    #[error("{shape} has too few axes for its {bounds} bounds")]
    TooManyBounds { shape: Shape, bounds: usize },
}
