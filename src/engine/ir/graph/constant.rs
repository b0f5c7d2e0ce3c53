//! The value of a constant, read in place.

use std::{fmt, iter};

use itertools::{Either, Itertools};

use super::{AttrBuf, DType, Dense, Shape};
use crate::engine::ir::{
    wire,
    wire::{Value, WireType},
};

// Fields of `TensorProto`.
pub(super) const DTYPE: u32 = 1;
pub(super) const SHAPE: u32 = 2;
pub(super) const CONTENT: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    Real(f64),
}

impl Number {
    pub fn int(self) -> Option<i64> {
        match self {
            Number::Int(value) => Some(value),
            Number::Real(_) => None,
        }
    }

    pub fn real(self) -> f64 {
        match self {
            Number::Int(value) => value as f64,
            Number::Real(value) => value,
        }
    }

    /// Whether our arithmetic on this element of a `dtype` tensor gives what every TensorFlow kernel does. That is not
    /// so for a NaN, for a denormal, which kernels flush to zero, or for a `uint64` from 2^63 on, which we hold rounded.
    pub fn is_portable(self, dtype: DType) -> bool {
        let Number::Real(value) = self else { return true };
        let least_normal = match dtype {
            DType::FLOAT64 => f64::MIN_POSITIVE,
            DType::FLOAT32 | DType::BFLOAT16 => f32::MIN_POSITIVE.into(),
            // Kernels compute it in float32, where all its values are normal.
            DType::FLOAT16 => 0.0,
            _ => return false,
        };
        value == 0.0 || value.abs() >= least_normal
    }
}

/// A `TensorProto`.
#[derive(Clone, Debug)]
pub struct Constant<'a> {
    pub dtype: DType,
    pub shape: Shape,
    content: &'a [u8],
    message: &'a [u8],
}

/// Where a dtype keeps its elements when they are not in `tensor_content`, and what their bits mean.
type Storage = (u32, WireType, fn(u64) -> Number);

pub(super) fn storage(dtype: DType) -> Option<Storage> {
    use Number::{Int, Real};
    Some(match dtype {
        DType::FLOAT32 => (5, WireType::Fixed32, |bits| Real(f32::from_bits(bits as u32).into())),
        DType::FLOAT64 => (6, WireType::Fixed64, |bits| Real(f64::from_bits(bits))),
        DType::INT32 => (7, WireType::Varint, |bits| Int((bits as i32).into())),
        DType::INT16 => (7, WireType::Varint, |bits| Int((bits as i16).into())),
        DType::INT8 => (7, WireType::Varint, |bits| Int((bits as i8).into())),
        DType::UINT8 => (7, WireType::Varint, |bits| Int((bits as u8).into())),
        DType::UINT16 => (7, WireType::Varint, |bits| Int((bits as u16).into())),
        DType::UINT32 => (16, WireType::Varint, |bits| Int((bits as u32).into())),
        DType::UINT64 => (17, WireType::Varint, |bits| i64::try_from(bits).map_or(Real(bits as f64), Int)),
        DType::INT64 => (10, WireType::Varint, |bits| Int(bits as i64)),
        DType::BOOL => (11, WireType::Varint, |bits| Int((bits != 0).into())),
        DType::FLOAT16 => (13, WireType::Varint, |bits| Real(half::f16::from_bits(bits as u16).into())),
        DType::BFLOAT16 => (13, WireType::Varint, |bits| Real(half::bf16::from_bits(bits as u16).into())),
        _ => return None,
    })
}

