//! Notices when the open file is written again. The system tells us, so an idle window does no work.

use std::{
    path::Path,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use egui::Context;
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

/// A file counts as written once it has been left alone for this long.
const QUIET: Duration = Duration::from_millis(300);

pub struct Watch {
    _watcher: RecommendedWatcher,
    last_change: Arc<Mutex<Option<Instant>>>,
}

impl Watch {
    /// `None` where the system cannot watch it. The menu can still reload it.
    pub fn new(ctx: &Context, model: &Path) -> Option<Self> {
        let model = model.canonicalize().ok()?;
        // Programs often replace a file rather than write into it, which only its folder sees.
        let (folder, name) = match model.is_dir() {
            true => (model.as_path(), "saved_model.pb".to_owned()),
            false => (model.parent()?, model.file_name()?.to_string_lossy().into_owned()),
        };
        let is_folder = model.is_dir();
        let is_ours = move |path: &Path| {
            path.file_name()
                .map(|own| own.to_string_lossy())
                .is_some_and(|own| own == name || is_folder && own.starts_with(&name))
        };
        let last_change = Arc::new(Mutex::new(None));
        let (ctx, noted) = (ctx.clone(), last_change.clone());
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let is_write = |event: Event| {
                (event.kind.is_create() || event.kind.is_modify()) && event.paths.iter().any(|path| is_ours(path))
            };
            if let Some(mut noted) = noted.lock().ok().filter(|_| event.is_ok_and(is_write)) {
                *noted = Some(Instant::now());
                ctx.request_repaint_after(QUIET);
            }
        })
        .ok()?;
        watcher.watch(folder, RecursiveMode::NonRecursive).ok()?;
        Some(Self { _watcher: watcher, last_change })
    }

    /// True once for each time that the file has been written.
    pub fn take_change(&self, ctx: &Context) -> bool {
        let Ok(mut last_change) = self.last_change.lock() else { return false };
        let is_due = last_change.take_if(|change| change.elapsed() >= QUIET).is_some();
        last_change.iter().for_each(|_| ctx.request_repaint_after(QUIET));
        is_due
    }
}
