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
    formats::{FileError, flatten},
};

#[derive(Debug, thiserror::Error)]
#[error("this is a capture or a folder of dumps; name one of its files")]
struct FolderOfDumps;

/// The model as the file has it, with no progress and no warnings on the terminal.
pub fn open(file: &Path, source: &Source) -> Result<Model, FileError> {
    opening::read(file, source, &AtomicBool::new(false))
}

/// [`open`], with the calls inlined if `config` names a node in a function.
pub fn open_for(file: &Path, config: &Config) -> Result<Model, FileError> {
    Ok(flatten::for_names_in(open(file, &config.source())?, config, &AtomicBool::new(false)))
}

pub fn read(file: &Path, config: &Config) -> Result<Model, FileError> {
    let model = progress::during(format!("Reading {}", file.display()), || open_for(file, config))?;
    warn_about(file, &model.warnings);
    Ok(model)
}

pub fn read_single_graph(file: &Path, config: &Config) -> Result<Model, Failure> {
    require_single_graph(file, read(file, config)?)
}

/// For a model that TensorFlow will load from its file, and so must stay as it is there.
pub fn read_to_run(file: &Path, source: &Source) -> Result<Model, Failure> {
    let model = progress::during(format!("Reading {}", file.display()), || open(file, source))?;
    warn_about(file, &model.warnings);
    require_single_graph(file, model)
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
