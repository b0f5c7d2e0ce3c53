//! A position in a trace, and the graph as it is there.

use super::{Step, Trace, edit::Direction};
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
    pub fn into_state(self) -> State {
        self.state
    }

    /// Only for additions that hold at every step, since the trace does not record them.
    pub(in crate::engine) fn state_mut(&mut self) -> &mut State {
        &mut self.state
    }

    pub fn step(&self) -> Step {
        self.step
    }

    /// Takes time in proportion to the edits between here and there.
    pub fn seek(&mut self, trace: &Trace, step: Step) {
        let step = step.min(trace.last_step());
        let from = trace.applied_at(self.step);
        let to = trace.applied_at(step);
        if from < to {
            for edit in trace.edits(from..to) {
                edit.apply(Direction::Forward, &mut self.state);
            }
        } else {
            for edit in trace.edits(to..from).iter().rev() {
                edit.apply(Direction::Backward, &mut self.state);
            }
        }
        self.step = step;
    }
}
