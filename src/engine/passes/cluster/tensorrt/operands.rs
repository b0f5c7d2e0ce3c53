//! A node as the conditions of a profile see it.

use smallvec::SmallVec;

use crate::engine::{
    infer::{Layout, Shapes},
    ir::{Constant, DType, Dims, Graph, Node, NodeId},
};

/// Completes "…, because …".
pub type Objection = &'static str;

/// The most axes that a tensor has in TensorRT. An implicit batch is not among them.
pub const MAX_RANK: usize = 8;

pub const TOUCHES_BATCH: Objection = "it touches the batch axis";

pub fn ensure(holds: bool, objection: Objection) -> Result<(), Objection> {
    if holds { Ok(()) } else { Err(objection) }
}

pub struct Operand<'a> {
    /// A weight is known when the engine is built. Anything else is a tensor.
    pub is_weight: bool,
    pub dtype: DType,
    pub dims: &'a [i64],
    pub value: Option<Constant<'a>>,
}

pub struct Operands<'a> {
    pub graph: &'a Graph,
    pub shapes: &'a Shapes,
    pub id: NodeId,
    pub node: &'a Node,
    pub inputs: SmallVec<[Operand<'a>; 3]>,
    pub has_implicit_batch: bool,
}

/// A user's profile may put any condition on any op, so nothing here takes an input or an attribute for granted.
impl Operands<'_> {
    pub fn input(&self, index: usize) -> Result<&Operand<'_>, Objection> {
        self.inputs.get(index).ok_or("it lacks an input that the profile's conditions speak of")
    }

    pub fn dims(&self, index: usize) -> Result<&[i64], Objection> {
        Ok(self.input(index)?.dims)
    }

    /// The values of a small weight.
    pub fn ints(&self, index: usize) -> Result<Vec<i64>, Objection> {
        let values = self.input(index)?.value.as_ref().and_then(|value| value.ints(1024));
        values.ok_or("its axes or sizes are not a few constant integers")
    }

    pub fn int(&self, index: usize) -> Result<i64, Objection> {
        if let [only] = self.ints(index)?[..] { Ok(only) } else { Err("its axis is not one integer") }
    }

    /// The first value of a weight.
    pub fn real(&self, index: usize) -> Option<f64> {
        let value = self.inputs.get(index)?.value.as_ref()?;
        Some(value.numbers()?.next()?.real())
    }

    pub fn ints_attr(&self, key: &str) -> Dims {
        self.node.attr(key).map(|attr| attr.ints()).unwrap_or_default()
    }

    /// An axis that may count from the end, and that the op may touch.
    pub fn axis(&self, axis: i64, rank: usize) -> Result<usize, Objection> {
        let wrapped = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok();
        let axis = wrapped.filter(|&axis| axis < rank).ok_or("its axis is out of range")?;
        ensure(axis > 0 || !self.has_implicit_batch, TOUCHES_BATCH).map(|()| axis)
    }

    pub fn layout(&self) -> Result<Layout, Objection> {
        Layout::of(self.node).ok_or("its data_format is a packed one")
    }

    /// `filter`, or `input 2` where the signature has no name for it alone.
    pub fn name_of(&self, index: usize) -> String {
        let arguments = self.node.op.signature().map(|op| &op.input_arg).filter(|all| all.len() == self.inputs.len());
        match arguments.and_then(|arguments| arguments.get(index)) {
            Some(argument) => format!("input {index} ({})", argument.name),
            None => format!("input {index}"),
        }
    }
}
