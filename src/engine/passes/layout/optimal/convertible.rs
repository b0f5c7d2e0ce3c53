//! What it takes for a node to work with its axes in another order.
//!
//! An *order* is a permutation of the axes as the file has them, so the identity means no change.

use smallvec::SmallVec;

use crate::engine::{
    infer::{Agnostic, LayoutRule, OpFacts},
    ir::{AttrBuf, Dims, Node, NodeId, Permutation, Shape},
    passes::layout::attrs::NewAttrs,
};

/// A bound or free op, with the inputs and outputs that change their order together.
///
/// It is a whole node, except that an `IdentityN` or `ShapeN` counts as one op for each input.
#[derive(Debug)]
pub struct ConvertibleOp {
    pub node: NodeId,
    pub rank: usize,
    pub operands: SmallVec<[Operand; 2]>,
    /// The ports of the outputs that follow the order.
    pub outputs: SmallVec<[usize; 2]>,
    /// The axes that the outputs lack, as after a reduction.
    pub dropped_axes: AxisSet,
    /// The axis that the operand of an `ExpandDims` lacks.
    pub added_axis: Option<usize>,
    /// The axes that must keep their order among each other.
    pub ordered_axes: AxisSet,
    pub arguments: Vec<Argument>,
    pub attrs: AxisAttrs,
    /// The port of an output that holds the operand's shape.
    pub shape_output: Option<usize>,
    /// Whether the op must take the new layout, whatever that costs.
    pub is_bound: bool,
    /// True for an op that treats axis 0 as the batch, such as a `Select` whose condition picks whole examples.
    pub keeps_first_axis: bool,
}

/// An input that follows the order. An operand of a lower rank than its op is broadcast, and has the last axes.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub index: usize,
    pub rank: usize,
}

/// An input that refers to axes, such as the paddings of a `Pad`.
#[derive(Debug)]
pub struct Argument {
    pub index: usize,
    pub kind: ArgumentKind,
    /// `None` if the value is known only in a run.
    pub value: Option<IndexTensor>,
    /// The node that computes the argument in the file.
    pub producer: NodeId,
    /// Whether `value` has entries that the file leaves out, as behind an ellipsis.
    pub is_expanded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArgumentKind {
    /// An entry or a row for each axis.
    PerAxis,
    /// An entry or a row for each axis but the first. The value is always known.
    PerAxisAfterBatch,
    AxisNumbers,
}

/// The value of a small integer tensor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IndexTensor {
    pub dims: Dims,
    pub values: Vec<i64>,
}

/// The attributes that refer to axes.
#[derive(Debug)]
pub enum AxisAttrs {
    None,
    /// The attributes of an op with a `data_format`, as they are in the new layout.
    Format(NewAttrs),
    /// The attribute `axis`.
    Axis(usize),
    /// `squeeze_dims`, which lists the dropped axes.
    Squeeze,
    /// The masks of a `StridedSlice`. Its `shrink_axis_mask` is the dropped axes.
    SliceMasks {
        begin: AxisSet,
        end: AxisSet,
    },
    /// The attribute `shape` of an `EnsureShape`.
    Shape(Shape),
}

/// A set of axes, with one bit for each up to [`Permutation::MAX_RANK`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AxisSet(u8);

impl AxisSet {
    pub const EMPTY: Self = Self(0);

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    fn contains(self, axis: usize) -> bool {
        (self.0 >> axis) & 1 == 1
    }

    /// Where these axes are in `order`, from first to last.
    fn positions_in(self, order: Permutation) -> impl Iterator<Item = i64> {
        order.axes().enumerate().filter(move |&(_, axis)| self.contains(axis)).map(|(position, _)| position as i64)
    }

    fn mask_attr_in(self, order: Permutation) -> AttrBuf {
        AttrBuf::int(self.positions_in(order).map(|position| 1 << position).sum())
    }
}

impl FromIterator<usize> for AxisSet {
    fn from_iter<I: IntoIterator<Item = usize>>(axes: I) -> Self {
        Self(axes.into_iter().fold(0, |bits, axis| bits | (1 << axis)))
    }
}

