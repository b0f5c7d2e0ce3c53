//! Ops that parse `tf.Example` records, and their sparse results.

use crate::engine::{
    infer::Site,
    ir::{Shape, shape, shape::UNKNOWN},
};

/// The outputs are the indices, values and shapes of the sparse features, then the dense features, and then the values
/// and row splits of the ragged features. `batch` is the shape of the serialized records, if its rank is known.
fn features(site: &Site, batch: Option<&[i64]>) -> Option<()> {
    let sparse_count = site.node.attr("sparse_types")?.dtypes().count();
    let sparse_rank = batch.map_or(UNKNOWN, |batch| batch.len() as i64 + 1);
    for feature in 0..sparse_count {
        site.set(feature, [UNKNOWN, sparse_rank])?;
        site.set(sparse_count + feature, [UNKNOWN])?;
        site.set(2 * sparse_count + feature, [sparse_rank])?;
    }

    let mut port = 3 * sparse_count;
    for dense in site.node.attr("dense_shapes")?.shapes() {
        let batched = match (batch, dense.dims()) {
            (Some(batch), Some(dense)) => [batch, dense].concat().as_slice().into(),
            _ => Shape::ANY,
        };
        site.set(port, batched)?;
        port += 1;
    }

    let ragged_count = site.node.attr("ragged_value_types")?.dtypes().count();
    let split_count = match batch {
        Some(&[rows, ..]) => shape::sum(&[rows, 1]),
        _ => UNKNOWN,
    };
    for offset in 0..2 * ragged_count {
        let is_values = offset < ragged_count;
        site.set(port + offset, [if is_values { UNKNOWN } else { split_count }])?;
    }
    Some(())
}

pub fn example(site: &Site) -> Option<()> {
    features(site, Some(&site.ranked::<1>(0)?))
}

pub fn example_v2(site: &Site) -> Option<()> {
    features(site, site.dims(0))
}

pub fn single_example(site: &Site) -> Option<()> {
    features(site, Some(&[]))
}

pub fn fill_empty_rows(site: &Site) -> Option<()> {
    let [entries, rank] = site.ranked(0)?;
    let rank = site.merge_dim(rank, site.ranked::<1>(2)?[0])?;
    let entries = site.merge_dim(entries, site.ranked::<1>(1)?[0])?;
    let rows = site.value_as_shape(2).dim(0);
    site.set_each(&[&[UNKNOWN, rank], &[UNKNOWN], &[rows], &[entries]])
}

/// The outputs are a sparse tensor of the same rank as the sparse tensor in inputs 0 to 2.
pub fn sparse_of_same_rank(site: &Site) -> Option<()> {
    let [rank] = site.ranked(2)?;
    site.set_each(&[&[UNKNOWN, rank], &[UNKNOWN], &[rank]])
}

pub fn sparse_reshape(site: &Site) -> Option<()> {
    let [entries, _] = site.ranked(0)?;
    let [new_rank] = site.ranked(2)?;
    site.set_each(&[&[entries, new_rank], &[new_rank]])
}
