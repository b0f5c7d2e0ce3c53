//! What a run comes to, in the few figures by which two runs are compared.

use std::{borrow::Cow, fmt};

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    places::{self, Place},
    sizes::{Amount, Sizes},
    walls::is_models_own_op,
};
use crate::{
    base::words,
    engine::{
        driver::{Run, times::Times},
        infer::{Size, calls, calls::calls_of, cost, cost::Activity},
        ir::{Model, NodeId},
        trace::{Cursor, Domain, Weight},
    },
};

/// A gain below this share of the cost is not worth a line.
const LEAST_GAIN: f64 = 0.01;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    pub has_backend: bool,
    pub clusters: usize,
    pub recompiling: usize,
    /// The model's own ops that run, and are in no cluster.
    pub loose_ops: usize,
    pub crossing: Size,
    /// As the report's totals count it.
    pub transposed: Size,
    /// The same, to show.
    pub moved: Amount,
    /// The maps, and the nodes in them, that still run once for each element.
    pub per_element: usize,
    /// With a profile: what the transposes take and, if there is a backend, the ops outside its clusters.
    pub micros: Option<f64>,
}

/// The figures, and the costliest places.
pub fn with_places(model: &Model, run: &Run) -> (Figures, Vec<Place>) {
    let times = Times::all(model, run).into_iter().next();
    let mut figures = Figures::counted(run, times.as_ref());
    if figures.transposed.bytes == 0 && figures.clusters == 0 {
        return (figures, Vec::new());
    }
    let unclustered = before_clustering(run);
    let sizes = Sizes::new(model, run, &unclustered);
    figures.moved = moved(run, &unclustered, &sizes, figures.transposed);
    (figures, places::costliest(model, run, &unclustered, &sizes, times.as_ref()))
}

/// The graph with all its nodes still in it.
fn before_clustering(run: &Run) -> Cow<'_, Cursor> {
    let Some(first) = run.trace.phases.iter().find(|phase| phase.pass.makes_clusters()) else {
        return Cow::Borrowed(&run.cursor);
    };
    let mut cursor = run.cursor.clone();
    cursor.seek(&run.trace, first.step_before());
    Cow::Owned(cursor)
}

fn copying_transposes(run: &Run, at: &Cursor) -> impl Iterator<Item = NodeId> + use<> {
    cost::transposes(at, &run.roles).into_iter().filter(|&(_, copies)| copies).map(|(id, _)| id)
}

/// The bytes that the transposes copy, per example if only the batch is unknown. `run` must be at its last step.
pub fn bytes_moved(model: &Model, run: &Run) -> Amount {
    let transposed = total_transposed(run);
    if transposed.exact {
        return Amount { size: transposed, is_per_example: false };
    }
    let unclustered = before_clustering(run);
    moved(run, &unclustered, &Sizes::new(model, run, &unclustered), transposed)
}

fn total_transposed(run: &Run) -> Size {
    run.trace.phases.last().map_or(run.trace.original, |phase| phase.tally).transposed
}

fn moved(run: &Run, unclustered: &Cursor, sizes: &Sizes, transposed: Size) -> Amount {
    if transposed.exact {
        return Amount { size: transposed, is_per_example: false };
    }
    copying_transposes(run, unclustered).map(|id| sizes.of(id.output(0))).sum()
}

/// The model's own ops that the fetches need, in functions too, and that no cluster holds.
pub fn loose_ops(run: &Run) -> Vec<NodeId> {
    let graph = &run.cursor.graph;
    let clustering = run.clustering();
    let mut activity = Activity::new(graph, &run.roles);
    let mut waiting = calls::fetched(graph, &run.roles).collect_vec();
    let mut entered = HashSet::default();
    let mut loose = Vec::new();
    while let Some(id) = waiting.pop() {
        if clustering.holding(id).is_some() || clustering.replaced_by(id).is_some() {
            continue;
        }
        let calls = calls_of(&graph[id]);
        for body in calls.iter().filter_map(|call| call.body(graph)) {
            if entered.insert(body) {
                waiting.extend(graph.ids_in(Some(body)));
            }
        }
        let is_own_op =
            calls.iter().all(|call| call.body(graph).is_none()) && is_models_own_op(run, id) && run.is_of_network(id);
        if is_own_op && activity.is_needed(id) && !activity.is_constant(id) {
            loose.push(id);
        }
    }
    loose.sort();
    loose
}

impl Figures {
    /// `run` must be at its last step.
    pub fn of(model: &Model, run: &Run) -> Self {
        Self { moved: bytes_moved(model, run), ..Self::counted(run, Times::all(model, run).first()) }
    }

