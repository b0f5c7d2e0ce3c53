//! Runs the configured passes over a model.

use std::{panic, panic::AssertUnwindSafe, sync::atomic::AtomicBool};

use super::{
    Config, Run, RunError, capture,
    input::{Ended, Input},
    rounds,
};
use crate::{
    base::parallel,
    engine::{
        infer::{State, stored_clusters::marked_clusters},
        ir::{Model, Roles, RolesError, problems},
        passes::{
            pass::{Job, Pass},
            plugin, registry, replay,
            settings::SettingsByType,
        },
        trace::{Cluster, Halt, Recorder},
    },
};

/// Fails only if `config` names something that the model lacks.
pub fn run(model: &Model, config: &Config, cancelled: &AtomicBool) -> Result<Run, RolesError> {
    run_with(model, config, &config.planned(model), cancelled, perform)
}

pub(super) fn perform(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    (job.pass.run)(job, recorder)
}

/// [`run`], which says what it is doing as each pass begins.
pub fn run_announcing(
    model: &Model,
    config: &Config,
    cancelled: &AtomicBool,
    announce: impl Fn(String),
) -> Result<Run, RolesError> {
    let planned = config.planned(model);
    run_with(model, config, &planned, cancelled, |job, recorder| {
        let begun = recorder.trace().passes.len();
        announce(format!("Running {}, pass {begun} of {}", job.pass.name, planned.len().max(begun)));
        perform(job, recorder)
    })
}

/// The model with its shapes and problems, and no pass.
pub fn survey(model: &Model, config: &Config) -> Result<Run, RolesError> {
    run_with(model, config, &[], &AtomicBool::new(false), perform)
}

/// [`run`], of these passes, with the work of each done by `perform`.
pub fn run_with(
    model: &Model,
    config: &Config,
    passes: &[&'static Pass],
    cancelled: &AtomicBool,
    perform: impl Fn(Job, &mut Recorder) -> Result<(), Halt>,
) -> Result<Run, RolesError> {
    let roles = Roles::new(model, config.endpoints())?;
    let (graph, problems) =
        parallel::both_on(model.graph.id_bound(), || model.graph.clone(), || problems(&model.graph, &model.library));
    let is_sound = problems.is_empty();
    let (Input { state, mut facts }, verifier) = Input::verified(model, &roles, graph, is_sound);
    if is_sound {
        facts.marked_clusters = clusters_in_marks(model, &roles, &state);
    }
    let recorder = Recorder::new(state, verifier, cancelled);
    let ended = run_from(model, config, &roles, if is_sound { passes } else { &[] }, 0, recorder, perform);
    Ok(facts.into_run(ended, roles, problems))
}

/// A run whose last graph is compared with another run's, and never shown or written. It is not verified or tallied,
/// which on a large graph takes almost as long as the layout pass itself.
pub(super) fn run_for_comparison(model: &Model, config: &Config, cancelled: &AtomicBool) -> Result<Run, RunError> {
    let roles = Roles::new(model, config.endpoints())?;
    if let Some(first) = problems(&model.graph, &model.library).into_iter().next() {
        return Err(RunError::Problems { first, more: 0 });
    }
    let Input { state, facts } = Input::unverified(model, &roles);
    let recorder = Recorder::for_comparison(state, &roles, cancelled);
    let ended = run_from(model, config, &roles, &config.planned(model), 0, recorder, perform);
    facts.into_run(ended, roles, Vec::new()).finished()
}

/// Runs `passes` from the one with the index `first` on.
pub(super) fn run_from(
    model: &Model,
    config: &Config,
    roles: &Roles,
    passes: &[&'static Pass],
    first: usize,
    mut recorder: Recorder,
    perform: impl Fn(Job, &mut Recorder) -> Result<(), Halt>,
) -> Ended {
    if config.wants_only_result {
        recorder.forget_removed_weights();
    }
    let all_settings = settings_for(passes, config, model, recorder.cancelled());
    let run_pass = |pass: &'static Pass, recorder: &mut Recorder| {
        if let Some(because) = all_settings.get::<plugin::Settings>().registrations.veto(pass) {
            return plugin::switch_off(pass, &because, recorder);
        }
        let job = Job {
            pass,
            model,
            roles: &roles.within(&recorder.graph),
            endpoints: config.endpoints(),
            devices: config.devices(),
            planned: passes,
            all_settings: &all_settings,
        };
        if pass == &replay::CAPTURE {
            perform_guarded(job, recorder, |job, recorder| walk_capture(job, config, recorder))
        } else {
            perform_guarded(job, recorder, &perform)
        }
    };
    let halt = rounds::run_in_order(&passes[first..], &mut recorder, run_pass).err();

    let (trace, cursor) = recorder.finish();
    // A capture has more passes than were planned.
    let known = || passes.iter().copied().chain(registry::all());
    let passes = trace.passes.iter().filter_map(|record| known().find(|pass| pass.info == *record.pass)).collect();
    Ended { trace, cursor, passes, halt }
}

fn walk_capture(job: Job, config: &Config, recorder: &mut Recorder) -> Result<(), Halt> {
    let cancelled = recorder.cancelled();
    let trial = |dump: &Model, config: &Config| {
        let run = run_with(dump, config, &config.passes, cancelled, perform).ok()?;
        if run.halt.is_none() && run.problems.is_empty() { Some(run) } else { None }
    };
    capture::walk(job, config, &trial, recorder)
}

/// In a recording, marks come and go as rewrites, so none counts as the file's.
fn clusters_in_marks(model: &Model, roles: &Roles, state: &State) -> Vec<Cluster> {
    if model.recording.is_some() {
        return Vec::new();
    }
    let marked = marked_clusters(&state.graph).into_iter();
    marked.map(|(name, members)| Cluster::of_members(state, roles, name, members)).collect()
}

/// Turns a panic of the pass into a [`Halt`], and marks a pass that halts as failed.
fn perform_guarded(
    job: Job,
    recorder: &mut Recorder,
    perform: impl Fn(Job, &mut Recorder) -> Result<(), Halt>,
) -> Result<(), Halt> {
    // Edits are applied whole, so the recorder can undo up to any panic.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| perform(job, recorder)))
        .unwrap_or(Err(Halt::Crashed { pass: job.pass.name }));
    if outcome.is_err() {
        recorder.summarize_pass("failed".to_owned());
    }
    outcome
}

/// The config's settings, with the defaults of any pass outside the registry, and with what the plugins register.
fn settings_for(passes: &[&'static Pass], config: &Config, model: &Model, cancelled: &AtomicBool) -> SettingsByType {
    let mut settings = config.settings.clone();
    for defaults in passes.iter().filter_map(|pass| pass.settings) {
        settings.or_insert(defaults());
    }
    let plugins = passes.iter().filter_map(|pass| plugin::index_of(pass));
    settings.get_mut::<plugin::Settings>().registrations = plugin::Registrations::new(
        plugins,
        config.plugins(),
        registry::PASSES,
        config.devices(),
        &model.graph,
        cancelled,
    );
    settings
}
