//! Evaluates elementwise ops, reductions and ranges. Floats are computed as doubles and rounded once.
//!
//! Where TensorFlow's result could differ by more than rounding, on some machine or in some order, there is no answer.

use itertools::Itertools;

use crate::engine::{
    infer::{Fact, shape_rules::fold},
    ir::{
        DType, Dense, Dims, Node, Number,
        Number::{Int, Real},
    },
};

/// A sum whose terms are this many times larger than it is has lost digits, and which ones depends on their order.
const MAX_CANCELLATION: f64 = 1024.0;

fn unary(op: &str, a: Number) -> Option<Number> {
    let Real(x) = a else { return if op == "Sign" { Some(Int(a.int()?.signum())) } else { fold::unary(op, Some(a)) } };
    Some(Real(match op {
        "Abs" => x.abs(),
        "Square" => x * x,
        "Sqrt" => x.sqrt(),
        "Rsqrt" => x.sqrt().recip(),
        "Reciprocal" | "Inv" => x.recip(),
        "Exp" => x.exp(),
        "Log" => x.ln(),
        "Log1p" => x.ln_1p(),
        "Sin" => x.sin(),
        "Cos" => x.cos(),
        "Tanh" => x.tanh(),
        "Sigmoid" => (1.0 + (-x).exp()).recip(),
        "Relu" => return binary("Maximum", a, Real(0.0)),
        _ => return fold::unary(op, Some(a)),
    }))
}

fn binary(op: &str, a: Number, b: Number) -> Option<Number> {
    let (Real(x), Real(y)) = (a, b) else { return fold::binary(op, a, b) };
    Some(match op {
        // Kernels differ in which of 0 and -0 they take.
        "Max" | "Min" | "Maximum" | "Minimum" if x == y && x.to_bits() != y.to_bits() => return None,
        "Sum" => Real(x + y),
        "Prod" => Real(x * y),
        "Max" => Real(x.max(y)),
        "Min" => Real(x.min(y)),
        "Pow" => Real(x.powf(y)),
        "SquaredDifference" => Real((x - y) * (x - y)),
        "Equal" => Int((x == y).into()),
        "NotEqual" => Int((x != y).into()),
        "Less" => Int((x < y).into()),
        "LessEqual" => Int((x <= y).into()),
        "Greater" => Int((x > y).into()),
        "GreaterEqual" => Int((x >= y).into()),
        _ => return fold::binary(op, a, b),
    })
}

fn is_portable(tensor: &Dense) -> bool {
    tensor.numbers().is_some_and(|mut numbers| numbers.all(|number| number.is_portable(tensor.dtype)))
}

/// `None` for another op, and where TensorFlow's result depends on the machine, as with a NaN or an overflow.
pub fn evaluate(node: &Node, inputs: &[Dense], result: &Fact) -> Option<Dense> {
    if node.flag("Truncate") || !inputs.iter().all(is_portable) {
        return None;
    }
    compute(node, inputs, result).filter(is_portable)
}

