//! One element of a tensor, and how each dtype stores it.

use super::{DType, fields::tensor_proto};
use crate::engine::ir::wire::WireType;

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

    /// Whether our arithmetic on this element of a `dtype` tensor gives what every TensorFlow kernel does. It does not
    /// for a NaN, for a denormal, which kernels flush to zero, or for a `uint64` from 2^63 on, which we hold rounded.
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

/// Where a `TensorProto` lists the elements of a dtype when they are not in `tensor_content`, and what their bits mean.
#[derive(Clone, Copy)]
pub(super) struct Storage {
    pub field: u32,
    pub wire_type: WireType,
    pub decode: fn(u64) -> Number,
}

impl Storage {
    /// `None` for a dtype whose elements are not a [`Number`].
    pub fn of(dtype: DType) -> Option<Self> {
        use Number::{Int, Real};
        use WireType::{Fixed32, Fixed64, Varint};
        use tensor_proto::{BOOL_VAL, DOUBLE_VAL, FLOAT_VAL, HALF_VAL, INT_VAL, INT64_VAL, UINT32_VAL, UINT64_VAL};

        let stored = |field, wire_type, decode: fn(u64) -> Number| Some(Self { field, wire_type, decode });
        match dtype {
            DType::FLOAT32 => stored(FLOAT_VAL, Fixed32, |bits| Real(f32::from_bits(bits as u32).into())),
            DType::FLOAT64 => stored(DOUBLE_VAL, Fixed64, |bits| Real(f64::from_bits(bits))),
            DType::INT32 => stored(INT_VAL, Varint, |bits| Int((bits as i32).into())),
            DType::INT16 => stored(INT_VAL, Varint, |bits| Int((bits as i16).into())),
            DType::INT8 => stored(INT_VAL, Varint, |bits| Int((bits as i8).into())),
            DType::UINT8 => stored(INT_VAL, Varint, |bits| Int((bits as u8).into())),
            DType::UINT16 => stored(INT_VAL, Varint, |bits| Int((bits as u16).into())),
            DType::UINT32 => stored(UINT32_VAL, Varint, |bits| Int((bits as u32).into())),
            DType::UINT64 => stored(UINT64_VAL, Varint, |bits| i64::try_from(bits).map_or(Real(bits as f64), Int)),
            DType::INT64 => stored(INT64_VAL, Varint, |bits| Int(bits as i64)),
            DType::BOOL => stored(BOOL_VAL, Varint, |bits| Int((bits != 0).into())),
            DType::FLOAT16 => stored(HALF_VAL, Varint, |bits| Real(half::f16::from_bits(bits as u16).into())),
            DType::BFLOAT16 => stored(HALF_VAL, Varint, |bits| Real(half::bf16::from_bits(bits as u16).into())),
            _ => None,
        }
    }
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The inverse of [`Storage::decode`], rounding as a cast does. `None` where an integer would wrap.
pub(super) fn bits_of(number: Number, dtype: DType) -> Option<u64> {
    let single = match number {
        Number::Int(whole) => whole as f32,
        Number::Real(real) => real as f32,
    };
    match dtype {
        DType::FLOAT32 => Some(single.to_bits().into()),
        DType::FLOAT64 => Some(number.real().to_bits()),
        // TensorFlow rounds to these two by way of float32.
        DType::FLOAT16 => Some(half::f16::from_f32(single).to_bits().into()),
        DType::BFLOAT16 => Some(half::bf16::from_f32(single).to_bits().into()),
        DType::BOOL => Some((number.real() != 0.0).into()),
        _ => integer_bits_of(number, dtype),
    }
}

fn integer_bits_of(number: Number, dtype: DType) -> Option<u64> {
    const SAFELY_BELOW_INT64_MAX: f64 = 9e18;

    let whole = match number {
        Number::Int(whole) => whole,
        Number::Real(real) if real.abs() < SAFELY_BELOW_INT64_MAX => real as i64,
        Number::Real(_) => return None,
    };
    let bits = whole as u64;
    let read_back = (Storage::of(dtype)?.decode)(bits);
    (read_back == Number::Int(whole)).then_some(bits)
}
