//! Reading and writing files of any kind: with limits, with the right permissions, and whole or not at all.

pub mod bounded;
mod error;
pub mod paths;
pub mod permissions;
pub mod staged;
pub mod unfinished;
pub mod windows_paths;

pub use self::{error::FileError, staged::Staged};
