//! Grappler's C interface, in both directions. All the crate's `unsafe` is in this folder.
//!
//! `host` runs a plugin in a child process, which is this same program. That process's own part is in `child/`, which
//! belongs to the binary alone: it defines TensorFlow's function names, and the library must not bring those into
//! TensorFlow. `guest` is the library's one export.

pub mod abi;
pub mod graphs;
#[cfg(unix)]
mod guest;
mod host;
pub mod protocol;

pub use self::host::Library;
