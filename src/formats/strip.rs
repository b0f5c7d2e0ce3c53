//! Replaces the large constants of a GraphDef by seeded ones, so that it can be shared.
//!
//! This works on the encoded graph, and so reaches every function and every attribute, also those that no pass can edit.
//! Of an old tensor, the new one keeps only what a graph needs to run: whether it has negative values, their order of
//! magnitude, and for integers their range and whether they are sorted.

use fastrand::Rng;
use itertools::Itertools;

use super::fields::{function_def, function_library, graph_def};
use crate::{
    base::words,
    engine::ir::{
        Attr, AttrBuf, Constant, DType, Dense, Dims, Number, node_field, wire,
        wire::{Value, map_entry},
    },
};

/// A scalar or a vector of floats with more elements than this counts as weights.
const MAX_KEPT_FLOATS: i64 = 8;
/// Shapes, paddings and permutations are integers, and must stay.
const MAX_KEPT_OTHERS: i64 = 64;
/// Keys, patterns and the names of files are short. One long string may be a whole vocabulary.
const MAX_KEPT_STRING_BYTES: usize = 1024;
/// The attribute in which a `TRTEngineOp` holds its engine, with the weights.
const ENGINE: &[u8] = b"serialized_segment";

/// Counts the constants that it meets.
#[derive(Default)]
pub struct Stripper {
    seeded: usize,
    kept: usize,
}

impl Stripper {
    pub fn strip_graph(&mut self, graph_def: &[u8]) -> Vec<u8> {
        with_changed(graph_def, |number, content| match number {
            graph_def::NODE => Some(self.strip_node(content)),
            graph_def::LIBRARY => {
                Some(with_each(content, function_library::FUNCTION, |function| self.strip_function(function)))
            }
            _ => None,
        })
    }

    /// Whoever shares the graph must know that some of its values are real.
    pub fn summary(&self) -> String {
        format!(
            "{} replaced, and {} kept as small or uniform; names and other attributes stay too",
            words::count(self.seeded, "constant"),
            words::grouped(self.kept)
        )
    }

    fn strip_function(&mut self, function: &[u8]) -> Vec<u8> {
        with_each(function, function_def::NODE, |node| self.strip_node(node))
    }

    fn strip_node(&mut self, node: &[u8]) -> Vec<u8> {
        let name = wire::messages(node, node_field::NAME).last().unwrap_or_default();
        with_changed(node, |number, entry| {
            if number != node_field::ATTR {
                return None;
            }
            let (key, value) = map_entry(entry);
            let new_value =
                if key == ENGINE { AttrBuf::text("") } else { self.strip_constant(name, &Attr(value).constant()?)? };
            let mut field = Vec::new();
            wire::put_map_entry(&mut field, node_field::ATTR, key, new_value.as_attr().0);
            wire::messages(&field, node_field::ATTR).next().map(<[u8]>::to_vec)
        })
    }

    /// `None` for a constant that stays.
    fn strip_constant(&mut self, node_name: &[u8], old: &Constant) -> Option<AttrBuf> {
        let mut random = Rng::with_seed(crc32c::crc32c(node_name).into());
        let new = if is_small(old) || old.is_uniform() { None } else { seeded_like(old, &mut random) };
        match new {
            Some(_) => self.seeded += 1,
            None => self.kept += 1,
        }
        new
    }
}

fn with_each(message: &[u8], wanted: u32, mut change: impl FnMut(&[u8]) -> Vec<u8>) -> Vec<u8> {
    with_changed(message, |number, content| (number == wanted).then(|| change(content)))
}

/// A message in which `change` may give each nested message a new content.
fn with_changed(message: &[u8], mut change: impl FnMut(u32, &[u8]) -> Option<Vec<u8>>) -> Vec<u8> {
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

fn is_small(constant: &Constant) -> bool {
    let count = constant.shape.elements().unwrap_or_default();
    if constant.dtype.is_floating() || constant.dtype.is_complex() {
        // A kernel is weights, however few it has.
        let is_kernel = constant.shape.dims().unwrap_or_default().iter().filter(|&&size| size > 1).count() > 1;
        return count <= MAX_KEPT_FLOATS && !is_kernel;
    }
    let is_long_text = constant.dtype == DType::STRING && constant.stored_len() > MAX_KEPT_STRING_BYTES;
    count <= MAX_KEPT_OTHERS && !is_long_text
}

/// `None` if the constant's shape is not known.
fn seeded_like(old: &Constant, random: &mut Rng) -> Option<AttrBuf> {
    let dims: Dims = old.shape.dims()?.into();
    let count = old.shape.elements()?;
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

/// Indices stay in range, the keys of a table stay distinct, and the ids of segments stay sorted and as many.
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
    if old.is_sorted() {
        values.sort_unstable();
        *values.first_mut()? = least;
        *values.last_mut()? = most;
    }
    Dense::from_numbers(dtype, dims.clone(), values.into_iter().map(|value| Some(Number::Int(value))))
}
