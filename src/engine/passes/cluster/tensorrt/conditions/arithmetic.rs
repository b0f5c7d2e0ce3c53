//! Conditions on the ops that compute.

use itertools::Itertools;

use super::operands::{Basis, Operands, Unmet, ensure, ensure_on};
use crate::engine::{
    infer::Layout,
    ir::{shape, shape::UNKNOWN},
};

const BOXES_DO_NOT_FIT: &str = "it has neither one box nor one for each class";

pub fn axis_beside_batch(op: &Operands) -> Result<(), Unmet> {
    let rank = op.dims(0)?.len();
    if op.has_implicit_batch {
        ensure_on(Basis::Shape(0), rank > 1, "its input has no axis beside the batch")
    } else {
        ensure_on(Basis::Shape(0), rank > 0, "its input is a scalar")
    }
}

pub fn some_tensor(op: &Operands) -> Result<(), Unmet> {
    ensure(op.inputs.iter().any(|input| !input.is_weight), "all its inputs are constants, which should be folded")
}

pub fn full_rank(op: &Operands) -> Result<(), Unmet> {
    if !op.has_implicit_batch {
        return Ok(());
    }
    let result_rank = op.inputs.iter().map(|input| input.dims.len()).max().unwrap_or(0);
    for (index, input) in op.inputs.iter().enumerate() {
        let has_full_rank = input.dims.len() == result_rank;
        if !input.is_weight {
            ensure_on(
                Basis::Shape(index),
                has_full_rank,
                "a tensor of lower rank would be broadcast across the batch",
            )?;
        } else if has_full_rank && let Some(&first_size) = input.dims.first() {
            ensure_on(Basis::Shape(index), first_size == 1, "a constant spans the batch axis")?;
        }
    }
    Ok(())
}

/// The sizes that meet when two shapes are broadcast, the last axis first.
fn aligned_sizes(left: &[i64], right: &[i64]) -> impl Iterator<Item = (i64, i64)> {
    left.iter().rev().copied().zip(right.iter().rev().copied())
}

/// Whether two shapes may broadcast, once their unknown sizes are known.
fn may_broadcast(left: &[i64], right: &[i64]) -> bool {
    aligned_sizes(left, right).all(|(a, b)| a == 1 || b == 1 || shape::merge_dim(a, b).is_some())
}

pub fn broadcast(op: &Operands) -> Result<(), Unmet> {
    full_rank(op)?;
    ensure_on(Basis::Shapes(0, 1), may_broadcast(op.dims(0)?, op.dims(1)?), "the shapes of its inputs do not broadcast")
}

pub fn broadcast_known_sizes(op: &Operands) -> Result<(), Unmet> {
    full_rank(op)?;
    let (left, right) = (op.dims(0)?, op.dims(1)?);
    let axes_beside_batch = left.len().max(right.len()).saturating_sub(1);
    let broadcasts = aligned_sizes(left, right).take(axes_beside_batch).all(|(a, b)| a == b || a == 1 || b == 1);
    ensure_on(Basis::Shapes(0, 1), broadcasts, "the shapes of its inputs are not known to broadcast")
}

pub fn bias(op: &Operands) -> Result<(), Unmet> {
    if op.layout()? == Layout::ChannelsLast { broadcast(op) } else { Ok(()) }
}

pub fn bias_known_sizes(op: &Operands) -> Result<(), Unmet> {
    if op.layout()? == Layout::ChannelsLast { broadcast_known_sizes(op) } else { Ok(()) }
}

pub fn add_n(op: &Operands) -> Result<(), Unmet> {
    ensure(op.inputs.len() > 1, "it has only one input")?;
    for (index, input) in op.inputs.iter().enumerate() {
        if input.is_weight {
            ensure_on(
                Basis::Shape(index),
                input.dims.first() == Some(&1),
                "the first dimension of a constant input is not 1",
            )?;
        }
    }
    Ok(())
}

pub fn scalar_weights(op: &Operands) -> Result<(), Unmet> {
    for (index, input) in op.inputs.iter().enumerate().skip(1) {
        if input.is_weight {
            ensure_on(Basis::Shape(index), shape::product(input.dims) == 1, "a constant input is not a scalar")?;
        }
    }
    Ok(())
}

pub fn matmul(op: &Operands) -> Result<(), Unmet> {
    if !op.has_implicit_batch {
        return Ok(());
    }
    ensure(op.input(1)?.is_weight, "its second input is not a constant, so the product would run across the batch")?;
    ensure_on(
        Basis::Attribute("transpose_a"),
        op.input(0)?.is_weight || !op.node.flag("transpose_a"),
        "transpose_a moves the batch axis",
    )
}

