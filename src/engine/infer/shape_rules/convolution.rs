//! Ops that slide a window over an image, and the others that have a `data_format`.

use smallvec::SmallVec;

use crate::engine::{
    infer::{Layout, ShapeConflict, Site},
    ir::{Dims, Shape, shape, shape::UNKNOWN},
};

/// A window along one axis. A size of 0 or less is unknown, and so is such a stride or dilation.
struct Window {
    size: i64,
    stride: i64,
    dilation: i64,
}

/// How many positions a window has along one axis of the input.
fn output_size(site: &Site, axis: usize, input_size: i64, window: Window) -> Option<i64> {
    if input_size == UNKNOWN || window.stride <= 0 {
        return None;
    }
    let padding = match site.node.text_attr("padding")? {
        "SAME" => return Some((input_size as u64).div_ceil(window.stride as u64) as i64),
        "VALID" => 0,
        _ => shape::sum(site.ints_attr("explicit_paddings")?.get(2 * axis..2 * axis + 2)?),
    };
    if window.size <= 0 || window.dilation <= 0 || padding == UNKNOWN {
        return None;
    }
    // The distance from the window's first element to its last.
    let reach = (window.size - 1).checked_mul(window.dilation)?;
    let possible_starts = input_size.checked_add(padding)? - reach;
    if possible_starts.saturating_add(window.stride) <= 0 {
        return site.conflict(ShapeConflict::WindowTooLarge { window: reach.saturating_add(1), size: input_size });
    }
    Some((possible_starts.max(0) as u64).div_ceil(window.stride as u64) as i64)
}

/// The input's dimensions after a window of `window_size(axis)` has moved along each of `axes`.
fn slide(
    site: &Site,
    mut dims: Dims,
    axes: impl Iterator<Item = usize>,
    strides: &[i64],
    window_size: impl Fn(usize) -> i64,
) -> Dims {
    let dilations = site.ints_attr("dilations").or_else(|| site.ints_attr("rates")).unwrap_or_default();
    for axis in axes {
        let window = Window {
            size: window_size(axis),
            stride: strides.get(axis).copied().unwrap_or(UNKNOWN),
            dilation: dilations.get(axis).copied().unwrap_or(1),
        };
        dims[axis] = output_size(site, axis, dims[axis], window).unwrap_or(UNKNOWN);
    }
    dims
}

/// `filter` starts with its spatial sizes. `output_channels` is given the input's channels.
fn convolve(site: &Site, rank: usize, filter: &[i64], output_channels: impl Fn(i64) -> i64) -> Option<()> {
    let layout = Layout::of(site.node)?;
    let input = site.with_rank(0, rank)?;
    let strides = site.ints_attr("strides").unwrap_or_default();
    let spatial_axes = layout.spatial_axes(rank);
    let mut dims = slide(site, input, spatial_axes.clone(), &strides, |axis| filter[axis - spatial_axes.start]);
    let channel_axis = layout.channel_axis(rank);
    dims[channel_axis] = output_channels(dims[channel_axis]);
    site.set(0, dims)
}

pub fn conv<const RANK: usize>(site: &Site) -> Option<()> {
    let mut filter = site.ranked::<RANK>(1)?;
    if site.node.text_attr("filter_format") == Some("OIHW") {
        // To HWIO.
        filter.rotate_left(2);
        filter.swap(RANK - 2, RANK - 1);
    }
    let filter_channels = filter[RANK - 2];
    let output_channels = filter[RANK - 1];
    let input_channels = site.shape(0).dim(Layout::of(site.node)?.channel_axis(RANK));
    let are_channels_known = site.shape(0).rank() == Some(RANK) && input_channels > 0 && filter_channels > 0;
    // A grouped convolution has a multiple of the filter's channels.
    if are_channels_known && input_channels % filter_channels != 0 {
        site.conflict::<()>(ShapeConflict::WrongChannels { input: input_channels, filter: filter_channels });
    }
    convolve(site, RANK, &filter, |_| output_channels)
}

pub fn depthwise(site: &Site) -> Option<()> {
    let filter @ [_, _, filter_channels, multiplier] = site.ranked(1)?;
    // Of two sizes that must be equal, `max` takes the known one.
    convolve(site, 4, &filter, |channels| shape::product(&[channels.max(filter_channels), multiplier]))
}

