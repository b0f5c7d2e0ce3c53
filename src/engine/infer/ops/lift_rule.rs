//! How an op that runs on one element is made to run on a whole batch. `docs/vectorize.md` says what each rule does.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiftRule {
    /// The op acts on this many last axes of input 0. Any other inputs are settings.
    LastAxes(usize),
    /// As `LastAxes(0)`, if the settings are scalars.
    ScalarSettings,
    /// The inputs broadcast against each other, except in this many last axes.
    Broadcast(usize),
    /// All inputs have the same shape, or the same number of matrices.
    Alike,
    /// As `Alike`, but any input may also be a scalar.
    AlikeOrScalar,
    /// As `LastAxes(0)`, if the result does not depend on how many values there are.
    Cast,
    Select,
    Clip,
    BiasAdd,
    /// `input` holds axes of input 0. The kernel takes tensors up to `max_rank`.
    Axes {
        input: usize,
        max_rank: usize,
    },
    Concat,
    /// The inputs that hold the value and the axis.
    Split {
        value: usize,
        axis: usize,
    },
    /// The first `stacked` inputs are data, and the attribute `axis` counts their axes.
    AxisAttr {
        stacked: usize,
    },
    Squeeze,
    Reshape,
    EnsureShape,
    Transpose,
    Slice,
    StridedSlice,
    Pad {
        max_rank: usize,
    },
    Tile,
    BroadcastTo,
    Fill,
    Gather,
    /// Input 0 is a table, and input 1 says what to take from the table.
    Lookup,
    /// As `Lookup`, with a default value in input 2.
    TableFind,
    /// As `Lookup`, from a variable.
    VariableGather,
    Assert,
    /// Input 0 is the shape to draw, and any other inputs are settings.
    Random,
    MatMul,
    Einsum,
    /// The input already has a batch axis, and the op treats each image on its own.
    Images,
    Shape,
    Size,
    Rank,
    DecodeRaw,
    ParseExample,
    ParseSingleExample,
}

impl LiftRule {
    pub const ELEMENTWISE: Self = Self::LastAxes(0);
    pub const BINARY: Self = Self::Broadcast(0);
    pub const ALONG_AXES: Self = Self::Axes { input: 1, max_rank: 8 };
}