pub fn reduction(op: &Operands) -> Result<(), Unmet> {
    let axes = op.ints(1)?;
    let rank = op.dims(0)?.len();
    ensure(!axes.is_empty(), "it reduces no axis")?;
    for axis in axes {
        op.axis(axis, rank)?;
    }
    Ok(())
}

pub fn batch_norm(op: &Operands) -> Result<(), Unmet> {
    let weights = op.inputs.iter().skip(1);
    ensure(weights.clone().map(|weight| weight.dtype).all_equal(), "its constants differ in dtype")?;
    let mut lengths = weights.map(|weight| shape::product(weight.dims)).filter(|&length| length != 1);
    ensure(lengths.all_equal(), "its constants differ in length")?;
    let mut read_ports = op.graph.data_readers(op.id).map(|reader| op.graph.source(reader).port());
    ensure(read_ports.all(|port| port == 0), "an output other than its first is read, and TensorRT gives only that")
}

/// For `CombinedNonMaxSuppression`, whose inputs are boxes, scores, two limits and two thresholds.
pub fn suppression(op: &Operands) -> Result<(), Unmet> {
    ensure_on(Basis::Shape(0), op.dims(0)?.get(2) != Some(&UNKNOWN), BOXES_DO_NOT_FIT)?;
    suppression_any_classes(op)
}

pub fn suppression_any_classes(op: &Operands) -> Result<(), Unmet> {
    let (&[_, _, boxes_per_anchor, _], &[_, _, classes]) = (op.dims(0)?, op.dims(1)?) else {
        return Err(Unmet::on(Basis::Shapes(0, 1), "its boxes do not have rank 4, or its scores rank 3"));
    };
    ensure_on(Basis::Shapes(0, 1), boxes_per_anchor == 1 || boxes_per_anchor == classes, BOXES_DO_NOT_FIT)?;
    ensure(op.int(2)? > 0 && op.int(3)? > 0, "its limits are not positive")?;
    ensure(op.real(4).is_some_and(|iou| (0.0..=1.0).contains(&iou)), "its IoU threshold is not between 0 and 1")
}

pub fn quantization_range(op: &Operands) -> Result<(), Unmet> {
    // A variable has no value here. TF-TRT tests zeros in its place.
    let (min, max) = (op.real(1).unwrap_or(0.0), op.real(2).unwrap_or(0.0));
    ensure(min < 0.0 || max != 0.0, "its range is not given, or gives a scale of 0")
}

pub fn select(op: &Operands) -> Result<(), Unmet> {
    let (condition, then, otherwise) = (op.dims(0)?, op.dims(1)?, op.dims(2)?);
    let may_be_equal = |a: &[i64], b: &[i64]| {
        a.len() == b.len() && may_broadcast(a, b) && (a == b || a.contains(&UNKNOWN) || b.contains(&UNKNOWN))
    };
    ensure_on(Basis::Shapes(1, 2), may_be_equal(then, otherwise), "the shapes of its two choices differ")?;
    let picks_rows = condition.len() == 1 && condition.first() == then.first();
    ensure_on(
        Basis::Shapes(0, 1),
        may_be_equal(condition, then) || picks_rows,
        "its condition has neither the shape nor the first size of its choices",
    )
}

pub fn einsum(op: &Operands) -> Result<(), Unmet> {
    const EQUATION: Basis = Basis::Attribute("equation");
    ensure(op.inputs.len() <= 2, "it has more than two inputs")?;
    let equation = op.node.text_attr("equation").unwrap_or_default();
    let (inputs, output) = equation.split_once("->").ok_or(Unmet::on(EQUATION, "its equation has no arrow"))?;
    ensure_on(EQUATION, !equation.contains('.'), "its equation has an ellipsis")?;
    for labels in inputs.split(',') {
        ensure_on(EQUATION, labels.chars().all_unique(), "its equation takes a diagonal")?;
    }
    ensure_on(EQUATION, !output.is_empty(), "its result is a scalar")?;
    // TF-TRT takes any such equation for an outer product, even `ab,ab->ab`.
    let labels = inputs.chars().filter(|&label| label != ',').unique().collect_vec();
    let keeps_both_labels = labels.len() == 2 && labels.iter().all(|&label| output.contains(label));
    ensure_on(
        EQUATION,
        !(inputs.contains(',') && keeps_both_labels),
        "its two inputs have only two labels, and its result keeps both",
    )
}
