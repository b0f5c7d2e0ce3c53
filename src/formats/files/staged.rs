//! Output that is written beside its place and then renamed, so that a failure leaves the old file whole.

use std::{
    fs, io,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::{FileError, paths::parent, permissions, unfinished};

/// How the name of a temporary file or folder starts.
pub const PREFIX: &str = ".passlens-";
const BUFFER_BYTES: usize = 1 << 16;

#[derive(Debug, thiserror::Error)]
pub enum Unwritable {
    #[error("cannot write it: it is not an ordinary file")]
    NotAFile,
    #[error("cannot write it: there is no folder {}", .0.display())]
    NoFolder(PathBuf),
}

/// A finished file that is not in its place yet. Dropping this value removes the file.
pub struct Staged {
    file: NamedTempFile,
    place: PathBuf,
}

impl Staged {
    pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self, FileError> {
        Self::write_like(path, None, fill)
    }

    /// [`Self::write`], for output that holds the weights of `original`, and so should be just as private.
    pub fn write_like(
        path: &Path,
        original: Option<&Path>,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self, FileError> {
        // Renaming onto a link would replace the link, and not the file that it leads to.
        let place = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let old = fs::metadata(&place).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(FileError::new(path, Unwritable::NotAFile));
        }
        let folder = parent(&place);
        if !folder.is_dir() {
            return Err(FileError::new(path, Unwritable::NoFolder(folder.to_owned())));
        }
        let stage = || {
            // A file that tempfile itself creates is always private.
            let create = |path: &Path| match original {
                Some(original) => permissions::create_like(path, original),
                None => fs::File::create_new(path),
            };
            let mut file = unfinished::begin(|| tempfile::Builder::new().prefix(PREFIX).make_in(folder, create))?;
            if let Some(old) = old {
                file.as_file().set_permissions(old.permissions())?;
            }
            fill_file(file.as_file_mut(), fill)?;
            Ok(file)
        };
        match stage() {
            Ok(file) => Ok(Self { file, place }),
            Err(error) => Err(FileError::writing(path, error)),
        }
    }

    pub fn commit(self) -> Result<(), FileError> {
        match unfinished::uninterrupted(|| self.file.persist(&self.place)) {
            Ok(_) => Ok(()),
            Err(failure) => Err(FileError::writing(&self.place, failure.error)),
        }
    }
}

/// Returns once the content is on the disk.
pub fn fill_file(file: &mut fs::File, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, file);
    fill(&mut buffered)?;
    buffered.into_inner()?.sync_all()
}
