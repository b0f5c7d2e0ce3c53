//! Replaces the large constants of a GraphDef by seeded ones, so that it can be shared.
//!
//! This works on the encoded graph, and so reaches every function and every attribute, also those that no pass can edit.
//! Of an old tensor, the new one keeps only what a graph needs to run: whether it has negative values, their order of
//! magnitude, and for integers their range.

use fastrand::Rng;
use itertools::Itertools;

use super::fields::{function_def, function_library, graph_def};
use crate::engine::ir::{
    Attr, AttrBuf, Constant, DType, Dense, Dims, Number, node_field, wire,
    wire::{Value, map_entry},
};

/// A tensor of floats with more elements than this counts as weights.
const MAX_KEPT_FLOATS: i64 = 8;
/// Shapes, paddings and permutations are integers, and must stay.
const MAX_KEPT_OTHERS: i64 = 64;
/// The attribute in which a `TRTEngineOp` holds its engine, with the weights.
const ENGINE: &[u8] = b"serialized_segment";

pub fn without_weights(graph_def: &[u8]) -> Vec<u8> {
    with_changed(graph_def, |number, content| match number {
        graph_def::NODE => Some(strip_node(content)),
        graph_def::LIBRARY => Some(with_each(content, function_library::FUNCTION, strip_function)),
        _ => None,
    })
}

fn strip_function(function: &[u8]) -> Vec<u8> {
    with_each(function, function_def::NODE, strip_node)
}

fn with_each(message: &[u8], wanted: u32, change: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    with_changed(message, |number, content| (number == wanted).then(|| change(content)))
}

/// A message in which `change` may give each nested message a new content.
fn with_changed(message: &[u8], change: impl Fn(u32, &[u8]) -> Option<Vec<u8>>) -> Vec<u8> {
    let mut changed = Vec::new();
    for field in wire::fields(message) {
        if let Value::Bytes(content) = field.value
            && let Some(new_content) = change(field.number, content)
        {
            wire::put_bytes(&mut changed, field.number, &new_content);
        } else {
            changed.extend(field.raw);
        }
    }
    changed
}

fn strip_node(node: &[u8]) -> Vec<u8> {
    let name = wire::messages(node, node_field::NAME).last().unwrap_or_default();
    with_changed(node, |number, entry| {
        if number != node_field::ATTR {
            return None;
        }
        let (key, value) = map_entry(entry);
        let mut random = Rng::with_seed(crc32c::crc32c(name).into());
        let new_value =
            if key == ENGINE { AttrBuf::text("") } else { seeded_like(&Attr(value).constant()?, &mut random)? };
        let mut field = Vec::new();
        wire::put_map_entry(&mut field, node_field::ATTR, key, new_value.as_attr().0);
        wire::messages(&field, node_field::ATTR).next().map(<[u8]>::to_vec)
    })
}

/// `None` for a constant that stays.
fn seeded_like(old: &Constant, random: &mut Rng) -> Option<AttrBuf> {
    let dims: Dims = old.shape.dims()?.into();
    let count = old.shape.elements()?;
    let is_real_or_complex = old.dtype.is_floating() || old.dtype.is_complex();
    if count <= if is_real_or_complex { MAX_KEPT_FLOATS } else { MAX_KEPT_OTHERS } || old.is_uniform() {
        return None;
    }
    // A short list repeats its last value, for perhaps billions of elements. Such a tensor becomes all zeros.
    let is_written_out = usize::try_from(count).is_ok_and(|count| count <= old.stored_len());
    let new = match old.numbers() {
        _ if !is_written_out => None,
        Some(numbers) if old.dtype.is_floating() => seeded_floats(old.dtype, &dims, numbers, random),
        Some(numbers) => seeded_integers(old.dtype, &dims, numbers, random),
        None if old.dtype == DType::STRING => {
            let words = (0..count).map(|index| format!("word{index}")).collect_vec();
            return Some(AttrBuf::string_tensor(&dims, &words));
        }
        None => None,
    };
    Some(AttrBuf::dense_tensor(&new.unwrap_or(Dense { dtype: old.dtype, dims, bytes: Vec::new() })))
}

fn seeded_floats(dtype: DType, dims: &Dims, old: impl Iterator<Item = Number>, random: &mut Rng) -> Option<Dense> {
    let mut count = 0;
    let mut sum = 0.0;
    let mut has_negatives = false;
    for number in old {
        let value = number.real();
        count += 1;
        has_negatives |= value < 0.0;
        if value.is_finite() {
            sum += value.abs();
        }
    }
    let magnitude = (sum / count as f64).log2().floor().exp2();
    // A variance must stay positive.
    let (least, width) = if has_negatives { (-2.0, 4.0) } else { (0.5, 1.0) };
    let values = (0..count).map(|_| Some(Number::Real(magnitude * (least + width * random.f64()))));
    Dense::from_numbers(dtype, dims.clone(), values)
}

/// Indices stay in range, and the keys of a table stay distinct.
fn seeded_integers(dtype: DType, dims: &Dims, old: impl Iterator<Item = Number>, random: &mut Rng) -> Option<Dense> {
    let old: Vec<i64> = old.map(Number::int).collect::<Option<_>>()?;
    let (&least, &most) = old.iter().minmax().into_option()?;
    let mut values;
    if old.iter().all_unique() {
        values = (least..=most).take(old.len()).collect_vec();
        random.shuffle(&mut values);
    } else {
        values = old.iter().map(|_| random.i64(least..=most)).collect();
    }
    Dense::from_numbers(dtype, dims.clone(), values.into_iter().map(|value| Some(Number::Int(value))))
}
