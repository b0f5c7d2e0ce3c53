//! Measured times: from `passlens profile`, from TensorFlow's profiler, or from a `RunMetadata`.

mod own;
mod partial;
mod step_stats;
mod sums;
mod xplane;

use std::path::{Path, PathBuf};

pub use self::own::{is_own, median_of_runs, write};
use self::partial::Reader;
use super::{
    event_log,
    files::{FileError, bounded, bounded::MAX_MESSAGE_BYTES, paths::short_name},
    text,
};
use crate::engine::ir::{Timings, wire::WireError};

const WHAT_IS_TAKEN: &str = "the output of `passlens profile`, an .xplane.pb, or a binary RunMetadata";

#[derive(Debug, thiserror::Error)]
pub enum TimingsError {
    #[error("it is damaged, or not {WHAT_IS_TAKEN}: {0}")]
    Damaged(#[from] WireError),
    #[error("it is damaged, or not {WHAT_IS_TAKEN}: {0}")]
    Json(#[from] serde_json::Error),
    #[error("it is not {WHAT_IS_TAKEN}")]
    Text,
    #[error("it is a profile of version {0}, and this passlens reads version 1")]
    Version(u32),
    #[error("it is cut short before the name of any op")]
    CutShort,
    #[error("it has the time of no op; profile at least one run of the model")]
    NoOps,
    #[error("this log has no .xplane.pb, and no event with a RunMetadata")]
    EmptyLog,
}

pub struct Read {
    pub timings: Timings,
    pub warnings: Vec<String>,
}

/// `path` is a file, or a log folder.
pub fn read(path: &Path) -> Result<Read, FileError> {
    let mut warnings = Vec::new();
    let (file, bytes) = if path.is_dir() {
        from_log_folder(path, &mut warnings)?
    } else if event_log::is_event_file(path) {
        from_events(path, &[path.to_owned()])?
    } else {
        (path.to_owned(), read_file(path)?)
    };
    let reader = Reader::default();
    let timings = parse_with(&bytes, &reader).map_err(|cause| FileError::new(&file, cause))?;
    if reader.is_cut_short() {
        warnings.push(format!("{} is cut short, so some times may be missing", file.display()));
    }
    Ok(Read { timings: Timings { name: short_name(path), ..timings }, warnings })
}

fn read_file(path: &Path) -> Result<Vec<u8>, FileError> {
    bounded::read_file(path, MAX_MESSAGE_BYTES).map_err(|error| FileError::reading(path, error))
}

/// The profiler names each of its folders by the time, so the last path is the latest profile.
fn from_log_folder(folder: &Path, warnings: &mut Vec<String>) -> Result<(PathBuf, Vec<u8>), FileError> {
    let files = event_log::files_below(folder, |name| name.ends_with(".xplane.pb") && !name.starts_with('.'));
    let Some(latest) = files.iter().max_by_key(|file| file.parent().and_then(Path::file_name)) else {
        return from_events(folder, &event_log::event_files_below(folder));
    };
    if files.len() > 1 {
        warnings.push(format!("{} has {} profiles, and {} was read", folder.display(), files.len(), latest.display()));
    }
    Ok((latest.clone(), read_file(latest)?))
}

fn from_events(log: &Path, files: &[PathBuf]) -> Result<(PathBuf, Vec<u8>), FileError> {
    for file in files.iter().rev() {
        if let Some(metadata) = event_log::last_run_metadata(file).map_err(|error| FileError::reading(file, error))? {
            return Ok((file.clone(), metadata));
        }
    }
    Err(FileError::new(log, TimingsError::EmptyLog))
}

fn parse_with(bytes: &[u8], reader: &Reader) -> Result<Timings, TimingsError> {
    let timings = if !bytes.is_empty() && text::is_text(bytes) {
        own::parse(&text::decode(bytes))?
    } else if step_stats::is_run_metadata(bytes) {
        step_stats::parse(bytes, reader)?
    } else {
        xplane::parse(bytes, reader)?
    };
    match (timings.ops.is_empty(), reader.is_cut_short()) {
        (true, true) => Err(TimingsError::CutShort),
        (true, false) => Err(TimingsError::NoOps),
        (false, _) => Ok(timings),
    }
}

/// For the bytes of a profile in any of the formats.
pub fn parse(bytes: &[u8]) -> Result<Timings, TimingsError> {
    parse_with(bytes, &Reader::default())
}
