//! The element type of a tensor.

use std::fmt;

use crate::engine::ir::proto::op_def::ArgDef;

/// A value of TensorFlow's `DataType`. A reference type counts as the type that it refers to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DType(u8);

/// By number: the Python name, and the bytes of one element (0 where that is not a fixed, whole number).
#[rustfmt::skip]
const TYPES: [(&str, u8); 34] = [
    ("unknown", 0), ("float32", 4), ("float64", 8), ("int32", 4), ("uint8", 1), ("int16", 2), ("int8", 1),
    ("string", 0), ("complex64", 8), ("int64", 8), ("bool", 1), ("qint8", 1), ("quint8", 1), ("qint32", 4),
    ("bfloat16", 2), ("qint16", 2), ("quint16", 2), ("uint16", 2), ("complex128", 16), ("float16", 2),
    ("resource", 0), ("variant", 0), ("uint32", 4), ("uint64", 8), ("float8_e5m2", 1), ("float8_e4m3fn", 1),
    ("float8_e4m3fnuz", 1), ("float8_e4m3b11fnuz", 1), ("float8_e5m2fnuz", 1), ("int4", 0), ("uint4", 0),
    ("int2", 0), ("uint2", 0), ("float4_e2m1fn", 0),
];

impl DType {
    pub const UNKNOWN: Self = Self(0);
    pub const FLOAT32: Self = Self(1);
    pub const FLOAT64: Self = Self(2);
    pub const INT32: Self = Self(3);
    pub const UINT8: Self = Self(4);
    pub const INT16: Self = Self(5);
    pub const INT8: Self = Self(6);
    pub const STRING: Self = Self(7);
    pub const INT64: Self = Self(9);
    pub const BOOL: Self = Self(10);
    pub const BFLOAT16: Self = Self(14);
    pub const UINT16: Self = Self(17);
    pub const FLOAT16: Self = Self(19);
    pub const RESOURCE: Self = Self(20);
    pub const VARIANT: Self = Self(21);
    pub const UINT32: Self = Self(22);
    pub const UINT64: Self = Self(23);

    pub fn from_number(number: i64) -> Self {
        const REFERENCE_OFFSET: i64 = 100;
        let base = if number > REFERENCE_OFFSET { number - REFERENCE_OFFSET } else { number };
        match u8::try_from(base) {
            Ok(base) if usize::from(base) < TYPES.len() => Self(base),
            _ => Self::UNKNOWN,
        }
    }

    /// The dtype of an op's or a function's argument. It is unknown if an attribute gives it.
    pub fn of_argument(argument: &ArgDef) -> Self {
        Self::from_number(argument.r#type.into())
    }

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (1..TYPES.len() as u8).map(Self)
    }

    pub fn number(self) -> i32 {
        self.0.into()
    }

    pub fn is_known(self) -> bool {
        self != Self::UNKNOWN
    }

    pub fn name(self) -> &'static str {
        let (name, _) = TYPES[usize::from(self.0)];
        name
    }

    /// The bytes of one element.
    pub fn width(self) -> Option<u64> {
        let (_, width) = TYPES[usize::from(self.0)];
        (width > 0).then_some(width.into())
    }

    pub fn is_floating(self) -> bool {
        self.name().contains("float")
    }

    pub fn is_integer(self) -> bool {
        self.name().starts_with("int") || self.name().starts_with("uint")
    }

    pub fn is_complex(self) -> bool {
        self.name().starts_with("complex")
    }

    /// Whether shapes and axes can have this type.
    pub fn is_index(self) -> bool {
        matches!(self, Self::INT32 | Self::INT64)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
