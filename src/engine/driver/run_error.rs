//! What keeps a run from having a result.

use crate::engine::{
    ir::{Problem, RolesError},
    trace::Halt,
};

#[derive(Clone, Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Roles(#[from] RolesError),
    #[error("{}{}", first.message, and_more(*more))]
    Problems { first: Problem, more: usize },
    #[error(transparent)]
    Halted(#[from] Halt),
}

fn and_more(count: usize) -> String {
    if count == 0 { String::new() } else { format!(" (and {count} more; `passlens info` lists them)") }
}
