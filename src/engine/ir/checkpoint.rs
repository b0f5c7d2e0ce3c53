//! The values of a model's variables. `formats` reads them, and only when a pass asks.

use std::{fmt, ops::Range};

use super::graph::{AttrBuf, DType, Shape};

/// Why a file could not be read. The concrete type belongs to `formats`, which the engine does not know.
pub type ReadError = Box<dyn std::error::Error + Send + Sync>;

/// A slice of a tensor: a range for each axis, or `None` for the whole axis. An empty list means the whole tensor.
pub type Extents = Vec<Option<Range<i64>>>;

/// A tensor that was read from a checkpoint.
pub struct StoredTensor {
    pub dtype: DType,
    pub shape: Shape,
    /// The `value` attribute of a `Const` that holds the tensor.
    pub value: AttrBuf,
}

pub trait Checkpoint: fmt::Debug + Send + Sync {
    /// The path that the checkpoint's files start with, as a saver is given it.
    fn prefix(&self) -> &std::path::Path;

    /// Fails if the checkpoint could not be opened, or has been overwritten since. The error names the file.
    fn check(&self) -> Result<(), ReadError>;

    /// Whether the checkpoint was opened, and has been overwritten since.
    fn is_outdated(&self) -> bool;

    /// Verifies the checksum. The error names the file and the cause.
    fn read(&self, key: &str, extents: &Extents) -> Result<StoredTensor, ReadError>;
}
