//! Ops that parse `tf.Example` records, and their sparse results.

use crate::engine::{
    infer::Site,
    ir::{Shape, shape, shape::UNKNOWN},
};

/// The outputs are the sparse features' indices, values and shapes, the dense features, then the ragged ones.
fn features(site: &Site, batch: Option<&[i64]>) -> Option<()> {
    let sparse = site.node.attr("sparse_types")?.dtypes().count();
    let sparse_rank = batch.map_or(UNKNOWN, |batch| batch.len() as i64 + 1);
    for feature in 0..sparse {
        site.set(feature, [UNKNOWN, sparse_rank])?;
        site.set(sparse + feature, [UNKNOWN])?;
        site.set(2 * sparse + feature, [sparse_rank])?;
    }
    let mut port = 3 * sparse;
    for dense in site.node.attr("dense_shapes")?.shapes() {
        site.set(
            port,
            batch.zip(dense.dims()).map_or(Shape::ANY, |(batch, dense)| [batch, dense].concat().as_slice().into()),
        )?;
        port += 1;
    }
    let ragged = site.node.attr("ragged_value_types")?.dtypes().count();
    let splits = batch.and_then(<[i64]>::first).map_or(UNKNOWN, |&rows| shape::sum(&[rows, 1]));
    (0..2 * ragged).try_for_each(|offset| site.set(port + offset, [if offset < ragged { UNKNOWN } else { splits }]))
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
    site.set_each(&[&[UNKNOWN, rank], &[UNKNOWN], &[site.spelled_shape(2).dim(0)], &[entries]])
}
