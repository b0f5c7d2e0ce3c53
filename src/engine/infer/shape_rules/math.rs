//! Reductions, matrix products and losses.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{elementwise::broadcast, values};
use crate::engine::{
    infer::{
        Site,
        fold_rule::{FoldRule, Reduction},
    },
    ir::{Dims, Number, Shape, shape::UNKNOWN},
};

/// Input 1 holds the axes of input 0 that are reduced.
pub fn reduce(site: &Site) -> Option<()> {
    let dims = site.dims(0)?;
    let keeps_dims = site.node.flag("keep_dims");
    let Some(axes) = site.ints(1) else {
        let rank = if keeps_dims {
            dims.len()
        } else if site.shape(1).elements() == Some(1) {
            dims.len().checked_sub(1)?
        } else {
            return None;
        };
        return site.set(0, Shape::of_rank(rank));
    };
    // Given no axes, ReduceJoin joins everything, where the other ops reduce nothing.
    if axes.is_empty() && site.node.is("ReduceJoin") {
        return None;
    }
    let axes: Vec<_> = axes.iter().map(|&axis| site.axis(axis, dims.len())).collect::<Option<_>>()?;
    let mut output = Dims::new();
    for (axis, &size) in dims.iter().enumerate() {
        if !axes.contains(&axis) {
            output.push(size);
        } else if keeps_dims {
            output.push(1);
        }
    }
    site.set(0, output)?;
    set_reduced_value(site)
}

/// Reduces all elements to one, so it takes effect only for an output of one element.
fn set_reduced_value(site: &Site) -> Option<()> {
    let elements = site.value(0)?;
    let Some(&FoldRule::Reduce(reduction)) = site.fold_rule else { return None };
    let total = match reduction {
        Reduction::Mean => return None,
        // The product of an empty vector is 1, as in the size of a scalar.
        Reduction::Prod => values::reduce(reduction, Some(Number::Int(1)), elements),
        _ => {
            let (&first, rest) = elements.split_first()?;
            values::reduce(reduction, first, rest)
        }
    };
    site.set_value(0, [total.and_then(|total| values::stored_as(total, site.output_dtype()))])
}

/// The rows and columns of a matrix, after the transposition that one of `keys` may ask for.
fn oriented(site: &Site, [rows, columns]: [i64; 2], keys: [&str; 2]) -> [i64; 2] {
    if keys.iter().any(|key| site.node.flag(key)) { [columns, rows] } else { [rows, columns] }
}

/// The rows and columns of the product of two matrices.
fn product(site: &Site, a: [i64; 2], b: [i64; 2]) -> Option<[i64; 2]> {
    let [rows, inner] = oriented(site, a, ["transpose_a", "adj_x"]);
    let [other_inner, columns] = oriented(site, b, ["transpose_b", "adj_y"]);
    site.merge_dim(inner, other_inner)?;
    Some([rows, columns])
}

pub fn matmul(site: &Site) -> Option<()> {
    site.set(0, product(site, site.ranked(0)?, site.ranked(1)?)?)
}

/// The batch axes must be equal, so either operand tells the rank.
pub fn batch_matmul(site: &Site) -> Option<()> {
    let rank = site.shape(0).rank().or(site.shape(1).rank())?;
    let a = site.with_rank(0, rank)?;
    let b = site.with_rank(1, rank)?;
    let (a_batch, &a_matrix) = a.split_last_chunk()?;
    let (b_batch, &b_matrix) = b.split_last_chunk()?;
    let mut dims = Dims::from(site.merge(&a_batch.into(), &b_batch.into())?.dims()?);
    dims.extend(product(site, a_matrix, b_matrix)?);
    site.set(0, dims)
}

/// The batch axes broadcast.
pub fn broadcast_matmul(site: &Site) -> Option<()> {
    let (a_batch, &a_matrix) = site.dims(0)?.split_last_chunk()?;
    let (b_batch, &b_matrix) = site.dims(1)?.split_last_chunk()?;
    let mut dims = broadcast(site, a_batch, b_batch)?;
    dims.extend(product(site, a_matrix, b_matrix)?);
    site.set(0, dims)
}

/// Input 2 holds the shape of the sparse matrix, and input 3 is the dense matrix.
pub fn sparse_dense_matmul(site: &Site) -> Option<()> {
    let sparse = site.value_as_shape(2);
    let rows = if site.node.flag("adjoint_a") { sparse.dim(1) } else { sparse.dim(0) };
    let [dense_rows, dense_columns] = site.ranked(3)?;
    let columns = if site.node.flag("adjoint_b") { dense_rows } else { dense_columns };
    site.set(0, [rows, columns])
}