    /// With `moved` as the totals have it, which takes no inference.
    fn counted(run: &Run, times: Option<&Times>) -> Self {
        let trace = &run.trace;
        let transposed = total_transposed(run);
        let clusters = run.clustering().all.iter().filter(|cluster| cluster.pass.is_some());
        let has_backend = trace.passes.iter().any(|record| record.pass.makes_clusters());
        let loose = loose_ops(run);
        let of_pipelines = trace.phases.iter().filter(|phase| phase.pass.domain == Domain::Pipelines);
        let said_of_pipelines = of_pipelines.flat_map(|phase| &trace.remarks[phase.remarks.clone()]);
        Self {
            has_backend,
            clusters: clusters.clone().count(),
            recompiling: clusters.clone().filter(|cluster| cluster.caveat.is_some()).count(),
            loose_ops: loose.len(),
            crossing: clusters.map(|cluster| cluster.bytes_crossing(&run.cursor)).sum(),
            transposed,
            moved: Amount { size: transposed, is_per_example: false },
            per_element: said_of_pipelines.filter(|remark| remark.weight == Weight::Costly).count(),
            micros: times.map(|times| {
                let outside = if has_backend { times.of_all(loose).unwrap_or(0.0) } else { 0.0 };
                outside + time_of_transposes(run, times)
            }),
        }
    }

    /// What TensorFlow has to schedule.
    fn pieces(&self) -> usize {
        self.clusters + self.loose_ops
    }

    /// Whether no figure has got worse. More clusters are fine only if there were none, or as `allows_more_clusters` says.
    pub(super) fn is_no_worse_than(&self, before: &Self, allows_more_clusters: bool) -> bool {
        self.transposed.bytes <= before.transposed.bytes
            && self.pieces() <= before.pieces()
            && self.per_element <= before.per_element
            && (before.clusters == 0
                || allows_more_clusters
                || (self.clusters <= before.clusters && self.recompiling <= before.recompiling))
    }

    /// The share of the measured time that is spared, and then the sum of the shares by which the other figures fall.
    /// `None` if the gain is too small to mention.
    pub(super) fn gain_over(&self, before: &Self) -> Option<(f64, f64)> {
        let share = |before: f64, after: f64| if before > 0.0 { ((before - after) / before).max(0.0) } else { 0.0 };
        let count = |before: usize, after: usize| share(before as f64, after as f64);
        let bytes = |figures: &Self| figures.transposed.bytes as f64 + figures.crossing.bytes as f64;
        let counted = share(bytes(before), bytes(self))
            + count(before.pieces(), self.pieces())
            + count(before.recompiling, self.recompiling)
            + count(before.per_element, self.per_element);
        let timed = share(before.micros.unwrap_or(0.0), self.micros.unwrap_or(0.0));
        if counted < LEAST_GAIN { None } else { Some((timed, counted)) }
    }

    /// Only the figures that differ.
    pub fn compared_with(&self, before: &Self) -> String {
        let mut parts = Vec::new();
        let mut compare = |before: usize, after: usize, noun: &str, rest: &str| {
            if before != after {
                parts.push(format!("{} → {}{rest}", words::grouped(before), words::count(after, noun)));
            }
        };
        compare(before.clusters, self.clusters, "cluster", "");
        compare(before.loose_ops, self.loose_ops, "op", if self.has_backend { " outside" } else { "" });
        compare(before.recompiling, self.recompiling, "cluster", " recompiling");
        compare(before.per_element, self.per_element, "step", " for each element");
        if before.moved.size != self.moved.size {
            let unit = if self.moved.size.bytes == 0 { before.moved.unit() } else { self.moved.unit() };
            parts.push(format!("{} → {} transposed{unit}", before.moved.size, self.moved.size));
        }
        if parts.is_empty() && before.crossing != self.crossing {
            parts.push(format!("{} → {} crossing", before.crossing, self.crossing));
        }
        if let (Some(before), Some(after)) = (before.micros, self.micros)
            && after < before
        {
            parts.push(format!("in nodes that take {}", words::duration(before - after)));
        }
        if parts.is_empty() { "no change".to_owned() } else { parts.join(", ") }
    }
}

/// `3 clusters, 2 ops outside, 16 KiB transposed`
impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_backend {
            write!(f, "{}, {} outside, ", words::count(self.clusters, "cluster"), words::count(self.loose_ops, "op"))?;
        } else {
            write!(f, "{}, ", words::count(self.loose_ops, "op"))?;
        }
        write!(f, "{} transposed{}", self.moved.size, self.moved.unit())
    }
}

/// A transpose that the profile lacks counts at the rate of those that it has.
fn time_of_transposes(run: &Run, times: &Times) -> f64 {
    let (mut micros, mut timed_bytes, mut all_bytes) = (0.0, 0.0, 0.0);
    for id in copying_transposes(run, &run.cursor) {
        let bytes = run.cursor.shapes[id.output(0)].size().bytes as f64;
        all_bytes += bytes;
        if let Some(time) = times.of(id) {
            micros += time;
            timed_bytes += bytes;
        }
    }
    if timed_bytes > 0.0 { micros * all_bytes / timed_bytes } else { 0.0 }
}