fn compute(node: &Node, inputs: &[Dense], result: &Fact) -> Option<Dense> {
    let (op, dims): (_, Dims) = (node.op.name(), result.shape.dims()?.into());
    let spread = |input: &Dense| Some(input.broadcast(&dims)?.numbers()?.collect_vec());
    let finish =
        |numbers: &mut dyn Iterator<Item = Option<Number>>| Dense::from_numbers(result.dtype, dims.clone(), numbers);
    match (op, inputs) {
        ("Sum" | "Mean" | "Prod" | "Max" | "Min" | "All" | "Any", [input, axes]) => {
            finish(&mut reduce(op, input, &axes.ints()?)?.into_iter())
        }
        ("Range", [start, _, step]) if result.dtype.is_index() => {
            let (start, step) = (*start.ints()?.first()?, *step.ints()?.first()?);
            finish(&mut (0..*dims.first()?).map(|index| Some(Int(start.checked_add(index.checked_mul(step)?)?))))
        }
        ("AddN", [first, ..]) => {
            let terms: Vec<_> = inputs.iter().map(spread).collect::<Option<_>>()?;
            let sum_at = |index| combine("Sum", &terms.iter().map(|term| term[index]).collect_vec(), first.dtype);
            finish(&mut (0..terms[0].len()).map(sum_at))
        }
        // The vector condition of a Select runs along the first axis.
        ("Select" | "SelectV2", [condition, a, b])
            if op == "SelectV2" || condition.dims.is_empty() || condition.dims == dims =>
        {
            let all = itertools::izip!(spread(condition)?, spread(a)?, spread(b)?);
            finish(&mut all.map(|(condition, a, b)| Some(if condition == Int(0) { b } else { a })))
        }
        // Tried on one element first, so that an empty tensor does not pass for any op's result.
        (_, [input]) if input.dims == dims => {
            unary(op, input.numbers()?.next()?)?;
            finish(&mut input.numbers()?.map(|a| unary(op, a)))
        }
        (_, [a, b]) => {
            binary(op, a.numbers()?.next()?, b.numbers()?.next()?)?;
            finish(&mut spread(a)?.into_iter().zip(spread(b)?).map(|(a, b)| binary(op, a, b)))
        }
        _ => None,
    }
}

fn reduce(op: &str, input: &Dense, axes: &[i64]) -> Option<Vec<Option<Number>>> {
    let rank = input.dims.len() as i64;
    let is_reduced = |axis: &usize| axes.contains(&(*axis as i64)) || axes.contains(&(*axis as i64 - rank));
    let (reduced, kept): (Vec<usize>, Vec<usize>) = (0..input.dims.len()).partition(is_reduced);
    let (order, strides) = (kept.iter().chain(&reduced), input.strides());
    let arranged = input.view(
        order.clone().map(|&axis| input.dims[axis]).collect(),
        &order.map(|&axis| strides[axis]).collect_vec(),
        0,
    )?;
    let numbers = Some(arranged.numbers()?.collect_vec()).filter(|numbers| !numbers.is_empty())?;
    let length: i64 = reduced.iter().map(|&axis| input.dims[axis]).product();
    Some(numbers.chunks(length as usize).map(|row| combine(op, row, input.dtype)).collect())
}

/// One result of a reduction over elements of `dtype`.
fn combine(op: &str, row: &[Number], dtype: DType) -> Option<Number> {
    let (&first, rest) = row.split_first()?;
    let total = rest.iter().try_fold(first, |a, &b| binary(if op == "Mean" { "Sum" } else { op }, a, b))?;
    let accumulates = matches!(op, "Sum" | "Mean" | "Prod") && !rest.is_empty();
    if accumulates && dtype.is_floating() && !holds_in_any_order(op, row, total.real(), dtype) {
        return None;
    }
    if op != "Mean" {
        return Some(total);
    }
    // The kernel keeps the sum and the count in the dtype itself.
    let count = Int(row.len() as i64);
    Dense::from_numbers(dtype, [2][..].into(), [Some(total), Some(count)].into_iter())?;
    binary("Div", total, count)
}

/// Whether a kernel comes to `total`, but for rounding, in whatever order it takes these floats.
fn holds_in_any_order(op: &str, row: &[Number], total: f64, dtype: DType) -> bool {
    let largest = match dtype {
        DType::FLOAT64 => f64::MAX,
        DType::FLOAT32 => f32::MAX.into(),
        // A 16-bit total that is rounded after each step drifts far, so only a single step is certain.
        _ => return row.len() == 2,
    };
    let magnitudes = row.iter().map(|number| number.real().abs());
    if op == "Prod" {
        let highest: f64 = magnitudes.clone().filter(|&factor| factor > 1.0).product();
        let lowest: f64 = magnitudes.filter(|&factor| factor > 0.0 && factor < 1.0).product();
        return highest <= largest && lowest > 0.0 && Real(lowest).is_portable(dtype);
    }
    let highest: f64 = magnitudes.sum();
    highest <= largest && (row.len() == 2 || highest <= MAX_CANCELLATION * total.abs())
}
