//! How an op that runs on one element is made to run on a whole batch. `docs/vectorize.md` says what each rule does.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiftRule {
    /// It acts on this many last axes of input 0. Any other inputs are settings.
    LastAxes(usize),
    /// As `LastAxes(0)`, if the settings are scalars.
    ScalarSettings,
    /// Its inputs broadcast against each other, but for this many last axes.
    Broadcast(usize),
    /// All of its inputs have one shape, or one number of matrices.
    Alike,
    /// As `Alike`, and scalars may stand among them.
    AlikeOrScalar,
    /// As `LastAxes(0)`, if its result does not depend on how many values there are.
    Cast,
    Select,
    Clip,
    BiasAdd,
    /// This input holds axes of input 0. The kernel takes tensors up to this rank.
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
    /// Its first `stacked` inputs are data, and the attribute `axis` counts their axes.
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
    /// Input 0 is a table, and input 1 says what to take from it.
    Lookup,
    MatMul,
    Einsum,
    /// Its input has a batch axis of its own, which it treats as we treat ours.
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
