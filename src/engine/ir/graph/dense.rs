//! A tensor with all its elements written out.

use super::{DType, Dims, Number, Permutation, constant, shape};

/// Row-major and little-endian, as `tensor_content` holds it. What cannot be done with it gives `None`.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense {
    pub dtype: DType,
    pub dims: Dims,
    pub bytes: Vec<u8>,
}

fn count(dims: &[i64]) -> Option<usize> {
    shape::product(dims).try_into().ok().filter(|_| dims.iter().all(|&size| size >= 0))
}

/// Calls `visit` with the offset of each element that these strides reach from `start`, in row-major order.
fn each_offset(dims: &[i64], strides: &[i64], start: i64, mut visit: impl FnMut(usize) -> Option<()>) -> Option<()> {
    let (mut index, mut at) = (vec![0; dims.len()], start);
    for _ in 0..count(dims)? {
        visit(at.try_into().ok()?)?;
        for axis in (0..dims.len()).rev() {
            if index[axis] + 1 < dims[axis] {
                (index[axis], at) = (index[axis] + 1, at + strides[axis]);
                break;
            }
            (index[axis], at) = (0, at - index[axis] * strides[axis]);
        }
    }
    Some(())
}

impl Dense {
    pub fn zeros(dtype: DType, dims: Dims) -> Option<Self> {
        Some(Self { bytes: vec![0; count(&dims)?.checked_mul(dtype.width()? as usize)?], dtype, dims })
    }

    /// `None` also if a number is missing, or is one that the dtype cannot hold.
    pub fn from_numbers(dtype: DType, dims: Dims, numbers: impl Iterator<Item = Option<Number>>) -> Option<Self> {
        let (width, mut bytes) = (dtype.width()? as usize, Vec::new());
        for number in numbers {
            bytes.extend_from_slice(&constant::bits_of(number?, dtype)?.to_le_bytes()[..width]);
        }
        Some(Self { dtype, dims, bytes }).filter(Self::is_whole)
    }

    fn width(&self) -> usize {
        self.dtype.width().unwrap_or(1) as usize
    }

    /// Whether the bytes fill the dims.
    pub fn is_whole(&self) -> bool {
        count(&self.dims).and_then(|count| count.checked_mul(self.width())) == Some(self.bytes.len())
    }

    pub fn numbers(&self) -> Option<impl Iterator<Item = Number>> {
        Some(self.bytes.chunks_exact(self.width()).map(constant::little_endian).map(constant::meaning(self.dtype)?))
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
        let (width, mut bytes) = (self.width(), Vec::new());
        each_offset(&dims, strides, start, |at| {
            bytes.extend_from_slice(self.bytes.get(at * width..(at + 1) * width)?);
            Some(())
        })?;
        Some(Self { dtype: self.dtype, dims, bytes })
    }

    pub fn transposed(&self, order: Permutation) -> Option<Self> {
        (order.rank() == self.dims.len()).then_some(())?;
        self.view(order.apply(&self.dims).collect(), &order.apply(&self.strides()).collect::<Dims>(), 0)
    }

    pub fn broadcast(&self, dims: &Dims) -> Option<Self> {
        let added = dims.len().checked_sub(self.dims.len())?;
        let own = self.dims.iter().zip(self.strides()).zip(&dims[added..]);
        let own =
            own.map(|((&size, stride), &wanted)| if size == 1 { Some(0) } else { (size == wanted).then_some(stride) });
        self.view(dims.clone(), &std::iter::repeat_n(Some(0), added).chain(own).collect::<Option<Dims>>()?, 0)
    }

    /// Writes a smaller tensor into this one, with its first element at `corner`.
    pub fn paste(&mut self, part: &Self, corner: &[i64]) -> Option<()> {
        let is_alike =
            part.dtype == self.dtype && part.dims.len() == self.dims.len() && corner.len() == self.dims.len();
        let fits = |axis: usize| {
            corner[axis] >= 0 && corner[axis].checked_add(part.dims[axis]).is_some_and(|end| end <= self.dims[axis])
        };
        (is_alike && (0..corner.len()).all(fits)).then_some(())?;
        let (strides, width) = (self.strides(), self.width());
        let start = corner
            .iter()
            .zip(&strides)
            .fold(0i64, |start, (&at, &stride)| start.saturating_add(at.saturating_mul(stride)));
        let mut elements = part.bytes.chunks_exact(width);
        each_offset(&part.dims, &strides, start, |at| {
            self.bytes.get_mut(at * width..(at + 1) * width)?.copy_from_slice(elements.next()?);
            Some(())
        })
    }
}
