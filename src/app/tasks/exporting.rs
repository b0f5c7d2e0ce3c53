//! Writes the model as it is at one step, for the device that the user has chosen.

use std::{
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use crate::{
    app::state::{Analysis, ExportDevice},
    engine::{
        driver::{Config, Run, run},
        ir::{NodeId, Problem, RolesError},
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
    #[error("the export was cancelled")]
    Cancelled,
}

/// Returns warnings. The prompt has asked already before anything is replaced.
pub fn export(
    analysis: &Analysis,
    step: Step,
    device: &ExportDevice,
    strips_weights: bool,
    path: &Path,
    cancelled: &AtomicBool,
) -> Result<Vec<String>, ExportError> {
    if let Some(problem) = analysis.run.problems.first() {
        return Err(ExportError::Problem(problem.clone()));
    }
    let other_config = device.config_instead_of(&analysis.config);
    let other_run;
    let (config, run, step) = match &other_config {
        None => (&analysis.config, &analysis.run, step),
        Some(config) => {
            other_run = run::run(&analysis.model, config, cancelled)?;
            (config, &other_run, corresponding_step(&analysis.run, step, &other_run, config))
        }
    };
    let cursor = cursor_at(run, step)?;
    let output = RunOutput { model: &analysis.model, config, run, graph: &cursor.graph, strips_weights };
    let exported = formats::export_run(output, &analysis.inputs(), path, OtherModel::Replace)?;
    commit(exported, cancelled)
}

pub fn export_piece(
    analysis: &Analysis,
    step: Step,
    marked: &[NodeId],
    strips_weights: bool,
    path: &Path,
    cancelled: &AtomicBool,
) -> Result<Vec<String>, ExportError> {
    let piece = piece::cut_out(&analysis.model, &analysis.config, &analysis.cursor_at(step).graph, marked, cancelled)?;
    let inputs = analysis.inputs();
    let exported = if strips_weights {
        formats::export_stripped(&piece, &piece.graph, &inputs, path)?
    } else {
        formats::export(&piece, &piece.graph, &inputs, path, OtherModel::Keep)?
    };
    commit(exported, cancelled)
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
