//! The system's file dialog, which blocks the thread that opens it.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use egui::Context;

use super::{task, task::Task};
use crate::app::state::Purpose;

/// rfd answers a missing portal just as it does Cancel, only faster than any user could.
const QUICKEST_CANCEL: Duration = Duration::from_millis(400);

pub enum Picked {
    Path(PathBuf),
    Cancelled,
    /// The system has no file dialog.
    NoDialog,
}

#[derive(Default)]
pub struct FileDialog {
    task: Option<Task<(Purpose, Picked)>>,
}

impl FileDialog {
    pub fn open(&mut self, ctx: &Context, purpose: Purpose, suggestion: PathBuf) {
        self.task = Some(Task::spawn(ctx, move |_| (purpose, pick(purpose, &suggestion))));
    }

    /// The user's answer, once.
    pub fn finish(&mut self) -> Option<(Purpose, Picked)> {
        task::finish(&mut self.task, Duration::ZERO)?.ok()
    }
}

fn pick(purpose: Purpose, suggestion: &Path) -> Picked {
    let mut dialog = rfd::FileDialog::new().set_title(purpose.title());
    if let Some(folder) = suggestion.parent()
        && let Some(name) = suggestion.file_name()
    {
        dialog = dialog.set_directory(folder).set_file_name(name.to_string_lossy());
    }
    let start = Instant::now();
    let answer = if purpose.writes() { dialog.save_file() } else { dialog.pick_file() };
    match answer {
        Some(path) => Picked::Path(path),
        None if start.elapsed() < QUICKEST_CANCEL => Picked::NoDialog,
        None => Picked::Cancelled,
    }
}
