//! Which files of a folder belong to its SavedModel. Anything else there is the user's own, and may be large.

use std::{
    io,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

pub const GRAPH_FILE: &str = "saved_model.pb";
/// Those that we read, in the order in which a loader prefers them.
const MODEL_FILES: [&str; 4] = [GRAPH_FILE, "saved_model.pbtxt", "saved_model.pb.gz", "saved_model.pbtxt.gz"];
/// What TensorFlow writes for a graph of over 2 GiB.
pub const CHUNKED_FILE: &str = "saved_model.cpb";
/// It holds checksums of the graph that it was written with, and no loader needs it.
pub const FINGERPRINT: &str = "fingerprint.pb";
/// It describes the object graph.
pub const KERAS_METADATA: &str = "keras_metadata.pb";
/// What TensorFlow Serving runs as it loads the model.
pub const WARM_UP: &str = "assets.extra/tf_serving_warmup_requests";
/// See [`super::record`].
pub const RECORD: &str = "passlens.json";
const OTHER_PARTS: [&str; 8] =
    ["variables", "assets", "assets.extra", "debug", KERAS_METADATA, FINGERPRINT, "tfhub_module.pb", RECORD];

#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    /// For reading: the files are wherever the links lead.
    Follow,
    /// For replacing: a link counts as a file, and what it leads to is not ours to touch.
    List,
}

pub fn graph_files() -> impl Iterator<Item = &'static str> {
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

/// Whether a loader would take a file at this place below a folder for a part of the model.
pub fn is_reserved(file: &Path) -> bool {
    is_graph(file)
        || is_variables(file)
        || file == Path::new(WARM_UP)
        || OTHER_PARTS.iter().any(|part| file == Path::new(part))
}

/// Below the folder.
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
            if entry.file_type().is_file() || !follows && entry.path_is_symlink() {
                files.push(entry.path().strip_prefix(folder).map_err(io::Error::other)?.to_owned());
            }
        }
    }
    Ok(files)
}
