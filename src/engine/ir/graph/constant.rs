//! The value of a constant, read in place.

use std::{fmt, iter};

use itertools::{Either, Itertools};

use super::{
    AttrBuf, DType, Dense, Number, Shape,
    fields::tensor_proto,
    number::{Storage, little_endian},
};
use crate::engine::ir::{wire, wire::WireType};

/// A `TensorProto`.
#[derive(Clone, Debug)]
pub struct Constant<'a> {
    pub dtype: DType,
    pub shape: Shape,
    /// `tensor_content`. If it is empty, the elements are listed in a field of their dtype.
    content: &'a [u8],
    message: &'a [u8],
}

impl<'a> Constant<'a> {
    pub fn new(message: &'a [u8]) -> Self {
        let mut dtype = None;
        let mut shape = None;
        let mut content = None;
        for field in wire::fields(message) {
            match field.number {
                tensor_proto::DTYPE => dtype = field.value.bits(),
                tensor_proto::SHAPE => shape = field.value.bytes(),
                tensor_proto::CONTENT => content = field.value.bytes(),
                _ => {}
            }
        }
        Self {
            dtype: DType::from_number(dtype.unwrap_or(0) as i64),
            shape: Shape::decode(shape.unwrap_or_default()),
            content: content.unwrap_or_default(),
            message,
        }
    }

    fn element_count(&self) -> Option<usize> {
        usize::try_from(self.shape.elements()?).ok()
    }

    /// The numbers in one of the repeated fields, such as `float_val`.
    fn listed_numbers(&self, field: u32, wire_type: WireType) -> impl Iterator<Item = u64> + use<'a> {
        wire::all(self.message, field).flat_map(move |value| value.numbers(wire_type))
    }

    fn listed_strings(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        wire::messages(self.message, tensor_proto::STRING_VAL)
    }

    /// Every element, lazily: a few stored bytes can stand for billions of elements.
    pub fn numbers(&self) -> Option<impl Iterator<Item = Number> + use<'a>> {
        Some(self.bits()?.map(Storage::of(self.dtype)?.decode))
    }

    /// The bits of every element.
    fn bits(&self) -> Option<impl Iterator<Item = u64> + use<'a>> {
        let count = self.element_count()?;
        let storage = Storage::of(self.dtype)?;
        let width = self.dtype.width()? as usize;
        let content = self.content;
        let bits = if content.is_empty() {
            // A short list repeats its last value, and an empty list means zeros.
            let mut listed = self.listed_numbers(storage.field, storage.wire_type);
            let mut last = 0;
            Either::Left(iter::repeat_with(move || {
                last = listed.next().unwrap_or(last);
                last
            }))
        } else if count.checked_mul(width) == Some(content.len()) {
            Either::Right(content.chunks_exact(width).map(little_endian))
        } else {
            return None;
        };
        Some(bits.take(count))
    }

    /// The bits of the elements that are stored, without the repeats of the last. Each is a real and an imaginary
    /// part. Unlike [`Self::bits`], this also reads complex and quantized dtypes.
    fn stored_elements(&self) -> Option<impl Iterator<Item = [u64; 2]> + use<'a>> {
        let name = self.dtype.name();
        let (field, wire_type) = match name {
            "complex64" => (tensor_proto::SCOMPLEX_VAL, WireType::Fixed32),
            "complex128" => (tensor_proto::DCOMPLEX_VAL, WireType::Fixed64),
            quantized if quantized.starts_with('q') => (tensor_proto::INT_VAL, WireType::Varint),
            _ => Storage::of(self.dtype).map(|storage| (storage.field, storage.wire_type))?,
        };
        let is_complex = name.starts_with("complex");
        let width = self.dtype.width()? as usize;
        let part_width = if is_complex { width / 2 } else { width };
        // A varint is sign-extended to 64 bits, and `tensor_content` is not.
        let mask = u64::MAX >> (64 - 8 * part_width);

        let mut parts = match self.content {
            [] => Either::Left(self.listed_numbers(field, wire_type)),
            content => Either::Right(content.chunks_exact(part_width).map(little_endian)),
        };
        Some(iter::from_fn(move || {
            let real = parts.next()? & mask;
            let imaginary = if is_complex { parts.next()? } else { 0 };
            Some([real, imaginary])
        }))
    }

    /// Compares two constants however each is encoded, without expanding them. `None` for a dtype that we cannot read.
    pub fn has_same_values(&self, other: &Constant) -> Option<bool> {
        let count = self.element_count()?;
        if self.dtype != other.dtype || self.shape != other.shape {
            return Some(false);
        }
        if !self.content.is_empty() && !other.content.is_empty() {
            return Some(self.content == other.content);
        }
        if self.dtype == DType::STRING && self.content.is_empty() && other.content.is_empty() {
            return Some(are_equal_when_padded(self.listed_strings(), other.listed_strings(), count));
        }
        Some(are_equal_when_padded(self.stored_elements()?, other.stored_elements()?, count))
    }

    /// How many bytes the constant takes in its file.
    pub fn stored_len(&self) -> usize {
        self.message.len()
    }

    /// Whether one stored value stands for all the elements.
    pub fn is_uniform(&self) -> bool {
        let lists_at_most_one =
            |storage: Storage| self.listed_numbers(storage.field, storage.wire_type).nth(1).is_none();
        self.content.is_empty() && Storage::of(self.dtype).is_some_and(lists_at_most_one)
    }

    /// The tensor with every element written out, if that takes at most `limit` bytes.
    pub fn dense(&self, limit: usize) -> Option<Dense> {
        let width = self.dtype.width()? as usize;
        let length = self.element_count()?.checked_mul(width)?;
        if length > limit {
            return None;
        }
        let bytes = if self.content.len() == length {
            let mut bytes = Vec::with_capacity(length + Dense::HEADROOM);
            bytes.extend_from_slice(self.content);
            bytes
        } else {
            self.bits()?.flat_map(|bits| bits.to_le_bytes().into_iter().take(width)).collect()
        };
        Some(Dense { dtype: self.dtype, dims: self.shape.dims()?.into(), bytes })
    }

    /// The same elements in the same order, under other dims.
    pub fn reshaped(&self, dims: &[i64]) -> AttrBuf {
        let kept = wire::fields(self.message).filter(|field| field.number != tensor_proto::SHAPE);
        AttrBuf::tensor_of_fields(dims, &kept.map(|field| field.raw).collect_vec())
    }

    /// The elements of a string constant, unless a few bytes stand for very many.
    pub fn strings(&self) -> Option<Vec<&'a [u8]>> {
        const MOST_EXPANDED: usize = 1 << 20;

        let count = self.element_count()?;
        let mut strings = self.listed_strings().collect_vec();
        if self.dtype != DType::STRING || count > strings.len().max(MOST_EXPANDED) {
            return None;
        }
        // A short list repeats its last string, and an empty list means empty strings.
        if strings.len() < count {
            let last = strings.last().copied().unwrap_or_default();
            strings.resize(count, last);
        }
        Some(strings)
    }

    /// Whether the elements are integers that each fit an `int32`.
    pub fn fits_int32(&self) -> bool {
        let fits = |number: Number| number.int().is_some_and(|value| i32::try_from(value).is_ok());
        // A stored element takes at least a byte, and beyond the stored elements the last value repeats.
        self.numbers().is_some_and(|numbers| numbers.take(self.message.len()).all(fits))
    }

    /// The elements of an integer constant that has at most `limit` of them.
    pub fn ints(&self, limit: i64) -> Option<Vec<i64>> {
        if self.shape.elements()? > limit {
            return None;
        }
        self.numbers()?.map(Number::int).collect()
    }
}

