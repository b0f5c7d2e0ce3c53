//! What a file holds.

use std::{collections::BTreeMap, fmt};

use bytes::Bytes;

use super::graph::{Graph, Library};

#[derive(Debug, Default)]
pub struct Model {
    pub container: Container,
    pub graph: Graph,
    pub library: Library,
    /// The version of the graph format that its writer used.
    pub producer: i32,
    /// The `GraphDef`'s fields other than its nodes, as stored: versions, library, debug info and unknown ones.
    pub other_fields: Vec<Bytes>,
    pub signatures: BTreeMap<String, Signature>,
    /// Nodes that a MetaGraph refers to by name: its saver's, its initializers, its collections.
    pub referenced: Vec<String>,
    /// What reading had to skip.
    pub warnings: Vec<String>,
}

/// The message at the top of the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Container {
    #[default]
    GraphDef,
    MetaGraph,
    SavedModel,
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Tensor names.
#[derive(Debug, Default)]
pub struct Signature {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}
