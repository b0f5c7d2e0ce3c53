//! How an op follows a change of layout. The rules are data, which `passes::layout` acts on.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LayoutRule {
    /// The op has a `data_format`.
    Sensitive(&'static Sensitive),
    /// The op works in any layout, once its axis arguments are adjusted.
    Agnostic(Agnostic),
}

/// The tensor whose rank says whether a node is 4-D or 5-D.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RankSource {
    Output,
    Input(usize),
}

/// What must be converted, and what must hold, to change the `data_format` of a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sensitive {
    pub deciding: RankSource,
    /// The ranks of the deciding tensor at which the op can be converted.
    pub ranks: &'static [usize],
    /// The inputs that are in the layout.
    pub tensors: &'static [usize],
    /// The inputs that hold a number for each axis.
    pub vectors: &'static [usize],
    /// An optional input, which is in the layout if it has the deciding tensor's rank.
    pub side_input: Option<usize>,
    /// Whether output 0 is in the layout.
    pub output: bool,
    /// Whether `data_format` says NHWC or NCHW at rank 5 too.
    pub has_4d_format_name: bool,
    pub needs: &'static [Precondition],
    pub freedom: Freedom,
    pub cpu: CpuKernel,
}

/// What the op's CPU kernel takes in a stock TensorFlow, without oneDNN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CpuKernel {
    ChannelsLast,
    /// Channels-last, and no dilation.
    Undilated,
    AnyLayout,
    /// Any layout if `is_training` is true, and else channels-last.
    AnyLayoutInTraining,
}

/// Whether the optimal strategy may leave an op that has a `data_format` in the layout that it has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Freedom {
    /// The op must be converted: the target layout is chosen for the sake of such ops.
    MustConvert,
    /// The op may stay in either layout.
    Free,
    /// Free on a GPU, but bound on a CPU, which has only the channels-last kernel.
    FreeOnGpu,
}

/// A condition that a node must meet to be converted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precondition {
    /// The dtype `T` is a floating-point type.
    Floating,
    /// `is_training` is true.
    Training,
    /// Input 0 is known to be a vector.
    SizesVector,
    /// Grappler lists the op, but a bug keeps Grappler from ever converting it.
    UpstreamFix,
}

impl Sensitive {
    /// One image in, one image out.
    pub const IMAGE: Self = Self {
        deciding: RankSource::Output,
        ranks: &[4, 5],
        tensors: &[0],
        vectors: &[],
        side_input: None,
        output: true,
        has_4d_format_name: false,
        needs: &[],
        freedom: Freedom::MustConvert,
        cpu: CpuKernel::ChannelsLast,
    };
    pub const IMAGE_4D: Self = Self { ranks: &[4], ..Self::IMAGE };
    pub const IMAGE_5D: Self = Self { ranks: &[5], ..Self::IMAGE };
    pub const FREE_5D: Self = Self { freedom: Freedom::Free, ..Self::IMAGE_5D };
    pub const DEPTH_MOVE: Self = Self { freedom: Freedom::FreeOnGpu, ..Self::IMAGE };
    pub const FILTER_GRADIENT: Self = Self { tensors: &[0, 2], output: false, ..Self::IMAGE_4D };
    pub const INPUT_GRADIENT: Self = Self { tensors: &[2], vectors: &[0], ..Self::IMAGE_4D };
}

/// A family of ops that are converted alike. Most are named after their best-known op.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agnostic {
    Unary,
    /// Unary, with an `axis` attribute.
    Quantize,
    Bitcast,
    NextIteration,
    UnaryGradient,
    AddN,
    Binary,
    Betainc,
    Select,
    SelectV2,
    /// The axis is the first input.
    Concat,
    ConcatV2,
    Split,
    SplitV,
    Pad,
    Tile,
    Reverse,
    Slice,
    StridedSlice,
    Reduce,
    Squeeze,
    ExpandDims,
    /// Only to a shape that has one axis beside the batch whose size is not 1, as that of a bias.
    Reshape,
    Gather,
    /// `SpaceToBatchND` and `BatchToSpaceND`.
    Blocks,
    Shape,
    ShapeN,
    /// `Size` and `Rank`, whose result is the same in any layout.
    Size,
    Fill,
    BroadcastTo,
    EnsureShape,
    IdentityN,
    Switch,
    Merge,
}

impl Agnostic {
    /// The inputs through which a layout can reach a node that has `count` inputs.
    pub fn data_inputs(self, count: usize) -> Range<usize> {
        let range = match self {
            Self::Binary | Self::UnaryGradient => 0..2,
            Self::Select | Self::SelectV2 | Self::Betainc => 0..3,
            Self::AddN | Self::IdentityN | Self::ShapeN | Self::Merge => 0..count,
            Self::Concat => 1..count,
            Self::ConcatV2 => 0..count.saturating_sub(1),
            Self::Split => 1..2,
            _ => 0..1,
        };
        range.start..range.end.min(count)
    }

    pub fn deciding(self) -> RankSource {
        match self {
            Self::Reduce
            | Self::Gather
            | Self::Size
            | Self::Squeeze
            | Self::Shape
            | Self::ShapeN
            | Self::Switch
            | Self::Merge => RankSource::Input(0),
            _ => RankSource::Output,
        }
    }

    /// The ranks at which Grappler converts the op.
    pub fn ranks(self) -> &'static [usize] {
        match self {
            Self::Select | Self::SelectV2 | Self::Pad | Self::Tile | Self::Reverse | Self::Squeeze | Self::Fill => &[4],
            _ => &[4, 5],
        }
    }
}
