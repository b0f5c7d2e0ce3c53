//! Conditions on `Slice` and `StridedSlice`.

use itertools::Itertools;

use super::operands::{Basis, Operands, TOUCHES_BATCH, Unmet, ensure, ensure_on};
use crate::engine::ir::shape::UNKNOWN;

/// As an entry of `Slice`'s size: all that is left of the axis.
const TO_THE_END: i64 = -1;

pub fn slice(op: &Operands) -> Result<(), Unmet> {
    slice_any_sizes(op)?;
    let has_unknown_size = op.dims(0)?.iter().skip(1).contains(&UNKNOWN);
    ensure_on(
        Basis::Shape(0),
        !op.has_implicit_batch || !has_unknown_size,
        "a size of its input beside the batch is not known",
    )
}

pub fn slice_any_sizes(op: &Operands) -> Result<(), Unmet> {
    let dims = op.dims(0)?;
    let takes_all_of_first_axis = if op.node.is("Slice") { plain_slice(op, dims)? } else { strided_slice(op, dims)? };
    ensure_on(
        Basis::Shape(0),
        !op.has_implicit_batch || takes_all_of_first_axis,
        "it is not certain to take the whole batch",
    )
}

/// Returns whether the slice takes all of the first axis.
fn plain_slice(op: &Operands, dims: &[i64]) -> Result<bool, Unmet> {
    let (begin, size) = (op.ints(1)?, op.ints(2)?);
    let fits = |(&dim, &begin, &size): (&i64, &i64, &i64)| {
        begin >= 0 && size >= TO_THE_END && (dim == UNKNOWN || begin.saturating_add(size.max(0)) <= dim)
    };
    let names_every_axis = begin.len() == dims.len() && size.len() == dims.len();
    let is_inside = names_every_axis && itertools::izip!(dims, &begin, &size).all(fits);
    ensure_on(Basis::Shape(0), is_inside, "it reaches outside its input")?;
    Ok(begin.first() == Some(&0) && (size[0] == TO_THE_END || size[0] == dims[0]))
}

/// Returns whether the slice takes all of the first axis.
fn strided_slice(op: &Operands, dims: &[i64]) -> Result<bool, Unmet> {
    let (begin, end, strides) = (op.ints(1)?, op.ints(2)?, op.ints(3)?);
    let mask = |key| op.node.int_attr(key).unwrap_or(0);
    ensure_on(Basis::Attribute("new_axis_mask"), mask("new_axis_mask") == 0, "it adds an axis")?;
    let are_equally_long = end.len() == begin.len() && strides.len() == begin.len();
    ensure(are_equally_long && !strides.contains(&0), "its bounds do not fit together")?;

    // An ellipsis in front takes the first axis whole, unless the entries after it name every axis.
    let starts_with_ellipsis = mask("ellipsis_mask") & 1 == 1;
    if starts_with_ellipsis && begin.len() <= dims.len() {
        return Ok(true);
    }
    let batch_entry = usize::from(starts_with_ellipsis);
    let (Some(&batch), Some(&start)) = (dims.first(), begin.get(batch_entry)) else { return Ok(true) };
    let is_set = |key| (mask(key) >> batch_entry) & 1 == 1;
    let keeps_axis = !is_set("shrink_axis_mask");
    ensure_on(Basis::Attribute("shrink_axis_mask"), !op.has_implicit_batch || keeps_axis, TOUCHES_BATCH)?;
    let starts_at_front = is_set("begin_mask") || start == 0 || (batch > 0 && start <= -batch);
    let reaches_end = is_set("end_mask") || (batch > 0 && end[batch_entry] >= batch);
    Ok(starts_at_front && reaches_end && strides[batch_entry] == 1)
}

pub fn forward_slice(op: &Operands) -> Result<(), Unmet> {
    ensure(op.node.is("Slice") || op.ints(3)?.iter().all(|&stride| stride > 0), "it runs backwards")?;
    let result_dims = op.shapes[op.id.output(0)].shape.dims().unwrap_or_default();
    ensure(!result_dims.iter().skip(1).contains(&0), "its result is empty")
}

