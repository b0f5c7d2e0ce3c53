//! Computes a layer's new weights and bias.

use crate::engine::{
    ir::{Constant, DType, Dense, Dims, Number},
    passes::{prepare::fold, refusal::Refusal, simplify::codes},
};

/// A smaller scale would take ordinary `float16` weights among the denormals, which have few digits.
const LEAST_FLOAT16_SCALE: f64 = 1.0 / 256.0;

fn out_of_range(because: &'static str) -> Refusal {
    Refusal::new(&codes::OUT_OF_RANGE, because)
}

/// An infinity in the weights would make NaNs of sums that were only infinite.
fn not_finite() -> Refusal {
    out_of_range("the layer's new constants would not all be finite")
}

/// `scale` is by channel, and the channels take turns in `weights`, each with `run_length` elements.
pub fn scaled_weights(weights: &Constant, scale: &[f64], run_length: usize) -> Result<Dense, Refusal> {
    let Some(mut dense) = fold::expand(weights) else {
        return Err(out_of_range("the layer's weights are stored as one value, and would swell the file"));
    };
    let loses_digits = |factor: &f64| *factor != 0.0 && factor.abs() < LEAST_FLOAT16_SCALE;
    if dense.dtype == DType::FLOAT16 && scale.iter().any(loses_digits) {
        return Err(out_of_range("the new weights would be too small for float16"));
    }
    if dense.dtype == DType::FLOAT32 {
        let are_finite = scale_float32(&mut dense.bytes, scale, run_length);
        return if are_finite { Ok(dense) } else { Err(not_finite()) };
    }
    let numbers = dense.numbers().ok_or_else(not_finite)?;
    let products = numbers.enumerate().map(|(index, weight)| weight.real() * scale[index / run_length % scale.len()]);
    finite_tensor(dense.dtype, dense.dims.clone(), products)
}

/// Nearly all weights have this dtype, so it has a loop that the compiler can vectorize. Returns whether all are finite.
fn scale_float32(bytes: &mut [u8], scale: &[f64], run_length: usize) -> bool {
    let mut are_finite = true;
    let mut multiply = |weight: &mut [u8; 4], factor: f64| {
        let product = (f64::from(f32::from_le_bytes(*weight)) * factor) as f32;
        are_finite &= product.is_finite();
        *weight = product.to_le_bytes();
    };
    let (weights, _) = bytes.as_chunks_mut();
    if run_length == 1 {
        for row in weights.chunks_mut(scale.len()) {
            for (weight, &factor) in row.iter_mut().zip(scale) {
                multiply(weight, factor);
            }
        }
    } else {
        for (run, &factor) in weights.chunks_mut(run_length).zip(scale.iter().cycle()) {
            for weight in run {
                multiply(weight, factor);
            }
        }
    }
    are_finite
}

/// `old * scale + shift`. `None` for a layer that has no bias, and needs none.
pub fn new_bias(
    dtype: DType,
    old: Option<Vec<f64>>,
    scale: Option<&[f64]>,
    shift: Option<Vec<f64>>,
) -> Result<Option<Dense>, Refusal> {
    let Some(channels) = old.as_ref().or(shift.as_ref()).map(Vec::len) else { return Ok(None) };
    let at = |values: Option<&[f64]>, channel: usize, neutral: f64| values.map_or(neutral, |values| values[channel]);
    let values = (0..channels)
        .map(|channel| at(old.as_deref(), channel, 0.0) * at(scale, channel, 1.0) + at(shift.as_deref(), channel, 0.0));
    finite_tensor(dtype, Dims::from_slice(&[channels as i64]), values).map(Some)
}

fn finite_tensor(dtype: DType, dims: Dims, values: impl Iterator<Item = f64>) -> Result<Dense, Refusal> {
    let tensor =
        Dense::from_numbers(dtype, dims, values.map(|value| Some(Number::Real(value)))).ok_or_else(not_finite)?;
    let is_finite = tensor.numbers().is_some_and(|mut numbers| numbers.all(|number| number.real().is_finite()));
    if is_finite { Ok(tensor) } else { Err(not_finite()) }
}
