//! Evaluates elementwise ops, reductions and ranges. Floats are computed as doubles and rounded once.

use itertools::Itertools;

use crate::engine::{
    graph::{
        Dense, Dims, Node,
        Number::{self, Int, Real},
    },
    shapes::{Fact, rules::fold},
};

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
        "Relu" => x.max(0.0),
        _ => return fold::unary(op, Some(a)),
    }))
}

fn binary(op: &str, a: Number, b: Number) -> Option<Number> {
    let (Real(x), Real(y)) = (a, b) else { return fold::binary(op, a, b) };
    Some(match op {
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

/// `None` for another op, and where TensorFlow's result depends on the machine, as with a NaN or an overflow.
pub fn evaluate(node: &Node, inputs: &[Dense], result: &Fact) -> Option<Dense> {
    let (op, dims): (_, Dims) = (node.op.name(), result.shape.dims()?.into());
    if inputs.iter().any(|input| input.numbers().is_none_or(|mut all| all.any(|number| number.real().is_nan())))
        || node.flag("Truncate")
    {
        return None;
    }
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
        ("AddN", [first, rest @ ..]) => {
            let add = |sum: Vec<Number>, next| {
                sum.into_iter().zip(spread(next)?).map(|(a, b)| binary("Add", a, b)).collect::<Option<_>>()
            };
            finish(&mut rest.iter().try_fold(spread(first)?, add)?.into_iter().map(Some))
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
    let combine = |row: &[Number]| {
        let total = row[1..].iter().try_fold(row[0], |a, &b| binary(if op == "Mean" { "Sum" } else { op }, a, b))?;
        if op == "Mean" { binary("Div", total, Int(length)) } else { Some(total) }
    };
    Some(numbers.chunks(length as usize).map(combine).collect())
}
