//! Writes a SavedModel's folder: the new `saved_model.pb`, and a copy of the input's other files.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use itertools::Itertools;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{FileError, Staged, is_same_file, meta_graph::Rest, read::MODEL_FILES, staged, unfinished};
use crate::engine::model::Model;

const GRAPH_FILE: &str = "saved_model.pb";
/// It holds checksums of the old graph, and no loader needs it.
const FINGERPRINT: &str = "fingerprint.pb";
/// It describes the object graph.
const KERAS_METADATA: &str = "keras_metadata.pb";

/// Finished files that are not in their place yet. Dropping it removes them.
pub struct StagedFolder {
    staging: TempDir,
    place: PathBuf,
    /// Below both folders. The graph comes last.
    files: Vec<PathBuf>,
    /// Of the model that is replaced.
    stale: Vec<PathBuf>,
}

/// The folder of the SavedModel that was opened by this path.
pub fn holding(source: &Path) -> Option<PathBuf> {
    let file = if source.is_dir() { super::read::file_in_folder(source).ok()? } else { source.to_owned() };
    Some(parent(&file).to_owned())
}

pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn is_variables(file: &Path) -> bool {
    file.parent() == Some(Path::new("variables"))
        && file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("variables."))
}

/// The files that belong to a SavedModel, below its folder. Anything else there is the user's own, and may be large.
fn files_of(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let parts = ["variables", "assets", "assets.extra", "debug", KERAS_METADATA, FINGERPRINT, "tfhub_module.pb"];
    let parts = parts.into_iter().chain(MODEL_FILES).map(|part| folder.join(part)).filter(|part| part.exists());
    let entries = parts.flat_map(|part| WalkDir::new(part).follow_links(true).sort_by_file_name());
    let files = entries.filter_ok(|entry| entry.file_type().is_file());
    files.map(|entry| Ok(entry?.path().strip_prefix(folder).map_err(io::Error::other)?.to_owned())).collect()
}

/// Also returns warnings.
pub fn stage(
    model: &Model,
    rest: &Rest,
    source: &Path,
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(StagedFolder, Vec<String>), FileError> {
    let place = fs::canonicalize(path).unwrap_or_else(|_| path.components().collect());
    let is_in_place = is_same_file(source, &place);
    let old = check_place(&place).map_err(|cause| FileError::new(path, cause))?;
    let has_variables = rest.has_saver || model.meta.tag_sets.len() > 1;
    let checkpoint = model.checkpoint.as_ref().filter(|_| has_variables);
    if let Some(Err(cause)) =
        checkpoint.filter(|checkpoint| checkpoint.is_outdated()).map(|checkpoint| checkpoint.check())
    {
        return Err(FileError::new(path, format!("cannot write it: {cause}; open the model again")));
    }

    let is_graph = |file: &Path| MODEL_FILES.iter().any(|name| file == Path::new(name));
    let is_copied = |file: &PathBuf| match file.to_str() {
        _ if is_in_place || is_graph(file) => false,
        Some(FINGERPRINT) => false,
        Some(KERAS_METADATA) => rest.has_objects,
        _ => has_variables || !is_variables(file),
    };
    let mut files = files_of(source).map_err(|error| FileError::io(source, "read", &error))?;
    let mut warnings = Vec::new();
    if has_variables
        && !files.iter().any(|file| is_variables(file))
        && model.graph.ids().any(|id| model.graph[id].op.is_variable())
    {
        warnings.push("the input has no variables folder, so the output has none either".to_owned());
    }
    files.retain(is_copied);

    // Inside an existing folder, since that may be a mount point, or the only place that can be written.
    let home = if place.is_dir() { &place } else { parent(&place) };
    let copy_all = || {
        let staging = unfinished::begin(|| tempfile::Builder::new().prefix(staged::PREFIX).tempdir_in(home))?;
        fs::create_dir_all(staging.path().join("model/variables"))?;
        for file in &files {
            let copy = staging.path().join("model").join(file);
            fs::create_dir_all(parent(&copy))?;
            let mut out = fs::File::create_new(copy)?;
            io::copy(&mut fs::File::open(source.join(file))?, &mut out).and_then(|_| out.sync_all())?;
        }
        Ok(staging)
    };
    let staging = copy_all().map_err(|error| FileError::io(path, "write", &error))?;
    let graph = Staged::write(&staging.path().join("model").join(GRAPH_FILE), fill).and_then(Staged::commit);
    graph.map_err(|error| FileError::new(path, error.cause))?;

    files.push(GRAPH_FILE.into());
    let is_stale = |file: &PathBuf| {
        is_graph(file) || is_variables(file) || [FINGERPRINT, KERAS_METADATA].iter().any(|name| file == Path::new(name))
    };
    // Over the input only the graph is new. A loader prefers it to one in text.
    let stale = old.into_iter().filter(|file| !is_in_place && is_stale(file) && !files.contains(file)).collect();
    Ok((StagedFolder { staging, place, files, stale }, warnings))
}

/// The files of the model that is there, if the place can take a new one.
fn check_place(place: &Path) -> Result<Vec<PathBuf>, String> {
    match fs::read_dir(place) {
        Ok(_) if MODEL_FILES.iter().any(|name| place.join(name).is_file()) => {
            files_of(place).map_err(|error| format!("cannot read it: {error}"))
        }
        Ok(mut entries) => match entries.next().and_then(Result::ok) {
            Some(entry) => Err(format!(
                "this folder holds no SavedModel but other things, such as {}; name a new one",
                entry.file_name().display()
            )),
            None => Ok(Vec::new()),
        },
        Err(_) if place.is_file() => Err("cannot write a SavedModel there: it is a file, and no folder".to_owned()),
        Err(_) if !parent(place).is_dir() => {
            Err(format!("cannot write it: there is no folder {}", parent(place).display()))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(format!("cannot write it: {error}")),
    }
}

impl StagedFolder {
    /// A new folder appears at once. In an old one each file is renamed into its place, and what is not the model's stays.
    pub fn commit(self) -> Result<(), FileError> {
        let staged = self.staging.path().join("model");
        let replace = |file: &PathBuf| {
            fs::create_dir_all(parent(&self.place.join(file)))?;
            fs::rename(staged.join(file), self.place.join(file))
        };
        let outcome = unfinished::uninterrupted(|| match self.place.is_dir() {
            true => self
                .files
                .iter()
                .try_for_each(replace)
                .and_then(|()| self.stale.iter().try_for_each(|file| fs::remove_file(self.place.join(file)))),
            false => fs::rename(&staged, &self.place),
        });
        outcome.map_err(|error| FileError::io(&self.place, "write", &error))
    }
}
