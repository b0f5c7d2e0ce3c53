//! The error of everything that reads or writes a file.

use std::{
    error::Error,
    io,
    path::{Path, PathBuf},
};

/// A failure, with the file that it is about.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    pub path: PathBuf,
    /// The message of the cause calls the file "it".
    pub cause: Box<dyn Error + Send + Sync>,
}

#[derive(Debug, thiserror::Error)]
enum AccessError {
    #[error("cannot read it: {0}")]
    Read(io::Error),
    #[error("cannot write it: {0}")]
    Write(io::Error),
    #[error("cannot create it: {0}")]
    Create(io::Error),
}

impl FileError {
    pub fn new(path: &Path, cause: impl Error + Send + Sync + 'static) -> Self {
        Self { path: path.to_owned(), cause: Box::new(cause) }
    }

    pub fn reading(path: &Path, error: io::Error) -> Self {
        Self::new(path, AccessError::Read(error))
    }

    pub fn writing(path: &Path, error: io::Error) -> Self {
        Self::new(path, AccessError::Write(error))
    }

    pub fn creating(path: &Path, error: io::Error) -> Self {
        Self::new(path, AccessError::Create(error))
    }
}
