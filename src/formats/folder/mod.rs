//! Writes a SavedModel's folder: the new `saved_model.pb`, and a copy of the input's other files.

pub mod parts;
mod record;
mod swap;
mod warm_up;

use std::{
    fs, io,
    io::Write,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

pub use self::swap::StagedFolder;
use self::{
    parts::{FINGERPRINT, GRAPH_FILE, KERAS_METADATA, Links, RECORD, WARM_UP, files_of, is_graph, is_variables},
    record::Record,
    swap::{NEW, parent_below},
};
use super::{FileError, Inputs, MAX_BYTES, bounded, is_same_file, meta_graph::Rest, permissions, staged, unfinished};
use crate::engine::ir::Model;

/// What to do with a folder that holds a model other than the input or its earlier export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherModel {
    Keep,
    Replace,
}

/// The folder of the SavedModel that was opened by this path.
pub fn holding(source: &Path) -> Option<PathBuf> {
    let file = if source.is_dir() { super::read::file_in_folder(source).ok()? } else { source.to_owned() };
    Some(parent(&file).to_owned())
}

pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// What goes into the export beside its graph.
pub struct Contents {
    source: PathBuf,
    /// Of the input's graph, for its permissions.
    graph_file: PathBuf,
    /// Below both folders.
    copies: Vec<PathBuf>,
    /// In place of the input's, if some requests had to go.
    warm_up: Option<Vec<u8>>,
    pub dropped_requests: usize,
    pub lacks_variables: bool,
}

impl Contents {
    pub fn of(model: &Model, rest: &Rest, source: &Path) -> Result<Self, FileError> {
        let has_variables = rest.has_saver || model.meta.tag_sets.len() > 1;
        let checkpoint = model.checkpoint.as_ref().filter(|checkpoint| has_variables && checkpoint.is_outdated());
        if let Some(Err(cause)) = checkpoint.map(|checkpoint| checkpoint.check()) {
            return Err(FileError::new(source, format!("cannot copy it: {cause}; open the model again")));
        }
        let unreadable = |error: io::Error| FileError::io(source, "read", &error);
        let mut copies = files_of(source, Links::Follow).map_err(unreadable)?;
        let graph_file =
            source.join(copies.iter().find(|file| is_graph(file)).map_or(Path::new(GRAPH_FILE), PathBuf::as_path));
        let lacks_variables = has_variables
            && !copies.iter().any(|file| is_variables(file))
            && model.graph.ids().any(|id| model.graph[id].op.is_variable());

        let (mut warm_up, mut dropped_requests) = (None, 0);
        if !rest.signature_changes.is_empty() && source.join(WARM_UP).is_file() {
            let stored = bounded::read_file(&source.join(WARM_UP), MAX_BYTES).map_err(unreadable)?;
            let (kept, dropped) = warm_up::answerable(&stored, &rest.signature_changes);
            (warm_up, dropped_requests) = ((dropped > 0 && !kept.is_empty()).then_some(kept), dropped);
        }
        copies.retain(|file| match file.to_str() {
            Some(FINGERPRINT | RECORD) => false,
            Some(KERAS_METADATA) => rest.has_objects,
            Some(WARM_UP) => dropped_requests == 0,
            _ => !is_graph(file) && (has_variables || !is_variables(file)),
        });
        Ok(Self { source: source.to_owned(), graph_file, copies, warm_up, dropped_requests, lacks_variables })
    }

    pub fn has_keras_metadata(&self) -> bool {
        self.copies.iter().any(|file| file == Path::new(KERAS_METADATA))
    }

