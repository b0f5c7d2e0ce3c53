//! Why a command fails.

use std::{error::Error, io, path::PathBuf};

use crate::{
    engine::{driver::ConfigError, trace::StepError},
    external::{capture::CaptureError, plugin::LoadError, tensorflow::TensorflowError},
    formats::{FileError, config_file::Mistake},
};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Usage(#[from] UsageError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("cannot print: {0}")]
    Output(#[from] io::Error),
    #[error(transparent)]
    Plugin(#[from] LoadError),
    #[error(transparent)]
    Tensorflow(#[from] TensorflowError),
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error("cannot run {}: {cause}", program.display())]
    Program { program: PathBuf, cause: io::Error },
    #[cfg(feature = "gui")]
    #[error(transparent)]
    Render(Box<dyn Error>),
    #[cfg(feature = "gui")]
    #[error(
        "cannot open the window: {0}\nThe commands, such as `passlens info` and `passlens render`, need no display."
    )]
    Window(eframe::Error),
    #[cfg(not(feature = "gui"))]
    #[error("this build has no window; use `passlens info`, `optimize` or `explain`")]
    NoWindow,
    #[cfg(not(feature = "gui"))]
    #[error("this build has no window, and `render` draws as the window does")]
    NoRender,
}

/// A mistake in the command itself, which has an exit status of its own.
#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("--passes: {0}")]
    Passes(ConfigError),
    #[error("--set: `{0}` is not PASS.KEY=VALUE")]
    SetWithoutValue(String),
    #[error("--set: {0}")]
    Set(Mistake),
    #[error("--stop-after: {0}")]
    StopAfter(StepError),
    #[error("{variable}: {cause}")]
    Variable { variable: &'static str, cause: ConfigError },
    /// The output's name asks for no format that can be written.
    #[error(transparent)]
    OutputName(Box<dyn Error>),
    #[error("{option} would overwrite a part of the output, {}", path.display())]
    OverwritesOutput { option: &'static str, path: PathBuf },
    #[error("{option} would overwrite a part of the input, {}", path.display())]
    OverwritesInput { option: &'static str, path: PathBuf },
    #[error("a comparison is for the window, `render` and `explain`")]
    Comparison,
    #[cfg(feature = "gui")]
    #[error(transparent)]
    Lesson(#[from] crate::formats::workspace::UnknownLesson),
    #[cfg(feature = "gui")]
    #[error("name a file")]
    NoFile,
    #[cfg(feature = "gui")]
    #[error("-o would overwrite the graph {}", .0.display())]
    OverwritesGraph(PathBuf),
}
