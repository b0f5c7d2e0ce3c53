//! Evaluates elementwise ops, reductions and ranges. Floats are computed as doubles and rounded once.
//!
//! Where TensorFlow's result could differ by more than rounding, on some machine or in some order, there is no answer.

use std::cmp::Ordering;

use itertools::Itertools;

use super::{product, product::MAX_CANCELLATION};
use crate::engine::{
    infer::{
        Fact,
        fold_rule::{FoldRule, Reduction, are_opposite_zeros},
    },
    ir::{
        DType, Dense, Dims, Node, Number,
        Number::{Int, Real},
    },
};

/// `None` for a rule that is not arithmetic, and where TensorFlow's result depends on the machine, as with a NaN or an
/// overflow.
pub fn evaluate(rule: &FoldRule, node: &Node, inputs: &[Dense], output: &Fact) -> Option<Dense> {
    // A Cast with this flag cuts digits off, and here every result is rounded.
    if node.flag("Truncate") || !inputs.iter().all(is_portable) {
        return None;
    }
    let output = OutputType { dtype: output.dtype, dims: output.shape.dims()?.into() };
    let result = match (rule, inputs) {
        (FoldRule::MatMul, [left, right]) => product::evaluate(node, left, right),
        _ => compute(rule, inputs, &output),
    };
    result.filter(is_portable)
}

fn is_portable(tensor: &Dense) -> bool {
    tensor.numbers().is_some_and(|mut numbers| numbers.all(|number| number.is_portable(tensor.dtype)))
}

struct OutputType {
    dtype: DType,
    dims: Dims,
}

impl OutputType {
    /// `None` if an element is missing, or does not fit in the dtype.
    fn tensor_of(&self, elements: impl Iterator<Item = Option<Number>>) -> Option<Dense> {
        Dense::from_numbers(self.dtype, self.dims.clone(), elements)
    }

    /// An input's element for each element of the output.
    fn broadcast(&self, input: &Dense) -> Option<Vec<Number>> {
        Some(input.broadcast(&self.dims)?.numbers()?.collect())
    }
}

fn compute(rule: &FoldRule, inputs: &[Dense], output: &OutputType) -> Option<Dense> {
    match (rule, inputs) {
        (FoldRule::FillLike(value), [input]) => map_unary(input, output, |_| Some(Int(*value))),
        (FoldRule::Cast, [input]) => map_unary(input, output, Some),
        (FoldRule::Relu, [input]) => map_unary(input, output, relu),
        (FoldRule::Unary(function), [input]) => map_unary(input, output, |x| function.apply(x)),
        (FoldRule::Binary(function), [a, b]) => map_binary(a, b, output, |a, b| function.apply(a, b)),
        (FoldRule::Compare(holds), [a, b]) => map_binary(a, b, output, |a, b| Some(Int(holds(order(a, b)?).into()))),
        (FoldRule::Reduce(reduction), [input, axes]) => reduce(*reduction, input, &axes.ints()?, output),
        (FoldRule::AddN, terms) => add_all(terms, output),
        (FoldRule::Range, [start, _, step]) if output.dtype.is_index() => range(start, step, output),
        // A vector condition runs along the first axis, and so does not broadcast as other inputs do.
        (FoldRule::Select, [condition, ..]) if !condition.dims.is_empty() && condition.dims != output.dims => None,
        (FoldRule::Select | FoldRule::SelectV2, [condition, if_true, if_false]) => {
            select(condition, if_true, if_false, output)
        }
        _ => None,
    }
}

fn relu(operand: Number) -> Option<Number> {
    match operand {
        Real(x) if !are_opposite_zeros(x, 0.0) => Some(Real(x.max(0.0))),
        _ => None,
    }
}

fn order(a: Number, b: Number) -> Option<Ordering> {
    match (a, b) {
        (Int(a), Int(b)) => Some(a.cmp(&b)),
        (Real(a), Real(b)) => a.partial_cmp(&b),
        _ => None,
    }
}

/// An empty tensor is not folded, because no element shows that `function` takes its dtype.
fn map_unary(input: &Dense, output: &OutputType, function: impl Fn(Number) -> Option<Number>) -> Option<Dense> {
    if input.dims != output.dims || input.numbers()?.next().is_none() {
        return None;
    }
    output.tensor_of(input.numbers()?.map(function))
}

fn map_binary(
    a: &Dense,
    b: &Dense,
    output: &OutputType,
    function: impl Fn(Number, Number) -> Option<Number>,
) -> Option<Dense> {
    // One pair shows whether `function` takes the dtype, before the inputs are broadcast. An empty input has no pair.
    function(a.numbers()?.next()?, b.numbers()?.next()?)?;
    let pairs = output.broadcast(a)?.into_iter().zip(output.broadcast(b)?);
    output.tensor_of(pairs.map(|(a, b)| function(a, b)))
}

