//! What to run, and how.

use std::path::PathBuf;

use super::error::{ModelFault, TensorflowError};
use crate::engine::ir::{Model, Target};

/// A model to run, alone or as one of two.
pub struct Side<'a> {
    /// What messages call the model.
    pub name: String,
    pub model: &'a Model,
    /// Where the model's assets are.
    pub folder: Option<PathBuf>,
}

impl Side<'_> {
    pub(super) fn error(&self, fault: ModelFault) -> TensorflowError {
        TensorflowError::InModel { model: self.name.clone(), fault: Box::new(fault) }
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub python: PathBuf,
    /// A `.npz` with values for the feeds.
    pub inputs: Option<PathBuf>,
    pub seed: u64,
    /// Relative to a tensor's largest value. `None` for a tolerance that suits the dtype.
    pub tolerance: Option<f64>,
    /// The device that the second side is for. A CPU may stand in for a GPU that is not there.
    pub target: Option<Target>,
}

impl Request {
    /// On seeded inputs, in this Python's TensorFlow as it is.
    pub fn seeded(python: PathBuf) -> Self {
        Self { python, inputs: None, seed: 0, tolerance: None, target: None }
    }
}
