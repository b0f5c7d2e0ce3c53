//! Output that is written beside its place and then renamed, so that a failure leaves the old file whole.

use std::{
    fs,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::{FileError, folder::parent, unfinished};

pub(super) const PREFIX: &str = ".passlens-";

/// A finished file that is not in its place yet. Dropping it removes it.
pub struct Staged {
    file: NamedTempFile,
    place: PathBuf,
}

impl Staged {
    pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self, FileError> {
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
            // `File::create_new` gives the permissions of any new file, where tempfile's own would be private.
            let create = || tempfile::Builder::new().prefix(PREFIX).make_in(folder, |path| fs::File::create_new(path));
            let mut file = unfinished::begin(create)?;
            if let Some(old) = old {
                file.as_file().set_permissions(old.permissions())?;
            }
            let mut buffered = BufWriter::with_capacity(1 << 16, file.as_file_mut());
            fill(&mut buffered)?;
            buffered.into_inner()?.sync_all()?;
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

/// Either file may not exist yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let place = |path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    place(a) == place(b)
}
