//! The record of a run. Stepping, diffs, node history and reports all come from it.

mod clustering;
pub use self::clustering::{Cluster, ClusterState, Clustering};
mod code;
mod colocation;
mod cursor;
mod findings;
mod halt;
mod named_step;
pub use self::named_step::{NamedStep, StepError, StepKind};
mod history;
mod info;
mod membership;
mod origin;
mod patch;
mod path;
mod questions;
mod recorder;
mod regions;
mod remark;

use std::ops::Range;

use itertools::Itertools;

pub use self::{
    code::{Code, Weight, codes},
    cursor::Cursor,
    findings::{Blocker, Coverage, Findings, Rejection},
    halt::Halt,
    history::{Event, describe, events, history, mentions, successors},
    info::{Domain, PassInfo, PhaseInfo, Stage},
    membership::{Mark, Membership},
    origin::Origin,
    patch::{Change, Counts, Edit, Patch, Swap},
    path::{Path, Stop},
    questions::Question,
    recorder::Recorder,
    regions::Regions,
    remark::{Edge, Evidence, Fix, Hint, Outcome, Remark, Subject},
};
use super::{
    infer::{Size, State, cost},
    ir::{BodyId, BodyKind, Graph, NodeId, Outlined, Roles},
};

/// A place where the user can stand: the original, then each rewrite. A phase without rewrites has one too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Step(pub usize);

impl Step {
    pub const ORIGINAL: Self = Self(0);
}

#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub passes: Vec<PassRecord>,
    pub phases: Vec<Phase>,
    pub rewrites: Vec<Rewrite>,
    pub remarks: Vec<Remark>,
    edits: Vec<Edit>,
    /// New nodes, each with a node that it was made from. Sorted once the run has ended.
    sources: Vec<(NodeId, NodeId)>,
    pub original: Tally,
}

#[derive(Clone, Debug)]
pub struct PassRecord {
    pub pass: &'static PassInfo,
    pub phases: Range<usize>,
    /// The outcome in a word or two.
    pub summary: String,
    /// Of a pass that clusters.
    pub findings: Option<Findings>,
    /// Of a pass that divides the graph between two layouts.
    pub regions: Option<Regions>,
    /// Of a plugin, also if it failed.
    pub questions: Vec<Question>,
    pub is_switched_off: bool,
}

#[derive(Clone, Debug)]
pub struct Phase {
    pub pass: &'static PassInfo,
    pub info: PhaseInfo,
    /// What to say if there are no rewrites.
    pub idle_note: String,
    pub rewrites: Range<usize>,
    pub remarks: Range<usize>,
    pub first_step: Step,
    /// The graph after the phase.
    pub tally: Tally,
}

impl Phase {
    pub fn last_step(&self) -> Step {
        Step(self.first_step.0 + self.rewrites.len().saturating_sub(1))
    }

    /// Where the graph is as this phase found it.
    pub fn step_before(&self) -> Step {
        Step(self.first_step.0 - 1)
    }

    /// Whether stepping passes over it, as over a dump that repeats the one before.
    pub fn is_skipped(&self) -> bool {
        self.pass.skips_idle_phases && self.rewrites.is_empty()
    }

    /// `layout/cancel-pairs`
    pub fn path(&self) -> String {
        format!("{}/{}", self.pass.name, self.info.name)
    }
}

#[derive(Clone, Debug)]
pub struct Rewrite {
    edits: Range<usize>,
    /// The indices of the ids that it has given out.
    new_ids: Range<usize>,
    pub remark: usize,
}

/// The size of a graph, and what its `Transpose` nodes move in one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub nodes: usize,
    pub transposes: usize,
    /// Those of them that copy anything.
    pub copying: usize,
    pub transposed: Size,
}

