//! Ops on images and sound that have no sliding window.

use crate::engine::{
    infer::{Layout, ShapeConflict, Site},
    ir::{Dims, Shape, shape, shape::UNKNOWN},
};

fn divide_exactly(site: &Site, size: i64, factor: i64) -> Option<i64> {
    if size == UNKNOWN || factor <= 0 {
        return Some(UNKNOWN);
    }
    if size % factor != 0 {
        return site.conflict(ShapeConflict::NotAMultiple { size, factor });
    }
    Some(size / factor)
}

#[derive(Clone, Copy, PartialEq)]
pub enum DepthMove {
    ToSpace,
    FromSpace,
}

pub fn move_depth(site: &Site, direction: DepthMove) -> Option<()> {
    let layout = Layout::of(site.node)?;
    let block = site.node.int_attr("block_size")?;
    let mut dims = site.with_rank(0, 4)?;
    for (axis, size) in dims.iter_mut().enumerate().skip(1) {
        let (factor, shrinks) = if axis == layout.channel_axis(4) {
            (shape::product(&[block, block]), direction == DepthMove::ToSpace)
        } else {
            (block, direction == DepthMove::FromSpace)
        };
        *size = if shrinks { divide_exactly(site, *size, factor)? } else { shape::product(&[*size, factor]) };
    }
    site.set(0, dims)
}

/// How one spatial axis is cut into blocks.
struct Block {
    size: i64,
    /// The padding or the crop at both ends together.
    margins: i64,
}

fn blocks(site: &Site) -> Option<Vec<Block>> {
    let (sizes, margins_input) = match site.node.int_attr("block_size") {
        // The ops for images alone have one size for both axes, as an attribute.
        Some(size) => (Shape::from([size, size]), 1),
        None => (site.value_as_shape(1), 2),
    };
    let margins = site.partial_ints(margins_input).unwrap_or_default();
    let margin = |index: usize| margins.get(index).copied().flatten().unwrap_or(UNKNOWN);
    let block = |(axis, &size)| Block { size, margins: shape::sum(&[margin(2 * axis), margin(2 * axis + 1)]) };
    Some(sizes.dims()?.iter().enumerate().map(block).collect())
}

/// `SpaceToBatchND` and `BatchToSpaceND` take any rank, and the older ops only images.
fn blocked_input(site: &Site) -> Option<Dims> {
    if site.node.op.name().ends_with("ND") { site.dims(0).map(Dims::from) } else { site.with_rank(0, 4) }
}

pub fn space_to_batch(site: &Site) -> Option<()> {
    let mut dims = blocked_input(site)?;
    let (batch, spatial) = dims.split_first_mut()?;
    for (size, block) in spatial.iter_mut().zip(blocks(site)?) {
        *size = divide_exactly(site, shape::sum(&[*size, block.margins]), block.size)?;
        *batch = shape::product(&[*batch, block.size]);
    }
    site.set(0, dims)
}

pub fn batch_to_space(site: &Site) -> Option<()> {
    let mut dims = blocked_input(site)?;
    let (batch, spatial) = dims.split_first_mut()?;
    for (size, block) in spatial.iter_mut().zip(blocks(site)?) {
        let uncropped = shape::product(&[*size, block.size]);
        *size = if uncropped == UNKNOWN || block.margins == UNKNOWN { UNKNOWN } else { uncropped - block.margins };
        *batch = divide_exactly(site, *batch, block.size)?;
    }
    site.set(0, dims)
}

/// The output is the images of input 0 with another height and width, and perhaps in a batch of another size.
fn resized(site: &Site, batch: Option<i64>, size: &Shape) -> Option<()> {
    let [images, _, _, channels] = site.ranked(0)?;
    site.set(0, [batch.unwrap_or(images), size.dim(0), size.dim(1), channels])
}

pub fn resize(site: &Site) -> Option<()> {
    resized(site, None, &site.value_as_shape(1))
}

pub fn transform(site: &Site) -> Option<()> {
    resized(site, None, &site.value_as_shape(2))
}

pub fn crop_and_resize(site: &Site) -> Option<()> {
    let boxes = site.merge_dim(site.ranked::<2>(1)?[0], site.ranked::<1>(2)?[0])?;
    resized(site, Some(boxes), &site.value_as_shape(3))
}

/// An attribute that gives a size if it is positive, and else leaves the size to the data.
fn size_attr(site: &Site, key: &str) -> i64 {
    site.node.int_attr(key).filter(|&size| size > 0).unwrap_or(UNKNOWN)
}

pub fn decode(site: &Site) -> Option<()> {
    // Only `DecodeAndCropJpeg` has this input, as y, x, height and width.
    let crop = site.value_as_shape(1);
    site.set(0, [crop.dim(2), crop.dim(3), size_attr(site, "channels")])
}

/// How many boxes a non-max suppression returns.
pub fn boxes_kept(site: &Site) -> i64 {
    if site.node.flag("pad_to_max_output_size") { site.value_as_dim(2) } else { UNKNOWN }
}

pub fn combined_suppression(site: &Site) -> Option<()> {
    let [batch, _, classes] = site.ranked(1)?;
    let total = site.value_as_dim(3);
    let kept = if site.node.flag("pad_per_class") {
        total.min(shape::product(&[site.value_as_dim(2), classes]))
    } else {
        total
    };
    site.set_each(&[&[batch, kept, 4], &[batch, kept], &[batch, kept], &[batch]])
}

pub fn decode_wav(site: &Site) -> Option<()> {
    site.set_each(&[&[size_attr(site, "desired_samples"), size_attr(site, "desired_channels")], &[]])
}

pub fn spectrogram(site: &Site) -> Option<()> {
    let [samples, channels] = site.ranked(0)?;
    let window = size_attr(site, "window_size");
    let stride = size_attr(site, "stride");
    let bins = u32::try_from(window).ok()?.checked_next_power_of_two()? / 2 + 1;
    let frames = if samples == UNKNOWN || stride == UNKNOWN {
        UNKNOWN
    } else if samples < window {
        0
    } else {
        (samples - window) / stride + 1
    };
    site.set(0, [channels, frames, bins.into()])
}

pub fn cepstrum(site: &Site) -> Option<()> {
    let [channels, frames, _] = site.ranked(0)?;
    site.set(0, [channels, frames, size_attr(site, "dct_coefficient_count")])
}
