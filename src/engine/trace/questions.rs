//! What a plugin has asked its host.

use serde::{Deserialize, Serialize};

/// One call from the plugin to its host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub function: String,
    /// The node or the op that the question is about.
    pub subject: Option<String>,
    pub answer: String,
}

impl Question {
    /// The node that the question is about. Only the functions on a node's properties take one; the others take an op,
    /// or nothing.
    pub fn node(&self) -> Option<&str> {
        if self.function.contains("Properties") { self.subject.as_deref() } else { None }
    }
}
