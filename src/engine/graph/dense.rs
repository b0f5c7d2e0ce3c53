//! A tensor with all its elements written out.

use super::{DType, Dims, Permutation};

/// Row-major and little-endian, as `tensor_content` holds it. The dtype has a width, and the bytes fill the dims.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense {
    pub dtype: DType,
    pub dims: Dims,
    pub bytes: Vec<u8>,
}

impl Dense {
    pub fn width(&self) -> usize {
        self.dtype.width().unwrap_or(1) as usize
    }

    /// For each axis, how many elements lie between two neighbours along it.
    pub fn strides(&self) -> Dims {
        (0..self.dims.len())
            .map(|axis| self.dims[axis + 1..].iter().fold(1, |a, &b| i64::saturating_mul(a, b)))
            .collect()
    }

    /// The elements from `start` on that these strides reach. Transposes, slices and broadcasts are all of this kind.
    pub fn view(&self, dims: Dims, strides: &[i64], start: i64) -> Self {
        let width = self.width();
        let count = if dims.contains(&0) { 0 } else { dims.iter().product::<i64>() as usize };
        let (mut bytes, mut index, mut at) = (Vec::with_capacity(count * width), vec![0; dims.len()], start);
        for _ in 0..count {
            bytes.extend_from_slice(&self.bytes[at as usize * width..][..width]);
            for axis in (0..dims.len()).rev() {
                if index[axis] + 1 < dims[axis] {
                    (index[axis], at) = (index[axis] + 1, at + strides[axis]);
                    break;
                }
                (index[axis], at) = (0, at - index[axis] * strides[axis]);
            }
        }
        Self { dtype: self.dtype, dims, bytes }
    }

    pub fn transposed(&self, order: Permutation) -> Self {
        self.view(order.apply(&self.dims).collect(), &order.apply(&self.strides()).collect::<Dims>(), 0)
    }
}
