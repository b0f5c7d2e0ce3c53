//! What to compare, and how.

use std::path::PathBuf;

use super::error::{ModelFault, VerifyError};
use crate::engine::ir::{Model, Target};

/// One of the two models.
pub struct Side<'a> {
    /// What messages call the model.
    pub name: String,
    pub model: &'a Model,
    /// Where the model's assets are.
    pub folder: Option<PathBuf>,
}

impl Side<'_> {
    pub(super) fn error(&self, fault: ModelFault) -> VerifyError {
        VerifyError::InModel { model: self.name.clone(), fault: Box::new(fault) }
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
