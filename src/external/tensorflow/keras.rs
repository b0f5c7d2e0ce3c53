//! Turns a `.keras` or `.h5` file into a SavedModel.

use std::{
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use serde::{Serialize, de::IgnoredAny};
use tempfile::TempDir;

use super::{error::TensorflowError, script::Python};
use crate::external::process;

#[derive(Serialize)]
struct Job<'a> {
    file: &'a Path,
    folder: &'a Path,
    scratch: &'a Path,
}

/// Returns the SavedModel's folder. Keras loads the file in its safe mode, so no code that the file holds is run.
pub fn convert_keras(file: &Path, python: &Path, cancelled: &AtomicBool) -> Result<TempDir, TensorflowError> {
    let must_stop = || cancelled.load(Ordering::Relaxed);
    let python = Python::new(python, &must_stop)?;
    let folder = process::scratch_folder().map_err(TensorflowError::TemporaryFile)?;
    // Keras would take a path such as `hf://…` for an address.
    let file = &std::path::absolute(file).map_err(TensorflowError::TemporaryFile)?;
    let job = Job { file, folder: folder.path(), scratch: python.scratch() };
    python.ask::<IgnoredAny>("convert_keras", &job, &[("KERAS_BACKEND", "tensorflow".to_owned())])?;
    Ok(folder)
}
