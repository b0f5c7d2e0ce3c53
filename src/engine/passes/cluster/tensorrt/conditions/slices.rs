//! Conditions on `Slice` and `StridedSlice`.

use itertools::Itertools;

use crate::engine::{
    ir::shape::UNKNOWN,
    passes::cluster::tensorrt::operands::{Objection, Operands, TOUCHES_BATCH, ensure},
};

pub fn slice(op: &Operands) -> Result<(), Objection> {
    slice_any_sizes(op)?;
    let is_open = op.dims(0)?.iter().skip(1).contains(&UNKNOWN);
    ensure(!op.has_implicit_batch || !is_open, "a size of its input beside the batch is not known")
}

pub fn slice_any_sizes(op: &Operands) -> Result<(), Objection> {
    let dims = op.dims(0)?;
    let takes_all_of_first_axis = if op.node.is("Slice") { plain_slice(op, dims)? } else { strided_slice(op, dims)? };
    ensure(!op.has_implicit_batch || takes_all_of_first_axis, "it is not certain to take the whole batch")
}

/// Returns whether it takes all of the first axis.
fn plain_slice(op: &Operands, dims: &[i64]) -> Result<bool, Objection> {
    let (begin, size) = (op.ints(1)?, op.ints(2)?);
    let fits = |(&dim, &begin, &size): (&i64, &i64, &i64)| {
        begin >= 0 && size >= -1 && (dim == UNKNOWN || begin.saturating_add(size.max(0)) <= dim)
    };
    let is_inside = [begin.len(), size.len()] == [dims.len(); 2] && itertools::izip!(dims, &begin, &size).all(fits);
    ensure(is_inside, "it reaches outside its input")?;
    Ok(begin.first() == Some(&0) && [-1, dims[0]].contains(&size[0]))
}

/// Returns whether it takes all of the first axis.
fn strided_slice(op: &Operands, dims: &[i64]) -> Result<bool, Objection> {
    let (begin, end, strides) = (op.ints(1)?, op.ints(2)?, op.ints(3)?);
    let mask = |key| op.node.int_attr(key).unwrap_or(0);
    ensure(mask("new_axis_mask") == 0, "it adds an axis")?;
    ensure([end.len(), strides.len()] == [begin.len(); 2] && !strides.contains(&0), "its bounds do not fit together")?;
    // An ellipsis in front stands for the first axis, unless the rest name every axis.
    let entry = usize::from(mask("ellipsis_mask") & 1 == 1);
    let (Some(&batch), Some(&begin)) =
        (dims.first(), begin.get(entry).filter(|_| entry == 0 || begin.len() > dims.len()))
    else {
        return Ok(true);
    };
    let is_set = |key| mask(key) >> entry & 1 == 1;
    let starts = is_set("begin_mask") || begin == 0 || batch > 0 && begin <= -batch;
    let ends = is_set("end_mask") || batch > 0 && end[entry] >= batch;
    ensure(!op.has_implicit_batch || !is_set("shrink_axis_mask"), TOUCHES_BATCH)?;
    Ok(starts && ends && strides[entry] == 1)
}

pub fn forward_slice(op: &Operands) -> Result<(), Objection> {
    ensure(op.node.is("Slice") || op.ints(3)?.iter().all(|&stride| stride > 0), "it runs backwards")?;
    ensure(
        !op.shapes[op.id.output(0)].shape.dims().is_some_and(|dims| dims.iter().skip(1).contains(&0)),
        "its result is empty",
    )
}

/// TensorFlow 2 means to test the sizes beside the batch, but counts them from axis 0.
pub fn leading_sizes_known(op: &Operands) -> Result<(), Objection> {
    let Some((_, leading)) = op.dims(0)?.split_last() else { return Ok(()) };
    ensure(!leading.contains(&UNKNOWN), "its batch, or another size of its input before the last, is not known")
}

pub fn slice_bounds(op: &Operands) -> Result<(), Objection> {
    let dims = op.dims(0)?;
    for range in ranges(op)? {
        if op.has_implicit_batch && range.axis == 0 {
            continue;
        }
        let size = *dims.get(range.axis).ok_or("it slices more axes than its input has")?;
        let (begin, end) = range.resolved(size);
        ensure(begin >= 0, "it counts its start from the end of an unknown size, or starts before its input")?;
        // With an explicit batch, the engine works out the end on an axis of unknown size when it runs.
        let is_end_final = size != UNKNOWN || op.has_implicit_batch;
        if is_end_final && range.stride > 0 {
            ensure(end >= begin, "its end is not known to come after its start")?;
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
    /// The start and the end on an axis of `size`. Where that is unknown, TF-TRT tests the numbers as they stand.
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

/// The axes that an ellipsis stands for are left out: they are taken whole.
fn ranges(op: &Operands) -> Result<Vec<AxisRange>, Objection> {
    let mut ranges = Vec::new();
    if op.node.is("Slice") {
        for (axis, (begin, size)) in op.ints(1)?.into_iter().zip(op.ints(2)?).enumerate() {
            let is_end_masked = size == -1;
            let end = if is_end_masked { 0 } else { begin.saturating_add(size) };
            ranges.push(AxisRange {
                axis,
                begin,
                end,
                stride: 1,
                is_begin_masked: false,
                is_end_masked,
                is_shrunk: false,
            });
        }
        return Ok(ranges);
    }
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
