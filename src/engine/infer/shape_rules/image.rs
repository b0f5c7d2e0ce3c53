//! Ops on images and sound that have no sliding window.

use crate::engine::{
    infer::{Layout, Site},
    ir::{Dims, Shape, shape, shape::UNKNOWN},
};

fn divided(site: &Site, size: i64, by: i64) -> Option<i64> {
    match (size, by) {
        (UNKNOWN, _) | (_, ..=0) => Some(UNKNOWN),
        _ if size % by == 0 => Some(size / by),
        _ => site.conflict(format!("{size} is not a multiple of {by}")),
    }
}

pub fn move_depth(site: &Site, to_space: bool) -> Option<()> {
    let layout = Layout::of(site.node)?;
    let block = site.node.int_attr("block_size")?;
    let mut dims = site.with_rank(0, 4)?;
    for (axis, size) in dims.iter_mut().enumerate().skip(1) {
        let is_channel = axis == layout.channel_axis(4);
        let factor = if is_channel { shape::product(&[block, block]) } else { block };
        *size = if is_channel == to_space { divided(site, *size, factor)? } else { shape::product(&[*size, factor]) };
    }
    site.set(0, dims)
}

/// For each blocked axis: the block's size, and the sum of the two margins.
fn blocks(site: &Site) -> Option<Vec<(i64, i64)>> {
    // The ops for images alone have one size for both axes, as an attribute.
    let square = site.node.int_attr("block_size").map(|size| Shape::from([size, size]));
    let margins = site.partial_ints(if square.is_some() { 1 } else { 2 }).unwrap_or_default();
    let sizes = square.unwrap_or_else(|| site.spelled_shape(1));
    let margin = |at: usize| margins.get(at).copied().flatten().unwrap_or(UNKNOWN);
    let block = |(axis, &size)| (size, shape::sum(&[margin(2 * axis), margin(2 * axis + 1)]));
    Some(sizes.dims()?.iter().enumerate().map(block).collect())
}

fn blocked_input(site: &Site) -> Option<Dims> {
    if site.node.op.name().ends_with("ND") { site.dims(0).map(Dims::from) } else { site.with_rank(0, 4) }
}

pub fn space_to_batch(site: &Site) -> Option<()> {
    let mut dims = blocked_input(site)?;
    let (batch, spatial) = dims.split_first_mut()?;
    for (size, (block, padding)) in spatial.iter_mut().zip(blocks(site)?) {
        *size = divided(site, shape::sum(&[*size, padding]), block)?;
        *batch = shape::product(&[*batch, block]);
    }
    site.set(0, dims)
}

pub fn batch_to_space(site: &Site) -> Option<()> {
    let mut dims = blocked_input(site)?;
    let (batch, spatial) = dims.split_first_mut()?;
    for (size, (block, crop)) in spatial.iter_mut().zip(blocks(site)?) {
        let full = shape::product(&[*size, block]);
        *size = if full == UNKNOWN || crop == UNKNOWN { UNKNOWN } else { full - crop };
        *batch = divided(site, *batch, block)?;
    }
    site.set(0, dims)
}

fn resized(site: &Site, batch: Option<i64>, size: &Shape) -> Option<()> {
    let [images, _, _, channels] = site.ranked(0)?;
    site.set(0, [batch.unwrap_or(images), size.dim(0), size.dim(1), channels])
}

pub fn resize(site: &Site) -> Option<()> {
    resized(site, None, &site.spelled_shape(1))
}

pub fn transform(site: &Site) -> Option<()> {
    resized(site, None, &site.spelled_shape(2))
}

pub fn crop_and_resize(site: &Site) -> Option<()> {
    let boxes = site.merge_dim(site.ranked::<2>(1)?[0], site.ranked::<1>(2)?[0])?;
    resized(site, Some(boxes), &site.spelled_shape(3))
}

/// An attribute that gives a size, or else leaves it to the data.
fn size_attr(site: &Site, key: &str) -> i64 {
    site.node.int_attr(key).filter(|&size| size > 0).unwrap_or(UNKNOWN)
}

pub fn decode(site: &Site) -> Option<()> {
    let window = site.spelled_shape(1);
    site.set(0, [window.dim(2), window.dim(3), size_attr(site, "channels")])
}

pub fn boxes_kept(site: &Site) -> i64 {
    if site.node.flag("pad_to_max_output_size") { site.size(2) } else { UNKNOWN }
}

pub fn combined_suppression(site: &Site) -> Option<()> {
    let [batch, _, classes] = site.ranked(1)?;
    let total = site.size(3);
    let kept =
        if site.node.flag("pad_per_class") { total.min(shape::product(&[site.size(2), classes])) } else { total };
    site.set_each(&[&[batch, kept, 4], &[batch, kept], &[batch, kept], &[batch]])
}

pub fn decode_wav(site: &Site) -> Option<()> {
    site.set_each(&[&[size_attr(site, "desired_samples"), size_attr(site, "desired_channels")], &[]])
}

pub fn spectrogram(site: &Site) -> Option<()> {
    let [samples, channels] = site.ranked(0)?;
    let (window, stride) = (size_attr(site, "window_size"), size_attr(site, "stride"));
    let bins = u32::try_from(window).ok()?.checked_next_power_of_two()? / 2 + 1;
    let frames = match samples {
        _ if samples == UNKNOWN || stride == UNKNOWN => UNKNOWN,
        _ if samples < window => 0,
        _ => (samples - window) / stride + 1,
    };
    site.set(0, [channels, frames, bins.into()])
}

pub fn cepstrum(site: &Site) -> Option<()> {
    let [channels, frames, _] = site.ranked(0)?;
    site.set(0, [channels, frames, size_attr(site, "dct_coefficient_count")])
}
