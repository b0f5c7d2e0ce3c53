//! Messages on stderr, and text that is safe to print.

use std::{fmt::Display, io, io::Write, path::Path};

/// Writes to stderr. If even that fails, there is nobody left to tell.
pub fn tell(level: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{level}: {}", printable(&message.to_string()));
}

pub fn warn(message: impl Display) {
    tell("warning", message);
}

pub fn warn_about(file: &Path, warnings: &[impl Display]) {
    for warning in warnings {
        warn(format_args!("{}: {warning}", file.display()));
    }
}

/// Names come from the file, and must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
