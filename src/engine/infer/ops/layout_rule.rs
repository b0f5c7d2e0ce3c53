//! How an op follows a change of layout. This is data; `passes::layout` acts on it.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LayoutRule {
    /// The op has a `data_format`.
    Sensitive(Sensitive),
    /// The op works in any layout, once its axis arguments are adjusted.
    Agnostic(Agnostic),
}

/// The tensor whose rank says whether a node is 4-D or 5-D.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deciding {
    Output,
    Input(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sensitive {
    pub deciding: Deciding,
    pub ranks: &'static [usize],
    /// The inputs that are in the layout.
    pub tensors: &'static [usize],
    /// The inputs that hold a number for each axis.
    pub vectors: &'static [usize],
    /// An input that is in the layout if it is there at all, and has the rank.
    pub side_input: Option<usize>,
    /// Whether output 0 is in the layout.
    pub output: bool,
    /// `data_format` says NHWC or NCHW at rank 5 too.
    pub spelled_4d: bool,
    pub needs: &'static [Need],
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
    /// The layout is chosen for its sake.
    Bound,
    Free,
    /// A CPU has only the channels-last kernel.
    FreeOnGpu,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Floating,
    Training,
    /// Input 0 is known to be a vector.
    SizesVector,
    /// Grappler lists the op, and by a slip never converts it.
    UpstreamFix,
}

impl Sensitive {
    /// One image in, one image out.
    pub const IMAGE: Self = Self {
        deciding: Deciding::Output,
        ranks: &[4, 5],
        tensors: &[0],
        vectors: &[],
        side_input: None,
        output: true,
        spelled_4d: false,
        needs: &[],
        freedom: Freedom::Bound,
        cpu: CpuKernel::ChannelsLast,
    };
    pub const IMAGE_4D: Self = Self { ranks: &[4], ..Self::IMAGE };
    pub const IMAGE_5D: Self = Self { ranks: &[5], ..Self::IMAGE };
    pub const FREE_5D: Self = Self { freedom: Freedom::Free, ..Self::IMAGE_5D };
    pub const DEPTH_MOVE: Self = Self { freedom: Freedom::FreeOnGpu, ..Self::IMAGE };
    pub const FILTER_GRADIENT: Self = Self { tensors: &[0, 2], output: false, ..Self::IMAGE_4D };
    pub const INPUT_GRADIENT: Self = Self { tensors: &[2], vectors: &[0], ..Self::IMAGE_4D };
}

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
    /// The axis comes first.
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
    /// Of a node's `count` inputs, those through which a layout can reach it.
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

    pub fn deciding(self) -> Deciding {
        match self {
            Self::Reduce | Self::Size | Self::Squeeze | Self::Shape | Self::ShapeN | Self::Switch | Self::Merge => {
                Deciding::Input(0)
            }
            _ => Deciding::Output,
        }
    }

    /// The ranks at which Grappler converts the op.
    pub fn ranks(self) -> &'static [usize] {
        use Agnostic::*;
        match self {
            Select | SelectV2 | Pad | Tile | Reverse | Squeeze | Fill => &[4],
            _ => &[4, 5],
        }
    }
}
