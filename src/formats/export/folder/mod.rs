//! Writes a SavedModel's folder: the new `saved_model.pb`, and a copy of the input's other files.

mod destination;
mod record;
mod swap;
mod warm_up;

use std::{
    fs, io,
    io::Write,
    path::{Path, PathBuf},
};

use crc32c::Crc32cWriter;
use tempfile::TempDir;

pub use self::{destination::OtherModel, swap::StagedFolder};
use self::{destination::stale_files, record::Record, swap::NEW, warm_up::Requests};
use crate::{
    engine::ir::{Model, ReadError},
    formats::{
        files::{
            FileError, bounded,
            bounded::MAX_MESSAGE_BYTES,
            paths::{is_same_file, parent, relative_parent},
            permissions, staged, unfinished,
        },
        inputs::Inputs,
        meta_graph::MetaFields,
        saved_model_files::{
            FINGERPRINT, GRAPH_FILE, KERAS_METADATA, Links, RECORD, WARM_UP, files_of, is_graph, is_variables,
        },
    },
};

#[derive(Debug, thiserror::Error)]
#[error("cannot copy it: {0}; open the model again")]
struct OutdatedCheckpoint(ReadError);

/// What goes into the export beside its graph.
pub struct Contents {
    /// The input's folder.
    source: PathBuf,
    /// The input's graph, whose permissions the new graph gets.
    graph_file: PathBuf,
    /// The files to copy, relative to either folder.
    copies: Vec<PathBuf>,
    /// Warm-up requests to write in place of the input's, if some had to go.
    warm_up: Option<Vec<u8>>,
    pub dropped_requests: usize,
    pub lacks_variables: bool,
}

impl Contents {
    pub fn of(model: &Model, meta: &MetaFields, source: &Path) -> Result<Self, FileError> {
        // The file's other MetaGraphs may need the variables too.
        let needs_variables = meta.has_saver || model.meta.tag_sets.len() > 1;
        if needs_variables
            && let Some(checkpoint) = &model.checkpoint
            && checkpoint.is_outdated()
        {
            checkpoint.check().map_err(|cause| FileError::new(source, OutdatedCheckpoint(cause)))?;
        }
        let unreadable = |error| FileError::reading(source, error);
        let mut copies = files_of(source, Links::Follow).map_err(unreadable)?;
        let graph_file = match copies.iter().find(|file| is_graph(file)) {
            Some(file) => source.join(file),
            None => source.join(GRAPH_FILE),
        };
        let lacks_variables = needs_variables
            && !copies.iter().any(|file| is_variables(file))
            && model.graph.ids().any(|id| model.graph[id].op.is_variable());

        let mut requests = Requests::default();
        if !meta.signature_changes.is_empty() && source.join(WARM_UP).is_file() {
            let stored = bounded::read_file(&source.join(WARM_UP), MAX_MESSAGE_BYTES).map_err(unreadable)?;
            requests = warm_up::answerable(&stored, &meta.signature_changes);
        }
        let dropped_requests = requests.dropped;
        let warm_up = if dropped_requests > 0 && !requests.kept.is_empty() { Some(requests.kept) } else { None };

        copies.retain(|file| match file.to_str() {
            Some(FINGERPRINT | RECORD) => false,
            Some(KERAS_METADATA) => meta.has_objects,
            Some(WARM_UP) => dropped_requests == 0,
            _ => !is_graph(file) && (needs_variables || !is_variables(file)),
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
        let unwritable = |error| FileError::writing(path, error);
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

        // An existing folder holds its own staging folder, since it may be a mount point, or the only place that can be written.
        let staging = staging_in(if place.is_dir() { &place } else { parent(&place) }).map_err(unwritable)?;
        self.write_all(&staging.path().join(NEW), &place, &files, fill).map_err(unwritable)?;
        Ok(StagedFolder { staging, place, files, stale, inputs: inputs.existing() })
    }

    /// Over the input only the graph is new. A loader prefers the binary graph to any graph in text.
    fn stage_in_place(
        self,
        place: PathBuf,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<StagedFolder> {
        let staging = staging_in(&place)?;
        let staged = staging.path().join(NEW);
        let mut graph = unfinished::uninterrupted(|| {
            fs::create_dir(&staged)?;
            permissions::create_like(&staged.join(GRAPH_FILE), &self.graph_file)
        })?;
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
        unfinished::uninterrupted(|| permissions::create_folders_like(staged, &self.source, Path::new("variables")))?;
        // No more people may read a new file than may read its original, or the file that it replaces.
        let create = |file: &Path, original: &Path| {
            let created = unfinished::uninterrupted(|| {
                permissions::create_folders_like(staged, &self.source, relative_parent(file))?;
                permissions::create_like(&staged.join(file), original)
            })?;
            permissions::restrict_like(&created, &place.join(file))?;
            io::Result::Ok(created)
        };
        for file in &self.copies {
            let mut copy = create(file, &self.source.join(file))?;
            io::copy(&mut fs::File::open(self.source.join(file))?, &mut copy)?;
            copy.sync_all()?;
        }
        if let Some(requests) = &self.warm_up {
            let mut file = create(Path::new(WARM_UP), &self.source.join(WARM_UP))?;
            staged::fill_file(&mut file, |out| out.write_all(requests))?;
        }
        // A frozen graph holds all the weights, so its checksum is taken on the way out and not by reading it again.
        let mut graph_checksum = 0;
        staged::fill_file(&mut create(Path::new(GRAPH_FILE), &self.graph_file)?, |out| {
            let mut summed = Crc32cWriter::new(out);
            fill(&mut summed)?;
            graph_checksum = summed.crc32c();
            Ok(())
        })?;
        Record::write(staged, files, graph_checksum, &self.source, place)
    }
}

fn staging_in(folder: &Path) -> io::Result<TempDir> {
    unfinished::begin(|| tempfile::Builder::new().prefix(staged::PREFIX).tempdir_in(folder))
}
