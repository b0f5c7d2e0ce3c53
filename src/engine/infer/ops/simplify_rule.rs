//! What the pass `simplify` knows of an op.

/// An op whose output channels are each linear in their own part of input 1, the weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weighted {
    /// Of this rank. The last axis of the filter has the output channels.
    Convolution(usize),
    /// The last two axes of the filter together have the output channels.
    Depthwise,
    /// The last axis but one has the output channels.
    TransposedConvolution,
    /// The columns of the weights are the output channels, or their rows if the attribute `transposed` is true.
    Product { transposed: &'static str },
}

impl Weighted {
    /// Of the result. `None` if it follows from the inputs.
    pub fn rank(self) -> Option<usize> {
        match self {
            Self::Convolution(rank) => Some(rank),
            Self::Depthwise | Self::TransposedConvolution => Some(4),
            Self::Product { .. } => None,
        }
    }
}

/// When an op gives just what it gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Neutral {
    /// If its right operand has this value throughout, and broadcasts to no larger shape.
    Operand {
        value: i8,
        on_either_side: bool,
    },
    /// If input 1, which has no say in the shape otherwise, has this value throughout.
    Argument {
        value: i8,
    },
    SameDtype,
}