    /// `fill` writes the graph.
    pub fn stage(
        self,
        inputs: &Inputs,
        path: &Path,
        other_model: OtherModel,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<StagedFolder, FileError> {
        let place = fs::canonicalize(path).unwrap_or_else(|_| path.components().collect());
        let unwritable = |error: io::Error| FileError::io(path, "write", &error);
        if is_same_file(&self.source, &place) {
            return self.stage_in_place(place, fill).map_err(unwritable);
        }
        let mut files = self.copies.clone();
        if self.warm_up.is_some() {
            files.push(WARM_UP.into());
        }
        files.extend([RECORD, GRAPH_FILE].map(PathBuf::from));
        let stale =
            stale_files(&self.source, &place, &files, other_model).map_err(|cause| FileError::new(path, cause))?;

        // Inside an existing folder, since that may be a mount point, or the only place that can be written.
        let staging = staging_in(if place.is_dir() { &place } else { parent(&place) }).map_err(unwritable)?;
        self.write_all(&staging.path().join(NEW), &place, &files, fill).map_err(unwritable)?;
        Ok(StagedFolder { staging, place, files, stale, inputs: inputs.existing() })
    }

    /// Over the input only the graph is new. A loader prefers it to one in text.
    fn stage_in_place(
        self,
        place: PathBuf,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<StagedFolder> {
        let staging = staging_in(&place)?;
        let staged = staging.path().join(NEW);
        fs::create_dir(&staged)?;
        let mut graph = permissions::create_like(&staged.join(GRAPH_FILE), &self.graph_file)?;
        if let Ok(old) = fs::metadata(place.join(GRAPH_FILE)) {
            graph.set_permissions(old.permissions())?;
        }
        staged::fill_file(&mut graph, fill)?;
        // These two describe the old graph.
        let stale =
            [FINGERPRINT, RECORD].map(PathBuf::from).into_iter().filter(|file| place.join(file).is_file()).collect();
        Ok(StagedFolder { staging, place, files: vec![GRAPH_FILE.into()], stale, inputs: Vec::new() })
    }

    fn write_all(
        &self,
        staged: &Path,
        place: &Path,
        files: &[PathBuf],
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        permissions::create_folders_like(staged, &self.source, Path::new("variables"))?;
        // No more people may read a new file than may read its original, or the one that it replaces.
        let create = |file: &Path, original: &Path| {
            permissions::create_folders_like(staged, &self.source, parent_below(file))?;
            let created = permissions::create_like(&staged.join(file), original)?;
            permissions::restrict_like(&created, &place.join(file))?;
            io::Result::Ok(created)
        };
        for file in &self.copies {
            let mut copy = create(file, &self.source.join(file))?;
            io::copy(&mut fs::File::open(self.source.join(file))?, &mut copy)?;
            copy.sync_all()?;
        }
        if let Some(requests) = &self.warm_up {
            staged::fill_file(&mut create(Path::new(WARM_UP), &self.source.join(WARM_UP))?, |out| {
                out.write_all(requests)
            })?;
        }
        staged::fill_file(&mut create(Path::new(GRAPH_FILE), &self.graph_file)?, fill)?;
        Record::write(staged, files, &self.source, place)
    }
}

fn staging_in(folder: &Path) -> io::Result<TempDir> {
    unfinished::begin(|| tempfile::Builder::new().prefix(staged::PREFIX).tempdir_in(folder))
}

/// Why a place cannot take an export.
#[derive(Debug, thiserror::Error)]
enum Occupied {
    #[error("this folder holds another SavedModel; name a new folder, or replace that model with --force")]
    OtherModel,
    #[error("this folder holds no SavedModel but other things, such as {}; name a new one", .0.display())]
    OtherThings(PathBuf),
    #[error("its {} is not from the earlier export; move it away, or replace it with --force", .0.display())]
    AddedFile(PathBuf),
    #[error("cannot write a SavedModel there: it is a file, and no folder")]
    File,
    #[error("cannot write it: there is no folder {}", .0.display())]
    NoParent(PathBuf),
    #[error("cannot write it: {0}")]
    Unreadable(#[from] io::Error),
}

/// What must go from a place for it to hold these `files` as a model, with the graph first.
fn stale_files(
    source: &Path,
    place: &Path,
    files: &[PathBuf],
    other_model: OtherModel,
) -> Result<Vec<PathBuf>, Occupied> {
    match fs::read_dir(place) {
        Ok(_) if parts::holds_model(place) => {}
        Ok(mut entries) => {
            return match entries.next().transpose()? {
                Some(entry) => Err(Occupied::OtherThings(entry.file_name().into())),
                None => Ok(Vec::new()),
            };
        }
        Err(_) if place.is_file() => return Err(Occupied::File),
        Err(_) if !parent(place).is_dir() => return Err(Occupied::NoParent(parent(place).to_owned())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => return Err(error.into()),
    }

    let mut stale = files_of(place, Links::List)?;
    stale.sort_by_key(|file| !is_graph(file));
    if other_model == OtherModel::Replace {
        return Ok(stale);
    }
    // What the user has added to our earlier export stays.
    let record = Record::of_export(source, place).ok_or(Occupied::OtherModel)?;
    let (ours, added): (Vec<_>, Vec<_>) = stale.into_iter().partition(|file| record.lists(file));
    match added.into_iter().find(|added| files.iter().any(|file| file.starts_with(added))) {
        Some(in_the_way) => Err(Occupied::AddedFile(in_the_way)),
        None => Ok(ours),
    }
}
