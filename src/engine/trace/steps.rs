//! Converts between steps and the passes, phases, rewrites and remarks of a trace.

use std::ops::Range;

use super::{PassRecord, Phase, Step, Trace};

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

    /// The rewrite that `step` makes, if it makes one.
    pub fn rewrite_at(&self, step: Step) -> Option<usize> {
        if self.phase_at(step)?.rewrites.is_empty() {
            return None;
        }
        Some(self.applied_at(step) - 1)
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

    /// Carries a `step` of `other`, which is another run of the same model, over to this run: to the end of the phase
    /// of the same name. If a pass runs twice, its second run matches the second. Where this run lacks the phase, the
    /// result is the end of the pass, or else of the run.
    pub fn step_like(&self, other: &Trace, step: Step) -> Step {
        let (Some(pass_index), Some(phase)) = (other.pass_index_at(step), other.phase_at(step)) else {
            return Step::ORIGINAL;
        };
        let is_same_pass = |record: &&PassRecord| record.pass == phase.pass;
        let earlier_runs = other.passes[..pass_index].iter().filter(is_same_pass).count();
        let Some(record) = self.passes.iter().filter(is_same_pass).take(earlier_runs + 1).last() else {
            return self.last_step();
        };
        match self.phases[record.phases.clone()].iter().find(|own| own.info.name == phase.info.name) {
            Some(same_phase) => same_phase.last_step(),
            None => self.last_step_of(record),
        }
    }
}
