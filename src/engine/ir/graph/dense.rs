//! A tensor with all its elements written out.

use super::{
    DType, Dims, Number, Permutation,
    number::{Storage, bits_of, little_endian},
    shape,
};

/// Row-major and little-endian, as `tensor_content` holds it. An operation that is not possible gives `None`.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense {
    pub dtype: DType,
    pub dims: Dims,
    pub bytes: Vec<u8>,
}

fn element_count(dims: &[i64]) -> Option<usize> {
    if dims.iter().any(|&size| size < 0) {
        return None;
    }
    shape::product(dims).try_into().ok()
}

/// Calls `visit` with the offset of each element that these strides reach from `start`, in row-major order.
fn each_offset(dims: &[i64], strides: &[i64], start: i64, mut visit: impl FnMut(usize) -> Option<()>) -> Option<()> {
    let mut index = vec![0; dims.len()];
    let mut offset = start;
    for _ in 0..element_count(dims)? {
        visit(offset.try_into().ok()?)?;
        // Count up as an odometer does: an axis at its end goes back to 0, and carries into the axis before.
        for axis in (0..dims.len()).rev() {
            if index[axis] + 1 < dims[axis] {
                index[axis] += 1;
                offset += strides[axis];
                break;
            }
            offset -= index[axis] * strides[axis];
            index[axis] = 0;
        }
    }
    Some(())
}

impl Dense {
    /// Spare capacity in `bytes` that lets `AttrBuf::from_dense` put its header in front without a new buffer.
    pub const HEADROOM: usize = 64;

    pub fn zeros(dtype: DType, dims: Dims) -> Option<Self> {
        let length = element_count(&dims)?.checked_mul(dtype.width()? as usize)?;
        Some(Self { dtype, dims, bytes: vec![0; length] })
    }

    /// `None` also if a number is missing, or is one that the dtype cannot hold.
    pub fn from_numbers(dtype: DType, dims: Dims, numbers: impl Iterator<Item = Option<Number>>) -> Option<Self> {
        let width = dtype.width()? as usize;
        let mut bytes = Vec::new();
        for number in numbers {
            bytes.extend_from_slice(&bits_of(number?, dtype)?.to_le_bytes()[..width]);
        }
        Some(Self { dtype, dims, bytes }).filter(Self::is_whole)
    }

    fn width(&self) -> usize {
        self.dtype.width().unwrap_or(1) as usize
    }

    /// Whether the bytes fill the dims.
    pub fn is_whole(&self) -> bool {
        element_count(&self.dims).and_then(|count| count.checked_mul(self.width())) == Some(self.bytes.len())
    }

    pub fn numbers(&self) -> Option<impl Iterator<Item = Number>> {
        let decode = Storage::of(self.dtype)?.decode;
        Some(self.bytes.chunks_exact(self.width()).map(little_endian).map(decode))
    }

    pub fn ints(&self) -> Option<Vec<i64>> {
        self.numbers()?.map(Number::int).collect()
    }

    /// For each axis, how many elements lie between two neighbours along it.
    pub fn strides(&self) -> Dims {
        (0..self.dims.len()).map(|axis| shape::product(&self.dims[axis + 1..]).max(0)).collect()
    }

    pub fn reshaped(self, dims: Dims) -> Option<Self> {
        Some(Self { dims, ..self }).filter(Self::is_whole)
    }

    /// The elements from `start` on that these strides reach. Transposes, slices and broadcasts are all of this kind.
    pub fn view(&self, dims: Dims, strides: &[i64], start: i64) -> Option<Self> {
        let width = self.width();
        let mut bytes = Vec::new();
        each_offset(&dims, strides, start, |offset| {
            bytes.extend_from_slice(self.bytes.get(offset * width..(offset + 1) * width)?);
            Some(())
        })?;
        Some(Self { dtype: self.dtype, dims, bytes })
    }

    pub fn transposed(&self, order: Permutation) -> Option<Self> {
        if order.rank() != self.dims.len() {
            return None;
        }
        let strides: Dims = order.apply(&self.strides()).collect();
        self.view(order.apply(&self.dims).collect(), &strides, 0)
    }

    pub fn broadcast(&self, dims: &Dims) -> Option<Self> {
        let added_axes = dims.len().checked_sub(self.dims.len())?;
        // A stride of 0 repeats the same elements along an axis.
        let mut strides = Dims::from_elem(0, added_axes);
        for (axis, stride) in self.strides().into_iter().enumerate() {
            match self.dims[axis] {
                1 => strides.push(0),
                size if size == dims[added_axes + axis] => strides.push(stride),
                _ => return None,
            }
        }
        self.view(dims.clone(), &strides, 0)
    }

    /// Writes a smaller tensor into this one, with its first element at `corner`.
    pub fn paste(&mut self, part: &Self, corner: &[i64]) -> Option<()> {
        let rank = self.dims.len();
        if part.dtype != self.dtype || part.dims.len() != rank || corner.len() != rank {
            return None;
        }
        let fits = |axis: usize| {
            corner[axis] >= 0 && corner[axis].checked_add(part.dims[axis]).is_some_and(|end| end <= self.dims[axis])
        };
        if !(0..rank).all(fits) {
            return None;
        }

        let strides = self.strides();
        let mut start = 0i64;
        for (&position, &stride) in corner.iter().zip(&strides) {
            start = start.saturating_add(position.saturating_mul(stride));
        }
        let width = self.width();
        let mut elements = part.bytes.chunks_exact(width);
        each_offset(&part.dims, &strides, start, |offset| {
            self.bytes.get_mut(offset * width..(offset + 1) * width)?.copy_from_slice(elements.next()?);
            Some(())
        })
    }
}
