//! The passes that turn a model as TensorFlow saves it into one plain graph. `docs/saved-models.md` describes them.

use crate::engine::trace::{Fix, PassInfo};

pub mod fold;
pub mod freeze;
pub mod inline;
pub mod lower;
pub mod prune;
mod shared;
mod splice;

pub use self::shared::summarize_removal;

/// What brings a model into the form that a backend is given.
pub static PREPARATION: &[&PassInfo] = &[&inline::PASS.info, &freeze::PASS.info, &fold::PASS.info, &prune::PASS.info];

pub static PREPARE_FIRST: Fix = Fix::RunFirst(PREPARATION);
