//! How our plugin can fail inside TensorFlow, and how it says so.

use std::{ffi::NulError, fmt, io, io::Write};

use crate::{
    engine::{
        ir::{Problem, RolesError},
        trace::Halt,
    },
    formats::{FileError, ParseError},
};

#[derive(Debug, thiserror::Error)]
pub enum GuestError {
    #[error(transparent)]
    Config(#[from] FileError),
    #[error(transparent)]
    DeviceType(#[from] NulError),
    #[error("TensorFlow does not say which nodes to preserve")]
    NoNodeList,
    #[error(transparent)]
    Parse(#[from] ParseError),
    #[error(transparent)]
    Roles(#[from] RolesError),
    #[error("{}", .0.message)]
    Problem(Problem),
    #[error(transparent)]
    Halted(#[from] Halt),
    #[error("it crashed, which is a bug in passlens")]
    Panicked,
}

/// Writes to the stderr of the program that has loaded us.
pub fn tell(message: impl fmt::Display) {
    // Formatted first, since stderr has no buffer, and other threads print too.
    let message = message.to_string();
    let _ = writeln!(io::stderr(), "passlens: {message}");
}
