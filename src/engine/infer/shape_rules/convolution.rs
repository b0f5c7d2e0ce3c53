//! Ops that slide a window over an image, and the others that have a `data_format`.

use crate::engine::{
    infer::{Layout, Site},
    ir::{Dims, Shape, shape, shape::UNKNOWN},
};

/// How many places a window has along one axis.
fn places(site: &Site, axis: usize, size: i64, window: i64, stride: i64, dilation: i64) -> Option<i64> {
    (size != UNKNOWN && stride > 0).then_some(())?;
    let padding = match site.node.text_attr("padding")? {
        "SAME" => return Some((size as u64).div_ceil(stride as u64) as i64),
        "VALID" => 0,
        _ => shape::sum(site.ints_attr("explicit_paddings")?.get(2 * axis..2 * axis + 2)?),
    };
    (window > 0 && dilation > 0 && padding != UNKNOWN).then_some(())?;
    let reach = (window - 1).checked_mul(dilation)?;
    let starts = size.checked_add(padding)? - reach;
    if starts.saturating_add(stride) <= 0 {
        return site.conflict(format!("a window of {} does not fit in {size}", reach.saturating_add(1)));
    }
    Some((starts.max(0) as u64).div_ceil(stride as u64) as i64)
}

/// The input's shape after a window of `window(axis)` has moved along each of `axes`.
fn slide(
    site: &Site,
    mut dims: Dims,
    axes: impl Iterator<Item = usize>,
    strides: Option<Dims>,
    window: impl Fn(usize) -> i64,
) -> Dims {
    let dilations = site.ints_attr("dilations").or_else(|| site.ints_attr("rates")).unwrap_or_default();
    for axis in axes {
        let stride = strides.as_ref().and_then(|strides| strides.get(axis)).copied().unwrap_or(0);
        let dilation = dilations.get(axis).copied().unwrap_or(1);
        dims[axis] = places(site, axis, dims[axis], window(axis), stride, dilation).unwrap_or(UNKNOWN);
    }
    dims
}

/// `filter` starts with its spatial sizes.
fn convolve(site: &Site, rank: usize, filter: &[i64], channels: impl Fn(i64) -> i64) -> Option<()> {
    let layout = Layout::of(site.node)?;
    let spatial = layout.spatial_axes(rank);
    let window = |axis| filter[axis - spatial.start];
    let mut dims = slide(site, site.with_rank(0, rank)?, spatial.clone(), site.ints_attr("strides"), window);
    dims[layout.channel_axis(rank)] = channels(dims[layout.channel_axis(rank)]);
    site.set(0, dims)
}

pub fn conv<const RANK: usize>(site: &Site) -> Option<()> {
    let mut filter = site.ranked::<RANK>(1)?;
    if site.node.text_attr("filter_format") == Some("OIHW") {
        filter.rotate_left(2);
        filter.swap(RANK - 2, RANK - 1);
    }
    let channels = site.shape(0).dim(Layout::of(site.node)?.channel_axis(RANK));
    if site.shape(0).rank() == Some(RANK) && channels > 0 && filter[RANK - 2] > 0 && channels % filter[RANK - 2] != 0 {
        site.conflict::<()>(format!("the input has {channels} channels, and the filter takes {}", filter[RANK - 2]));
    }
    convolve(site, RANK, &filter, |_| filter[RANK - 1])
}

pub fn depthwise(site: &Site) -> Option<()> {
    let filter = site.ranked::<4>(1)?;
    convolve(site, 4, &filter, |channels| shape::product(&[channels.max(filter[2]), filter[3]]))
}

pub fn dilation(site: &Site) -> Option<()> {
    let filter = site.ranked::<3>(1)?;
    convolve(site, 4, &filter, |channels| channels.max(filter[2]))
}

