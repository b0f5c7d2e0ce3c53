//! What a shape rule sees of one node, and how it answers.

use std::{cell::RefCell, rc::Rc};

use smallvec::SmallVec;

use super::{Tensor, ranks::RankHint};
use crate::engine::ir::{
    DType, Dims, Node, NodeId, Number, Output, Shape, shape,
    shape::{MAX_RANK, UNKNOWN},
};

/// Which of the things that a file says are believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// The declared and `--feed` shapes, and the recorded ones where no rule knows better.
    Declared,
    /// Only what TensorFlow enforces in every run: no recorded or `--feed` shape, and none that a variable, a branch or
    /// a loop merely claims. Nothing else may become a value in the graph.
    Proven,
    /// Grappler's: recorded shapes do not count, ranks also flow backwards, and feeds count only if trusted.
    Grappler { trust_feeds: bool },
}

impl View {
    pub fn is_grapplers(self) -> bool {
        matches!(self, Self::Grappler { .. })
    }
}

/// Infers the results of a function of the library, for a rule whose op calls one.
pub trait Callees {
    fn call(&self, function: &str, arguments: Vec<Fact>) -> Option<Rc<[Fact]>>;
}

/// Fills in what it can of a node's outputs. `None` only means that it stopped there: the rest stays unknown.
pub type Rule = fn(&Site<'_>) -> Option<()>;

/// The most elements that a tensor can have and still be folded.
pub const MAX_FOLDED: i64 = 256;

/// An element that may be unknown, as in the shape of a tensor with an unknown batch.
pub type Element = Option<Number>;

/// All that inference carries along an edge.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fact {
    pub dtype: DType,
    pub shape: Shape,
    /// Row-major, and as long as the shape says.
    pub value: Option<Rc<[Element]>>,
    /// Whether the value is a constant's own, and not the result of folding.
    pub is_literal: bool,
    /// For a variable, list or queue: the shapes of what it holds.
    pub held: Option<Rc<[Shape]>>,
}

pub type Facts = SmallVec<[Fact; 1]>;

impl Fact {
    pub fn tensor(&self) -> Tensor {
        Tensor::new(self.dtype, self.shape.clone())
    }

    /// What holds for a tensor that is either of the two.
    pub fn relax(&self, other: &Self) -> Self {
        let held = self.held.as_ref().zip(other.held.as_ref()).filter(|(a, b)| a.len() == b.len());
        Self {
            dtype: self.dtype,
            shape: self.shape.relax(&other.shape),
            value: None,
            is_literal: false,
            held: held.map(|(a, b)| a.iter().zip(b.iter()).map(|(a, b)| a.relax(b)).collect()),
        }
    }
}

static ANY: Shape = Shape::ANY;

pub struct Site<'a> {
    pub node: &'a Node,
    pub(super) id: NodeId,
    pub(super) view: View,
    /// The version of the graph format that the model's writer used.
    pub(super) producer: i32,
    pub(super) callees: &'a dyn Callees,
    /// By node; `None` until inference gets there.
    pub(super) known: &'a [Option<Facts>],
    pub(super) answer: RefCell<Answer>,
}

#[derive(Default)]
pub(super) struct Answer {
    pub outputs: Facts,
    pub hints: Vec<RankHint>,
    pub conflict: Option<String>,
}

/// Reading the inputs.
impl<'a> Site<'a> {
    pub fn input_count(&self) -> usize {
        self.node.data_inputs().len()
    }

    pub fn output_count(&self) -> usize {
        self.answer.borrow().outputs.len()
    }

    pub fn output_dtype(&self) -> DType {
        self.answer.borrow().outputs.first().map_or(DType::UNKNOWN, |fact| fact.dtype)
    }

    pub fn view(&self) -> View {
        self.view
    }

    /// Stops a rule in [`View::Proven`], before it reads a shape that TensorFlow does not enforce.
    pub fn believes_claims(&self) -> Option<()> {
        (self.view() != View::Proven).then_some(())
    }

    /// False only for the back edge of a loop, the first time round.
    pub fn is_reached(&self, index: usize) -> bool {
        self.node.input(index).is_some_and(|input| self.known[input.node.index()].is_some())
    }

