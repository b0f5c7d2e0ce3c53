//! Notices when the open file is written again. The system reports each change, so an idle window does no work.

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
struct GraphFile {
    folder: PathBuf,
    /// `None` for a SavedModel's folder, whose graph has one of several names.
    name: Option<PathBuf>,
}

impl GraphFile {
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
        let changed = path.file_name().unwrap_or_default();
        match &self.name {
            Some(name) => changed == name,
            None => changed.to_string_lossy().starts_with("saved_model.pb"),
        }
    }

    fn is_concerned_by(&self, event: &Event) -> bool {
        let is_written = event.kind.is_create() || event.kind.is_modify();
        let comes_or_goes =
            matches!(event.kind, EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        let writes_graph = |path: &Path| is_written && self.is_graph(path);
        let replaces_folder = |path: &Path| comes_or_goes && self.folder.starts_with(path);
        event.paths.iter().any(|path| writes_graph(path) || replaces_folder(path))
    }
}

pub struct FileWatch {
    watcher: RecommendedWatcher,
    file: GraphFile,
    last_change: Arc<Mutex<Option<Instant>>>,
}

impl FileWatch {
    /// `None` where the system cannot watch the model. The menu can still reload it.
    pub fn new(ctx: &Context, model: &Path) -> Option<Self> {
        let file = GraphFile::of(model)?;
        let last_change = Arc::new(Mutex::new(None));
        let on_event = {
            let ctx = ctx.clone();
            let file = file.clone();
            let last_change = last_change.clone();
            move |event: notify::Result<Event>| {
                if event.is_ok_and(|event| file.is_concerned_by(&event))
                    && let Ok(mut last_change) = last_change.lock()
                {
                    *last_change = Some(Instant::now());
                    ctx.request_repaint_after(QUIET);
                }
            }
        };
        let watcher = notify::recommended_watcher(on_event).ok()?;
        let mut watch = Self { watcher, file, last_change };
        watch.watch_folders();
        Some(watch)
    }

    /// Programs often replace a file rather than write into it, which only its folder sees. They replace the folder too,
    /// which only the folder above sees, and a watch does not pass to the new folder.
    fn watch_folders(&mut self) {
        for folder in self.file.folder.ancestors() {
            // Both fail for a folder that is missing now. It is watched once the folder above reports it.
            _ = self.watcher.unwatch(folder);
            _ = self.watcher.watch(folder, RecursiveMode::NonRecursive);
        }
    }

    /// True once for each time that the file has been written.
    pub fn take_change(&mut self, ctx: &Context) -> bool {
        if !self.take_settled_change(ctx) {
            return false;
        }
        self.watch_folders();
        self.file.exists()
    }

    /// Whether there was a change, and all has been quiet since.
    fn take_settled_change(&self, ctx: &Context) -> bool {
        let Ok(mut last_change) = self.last_change.lock() else { return false };
        let Some(changed_at) = *last_change else { return false };
        if changed_at.elapsed() < QUIET {
            ctx.request_repaint_after(QUIET);
            return false;
        }
        *last_change = None;
        true
    }
}
