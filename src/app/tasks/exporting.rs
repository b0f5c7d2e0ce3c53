//! Writes the model as it is at one step, for the device that the user has chosen.

use std::{
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
};

use itertools::Itertools;

use crate::{
    app::state::{Analysis, ExportDevice},
    engine::{
        driver::{Config, Run, run},
        ir::{Graph, NodeId, Output, Problem, RolesError},
        trace::{Cursor, Halt, Step},
    },
    formats,
    formats::{Exported, FileError, OtherModel, RunOutput, piece},
};

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("TensorFlow could not load this graph: {}", .0.message)]
    Problem(Problem),
    #[error(transparent)]
    Roles(#[from] RolesError),
    #[error(transparent)]
    Halted(Halt),
    #[error(transparent)]
    Write(#[from] FileError),
    #[error(transparent)]
    Piece(#[from] piece::PieceError),
    #[error(
        "the graph for that device has no node `{0}`; choose the device that the window shows, or mark another node"
    )]
    MarkMissing(String),
    #[error("the export was cancelled")]
    Cancelled,
}

/// What the user has chosen in the prompt, which has asked already before anything is replaced.
pub struct Request {
    pub path: PathBuf,
    pub device: ExportDevice,
    pub strips_weights: bool,
}

/// Returns warnings.
pub fn export(
    analysis: &Analysis,
    step: Step,
    request: &Request,
    cancelled: &AtomicBool,
) -> Result<Vec<String>, ExportError> {
    if let Some(problem) = analysis.run.problems.first() {
        return Err(ExportError::Problem(problem.clone()));
    }
    let other = OtherRun::for_device(analysis, step, &request.device, cancelled)?;
    let (config, run, step) = match &other {
        None => (&analysis.config, &analysis.run, step),
        Some(other) => (&other.config, &other.run, other.step),
    };
    let graph = &cursor_at(run, step)?.graph;
    let output = RunOutput { model: &analysis.model, config, run, graph, strips_weights: request.strips_weights };
    let exported = formats::export_run(output, &analysis.inputs(), &request.path, OtherModel::Replace)?;
    commit(exported, cancelled)
}

/// [`export`], of the nodes that are `marked` at `step` and all between them.
pub fn export_piece(
    analysis: &Analysis,
    step: Step,
    marked: &[NodeId],
    request: &Request,
    cancelled: &AtomicBool,
) -> Result<Vec<String>, ExportError> {
    let shown = analysis.cursor_at(step);
    let piece = match OtherRun::for_device(analysis, step, &request.device, cancelled)? {
        None => piece::cut_out(&analysis.model, &analysis.config, &shown.graph, marked, cancelled)?,
        Some(other) => {
            let graph = &cursor_at(&other.run, other.step)?.graph;
            let marked: Vec<_> = marked.iter().map(|&id| namesake(graph, shown.graph.full_name(id))).try_collect()?;
            piece::cut_out(&analysis.model, &other.config, graph, &marked, cancelled)?
        }
    };
    let inputs = analysis.inputs();
    let exported = if request.strips_weights {
        formats::export_stripped(&piece, &piece.graph, &inputs, &request.path)?
    } else {
        formats::export(&piece, &piece.graph, &inputs, &request.path, OtherModel::Keep)?
    };
    Ok([piece.warnings, commit(exported, cancelled)?].concat())
}

/// The node of another run that has this full name.
fn namesake(graph: &Graph, name: String) -> Result<NodeId, ExportError> {
    match graph.resolve(&name) {
        Ok(Output { node, .. }) if graph.contains(node) && graph.full_name(node) == name => Ok(node),
        _ => Err(ExportError::MarkMissing(name)),
    }
}

/// The passes, run again for a device other than the one on show.
struct OtherRun {
    config: Config,
    run: Run,
    /// It stands for the step on show.
    step: Step,
}

impl OtherRun {
    /// `None` if the run on show is for this device.
    fn for_device(
        shown: &Analysis,
        shown_step: Step,
        device: &ExportDevice,
        cancelled: &AtomicBool,
    ) -> Result<Option<Self>, RolesError> {
        let Some(config) = device.config_instead_of(&shown.config) else { return Ok(None) };
        let run = run::run(&shown.model, &config, cancelled)?;
        let step = corresponding_step(&shown.run, shown_step, &run, &config);
        Ok(Some(Self { config, run, step }))
    }
}

fn commit(exported: Exported, cancelled: &AtomicBool) -> Result<Vec<String>, ExportError> {
    if cancelled.load(Ordering::Relaxed) {
        return Err(ExportError::Cancelled);
    }
    Ok(exported.commit()?)
}

/// The step of a run with another config that stands for the step on show.
fn corresponding_step(shown: &Run, shown_step: Step, other: &Run, other_config: &Config) -> Step {
    let is_at_end = shown_step == shown.trace.last_step() && shown_step != Step::ORIGINAL;
    // The steps for one target say nothing of the steps for another.
    if is_at_end || other_config.target.is_some() {
        other.trace.last_step()
    } else {
        other.trace.step_like(&shown.trace, shown_step)
    }
}

fn cursor_at(run: &Run, step: Step) -> Result<Cursor, ExportError> {
    // A pass that plans for the target fails if its result would not run on the target.
    let ends_in_planning = run.trace.passes.last().is_some_and(|record| record.pass.assumes_gpu);
    if let Some(halt) = &run.halt
        && ends_in_planning
        && step == run.trace.last_step()
    {
        return Err(ExportError::Halted(halt.clone()));
    }
    let mut cursor = run.cursor.clone();
    cursor.seek(&run.trace, step);
    Ok(cursor)
}
