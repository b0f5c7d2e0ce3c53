//! What a shape rule sees of one node, and how the rule answers.

use std::{cell::RefCell, rc::Rc};

use smallvec::SmallVec;

use super::{
    View,
    conflict::ShapeConflict,
    fact::{Element, Fact, Facts, KnownFacts, MAX_VALUE_ELEMENTS},
    fold_rule::FoldRule,
    ranks::RankHint,
};
use crate::engine::ir::{
    DType, Dims, Node, NodeId, Number, Output, Shape, shape,
    shape::{MAX_RANK, UNKNOWN},
};

/// Fills in what can be known of a node's outputs.
///
/// `None` is no error. It lets a rule stop with `?` at the first unknown, and the rest of the outputs stay unknown.
pub type ShapeRule = fn(&Site<'_>) -> Option<()>;

/// Infers the results of a function of the library, for a rule whose op calls a function.
pub trait Callees {
    fn call(&self, function: &str, arguments: Vec<Fact>) -> Option<Rc<[Fact]>>;
}

/// One node while its shape rule runs, like TensorFlow's `InferenceContext`.
///
/// In its methods, `index` counts the node's data inputs and `port` its outputs.
pub struct Site<'a> {
    pub node: &'a Node,
    pub(super) id: NodeId,
    pub(super) view: View,
    /// The version of the graph format that the model's writer used.
    pub(super) producer_version: i32,
    pub(super) fold_rule: Option<&'static FoldRule>,
    pub(super) callees: &'a dyn Callees,
    pub(super) known: &'a KnownFacts,
    pub(super) result: RefCell<RuleResult>,
}

#[derive(Default)]
pub(super) struct RuleResult {
    pub outputs: Facts,
    pub hints: Vec<RankHint>,
    /// The first conflict that the rule has found.
    pub conflict: Option<Box<ShapeConflict>>,
}

static UNKNOWN_SHAPE: Shape = Shape::ANY;

/// The position of an axis that may count from the end; `None` if there is no such axis.
pub fn resolve_axis(axis: i64, rank: usize) -> Option<usize> {
    let from_start = if axis < 0 { axis + rank as i64 } else { axis };
    usize::try_from(from_start).ok().filter(|&axis| axis < rank)
}

/// Reading the node and the shapes of its inputs.
impl<'a> Site<'a> {
    pub fn input_count(&self) -> usize {
        self.node.data_inputs().len()
    }

    pub fn output_count(&self) -> usize {
        self.result.borrow().outputs.len()
    }

    pub fn output_dtype(&self) -> DType {
        self.result.borrow().outputs.first().map_or(DType::UNKNOWN, |fact| fact.dtype)
    }

    pub fn ints_attr(&self, key: &str) -> Option<Dims> {
        Some(self.node.attr(key)?.ints())
    }

    /// Whether a rule may use a shape that the node declares, though TensorFlow does not enforce that shape.
    pub fn trusts_declared_shapes(&self) -> bool {
        self.view != View::Proven
    }

    /// False only for the back edge of a loop, the first time round.
    pub fn is_input_inferred(&self, index: usize) -> bool {
        self.node.input(index).is_some_and(|input| self.known.of(input.node).is_some())
    }

    pub fn fact(&self, index: usize) -> Option<&'a Fact> {
        self.known.of_tensor(self.node.input(index)?)
    }

    pub fn shape(&self, index: usize) -> &'a Shape {
        self.fact(index).map_or(&UNKNOWN_SHAPE, |fact| &fact.shape)
    }

    pub fn dims(&self, index: usize) -> Option<&'a [i64]> {
        self.shape(index).dims()
    }

    /// The shape of one of the tensors behind an input that is a handle. Only a queue has several components.
    pub fn handle_shape(&self, index: usize, component: usize) -> &'a Shape {
        self.fact(index).and_then(|fact| fact.handle_shapes.as_ref()?.get(component)).unwrap_or(&UNKNOWN_SHAPE)
    }

    /// The dimensions of an input that must have this rank.
    pub fn with_rank(&self, index: usize, rank: usize) -> Option<Dims> {
        match self.dims(index) {
            Some(dims) if dims.len() == rank => Some(dims.into()),
            Some(_) => self.conflict(ShapeConflict::WrongRank { input: index, shape: self.shape(index).clone(), rank }),
            None => {
                let shape = Shape::of_rank(rank);
                self.require_shape(index, &shape);
                shape.dims().map(Dims::from)
            }
        }
    }

    /// [`Self::with_rank`], as an array that a pattern can take apart.
    pub fn ranked<const RANK: usize>(&self, index: usize) -> Option<[i64; RANK]> {
        self.with_rank(index, RANK)?.as_slice().try_into().ok()
    }

    /// The length of an input that has an entry for each axis of another tensor, such as a permutation.
    pub fn axis_count(&self, index: usize) -> Option<usize> {
        usize::try_from(*self.dims(index)?.first()?).ok().filter(|&rank| rank <= MAX_RANK)
    }
}