impl Tally {
    pub fn of(state: &State, roles: &Roles) -> Self {
        let all = cost::transposes(state, roles);
        let sizes = all.iter().filter(|(_, copies)| *copies).map(|(id, _)| state.shapes[id.output(0)].size());
        Self {
            nodes: state.graph.node_count(),
            transposes: all.len(),
            copying: sizes.clone().count(),
            transposed: sizes.sum(),
        }
    }
}

impl Trace {
    pub fn last_step(&self) -> Step {
        self.phases.last().map_or(Step::ORIGINAL, Phase::last_step)
    }

    /// The index of the phase that `step` is in; `None` for the original.
    pub fn phase_index_at(&self, step: Step) -> Option<usize> {
        self.phases.partition_point(|phase| phase.first_step <= step).checked_sub(1)
    }

    pub fn phase_at(&self, step: Step) -> Option<&Phase> {
        self.phase_index_at(step).map(|index| &self.phases[index])
    }

    /// The pass that `step` is in.
    pub fn pass_index_at(&self, step: Step) -> Option<usize> {
        let phase = self.phase_index_at(step)?;
        self.passes.iter().position(|record| record.phases.contains(&phase))
    }

    pub fn rewrites_of(&self, pass: &PassRecord) -> Range<usize> {
        let phases = &self.phases[pass.phases.clone()];
        phases.first().zip(phases.last()).map_or(0..0, |(first, last)| first.rewrites.start..last.rewrites.end)
    }

    /// Whether a pass has nothing to do with this model: it is for images, and leaves a tf.data pipeline as it is.
    pub fn is_irrelevant(&self, record: &PassRecord) -> bool {
        if record.pass.domain != Domain::Images || record.is_switched_off || !self.rewrites_of(record).is_empty() {
            return false;
        }
        let has_found_pipeline = |other: &PassRecord| {
            let has_rewritten = !self.rewrites_of(other).is_empty();
            has_rewritten || self.original.transposes == 0 && !other.phases.is_empty()
        };
        self.passes.iter().filter(|other| other.pass.domain == Domain::Pipelines).any(has_found_pipeline)
    }

    /// Whether a pass has put the nodes of some function in the place of a call.
    pub fn inlines(&self, record: &PassRecord) -> bool {
        self.edits(self.rewrites_of(record)).iter().any(|edit| matches!(edit, Edit::Inlined(_)))
    }

    /// For a vectorized function: the step at which it is still wrapped whole, and that at which its pass has ended.
    pub fn lifting_steps(&self, graph: &Graph, body: BodyId) -> Option<(Step, Step)> {
        if graph.body(body).kind != BodyKind::Vectorized {
            return None;
        }
        let adds_to_body = |edit: &Edit| matches!(*edit, Edit::Add(id) if graph.body_of(id) == Some(body));
        let wrapping = self.phases.iter().find(|phase| self.edits(phase.rewrites.clone()).iter().any(adds_to_body))?;
        let record = &self.passes[self.pass_index_at(wrapping.first_step)?];
        Some((wrapping.last_step(), self.last_step_of(record)))
    }

    pub fn last_step_of(&self, pass: &PassRecord) -> Step {
        self.phases[..pass.phases.end].last().map_or(Step::ORIGINAL, Phase::last_step)
    }

    /// How many rewrites are in force at `step`.
    pub fn applied_at(&self, step: Step) -> usize {
        let Some(phase) = self.phase_at(step) else { return 0 };
        phase.rewrites.end.min(phase.rewrites.start + step.0 - phase.first_step.0 + 1)
    }

    /// The rewrites that a phase has made by `until`.
    pub fn rewrites_made(&self, phase: &Phase, until: Step) -> Range<usize> {
        phase.rewrites.start..self.applied_at(until).clamp(phase.rewrites.start, phase.rewrites.end)
    }

    pub fn reason_for(&self, rewrite: usize) -> &Remark {
        &self.remarks[self.rewrites[rewrite].remark]
    }

    /// The rewrite that `step` makes, if it makes one.
    pub fn rewrite_at(&self, step: Step) -> Option<usize> {
        (!self.phase_at(step)?.rewrites.is_empty()).then(|| self.applied_at(step) - 1)
    }

