//! Arithmetic and indexing on the elements of small tensors.

use itertools::Itertools;

use crate::engine::{
    infer::{
        fact::Element,
        fold_rule::{FoldRule, Reduction},
    },
    ir::{
        DType, Number,
        Number::{Int, Real},
    },
};

/// A double holds every integer below this exactly.
pub const MAX_EXACT_INTEGER: f64 = 1e15;

/// `number` as a tensor of `dtype` would hold it; unknown where that would wrap, or is not modelled.
pub fn stored_as(number: Number, dtype: DType) -> Element {
    let stored = match dtype {
        DType::INT64 => Int(truncated(number)?),
        DType::INT32 => Int(i32::try_from(truncated(number)?).ok()?.into()),
        DType::BOOL => Int((number.real() != 0.0).into()),
        DType::FLOAT32 => Real((number.real() as f32).into()),
        DType::FLOAT64 => Real(number.real()),
        _ => return None,
    };
    stored.is_portable(dtype).then_some(stored)
}

fn truncated(number: Number) -> Option<i64> {
    match number {
        Int(value) => Some(value),
        Real(value) => (value.abs() < MAX_EXACT_INTEGER).then_some(value as i64),
    }
}

pub fn unary(rule: &FoldRule, operand: Element) -> Element {
    match rule {
        FoldRule::FillLike(value) => Some(Int(*value)),
        FoldRule::Cast => operand,
        FoldRule::Unary(function) => function.infer(operand?),
        _ => None,
    }
}

pub fn binary(rule: &FoldRule, a: Number, b: Number) -> Element {
    match (rule, a, b) {
        (FoldRule::Binary(function), _, _) => function.infer(a, b),
        (FoldRule::Compare(holds), Int(a), Int(b)) => Some(Int(holds(a.cmp(&b)).into())),
        _ => None,
    }
}

/// Reduces `first` and `rest` to one element. Only integers are combined.
pub fn reduce(reduction: Reduction, first: Element, rest: &[Element]) -> Element {
    let mut total = first?;
    for &element in rest {
        let (Int(a), Int(b)) = (total, element?) else { return None };
        total = Int(reduction.step_ints(a, b)?);
    }
    Some(total)
}

/// The elements at every combination of positions. `positions_by_axis` has a list for each axis of `dims`.
pub fn pick(value: &[Element], dims: &[i64], positions_by_axis: Vec<Vec<i64>>) -> impl Iterator<Item = Element> {
    let coordinates = positions_by_axis.into_iter().multi_cartesian_product();
    coordinates.map(move |coordinates| element_at(value, dims, &coordinates))
}

fn element_at(value: &[Element], dims: &[i64], coordinates: &[i64]) -> Element {
    let mut offset = 0;
    for (&position, &size) in coordinates.iter().zip(dims) {
        if !(0..size).contains(&position) {
            return None;
        }
        offset = offset * size + position;
    }
    *value.get(offset as usize)?
}

/// [`pick`] along one axis, with all positions along the other axes.
pub fn pick_along(value: &[Element], dims: &[i64], axis: usize, positions: Vec<i64>) -> Vec<Element> {
    if value.is_empty() {
        return Vec::new();
    }
    let mut positions_by_axis = dims.iter().map(|&size| (0..size).collect_vec()).collect_vec();
    positions_by_axis[axis] = positions;
    pick(value, dims, positions_by_axis).collect()
}
