//! Reductions, matrix products and losses.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{elementwise::broadcast, fold};
use crate::engine::{
    infer::Site,
    ir::{Dims, Number, Shape, shape::UNKNOWN},
};

pub fn reduce(site: &Site) -> Option<()> {
    let dims = site.dims(0)?;
    let keep = site.node.flag("keep_dims");
    let Some(axes) = site.ints(1) else {
        let is_one_axis = site.shape(1).elements() == Some(1);
        return site.set(
            0,
            Shape::of_rank(if keep { dims.len() } else { dims.len().checked_sub(1).filter(|_| is_one_axis)? }),
        );
    };
    // With no axes, ReduceJoin joins everything where the others reduce nothing.
    if axes.is_empty() && site.node.is("ReduceJoin") {
        return None;
    }
    let axes: Vec<_> = axes.iter().map(|&axis| site.axis(axis, dims.len())).collect::<Option<_>>()?;
    let size = |(axis, &size): (usize, &i64)| if axes.contains(&axis) { keep.then_some(1) } else { Some(size) };
    site.set(0, dims.iter().enumerate().filter_map(size).collect::<Shape>())?;

    let op = site.node.op.name();
    let mut elements = site.value(0)?.iter().copied();
    let first = match op {
        "Prod" => Some(Number::Int(1)),
        "Sum" | "Max" | "Min" | "All" | "Any" => elements.next()?,
        _ => return None,
    };
    let total = elements.fold(first, |a, b| fold::binary(op, a?, b?));
    site.set_value(0, [total.and_then(|total| fold::stored(total, site.output_dtype()))])
}

/// The rows and columns of a matrix, after the transposition that one of `keys` may ask for.
fn oriented(site: &Site, [rows, columns]: [i64; 2], keys: [&str; 2]) -> [i64; 2] {
    if keys.iter().any(|key| site.node.flag(key)) { [columns, rows] } else { [rows, columns] }
}

fn product(site: &Site, a: [i64; 2], b: [i64; 2]) -> Option<[i64; 2]> {
    let [rows, inner] = oriented(site, a, ["transpose_a", "adj_x"]);
    let [other_inner, columns] = oriented(site, b, ["transpose_b", "adj_y"]);
    site.merge_dim(inner, other_inner).map(|_| [rows, columns])
}

pub fn matmul(site: &Site) -> Option<()> {
    site.set(0, product(site, site.ranked(0)?, site.ranked(1)?)?)
}

pub fn batch_matmul(site: &Site) -> Option<()> {
    if site.node.is("BatchMatMul") {
        // It does not broadcast, so either operand tells the rank.
        let rank = site.shape(0).rank().or(site.shape(1).rank())?;
        return multiply_batches(site, &site.with_rank(0, rank)?, &site.with_rank(1, rank)?);
    }
    multiply_batches(site, site.dims(0)?, site.dims(1)?)
}

fn multiply_batches(site: &Site, a: &[i64], b: &[i64]) -> Option<()> {
    let ((a_batch, &a), (b_batch, &b)) = (a.split_last_chunk()?, b.split_last_chunk()?);
    let mut dims = if site.node.is("BatchMatMul") {
        site.merge(&a_batch.into(), &b_batch.into())?.dims()?.into()
    } else {
        broadcast(site, a_batch, b_batch)?
    };
    dims.extend(product(site, a, b)?);
    site.set(0, dims)
}

pub fn sparse_dense_matmul(site: &Site) -> Option<()> {
    let sparse = site.spelled_shape(2);
    let rows = sparse.dim(site.node.flag("adjoint_a").into());
    site.set(0, [rows, site.ranked::<2>(3)?[usize::from(!site.node.flag("adjoint_b"))]])
}