    pub fn step_of_rewrite(&self, rewrite: usize) -> Step {
        let phase = &self.phases[self.phases.partition_point(|phase| phase.rewrites.end <= rewrite)];
        Step(phase.first_step.0 + rewrite - phase.rewrites.start)
    }

    /// The step of the rewrite that a remark goes with or follows, else the first of its phase.
    pub fn step_of_remark(&self, remark: usize) -> Step {
        let phase = &self.phases[self.phases.partition_point(|phase| phase.remarks.end <= remark)];
        let made = self.rewrites[phase.rewrites.clone()].partition_point(|rewrite| rewrite.remark <= remark);
        Step(phase.first_step.0 + made.saturating_sub(1))
    }

    pub fn edits(&self, rewrites: Range<usize>) -> &[Edit] {
        let rewrites = &self.rewrites[rewrites];
        rewrites
            .first()
            .zip(rewrites.last())
            .map_or(&[], |(first, last)| &self.edits[first.edits.start..last.edits.end])
    }

    /// The end of the phase that answers to the one that `step` is in, in another run of the same model. A pass that runs
    /// twice is told by its turn. Where this run lacks the phase, it is the end of its pass, or else of the run.
    pub fn step_like(&self, other: &Trace, step: Step) -> Step {
        let Some((index, phase)) = other.pass_index_at(step).zip(other.phase_at(step)) else { return Step::ORIGINAL };
        let turn = other.passes[..index].iter().filter(|record| record.pass == phase.pass).count();
        let Some(record) = self.passes.iter().filter(|record| record.pass == phase.pass).take(turn + 1).last() else {
            return self.last_step();
        };
        let same = self.phases[record.phases.clone()].iter().find(|own| own.info.name == phase.info.name);
        same.map_or(self.last_step_of(record), Phase::last_step)
    }

    /// The functions that a phase has made by `until`.
    pub fn functions_made(&self, phase: &Phase, until: Step) -> impl Iterator<Item = &Outlined> {
        self.edits(self.rewrites_made(phase, until))
            .iter()
            .filter_map(|edit| if let Edit::AddFunction(function) = edit { Some(&**function) } else { None })
    }

    /// What a pass found, if it has ended by `until`.
    pub fn findings_by<'a>(&self, pass: &'a PassRecord, until: Step) -> Option<&'a Findings> {
        pass.findings.as_ref().filter(|_| self.last_step_of(pass) <= until)
    }

    /// What a phase says of no node in particular, beside the reasons for its rewrites.
    pub fn remarks_on_whole_graph(&self, phase: &Phase) -> impl Iterator<Item = &Remark> {
        let is_a_reason = |index: &usize| self.rewrites.binary_search_by_key(index, |rewrite| rewrite.remark).is_ok();
        let general = phase.remarks.clone().filter(|&index| self.remarks[index].is_on_whole_graph());
        general.filter(move |index| !is_a_reason(index)).map(|index| &self.remarks[index])
    }

    /// The reasons why a pass left the whole graph, or the rest of it, alone, as indices of remarks.
    pub fn whole_graph_misses(&self) -> impl Iterator<Item = usize> {
        self.remarks.iter().positions(|remark| remark.is_missed() && remark.is_on_whole_graph())
    }

    /// The remarks that cost something or warn, grouped by code: warnings first, then the largest groups.
    pub fn notable_remarks(&self) -> Vec<(&'static Code, Vec<usize>)> {
        let notable = self.remarks.iter().enumerate().filter(|(_, remark)| remark.code.weight != Weight::Routine);
        let groups = notable.map(|(index, remark)| (remark.code.id, index)).into_group_map().into_values();
        let groups = groups.map(|members| (self.remarks[members[0]].code, members));
        groups.sorted_by_key(|(code, members)| (code.weight, std::cmp::Reverse(members.len()), code.id)).collect()
    }
}
