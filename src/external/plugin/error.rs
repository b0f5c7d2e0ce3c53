//! How hosting a plugin can fail.

use std::{io, path::PathBuf, process::ExitStatus, time::Duration};

use crate::formats::ParseError;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("{}: cannot load it as a plugin: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}: cannot load it as a plugin: it is a folder; name the library in it", path.display())]
    Folder { path: PathBuf },
}

#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("plugins are hosted on Linux only")]
    NotLinux,
    #[error("cannot run it in a child process: {0}")]
    Process(io::Error),
    #[error("it did not register")]
    NotRegistered,
    #[error("it answered OK with an empty graph; the answer for no change is ABORTED")]
    EmptyResult,
    #[error("its result is no GraphDef: {0}")]
    BadResult(ParseError),
    #[error("{failure}{}{last_lines}", if last_lines.is_empty() { "" } else { ". It printed:" })]
    Child { failure: ChildFailure, last_lines: String },
}

#[derive(Debug, thiserror::Error)]
pub enum ChildFailure {
    /// An error of the child, which has crossed between the processes as text.
    #[error("{0}")]
    Reported(String),
    #[error("{0}")]
    Ended(EarlyEnd),
    #[error("{end}; its last question was {function}")]
    EndedAfterQuestion { end: EarlyEnd, function: String },
}

/// How a child ended before it had said its outcome. `place` is the last that it had entered.
#[derive(Debug, thiserror::Error)]
pub enum EarlyEnd {
    #[error("it was stopped {place}, at the time limit of {} s (plugin.timeout)", limit.as_secs_f64())]
    TimedOut { place: String, limit: Duration },
    #[error("it crashed {place}, with {status}")]
    Crashed { place: String, status: ExitStatus },
    #[error("it ended its process {place}, with {status}")]
    Exited { place: String, status: ExitStatus },
}
