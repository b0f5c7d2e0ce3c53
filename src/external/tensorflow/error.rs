//! Why the user's TensorFlow could not do what was asked.

use std::{io, path::PathBuf, process::ExitStatus};

use crate::{
    engine::ir::{Problem, ReadError, RolesError, UnknownSignature},
    formats::timings::TimingsError,
};

const HOW_TO_GET_IT: &str = "Install TensorFlow with `pip install tensorflow`, or name a Python that has it (--python)";

#[derive(Debug, thiserror::Error)]
pub enum TensorflowError {
    #[error("{model}: {fault}")]
    InModel { model: String, fault: Box<ModelFault> },
    #[error(transparent)]
    Signature(#[from] UnknownSignature),
    #[error("cannot write a temporary file: {0}")]
    TemporaryFile(io::Error),
    #[error("cannot tell Python of it: {0}")]
    Job(serde_json::Error),
    #[error("cannot run {}: {cause}. {HOW_TO_GET_IT}", python.display())]
    NoPython { python: PathBuf, cause: io::Error },
    #[error("{} cannot import TensorFlow ({cause}). {HOW_TO_GET_IT}", python.display())]
    NoTensorflow { python: PathBuf, cause: String },
    #[error("{} ended without an answer ({status}){last_lines}", python.display())]
    NoAnswer { python: PathBuf, status: ExitStatus, last_lines: String },
    #[error("TensorFlow's trace of a run cannot be used: {0}")]
    Trace(TimingsError),
    /// The script's own message.
    #[error("{0}")]
    Script(String),
    #[error("it was cancelled")]
    Cancelled,
}

/// What is wrong with a model.
#[derive(Debug, thiserror::Error)]
pub enum ModelFault {
    #[error(transparent)]
    Roles(RolesError),
    #[error("{}", .0.message)]
    Problem(Problem),
    #[error(transparent)]
    Signature(UnknownSignature),
    #[error("it has no tensor `{tensor}`, which {other_model} gives; --fetch names others")]
    MissingFetch { tensor: String, other_model: String },
    #[error("no fetch gives a tensor to compare; name one with --fetch")]
    NothingToCompare,
    #[error("no fetch gives a tensor; name what to run with --fetch")]
    NothingToRun,
    #[error("`{variable}` has no value: {cause}")]
    NoValue { variable: String, cause: ReadError },
    #[error("cannot hand it to TensorFlow: {0}")]
    Unwritable(io::Error),
    /// With TensorFlow's own message.
    #[error("{0}")]
    DoesNotRun(String),
}
