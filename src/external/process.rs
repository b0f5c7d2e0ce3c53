//! What hosting a plugin and running Python have in common: a child process, and a folder to talk to it through.

use std::{
    io,
    process::{Command, ExitStatus},
    time::Duration,
};

use tempfile::TempDir;

use crate::formats::unfinished;

pub fn scratch_folder() -> io::Result<TempDir> {
    unfinished::begin(|| tempfile::Builder::new().prefix("passlens-").tempdir())
}

/// `None` if it was killed because it `must_stop`.
pub fn run(command: &mut Command, must_stop: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    let mut child = command.spawn()?;
    while !must_stop() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(Duration::from_millis(4));
    }
    child.kill().and_then(|()| child.wait()).map(|_| None)
}
