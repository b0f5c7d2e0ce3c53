//! Opens whatever the user names: a file, a SavedModel's folder, or a folder of dumps.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    dump_folder,
    files::{FileError, paths::short_name},
    model_file,
    saved_model_files::graph_file_in,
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

/// [`read_model`], with a choice of MetaGraph and checkpoint, and with the graphs that follow: the later dumps of a
/// folder, or the model to compare with.
pub fn read_source(path: &Path, source: &Source) -> Result<Model, FileError> {
    let model = if path.is_dir() { read_folder(path, source)? } else { model_file::read(path, source)? };
    with_comparison(model, source)
}

fn read_folder(folder: &Path, source: &Source) -> Result<Model, FileError> {
    match graph_file_in(folder) {
        Ok(file) => model_file::read(&file, source),
        Err(no_saved_model) => dump_folder::read(folder, source.series)?.ok_or(no_saved_model),
    }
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

pub fn with_comparison(model: Model, source: &Source) -> Result<Model, FileError> {
    let Some(path) = source.compare.as_ref().map(PathBuf::from) else { return Ok(model) };
    let second = read_source(&path, &Source { tags: source.tags.clone(), ..Source::default() })?;
    if model.recording.is_some() || second.recording.is_some() {
        return Err(FileError::new(&path, DumpsCompared));
    }
    let snapshots = vec![Box::new(ComparedModel { path, model: Arc::new(second) }) as _];
    let recording =
        Recording { kind: RecordingKind::Comparison, snapshots, series_titles: Vec::new(), series_index: 0 };
    Ok(Model { recording: Some(recording), ..model })
}
