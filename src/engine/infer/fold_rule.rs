//! How an op is computed when its inputs are constants. This is data in the op table.
//!
//! The pass `fold` applies these rules to whole tensors. Shape inference applies some of them to the small tensors
//! that shapes are computed from.

use std::cmp::Ordering;

use crate::engine::ir::{
    Number,
    Number::{Int, Real},
};

#[derive(Clone, Copy, Debug)]
pub enum FoldRule {
    /// The op is not computed: its readers read its input instead.
    Identity,
    /// As `Identity`, with an input for each output.
    IdentityN,
    /// Each element becomes this number.
    FillLike(i64),
    /// Each element keeps its value, in another dtype.
    Cast,
    /// Of floats only.
    Relu,
    Unary(Unary),
    Binary(Binary),
    /// The result is true where the order of the two operands passes this test.
    Compare(fn(Ordering) -> bool),
    Reduce(Reduction),
    AddN,
    MatMul,
    /// Of integers only.
    Range,
    /// The condition is a scalar, a vector along the first axis, or of the result's shape.
    Select,
    /// All three inputs broadcast.
    SelectV2,
    Move(Movement),
    Split(Splitting),
}

/// For which operands shape inference computes an op. The pass `fold` is not limited by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InInference {
    Never,
    Integers,
    IntegersAndFloats,
}

/// An elementwise function of one operand. Booleans are the integers 0 and 1.
#[derive(Clone, Copy, Debug)]
pub struct Unary {
    /// The function gives `None` on overflow.
    on_int: Option<fn(i64) -> Option<i64>>,
    on_float: Option<fn(f64) -> f64>,
    in_inference: InInference,
}

impl Unary {
    pub const fn ints(on_int: fn(i64) -> Option<i64>) -> Self {
        Self { on_int: Some(on_int), on_float: None, in_inference: InInference::Integers }
    }

    pub const fn floats(on_float: fn(f64) -> f64) -> Self {
        Self { on_int: None, on_float: Some(on_float), in_inference: InInference::Never }
    }

    pub const fn and_floats(self, on_float: fn(f64) -> f64) -> Self {
        Self { on_float: Some(on_float), ..self }
    }

    pub const fn in_inference(self, in_inference: InInference) -> Self {
        Self { in_inference, ..self }
    }

    pub fn apply(&self, operand: Number) -> Option<Number> {
        match operand {
            Int(x) => self.on_int?(x).map(Int),
            Real(x) => Some(Real(self.on_float?(x))),
        }
    }

    /// [`Self::apply`], for the operands that shape inference computes with.
    pub fn infer(&self, operand: Number) -> Option<Number> {
        match (self.in_inference, operand) {
            (InInference::IntegersAndFloats, _) | (InInference::Integers, Int(_)) => self.apply(operand),
            _ => None,
        }
    }
}

/// An elementwise function of two operands. Booleans are the integers 0 and 1.
#[derive(Clone, Copy, Debug)]
pub struct Binary {
    /// The function gives `None` on overflow and on division by zero.
    on_ints: Option<fn(i64, i64) -> Option<i64>>,
    on_floats: Option<fn(f64, f64) -> f64>,
    in_inference: InInference,
    /// Whether the result is one of the operands, so that a tie between 0 and -0 has no certain result.
    picks_an_operand: bool,
}

impl Binary {
    pub const fn ints(on_ints: fn(i64, i64) -> Option<i64>) -> Self {
        Self { on_ints: Some(on_ints), on_floats: None, in_inference: InInference::Integers, picks_an_operand: false }
    }

    pub const fn floats(on_floats: fn(f64, f64) -> f64) -> Self {
        Self { on_ints: None, on_floats: Some(on_floats), in_inference: InInference::Never, picks_an_operand: false }
    }

    pub const fn and_floats(self, on_floats: fn(f64, f64) -> f64) -> Self {
        Self { on_floats: Some(on_floats), ..self }
    }

    pub const fn in_inference(self, in_inference: InInference) -> Self {
        Self { in_inference, ..self }
    }