/// What the bits of an element mean.
pub(super) fn meaning(dtype: DType) -> Option<fn(u64) -> Number> {
    Some(storage(dtype)?.2)
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The inverse of [`meaning`], rounding as a cast does. `None` where an integer would wrap.
pub(super) fn bits_of(number: Number, dtype: DType) -> Option<u64> {
    let real = number.real();
    let single = number.int().map_or(real as f32, |whole| whole as f32);
    Some(match dtype {
        DType::FLOAT32 => single.to_bits().into(),
        DType::FLOAT64 => real.to_bits(),
        // TensorFlow rounds to these two by way of float32.
        DType::FLOAT16 => half::f16::from_f32(single).to_bits().into(),
        DType::BFLOAT16 => half::bf16::from_f32(single).to_bits().into(),
        DType::BOOL => (real != 0.0).into(),
        _ => {
            let whole = number.int().or((real.abs() < 9e18).then_some(real as i64))?;
            (meaning(dtype)?(whole as u64) == Number::Int(whole)).then_some(whole as u64)?
        }
    })
}

impl<'a> Constant<'a> {
    pub fn new(message: &'a [u8]) -> Self {
        let (mut dtype, mut shape, mut content) = (None, None, None);
        for field in wire::fields(message) {
            match field.number {
                DTYPE => dtype = field.value.bits(),
                SHAPE => shape = field.value.bytes(),
                CONTENT => content = field.value.bytes(),
                _ => {}
            }
        }
        let (dtype, shape) = (DType::from_number(dtype.unwrap_or(0) as i64), Shape::decode(shape.unwrap_or_default()));
        Self { dtype, shape, content: content.unwrap_or_default(), message }
    }

    /// Every element, lazily: a few stored bytes can stand for billions of them.
    pub fn numbers(&self) -> Option<impl Iterator<Item = Number> + use<'a>> {
        Some(self.bits()?.map(meaning(self.dtype)?))
    }

    fn bits(&self) -> Option<impl Iterator<Item = u64> + use<'a>> {
        let count = usize::try_from(self.shape.elements()?).ok()?;
        let (field, wire_type, _) = storage(self.dtype)?;
        let width = self.dtype.width()? as usize;
        let content = self.content;
        let bits = if content.is_empty() {
            // A short list repeats its last value, and an empty one means zeros.
            let mut listed = wire::all(self.message, field).flat_map(move |value| value.numbers(wire_type));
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

    /// The bits of each element, in two halves if it is complex, as far as they are stored: the last one repeats.
    fn stored_elements(&self) -> Option<impl Iterator<Item = [u64; 2]> + use<'a>> {
        let width = self.dtype.width()? as usize;
        let (field, wire_type, halves) = match self.dtype.name() {
            "complex64" => (9, WireType::Fixed32, 2),
            "complex128" => (12, WireType::Fixed64, 2),
            name if name.starts_with('q') => (7, WireType::Varint, 1),
            _ => storage(self.dtype).map(|(field, wire_type, _)| (field, wire_type, 1))?,
        };
        let mask = u64::MAX >> (64 - 8 * width / halves);
        let mut words = match self.content {
            [] => Either::Left(wire::all(self.message, field).flat_map(move |value| value.numbers(wire_type))),
            content => Either::Right(content.chunks_exact(width / halves).map(little_endian)),
        };
        Some(iter::from_fn(move || Some([words.next()? & mask, if halves == 2 { words.next()? } else { 0 }])))
    }

    /// However each is encoded, and without writing them out. `None` for a dtype that we cannot read.
    pub fn has_same_values(&self, other: &Constant) -> Option<bool> {
        fn agree<T: Copy + Default + PartialEq>(
            a: impl Iterator<Item = T>,
            b: impl Iterator<Item = T>,
            count: usize,
        ) -> bool {
            let mut last = (T::default(), T::default());
            a.zip_longest(b).take(count).all(|both| {
                last = both.or(last.0, last.1);
                last.0 == last.1
            })
        }
        let count = usize::try_from(self.shape.elements()?).ok()?;
        Some(match (self.content, other.content) {
            _ if (self.dtype, &self.shape) != (other.dtype, &other.shape) => false,
            (own @ [_, ..], others @ [_, ..]) => own == others,
            ([], []) if self.dtype == DType::STRING => {
                let [a, b] =
                    [self.message, other.message].map(|message| wire::all(message, 8).filter_map(Value::bytes));
                agree(a, b, count)
            }
            _ => agree(self.stored_elements()?, other.stored_elements()?, count),
        })
    }

    /// How many bytes it takes in its file.
    pub fn stored_len(&self) -> usize {
        self.message.len()
    }

    /// Whether one stored value stands for all its elements.
    pub fn is_uniform(&self) -> bool {
        let is_short = |(field, wire_type, _): Storage| {
            wire::all(self.message, field).flat_map(|value| value.numbers(wire_type)).nth(1).is_none()
        };
        self.content.is_empty() && storage(self.dtype).is_some_and(is_short)
    }

    /// With every element written out, if that takes at most `limit` bytes.
    pub fn dense(&self, limit: usize) -> Option<Dense> {
        let width = self.dtype.width()? as usize;
        let length = usize::try_from(self.shape.elements()?).ok()?.checked_mul(width).filter(|&all| all <= limit)?;
        let bytes = match self.content {
            content if content.len() == length => content.to_vec(),
            _ => self.bits()?.flat_map(|bits| bits.to_le_bytes().into_iter().take(width)).collect(),
        };
        Some(Dense { dtype: self.dtype, dims: self.shape.dims()?.into(), bytes })
    }

    /// The same elements in the same order, under other dims.
    pub fn reshaped(&self, dims: &[i64]) -> AttrBuf {
        let kept = wire::fields(self.message).filter(|field| field.number != SHAPE).map(|field| field.raw);
        AttrBuf::tensor_of_fields(dims, &kept.collect_vec())
    }

    /// The elements of a string constant, unless a few bytes stand for very many.
    pub fn strings(&self) -> Option<Vec<&'a [u8]>> {
        let stored = wire::all(self.message, 8).filter_map(Value::bytes).collect_vec();
        // The last one repeats, and an empty list means empty strings.
        let (count, last) = (usize::try_from(self.shape.elements()?).ok()?, stored.last().copied().unwrap_or_default());
        (self.dtype == DType::STRING && count <= stored.len().max(1 << 20))
            .then(|| stored.into_iter().pad_using(count, |_| last).collect())
    }

    /// Whether it holds integers, and each fits an `int32`.
    pub fn fits_int32(&self) -> bool {
        let fits = |number: Number| number.int().is_some_and(|value| i32::try_from(value).is_ok());
        // Beyond what is stored, the last value repeats.
        self.numbers().is_some_and(|numbers| numbers.take(self.message.len()).all(fits))
    }

    /// The elements of an integer constant that has at most `limit` of them.
    pub fn ints(&self, limit: i64) -> Option<Vec<i64>> {
        self.shape.elements().filter(|&count| count <= limit)?;
        self.numbers()?.map(Number::int).collect()
    }
}

