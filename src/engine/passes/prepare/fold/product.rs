//! Evaluates a `MatMul` of two constants.

use itertools::Itertools;

use crate::engine::ir::{DType, Dense, Dims, Node, Number, Permutation};

/// A sum whose terms are this many times larger than the total has lost digits, in a way that depends on their order.
pub const MAX_CANCELLATION: f64 = 1024.0;
/// A product with more multiplications than this takes over a second here, and TensorFlow does it far faster.
const MAX_MULTIPLICATIONS: usize = 1 << 30;

/// `None` where kernels could differ by more than rounding: in 16 bits, in integers that may overflow, and if the terms
/// are so much larger than the whole result that their order matters.
pub fn evaluate(node: &Node, left: &Dense, right: &Dense) -> Option<Dense> {
    let dtype = left.dtype;
    let largest = match dtype {
        DType::FLOAT32 => f32::MAX.into(),
        DType::FLOAT64 => f64::MAX,
        // Up to here, doubles hold integers exactly.
        DType::INT32 | DType::INT64 => i32::MAX.into(),
        _ => return None,
    };
    // In both, the elements of one sum lie side by side.
    let (rows, depth) = elements_and_width(left, node.flag("transpose_a"))?;
    let (columns, right_depth) = elements_and_width(right, !node.flag("transpose_b"))?;
    if depth != right_depth || depth == 0 || rows.len().checked_mul(columns.len())? / depth > MAX_MULTIPLICATIONS {
        return None;
    }

    let mut sums = Vec::new();
    let mut largest_sum = 0f64;
    let mut largest_terms = 0f64;
    for (row, column) in rows.chunks(depth).cartesian_product(columns.chunks(depth)) {
        let (mut sum, mut terms) = (0.0, 0.0);
        for (a, b) in row.iter().zip(column) {
            sum += a * b;
            terms += (a * b).abs();
        }
        if terms.is_nan() || terms > largest {
            return None;
        }
        largest_sum = largest_sum.max(sum.abs());
        largest_terms = largest_terms.max(terms);
        sums.push(sum);
    }
    if dtype.is_floating() && largest_terms > MAX_CANCELLATION * largest_sum {
        return None;
    }
    let dims = Dims::from_slice(&[rows.len() / depth, columns.len() / depth].map(|size| size as i64));
    Dense::from_numbers(dtype, dims, sums.into_iter().map(|sum| Some(Number::Real(sum))))
}

fn elements_and_width(matrix: &Dense, is_transposed: bool) -> Option<(Vec<f64>, usize)> {
    let order = Permutation::new(if is_transposed { &[1, 0] } else { &[0, 1] })?;
    let matrix = matrix.transposed(order)?;
    Some((matrix.numbers()?.map(Number::real).collect(), usize::try_from(matrix.dims[1]).ok()?))
}
