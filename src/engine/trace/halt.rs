//! Why a run ends early.

use std::{error::Error, sync::Arc};

use crate::engine::infer::verify::Violation;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Halt {
    #[error("the run was cancelled")]
    Cancelled,
    /// The verifier has objected to the result of a phase.
    #[error("{phase} broke the graph: {violation}")]
    Broke { phase: String, violation: Violation },
    #[error("{pass} crashed, which is a bug in passlens")]
    Crashed { pass: &'static str },
    /// A pass cannot go on, for a reason of its own.
    #[error(transparent)]
    Failed(Arc<dyn Error + Send + Sync>),
}

impl Halt {
    pub fn failed(cause: impl Error + Send + Sync + 'static) -> Self {
        Self::Failed(Arc::new(cause))
    }
}

/// Two halts are the same if they say the same.
impl PartialEq for Halt {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}
