//! Bytes to models and back.

mod bounded;
mod checkpoint;
pub mod config_file;
mod containers;
pub mod dot;
pub mod dump;
mod dump_folder;
mod folder;
mod foreign;
mod inputs;
mod meta_graph;
mod permissions;
mod read;
pub mod report;
pub mod schema;
mod staged;
pub mod text;
pub mod unfinished;
mod validate;
mod windows_paths;
pub mod workspace;
mod write;

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

pub use self::{
    checkpoint::Bundle,
    containers::{LIBRARY, NODE},
    folder::{OtherModel, holding as folder_holding, parts::holds_model},
    inputs::{Inputs, is_part_of_model},
    read::{parse_graph, parse_model, read_model, read_source},
    staged::{Staged, is_same_file},
    write::{Encoding, Exported, encode_graph, export, output_format},
};

/// Protobuf's own limit on a message, and so on a graph and on any tensor in it.
const MAX_BYTES: u64 = 2 << 30;

/// A failure, with the file that it is about.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    pub path: PathBuf,
    pub cause: String,
}

impl FileError {
    pub fn new(path: &Path, cause: impl fmt::Display) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }

    fn io(path: &Path, doing: &str, error: &io::Error) -> Self {
        Self::new(path, format_args!("cannot {doing} it: {error}"))
    }
}
