//! Fused recurrent cells, and the ops that decode and sample their results.

use crate::engine::{
    infer::Site,
    ir::{shape, shape::UNKNOWN},
};

pub fn block_lstm(site: &Site) -> Option<()> {
    let ([steps, batch, _], [gates]) = (site.ranked(1)?, site.ranked(8)?);
    site.set_all([steps, batch, if gates == UNKNOWN { UNKNOWN } else { gates / 4 }])
}

/// A gradient for each input after the sequence's length.
pub fn block_lstm_gradient(site: &Site) -> Option<()> {
    [3, 2, 2, 2, 1, 1, 1, 1]
        .into_iter()
        .enumerate()
        .try_for_each(|(port, rank)| site.set(port, site.with_rank(port + 1, rank)?))
}

pub fn lstm_cell_gradient(site: &Site) -> Option<()> {
    let ([batch, _], [_, cells]) = (site.ranked(0)?, site.ranked(1)?);
    site.set_each(&[&[batch, cells], &[batch, shape::product(&[cells, 4])], &[cells], &[cells], &[cells]])
}

pub fn cudnn(site: &Site) -> Option<()> {
    let ([first, second, _], state) = (site.ranked(0)?, site.ranked::<3>(1)?);
    let directions = if site.node.text_attr("direction")? == "bidirectional" { 2 } else { 1 };
    site.set_each(&[&[first, second, shape::product(&[state[2], directions])], &state])?;
    if site.node.text_attr("rnn_mode")? == "lstm" { site.alias(2, 2) } else { Some(()) }
}

/// A sparse tensor for each path, as indices, values and shapes; then the paths' scores.
pub fn beam_search(site: &Site) -> Option<()> {
    let paths = site.output_count() / 3;
    let parts: [&[i64]; 3] = [&[UNKNOWN, 2], &[UNKNOWN], &[2]];
    (0..3 * paths).try_for_each(|port| site.set(port, parts[port / paths]))?;
    site.set(3 * paths, [site.merge_dim(site.ranked::<3>(0)?[1], site.ranked::<1>(1)?[0])?, paths as i64])
}

pub fn candidates(site: &Site) -> Option<()> {
    let (sampled, true_classes) = (site.node.int_attr("num_sampled")?, site.node.int_attr("num_true")?);
    site.set_each(&[&[sampled], &[site.ranked::<2>(0)?[0], true_classes], &[sampled]])
}
