//! What hosting a plugin and running Python have in common: a child process, and a folder to talk to it through.

use std::{
    io,
    process::{Command, ExitStatus},
    time::Duration,
};

use itertools::Itertools;
use tempfile::TempDir;

use crate::formats::unfinished;

const POLL_INTERVAL: Duration = Duration::from_millis(4);

pub fn scratch_folder() -> io::Result<TempDir> {
    unfinished::begin(|| tempfile::Builder::new().prefix("passlens-").tempdir())
}

/// Returns `None` if the child was killed because `must_stop` said so.
pub fn run(command: &mut Command, must_stop: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    let mut child = command.spawn()?;
    while !must_stop() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    child.kill()?;
    child.wait()?;
    Ok(None)
}

/// The end of what a child has printed, to follow a message. Each line starts with a line break.
pub fn last_lines(printed: &str) -> String {
    const SHOWN: usize = 3;
    printed.lines().tail(SHOWN).map(|line| format!("\n{line}")).collect()
}
