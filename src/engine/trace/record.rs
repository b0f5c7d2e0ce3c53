//! What a trace holds: passes, phases, rewrites and remarks.

use std::ops::Range;

use super::{Cluster, Edit, Findings, PassInfo, PhaseInfo, Question, Regions, Remark, Tally, Wall};
use crate::engine::ir::NodeId;

/// A place where the user can stand: the original, then each rewrite. A phase without rewrites has one too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Step(pub usize);

impl Step {
    pub const ORIGINAL: Self = Self(0);
}

/// A whole run. The lists are flat: a pass holds a range of phases, and a phase ranges of rewrites and remarks.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// From this phase on the graph rests on an assumption, and its shapes no longer follow from its ops.
    pub first_assumed_phase: Option<usize>,
    pub passes: Vec<PassRecord>,
    pub phases: Vec<Phase>,
    pub rewrites: Vec<Rewrite>,
    pub remarks: Vec<Remark>,
    pub(super) edits: Vec<Edit>,
    /// New nodes, each with a node that it was made from. Sorted once the run has ended.
    pub(super) sources: Vec<(NodeId, NodeId)>,
    pub original: Tally,
}

#[derive(Clone, Debug)]
pub struct PassRecord {
    pub pass: &'static PassInfo,
    pub phases: Range<usize>,
    /// The outcome in a word or two.
    pub summary: String,
    /// Set by a pass that clusters.
    pub findings: Option<Findings>,
    /// Set by a pass that divides the graph between two layouts.
    pub regions: Option<Regions>,
    pub walls: Vec<Wall>,
    /// What a plugin has asked its host, also if the plugin then failed.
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
    /// Whether the phase only gets the graph ready for the next, and changes nothing that a user would call a change.
    pub is_bookkeeping: bool,
    /// The clusters after the phase, if the pass names them without making functions of them.
    pub clusters: Option<Vec<Cluster>>,
}

impl Phase {
    pub fn last_step(&self) -> Step {
        Step(self.first_step.0 + self.rewrites.len().saturating_sub(1))
    }

    /// Where the graph is as this phase found it.
    pub fn step_before(&self) -> Step {
        Step(self.first_step.0 - 1)
    }

    /// Whether stepping passes over this phase, as over a dump that repeats the one before.
    pub fn is_skipped(&self) -> bool {
        self.is_bookkeeping || (self.pass.skips_idle_phases && self.rewrites.is_empty())
    }

    /// `layout/cancel-pairs`
    pub fn path(&self) -> String {
        format!("{}/{}", self.pass.name, self.info.name)
    }
}

#[derive(Clone, Debug)]
pub struct Rewrite {
    pub(super) edits: Range<usize>,
    /// The indices of the node ids that the rewrite has allocated.
    pub(super) new_ids: Range<usize>,
    /// The index of the remark that gives its reason.
    pub remark: usize,
}

impl Trace {
    pub fn rewrites_of(&self, pass: &PassRecord) -> Range<usize> {
        let phases = &self.phases[pass.phases.clone()];
        match (phases.first(), phases.last()) {
            (Some(first), Some(last)) => first.rewrites.start..last.rewrites.end,
            _ => 0..0,
        }
    }

    pub fn edits(&self, rewrites: Range<usize>) -> &[Edit] {
        let rewrites = &self.rewrites[rewrites];
        match (rewrites.first(), rewrites.last()) {
            (Some(first), Some(last)) => &self.edits[first.edits.start..last.edits.end],
            _ => &[],
        }
    }

    pub fn edits_of(&self, rewrite: usize) -> &[Edit] {
        &self.edits[self.rewrites[rewrite].edits.clone()]
    }

    pub fn reason_for(&self, rewrite: usize) -> &Remark {
        &self.remarks[self.rewrites[rewrite].remark]
    }

    /// The rewrite whose reason is the remark with this index.
    pub(super) fn rewrite_explained_by(&self, remark: usize) -> Option<usize> {
        self.rewrites.binary_search_by_key(&remark, |rewrite| rewrite.remark).ok()
    }
}