    pub fn fact(&self, index: usize) -> Option<&'a Fact> {
        let input = self.node.input(index)?;
        self.known[input.node.index()].as_ref()?.get(input.port())
    }

    pub fn shape(&self, index: usize) -> &'a Shape {
        self.fact(index).map_or(&ANY, |fact| &fact.shape)
    }

    pub fn dims(&self, index: usize) -> Option<&'a [i64]> {
        self.shape(index).dims()
    }

    /// The shape of component `part` of what a handle holds.
    pub fn held(&self, index: usize, part: usize) -> &'a Shape {
        self.fact(index).and_then(|fact| fact.held.as_ref()?.get(part)).unwrap_or(&ANY)
    }

    /// The dimensions of an input that must have this rank.
    pub fn with_rank(&self, index: usize, rank: usize) -> Option<Dims> {
        match self.dims(index) {
            Some(dims) if dims.len() == rank => Some(dims.into()),
            Some(_) => self.conflict(format!("input {index} is {}, and must have rank {rank}", self.shape(index))),
            None => {
                let shape = Shape::of_rank(rank);
                self.demand(index, &shape);
                shape.dims().map(Dims::from)
            }
        }
    }

    pub fn ranked<const RANK: usize>(&self, index: usize) -> Option<[i64; RANK]> {
        self.with_rank(index, RANK)?.as_slice().try_into().ok()
    }

    pub fn value(&self, index: usize) -> Option<&'a [Element]> {
        self.fact(index)?.value.as_deref()
    }

    /// The elements of a small input, each known or not.
    pub fn elements(&self, index: usize) -> Option<SmallVec<[Element; 8]>> {
        let count = self.shape(index).elements().filter(|&count| count <= MAX_FOLDED)?;
        Some(self.value(index).map_or_else(|| smallvec::smallvec![None; count as usize], SmallVec::from))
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

    /// A scalar input that gives the size of a dimension.
    pub fn size(&self, index: usize) -> i64 {
        self.int(index).unwrap_or(UNKNOWN).max(UNKNOWN)
    }

    /// The shape that a vector input spells out.
    pub fn spelled_shape(&self, index: usize) -> Shape {
        let sizes = self.partial_ints(index).filter(|_| self.shape(index).rank() == Some(1));
        sizes.map_or(Shape::ANY, |sizes| sizes.into_iter().map(|size| size.unwrap_or(UNKNOWN)).collect())
    }

    /// The length of a vector input that has an entry for each axis of another.
    pub fn axes_in(&self, index: usize) -> Option<usize> {
        usize::try_from(*self.dims(index)?.first()?).ok().filter(|&rank| rank <= MAX_RANK)
    }

    pub fn ints_attr(&self, key: &str) -> Option<Dims> {
        Some(self.node.attr(key)?.ints())
    }

    /// An axis that may count from the end.
    pub fn axis(&self, axis: i64, rank: usize) -> Option<usize> {
        let wrapped = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok();
        wrapped.filter(|&axis| axis < rank).or_else(|| self.conflict(format!("there is no axis {axis} at rank {rank}")))
    }

    pub fn merge_dim(&self, a: i64, b: i64) -> Option<i64> {
        shape::merge_dim(a, b).or_else(|| self.conflict(format!("the sizes {a} and {b} must be equal")))
    }

    pub fn merge(&self, a: &Shape, b: &Shape) -> Option<Shape> {
        a.merge(b).or_else(|| self.conflict(format!("the shapes {a} and {b} must be equal")))
    }
}

/// Answering.
impl Site<'_> {
    /// The inputs cannot be what the op needs: TensorFlow would refuse this node.
    pub fn conflict<T>(&self, message: String) -> Option<T> {
        self.answer.borrow_mut().conflict.get_or_insert(message);
        None
    }

    /// Changes one output, if the node has it.
    pub fn edit(&self, port: usize, edit: impl FnOnce(&mut Fact)) -> Option<()> {
        self.answer.borrow_mut().outputs.get_mut(port).map(edit)
    }

    pub fn set(&self, port: usize, shape: impl Into<Shape>) -> Option<()> {
        self.edit(port, |fact| fact.shape = shape.into())
    }

    pub fn set_all(&self, shape: impl Into<Shape>) -> Option<()> {
        let shape = shape.into();
        (0..self.output_count()).try_for_each(|port| self.set(port, shape.clone()))
    }

    pub fn set_each(&self, shapes: &[&[i64]]) -> Option<()> {
        shapes.iter().enumerate().try_for_each(|(port, &dims)| self.set(port, dims))
    }

    /// Takes effect only once the output has a small, known shape that `elements` fills.
    pub fn set_value(&self, port: usize, elements: impl IntoIterator<Item = Element>) -> Option<()> {
        self.edit(port, |fact| {
            let Some(count) = fact.shape.elements().filter(|&count| count <= MAX_FOLDED) else { return };
            let value: Rc<[Element]> = elements.into_iter().take(count as usize + 1).collect();
            fact.value = (value.len() == count as usize).then_some(value);
        })
    }

    pub fn set_ints(&self, port: usize, ints: impl IntoIterator<Item = Option<i64>>) -> Option<()> {
        self.set_value(port, ints.into_iter().map(|int| int.map(Number::Int)))
    }

    /// Output 0 has the elements of input 0.
    pub fn keep_value(&self) -> Option<()> {
        self.set_value(0, self.value(0)?.iter().copied())
    }

    pub fn set_held(&self, port: usize, shapes: impl IntoIterator<Item = Shape>) -> Option<()> {
        self.edit(port, |fact| fact.held = Some(shapes.into_iter().collect()))
    }

    /// An output has the shape of an input.
    pub fn alias(&self, index: usize, port: usize) -> Option<()> {
        self.hint(index, |input| RankHint::Alike(input, self.id.output(port)));
        self.set(port, self.shape(index).clone())
    }

    /// An output is an input, unchanged.
    pub fn forward(&self, index: usize, port: usize) -> Option<()> {
        self.alias(index, port)?;
        let input = self.fact(index)?;
        self.edit(port, |fact| *fact = Fact { dtype: fact.dtype, ..input.clone() })
    }

    /// The op works only if this input has this shape.
    pub fn demand(&self, index: usize, shape: &Shape) {
        self.hint(index, |input| RankHint::Demanded(input, shape.clone()));
    }

    fn hint(&self, index: usize, hint: impl FnOnce(Output) -> RankHint) {
        if self.view().is_grapplers() && self.dims(index).is_none() {
            self.answer.borrow_mut().hints.extend(self.node.input(index).map(hint));
        }
    }
}