fn select(condition: &Dense, if_true: &Dense, if_false: &Dense, output: &OutputType) -> Option<Dense> {
    let rows = itertools::izip!(output.broadcast(condition)?, output.broadcast(if_true)?, output.broadcast(if_false)?);
    output.tensor_of(
        rows.map(|(condition, if_true, if_false)| Some(if condition == Int(0) { if_false } else { if_true })),
    )
}

/// Inference has already found the length.
fn range(start: &Dense, step: &Dense, output: &OutputType) -> Option<Dense> {
    let start = *start.ints()?.first()?;
    let step = *step.ints()?.first()?;
    let length = *output.dims.first()?;
    output.tensor_of((0..length).map(|index| Some(Int(start.checked_add(index.checked_mul(step)?)?))))
}

fn add_all(inputs: &[Dense], output: &OutputType) -> Option<Dense> {
    let dtype = inputs.first()?.dtype;
    let terms: Vec<_> = inputs.iter().map(|input| output.broadcast(input)).collect::<Option<_>>()?;
    let sum_at = |index| reduce_row(Reduction::Sum, &terms.iter().map(|term| term[index]).collect_vec(), dtype);
    output.tensor_of((0..terms[0].len()).map(sum_at))
}

fn reduce(reduction: Reduction, input: &Dense, axes: &[i64], output: &OutputType) -> Option<Dense> {
    let rank = input.dims.len() as i64;
    let is_reduced = |axis: &usize| axes.contains(&(*axis as i64)) || axes.contains(&(*axis as i64 - rank));
    let (reduced_axes, kept_axes): (Vec<usize>, Vec<usize>) = (0..input.dims.len()).partition(is_reduced);

    // With the reduced axes last, the elements for each result lie in one row.
    let new_order = kept_axes.iter().chain(&reduced_axes);
    let strides = input.strides();
    let new_dims = new_order.clone().map(|&axis| input.dims[axis]).collect();
    let new_strides = new_order.map(|&axis| strides[axis]).collect_vec();
    let numbers = input.view(new_dims, &new_strides, 0)?.numbers()?.collect_vec();
    if numbers.is_empty() {
        return None;
    }
    let row_length: i64 = reduced_axes.iter().map(|&axis| input.dims[axis]).product();
    output.tensor_of(numbers.chunks(row_length as usize).map(|row| reduce_row(reduction, row, input.dtype)))
}

/// One result of a reduction over elements of `dtype`.
fn reduce_row(reduction: Reduction, row: &[Number], dtype: DType) -> Option<Number> {
    let (&first, rest) = row.split_first()?;
    let mut total = first;
    for &element in rest {
        total = reduction.step(total, element)?;
    }
    let rounds = matches!(reduction, Reduction::Sum | Reduction::Mean | Reduction::Prod) && dtype.is_floating();
    if rounds && !rest.is_empty() && !holds_in_any_order(reduction, row, total.real(), dtype) {
        return None;
    }
    if reduction == Reduction::Mean { mean(total, row.len() as i64, dtype) } else { Some(total) }
}

fn mean(sum: Number, count: i64, dtype: DType) -> Option<Number> {
    // The kernel keeps the sum and the count in the dtype itself, so both must fit in it.
    Dense::from_numbers(dtype, Dims::from_slice(&[2]), [Some(sum), Some(Int(count))].into_iter())?;
    match sum {
        Int(sum) => sum.checked_div(count).map(Int),
        Real(sum) => Some(Real(sum / count as f64)),
    }
}

/// Whether a kernel comes to `total`, but for rounding, in whatever order it takes these floats.
fn holds_in_any_order(reduction: Reduction, row: &[Number], total: f64, dtype: DType) -> bool {
    let is_single_step = row.len() == 2;
    let largest_float = match dtype {
        DType::FLOAT64 => f64::MAX,
        DType::FLOAT32 => f32::MAX.into(),
        // A 16-bit total that is rounded after each step drifts far, so only a single step is certain.
        _ => return is_single_step,
    };
    let magnitudes = row.iter().map(|number| number.real().abs());
    if reduction == Reduction::Prod {
        // No partial product may overflow or underflow.
        let highest: f64 = magnitudes.clone().filter(|&factor| factor > 1.0).product();
        let lowest: f64 = magnitudes.filter(|&factor| factor > 0.0 && factor < 1.0).product();
        return highest <= largest_float && lowest > 0.0 && Real(lowest).is_portable(dtype);
    }
    let highest: f64 = magnitudes.sum();
    highest <= largest_float && (is_single_step || highest <= MAX_CANCELLATION * total.abs())
}
