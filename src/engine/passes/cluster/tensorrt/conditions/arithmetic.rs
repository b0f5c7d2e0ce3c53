//! Conditions on the ops that compute.

use itertools::Itertools;

use crate::engine::{
    infer::Layout,
    ir::{shape, shape::UNKNOWN},
    passes::cluster::tensorrt::operands::{Objection, Operand, Operands, ensure},
};

const BOXES_DO_NOT_FIT: Objection = "it has neither one box nor one for each class";

pub fn axis_beside_batch(op: &Operands) -> Result<(), Objection> {
    match op.has_implicit_batch {
        true => ensure(op.dims(0)?.len() > 1, "its input has no axis beside the batch"),
        false => ensure(!op.dims(0)?.is_empty(), "its input is a scalar"),
    }
}

pub fn some_tensor(op: &Operands) -> Result<(), Objection> {
    ensure(op.inputs.iter().any(|input| !input.is_weight), "all its inputs are constants, which should be folded")
}

pub fn full_rank(op: &Operands) -> Result<(), Objection> {
    let rank = op.inputs.iter().map(|input| input.dims.len()).max().unwrap_or(0);
    let check = |input: &Operand| match (input.is_weight, input.dims.len() == rank) {
        (false, is_full) => ensure(is_full, "a tensor of lower rank would be broadcast across the batch"),
        (true, is_full) => {
            ensure(!is_full || input.dims.first().is_none_or(|&size| size == 1), "a constant spans the batch axis")
        }
    };
    op.inputs.iter().filter(|_| op.has_implicit_batch).try_for_each(check)
}

/// The sizes that meet when the first two inputs are broadcast, the last axis first.
fn pairs<'a>(op: &'a Operands) -> Result<impl Iterator<Item = (i64, i64)> + 'a, Objection> {
    Ok(op.dims(0)?.iter().rev().copied().zip(op.dims(1)?.iter().rev().copied()))
}

/// Whether two shapes may broadcast, once their unknown sizes are known.
fn sizes_broadcast(left: &[i64], right: &[i64]) -> bool {
    let fits = |(&a, &b): (&i64, &i64)| a == 1 || b == 1 || shape::merge_dim(a, b).is_some();
    left.iter().rev().zip(right.iter().rev()).all(fits)
}

pub fn broadcast(op: &Operands) -> Result<(), Objection> {
    full_rank(op)?;
    ensure(sizes_broadcast(op.dims(0)?, op.dims(1)?), "the shapes of its inputs do not broadcast")
}

pub fn broadcast_known_sizes(op: &Operands) -> Result<(), Objection> {
    full_rank(op)?;
    let beside_batch = op.dims(0)?.len().max(op.dims(1)?.len()).saturating_sub(1);
    let fits = |(a, b)| a == b || a == 1 || b == 1;
    ensure(pairs(op)?.take(beside_batch).all(fits), "the shapes of its inputs are not known to broadcast")
}

pub fn bias(op: &Operands) -> Result<(), Objection> {
    if op.layout()? == Layout::ChannelsLast { broadcast(op) } else { Ok(()) }
}

pub fn bias_known_sizes(op: &Operands) -> Result<(), Objection> {
    if op.layout()? == Layout::ChannelsLast { broadcast_known_sizes(op) } else { Ok(()) }
}

pub fn add_n(op: &Operands) -> Result<(), Objection> {
    ensure(op.inputs.len() > 1, "it has only one input")?;
    let mut weights = op.inputs.iter().filter(|input| input.is_weight);
    ensure(weights.all(|weight| weight.dims.first() == Some(&1)), "the first dimension of a constant input is not 1")
}

pub fn scalar_weights(op: &Operands) -> Result<(), Objection> {
    let mut weights = op.inputs.iter().skip(1).filter(|input| input.is_weight);
    ensure(weights.all(|weight| shape::product(weight.dims) == 1), "a constant input is not a scalar")
}

