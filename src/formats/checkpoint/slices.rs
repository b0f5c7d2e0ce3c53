//! A partitioned variable is stored as slices, each with an entry of its own in the index.

use std::ops::Range;

use itertools::Itertools;

use crate::engine::ir::{
    Dense, Dims, Extents,
    proto::{TensorSliceProto, tensor_slice_proto::extent::HasLength},
};

/// A box inside a tensor: a range of positions for each axis.
pub struct Region(Vec<Range<i64>>);

impl Region {
    /// `None` if the extents do not lie in a tensor with these sizes.
    pub fn new(extents: &Extents, dims: &[i64]) -> Option<Self> {
        if !extents.is_empty() && extents.len() != dims.len() {
            return None;
        }
        let mut ranges = Vec::with_capacity(dims.len());
        for (axis, &size) in dims.iter().enumerate() {
            let range = extents.get(axis).cloned().flatten().unwrap_or(0..size);
            if range.start < 0 || range.start > range.end || range.end > size {
                return None;
            }
            ranges.push(range);
        }
        Some(Self(ranges))
    }

    pub fn dims(&self) -> Dims {
        self.0.iter().map(|range| range.end - range.start).collect()
    }

    pub fn is_all_of(&self, dims: &[i64]) -> bool {
        self.0.iter().zip(dims).all(|(range, &size)| *range == (0..size))
    }

    /// `None` if the two regions share no element.
    pub fn overlap(&self, other: &Self) -> Option<Self> {
        let ranges = self.0.iter().zip(&other.0).map(|(a, b)| a.start.max(b.start)..a.end.min(b.end)).collect_vec();
        if ranges.iter().any(Range::is_empty) { None } else { Some(Self(ranges)) }
    }

    fn corner_in(&self, outer: &Self) -> Vec<i64> {
        self.0.iter().zip(&outer.0).map(|(inner, outer)| inner.start - outer.start).collect()
    }

    /// Copies this region between two tensors, each given with the region that it holds. Returns the bytes copied.
    pub fn copy(&self, source: &Dense, of_source: &Self, target: &mut Dense, of_target: &Self) -> Option<usize> {
        let strides = source.strides();
        let offset = self.corner_in(of_source).iter().zip(&strides).map(|(position, stride)| position * stride).sum();
        let piece = source.view(self.dims(), &strides, offset)?;
        target.paste(&piece, &self.corner_in(of_target))?;
        Some(piece.bytes.len())
    }
}

pub fn extents_of(slice: &TensorSliceProto) -> Extents {
    let ranges = slice.extent.iter().map(|extent| {
        let HasLength::Length(length) = extent.has_length?;
        Some(extent.start..extent.start.saturating_add(length))
    });
    ranges.collect()
}

/// The key of one slice: its tensor's name and its extents, in TensorFlow's `OrderedCode`, which sorts as they do.
pub fn slice_key(name: &str, extents: &Extents) -> Vec<u8> {
    const ESCAPED_ZERO: [u8; 2] = [0, 0xff];
    const END_OF_STRING: [u8; 2] = [0, 1];
    const WHOLE_AXIS: [i64; 2] = [0, -1];

    let mut key = vec![0];
    for byte in name.bytes() {
        match byte {
            0 => key.extend(ESCAPED_ZERO),
            _ => key.push(byte),
        }
    }
    key.extend(END_OF_STRING);
    // The rank, after the number of bytes that the rank takes.
    match extents.len() {
        0 => key.push(0),
        rank => key.extend([1, rank as u8]),
    }
    for extent in extents {
        let [start, length] = extent.as_ref().map_or(WHOLE_AXIS, |range| [range.start, range.end - range.start]);
        put_signed(&mut key, start);
        put_signed(&mut key, length);
    }
    key
}

/// Writes as many leading ones as the number takes bytes, then the number with its sign.
fn put_signed(key: &mut Vec<u8>, number: i64) {
    let significant_bits = 64 - (number ^ (number >> 63)).leading_zeros() as usize;
    let length = significant_bits / 7 + 1;
    let marked = i128::from(number) ^ (((1 << length) - 1) << (7 * length));
    key.extend(&marked.to_be_bytes()[size_of::<i128>() - length..]);
}
