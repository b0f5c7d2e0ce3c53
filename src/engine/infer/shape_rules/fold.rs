//! Arithmetic and indexing on the elements of small tensors.

use itertools::Itertools;

use crate::engine::{
    infer::site::Element,
    ir::{
        DType, Number,
        Number::{Int, Real},
    },
};

/// `number` as a tensor of `dtype` would hold it; unknown where that would wrap, or is not modelled.
pub fn stored(number: Number, dtype: DType) -> Element {
    let whole = || match number {
        Int(value) => Some(value),
        Real(value) => (value.abs() < 1e15).then_some(value as i64),
    };
    match dtype {
        DType::INT64 => whole().map(Int),
        DType::INT32 => whole().filter(|&value| i32::try_from(value).is_ok()).map(Int),
        DType::BOOL => Some(Int((number.real() != 0.0).into())),
        DType::FLOAT32 => Some(Real((number.real() as f32).into())),
        DType::FLOAT64 => Some(Real(number.real())),
        _ => None,
    }
    .filter(|number| number.is_portable(dtype))
}

pub fn unary(op: &str, a: Element) -> Element {
    Some(match (op, a) {
        ("ZerosLike", _) => Int(0),
        ("OnesLike", _) => Int(1),
        ("Cast", Some(a)) => a,
        ("Neg", Some(Int(a))) => Int(a.checked_neg()?),
        ("Abs", Some(Int(a))) => Int(a.checked_abs()?),
        ("Square", Some(Int(a))) => Int(a.checked_mul(a)?),
        ("LogicalNot", Some(Int(a))) => Int((a == 0).into()),
        ("Neg", Some(Real(a))) => Real(-a),
        ("Floor", Some(Real(a))) => Real(a.floor()),
        ("Ceil", Some(Real(a))) => Real(a.ceil()),
        ("Round" | "Rint", Some(Real(a))) => Real(a.round_ties_even()),
        _ => return None,
    })
}

pub fn binary(op: &str, a: Number, b: Number) -> Element {
    let (Int(a), Int(b)) = (a, b) else {
        let (a, b) = (a.real(), b.real());
        return Some(Real(match op {
            "Add" | "AddV2" => a + b,
            "Sub" => a - b,
            "Mul" => a * b,
            "Div" | "RealDiv" => a / b,
            "Maximum" => a.max(b),
            "Minimum" => a.min(b),
            _ => return None,
        }));
    };
    let rounds_up = || Some(a.checked_rem(b)? != 0 && (a < 0) != (b < 0));
    Some(Int(match op {
        "Add" | "AddV2" | "Sum" => a.checked_add(b)?,
        "Sub" => a.checked_sub(b)?,
        "Mul" | "Prod" => a.checked_mul(b)?,
        "Div" | "TruncateDiv" => a.checked_div(b)?,
        "Mod" | "TruncateMod" => a.checked_rem(b)?,
        "FloorDiv" => a.checked_div(b)? - i64::from(rounds_up()?),
        "FloorMod" => a.checked_rem(b)? + if rounds_up()? { b } else { 0 },
        "Pow" => a.checked_pow(b.try_into().ok()?)?,
        "Maximum" | "Max" | "LogicalOr" | "Any" => a.max(b),
        "Minimum" | "Min" | "LogicalAnd" | "All" => a.min(b),
        "Equal" => (a == b).into(),
        "NotEqual" => (a != b).into(),
        "Less" => (a < b).into(),
        "LessEqual" => (a <= b).into(),
        "Greater" => (a > b).into(),
        "GreaterEqual" => (a >= b).into(),
        _ => return None,
    }))
}

/// The elements at every combination of `picks`, which lists positions for each axis of `dims`.
pub fn pick(value: &[Element], dims: &[i64], picks: Vec<Vec<i64>>) -> impl Iterator<Item = Element> {
    picks.into_iter().multi_cartesian_product().map(move |position| {
        let step = |offset: i64, (&at, &size): (&i64, &i64)| (0..size).contains(&at).then(|| offset * size + at);
        *value.get(position.iter().zip(dims).try_fold(0, step)? as usize)?
    })
}

/// [`pick`] along one axis only.
pub fn pick_along(value: &[Element], dims: &[i64], axis: usize, positions: Vec<i64>) -> Vec<Element> {
    if value.is_empty() {
        return Vec::new();
    }
    let mut picks = dims.iter().map(|&size| (0..size).collect_vec()).collect_vec();
    picks[axis] = positions;
    pick(value, dims, picks).collect()
}
