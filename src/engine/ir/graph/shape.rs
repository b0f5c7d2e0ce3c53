//! A shape of which any part may be unknown.

use std::{fmt, str::FromStr};

use itertools::Itertools;
use prost::Message;
use smallvec::SmallVec;

use super::{Permutation, fields::tensor_shape};
use crate::{
    base::typed::ValueError,
    engine::ir::{proto, wire, wire::Value},
};

/// The size of a dimension that is not known.
pub const UNKNOWN: i64 = -1;
/// TensorFlow's own limit.
pub const MAX_RANK: usize = 254;

pub type Dims = SmallVec<[i64; 4]>;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Shape(Option<Dims>);

/// SmallVec's `clone` goes element by element, and shapes are copied more than anything else.
impl Clone for Shape {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.dims().map(Dims::from_slice))
    }
}

impl Shape {
    /// Not even the rank is known.
    pub const ANY: Self = Self(None);

    pub fn scalar() -> Self {
        Self(Some(Dims::new()))
    }

    pub fn of_rank(rank: usize) -> Self {
        std::iter::repeat_n(UNKNOWN, rank).collect()
    }

    /// Reads a `TensorShapeProto`.
    pub fn decode(message: &[u8]) -> Self {
        let mut dims = Dims::new();
        let mut is_rank_unknown = false;
        for field in wire::fields(message) {
            match (field.number, field.value) {
                (tensor_shape::DIM, Value::Bytes(dim)) if dims.len() <= MAX_RANK => {
                    let size = wire::last(dim, tensor_shape::DIM_SIZE).and_then(Value::bits).unwrap_or(0) as i64;
                    dims.push(size.max(UNKNOWN));
                }
                (tensor_shape::UNKNOWN_RANK, flag) => is_rank_unknown = flag.bits().is_some_and(|bits| bits != 0),
                _ => {}
            }
        }
        if is_rank_unknown || dims.len() > MAX_RANK { Self::ANY } else { Self(Some(dims)) }
    }

    /// Writes a `TensorShapeProto`.
    pub fn encode(&self) -> Vec<u8> {
        shape_proto(self.dims()).encode_to_vec()
    }

    pub fn dims(&self) -> Option<&[i64]> {
        self.0.as_deref()
    }

    pub fn rank(&self) -> Option<usize> {
        self.dims().map(<[i64]>::len)
    }

    pub fn dim(&self, axis: usize) -> i64 {
        self.dims().and_then(|dims| dims.get(axis)).copied().unwrap_or(UNKNOWN)
    }

    pub fn elements(&self) -> Option<i64> {
        match product(self.dims()?) {
            UNKNOWN => None,
            count => Some(count),
        }
    }

    /// Everything that either shape says about one tensor; `None` if they disagree.
    pub fn merge(&self, other: &Self) -> Option<Self> {
        match (self.dims(), other.dims()) {
            (None, _) => Some(other.clone()),
            (_, None) => Some(self.clone()),
            (Some(a), Some(b)) if a.len() == b.len() => a.iter().zip(b).map(|(&a, &b)| merge_dim(a, b)).collect(),
            _ => None,
        }
    }

    /// Whether every tensor of this shape also has the shape `other`.
    pub fn implies(&self, other: &Self) -> bool {
        self.merge(other).as_ref() == Some(self)
    }

    /// What holds for a tensor that has either shape.
    pub fn relax(&self, other: &Self) -> Self {
        match (self.dims(), other.dims()) {
            (Some(a), Some(b)) if a.len() == b.len() => {
                a.iter().zip(b).map(|(&a, &b)| if a == b { a } else { UNKNOWN }).collect()
            }
            _ => Self::ANY,
        }
    }

    pub fn is_static(&self) -> bool {
        self.dims().is_some_and(|dims| !dims.contains(&UNKNOWN))
    }

    /// The shape of `count` tensors of this shape, along a new first axis.
    pub fn stacked(&self, count: i64) -> Self {
        self.dims().map_or(Self::ANY, |dims| [count].iter().chain(dims).copied().collect())
    }

    /// The shape of one slice along the first axis.
    pub fn unstacked(&self) -> Self {
        self.dims().and_then(|dims| dims.get(1..)).map_or(Self::ANY, Self::from)
    }

