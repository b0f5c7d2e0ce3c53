//! The driver: runs the configured passes over a model.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use super::{
    clustering::Clustering,
    config::Config,
    functions::{self, Callers},
    graph::{NodeId, Outlined, Problem, oddities, problems},
    model::Model,
    passes::{Job, Pass, cluster::graft_stored_clusters},
    roles::Roles,
    shapes::{View, infer, label_layouts},
    trace::{Cursor, Halt, Recorder, State, Trace},
    verify::Verifier,
};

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
    stored_clusters: Vec<Arc<Outlined>>,
    clustering: OnceLock<Clustering>,
    /// Ids from here on belong to inserted nodes.
    originals: usize,
}

impl Run {
    /// Whether a node came with the file.
    pub fn is_original(&self, id: NodeId) -> bool {
        id.index() < self.originals
    }

    /// Lets the functions of the library be looked into. Only the window needs that.
    pub fn open_functions(&mut self, model: &Model) -> Callers {
        self.clustering.take();
        functions::graft_all(model, self.cursor.state_mut())
    }

    /// Those that the file has, then those that the passes make.
    pub fn clusters(&self) -> impl Iterator<Item = &Arc<Outlined>> + Clone {
        self.stored_clusters.iter().chain(self.cursor.graph.outlined())
    }

    pub fn clustering(&self) -> &Clustering {
        self.clustering
            .get_or_init(|| Clustering::new(&self.trace, &self.stored_clusters, self.cursor.graph.id_bound()))
    }

    /// What is odd about the model that was run, and blocks nothing.
    pub fn notes(&self, model: &Model) -> Vec<Problem> {
        oddities(&model.graph, &model.library).into_iter().chain(self.conflicts.iter().cloned()).collect()
    }
}

/// Fails only if `config` names something that the model lacks.
pub fn run(model: &Model, config: &Config, cancelled: &AtomicBool) -> Result<Run, String> {
    run_with(model, config, cancelled, Pass::run)
}

/// [`run`], with the work of each pass done by `perform`.
pub fn run_with(
    model: &Model,
    config: &Config,
    cancelled: &AtomicBool,
    perform: impl Fn(Pass, Job, &mut Recorder) -> Result<(), Halt>,
) -> Result<Run, String> {
    let roles = Roles::new(model, config)?;
    let problems = problems(&model.graph, &model.library);
    let mut inferred = infer(model, &model.graph, &roles, View::Declared);
    label_layouts(&model.graph, &mut inferred.shapes);
    let verifier = Verifier::new(model, &roles, &inferred);
    let mut state = State { graph: model.graph.clone(), shapes: inferred.shapes };
    let stored_clusters =
        if problems.is_empty() { graft_stored_clusters(model, &roles, &mut state) } else { Vec::new() };
    let originals = state.graph.id_bound();
    let mut recorder = Recorder::new(state, verifier, cancelled);

    let job = Job { model, config, roles: &roles };
    let passes = if problems.is_empty() { config.passes.as_slice() } else { &[] };
    let outcome = passes.iter().try_for_each(|&pass| {
        recorder.begin_pass(pass);
        // Edits are applied whole, so the recorder can undo up to any panic.
        panic::catch_unwind(AssertUnwindSafe(|| perform(pass, job, &mut recorder)))
            .unwrap_or_else(|_| Err(Halt::Failed(format!("{} crashed, which is a bug in passlens", pass.name()))))
    });
    let (trace, cursor) = recorder.finish();
    Ok(Run {
        trace,
        cursor,
        roles,
        problems,
        conflicts: inferred.conflicts,
        halt: outcome.err(),
        stored_clusters,
        clustering: OnceLock::new(),
        originals,
    })
}
