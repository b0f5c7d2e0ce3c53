//! How to convert one node.

use smallvec::SmallVec;

use super::survey::Candidate;
use crate::engine::{
    ir::{AttrBuf, DType, NodeId},
    passes::{layout::codes, refusal::Refusal},
    trace::Code,
};

/// What an edge needs so that one end can be in the other layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// For an image.
    Transpose,
    /// For a vector with an entry for each axis, or a matrix with a row for each.
    VecPermute,
    /// For axis numbers.
    DimMap,
    /// For a vector that is broadcast along the last axis.
    Reshape,
}

#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub index: usize,
    pub kind: Kind,
    pub rank: usize,
    /// Filled in by [`Plan::checked`].
    pub dtype: DType,
}

fn ports(kind: Kind, rank: usize, indices: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Port> {
    indices.into_iter().map(move |index| Port { index, kind, rank, dtype: DType::UNKNOWN })
}

#[derive(Debug)]
pub struct Plan {
    pub node: NodeId,
    pub rank: usize,
    pub inputs: SmallVec<[Port; 3]>,
    pub outputs: SmallVec<[Port; 2]>,
    pub attrs: Vec<(&'static str, AttrBuf)>,
    /// The `NextIteration` nodes that must change layout together with this `Merge`.
    pub back_edges: Vec<Plan>,
    /// What Grappler would do instead.
    pub warning: Option<(&'static Code, String)>,
}

impl Plan {
    pub fn new(node: NodeId, rank: usize) -> Self {
        let (inputs, outputs) = Default::default();
        Self { node, rank, inputs, outputs, attrs: Vec::new(), back_edges: Vec::new(), warning: None }
    }

    pub fn on_inputs(mut self, kind: Kind, indices: impl IntoIterator<Item = usize>) -> Self {
        self.inputs.extend(ports(kind, self.rank, indices));
        self
    }

    pub fn on_outputs(mut self, kind: Kind, indices: impl IntoIterator<Item = usize>) -> Self {
        self.outputs.extend(ports(kind, self.rank, indices));
        self
    }

    /// Transposes these inputs, and output 0.
    pub fn through(self, indices: impl IntoIterator<Item = usize>) -> Self {
        self.on_inputs(Kind::Transpose, indices).on_outputs(Kind::Transpose, [0])
    }

    pub fn with_attr(mut self, key: &'static str, value: AttrBuf) -> Self {
        self.attrs.push((key, value));
        self
    }

    /// `instead` completes "TensorFlow would …".
    pub fn with_warning(self, code: &'static Code, instead: impl Into<String>) -> Self {
        Self { warning: Some((code, instead.into())), ..self }
    }

    /// Holds the plan against the declared shapes, and looks up the dtypes that its converters need.
    pub fn checked(mut self, candidate: Candidate) -> Result<Self, Refusal> {
        let dtypes = candidate.node.input_dtypes();
        for port in &mut self.inputs {
            port.dtype = dtypes.get(port.index).copied().unwrap_or_default();
            let rank = candidate.known(port.index).rank();
            if let Some(rank) = rank.filter(|&rank| port.kind == Kind::Transpose && rank != port.rank) {
                let (index, wanted) = (port.index, port.rank);
                let because =
                    format!("input {index} has rank {rank}; TensorFlow would transpose it as rank {wanted}, and fail");
                return Err(Refusal::new(&codes::TENSORFLOW_FAILS, because));
            }
        }
        for port in &mut self.outputs {
            port.dtype = candidate.state.shapes[self.node.output(port.index)].dtype;
        }
        if self.inputs.iter().chain(&self.outputs).any(|port| !port.dtype.is_known()) {
            return Err(Refusal::new(&codes::MALFORMED, "it lacks the attribute that gives its dtype"));
        }
        Ok(self)
    }
}

/// Passes if `holds`; else the node has a form that Grappler has no rule for.
pub fn supported(holds: bool, because: &'static str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::new(&codes::UNSUPPORTED, because)) }
}
