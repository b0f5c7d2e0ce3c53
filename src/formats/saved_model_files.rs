//! Which files of a folder belong to its SavedModel. Anything else there is the user's own, and may be large.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use walkdir::WalkDir;

use super::files::{
    FileError,
    paths::{parent, real_path},
};
use crate::engine::ir::Model;

pub const GRAPH_FILE: &str = "saved_model.pb";
/// The graph files that we read, in the order in which a loader prefers them.
const MODEL_FILES: [&str; 4] = [GRAPH_FILE, "saved_model.pbtxt", "saved_model.pb.gz", "saved_model.pbtxt.gz"];
/// What TensorFlow writes for a graph of over 2 GiB.
pub const CHUNKED_FILE: &str = "saved_model.cpb";
/// Checksums of the graph that the file was written with. No loader needs them.
pub const FINGERPRINT: &str = "fingerprint.pb";
/// Keras's description of the object graph.
pub const KERAS_METADATA: &str = "keras_metadata.pb";
/// What TensorFlow Serving runs as it loads the model.
pub const WARM_UP: &str = "assets.extra/tf_serving_warmup_requests";
/// What an export notes about itself.
pub const RECORD: &str = "passlens.json";
const OTHER_PARTS: [&str; 8] =
    ["variables", "assets", "assets.extra", "debug", KERAS_METADATA, FINGERPRINT, "tfhub_module.pb", RECORD];

#[derive(Debug, thiserror::Error)]
enum NoSingleModel {
    #[error(
        "this folder has no saved_model.pb, so it is not a SavedModel, and it has no series of dumps and no event log"
    )]
    None,
    #[error("this folder holds several models; name one, such as {}", example.display())]
    Several { example: PathBuf },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    /// For reading: the files are wherever the links lead.
    Follow,
    /// For replacing: a link counts as a file, and what it leads to is not ours to touch.
    List,
}

fn graph_files() -> impl Iterator<Item = &'static str> {
    MODEL_FILES.into_iter().chain([CHUNKED_FILE])
}

pub fn is_graph(file: &Path) -> bool {
    graph_files().any(|name| file == Path::new(name))
}

pub fn is_variables(file: &Path) -> bool {
    file.parent() == Some(Path::new("variables"))
        && file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("variables."))
}

pub fn holds_model(folder: &Path) -> bool {
    graph_files().any(|name| folder.join(name).symlink_metadata().is_ok())
}

/// The file that holds the graph of the SavedModel in a folder, or in its only subfolder that has a model.
pub fn graph_file_in(folder: &Path) -> Result<PathBuf, FileError> {
    // A chunked file is found too, so that reading it can say what it is.
    let directly_in = |folder: &Path| graph_files().map(|name| folder.join(name)).find(|file| file.is_file());
    if let Some(file) = directly_in(folder) {
        return Ok(file);
    }
    // TensorFlow Serving keeps each version in a folder of its own.
    let entries = fs::read_dir(folder).map_err(|error| FileError::reading(folder, error))?;
    let versions = entries.flatten().filter_map(|entry| directly_in(&entry.path())).sorted().collect_vec();
    match versions.as_slice() {
        [only] => Ok(only.clone()),
        [] => Err(FileError::new(folder, NoSingleModel::None)),
        [.., last] => Err(FileError::new(folder, NoSingleModel::Several { example: last.clone() })),
    }
}

/// The graph's file, for a model that was opened by the path `source`.
pub fn graph_file_of(source: &Path) -> Option<PathBuf> {
    if source.is_dir() { graph_file_in(source).ok() } else { Some(source.to_owned()) }
}

/// The folder of the SavedModel that was opened by the path `source`.
pub fn folder_holding(source: &Path) -> Option<PathBuf> {
    Some(parent(&graph_file_of(source)?).to_owned())
}

/// The folder with the other files of a SavedModel that was opened by the path `source`, or was converted from it.
pub fn folder_of(model: &Model, source: Option<&Path>) -> Option<PathBuf> {
    match &model.converted {
        Some(folder) => Some(AsRef::<Path>::as_ref(&**folder).to_owned()),
        None => folder_holding(source?),
    }
}

/// Whether a loader would take the file at `path` for a part of a SavedModel in `folder`.
pub fn is_part_of_model(folder: &Path, path: &Path) -> bool {
    let real = real_path(path);
    let Ok(below) = real.strip_prefix(real_path(folder)) else { return false };
    is_reserved(below) || below.starts_with("assets")
}

/// Whether a loader would take a file at this place below a folder for a part of the model.
fn is_reserved(file: &Path) -> bool {
    is_graph(file)
        || is_variables(file)
        || file == Path::new(WARM_UP)
        || OTHER_PARTS.iter().any(|part| file == Path::new(part))
}

/// The model's files, relative to its folder.
pub fn files_of(folder: &Path, links: Links) -> io::Result<Vec<PathBuf>> {
    let follows = links == Links::Follow;
    let mut files = Vec::new();
    for part in OTHER_PARTS.into_iter().chain(graph_files()).map(|part| folder.join(part)) {
        let is_there = if follows { part.exists() } else { part.symlink_metadata().is_ok() };
        if !is_there {
            continue;
        }
        for entry in WalkDir::new(part).follow_links(follows).follow_root_links(follows).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() || (!follows && entry.path_is_symlink()) {
                files.push(entry.path().strip_prefix(folder).map_err(io::Error::other)?.to_owned());
            }
        }
    }
    Ok(files)
}
