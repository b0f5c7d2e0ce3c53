//! Writes the model as it is at one step, for the device that the user has chosen.

use std::{
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use crate::{
    app::state::{Analysis, ExportDevice},
    engine::{
        driver::{Config, Run, run},
        ir::{Problem, RolesError},
        trace::{Cursor, Halt, Step},
    },
    formats,
    formats::{FileError, OtherModel},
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
    #[error("the export was cancelled")]
    Cancelled,
}

/// The graph to be written.
struct Snapshot {
    cursor: Cursor,
    /// What a CPU cannot run of the graph, if a CPU is its target.
    cpu_caveat: Option<String>,
}

/// Returns warnings. The prompt has asked already before anything is replaced.
pub fn export(
    analysis: &Analysis,
    step: Step,
    device: &ExportDevice,
    path: &Path,
    cancelled: &AtomicBool,
) -> Result<Vec<String>, ExportError> {
    if let Some(problem) = analysis.run.problems.first() {
        return Err(ExportError::Problem(problem.clone()));
    }
    let snapshot = match device.config_instead_of(&analysis.config) {
        None => snapshot_at(analysis, &analysis.config, &analysis.run, step)?,
        Some(config) => snapshot_of_new_run(analysis, &config, step, cancelled)?,
    };
    let exported =
        formats::export(&analysis.model, &snapshot.cursor.graph, &analysis.inputs(), path, OtherModel::Replace)?;
    if cancelled.load(Ordering::Relaxed) {
        return Err(ExportError::Cancelled);
    }
    let mut warnings = exported.commit()?;
    if let Some(caveat) = snapshot.cpu_caveat {
        warnings.push(caveat);
    }
    Ok(warnings)
}

/// Runs the passes with another config, and takes the step that corresponds to `shown_step`.
fn snapshot_of_new_run(
    analysis: &Analysis,
    config: &Config,
    shown_step: Step,
    cancelled: &AtomicBool,
) -> Result<Snapshot, ExportError> {
    let run = run::run(&analysis.model, config, cancelled)?;
    let shown_trace = &analysis.run.trace;
    let is_at_end = shown_step == shown_trace.last_step() && shown_step != Step::ORIGINAL;
    // The steps for one target say nothing of the steps for another.
    let step = if is_at_end || config.target.is_some() {
        run.trace.last_step()
    } else {
        run.trace.step_like(shown_trace, shown_step)
    };
    snapshot_at(analysis, config, &run, step)
}

fn snapshot_at(analysis: &Analysis, config: &Config, run: &Run, step: Step) -> Result<Snapshot, ExportError> {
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
    let cpu_caveat = run.cpu_caveat(&analysis.model, config, &cursor.graph);
    Ok(Snapshot { cursor, cpu_caveat })
}
