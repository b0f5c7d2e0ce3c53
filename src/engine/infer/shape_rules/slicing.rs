//! Ops that take evenly spaced positions along each axis: slices, and reversal.

use super::values;
use crate::engine::{
    infer::{ShapeConflict, Site, View, fact::MAX_VALUE_ELEMENTS},
    ir::{Dims, Node, shape, shape::UNKNOWN},
};

/// A mask of a `StridedSlice` has a bit for each bound, in a signed 64-bit integer.
const MASK_BITS: usize = 63;

/// The positions that a slice takes along one axis.
#[derive(Clone, Copy)]
pub struct AxisSlice {
    /// `None` if it is unknown.
    pub start: Option<i64>,
    pub step: i64,
    pub length: i64,
}

/// One end of a slice in Python's notation.
#[derive(Clone, Copy)]
enum Bound {
    Omitted,
    Unknown,
    /// A negative position counts from the end.
    At(i64),
}

impl AxisSlice {
    const UNKNOWN: Self = Self { start: None, step: 1, length: UNKNOWN };

    pub fn contiguous(start: i64, length: i64) -> Self {
        Self { start: Some(start), step: 1, length }
    }

    pub fn whole(size: i64) -> Self {
        Self::contiguous(0, size)
    }

    pub fn reversed(size: i64) -> Self {
        Self { start: Some(size - 1), step: -1, length: size }
    }

    /// Python's `begin:end:step` on an axis of this size.
    fn between(size: i64, begin: Bound, end: Bound, step: Option<i64>) -> Option<Self> {
        let step = step?;
        if step == 0 || size == UNKNOWN {
            return None;
        }
        let (lowest, highest) = if step > 0 { (0, size) } else { (-1, size - 1) };
        let (default_begin, default_end) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
        let position = |bound: Bound, default: i64| match bound {
            Bound::Omitted => Some(default),
            Bound::Unknown => None,
            Bound::At(position) if position < 0 => Some((position + size).clamp(lowest, highest)),
            Bound::At(position) => Some(position.clamp(lowest, highest)),
        };
        let start = position(begin, default_begin)?;
        let span = ((position(end, default_end)? - start) * step.signum()).max(0);
        Some(Self { start: Some(start), step, length: (span as u64).div_ceil(step.unsigned_abs()) as i64 })
    }

    fn positions(&self) -> Option<Vec<i64>> {
        (0..self.length).map(|index| self.start?.checked_add(index.checked_mul(self.step)?)).collect()
    }
}

fn set_sliced_value(site: &Site, slices: &[AxisSlice]) -> Option<()> {
    let value = site.value(0)?;
    let lengths: Dims = slices.iter().map(|slice| slice.length).collect();
    if !(1..=MAX_VALUE_ELEMENTS).contains(&shape::product(&lengths)) {
        return None;
    }
    let positions_by_axis = slices.iter().map(AxisSlice::positions).collect::<Option<_>>()?;
    site.set_value(0, values::pick(value, site.dims(0)?, positions_by_axis))
}

pub fn reverse(site: &Site) -> Option<()> {
    site.copy_shape(0, 0)?;
    let dims = site.dims(0)?;
    let mut slices: Vec<_> = dims.iter().map(|&size| AxisSlice::whole(size)).collect();
    for axis in site.ints(1)? {
        let axis = site.axis(axis, dims.len())?;
        slices[axis] = AxisSlice::reversed(dims[axis]);
    }
    set_sliced_value(site, &slices)
}

pub fn slice(site: &Site) -> Option<()> {
    const TO_THE_END: i64 = -1;
    let rank = site.axis_count(2).or(site.axis_count(1)).or(site.shape(0).rank())?;
    let begins = site.partial_ints(1).unwrap_or_default();
    let lengths = site.partial_ints(2).unwrap_or_default();
    let mut slices = Vec::with_capacity(rank);
    for (axis, size) in site.with_rank(0, rank)?.into_iter().enumerate() {
        let start = known_at(&begins, axis).filter(|&start| start >= 0);
        let length = match (known_at(&lengths, axis), start) {
            (Some(TO_THE_END), Some(start)) if size != UNKNOWN => size - start,
            (Some(TO_THE_END) | None, _) => UNKNOWN,
            (Some(length), _) => length,
        };
        slices.push(AxisSlice { start, step: 1, length: length.max(UNKNOWN) });
    }
    site.set(0, slices.iter().map(|slice| slice.length).collect::<Dims>())?;
    set_sliced_value(site, &slices)
}

