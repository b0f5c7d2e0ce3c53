//! The values of a model's variables. `formats` reads them, and only when a pass asks.

use std::{fmt, ops::Range};

use super::graph::{AttrBuf, DType, Shape};

/// Why a file could not be read. Its type is of `formats`, which the engine does not know.
pub type ReadError = Box<dyn std::error::Error + Send + Sync>;

/// A part of a tensor: for each axis, a run of positions or all of them. Empty for the whole.
pub type Extents = Vec<Option<Range<i64>>>;

pub struct Stored {
    pub dtype: DType,
    pub shape: Shape,
    /// For a `Const`.
    pub value: AttrBuf,
}

pub trait Checkpoint: fmt::Debug + Send + Sync {
    /// The path that its files start with, as a saver is given it.
    fn prefix(&self) -> &std::path::Path;

    /// Fails if it could not be opened, or has been written since. The error names the file.
    fn check(&self) -> Result<(), ReadError>;

    /// Whether it could be opened, and is another by now.
    fn is_outdated(&self) -> bool;

    /// Verifies the checksum. The error names the file and the cause.
    fn read(&self, key: &str, extents: &Extents) -> Result<Stored, ReadError>;
}
