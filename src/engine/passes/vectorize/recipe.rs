//! What is to be done to lift one node.

use std::borrow::Cow;

use itertools::Itertools;

use crate::engine::{
    infer::Tensor,
    ir::{AttrBuf, DType, Dims, Place, Shape},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// What the node read before.
    Input(usize),
    Helper(usize),
    /// An output of the node itself.
    Own(usize),
    /// `[n]`, as `int32`. It is read at run time, because the last batch may be short.
    BatchSize,
}

/// A tensor of the batched function.
#[derive(Clone, Debug)]
pub struct Value {
    pub source: Source,
    pub dtype: DType,
    /// With the batch axis, if it has one.
    pub shape: Shape,
    pub place: Place,
    /// The integers that it holds for every element, if they are known.
    pub known: Option<Dims>,
    /// Whether its shape is static, and follows from what comes before it. A shape that a later op demands may be untrue.
    pub is_sure: bool,
    /// The least and the greatest value that it can hold.
    pub bounds: (f64, f64),
}

impl Value {
    pub fn new(source: Source, dtype: DType, shape: Shape, place: Place) -> Self {
        Self { source, dtype, shape, place, known: None, is_sure: false, bounds: (f64::NEG_INFINITY, f64::INFINITY) }
    }

    pub fn is_stacked(&self) -> bool {
        self.place != Place::Whole
    }

    /// The shape for one element.
    pub fn element(&self) -> Shape {
        if self.is_stacked() { self.shape.unstacked() } else { self.shape.clone() }
    }

    pub fn tensor(&self) -> Tensor {
        Tensor::new(self.dtype, self.shape.clone())
    }
}

/// A node that a rule adds.
#[derive(Clone, Debug)]
pub struct Helper {
    /// The last part of its name.
    pub role: &'static str,
    pub op: &'static str,
    pub inputs: Vec<Source>,
    pub attrs: Attrs,
    pub output: Value,
}

pub type Attrs = Vec<(&'static str, AttrBuf)>;

#[derive(Clone, Debug, Default)]
pub struct Recipe {
    pub helpers: Vec<Helper>,
    /// If the node becomes another op.
    pub op: Option<&'static str>,
    pub inputs: Vec<Value>,
    /// `None` removes an attribute.
    pub attrs: Vec<(&'static str, Option<AttrBuf>)>,
    pub outputs: Vec<Value>,
    /// What those who read output 0 must read instead.
    pub result: Option<Value>,
    /// What was done, in clauses.
    pub how: Vec<Cow<'static, str>>,
}

impl Recipe {
    /// Whether the node's consumers get a value for each element.
    pub fn gives_stacked(&self) -> bool {
        self.result.as_ref().or(self.outputs.first()).is_some_and(Value::is_stacked)
    }

    /// By helper. One that a later constant has absorbed is of no use.
    pub fn used_helpers(&self) -> Vec<bool> {
        let mut is_used = vec![false; self.helpers.len()];
        let mut waiting = self.inputs.iter().chain(&self.result).map(|value| value.source).collect_vec();
        while let Some(source) = waiting.pop() {
            if let Source::Helper(index) = source
                && !std::mem::replace(&mut is_used[index], true)
            {
                waiting.extend(&self.helpers[index].inputs);
            }
        }
        is_used
    }
}
