//! Conditions on the ops that compute.

use itertools::Itertools;

use super::super::operands::{Objection, Operand, Operands, ensure};
use crate::engine::{
    graph::shape::{self, UNKNOWN},
    shapes::Layout,
};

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

pub fn broadcast(op: &Operands) -> Result<(), Objection> {
    full_rank(op)?;
    let fits = |(a, b)| a == 1 || b == 1 || shape::merge_dim(a, b).is_some();
    ensure(pairs(op)?.all(fits), "the shapes of its inputs do not broadcast")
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
    let (&[_, _, shared, _], &[_, _, classes]) = (op.dims(0)?, op.dims(1)?) else {
        return Err("its boxes do not have rank 4, or its scores rank 3");
    };
    ensure(shared == 1 || shared == classes && shared != UNKNOWN, "it has neither one box nor one for each class")?;
    ensure(op.int(2)? > 0 && op.int(3)? > 0, "its limits are not positive")?;
    let threshold = op.input(4)?.value.as_ref().and_then(|value| value.numbers()?.next());
    ensure(threshold.is_some_and(|iou| (0.0..=1.0).contains(&iou.real())), "its IoU threshold is not between 0 and 1")
}
