//! The files of a capture, beside TensorFlow's dumps.
//!
//! ```text
//! capture.json              the manifest
//! process-1234/*.pb         what one process has dumped
//! process-1234/notes.jsonl  what its Python has noted, one object a line
//! process-1234/3.debug      a GraphDebugInfo that a note names
//! ```

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::formats::{
    files::{FileError, Staged, bounded, bounded::MAX_MESSAGE_BYTES},
    text,
};

const VERSION: u32 = 1;
pub const MANIFEST: &str = "capture.json";
pub const NOTES: &str = "notes.jsonl";
/// How the name of each process's folder starts.
pub const PROCESS_PREFIX: &str = "process-";

#[derive(Debug, thiserror::Error)]
enum ManifestError {
    #[error("it is damaged: {0}")]
    Damaged(serde_json::Error),
    #[error("it is of version {0}, and this passlens reads captures of version {VERSION}")]
    Version(u32),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the format.
    passlens_capture: u32,
    /// The most bytes that the dumps may take.
    pub limit: u64,
    /// Whether later dumps were dropped, because they had reached the limit.
    pub is_capped: bool,
    /// `TF_XLA_FLAGS` as the program was started with it.
    pub xla_flags: String,
}

impl Manifest {
    pub fn new(limit: u64, xla_flags: String) -> Self {
        Self { passlens_capture: VERSION, limit, is_capped: false, xla_flags }
    }

    pub fn read(capture: &Path) -> Result<Self, FileError> {
        let path = capture.join(MANIFEST);
        match serde_json::from_str::<Self>(&text::read_file(&path)?) {
            Ok(manifest) if manifest.passlens_capture == VERSION => Ok(manifest),
            Ok(manifest) => Err(FileError::new(&path, ManifestError::Version(manifest.passlens_capture))),
            Err(error) => Err(FileError::new(&path, ManifestError::Damaged(error))),
        }
    }

    pub fn write(&self, capture: &Path) -> Result<(), FileError> {
        Staged::write(&capture.join(MANIFEST), |out| Ok(serde_json::to_writer_pretty(out, self)?))?.commit()
    }
}

/// `python/passlens/scripts/sitecustomize.py` writes these.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Note {
    /// The stacks of a function's nodes are in `file`. The name is empty for the graph of a session.
    Function {
        name: String,
        file: String,
    },
    Run(SessionRun),
    /// The line that has created a Keras layer.
    Layer {
        name: String,
        file: String,
        line: u32,
        function: String,
    },
    /// The program has set `TF_XLA_FLAGS` itself.
    XlaFlags {
        value: String,
    },
}

/// The first run of a session with these nodes.
#[derive(Serialize, Deserialize)]
pub struct SessionRun {
    /// What to call its graph.
    pub name: String,
    pub fetches: Vec<String>,
    pub feeds: Vec<String>,
    /// In seconds since 1970.
    pub started: f64,
}

pub fn is_capture(folder: &Path) -> bool {
    folder.join(MANIFEST).is_file()
}

pub fn process_folders(capture: &Path) -> io::Result<Vec<PathBuf>> {
    let named = fs::read_dir(capture)?.flatten();
    let named = named.filter(|entry| entry.file_name().to_string_lossy().starts_with(PROCESS_PREFIX));
    Ok(named.map(|entry| entry.path()).filter(|path| path.is_dir()).sorted().collect())
}

/// A process without notes has no file. A line that cannot be read adds a warning.
pub fn read_notes(process: &Path, warnings: &mut Vec<String>) -> Vec<Note> {
    let path = process.join(NOTES);
    let bytes = bounded::read_file(&path, MAX_MESSAGE_BYTES).unwrap_or_default();
    let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let (notes, damaged): (Vec<_>, Vec<_>) = lines.map(serde_json::from_slice).partition_result();
    if !damaged.is_empty() {
        warnings
            .push(format!("{} is damaged or cut short, so some names and source lines are missing", path.display()));
    }
    notes
}