    /// The shape after a `Transpose` by `order`.
    pub fn permuted(&self, order: &[usize]) -> Self {
        order.iter().map(|&axis| self.dim(axis)).collect()
    }

    pub fn transposed(&self, order: Permutation) -> Self {
        order.axes().map(|axis| self.dim(axis)).collect()
    }

    /// The shape as a user can type it.
    pub fn as_typed(&self) -> String {
        self.to_string().replace('×', "x")
    }
}

/// `None` stands for an unknown rank.
pub(super) fn shape_proto(dims: Option<&[i64]>) -> proto::TensorShapeProto {
    let dim = |&size: &i64| proto::tensor_shape_proto::Dim { size, ..Default::default() };
    proto::TensorShapeProto { dim: dims.unwrap_or_default().iter().map(dim).collect(), unknown_rank: dims.is_none() }
}

/// The size that both sizes allow; `None` if they disagree.
pub fn merge_dim(a: i64, b: i64) -> Option<i64> {
    (a == b || a == UNKNOWN || b == UNKNOWN).then_some(a.max(b))
}

/// The product of sizes; unknown if any size is unknown, or on overflow.
pub fn product(dims: &[i64]) -> i64 {
    if dims.contains(&0) {
        return 0;
    }
    let mut total = 1i64;
    for &size in dims {
        match total.checked_mul(size) {
            Some(next) if size > 0 => total = next,
            _ => return UNKNOWN,
        }
    }
    total
}

/// The sum of sizes; unknown if any size is unknown, or on overflow.
pub fn sum(dims: &[i64]) -> i64 {
    let mut total = 0i64;
    for &size in dims {
        match total.checked_add(size) {
            Some(next) if size >= 0 => total = next,
            _ => return UNKNOWN,
        }
    }
    total
}

/// More than [`MAX_RANK`] sizes give an unknown rank.
impl FromIterator<i64> for Shape {
    fn from_iter<I: IntoIterator<Item = i64>>(sizes: I) -> Self {
        let mut dims = Dims::new();
        for size in sizes {
            if dims.len() == MAX_RANK {
                return Self::ANY;
            }
            dims.push(size.max(UNKNOWN));
        }
        Self(Some(dims))
    }
}

impl From<&[i64]> for Shape {
    fn from(sizes: &[i64]) -> Self {
        sizes.iter().copied().collect()
    }
}

impl<const N: usize> From<[i64; N]> for Shape {
    fn from(sizes: [i64; N]) -> Self {
        sizes.into_iter().collect()
    }
}

impl From<Dims> for Shape {
    fn from(sizes: Dims) -> Self {
        sizes.into_iter().collect()
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dims() {
            None => f.write_str("unknown rank"),
            Some([]) => f.write_str("scalar"),
            Some(dims) => {
                let sizes = dims.iter().format_with("×", |size, put| if *size < 0 { put(&'?') } else { put(size) });
                write!(f, "{sizes}")
            }
        }
    }
}

/// Reads `1x224x224x3`, `1,224,224,3` or `(None, 224, 224, 3)`.
impl FromStr for Shape {
    type Err = ValueError;

    fn from_str(typed: &str) -> Result<Self, ValueError> {
        let inner = typed.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')']).to_lowercase();
        if inner == "scalar" {
            return Ok(Shape::scalar());
        }
        let size = |word: &str| match word {
            "?" | "none" | "-1" => Some(UNKNOWN),
            _ => word.parse().ok().filter(|&size| size >= 0),
        };
        let words = inner.split(['x', '×', ',', ' ']).filter(|word| !word.is_empty());
        match words.map(size).collect::<Option<Shape>>() {
            Some(shape) if shape.rank().is_some() && !typed.trim().is_empty() => Ok(shape),
            _ => Err(ValueError::not(typed, "a shape; write one as 1x224x224x3, with ? for an unknown size")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_are_read_as_people_type_them() {
        for typed in ["?x8x3", "-1,8,3", "(None, 8, 3)", "[?, 8, 3]", " ?X8X3 ", "?×8×3"] {
            assert_eq!(typed.parse(), Ok(Shape::from([-1, 8, 3])), "{typed}");
        }
        assert_eq!("[]".parse(), Ok(Shape::scalar()));
        assert!(["", "8xq", "-2", "1.5"].iter().all(|typed| typed.parse::<Shape>().is_err()));
    }
}
