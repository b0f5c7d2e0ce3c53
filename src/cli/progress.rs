//! Shows what is being done, if stderr is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::terminal::printable;

/// A line on the terminal, which is cleared when this value is dropped. Nothing else may be printed until then.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn of(activity: String) -> Self {
        let progress = Self(ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear));
        if !progress.0.is_hidden() {
            if let Ok(style) = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}") {
                progress.0.set_style(style);
            }
            progress.0.enable_steady_tick(Duration::from_millis(100));
        }
        progress.set(activity);
        progress
    }

    pub fn set(&self, activity: String) {
        self.0.set_message(printable(&activity));
    }
}

pub fn during<T>(activity: String, work: impl FnOnce() -> T) -> T {
    let _shown = Progress::of(activity);
    work()
}