pub fn matmul(op: &Operands) -> Result<(), Objection> {
    if !op.has_implicit_batch {
        return Ok(());
    }
    ensure(op.input(1)?.is_weight, "its second input is not a constant, so the product would run across the batch")?;
    ensure(op.input(0)?.is_weight || !op.node.flag("transpose_a"), "transpose_a moves the batch axis")
}

pub fn reduction(op: &Operands) -> Result<(), Objection> {
    let (axes, rank) = (op.ints(1)?, op.dims(0)?.len());
    ensure(!axes.is_empty(), "it reduces no axis")?;
    axes.into_iter().try_for_each(|axis| op.axis(axis, rank).map(drop))
}

pub fn batch_norm(op: &Operands) -> Result<(), Objection> {
    let weights = op.inputs.iter().skip(1);
    ensure(weights.clone().map(|weight| weight.dtype).all_equal(), "its constants differ in dtype")?;
    let mut lengths = weights.map(|weight| shape::product(weight.dims)).filter(|&length| length != 1);
    ensure(lengths.all_equal(), "its constants differ in length")?;
    let mut read = op.graph.data_readers(op.id).map(|reader| op.graph.source(reader).port());
    ensure(read.all(|port| port == 0), "an output other than its first is read, and TensorRT gives only that")
}

pub fn suppression(op: &Operands) -> Result<(), Objection> {
    ensure(op.dims(0)?.get(2) != Some(&UNKNOWN), BOXES_DO_NOT_FIT)?;
    suppression_any_classes(op)
}

pub fn suppression_any_classes(op: &Operands) -> Result<(), Objection> {
    let (&[_, _, shared, _], &[_, _, classes]) = (op.dims(0)?, op.dims(1)?) else {
        return Err("its boxes do not have rank 4, or its scores rank 3");
    };
    ensure(shared == 1 || shared == classes, BOXES_DO_NOT_FIT)?;
    ensure(op.int(2)? > 0 && op.int(3)? > 0, "its limits are not positive")?;
    ensure(op.real(4).is_some_and(|iou| (0.0..=1.0).contains(&iou)), "its IoU threshold is not between 0 and 1")
}

pub fn quantization_range(op: &Operands) -> Result<(), Objection> {
    // A variable has no value here. TF-TRT tests zeros in its place.
    let (min, max) = (op.real(1).unwrap_or(0.0), op.real(2).unwrap_or(0.0));
    ensure(min < 0.0 || max != 0.0, "its range is not given, or gives a scale of 0")
}

pub fn select(op: &Operands) -> Result<(), Objection> {
    let (condition, then, otherwise) = (op.dims(0)?, op.dims(1)?, op.dims(2)?);
    let may_be_equal = |a: &[i64], b: &[i64]| {
        a.len() == b.len() && sizes_broadcast(a, b) && (a == b || a.contains(&UNKNOWN) || b.contains(&UNKNOWN))
    };
    ensure(may_be_equal(then, otherwise), "the shapes of its two choices differ")?;
    let picks_rows = condition.len() == 1 && condition.first() == then.first();
    ensure(
        may_be_equal(condition, then) || picks_rows,
        "its condition has neither the shape nor the first size of its choices",
    )
}

pub fn einsum(op: &Operands) -> Result<(), Objection> {
    ensure(op.inputs.len() <= 2, "it has more than two inputs")?;
    let equation = op.node.text_attr("equation").unwrap_or_default();
    let (inputs, output) = equation.split_once("->").ok_or("its equation has no arrow")?;
    ensure(!equation.contains('.'), "its equation has an ellipsis")?;
    for labels in inputs.split(',') {
        ensure(labels.chars().all_unique(), "its equation takes a diagonal")?;
    }
    ensure(!output.is_empty(), "its result is a scalar")?;
    // TF-TRT takes any such equation for an outer product, even `ab,ab->ab`.
    let labels = inputs.chars().filter(|&label| label != ',').unique().collect_vec();
    let keeps_both_labels = labels.len() == 2 && labels.iter().all(|&label| output.contains(label));
    ensure(
        !(inputs.contains(',') && keeps_both_labels),
        "its two inputs have only two labels, and its result keeps both",
    )
}