pub fn patches(site: &Site) -> Option<()> {
    let [_, height, width, _] = site.ints_attr("ksizes")?[..] else { return None };
    convolve(site, 4, &[height, width], |channels| shape::product(&[channels, height, width]))
}

pub fn pool<const RANK: usize>(site: &Site) -> Option<()> {
    let layout = Layout::of(site.node)?;
    let given = |key, index| site.ints_attr(key).or_else(|| site.ints(index));
    let (window, strides) = (Shape::from(given("ksize", 1).unwrap_or_default()), given("strides", 2));
    // A pool may also run across the channels.
    let across = Some(layout.channel_axis(RANK)).filter(|&axis| window.dim(axis) != 1);
    let axes = layout.spatial_axes(RANK).chain(across);
    site.set_all(slide(site, site.with_rank(0, RANK)?, axes, strides, |axis| window.dim(axis)))
}

/// Input `INDEX` spells the shape of the output.
pub fn spelled_by<const INDEX: usize, const RANK: usize>(site: &Site) -> Option<()> {
    site.set(0, site.merge(&site.spelled_shape(INDEX), &Shape::of_rank(RANK))?)
}

pub fn like_input<const INDEX: usize, const RANK: usize>(site: &Site) -> Option<()> {
    site.set(0, site.ranked::<RANK>(INDEX)?)
}

pub fn input_gradient(site: &Site) -> Option<()> {
    let layout = Layout::of(site.node)?;
    let ([batch, ..], [_, _, channels, _]) = (site.ranked::<4>(2)?, site.ranked::<4>(1)?);
    let sizes = site.spelled_shape(0);
    let mut dims = Dims::from_elem(UNKNOWN, 4);
    match sizes.dims() {
        Some(all @ [_, _, _, _]) => dims = all.into(),
        Some(spatial @ [_, _]) => dims[layout.spatial_axes(4)].copy_from_slice(spatial),
        _ => {}
    }
    dims[0] = site.merge_dim(dims[0], batch)?;
    // In a grouped convolution the filter has only one group's channels, so TensorFlow too prefers the given size.
    if dims[layout.channel_axis(4)] == UNKNOWN {
        dims[layout.channel_axis(4)] = channels;
    }
    site.set(0, dims)
}

pub fn bias_add(site: &Site) -> Option<()> {
    let mut dims = Dims::from(site.dims(0)?);
    let axis = Layout::of(site.node)?.channel_axis(dims.len());
    *dims.get_mut(axis)? = site.merge_dim(*dims.get(axis)?, site.ranked::<1>(1)?[0])?;
    site.set(0, dims)
}

pub fn bias_gradient(site: &Site) -> Option<()> {
    let channels = Layout::of(site.node).zip(site.shape(0).rank()).map(|(layout, rank)| layout.channel_axis(rank));
    site.set(0, [channels.map_or(UNKNOWN, |axis| site.shape(0).dim(axis))])
}

/// Sets output 0, and returns the number of channels, on which the images and `vector` must agree.
fn normalized(site: &Site, images: &[usize], vector: usize) -> Option<i64> {
    let rank = site.node.text_attr("data_format")?.len();
    let axis = Layout::of(site.node)?.channel_axis(rank);
    let mut dims = site.with_rank(0, rank)?;
    for &index in images {
        dims[axis] = site.merge_dim(dims[axis], site.with_rank(index, rank)?[axis])?;
    }
    dims[axis] = site.merge_dim(dims[axis], site.ranked::<1>(vector)?[0])?;
    site.set(0, dims.clone()).map(|()| dims[axis])
}

pub fn batch_norm(site: &Site) -> Option<()> {
    let channels = normalized(site, &[], 1)?;
    (1..5).try_for_each(|port| site.set(port, [channels]))
}

pub fn batch_norm_gradient(site: &Site) -> Option<()> {
    let channels = normalized(site, &[1], 2)?;
    (1..5).try_for_each(|port| site.set(port, [if port < 3 { channels } else { 0 }]))
}
