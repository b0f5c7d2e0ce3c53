//! What a miss costs each time that the model runs, and the misses in the order of that cost.

use std::cmp::Reverse;

use super::link::Link;
use crate::{
    base::words,
    engine::{
        driver::{Run, times::Times},
        infer::Size,
        trace::{Code, Remark},
    },
};

/// The remarks that share a code, as indices into the trace's remarks.
pub type RemarkGroup = (&'static Code, Vec<usize>);

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// What a transpose copies, or what crosses a cut.
    bytes: Size,
    /// The measured time, and its share of the run.
    time: Option<(f64, f64)>,
    /// For a node outside the clusters: how many bytes fewer would cross their borders if its op were supported.
    blocking: u64,
}

impl Cost {
    /// `remarks` are indices into the trace's.
    pub fn of(run: &Run, times: Option<&Times>, remarks: &[usize]) -> Self {
        let remarks = remarks.iter().map(|&index| &run.trace.remarks[index]);
        let time =
            times.and_then(|times| times.of_remarks(remarks.clone()).map(|micros| (micros, times.share(micros))));
        Self {
            bytes: remarks.clone().filter_map(|remark| bytes_moved(run, remark)).sum(),
            time,
            blocking: remarks.map(|remark| blocking(run, remark)).max().unwrap_or(0),
        }
    }

    /// A measured time counts before any estimate.
    fn costliest_first(self) -> Reverse<(u64, u64, u64)> {
        let nanos = self.time.map_or(0.0, |(micros, _)| micros * 1e3);
        Reverse((nanos as u64, self.blocking, self.bytes.bytes))
    }

    /// `9% of the time`, or else `48 KiB`. `None` if neither is known.
    pub fn figure(self) -> Option<String> {
        match self.time {
            Some((_, share)) => Some(format!("{} of the time", words::percent(share))),
            None if self.bytes.exact && self.bytes.bytes > 0 => Some(self.bytes.to_string()),
            None => None,
        }
    }
}

/// The groups of remarks that are not routine, and the cost of each.
pub fn notable_by_cost(run: &Run, times: Option<&Times>) -> (Vec<RemarkGroup>, Vec<Cost>) {
    let mut groups = Vec::new();
    for (code, mut remarks) in run.trace.notable_remarks() {
        remarks.sort_by_cached_key(|&remark| Cost::of(run, times, &[remark]).costliest_first());
        let total = Cost::of(run, times, &remarks);
        groups.push(((code, remarks), total));
    }
    groups.sort_by_key(|((code, _), total)| (code.weight, total.costliest_first()));
    groups.into_iter().unzip()
}

fn bytes_moved(run: &Run, remark: &Remark) -> Option<Size> {
    let graph = &run.cursor.graph;
    let tensor = match remark.cut() {
        Some(cut) => Link::across(graph, cut).from,
        None => remark.subject.node().filter(|&id| graph[id].is("Transpose"))?.output(0),
    };
    if tensor.is_control() {
        return None;
    }
    Some(run.cursor.shapes[tensor].size())
}

fn blocking(run: &Run, remark: &Remark) -> u64 {
    let findings = run.trace.passes.iter().rev().find_map(|record| record.findings.as_ref());
    let (Some(findings), Some(id), None) = (findings, remark.subject.node(), remark.cut()) else { return 0 };
    let blocker = findings.blockers.iter().find(|blocker| blocker.op == run.cursor.graph[id].op.name());
    blocker.map_or(0, |blocker| findings.coverage.crossing.bytes.saturating_sub(blocker.coverage.crossing.bytes))
}
