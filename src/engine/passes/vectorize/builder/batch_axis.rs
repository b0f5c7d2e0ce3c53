//! The steps that make room for the batch axis in a node's inputs. Most rules are a few of these.

use itertools::Itertools;

use super::{Builder, declined};
use crate::engine::{
    ir::{DType, Dims, Place, shape::UNKNOWN},
    passes::{
        refusal::Refusal,
        vectorize::batched_op::{Source, Value},
    },
};

/// Where an axis of one element is in the batch. An axis that counts from the end stays.
pub fn shifted_axis(axis: i64) -> i64 {
    if axis >= 0 { axis.saturating_add(1) } else { axis }
}

/// Axes and sizes must be `int32` or `int64`, as the constants that a rule adds are.
fn index_dtype(value: &Value) -> Result<DType, Refusal> {
    if !value.dtype.is_index() {
        return Err(declined(format!("it counts in {}", value.dtype)));
    }
    Ok(value.dtype)
}

impl Builder<'_> {
    /// Makes an input stacked, and returns it. A shared input is repeated for each element.
    pub fn stack(&mut self, index: usize) -> Result<Value, Refusal> {
        let input = self.input(index)?;
        if input.is_stacked() {
            return Ok(input);
        }
        let is_quantized = input.dtype.name().starts_with('q');
        if matches!(input.dtype, DType::VARIANT | DType::RESOURCE) || is_quantized {
            return Err(declined(format!("its {} input cannot be repeated for each element", input.dtype)));
        }
        self.explain("a shared input is repeated for each element");
        let dims = self.dims_from(&input, 0);
        let sizes = self.prepend_batch_size(&dims)?;
        let like = Value { shape: input.shape.stacked(UNKNOWN), place: Place::STACKED, ..input.clone() };
        self.inputs[index] = self.add("repeated", "BroadcastTo", &[&input, &sizes], Vec::new(), like);
        self.input(index)
    }

    /// [`Self::stack`] for the first `count` inputs, or for all if there are fewer.
    pub fn stack_first(&mut self, count: usize) -> Result<(), Refusal> {
        for index in 0..count.min(self.inputs.len()) {
            self.stack(index)?;
        }
        Ok(())
    }

    /// Gives a stacked input axes of size 1 after the batch axis, until one element of it has this rank.
    pub fn align(&mut self, index: usize, rank: usize) -> Result<(), Refusal> {
        let mut value = self.input(index)?;
        let own_rank = self.element_rank(index)?;
        if !value.is_stacked() || own_rank >= rank {
            return Ok(());
        }
        self.explain("an input of lower rank gets axes of size 1, so that batch axis meets batch axis");
        if own_rank == 0 {
            let dims = [&[UNKNOWN][..], &vec![1; rank]].concat();
            let sizes = self.vector("shape", DType::INT32, &dims);
            value = self.reshape("aligned", &value, &sizes, dims.as_slice().into(), Place::STACKED);
        } else {
            for _ in own_rank..rank {
                let axis = self.scalar("axis", DType::INT32, 1);
                let like = Value { shape: value.element_shape().stacked(1).stacked(UNKNOWN), ..value.clone() };
                value = self.add("aligned", "ExpandDims", &[&value, &axis], Vec::new(), like);
            }
        }
        self.inputs[index] = value;
        Ok(())
    }

    /// Applies [`shifted_axis`] to an input that holds axes.
    pub fn shift_axes(&mut self, index: usize) -> Result<(), Refusal> {
        let axes = self.require_shared(index)?;
        let dtype = index_dtype(&axes)?;
        match (&axes.integers, axes.shape.dims()) {
            (Some(old), _) if old.is_empty() => self.explain("it names no axis"),
            (Some(old), _) if old.iter().all(|&axis| axis < 0) => {
                self.explain("its axis counts from the end, and stays");
            }
            (Some(old), Some(dims)) => {
                let new: Dims = old.iter().copied().map(shifted_axis).collect();
                let noun = if old.len() == 1 { "axis" } else { "axes" };
                self.explain(format!(
                    "it acts on {noun} {} in place of {}",
                    new.iter().join(", "),
                    old.iter().join(", ")
                ));
                self.inputs[index] = self.constant("axis", dtype, dims, &new);
            }
            _ => {
                self.explain("its axis is moved past the batch axis at run time");
                let counts_from_front = self.binary("from_front", "GreaterEqual", &axes, 0, DType::BOOL);
                let step = self.cast(&counts_from_front, dtype);
                self.inputs[index] = self.add("axis", "AddV2", &[&axes, &step], Vec::new(), axes.clone());
            }
        }
        Ok(())
    }

    /// Puts the entry for the batch axis in front of `rest`: one number before a vector, or a row before a table.
    pub fn prepend(&mut self, suffix: &'static str, entry: &[i64], rest: &Value) -> Result<Value, Refusal> {
        let dtype = index_dtype(rest)?;
        let dims_for = |entries: usize| match entry.len() {
            1 => vec![entries as i64],
            width => vec![entries as i64, width as i64],
        };
        if let Some(integers) = &rest.integers {
            let dims = dims_for(integers.len() / entry.len() + 1);
            return Ok(self.constant(suffix, dtype, &dims, &[entry, integers].concat()));
        }
        let first = self.constant("first", dtype, &dims_for(1), entry);
        Ok(self.concat(suffix, &first, rest))
    }

    /// `[n] + sizes`, for a batch of `n` elements.
    pub fn prepend_batch_size(&mut self, sizes: &Value) -> Result<Value, Refusal> {
        let batch_size = Value::new(Source::BatchSize, DType::INT32, [1].into(), Place::Whole);
        let batch_size = self.cast(&batch_size, index_dtype(sizes)?);
        Ok(self.concat("shape", &batch_size, sizes))
    }
}
