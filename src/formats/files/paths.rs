//! Questions about paths.

use std::path::{Path, PathBuf};

pub const WORKSPACE_ENDING: &str = "passlens";

pub fn is_workspace(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(WORKSPACE_ENDING)) && !path.is_dir()
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn parent(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// The folder of a relative path, which is empty for a bare name.
pub fn relative_parent(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

/// What to call a file in a title: the last part of its path.
pub fn short_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// An absolute path without links, as far as the path exists.
pub fn real_path(path: &Path) -> PathBuf {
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