pub fn einsum(site: &Site) -> Option<()> {
    let (operands, result) = site.node.text_attr("equation")?.split_once("->")?;
    let mut sizes = BTreeMap::new();
    let mut batch = Some(Dims::new());
    for (index, labels) in operands.split(',').enumerate() {
        let (head, tail) = labels.split_once("...").unwrap_or((labels, ""));
        let Some(dims) = site.dims(index) else {
            batch = batch.filter(|_| !labels.contains("..."));
            continue;
        };
        let (leading, rest) = dims.split_at_checked(head.len())?;
        let (middle, trailing) = rest.split_at_checked(rest.len().checked_sub(tail.len())?)?;
        for (label, &size) in head.bytes().zip(leading).chain(tail.bytes().zip(trailing)) {
            let known = sizes.entry(label).or_insert(UNKNOWN);
            *known = site.merge_dim(*known, size)?;
        }
        batch = batch.and_then(|batch| broadcast(site, &batch, middle));
    }
    let named = |labels: &str| labels.bytes().map(|label| sizes.get(&label).copied().unwrap_or(UNKNOWN)).collect_vec();
    match result.split_once("...") {
        Some((head, tail)) => site.set(0, [named(head), batch?.to_vec(), named(tail)].concat().as_slice()),
        None => site.set(0, named(result).as_slice()),
    }
}

/// Every output is input 0 with another last dimension.
pub fn with_last_dim(site: &Site, size: i64) -> Option<()> {
    site.set_all([site.dims(0)?.split_last()?.1, &[size]].concat().as_slice())
}

/// Input 0 has a row of scores, and input 1 a label, for each example.
pub fn batch_of_labels(site: &Site) -> Option<i64> {
    site.merge_dim(site.ranked::<2>(0)?[0], site.ranked::<1>(1)?[0])
}

pub fn sparse_cross_entropy(site: &Site) -> Option<()> {
    let batch = batch_of_labels(site)?;
    site.set_each(&[&[batch], &[batch, site.shape(0).dim(1)]])
}

pub fn cross_entropy(site: &Site) -> Option<()> {
    let dims = |index| site.dims(index).unwrap_or(&[UNKNOWN, UNKNOWN]);
    let scores = broadcast(site, dims(0), dims(1))?;
    site.set_each(&[scores.get(..1)?, &scores])
}

pub fn real_fft(site: &Site, forward: bool) -> Option<()> {
    let axes = site.node.op.name().bytes().find(u8::is_ascii_digit).map_or(1, |digit| usize::from(digit - b'0'));
    let lengths = site.merge(&site.spelled_shape(1), &Shape::of_rank(axes))?;
    let (dims, lengths) = (site.dims(0)?, lengths.dims()?);
    let mut output = [dims.get(..dims.len().checked_sub(lengths.len())?)?, lengths].concat();
    if let Some(last) = output.last_mut().filter(|last| forward && **last > 0) {
        *last = *last / 2 + 1;
    }
    site.set(0, output.as_slice())
}

/// Whatever the axis is, there is one.
pub fn position_of_extreme(site: &Site) -> Option<()> {
    if site.int(1).is_some() { reduce(site) } else { site.set(0, Shape::of_rank(site.dims(0)?.len().checked_sub(1)?)) }
}

/// The later versions of these ops can also take other diagonals than the main one.
fn has_main_diagonal_only(site: &Site) -> Option<()> {
    (site.input_count() == 1 || site.ints(1)?.iter().all(|&offset| offset == 0)).then_some(())
}

pub fn matrix_from_diagonal(site: &Site) -> Option<()> {
    let (&length, batch) = has_main_diagonal_only(site).and(site.dims(0))?.split_last()?;
    let size = |index| if site.input_count() == 1 || site.int(index) == Some(-1) { length } else { site.size(index) };
    site.set(0, [batch, &[size(2), size(3)]].concat().as_slice())
}

pub fn diagonal_of_matrix(site: &Site) -> Option<()> {
    let (batch, &[rows, columns]) = has_main_diagonal_only(site).and(site.dims(0))?.split_last_chunk()?;
    site.set(0, [batch, &[rows.min(columns)]].concat().as_slice())
}
