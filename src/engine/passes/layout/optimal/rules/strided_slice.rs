//! The rule for `StridedSlice`.
//!
//! Its bounds and masks have an entry for each *index expression*, as in `x[1:3, ..., 0]`. Before they can be permuted
//! they must have one for each *axis*, as in `x[1:3, :, :, 0]`.

use std::ops::Range;

use super::candidate::Candidate;
use crate::engine::{
    ir::Permutation,
    passes::{
        layout::{
            eligibility::unsupported,
            optimal::convertible::{Argument, ArgumentKind, AxisAttrs, AxisSet, ConvertibleOp, IndexTensor},
        },
        refusal::Refusal,
    },
};

/// An input with one entry for each index expression.
struct Bound {
    index: usize,
    /// The entry for an axis that is taken whole.
    filler: i64,
}

/// `begin`, `end` and `strides`. The masks make TensorFlow ignore the fillers of the first two.
const BOUNDS: [Bound; 3] =
    [Bound { index: 1, filler: 0 }, Bound { index: 2, filler: 0 }, Bound { index: 3, filler: 1 }];

pub fn add_bounds_and_masks(candidate: Candidate, op: &mut ConvertibleOp) -> Result<(), Refusal> {
    let mask = |key| candidate.node().int_attr(key).unwrap_or(0);
    // The three bounds have the same length, so it is enough to know one.
    let lengths = BOUNDS.iter().filter_map(|bound| usize::try_from(candidate.input_shape(bound.index).dim(0)).ok());
    let Some(entry_count) = lengths.max() else {
        let refusal = unsupported("it is not known how many bounds it has");
        return Err(refusal.evidence(candidate.input_shape_evidence(BOUNDS[0].index)));
    };
    let entries = match Entries::new(op.rank, entry_count, mask("ellipsis_mask")) {
        Some(entries) if mask("new_axis_mask") == 0 => entries,
        _ => return Err(unsupported("it adds an axis").evidence(candidate.attr_evidence("new_axis_mask"))),
    };

    op.attrs = AxisAttrs::SliceMasks {
        begin: entries.axes_unbounded_by(mask("begin_mask")),
        end: entries.axes_unbounded_by(mask("end_mask")),
    };
    op.dropped_axes = entries.axes_marked_by(mask("shrink_axis_mask"));

    for bound in &BOUNDS {
        if !entries.has_ellipsis && entry_count == op.rank {
            candidate.add_argument(op, bound.index, ArgumentKind::PerAxis)?;
        } else {
            op.arguments.push(expand(candidate, &entries, bound)?);
        }
    }
    Ok(())
}

/// Gives a constant bound an entry for each axis.
fn expand(candidate: Candidate, entries: &Entries, &Bound { index, filler }: &Bound) -> Result<Argument, Refusal> {
    let given = match candidate.known_value(index) {
        Some(given) if candidate.is_index_input(index) && given.values.len() == entries.count => given,
        _ => return Err(unsupported("its bounds are computed, and leave out some axes")),
    };
    let values = (0..entries.rank).map(|axis| entries.of_axis(axis).map_or(filler, |entry| given.values[entry]));
    Ok(Argument {
        index,
        kind: ArgumentKind::PerAxis,
        value: Some(IndexTensor::vector(values.collect())),
        producer: candidate.input(index).node,
        is_expanded: true,
    })
}

/// Which entry of the bounds and masks belongs to which axis.
struct Entries {
    rank: usize,
    count: usize,
    has_ellipsis: bool,
    /// The axes that have no entry: those that the ellipsis stands for, or else those after the last entry.
    whole_axes: Range<usize>,
}

impl Entries {
    /// `None` if there are more entries than the axes can account for.
    fn new(rank: usize, count: usize, ellipsis_mask: i64) -> Option<Self> {
        // An ellipsis may stand for no axis at all, so there can be one more entry than axes.
        let ellipsis = (0..count.min(Permutation::MAX_RANK + 1)).find(|&entry| has_bit(ellipsis_mask, entry));
        let entries_for_axes = count - usize::from(ellipsis.is_some());
        let whole_count = rank.checked_sub(entries_for_axes)?;
        let first_whole = ellipsis.unwrap_or(count);
        Some(Self { rank, count, has_ellipsis: ellipsis.is_some(), whole_axes: first_whole..first_whole + whole_count })
    }

    fn of_axis(&self, axis: usize) -> Option<usize> {
        if axis < self.whole_axes.start {
            Some(axis)
        } else if axis < self.whole_axes.end {
            None
        } else {
            let after_ellipsis = self.whole_axes.start + 1;
            Some(after_ellipsis + (axis - self.whole_axes.end))
        }
    }

    /// The axes whose entry has its bit set in `mask`.
    fn axes_marked_by(&self, mask: i64) -> AxisSet {
        (0..self.rank).filter(|&axis| self.of_axis(axis).is_some_and(|entry| has_bit(mask, entry))).collect()
    }

    /// The axes for which `begin_mask` or `end_mask` switches the bound off. An axis without an entry has no bound.
    fn axes_unbounded_by(&self, mask: i64) -> AxisSet {
        (0..self.rank).filter(|&axis| self.of_axis(axis).is_none_or(|entry| has_bit(mask, entry))).collect()
    }
}

fn has_bit(mask: i64, entry: usize) -> bool {
    (mask >> entry) & 1 == 1
}
