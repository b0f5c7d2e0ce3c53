//! What is known about each tensor before the graph runs.

use std::fmt;

use smallvec::SmallVec;

use super::Layout;
use crate::{
    base::words,
    engine::ir::{DType, Graph, NodeId, NodeTable, Output, Shape},
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tensor {
    pub dtype: DType,
    pub shape: Shape,
    pub layout: Option<Layout>,
}

static UNKNOWN_TENSOR: Tensor = Tensor { dtype: DType::UNKNOWN, shape: Shape::ANY, layout: None };

impl Tensor {
    pub fn new(dtype: DType, shape: impl Into<Shape>) -> Self {
        Self { dtype, shape: shape.into(), layout: None }
    }

    pub fn size(&self) -> Size {
        let sizes = self.shape.dims().unwrap_or_default().iter().map(|&size| u64::try_from(size).unwrap_or(1));
        let width = self.dtype.width();
        let bytes = sizes.fold(width.unwrap_or(0), u64::saturating_mul);
        Size { bytes, exact: width.is_some() && self.shape.elements().is_some() }
    }

    /// NHWC, NCDHW and so on.
    pub fn layout_name(&self) -> Option<&'static str> {
        Some(self.layout?.name(self.shape.rank()?))
    }
}

/// `float32 1×8×8×3 NHWC`
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.dtype.is_known() {
            write!(f, "{} ", self.dtype)?;
        }
        write!(f, "{}", self.shape)?;
        if let Some(layout) = self.layout_name() {
            write!(f, " {layout}")?;
        }
        Ok(())
    }
}

/// An amount of data. Where it is not exact, each unknown dimension counts as 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Size {
    pub bytes: u64,
    pub exact: bool,
}

impl Default for Size {
    fn default() -> Self {
        Self { bytes: 0, exact: true }
    }
}

impl std::iter::Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), |a, b| Self { bytes: a.bytes.saturating_add(b.bytes), exact: a.exact && b.exact })
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.exact { "" } else { "≥ " }, words::bytes(self.bytes))
    }
}

/// The tensors of a graph, in a side table by node and port.
#[derive(Clone, Debug, Default)]
pub struct Shapes(pub(super) NodeTable<SmallVec<[Tensor; 1]>>);

impl Shapes {
    /// Empty for an op that we do not know.
    pub fn outputs(&self, id: NodeId) -> &[Tensor] {
        self.0.get(id).map_or(&[], |outputs| outputs)
    }

    pub(in crate::engine) fn set(&mut self, output: Output, tensor: Tensor) {
        let outputs = self.0.get_mut(output.node);
        if outputs.len() <= output.port() {
            outputs.resize_with(output.port() + 1, Tensor::default);
        }
        outputs[output.port()] = tensor;
    }

    /// Copies what another table says of one node.
    pub(in crate::engine) fn adopt(&mut self, other: &Self, id: NodeId) {
        for (port, tensor) in other.outputs(id).iter().enumerate() {
            self.set(id.output(port), tensor.clone());
        }
    }

    pub(super) fn get_mut(&mut self, output: Output) -> Option<&mut Tensor> {
        self.0.get_mut(output.node).get_mut(output.port())
    }
}

impl std::ops::Index<Output> for Shapes {
    type Output = Tensor;

    fn index(&self, output: Output) -> &Tensor {
        self.outputs(output.node).get(output.port()).unwrap_or(&UNKNOWN_TENSOR)
    }
}

/// A graph and what is known of its tensors.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub graph: Graph,
    pub shapes: Shapes,
}