/// Compares the first `count` elements of two lists, each of which repeats its last element once it ends.
fn are_equal_when_padded<T: Copy + Default + PartialEq>(
    left: impl Iterator<Item = T>,
    right: impl Iterator<Item = T>,
    count: usize,
) -> bool {
    let mut last_left = T::default();
    let mut last_right = T::default();
    for elements in left.zip_longest(right).take(count) {
        (last_left, last_right) = elements.or(last_left, last_right);
        if last_left != last_right {
            return false;
        }
    }
    true
}

/// The first few values.
impl fmt::Display for Constant<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_SHOWN_IN_FULL: usize = 10;
        const SHOWN_OF_LONGER: usize = 4;

        let spell = |number| match number {
            Number::Int(value) if self.dtype == DType::BOOL => (value != 0).to_string(),
            Number::Int(value) => value.to_string(),
            Number::Real(value) if self.dtype == DType::FLOAT64 => format!("{value:?}"),
            Number::Real(value) => format!("{:?}", value as f32),
        };
        let values = match self.numbers() {
            Some(numbers) => numbers.take(MOST_SHOWN_IN_FULL).map(spell).collect_vec(),
            None => self.listed_strings().take(MOST_SHOWN_IN_FULL).map(quoted).collect(),
        };
        match values.as_slice() {
            [] => write!(f, "{} {}", self.dtype, self.shape),
            [only] if self.shape.rank() == Some(0) => f.write_str(only),
            all if self.element_count() == Some(all.len()) => write!(f, "[{}]", all.join(", ")),
            first => write!(f, "[{}, …]", first.iter().take(SHOWN_OF_LONGER).format(", ")),
        }
    }
}

/// The start of a byte string, in quotes.
pub(super) fn quoted(bytes: &[u8]) -> String {
    const SHOWN: usize = 200;
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN)]);
    format!("{head:?}{}", if bytes.len() > SHOWN { "…" } else { "" })
}