/// TensorFlow 2 means to test the sizes beside the batch, but counts them from axis 0.
pub fn leading_sizes_known(op: &Operands) -> Result<(), Unmet> {
    let Some((_, leading)) = op.dims(0)?.split_last() else { return Ok(()) };
    ensure_on(
        Basis::Shape(0),
        !leading.contains(&UNKNOWN),
        "its batch, or another size of its input before the last, is not known",
    )
}

pub fn slice_bounds(op: &Operands) -> Result<(), Unmet> {
    let dims = op.dims(0)?;
    let ranges = if op.node.is("Slice") { plain_ranges(op)? } else { strided_ranges(op)? };
    for range in ranges {
        if op.has_implicit_batch && range.axis == 0 {
            continue;
        }
        let size = *dims.get(range.axis).ok_or(Unmet::on(Basis::Shape(0), "it slices more axes than its input has"))?;
        let (begin, end) = range.resolved(size);
        ensure_on(
            Basis::Shape(0),
            begin >= 0,
            "it counts its start from the end of an unknown size, or starts before its input",
        )?;
        // With an explicit batch, the engine works out the end on an axis of unknown size when it runs.
        let is_end_final = size != UNKNOWN || op.has_implicit_batch;
        if is_end_final && range.stride > 0 {
            ensure_on(Basis::Shape(0), end >= begin, "its end is not known to come after its start")?;
        }
    }
    Ok(())
}

/// What a slice takes of one axis, as the node spells it.
struct AxisRange {
    axis: usize,
    begin: i64,
    end: i64,
    stride: i64,
    is_begin_masked: bool,
    is_end_masked: bool,
    is_shrunk: bool,
}

impl AxisRange {
    /// The start and the end on an axis of `size`. Where the size is unknown, TF-TRT tests the numbers as they stand.
    fn resolved(&self, size: i64) -> (i64, i64) {
        if size < 0 {
            return (self.begin, self.end);
        }
        let from_front = |index: i64| if index < 0 { index + size } else { index };
        if self.is_shrunk {
            return (from_front(self.begin), from_front(self.begin).saturating_add(1));
        }
        let (first, last) = if self.stride > 0 { (0, size) } else { (size - 1, -1) };
        let clamped = |index: i64| from_front(index).clamp(first.min(last), first.max(last));
        let begin = if self.is_begin_masked { first } else { clamped(self.begin) };
        let end = if self.is_end_masked { last } else { clamped(self.end) };
        (begin, end)
    }
}

fn plain_ranges(op: &Operands) -> Result<Vec<AxisRange>, Unmet> {
    let mut ranges = Vec::new();
    for (axis, (begin, size)) in op.ints(1)?.into_iter().zip(op.ints(2)?).enumerate() {
        let is_end_masked = size == TO_THE_END;
        let end = if is_end_masked { 0 } else { begin.saturating_add(size) };
        ranges.push(AxisRange { axis, begin, end, stride: 1, is_begin_masked: false, is_end_masked, is_shrunk: false });
    }
    Ok(ranges)
}

/// The axes that an ellipsis stands for are left out, since they are taken whole.
fn strided_ranges(op: &Operands) -> Result<Vec<AxisRange>, Unmet> {
    let mut ranges = Vec::new();
    let entries = itertools::izip!(op.ints(1)?, op.ints(2)?, op.ints(3)?).collect_vec();
    let mut axis = 0;
    for (entry, &(begin, end, stride)) in entries.iter().enumerate() {
        let is_set = |mask| op.node.int_attr(mask).unwrap_or(0).unbounded_shr(entry as u32) & 1 == 1;
        if is_set("ellipsis_mask") {
            let later_entries = entries.len() - entry - 1;
            axis = op.dims(0)?.len().saturating_sub(later_entries);
        } else if !is_set("new_axis_mask") {
            ranges.push(AxisRange {
                axis,
                begin,
                end,
                stride,
                is_begin_masked: is_set("begin_mask"),
                is_end_masked: is_set("end_mask"),
                is_shrunk: is_set("shrink_axis_mask"),
            });
            axis += 1;
        }
    }
    Ok(ranges)
}