    pub const fn picking_an_operand(self) -> Self {
        Self { picks_an_operand: true, ..self }
    }

    /// `None` also where TensorFlow's kernels disagree.
    pub fn apply(&self, a: Number, b: Number) -> Option<Number> {
        match (a, b) {
            (Int(a), Int(b)) => self.on_ints?(a, b).map(Int),
            (Real(a), Real(b)) if self.picks_an_operand && are_opposite_zeros(a, b) => None,
            (Real(a), Real(b)) => Some(Real(self.on_floats?(a, b))),
            // Only a graph with wrong dtypes mixes an integer and a float.
            _ => self.infer(a, b),
        }
    }

    /// The result, for the operands that shape inference computes with.
    pub fn infer(&self, a: Number, b: Number) -> Option<Number> {
        match (self.in_inference, a, b) {
            (InInference::Never, _, _) => None,
            (_, Int(a), Int(b)) => self.on_ints?(a, b).map(Int),
            (InInference::Integers, _, _) => None,
            (InInference::IntegersAndFloats, _, _) => Some(Real(self.on_floats?(a.real(), b.real()))),
        }
    }
}

/// Whether one float is 0 and the other -0. Kernels differ in which of the two is the maximum or the minimum.
pub fn are_opposite_zeros(a: f64, b: f64) -> bool {
    a == b && a.to_bits() != b.to_bits()
}

/// Division that rounds towards minus infinity, as Python's `//` does.
pub fn floor_div(a: i64, b: i64) -> Option<i64> {
    let quotient = a.checked_div(b)?;
    Some(if truncation_rounds_up(a, b)? { quotient - 1 } else { quotient })
}

/// The remainder of [`floor_div`].
pub fn floor_mod(a: i64, b: i64) -> Option<i64> {
    let remainder = a.checked_rem(b)?;
    Some(if truncation_rounds_up(a, b)? { remainder + b } else { remainder })
}

fn truncation_rounds_up(a: i64, b: i64) -> Option<bool> {
    Some(a.checked_rem(b)? != 0 && (a < 0) != (b < 0))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Mean,
    Prod,
    Max,
    Min,
    All,
    Any,
}

impl Reduction {
    /// Takes one more element into a running total. The total of a mean is the sum.
    pub fn step(self, total: Number, element: Number) -> Option<Number> {
        match (total, element) {
            (Int(total), Int(element)) => self.step_ints(total, element).map(Int),
            (Real(total), Real(element)) => self.step_floats(total, element).map(Real),
            _ => None,
        }
    }

    pub fn step_ints(self, total: i64, element: i64) -> Option<i64> {
        match self {
            Self::Sum | Self::Mean => total.checked_add(element),
            Self::Prod => total.checked_mul(element),
            Self::Max | Self::Any => Some(total.max(element)),
            Self::Min | Self::All => Some(total.min(element)),
        }
    }

    fn step_floats(self, total: f64, element: f64) -> Option<f64> {
        match self {
            Self::Sum | Self::Mean => Some(total + element),
            Self::Prod => Some(total * element),
            Self::Max | Self::Min if are_opposite_zeros(total, element) => None,
            Self::Max => Some(total.max(element)),
            Self::Min => Some(total.min(element)),
            Self::All | Self::Any => None,
        }
    }
}

/// An op with one output that only moves elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Movement {
    /// The result has the elements of input 0, in the same order.
    Reshape,
    Transpose,
    Fill,
    BroadcastTo,
    Tile,
    Slice,
    StridedSlice,
    Reverse,
    Pad,
    /// The axis is the first input.
    Concat,
    /// The axis is the last input.
    ConcatV2,
    Pack,
    Gather,
}

/// An op that cuts one tensor into its outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitting {
    /// The inputs are the axis and the tensor.
    Split,
    /// The inputs are the tensor, the sizes and the axis.
    SplitV,
    /// The axis is an attribute, and the outputs lose that axis.
    Unpack,
}
