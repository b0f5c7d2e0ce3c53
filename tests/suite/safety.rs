//! With default settings an export runs where its input ran, gives the same values, and costs no file.

mod answers;
#[cfg(unix)]
mod files;
mod targets;
mod values;
