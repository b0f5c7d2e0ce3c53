//! Work off the UI thread: reading, running the passes, placing scenes, writing. The window never waits for it.

mod adviser;
pub mod comparing;
pub mod exporting;
mod file_dialog;
mod file_watch;
mod jobs;
pub mod opening;
mod placement;
pub mod real_run;
mod scene_cache;
mod task;
pub mod verifying;

pub use self::{
    adviser::Adviser,
    file_dialog::{FileDialog, Picked},
    file_watch::FileWatch,
    jobs::{Finished, Jobs},
    placement::Placement,
    scene_cache::SceneCache,
    task::discard,
};

/// All that runs behind the window.
#[derive(Default)]
pub struct Tasks {
    pub jobs: Jobs,
    pub adviser: Adviser,
    pub placement: Placement,
    pub file_dialog: FileDialog,
    pub file_watch: Option<FileWatch>,
}

impl Tasks {
    /// Whether the user is waiting for a result.
    pub fn is_busy(&self) -> bool {
        self.jobs.activity().is_some() || self.placement.is_placing()
    }
}
