//! Runs the configured passes over a model.

use std::{
    panic,
    panic::AssertUnwindSafe,
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use super::{Config, Run, capture, rounds};
use crate::{
    base::parallel,
    engine::{
        infer::{
            IncrementalShapes, State, calls, functions,
            functions::Callers,
            label_layouts,
            stored_clusters::{graft_stored_clusters, marked_clusters},
            verify::Verifier,
        },
        ir::{Graph, Model, Outlined, Problem, Roles, RolesError, problems},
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

fn perform(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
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
    let (graph, problems) = parallel::both_on(
        model.graph.id_bound(),
        || model.graph.with_room(),
        || problems(&model.graph, &model.library),
    );
    let is_sound = problems.is_empty();
    let input = Input::new(model, &roles, graph, is_sound);
    let marked_clusters = if is_sound { clusters_in_marks(model, &roles, &input.state) } else { Vec::new() };
    let mut recorder = Recorder::new(input.state, input.verifier, cancelled);
    if config.wants_only_result {
        recorder.forget_removed_weights();
    }

    let passes = if is_sound { passes } else { &[] };
    let all_settings = settings_for(passes, config, model, cancelled);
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
    let halt = rounds::run_in_order(passes, &mut recorder, run_pass).err();

    let (trace, cursor) = recorder.finish();
    // A capture has more passes than were planned.
    let known = || passes.iter().copied().chain(registry::all());
    Ok(Run {
        passes: trace.passes.iter().filter_map(|record| known().find(|pass| pass.info == *record.pass)).collect(),
        trace,
        cursor,
        conflicts: input.conflicts,
        stored_clusters: input.stored_clusters,
        marked_clusters,
        graph_id_bound: input.graph_id_bound,
        file_id_bound: input.file_id_bound,
        callers: input.callers,
        roles,
        problems,
        halt,
        clustering: OnceLock::new(),
    })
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

/// The graph as the first pass gets it. The fields that [`Run`] has too are described there.
struct Input<'a> {
    state: State,
    verifier: Verifier<'a>,
    conflicts: Vec<Problem>,
    stored_clusters: Vec<Arc<Outlined>>,
    graph_id_bound: usize,
    file_id_bound: usize,
    callers: Callers,
}

impl<'a> Input<'a> {
    /// Adds the nodes of the file's clusters and functions to `graph`, and infers all shapes and layouts.
    fn new(model: &'a Model, roles: &'a Roles, graph: Graph, is_sound: bool) -> Self {
        let mut state = State { graph, ..State::default() };
        let is_recording = model.recording.is_some();
        let stored_clusters =
            if is_sound && !is_recording { graft_stored_clusters(model, roles, &mut state) } else { Vec::new() };
        let graph_id_bound = state.graph.id_bound();
        if is_recording {
            functions::graft_every(model, &mut state.graph);
        } else {
            functions::graft_reached(model, &mut state.graph, roles);
        }
        let file_id_bound = state.graph.id_bound();
        let callers = calls::reached(&state.graph, roles).into_iter().collect();

        let incremental = IncrementalShapes::new(model, &state.graph, roles);
        let mut inferred = incremental.inferred(&state.graph);
        label_layouts(&state.graph, roles, &mut inferred.shapes);
        let verifier = Verifier::new(model, roles, &state.graph, incremental, &inferred);
        // The members of stored clusters got their shapes when they were grafted.
        for &member in stored_clusters.iter().flat_map(|cluster| &cluster.members) {
            inferred.shapes.adopt(&state.shapes, member);
        }
        state.shapes = inferred.shapes;
        Self { state, verifier, conflicts: inferred.conflicts, stored_clusters, graph_id_bound, file_id_bound, callers }
    }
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
