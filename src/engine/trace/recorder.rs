//! What a pass holds while it runs: a view of the graph, and the only way to change it.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{About, Cursor, PassRecord, Patch, Phase, Remark, Rewrite, State, Step, Tally, Trace, patch::Way};
use crate::engine::{passes::Pass, verify::Verifier};

/// Why a run ended early.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    #[error("the run was cancelled")]
    Cancelled,
    #[error("{0}")]
    Failed(String),
}

pub struct Recorder<'a> {
    state: State,
    trace: Trace,
    verifier: Verifier<'a>,
    cancelled: &'a AtomicBool,
}

impl std::ops::Deref for Recorder<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl<'a> Recorder<'a> {
    pub fn new(state: State, verifier: Verifier<'a>, cancelled: &'a AtomicBool) -> Self {
        Self { trace: Trace { original: Tally::of(&state), ..Trace::default() }, state, verifier, cancelled }
    }

    pub fn begin_pass(&mut self, pass: Pass) {
        let next = self.trace.phases.len();
        self.trace.passes.push(PassRecord { pass, phases: next..next, summary: String::new() });
    }

    fn pass(&mut self) -> &mut PassRecord {
        self.trace.passes.last_mut().expect("the driver begins a pass before it runs one")
    }

    pub fn summarize_pass(&mut self, summary: String) {
        self.pass().summary = summary;
    }

    /// Runs one phase and verifies its result. `work` returns what to say if it makes no rewrite.
    pub fn phase(
        &mut self,
        about: &'static About,
        work: impl FnOnce(&mut Self) -> Result<String, Halt>,
    ) -> Result<(), Halt> {
        let (first_rewrite, first_remark) = (self.trace.rewrites.len(), self.trace.remarks.len());
        let idle_note = work(self)?;
        let mut phase = Phase {
            pass: self.pass().pass,
            about,
            idle_note,
            rewrites: first_rewrite..self.trace.rewrites.len(),
            remarks: first_remark..self.trace.remarks.len(),
            first_step: Step(self.trace.last_step().0 + 1),
            tally: self.trace.phases.last().map_or(self.trace.original, |phase| phase.tally),
        };
        if !phase.rewrites.is_empty() {
            let failed = |cause| Halt::Failed(format!("{} broke the graph: {cause}", phase.path()));
            self.verifier.check(&self.state.graph).map_err(failed)?;
            phase.tally = Tally::of(&self.state);
        }
        self.trace.phases.push(phase);
        self.pass().phases.end += 1;
        Ok(())
    }

    /// One step for the user: `make` edits the graph, and says why.
    pub fn rewrite(&mut self, make: impl FnOnce(&mut Patch) -> Remark) -> Result<(), Halt> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Halt::Cancelled);
        }
        let first_edit = self.trace.edits.len();
        let remark = make(&mut Patch { state: &mut self.state, edits: &mut self.trace.edits });
        self.trace
            .rewrites
            .push(Rewrite { edits: first_edit..self.trace.edits.len(), remark: self.trace.remarks.len() });
        self.remark(remark);
        Ok(())
    }

    pub fn remark(&mut self, remark: Remark) {
        self.trace.remarks.push(remark);
    }

    /// Undoes and forgets whatever an unfinished phase did.
    pub fn finish(self) -> (Trace, Cursor) {
        let Self { mut state, mut trace, .. } = self;
        let (rewrites, remarks) = trace.phases.last().map_or((0, 0), |phase| (phase.rewrites.end, phase.remarks.end));
        trace.rewrites.truncate(rewrites);
        trace.remarks.truncate(remarks);
        let edits = trace.rewrites.last().map_or(0, |rewrite| rewrite.edits.end);
        trace.edits.drain(edits..).rev().for_each(|edit| edit.go(Way::Back, &mut state));
        let step = trace.last_step();
        (trace, Cursor { state, step })
    }
}
