//! The version of the format, and its top-level keys.

use crate::engine::passes::registry;

pub const VERSION: i64 = 1;
const KEYS: [&str; 15] = [
    "version",
    "passes",
    "signature",
    "tags",
    "fetch",
    "keep",
    "feed",
    "bind",
    "target",
    "place",
    "edit",
    "compare",
    "series",
    "ignore",
    "profile",
];

/// Each pass that has settings has a table too.
pub fn all_keys() -> impl Iterator<Item = &'static str> {
    KEYS.into_iter().chain(registry::configurable().map(|pass| pass.name))
}

pub fn is_table(key: &str) -> bool {
    matches!(key, "feed" | "bind" | "edit") || registry::configurable().any(|pass| pass.name == key)
}
