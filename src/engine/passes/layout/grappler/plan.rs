//! How to convert one node: which attributes change, and which inputs and outputs get which converter.

use smallvec::SmallVec;

use super::converters::ConverterOp;
use crate::engine::{
    ir::{AttrBuf, DType, NodeId},
    passes::{layout::attrs::NewAttrs, refusal::Refusal},
    trace::Code,
};

pub type Decision = Result<Plan, Refusal>;

#[derive(Debug)]
pub struct Plan {
    pub node: NodeId,
    pub rank: usize,
    /// In the order in which their converters are inserted.
    pub inputs: SmallVec<[Port; 3]>,
    pub outputs: SmallVec<[Port; 2]>,
    pub attrs: NewAttrs,
    /// The `NextIteration` nodes that must change layout together with this `Merge`.
    pub back_edges: Vec<Plan>,
    pub warning: Option<Warning>,
}

/// An input or output that gets a converter.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub index: usize,
    pub converter: ConverterOp,
    pub rank: usize,
    /// Unknown until `Candidate::complete` has looked it up.
    pub dtype: DType,
}

/// The plan is right, and differs from what Grappler would do.
#[derive(Debug)]
pub struct Warning {
    pub code: &'static Code,
    /// Completes "TensorFlow would …".
    pub instead: String,
}

impl Plan {
    pub fn new(node: NodeId, rank: usize) -> Self {
        Self {
            node,
            rank,
            inputs: SmallVec::new(),
            outputs: SmallVec::new(),
            attrs: Vec::new(),
            back_edges: Vec::new(),
            warning: None,
        }
    }

    pub fn on_inputs(mut self, converter: ConverterOp, indices: impl IntoIterator<Item = usize>) -> Self {
        self.inputs.extend(ports(converter, self.rank, indices));
        self
    }

    pub fn on_outputs(mut self, converter: ConverterOp, indices: impl IntoIterator<Item = usize>) -> Self {
        self.outputs.extend(ports(converter, self.rank, indices));
        self
    }

    /// Puts a transpose on these inputs, and on output 0.
    pub fn transposing(self, inputs: impl IntoIterator<Item = usize>) -> Self {
        self.on_inputs(ConverterOp::Transpose, inputs).on_outputs(ConverterOp::Transpose, [0])
    }

    pub fn with_attr(mut self, key: &'static str, value: AttrBuf) -> Self {
        self.attrs.push((key, value));
        self
    }

    /// Replaces an earlier warning. `instead` completes "TensorFlow would …".
    pub fn with_warning(self, code: &'static Code, instead: impl Into<String>) -> Self {
        Self { warning: Some(Warning { code, instead: instead.into() }), ..self }
    }
}

fn ports(converter: ConverterOp, rank: usize, indices: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Port> {
    indices.into_iter().map(move |index| Port { index, converter, rank, dtype: DType::UNKNOWN })
}
