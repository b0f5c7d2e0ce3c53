//! What inference carries along an edge: a tensor's dtype and shape, and the value of a small tensor.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Shapes, Tensor};
use crate::engine::ir::{DType, NodeId, NodeTable, Number, Output, Shape};

/// Inference tracks the value of a tensor with at most this many elements.
pub const MAX_VALUE_ELEMENTS: i64 = 256;

/// An element that may be unknown, as in the shape of a tensor with an unknown batch.
pub type Element = Option<Number>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fact {
    pub dtype: DType,
    pub shape: Shape,
    /// Row-major, and as long as the shape says.
    pub value: Option<Rc<[Element]>>,
    /// Whether the value is a constant's own, and not the result of folding.
    pub is_literal: bool,
    /// For the handle of a variable, list or queue: the shapes of the tensors behind the handle.
    pub handle_shapes: Option<Rc<[Shape]>>,
}

/// The facts of one node, by output port.
pub type Facts = SmallVec<[Fact; 1]>;

impl Fact {
    pub(super) fn of_dtype(dtype: DType) -> Self {
        Self { dtype, ..Self::default() }
    }

    pub fn tensor(&self) -> Tensor {
        Tensor::new(self.dtype, self.shape.clone())
    }

    /// What holds for a tensor that is either of the two.
    pub fn relax(&self, other: &Self) -> Self {
        let handle_shapes = match (&self.handle_shapes, &other.handle_shapes) {
            (Some(own), Some(others)) if own.len() == others.len() => {
                Some(own.iter().zip(others.iter()).map(|(a, b)| a.relax(b)).collect())
            }
            _ => None,
        };
        Self { dtype: self.dtype, shape: self.shape.relax(&other.shape), value: None, is_literal: false, handle_shapes }
    }
}

/// What an inference has found so far.
#[derive(Default)]
pub(super) struct KnownFacts(NodeTable<Option<Facts>>);

impl KnownFacts {
    /// `None` until inference gets to the node.
    #[inline]
    pub fn of(&self, id: NodeId) -> Option<&Facts> {
        self.0.get(id)?.as_ref()
    }

    pub fn of_mut(&mut self, id: NodeId) -> &mut Option<Facts> {
        self.0.get_mut(id)
    }

    /// Adds no page to the table for a node that has no facts.
    pub fn take(&mut self, id: NodeId) -> Option<Facts> {
        self.of(id)?;
        self.of_mut(id).take()
    }

    #[inline]
    pub fn of_tensor(&self, tensor: Output) -> Option<&Fact> {
        self.of(tensor.node)?.get(tensor.port())
    }

    pub fn shapes(&self) -> Shapes {
        Shapes(self.0.map(|facts| match facts.as_deref().unwrap_or_default() {
            [only] => [only.tensor()].into(),
            facts => facts.iter().map(Fact::tensor).collect(),
        }))
    }
}

/// All that two shapes say about one tensor. If they disagree, `preferred` wins.
pub(super) fn merge_preferring(preferred: &Shape, other: &Shape) -> Shape {
    preferred.merge(other).unwrap_or_else(|| preferred.clone())
}