/// Reading the values of small inputs.
impl<'a> Site<'a> {
    pub fn value(&self, index: usize) -> Option<&'a [Element]> {
        self.fact(index)?.value.as_deref()
    }

    /// The elements of a small input, each known or not.
    pub fn elements(&self, index: usize) -> Option<SmallVec<[Element; 8]>> {
        let count = self.shape(index).elements().filter(|&count| count <= MAX_VALUE_ELEMENTS)?;
        match self.value(index) {
            Some(value) => Some(SmallVec::from(value)),
            None => Some(smallvec::smallvec![None; count as usize]),
        }
    }

    pub fn partial_ints(&self, index: usize) -> Option<SmallVec<[Option<i64>; 8]>> {
        Some(self.elements(index)?.into_iter().map(|element| element?.int()).collect())
    }

    pub fn ints(&self, index: usize) -> Option<Dims> {
        self.partial_ints(index)?.into_iter().collect()
    }

    pub fn int(&self, index: usize) -> Option<i64> {
        match self.value(index)? {
            [only] => (*only)?.int(),
            _ => None,
        }
    }

    /// The value of a scalar input, as the size of a dimension.
    pub fn value_as_dim(&self, index: usize) -> i64 {
        self.int(index).unwrap_or(UNKNOWN).max(UNKNOWN)
    }

    /// The value of a vector input, as a shape.
    pub fn value_as_shape(&self, index: usize) -> Shape {
        if self.shape(index).rank() != Some(1) {
            return Shape::ANY;
        }
        match self.partial_ints(index) {
            Some(sizes) => sizes.into_iter().map(|size| size.unwrap_or(UNKNOWN)).collect(),
            None => Shape::ANY,
        }
    }
}

/// Checks, which record a conflict if they fail.
impl Site<'_> {
    /// Records that TensorFlow would refuse this node. Returns `None`, so that the rule can stop.
    pub fn conflict<T>(&self, conflict: ShapeConflict) -> Option<T> {
        self.result.borrow_mut().conflict.get_or_insert_with(|| Box::new(conflict));
        None
    }

    /// The position of an axis that may count from the end.
    pub fn axis(&self, axis: i64, rank: usize) -> Option<usize> {
        resolve_axis(axis, rank).or_else(|| self.conflict(ShapeConflict::NoSuchAxis { axis, rank }))
    }

    pub fn merge_dim(&self, a: i64, b: i64) -> Option<i64> {
        shape::merge_dim(a, b).or_else(|| self.conflict(ShapeConflict::UnequalSizes(a, b)))
    }

    pub fn merge(&self, a: &Shape, b: &Shape) -> Option<Shape> {
        a.merge(b).or_else(|| self.conflict(ShapeConflict::UnequalShapes(a.clone(), b.clone())))
    }
}

/// Setting the outputs. Each method returns `None` if the node lacks the output.
impl Site<'_> {
    pub fn edit(&self, port: usize, edit: impl FnOnce(&mut Fact)) -> Option<()> {
        let mut result = self.result.borrow_mut();
        edit(result.outputs.get_mut(port)?);
        Some(())
    }

    pub fn set(&self, port: usize, shape: impl Into<Shape>) -> Option<()> {
        self.edit(port, |fact| fact.shape = shape.into())
    }

    /// Gives every output the same shape.
    pub fn set_all(&self, shape: impl Into<Shape>) -> Option<()> {
        let shape = shape.into();
        for port in 0..self.output_count() {
            self.set(port, shape.clone())?;
        }
        Some(())
    }

    /// Gives the first outputs these shapes, in order.
    pub fn set_each(&self, shapes: &[&[i64]]) -> Option<()> {
        for (port, &dims) in shapes.iter().enumerate() {
            self.set(port, dims)?;
        }
        Some(())
    }

    /// Takes over all of `source` but its dtype, which the op's signature has decided.
    pub fn set_fact(&self, port: usize, source: &Fact) -> Option<()> {
        self.edit(port, |fact| *fact = Fact { dtype: fact.dtype, ..source.clone() })
    }

    /// Takes effect only once the output has a small, known shape that `elements` fills.
    pub fn set_value(&self, port: usize, elements: impl IntoIterator<Item = Element>) -> Option<()> {
        self.edit(port, |fact| {
            let Some(count) = fact.shape.elements().filter(|&count| count <= MAX_VALUE_ELEMENTS) else { return };
            // One element more than fits is enough to tell that there are too many.
            let value: Rc<[Element]> = elements.into_iter().take(count as usize + 1).collect();
            fact.value = (value.len() == count as usize).then_some(value);
        })
    }

    pub fn set_ints(&self, port: usize, ints: impl IntoIterator<Item = Option<i64>>) -> Option<()> {
        self.set_value(port, ints.into_iter().map(|int| int.map(Number::Int)))
    }

    /// Gives output 0 the elements of input 0.
    pub fn keep_value(&self) -> Option<()> {
        self.set_value(0, self.value(0)?.iter().copied())
    }

    pub fn set_handle_shapes(&self, port: usize, shapes: impl IntoIterator<Item = Shape>) -> Option<()> {
        self.edit(port, |fact| fact.handle_shapes = Some(shapes.into_iter().collect()))
    }

    /// Gives an output the shape of an input.
    pub fn copy_shape(&self, index: usize, port: usize) -> Option<()> {
        if let Some(input) = self.input_needing_rank(index) {
            self.result.borrow_mut().hints.push(RankHint::SameShape(input, self.id.output(port)));
        }
        self.set(port, self.shape(index).clone())
    }

    /// Makes an output an input, unchanged: with its shape, its value and its handle's shapes.
    pub fn forward(&self, index: usize, port: usize) -> Option<()> {
        self.copy_shape(index, port)?;
        self.set_fact(port, self.fact(index)?)
    }
}

/// Ranks that flow backwards, in Grappler's view.
impl Site<'_> {
    /// Notes that the op works only if this input has this shape.
    pub fn require_shape(&self, index: usize, shape: &Shape) {
        if let Some(input) = self.input_needing_rank(index) {
            self.result.borrow_mut().hints.push(RankHint::Required(input, shape.clone()));
        }
    }

    /// The input, if its rank is unknown and the view lets a consumer decide the rank.
    fn input_needing_rank(&self, index: usize) -> Option<Output> {
        if !self.view.is_grapplers() || self.dims(index).is_some() {
            return None;
        }
        self.node.input(index)
    }
}
