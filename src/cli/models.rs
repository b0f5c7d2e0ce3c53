//! Reading a model and running its passes, with progress on the terminal.

use std::{path::Path, sync::atomic::AtomicBool};

use super::{
    failure::{Failure, UsageError},
    progress,
    progress::Progress,
    terminal::warn_about,
};
use crate::{
    engine::{
        driver::{Config, Run, Source, run},
        ir::{Model, RecordingKind},
    },
    external::opening,
    formats::FileError,
};

#[derive(Debug, thiserror::Error)]
#[error("this is a capture or a folder of dumps; name one of its files")]
struct FolderOfDumps;

/// [`read`], with no progress and no warnings on the terminal.
pub fn open(file: &Path, source: &Source) -> Result<Model, FileError> {
    opening::read(file, source, &AtomicBool::new(false))
}

pub fn read(file: &Path, source: &Source) -> Result<Model, FileError> {
    let model = progress::during(format!("Reading {}", file.display()), || open(file, source))?;
    warn_about(file, &model.warnings);
    Ok(model)
}

pub fn read_single_graph(file: &Path, source: &Source) -> Result<Model, Failure> {
    require_single_graph(file, read(file, source)?)
}

/// Fails for a comparison or a folder of dumps.
pub fn require_single_graph(file: &Path, model: Model) -> Result<Model, Failure> {
    match model.recording.as_ref().map(|recording| recording.kind) {
        None => Ok(model),
        Some(RecordingKind::Comparison) => Err(UsageError::Comparison.into()),
        Some(_) => Err(FileError::new(file, FolderOfDumps).into()),
    }
}

/// Fails for a graph with problems, on which no pass runs.
pub fn run_passes(file: &Path, model: &Model, config: &Config) -> Result<Run, FileError> {
    let progress = Progress::of("Inferring shapes".to_owned());
    let run = run::run_announcing(model, config, &AtomicBool::new(false), |activity| progress.set(activity))
        .map_err(|cause| FileError::new(file, cause))?;
    run.without_problems().map_err(|cause| FileError::new(file, cause))
}