/// The first few values.
impl fmt::Display for Constant<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 10;
        let spell = |number| match number {
            Number::Int(value) if self.dtype == DType::BOOL => (value != 0).to_string(),
            Number::Int(value) => value.to_string(),
            Number::Real(value) if self.dtype == DType::FLOAT64 => format!("{value:?}"),
            Number::Real(value) => format!("{:?}", value as f32),
        };
        let values = match self.numbers() {
            Some(numbers) => numbers.take(SHOWN).map(spell).collect_vec(),
            None => wire::all(self.message, 8).filter_map(Value::bytes).take(SHOWN).map(quoted).collect(),
        };
        match (self.shape.rank(), values.as_slice()) {
            (_, []) => write!(f, "{} {}", self.dtype, self.shape),
            (Some(0), [only]) => f.write_str(only),
            _ if self.shape.elements() == Some(values.len() as i64) => write!(f, "[{}]", values.join(", ")),
            _ => write!(f, "[{}, …]", values.iter().take(4).format(", ")),
        }
    }
}

/// The start of a byte string, in quotes.
pub(super) fn quoted(bytes: &[u8]) -> String {
    const SHOWN: usize = 200;
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN)]);
    format!("{head:?}{}", if bytes.len() > SHOWN { "…" } else { "" })
}