fn known_at(ints: &[Option<i64>], index: usize) -> Option<i64> {
    ints.get(index).copied().flatten()
}

pub fn strided_slice(site: &Site) -> Option<()> {
    let dims = site.dims(0)?;
    // Without constant strides TensorFlow's rule gives up even the rank, and Grappler does not fold strides.
    let has_constant_strides = site.fact(3).is_some_and(|fact| fact.is_literal);
    if site.view != View::Declared && !has_constant_strides {
        return None;
    }
    let count = (1..=3).find_map(|index| site.axis_count(index)).filter(|&count| count < MASK_BITS)?;
    let [begins, ends, steps] = [1, 2, 3].map(|index| site.partial_ints(index).unwrap_or_default());
    let bounds = StridedBounds { count, begins: &begins, ends: &ends, steps: &steps };
    let Some(StridedSlice { slices, output_dims }) = StridedSlice::new(site.node, dims, &bounds) else {
        return site.conflict(ShapeConflict::TooManyBounds { shape: site.shape(0).clone(), bounds: count });
    };
    site.set(0, output_dims)?;
    set_sliced_value(site, &slices)
}

/// Inputs 1 to 3 of a `StridedSlice`. They have an entry for each part of an index such as `[1:, ..., None, 0]`.
pub struct StridedBounds<'a> {
    /// The number of entries. An entry that is `None`, or missing from a list, is unknown.
    pub count: usize,
    pub begins: &'a [Option<i64>],
    pub ends: &'a [Option<i64>],
    pub steps: &'a [Option<i64>],
}

/// An attribute of a `StridedSlice` with a bit for each entry of the bounds.
#[derive(Clone, Copy)]
struct Mask(i64);

impl Mask {
    fn has(self, entry: usize) -> bool {
        entry < MASK_BITS && (self.0 >> entry) & 1 == 1
    }
}

/// What a `StridedSlice` node does to an input of given dimensions.
pub struct StridedSlice {
    /// By axis of the input.
    pub slices: Vec<AxisSlice>,
    pub output_dims: Dims,
}

impl StridedSlice {
    /// `None` if the input has too few axes for the bounds.
    pub fn new(node: &Node, dims: &[i64], bounds: &StridedBounds) -> Option<Self> {
        let mask = |key| Mask(node.int_attr(key).unwrap_or(0));
        let omits_begin = mask("begin_mask");
        let omits_end = mask("end_mask");
        let ellipsis = mask("ellipsis_mask");
        let new_axis = mask("new_axis_mask");
        let shrink_axis = mask("shrink_axis_mask");
        let indexed_axes = (0..bounds.count).filter(|&entry| !ellipsis.has(entry) && !new_axis.has(entry)).count();
        let ellipsis_axes = dims.len().checked_sub(indexed_axes)?;

        let mut sizes = dims.iter().copied();
        let mut slices = Vec::new();
        let mut output_dims = Dims::new();
        // An index without an ellipsis acts as if it ended in one, so there is one entry more.
        for entry in 0..=bounds.count {
            if entry == bounds.count || ellipsis.has(entry) {
                for size in sizes.by_ref().take(ellipsis_axes) {
                    slices.push(AxisSlice::whole(size));
                    output_dims.push(size);
                }
            } else if new_axis.has(entry) {
                output_dims.push(1);
            } else if shrink_axis.has(entry) {
                let size = sizes.next()?;
                let from_start = |position: i64| if position < 0 { position + size.max(0) } else { position };
                slices.push(AxisSlice { start: known_at(bounds.begins, entry).map(from_start), step: 1, length: 1 });
            } else {
                let bound = |omitted: Mask, positions| match known_at(positions, entry) {
                    _ if omitted.has(entry) => Bound::Omitted,
                    Some(position) => Bound::At(position),
                    None => Bound::Unknown,
                };
                let begin = bound(omits_begin, bounds.begins);
                let end = bound(omits_end, bounds.ends);
                let step = known_at(bounds.steps, entry);
                let slice = AxisSlice::between(sizes.next()?, begin, end, step).unwrap_or(AxisSlice::UNKNOWN);
                slices.push(slice);
                output_dims.push(slice.length);
            }
        }
        Some(Self { slices, output_dims })
    }
}
