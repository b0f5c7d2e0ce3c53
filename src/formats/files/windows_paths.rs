//! Paths as people on Windows type them into a TOML file.

use std::path::{Path, PathBuf};

/// The keys of a config or a workspace whose value is a path.
const PATH_KEYS: [&str; 5] = ["model", "saved_in", "compare", "checkpoint", "profile"];

/// In double quotes a backslash starts an escape, so `"C:\Users\net.pb"` is an error and `"C:\new.pb"` has a line break.
/// This puts such paths into single quotes, where they mean what was typed. No line or column moves.
pub fn as_typed(toml: &str) -> String {
    toml.split_inclusive('\n').map(|line| requoted(line).unwrap_or_else(|| line.to_owned())).collect()
}

/// `None` if the line needs no change.
fn requoted(line: &str) -> Option<String> {
    let (assignment, rest) = line.split_once('"')?;
    let (path, after) = rest.split_once('"')?;
    let key = assignment.trim_end().strip_suffix('=')?.trim().rsplit('.').next()?;
    // Whoever doubles a backslash knows of escapes. Two backslashes at the start are only a network path.
    let is_escaped = path.trim_start_matches('\\').contains(r"\\");
    let is_bare = path.contains('\\') && !is_escaped && !path.contains(['\'', '/']);
    if !PATH_KEYS.contains(&key) || !is_bare {
        return None;
    }
    Some(format!("{assignment}'{path}'{after}"))
}

/// The same path with slashes, which every system reads.
pub fn with_slashes(path: &Path) -> PathBuf {
    path.to_string_lossy().replace('\\', "/").into()
}