impl ConvertibleOp {
    pub fn new(node: NodeId, rank: usize) -> Self {
        Self {
            node,
            rank,
            operands: SmallVec::new(),
            outputs: SmallVec::new(),
            dropped_axes: AxisSet::EMPTY,
            added_axis: None,
            ordered_axes: AxisSet::EMPTY,
            arguments: Vec::new(),
            attrs: AxisAttrs::None,
            shape_output: None,
            is_bound: false,
            keeps_first_axis: false,
        }
    }

    pub fn has_data_format(&self) -> bool {
        matches!(self.attrs, AxisAttrs::Format(_))
    }

    pub fn output_rank(&self) -> usize {
        self.rank - self.dropped_axes.len()
    }

    /// Whether the op can work in `order` even if that is neither layout. A `data_format` can name only those two, and
    /// so can the `DataFormat…` ops that convert shapes and computed arguments.
    pub fn allows_custom_order(&self, order: Permutation) -> bool {
        let has_only_known_arguments = self.arguments.iter().all(|argument| argument.value.is_some());
        has_only_known_arguments
            && !self.has_data_format()
            && self.shape_output.is_none()
            && self.keeps_its_axes_in(order)
    }

    pub fn keeps_its_axes_in(&self, order: Permutation) -> bool {
        (!self.keeps_first_axis || order.position(0) == 0)
            && order.among(|axis| self.ordered_axes.contains(axis)).is_identity()
    }

    /// The order in which the op reads an operand of this rank, if it works in `order`.
    pub fn operand_order(&self, order: Permutation, operand_rank: usize) -> Permutation {
        if operand_rank == self.rank { order } else { order.among(|axis| self.operand_has_axis(operand_rank, axis)) }
    }

    /// Whether an operand of this rank has an axis of the op, or lacks it.
    pub fn operand_has_axis(&self, operand_rank: usize, axis: usize) -> bool {
        match self.added_axis {
            Some(added) => axis != added,
            None => axis + operand_rank >= self.rank,
        }
    }

    /// The order of the op's outputs, if it works in `order`.
    pub fn output_order(&self, order: Permutation) -> Permutation {
        if self.dropped_axes.is_empty() { order } else { order.among(|axis| !self.dropped_axes.contains(axis)) }
    }

    /// The attributes that the op needs to work in `order`.
    pub fn attrs_in(&self, order: Permutation) -> NewAttrs {
        match &self.attrs {
            AxisAttrs::None => Vec::new(),
            AxisAttrs::Format(attrs) => attrs.clone(),
            AxisAttrs::Axis(axis) => vec![("axis", AttrBuf::int(order.position(*axis) as i64))],
            AxisAttrs::Squeeze => vec![("squeeze_dims", AttrBuf::ints(self.dropped_axes.positions_in(order)))],
            AxisAttrs::SliceMasks { begin, end } => vec![
                ("begin_mask", begin.mask_attr_in(order)),
                ("end_mask", end.mask_attr_in(order)),
                ("shrink_axis_mask", self.dropped_axes.mask_attr_in(order)),
                ("ellipsis_mask", AttrBuf::int(0)),
            ],
            AxisAttrs::Shape(shape) => vec![("shape", AttrBuf::shape(&shape.transposed(order)))],
        }
    }
}

impl IndexTensor {
    pub fn scalar(value: i64) -> Self {
        Self { dims: Dims::new(), values: vec![value] }
    }

    pub fn vector(values: Vec<i64>) -> Self {
        Self { dims: Dims::from_slice(&[values.len() as i64]), values }
    }

    /// What an argument with this value becomes if its op works in `order`. The rules have checked that the value
    /// fits the rank.
    pub fn in_order(&self, kind: ArgumentKind, order: Permutation) -> Self {
        let values = match kind {
            ArgumentKind::PerAxis => order.apply(&self.values).collect(),
            ArgumentKind::PerAxisAfterBatch => order.among(|axis| axis != 0).apply(&self.values).collect(),
            ArgumentKind::AxisNumbers => {
                let position = |&axis: &i64| order.position(axis.rem_euclid(order.rank() as i64) as usize) as i64;
                self.values.iter().map(position).collect()
            }
        };
        Self { dims: self.dims.clone(), values }
    }
}

/// Whether the node is a `Switch` of any kind. A control edge from such a node does not say which branch it waits for.
pub fn is_switch(node: &Node) -> bool {
    node.op.layout_rule() == Some(&LayoutRule::Agnostic(Agnostic::Switch))
}
