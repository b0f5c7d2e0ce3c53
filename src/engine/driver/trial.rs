//! Runs the passes again with a changed configuration, as cheaply as that can be done.
//!
//! A trial is not verified and ranks no blockers. Where it can, it starts from the graph that the preparing passes of an
//! earlier run have left.

use std::sync::atomic::AtomicBool;

use super::{
    Config, Run,
    input::Input,
    run::{perform, run_from},
};
use crate::engine::{
    infer::State,
    ir::{Model, Roles},
    passes::pass::Pass,
    trace::{Recorder, Step},
};

/// A graph on which the first passes have run.
pub struct Start {
    state: State,
    roles: Roles,
    /// The config of the run that this was taken from.
    config: Config,
    /// How many of the planned passes have run.
    done: usize,
}

fn comes_first(pass: &Pass) -> bool {
    pass.is_edit() || pass.prepares()
}

impl Start {
    /// `run` must have run all its passes itself. `None` if its trials must do so too.
    pub fn of(model: &Model, config: &Config, run: &Run) -> Option<Self> {
        let planned = config.planned(model);
        let done = planned.iter().take_while(|pass| comes_first(pass)).count();
        // A later preparing pass may have dropped weights for good, and measured times need each node's whole origin.
        if done == 0 || planned[done..].iter().any(|pass| comes_first(pass)) || !model.timings.is_empty() {
            return None;
        }
        let early_phases = run.trace.phases.iter().take_while(|phase| phase.pass.is_edit() || phase.pass.prepares());
        let mut cursor = run.cursor.clone();
        cursor.seek(&run.trace, early_phases.last().map_or(Step::ORIGINAL, |phase| phase.last_step()));
        Some(Self { state: cursor.into_state(), roles: run.roles.clone(), config: config.clone(), done })
    }

    /// Whether the first passes would do the same under `config`.
    pub fn suits(&self, config: &Config) -> bool {
        let own = &self.config;
        let has_same_settings = |pass: &&Pass| own.settings_of(pass) == config.settings_of(pass);
        own.passes == config.passes
            && own.feed == config.feed
            && own.bind == config.bind
            && own.passes.iter().take_while(|pass| comes_first(pass)).all(has_same_settings)
    }
}

/// `start` must suit `config`. `None` if the passes do not run to their end.
pub fn run(model: &Model, config: &Config, start: Option<&Start>, cancelled: &AtomicBool) -> Option<Run> {
    let passes = config.planned(model);
    let (roles, input, done) = match start {
        Some(start) => (start.roles.clone(), Input::resumed(start.state.clone()), start.done),
        None => {
            let roles = Roles::new(model, config.endpoints()).ok()?;
            let input = Input::unverified(model, &roles);
            (roles, input, 0)
        }
    };
    let Input { state, facts } = input;
    let mut recorder = Recorder::for_trial(state, &roles, cancelled);
    for pass in &passes[..done] {
        recorder.begin_pass(pass);
    }
    let ended = run_from(model, config, &roles, &passes, done, recorder, perform);
    facts.into_run(ended, roles, Vec::new()).finished().ok()
}
