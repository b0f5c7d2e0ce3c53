//! Who may read what we write. A copy of a private model stays private, as with `cp`, and its owner can always replace it.

#[cfg(unix)]
use std::fs;
#[cfg(unix)]
use std::fs::Permissions;
#[cfg(unix)]
use std::os::unix::fs::DirBuilderExt;
#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::{
    fs::{DirBuilder, File, OpenOptions},
    io,
    path::Path,
};

#[cfg(unix)]
fn mode_of(path: &Path) -> Option<u32> {
    Some(fs::metadata(path).ok()?.permissions().mode())
}

/// A new file, which no more people may read than may read `original`.
#[cfg_attr(not(unix), allow(unused_variables))]
pub fn create_like(path: &Path, original: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    if let Some(mode) = mode_of(original) {
        options.mode(mode & 0o666 | 0o600);
    }
    options.write(true).create_new(true).open(path)
}

/// Takes from a file the permissions that `other` lacks, if that exists.
#[cfg_attr(not(unix), allow(unused_variables))]
pub fn restrict_like(file: &File, other: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if let Some(mode) = mode_of(other) {
        file.set_permissions(Permissions::from_mode(file.metadata()?.permissions().mode() & (mode | 0o600)))?;
    }
    Ok(())
}

/// Creates `root/below` and any missing folder from `root` on, each with the permissions of the same folder in `original`.
#[cfg_attr(not(unix), allow(unused_variables, unused_mut))]
pub fn create_folders_like(root: &Path, original: &Path, below: &Path) -> io::Result<()> {
    let levels: Vec<_> = below.ancestors().collect();
    for level in levels.into_iter().rev() {
        if root.join(level).is_dir() {
            continue;
        }
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        if let Some(mode) = mode_of(&original.join(level)) {
            builder.mode(mode & 0o777 | 0o700);
        }
        builder.create(root.join(level))?;
    }
    Ok(())
}