pub fn dilation(site: &Site) -> Option<()> {
    let filter @ [_, _, filter_channels] = site.ranked(1)?;
    convolve(site, 4, &filter, |channels| channels.max(filter_channels))
}

pub fn patches(site: &Site) -> Option<()> {
    let [_, height, width, _] = site.ints_attr("ksizes")?[..] else { return None };
    convolve(site, 4, &[height, width], |channels| shape::product(&[channels, height, width]))
}

pub fn pool<const RANK: usize>(site: &Site) -> Option<()> {
    let layout = Layout::of(site.node)?;
    // `MaxPoolV2` has inputs where the other pools have attributes.
    let attr_or_input = |key, index| site.ints_attr(key).or_else(|| site.ints(index)).unwrap_or_default();
    let window = Shape::from(attr_or_input("ksize", 1));
    let strides = attr_or_input("strides", 2);
    let mut axes = layout.spatial_axes(RANK).collect::<SmallVec<[usize; 4]>>();
    // A pool may also run across the channels.
    if window.dim(layout.channel_axis(RANK)) != 1 {
        axes.push(layout.channel_axis(RANK));
    }
    site.set_all(slide(site, site.with_rank(0, RANK)?, axes.into_iter(), &strides, |axis| window.dim(axis)))
}

/// The value of input `INDEX` is the shape of the output.
pub fn sized_by_input<const INDEX: usize, const RANK: usize>(site: &Site) -> Option<()> {
    site.set(0, site.merge(&site.value_as_shape(INDEX), &Shape::of_rank(RANK))?)
}

/// The output has the shape of input `INDEX`.
pub fn like_input<const INDEX: usize, const RANK: usize>(site: &Site) -> Option<()> {
    site.set(0, site.ranked::<RANK>(INDEX)?)
}

pub fn input_gradient(site: &Site) -> Option<()> {
    let layout = Layout::of(site.node)?;
    let [batch, _, _, _] = site.ranked(2)?;
    let [_, _, channels, _] = site.ranked(1)?;
    let sizes = site.value_as_shape(0);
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
    let channels = dims.get_mut(axis)?;
    let [bias_length] = site.ranked(1)?;
    *channels = site.merge_dim(*channels, bias_length)?;
    site.set(0, dims)
}

pub fn bias_gradient(site: &Site) -> Option<()> {
    let channels = match (Layout::of(site.node), site.shape(0).rank()) {
        (Some(layout), Some(rank)) => site.shape(0).dim(layout.channel_axis(rank)),
        _ => UNKNOWN,
    };
    site.set(0, [channels])
}

/// Gives output 0 of a batch norm the shape of input 0, and returns the number of channels. The inputs `other_images`
/// and `scale` must have as many channels.
fn set_normalized(site: &Site, other_images: &[usize], scale: usize) -> Option<i64> {
    let rank = site.node.text_attr("data_format")?.len();
    let axis = Layout::of(site.node)?.channel_axis(rank);
    let mut dims = site.with_rank(0, rank)?;
    let mut channels = dims[axis];
    for &index in other_images {
        channels = site.merge_dim(channels, site.with_rank(index, rank)?[axis])?;
    }
    let [scale_length] = site.ranked(scale)?;
    channels = site.merge_dim(channels, scale_length)?;
    dims[axis] = channels;
    site.set(0, dims)?;
    Some(channels)
}

/// Outputs 1 to 4 are the mean and the variance, and both again for the gradient.
pub fn batch_norm(site: &Site) -> Option<()> {
    let channels = set_normalized(site, &[], 1)?;
    for port in 1..=4 {
        site.set(port, [channels])?;
    }
    Some(())
}

/// Outputs 1 and 2 are the gradients of the scale and the offset. Outputs 3 and 4 are unused, and empty.
pub fn batch_norm_gradient(site: &Site) -> Option<()> {
    let channels = set_normalized(site, &[1], 2)?;
    site.set(1, [channels])?;
    site.set(2, [channels])?;
    site.set(3, [0])?;
    site.set(4, [0])
}
