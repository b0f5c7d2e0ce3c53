//! A position in a trace, and the graph as it is there.

use super::{Step, Trace, patch::Way};
use crate::engine::infer::State;

#[derive(Clone, Debug)]
pub struct Cursor {
    pub(super) state: State,
    pub(super) step: Step,
}

impl std::ops::Deref for Cursor {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl Cursor {
    /// For what is in the graph at every step.
    pub(in crate::engine) fn state_mut(&mut self) -> &mut State {
        &mut self.state
    }

    pub fn step(&self) -> Step {
        self.step
    }

    /// Takes time in proportion to the edits between here and there.
    pub fn seek(&mut self, trace: &Trace, step: Step) {
        let step = step.min(trace.last_step());
        let (from, to) = (trace.applied_at(self.step), trace.applied_at(step));
        if from < to {
            trace.edits(from..to).iter().for_each(|edit| edit.go(Way::Forward, &mut self.state));
        } else {
            trace.edits(to..from).iter().rev().for_each(|edit| edit.go(Way::Back, &mut self.state));
        }
        self.step = step;
    }
}