pub fn einsum(site: &Site) -> Option<()> {
    const ELLIPSIS: &str = "...";
    let (operands, result) = site.node.text_attr("equation")?.split_once("->")?;
    let mut size_by_label = BTreeMap::new();
    // The axes that the ellipsis stands for; `None` once they are unknown.
    let mut batch = Some(Dims::new());
    for (index, labels) in operands.split(',').enumerate() {
        let Some(dims) = site.dims(index) else {
            if labels.contains(ELLIPSIS) {
                batch = None;
            }
            continue;
        };
        let (head, tail) = labels.split_once(ELLIPSIS).unwrap_or((labels, ""));
        let (head_dims, rest) = dims.split_at_checked(head.len())?;
        let (batch_dims, tail_dims) = rest.split_at_checked(rest.len().checked_sub(tail.len())?)?;
        for (label, &size) in head.bytes().zip(head_dims).chain(tail.bytes().zip(tail_dims)) {
            let known = size_by_label.entry(label).or_insert(UNKNOWN);
            *known = site.merge_dim(*known, size)?;
        }
        batch = batch.and_then(|batch| broadcast(site, &batch, batch_dims));
    }

    let size_of = |label| size_by_label.get(&label).copied().unwrap_or(UNKNOWN);
    let dims_of = |labels: &str| labels.bytes().map(size_of).collect_vec();
    match result.split_once(ELLIPSIS) {
        Some((head, tail)) => site.set(0, [dims_of(head), batch?.to_vec(), dims_of(tail)].concat().as_slice()),
        None => site.set(0, dims_of(result).as_slice()),
    }
}

/// Every output has the shape of input 0, with another last dimension.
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

/// Transforms the last `AXES` axes to the lengths in input 1. The last axis keeps only the non-negative frequencies.
pub fn real_fft<const AXES: usize>(site: &Site) -> Option<()> {
    let mut dims = with_fft_lengths(site, AXES)?;
    if let Some(last) = dims.last_mut()
        && *last > 0
    {
        *last = *last / 2 + 1;
    }
    site.set(0, dims.as_slice())
}

pub fn inverse_real_fft<const AXES: usize>(site: &Site) -> Option<()> {
    site.set(0, with_fft_lengths(site, AXES)?.as_slice())
}

/// The dimensions of input 0, with the values of input 1 in place of the last `axes` dimensions.
fn with_fft_lengths(site: &Site, axes: usize) -> Option<Vec<i64>> {
    let lengths = site.merge(&site.value_as_shape(1), &Shape::of_rank(axes))?;
    let dims = site.dims(0)?;
    let batch = &dims[..dims.len().checked_sub(axes)?];
    Some([batch, lengths.dims()?].concat())
}

/// `ArgMax` and `ArgMin` remove exactly one axis, so the rank is known even if the axis is not.
pub fn position_of_extreme(site: &Site) -> Option<()> {
    if site.int(1).is_some() { reduce(site) } else { site.set(0, Shape::of_rank(site.dims(0)?.len().checked_sub(1)?)) }
}

/// The later versions of the diagonal ops can also take other diagonals than the main one, in input 1.
fn takes_only_main_diagonal(site: &Site) -> bool {
    site.input_count() == 1 || site.ints(1).is_some_and(|offsets| offsets.iter().all(|&offset| offset == 0))
}

pub fn matrix_from_diagonal(site: &Site) -> Option<()> {
    if !takes_only_main_diagonal(site) {
        return None;
    }
    let (&length, batch) = site.dims(0)?.split_last()?;
    // Inputs 2 and 3 are the numbers of rows and columns. If they are missing or -1, the diagonal decides.
    let size = |index| {
        if site.input_count() == 1 || site.int(index) == Some(-1) { length } else { site.value_as_dim(index) }
    };
    site.set(0, [batch, &[size(2), size(3)]].concat().as_slice())
}

pub fn diagonal_of_matrix(site: &Site) -> Option<()> {
    if !takes_only_main_diagonal(site) {
        return None;
    }
    let (batch, &[rows, columns]) = site.dims(0)?.split_last_chunk()?;
    site.set(0, [batch, &[rows.min(columns)]].concat().as_slice())
}
