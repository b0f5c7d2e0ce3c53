//! What a lifting rule produces: the op, and the helper nodes around it, that do for a batch what a node did for one
//! element.

use std::borrow::Cow;

use itertools::Itertools;

use crate::engine::{
    infer::Tensor,
    ir::{AttrBuf, DType, Dims, Place, Shape},
};

#[derive(Clone, Debug)]
pub struct BatchedOp {
    pub helpers: Vec<Helper>,
    /// `None` if the node keeps its op.
    pub op: Option<&'static str>,
    pub inputs: Vec<Value>,
    /// The attributes that change. `None` removes one.
    pub attrs: Vec<(&'static str, Option<AttrBuf>)>,
    pub outputs: Vec<Value>,
    /// What the consumers of output 0 must read in its place.
    pub result: Option<Value>,
    /// Clauses for the remark, which say what the rule has done.
    pub explanation: Vec<Cow<'static, str>>,
}

impl BatchedOp {
    /// Whether the node's consumers get a value for each element.
    pub fn gives_stacked(&self) -> bool {
        self.result.as_ref().or(self.outputs.first()).is_some_and(Value::is_stacked)
    }

    /// By helper: whether anything reads it. A constant is unread once the rule has folded it into a later one.
    pub fn used_helpers(&self) -> Vec<bool> {
        let mut is_used = vec![false; self.helpers.len()];
        let mut waiting = self.inputs.iter().chain(&self.result).map(|value| value.source).collect_vec();
        while let Some(source) = waiting.pop() {
            if let Source::Helper(index) = source
                && !is_used[index]
            {
                is_used[index] = true;
                waiting.extend(&self.helpers[index].inputs);
            }
        }
        is_used
    }
}

/// A node that a rule adds.
#[derive(Clone, Debug)]
pub struct Helper {
    /// Its name is the lifted node's, a slash, and this.
    pub suffix: &'static str,
    pub op: &'static str,
    pub inputs: Vec<Source>,
    pub attrs: Attrs,
    pub output: Value,
}

pub type Attrs = Vec<(&'static str, AttrBuf)>;

/// Names a tensor that may not be in the graph yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// What the node read at this input before it was lifted.
    Input(usize),
    Helper(usize),
    /// An output of the node itself.
    Output(usize),
    /// `[n]`, as `int32`. It is read at run time, because the last batch may be short.
    BatchSize,
}

/// A tensor of the batched function.
#[derive(Clone, Debug)]
pub struct Value {
    pub source: Source,
    pub dtype: DType,
    /// With the batch axis, if the tensor has one.
    pub shape: Shape,
    pub place: Place,
    /// The integers that the tensor holds for every element, if they are known.
    pub integers: Option<Dims>,
    /// Whether its shape is static, and follows from the ops before it. A shape that a later op requires may be untrue.
    pub has_proven_shape: bool,
    pub bounds: Bounds,
}

impl Value {
    pub fn new(source: Source, dtype: DType, shape: Shape, place: Place) -> Self {
        Self { source, dtype, shape, place, integers: None, has_proven_shape: false, bounds: Bounds::NONE }
    }

    pub fn is_stacked(&self) -> bool {
        self.place != Place::Whole
    }

    pub fn element_shape(&self) -> Shape {
        if self.is_stacked() { self.shape.unstacked() } else { self.shape.clone() }
    }

    pub fn tensor(&self) -> Tensor {
        Tensor::new(self.dtype, self.shape.clone())
    }
}

/// The least and the greatest value that a tensor can hold.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    pub const NONE: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    pub fn lie_within(self, low: f64, high: f64) -> bool {
        self.low >= low && self.high <= high
    }
}
