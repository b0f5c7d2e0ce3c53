//! Opens whatever the user names: a file, a SavedModel's folder, a capture, a folder of dumps, or an event log.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    dump_folder,
    dump_folder::{capture, capture::CaptureFolder},
    event_log,
    files::{FileError, paths::short_name},
    model_file,
    saved_model_files::graph_file_in,
    timings,
};
use crate::engine::{
    driver::Source,
    ir::{Model, ReadError, Recording, RecordingKind, Snapshot},
};

#[derive(Debug, thiserror::Error)]
#[error("a folder of dumps cannot be compared; name one of its files")]
struct DumpsCompared;

/// `path` is a file, or the folder of a SavedModel.
pub fn read_model(path: &Path) -> Result<Model, FileError> {
    read_source(path, &Source::default())
}

/// [`read_model`], with a choice of MetaGraph and checkpoint, and with the model's companions.
pub fn read_source(path: &Path, source: &Source) -> Result<Model, FileError> {
    with_companions(read_alone(path, source)?, source, read_alone)
}

/// Reads only what is at `path`. For a folder of dumps, that includes the later dumps.
pub fn read_alone(path: &Path, source: &Source) -> Result<Model, FileError> {
    if path.is_dir() {
        read_folder(path, source)
    } else if event_log::is_event_file(path) {
        event_log::read_model(path, &[path.to_owned()], source.series)
    } else {
        model_file::read(path, source)
    }
}

fn read_folder(folder: &Path, source: &Source) -> Result<Model, FileError> {
    if capture::files::is_capture(folder) {
        return CaptureFolder::read(folder)?.open(source.series.unwrap_or(1));
    }
    let no_saved_model = match graph_file_in(folder) {
        Ok(file) => return model_file::read(&file, source),
        Err(error) => error,
    };
    if let Some(dumps) = dump_folder::read(folder, source.series)? {
        return Ok(dumps);
    }
    let event_files = event_log::event_files_below(folder);
    if event_files.is_empty() {
        return Err(no_saved_model);
    }
    event_log::read_model(folder, &event_files, source.series)
}

/// The model that `--compare` names.
#[derive(Debug)]
struct ComparedModel {
    path: PathBuf,
    model: Arc<Model>,
}

impl Snapshot for ComparedModel {
    fn title(&self) -> &str {
        "Differences"
    }

    fn file(&self) -> String {
        short_name(&self.path)
    }

    fn read(&self) -> Result<Option<Arc<Model>>, ReadError> {
        Ok(Some(self.model.clone()))
    }
}

/// Adds what `source` names beside the model: its profiles, and the model to compare with, for which `read` is called.
pub fn with_companions(
    mut model: Model,
    source: &Source,
    read: impl Fn(&Path, &Source) -> Result<Model, FileError>,
) -> Result<Model, FileError> {
    for path in &source.profiles {
        let profile = timings::read(Path::new(path))?;
        model.timings.push(profile.timings);
        model.warnings.extend(profile.warnings);
    }
    let Some(path) = source.compare.as_ref().map(PathBuf::from) else { return Ok(model) };
    let second =
        read(&path, &Source { tags: source.tags.clone(), python: source.python.clone(), ..Source::default() })?;
    if model.recording.is_some() || second.recording.is_some() {
        return Err(FileError::new(&path, DumpsCompared));
    }
    let snapshots = vec![Box::new(ComparedModel { path, model: Arc::new(second) }) as _];
    let kind = RecordingKind::Comparison;
    let recording = Recording { kind, snapshots, series_titles: Vec::new(), series_index: 0, capture: None };
    Ok(Model { recording: Some(recording), ..model })
}
