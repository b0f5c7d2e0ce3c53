//! What it takes for a node to work with its axes in another order.

use smallvec::SmallVec;

use crate::engine::ir::{AttrBuf, Dims, NodeId, Permutation, Shape};

/// The tensors of one node that change their order together. An `IdentityN` or `ShapeN` has a unit for each input.
#[derive(Debug)]
pub struct Unit {
    pub node: NodeId,
    pub rank: usize,
    pub operands: SmallVec<[Operand; 2]>,
    pub outputs: SmallVec<[usize; 2]>,
    /// A bit for each axis that the outputs lack.
    pub dropped: u8,
    pub arguments: Vec<Argument>,
    pub attrs: Attrs,
    /// An output that spells the operand's shape.
    pub shape_output: Option<usize>,
    /// Whether it must adopt the layout, whatever that costs.
    pub is_bound: bool,
    /// A `Select` whose condition picks whole examples.
    pub keeps_first_axis: bool,
}

/// An input that follows the order. One of a lower rank is broadcast, and has the last axes.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub index: usize,
    pub rank: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// An entry or a row for each axis.
    PerAxis,
    /// Numbers of axes.
    Axes,
}

/// An input that speaks of axes.
#[derive(Debug)]
pub struct Argument {
    pub index: usize,
    pub meaning: Meaning,
    /// `None` if it is known only in a run.
    pub value: Option<Ints>,
    /// The node that computes it in the file.
    pub producer: NodeId,
    /// Whether `value` has entries that the file leaves to an ellipsis.
    pub is_spelled_out: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ints {
    pub dims: Dims,
    pub values: Vec<i64>,
}

/// The attributes that speak of axes.
#[derive(Debug)]
pub enum Attrs {
    None,
    /// Those of an op with a `data_format`, once it has adopted the layout.
    Format(Vec<(&'static str, AttrBuf)>),
    Axis(usize),
    /// `squeeze_dims` lists the dropped axes.
    Squeeze,
    /// Of a `StridedSlice`, with a bit for each axis.
    Masks {
        begin: u8,
        end: u8,
    },
    Shape(Shape),
}

impl Unit {
    pub fn new(node: NodeId, rank: usize) -> Self {
        let (operands, outputs, arguments, shape_output) = Default::default();
        let (is_bound, keeps_first_axis) = (false, false);
        Self {
            node,
            rank,
            operands,
            outputs,
            dropped: 0,
            arguments,
            attrs: Attrs::None,
            shape_output,
            is_bound,
            keeps_first_axis,
        }
    }

    pub fn has_format(&self) -> bool {
        matches!(self.attrs, Attrs::Format(_))
    }

    /// Whether it can work in an order that is neither layout. TensorFlow's converters know only those two.
    pub fn takes_any(&self, order: Permutation) -> bool {
        let is_fixed_ahead = self.arguments.iter().all(|argument| argument.value.is_some());
        is_fixed_ahead
            && !self.has_format()
            && self.shape_output.is_none()
            && (!self.keeps_first_axis || order.position(0) == 0)
    }

    /// The order in which it reads an operand of this rank, if it works in `order`.
    pub fn reading(&self, order: Permutation, rank: usize) -> Permutation {
        if rank == self.rank { order } else { order.among(|axis| axis + rank >= self.rank) }
    }

    /// The order of its outputs, if it works in `order`.
    pub fn giving(&self, order: Permutation) -> Permutation {
        if self.dropped == 0 { order } else { order.among(|axis| self.dropped >> axis & 1 == 0) }
    }

    pub fn attrs_in(&self, order: Permutation) -> Vec<(&'static str, AttrBuf)> {
        let positions =
            |mask: u8| order.axes().zip(0..).filter(move |&(axis, _)| mask >> axis & 1 == 1).map(|(_, at)| at);
        let moved = |mask: u8| AttrBuf::int(positions(mask).map(|position| 1 << position).sum());
        match &self.attrs {
            Attrs::None => Vec::new(),
            Attrs::Format(attrs) => attrs.clone(),
            Attrs::Axis(axis) => vec![("axis", AttrBuf::int(order.position(*axis) as i64))],
            Attrs::Squeeze => vec![("squeeze_dims", AttrBuf::ints(positions(self.dropped)))],
            Attrs::Masks { begin, end } => vec![
                ("begin_mask", moved(*begin)),
                ("end_mask", moved(*end)),
                ("shrink_axis_mask", moved(self.dropped)),
                ("ellipsis_mask", moved(0)),
            ],
            Attrs::Shape(shape) => vec![("shape", AttrBuf::shape(&shape.transposed(order)))],
        }
    }
}

impl Ints {
    /// What an argument of this value becomes. [`super::rules`] has checked that it fits the rank.
    pub fn following(&self, meaning: Meaning, order: Permutation) -> Self {
        let values = match meaning {
            Meaning::PerAxis => order.apply(&self.values).collect(),
            Meaning::Axes => {
                let position = |axis: &i64| order.position(axis.rem_euclid(order.rank() as i64) as usize) as i64;
                self.values.iter().map(position).collect()
            }
        };
        Self { dims: self.dims.clone(), values }
    }
}
