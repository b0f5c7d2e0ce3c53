//! What a lifting rule sees of a node, and the steps with which it builds the node's [`BatchedOp`].
//!
//! Nothing here touches the graph, so a rule can decline at any point.

mod batch_axis;
mod helpers;

use std::borrow::Cow;

use itertools::Itertools;

pub use self::batch_axis::shifted_axis;
use super::{
    batched_op::{BatchedOp, Helper, Value},
    codes,
};
use crate::engine::{
    ir::{AttrBuf, Dims, Node, Op},
    passes::refusal::Refusal,
    trace::Evidence,
};

pub const USE_ENSURE_SHAPE: &str =
    "If it always has one shape, say so with tf.ensure_shape. A set_shape leaves no trace in the graph.";

/// The refusal of a rule that does not apply.
pub fn declined(because: impl Into<Cow<'static, str>>) -> Refusal {
    Refusal::new(&codes::DECLINED, because)
}

/// The refusal of a rule that needs to know more of a shape.
pub fn not_known(what: &str) -> Refusal {
    declined(format!("{what} is not known")).hint(USE_ENSURE_SHAPE)
}

/// A [`BatchedOp`] in the making, whose fields it has. It starts as the same op on the same inputs.
pub struct Builder<'a> {
    /// The node that is to be lifted.
    pub node: &'a Node,
    pub inputs: Vec<Value>,
    pub outputs: Vec<Value>,
    pub result: Option<Value>,
    helpers: Vec<Helper>,
    op: Option<&'static str>,
    attrs: Vec<(&'static str, Option<AttrBuf>)>,
    explanation: Vec<Cow<'static, str>>,
}

impl<'a> Builder<'a> {
    pub fn new(node: &'a Node, inputs: Vec<Value>, outputs: Vec<Value>) -> Self {
        Self {
            node,
            inputs,
            outputs,
            result: None,
            helpers: Vec::new(),
            op: None,
            attrs: Vec::new(),
            explanation: Vec::new(),
        }
    }

    pub fn finish(self) -> BatchedOp {
        let Self { node: _, inputs, outputs, result, helpers, op, attrs, explanation } = self;
        BatchedOp { helpers, op, inputs, attrs, outputs, result, explanation }
    }

    pub fn input(&self, index: usize) -> Result<Value, Refusal> {
        self.inputs.get(index).cloned().ok_or_else(|| declined("it lacks an input"))
    }

    /// Output 0.
    pub fn output(&self) -> Result<Value, Refusal> {
        self.outputs.first().cloned().ok_or_else(|| declined("it has no output"))
    }

    /// The sizes of an input, for one element.
    pub fn element_dims(&self, index: usize) -> Result<Dims, Refusal> {
        let shape = self.input(index)?.element_shape();
        match shape.dims() {
            Some(dims) => Ok(dims.into()),
            None => {
                Err(not_known("the rank of its input").evidence(Evidence::shape(&format!("input {index}"), &shape)))
            }
        }
    }

    /// The rank of an input, for one element.
    pub fn element_rank(&self, index: usize) -> Result<usize, Refusal> {
        Ok(self.element_dims(index)?.len())
    }

    /// Requires an input to be the same for all elements, and returns it. A stacked input whose value is known is
    /// replaced by a constant.
    pub fn require_shared(&mut self, index: usize) -> Result<Value, Refusal> {
        let input = self.input(index)?;
        if !input.is_stacked() {
            return Ok(input);
        }
        let shape = input.element_shape();
        let (Some(integers), Some(dims)) = (&input.integers, shape.dims()) else {
            return Err(declined(format!("its input “{}” differs from element to element", self.input_name(index))));
        };
        self.inputs[index] = self.constant("value", input.dtype, dims, integers);
        self.input(index)
    }

    /// [`Self::require_shared`] for the inputs from `first` on.
    pub fn require_shared_from(&mut self, first: usize) -> Result<(), Refusal> {
        for index in first..self.inputs.len() {
            self.require_shared(index)?;
        }
        Ok(())
    }

    /// The name that the op's signature has for an input.
    fn input_name(&self, index: usize) -> &'static str {
        let args = self.node.op.signature().map_or(&[][..], |op| &op.input_arg);
        args.get(index).or(args.last()).map_or("input", |arg| &arg.name)
    }

    /// Adds a clause to the remark, unless the remark has it already.
    pub fn explain(&mut self, clause: impl Into<Cow<'static, str>>) {
        let clause = clause.into();
        if !self.explanation.contains(&clause) {
            self.explanation.push(clause);
        }
    }

    pub fn set_attr(&mut self, key: &'static str, value: AttrBuf) {
        self.attrs.push((key, Some(value)));
    }

    /// The node also loses the attributes that the new op does not have.
    pub fn set_op(&mut self, op: &'static str) {
        let kept = attr_keys(&Op::named(op));
        for key in attr_keys(&self.node.op) {
            if !kept.contains(&key) {
                self.attrs.push((key, None));
            }
        }
        self.op = Some(op);
    }
}

fn attr_keys(op: &Op) -> Vec<&'static str> {
    let Some(signature) = op.signature() else { return Vec::new() };
    signature.attr.iter().map(|attr| attr.name.as_str()).collect_vec()
}
