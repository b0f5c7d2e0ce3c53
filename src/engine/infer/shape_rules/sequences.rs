//! Fused recurrent cells, and the ops that decode and sample their results.

use crate::engine::{
    infer::Site,
    ir::{shape, shape::UNKNOWN},
};

/// An LSTM's weights and bias have this many values for each cell.
const LSTM_GATES: i64 = 4;

/// Every output has a row for each example, as wide as the state in input 1.
pub fn block_cell(site: &Site) -> Option<()> {
    let [batch, _] = site.ranked(0)?;
    let [_, cells] = site.ranked(1)?;
    site.set_all([batch, cells])
}

pub fn block_lstm(site: &Site) -> Option<()> {
    let [steps, batch, _] = site.ranked(1)?;
    let [bias_length] = site.ranked(8)?;
    let cells = if bias_length == UNKNOWN { UNKNOWN } else { bias_length / LSTM_GATES };
    site.set_all([steps, batch, cells])
}

/// There is a gradient for each of the eight inputs after input 0, which is the sequence's length.
pub fn block_lstm_gradient(site: &Site) -> Option<()> {
    // The sequence; the two states and the weights; the three peephole weights and the bias.
    const RANKS: [usize; 8] = [3, 2, 2, 2, 1, 1, 1, 1];
    for (port, rank) in RANKS.into_iter().enumerate() {
        site.set(port, site.with_rank(port + 1, rank)?)?;
    }
    Some(())
}

pub fn lstm_cell_gradient(site: &Site) -> Option<()> {
    let [batch, _] = site.ranked(0)?;
    let [_, cells] = site.ranked(1)?;
    let gates = shape::product(&[cells, LSTM_GATES]);
    site.set_each(&[&[batch, cells], &[batch, gates], &[cells], &[cells], &[cells]])
}

pub fn cudnn(site: &Site) -> Option<()> {
    // The first two axes are time and batch, in either order.
    let [first, second, _] = site.ranked(0)?;
    let state @ [_, _, units] = site.ranked(1)?;
    let directions = if site.node.text_attr("direction")? == "bidirectional" { 2 } else { 1 };
    site.set_each(&[&[first, second, shape::product(&[units, directions])], &state])?;
    if site.node.text_attr("rnn_mode")? == "lstm" {
        site.copy_shape(2, 2)?;
    }
    Some(())
}

/// The outputs are the loss of each example, and the gradient.
pub fn ctc_loss(site: &Site) -> Option<()> {
    let logits @ [_, batch, _] = site.ranked(0)?;
    site.set_each(&[&[batch], &logits])
}

/// The outputs are a sparse tensor for each path, as indices, values and shapes, and then the paths' scores.
pub fn beam_search(site: &Site) -> Option<()> {
    const SPARSE_PARTS: [&[i64]; 3] = [&[UNKNOWN, 2], &[UNKNOWN], &[2]];
    let paths = site.output_count() / SPARSE_PARTS.len();
    let scores_port = SPARSE_PARTS.len() * paths;
    for port in 0..scores_port {
        site.set(port, SPARSE_PARTS[port / paths])?;
    }
    let [_, batch, _] = site.ranked(0)?;
    let [lengths] = site.ranked(1)?;
    site.set(scores_port, [site.merge_dim(batch, lengths)?, paths as i64])
}

pub fn candidates(site: &Site) -> Option<()> {
    let sampled = site.node.int_attr("num_sampled")?;
    let true_classes = site.node.int_attr("num_true")?;
    let [batch, _] = site.ranked(0)?;
    site.set_each(&[&[sampled], &[batch, true_classes], &[sampled]])
}
