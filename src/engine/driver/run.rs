//! The driver: runs the configured passes over a model.

use std::{
    cell::Cell,
    panic,
    panic::AssertUnwindSafe,
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use super::config::Config;
use crate::{
    base::parallel,
    engine::{
        infer::{
            IncrementalShapes, State, calls, datasets::is_dataset, functions, functions::Callers, label_layouts,
            stored_clusters::graft_stored_clusters, verify::Verifier,
        },
        ir::{BodyKind, Graph, Model, NodeId, Outlined, Problem, Roles, RolesError, oddities, problems},
        passes::{
            layout,
            pass::{Job, Pass},
            plugin,
            prepare::prune,
            registry,
            settings::SettingsByType,
        },
        trace::{Clustering, Cursor, Halt, Recorder, Trace},
    },
};

/// Why a run has no result.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Roles(#[from] RolesError),
    #[error("{}{}", first.message, and_more(*more))]
    Problems { first: Problem, more: usize },
    #[error(transparent)]
    Halted(#[from] Halt),
}

fn and_more(count: usize) -> String {
    if count == 0 { String::new() } else { format!(" (and {count} more; `passlens info` lists them)") }
}

pub struct Run {
    pub trace: Trace,
    /// At the last step.
    pub cursor: Cursor,
    pub roles: Roles,
    /// If the graph has any, no pass ran.
    pub problems: Vec<Problem>,
    /// Where the input's shapes do not fit together. These block nothing.
    pub conflicts: Vec<Problem>,
    /// Set if a pass did not finish; the trace then ends at the last good step.
    pub halt: Option<Halt>,
    /// The descriptors of the trace's passes.
    pub passes: Vec<&'static Pass>,
    stored_clusters: Vec<Arc<Outlined>>,
    clustering: OnceLock<Clustering>,
    /// Ids from here on depend on the config.
    originals: usize,
    /// Ids from here on are not those of the file's graph, nor of a function that the fetches reach.
    from_file: usize,
    /// Of the functions that the fetches reach in the file.
    callers: Callers,
}

impl Run {
    /// Whether a node is part of the user's network, in a function or out of one, and nothing that an optimizer put in.
    pub fn is_of_network(&self, id: NodeId) -> bool {
        self.is_from_file(id) || self.trace.pass_that_made(id).is_some_and(|record| !record.pass.optimizes())
    }

    /// Whether an optimizer put a node in. Copying a function or vectorizing it makes new nodes, and puts none in.
    pub fn is_inserted(&self, mut id: NodeId) -> bool {
        let graph = &self.cursor.graph;
        while self.trace.pass_that_made(id).is_some_and(|record| record.pass.optimizes()) {
            let Some(body) = graph.body_of(id) else { return true };
            if graph.body(body).kind == BodyKind::Vectorized {
                return false;
            }
            match self.trace.noted_sources(id).find(|&source| graph.body_of(source) != Some(body)) {
                Some(original) => id = original,
                None => return true,
            }
        }
        false
    }

    /// Whether a node came with the file, in its graph or in a function that the fetches reach.
    pub fn is_from_file(&self, id: NodeId) -> bool {
        id.index() < self.from_file
    }

    /// Whether a node came with the file's graph. It then has the same id in every run.
    pub fn is_original(&self, id: NodeId) -> bool {
        id.index() < self.originals
    }

    /// Lets the functions of the library be looked into. Only the window needs that.
    pub fn open_functions(&mut self, model: &Model) -> Callers {
        self.clustering.take();
        functions::graft_all(model, self.cursor.state_mut(), self.callers.clone())
    }

    /// What to say of a node whose history is empty. `callers` are those of [`Self::open_functions`].
    pub fn why_untouched(&self, id: NodeId, callers: &Callers) -> String {
        let graph = &self.cursor.graph;
        match self.closed_by(id, callers) {
            Some(caller) if !self.trace.passes.is_empty() => {
                let (name, op) = (&graph[caller].name, &graph[caller].op);
                if is_dataset(&graph[caller]) {
                    format!(
                        "The dataset `{name}` runs this node's function, on the CPU, and no pass has changed that function."
                    )
                } else {
                    format!("No pass has entered this node's function, which the {op} `{name}` names.")
                }
            }
            _ if self.passes.is_empty() => "No pass ran.".to_owned(),
            _ => {
                let reason = self.passes.iter().rev().find_map(|pass| (pass.why_untouched)(&graph[id]));
                reason.unwrap_or_else(|| "No pass made a decision about this node.".to_owned())
            }
        }
    }

    /// For a node in a function that no pass can work on: the nearest node outside of such functions that names it.
    pub fn closed_by(&self, id: NodeId, callers: &Callers) -> Option<NodeId> {
        let graph = &self.cursor.graph;
        let closed_body = |id: NodeId| graph.body_of(id).filter(|&body| graph.body(body).kind == BodyKind::Shown);
        let mut caller = *callers.get(&closed_body(id)?)?;
        // A function's first caller is in an earlier one, so this ends.
        while let Some(body) = closed_body(caller).filter(|&body| callers.get(&body).is_some_and(|&next| next < caller))
        {
            caller = callers[&body];
        }
        Some(caller)
    }

    /// Those that the file has, then those that the passes make.
    pub fn clusters(&self) -> impl Iterator<Item = &Arc<Outlined>> + Clone {
        self.stored_clusters.iter().chain(self.cursor.graph.outlined())
    }

    pub fn clustering(&self) -> &Clustering {
        self.clustering
            .get_or_init(|| Clustering::new(&self.trace, &self.stored_clusters, self.cursor.graph.id_bound()))
    }

    /// Fails if the graph's problems have kept the passes from running.
    pub fn without_problems(self) -> Result<Self, RunError> {
        match self.problems.split_first() {
            None => Ok(self),
            Some((first, rest)) => Err(RunError::Problems { first: first.clone(), more: rest.len() }),
        }
    }

    /// What a CPU cannot run of `graph`, which is this run's at some step, if `config` is for a CPU.
    pub fn cpu_caveat(&self, model: &Model, config: &Config, graph: &Graph) -> Option<String> {
        if !config.devices().moves_to_cpu() {
            return None;
        }
        let keeps_python_objects = !config.passes.contains(&&prune::PASS);
        layout::cpu_caveat(model, &self.roles, graph, keeps_python_objects)
    }

    /// What is odd about the model that was run, and blocks nothing.
    pub fn notes(&self, model: &Model) -> Vec<Problem> {
        oddities(&model.graph, &model.library).into_iter().chain(self.conflicts.iter().cloned()).collect()
    }
}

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
    let (planned, begun) = (config.planned(model), Cell::new(0));
    run_with(model, config, &planned, cancelled, |job, recorder| {
        begun.set(begun.get() + 1);
        announce(format!("Running {}, pass {} of {}", job.pass.name, begun.get(), planned.len()));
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
    let mut state = State { graph, ..State::default() };
    let is_recorded = model.recording.is_some();
    let stored_clusters =
        if problems.is_empty() && !is_recorded { graft_stored_clusters(model, &roles, &mut state) } else { Vec::new() };
    let originals = state.graph.id_bound();
    match is_recorded {
        true => functions::graft_every(model, &mut state.graph),
        false => functions::graft_reached(model, &mut state.graph, &roles),
    }
    let callers = calls::reached(&state.graph, &roles).into_iter().collect();
    let incremental = IncrementalShapes::new(model, &state.graph, &roles);
    let mut inferred = incremental.inferred(&state.graph);
    label_layouts(&state.graph, &roles, &mut inferred.shapes);
    let verifier = Verifier::new(model, &roles, &state.graph, incremental, &inferred);
    stored_clusters
        .iter()
        .flat_map(|cluster| &cluster.members)
        .for_each(|&id| inferred.shapes.adopt(&state.shapes, id));
    state.shapes = inferred.shapes;
    let from_file = state.graph.id_bound();
    let mut recorder = Recorder::new(state, verifier, cancelled);

    let passes = if problems.is_empty() { passes } else { &[] };
    let all_settings = &settings_for(passes, config, model, cancelled);
    let (endpoints, devices) = (config.endpoints(), config.devices());
    let outcome = passes.iter().try_for_each(|&pass| {
        recorder.begin_pass(pass);
        if let Some(because) = all_settings.get::<plugin::Settings>().registrations.veto(pass) {
            return plugin::switch_off(pass, &because, &mut recorder);
        }
        let roles = &roles.within(&recorder.graph);
        let job = Job { pass, model, roles, endpoints, devices, planned: passes, all_settings };
        // Edits are applied whole, so the recorder can undo up to any panic.
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| perform(job, &mut recorder)))
            .unwrap_or_else(|_| Err(Halt::Crashed { pass: pass.name }));
        if outcome.is_err() {
            recorder.summarize_pass("failed".to_owned());
        }
        outcome
    });
    let (trace, cursor) = recorder.finish();
    Ok(Run {
        passes: passes[..trace.passes.len()].to_vec(),
        trace,
        cursor,
        roles,
        problems,
        conflicts: inferred.conflicts,
        halt: outcome.err(),
        stored_clusters,
        clustering: OnceLock::new(),
        originals,
        from_file,
        callers,
    })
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

// BRIDGE
impl From<RunError> for String {
    fn from(error: RunError) -> Self {
        error.to_string()
    }
}
