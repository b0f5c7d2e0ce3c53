//! Grappler's C interface, in both directions. All the crate's `unsafe` is in this folder, but for one call in
//! `cli/signals.rs`.
//!
//! `host` runs a plugin in a child process, which is this same program. That process's own part is in `child/`, which
//! belongs to the binary alone: it defines TensorFlow's function names, and the library must not bring those into
//! TensorFlow. `guest` is the other direction, our passes as a plugin inside TensorFlow, and the library's one export.

pub mod abi;
mod error;
pub mod graphs;
#[cfg(unix)]
mod guest;
mod host;
pub mod protocol;

pub use self::{error::LoadError, host::Library};
