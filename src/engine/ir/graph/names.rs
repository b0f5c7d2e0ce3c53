//! Finds the node that a user means by a name.

use super::{BodyKind, Graph, NodeId, Output, split_port};
use crate::base::words;

/// Grappler's layout optimizer ends the name of each node that it inserts with this.
pub const LAYOUT_SUFFIX: &str = "-LayoutOptimizer";

/// Why a name does not lead to one node.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error("no node is named `{name}`{}", words::did_you_mean(closest.as_deref()))]
    Unknown { name: String, closest: Option<String> },
    #[error("several functions have a node `{name}`; say which, as in `{example}`")]
    InSeveralFunctions { name: String, example: String },
    #[error("inlining has made several nodes of `{name}`; say which, as in `{example}`")]
    InlinedSeveralTimes { name: String, example: String },
}

impl Graph {
    /// As [`Self::find`], for what a user typed: also a node of a function, as `function/node` or by its name alone.
    /// Once its function is inlined, the name means the copy in the main graph.
    pub fn resolve(&self, typed: &str) -> Result<Output, NameError> {
        if let Some(output) = self.find(typed).or_else(|| self.find(typed.trim())) {
            return Ok(output);
        }
        let (name, _) = split_port(typed.trim());
        let in_functions = match self.named_in_full(name) {
            Some(id) => vec![id],
            None => self.namesakes_in_functions(name),
        };
        let mut meant = Vec::new();
        for id in in_functions {
            let copies = self.inlined_copies(id);
            if copies.is_empty() {
                meant.push(id);
            } else {
                meant.extend(copies);
            }
        }
        match meant[..] {
            [only] => Ok(only.output(0)),
            [first, ..] if self.body_of(first).is_some() => {
                Err(NameError::InSeveralFunctions { name: name.to_owned(), example: self.full_name(first) })
            }
            [first, ..] => {
                Err(NameError::InlinedSeveralTimes { name: name.to_owned(), example: self[first].name.to_string() })
            }
            [] => {
                Err(NameError::Unknown { name: name.to_owned(), closest: self.closest_name(name).map(str::to_owned) })
            }
        }
    }

    /// The nodes of this name, but only in the functions that matter most: a function that a pass has made has all the
    /// names of its original, and a Keras model repeats its layers in functions that no fetch reaches.
    fn namesakes_in_functions(&self, name: &str) -> Vec<NodeId> {
        let mut made = Vec::new();
        let mut reached = Vec::new();
        let mut others = Vec::new();
        for body in self.bodies() {
            let Some(id) = self.named_in(Some(body), name) else { continue };
            match self.body(body).kind {
                BodyKind::Copy | BodyKind::Vectorized | BodyKind::SplitOff => made.push(id),
                BodyKind::Library => reached.push(id),
                BodyKind::Shown => others.push(id),
            }
        }
        [made, reached, others].into_iter().find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// The copies of a function's node that inlining has made by this step.
    fn inlined_copies(&self, id: NodeId) -> Vec<NodeId> {
        let pairs = self.inlined.iter().flat_map(|copies| copies.iter());
        pairs.filter(|(original, _)| *original == id).map(|&(_, copy)| copy).collect()
    }

    fn closest_name(&self, name: &str) -> Option<&str> {
        let names = || self.ids().map(|id| self[id].name.as_str());
        let in_a_scope = || names().find(|full| full.strip_suffix(name).is_some_and(|scope| scope.ends_with('/')));
        words::closest(name, names()).or_else(in_a_scope)
    }
}
