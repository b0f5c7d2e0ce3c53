//! The temporary files and folders that exist right now, so that a process that is told to end can remove them.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Creates a temporary file or folder, and lists it.
pub fn begin<T: AsRef<Path>>(create: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let mut paths = paths();
    paths.retain(|path| path.exists());
    let created = create()?;
    paths.push(created.as_ref().to_owned());
    Ok(created)
}

/// For what must not overlap with [`abandon`]: renames that happen all or not at all, and additions to a listed folder.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _held = paths();
    work()
}

/// Removes every temporary file and folder. Nothing is begun or put in its place while `end` runs.
pub fn abandon(end: impl FnOnce()) {
    let paths = paths();
    for path in paths.iter() {
        if fs::remove_file(path).is_err() {
            let _ = fs::remove_dir_all(path);
        }
    }
    end();
}
