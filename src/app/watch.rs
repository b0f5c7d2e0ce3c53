//! Notices when the open file is written again. The system tells us, so an idle window does no work.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use egui::Context;
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher, event::ModifyKind};

use crate::formats;

/// A file counts as written once it has been left alone for this long.
const QUIET: Duration = Duration::from_millis(300);

/// The file that holds a model's graph, by its folder and name.
#[derive(Clone)]
struct Watched {
    folder: PathBuf,
    /// `None` for a SavedModel's folder, whose graph has one of several names.
    name: Option<PathBuf>,
}

impl Watched {
    fn of(model: &Path) -> Option<Self> {
        let model = model.canonicalize().ok()?;
        if model.is_dir() {
            return Some(Self { folder: formats::folder_holding(&model)?, name: None });
        }
        Some(Self { folder: model.parent()?.to_owned(), name: Some(model.file_name()?.into()) })
    }

    fn exists(&self) -> bool {
        match &self.name {
            Some(name) => self.folder.join(name).is_file(),
            None => formats::holds_model(&self.folder),
        }
    }

    fn is_graph(&self, path: &Path) -> bool {
        if path.parent() != Some(&self.folder) {
            return false;
        }
        let own = path.file_name().unwrap_or_default();
        match &self.name {
            Some(name) => own == name,
            None => own.to_string_lossy().starts_with("saved_model.pb"),
        }
    }

    fn is_concerned_by(&self, event: &Event) -> bool {
        let is_written = event.kind.is_create() || event.kind.is_modify();
        let comes_or_goes =
            matches!(event.kind, EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        event
            .paths
            .iter()
            .any(|path| is_written && self.is_graph(path) || comes_or_goes && self.folder.starts_with(path))
    }
}

pub struct Watch {
    watcher: RecommendedWatcher,
    watched: Watched,
    last_change: Arc<Mutex<Option<Instant>>>,
}

impl Watch {
    /// `None` where the system cannot watch it. The menu can still reload it.
    pub fn new(ctx: &Context, model: &Path) -> Option<Self> {
        let watched = Watched::of(model)?;
        let last_change = Arc::new(Mutex::new(None));
        let (ctx, noted, own) = (ctx.clone(), last_change.clone(), watched.clone());
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if event.is_ok_and(|event| own.is_concerned_by(&event))
                && let Ok(mut noted) = noted.lock()
            {
                *noted = Some(Instant::now());
                ctx.request_repaint_after(QUIET);
            }
        })
        .ok()?;
        let mut watch = Self { watcher, watched, last_change };
        watch.watch_folders();
        Some(watch)
    }

    /// Programs often replace a file rather than write into it, which only its folder sees. They replace the folder too,
    /// which only the one above sees, and a watch does not pass to the new folder.
    fn watch_folders(&mut self) {
        for folder in self.watched.folder.ancestors() {
            // One that is missing now is watched when the folder above reports it.
            _ = self.watcher.unwatch(folder);
            _ = self.watcher.watch(folder, RecursiveMode::NonRecursive);
        }
    }

    /// True once for each time that the file has been written.
    pub fn take_change(&mut self, ctx: &Context) -> bool {
        let Ok(mut last_change) = self.last_change.lock() else { return false };
        let is_due = last_change.take_if(|change| change.elapsed() >= QUIET).is_some();
        if last_change.is_some() {
            ctx.request_repaint_after(QUIET);
        }
        drop(last_change);
        if is_due {
            self.watch_folders();
        }
        is_due && self.watched.exists()
    }
}
