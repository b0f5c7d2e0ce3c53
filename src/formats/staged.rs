//! Output that is written beside its place and then renamed, so that a failure leaves the old file whole.

use std::{
    fs, io,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::{FileError, folder::parent, permissions, unfinished};

pub(super) const PREFIX: &str = ".passlens-";

/// A finished file that is not in its place yet. Dropping it removes it.
pub struct Staged {
    file: NamedTempFile,
    place: PathBuf,
}

impl Staged {
    pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self, FileError> {
        Self::write_like(path, None, fill)
    }

    /// [`Self::write`], for what holds the weights of `original`, and so should be as private as that.
    pub fn write_like(
        path: &Path,
        original: Option<&Path>,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self, FileError> {
        // Renaming onto a link would replace the link, and not the file that it leads to.
        let place = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let old = fs::metadata(&place).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(FileError::new(path, "cannot write it: it is not an ordinary file"));
        }
        let folder = parent(&place);
        if !folder.is_dir() {
            return Err(FileError::new(path, format!("cannot write it: there is no folder {}", folder.display())));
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
            Err(error) => Err(FileError::io(path, "write", &error)),
        }
    }

    pub fn commit(self) -> Result<(), FileError> {
        unfinished::uninterrupted(|| self.file.persist(&self.place))
            .map(drop)
            .map_err(|failure| FileError::io(&self.place, "write", &failure.error))
    }
}

/// Returns once the content is on the disk.
pub(super) fn fill_file(file: &mut fs::File, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut buffered = BufWriter::with_capacity(1 << 16, file);
    fill(&mut buffered)?;
    buffered.into_inner()?.sync_all()
}

/// An absolute path without links, as far as the path exists.
pub(super) fn real_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    for existing in absolute.ancestors() {
        if let (Ok(real), Ok(rest)) = (existing.canonicalize(), absolute.strip_prefix(existing)) {
            return real.join(rest).components().collect();
        }
    }
    absolute
}

/// Either file may not exist yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    real_path(a) == real_path(b)
}
