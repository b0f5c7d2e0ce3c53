//! Why a tensor cannot be read from a checkpoint.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::engine::ir::DType;

#[derive(Clone, Debug, thiserror::Error)]
pub enum CheckpointError {
    #[error("{} {fault}", path.display())]
    InFile { path: PathBuf, fault: Fault },
    #[error("it exceeds the limit of 2 GiB, which is the most that a graph can hold")]
    TooLarge,
    #[error("{tensor} is stored as a {dtype}, in a form that is not read")]
    UnsupportedDType { tensor: String, dtype: DType },
}

/// What is wrong with one of a checkpoint's files. Each message follows the file's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error("is missing")]
    Missing,
    #[error("cannot be read: {0}")]
    Unreadable(Arc<io::Error>),
    #[error("has no index beside it; a checkpoint of one file, from before TensorFlow 0.12, is not read")]
    SingleFile,
    #[error("is cut short, or is no checkpoint's")]
    NoFooter,
    #[error("is cut short")]
    CutShort,
    #[error("is damaged")]
    Damaged,
    #[error("is damaged: it has no header")]
    NoHeader,
    #[error("is damaged: the checksum does not match")]
    WrongChecksum,
    #[error("is big-endian, which is not read")]
    BigEndian,
    #[error("has been written since the model was opened")]
    Overwritten,
    #[error("has no tensor {0}")]
    NoTensor(String),
    #[error("has {0} in another shape")]
    OtherShape(String),
    #[error("lacks a part of {0}")]
    MissingSlice(String),
}

impl Fault {
    pub fn in_file(self, path: &Path) -> CheckpointError {
        CheckpointError::InFile { path: path.to_owned(), fault: self }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            _ => Self::Unreadable(Arc::new(error)),
        }
    }
}
