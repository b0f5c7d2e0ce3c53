//! `passlens.json`, by which an export knows that a folder holds nothing but its own earlier result.

use std::{
    fs,
    fs::File,
    io,
    path::{Path, PathBuf},
};

use crc32c::Crc32cWriter;
use serde::{Deserialize, Serialize};

use crate::formats::{
    files::{bounded, paths::real_path, unfinished},
    saved_model_files::{GRAPH_FILE, RECORD},
};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// A checksum of the relative path from this folder to the input's. The path itself would tell others of the user's machine.
    input: u32,
    /// A checksum of the graph and of the variables' index, which holds a checksum of each value.
    content: u32,
    /// Relative to the folder.
    files: Vec<String>,
}

fn input_checksum(source: &Path, place: &Path) -> u32 {
    let source = real_path(source);
    let relative = pathdiff::diff_paths(&source, real_path(place)).unwrap_or(source);
    crc32c::crc32c(relative.as_os_str().as_encoded_bytes())
}

/// Goes on from the checksum of the graph in `folder`.
fn content_checksum(folder: &Path, graph_checksum: u32) -> io::Result<u32> {
    let index = folder.join("variables/variables.index");
    if index.exists() { append_file(graph_checksum, &index) } else { Ok(graph_checksum) }
}

fn append_file(checksum: u32, path: &Path) -> io::Result<u32> {
    let mut sum = Crc32cWriter::new_with_seed(io::sink(), checksum);
    io::copy(&mut File::open(path)?, &mut sum)?;
    Ok(sum.crc32c())
}

impl Record {
    /// Describes the `files` in `staged`, which are an export of `source` and will go to `place`.
    pub fn write(staged: &Path, files: &[PathBuf], graph_checksum: u32, source: &Path, place: &Path) -> io::Result<()> {
        let mut files: Vec<_> = files.iter().map(|file| file.to_string_lossy().into_owned()).collect();
        files.sort();
        let content = content_checksum(staged, graph_checksum)?;
        let record = Self { version: VERSION, input: input_checksum(source, place), content, files };
        unfinished::uninterrupted(|| fs::write(staged.join(RECORD), serde_json::to_vec_pretty(&record)?))
    }

    /// `None` unless `place` holds an export of `source` that nothing has written over since.
    pub fn of_export(source: &Path, place: &Path) -> Option<Self> {
        let stored = bounded::read_file(&place.join(RECORD), MAX_BYTES).ok()?;
        let mut record: Self = serde_json::from_slice(&stored).ok()?;
        if record.version != VERSION || record.input != input_checksum(source, place) {
            return None;
        }
        let graph_checksum = append_file(0, &place.join(GRAPH_FILE)).ok()?;
        if record.content != content_checksum(place, graph_checksum).ok()? {
            return None;
        }
        record.files.sort();
        Some(record)
    }

    pub fn lists(&self, file: &Path) -> bool {
        self.files.binary_search(&file.to_string_lossy().into_owned()).is_ok()
    }
}
