//! How a workspace names other files, and finds them again after it or they have moved.

use std::path::{Component, Path, PathBuf};

use crate::formats::files::windows_paths::with_slashes;

/// The path without links if it exists, and else at least absolute.
pub fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

/// The path to store for `target` in a workspace that is in `folder`.
pub fn relative_to(folder: &Path, target: &Path) -> PathBuf {
    let target = resolved(target);
    pathdiff::diff_paths(&target, resolved(folder)).unwrap_or(target)
}

/// Finds the file that a workspace in `folder` names. `saved_in` is the folder that the workspace was saved in.
pub fn locate(folder: &Path, stored: &Path, saved_in: Option<&Path>) -> PathBuf {
    let portable = with_slashes(stored);
    let places = [
        Some(folder.join(stored)),
        Some(folder.join(&portable)),
        // The workspace may have moved without the file.
        saved_in.and_then(|old_folder| join_lexically(old_folder, &portable)),
        // The file may have moved to the workspace.
        portable.file_name().map(|name| folder.join(name)),
    ];
    // A checkpoint is named by what its files start with.
    let exists = |place: &PathBuf| place.exists() || place.with_added_extension("index").exists();
    places.into_iter().flatten().find(exists).unwrap_or_else(|| folder.join(stored))
}

/// The folder may be gone, so the system cannot follow `..` out of it.
fn join_lexically(folder: &Path, relative: &Path) -> Option<PathBuf> {
    let levels_up = relative.components().take_while(|&part| part == Component::ParentDir).count();
    let below: PathBuf = relative.components().skip(levels_up).collect();
    Some(folder.ancestors().nth(levels_up)?.join(below))
}
