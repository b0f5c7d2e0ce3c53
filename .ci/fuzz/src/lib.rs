//! What the fuzzers do with their bytes. The property tests do the same.

#[path = "../../../tests/suite/exercise.rs"]
mod exercise;

pub use self::exercise::*;
