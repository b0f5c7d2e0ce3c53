//! Slices.

use super::fold;
use crate::engine::{
    infer::{Site, View, site::MAX_FOLDED},
    ir::{Dims, Node, shape, shape::UNKNOWN},
};

/// The positions taken along one axis.
#[derive(Clone, Copy)]
pub struct Run {
    pub start: Option<i64>,
    pub step: i64,
    pub length: i64,
}

impl Run {
    const UNKNOWN: Self = Self { start: None, step: 1, length: UNKNOWN };

    fn whole(length: i64) -> Self {
        Self { start: Some(0), step: 1, length }
    }

    /// Python's slicing, where a bound of `None` is left out and one of `Some(None)` is unknown.
    fn between(size: i64, begin: Option<Option<i64>>, end: Option<Option<i64>>, step: Option<i64>) -> Option<Self> {
        let step = step.filter(|&step| step != 0 && size != UNKNOWN)?;
        let (lowest, highest) = if step > 0 { (0, size) } else { (-1, size - 1) };
        let (first, last) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
        let place = |bound: Option<Option<i64>>, default: i64| match bound {
            None => Some(default),
            Some(at) => at.map(|at| if at < 0 { at + size } else { at }.clamp(lowest, highest)),
        };
        let start = place(begin, first)?;
        let span = ((place(end, last)? - start) * step.signum()).max(0);
        Some(Self { start: Some(start), step, length: (span as u64).div_ceil(step.unsigned_abs()) as i64 })
    }
}

fn fold_runs(site: &Site, runs: &[Run]) -> Option<()> {
    let value = site.value(0)?;
    let lengths: Dims = runs.iter().map(|run| run.length).collect();
    (1..=MAX_FOLDED).contains(&shape::product(&lengths)).then_some(())?;
    let positions = |run: &Run| (0..run.length).map(|at| run.start?.checked_add(at.checked_mul(run.step)?)).collect();
    site.set_value(0, fold::pick(value, site.dims(0)?, runs.iter().map(positions).collect::<Option<_>>()?))
}

pub fn reverse(site: &Site) -> Option<()> {
    site.alias(0, 0)?;
    let dims = site.dims(0)?;
    let mut runs: Vec<_> = dims.iter().map(|&size| Run::whole(size)).collect();
    for axis in site.ints(1)? {
        let run = &mut runs[site.axis(axis, dims.len())?];
        *run = Run { start: Some(run.length - 1), step: -1, ..*run };
    }
    fold_runs(site, &runs)
}

pub fn slice(site: &Site) -> Option<()> {
    let rank = site.axes_in(2).or(site.axes_in(1)).or(site.shape(0).rank())?;
    let (begins, sizes) = (site.partial_ints(1).unwrap_or_default(), site.partial_ints(2).unwrap_or_default());
    let run = |(axis, size): (usize, i64)| {
        let start = begins.get(axis).copied().flatten().filter(|&start| start >= 0);
        let length = match sizes.get(axis).copied().flatten() {
            Some(-1) => start.filter(|_| size != UNKNOWN).map(|start| size - start),
            length => length,
        };
        Run { start, step: 1, length: length.unwrap_or(UNKNOWN).max(UNKNOWN) }
    };
    let runs: Vec<_> = site.with_rank(0, rank)?.into_iter().enumerate().map(run).collect();
    site.set(0, runs.iter().map(|run| run.length).collect::<Dims>())?;
    fold_runs(site, &runs)
}

pub fn strided_slice(site: &Site) -> Option<()> {
    // TensorFlow's rule gives up even the rank without the strides, and Grappler folds none.
    let dims =
        site.dims(0).filter(|_| site.view() == View::Declared || site.fact(3).is_some_and(|fact| fact.is_literal))?;
    let entries = (1..4).find_map(|index| site.axes_in(index)).filter(|&entries| entries < 63)?;
    let [begins, ends, steps] = [1, 2, 3].map(|index| site.partial_ints(index).unwrap_or_default());
    let Some((runs, output)) = strided_runs(site.node, dims, entries, [&begins, &ends, &steps]) else {
        return site.conflict(format!("{} has too few axes for its {entries} bounds", site.shape(0)));
    };
    site.set(0, output)?;
    fold_runs(site, &runs)
}

/// What a `StridedSlice` takes along each axis of its input, and the dims of its output.
pub fn strided_runs(
    node: &Node,
    dims: &[i64],
    entries: usize,
    [begins, ends, steps]: [&[Option<i64>]; 3],
) -> Option<(Vec<Run>, Dims)> {
    let [open_begin, open_end, ellipsis, new_axis, shrink] =
        ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"]
            .map(|key| node.int_attr(key).unwrap_or(0));
    let has = |mask: i64, entry: usize| entry < 63 && mask >> entry & 1 == 1;
    let indexed = (0..entries).filter(|&entry| !has(ellipsis | new_axis, entry)).count();
    let skipped = dims.len().checked_sub(indexed)?;

    let mut sizes = dims.iter().copied();
    let (mut runs, mut output) = (Vec::new(), Dims::new());
    // Without an ellipsis, the axes that no entry names come last.
    for entry in 0..=entries {
        let at = |bounds: &[Option<i64>]| bounds.get(entry).copied().flatten();
        if entry == entries || has(ellipsis, entry) {
            for size in sizes.by_ref().take(skipped) {
                runs.push(Run::whole(size));
                output.push(size);
            }
        } else if has(new_axis, entry) {
            output.push(1);
        } else if has(shrink, entry) {
            let size = sizes.next()?;
            runs.push(Run {
                start: at(begins).map(|at| if at < 0 { at + size.max(0) } else { at }),
                step: 1,
                length: 1,
            });
        } else {
            let bound = |mask, bounds| (!has(mask, entry)).then(|| at(bounds));
            let run = Run::between(sizes.next()?, bound(open_begin, begins), bound(open_end, ends), at(steps));
            runs.push(run.unwrap_or(Run::UNKNOWN));
            output.push(run.map_or(UNKNOWN, |run| run.length));
        }
    }
    Some((runs, output))
}
