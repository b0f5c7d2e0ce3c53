//! A node as the conditions of a profile see it, and what a condition returns if it does not hold.

use smallvec::SmallVec;

use crate::engine::{
    infer::{Layout, Shapes},
    ir::{Constant, DType, Dims, Graph, Node, NodeId},
    trace::Evidence,
};

/// The most axes that a tensor has in TensorRT. An implicit batch is not among them.
pub const MAX_RANK: usize = 8;

/// A weight with more elements than this is not read as a list of axes or sizes.
const MOST_INTS: i64 = 1024;

pub const TOUCHES_BATCH: &str = "it touches the batch axis";

/// Why a condition does not hold.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{because}")]
pub struct Unmet {
    /// Completes "…, because …".
    pub because: &'static str,
    basis: Option<Basis>,
}

/// The fact that a condition failed on. It becomes the evidence of the refusal.
#[derive(Clone, Copy, Debug)]
pub enum Basis {
    Attribute(&'static str),
    /// The shape of the input with this index.
    Shape(usize),
    /// The shapes of two inputs that do not fit together.
    Shapes(usize, usize),
}

impl Unmet {
    pub fn new(because: &'static str) -> Self {
        Self { because, basis: None }
    }

    pub fn on(basis: Basis, because: &'static str) -> Self {
        Self { because, basis: Some(basis) }
    }

    pub fn evidence(self, operands: &Operands) -> Vec<Evidence> {
        let shape = |index: usize| {
            let input = *operands.node.data_inputs().get(index)?;
            Some(Evidence::shape(&format!("input {index}"), &operands.shapes[input].shape))
        };
        match self.basis {
            None => Vec::new(),
            Some(Basis::Attribute(key)) => vec![Evidence::attribute(operands.node, key)],
            Some(Basis::Shape(index)) => [index].into_iter().filter_map(shape).collect(),
            Some(Basis::Shapes(first, second)) => [first, second].into_iter().filter_map(shape).collect(),
        }
    }
}

/// `otherwise` is the reason if the condition does not hold.
pub fn ensure(holds: bool, otherwise: &'static str) -> Result<(), Unmet> {
    if holds { Ok(()) } else { Err(Unmet::new(otherwise)) }
}

/// [`ensure`], for a condition that rests on an attribute or on shapes.
pub fn ensure_on(basis: Basis, holds: bool, otherwise: &'static str) -> Result<(), Unmet> {
    if holds { Ok(()) } else { Err(Unmet::on(basis, otherwise)) }
}

pub struct Operand<'a> {
    /// A weight is known when the engine is built. Anything else is a tensor.
    pub is_weight: bool,
    pub dtype: DType,
    pub dims: &'a [i64],
    pub value: Option<Constant<'a>>,
}

/// A node with its data inputs.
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
    pub fn input(&self, index: usize) -> Result<&Operand<'_>, Unmet> {
        self.inputs.get(index).ok_or(Unmet::new("it lacks an input that the profile's conditions speak of"))
    }

    pub fn dims(&self, index: usize) -> Result<&[i64], Unmet> {
        Ok(self.input(index)?.dims)
    }

    /// The values of a small weight.
    pub fn ints(&self, index: usize) -> Result<Vec<i64>, Unmet> {
        let values = self.input(index)?.value.as_ref().and_then(|value| value.ints(MOST_INTS));
        values.ok_or(Unmet::new("its axes or sizes are not a few constant integers"))
    }

    pub fn int(&self, index: usize) -> Result<i64, Unmet> {
        match self.ints(index)?[..] {
            [only] => Ok(only),
            _ => Err(Unmet::new("its axis is not one integer")),
        }
    }

    /// The first value of a weight.
    pub fn real(&self, index: usize) -> Option<f64> {
        let value = self.inputs.get(index)?.value.as_ref()?;
        Some(value.numbers()?.next()?.real())
    }

    pub fn ints_attr(&self, key: &str) -> Dims {
        self.node.attr(key).map(|attr| attr.ints()).unwrap_or_default()
    }

    /// Resolves an axis that may count from the end. With an implicit batch, axis 0 is refused.
    pub fn axis(&self, axis: i64, rank: usize) -> Result<usize, Unmet> {
        let from_front = if axis < 0 { axis + rank as i64 } else { axis };
        ensure((0..rank as i64).contains(&from_front), "its axis is out of range")?;
        ensure(from_front > 0 || !self.has_implicit_batch, TOUCHES_BATCH)?;
        Ok(from_front as usize)
    }

    pub fn layout(&self) -> Result<Layout, Unmet> {
        Layout::of(self.node).ok_or(Unmet::on(Basis::Attribute("data_format"), "its data_format is a packed one"))
    }

    /// `input 1 (filter)`, or only `input 1` if the arguments of the op's signature are not one for each input.
    pub fn spell_input(&self, index: usize) -> String {
        if let Some(signature) = self.node.op.signature()
            && signature.input_arg.len() == self.inputs.len()
            && let Some(argument) = signature.input_arg.get(index)
        {
            return format!("input {index} ({})", argument.name);
        }
        format!("input {index}")
    }
}
