//! What a file holds.

use std::{collections::BTreeMap, fmt, path::Path, sync::Arc};

use bytes::Bytes;
use itertools::Itertools;

use super::{
    NodeId, ReadError,
    checkpoint::Checkpoint,
    graph::{Graph, Library},
    sources::Sources,
    timings::Timings,
};
use crate::base::words;

#[derive(Debug, Default)]
pub struct Model {
    pub container: Container,
    pub graph: Graph,
    pub library: Library,
    /// The version of the graph format that the file was written in.
    pub producer: i32,
    /// The `GraphDef`'s fields other than its nodes, as stored: versions, library, debug info and unknown ones.
    pub other_fields: Vec<Bytes>,
    pub meta: Meta,
    /// Where the variables' values would be. `None` if nothing says so.
    pub checkpoint: Option<Arc<dyn Checkpoint>>,
    /// What reading had to skip.
    pub warnings: Vec<String>,
    /// The graphs that another program made of this graph. They are replayed, in place of the user's passes.
    pub recording: Option<Recording>,
    /// Empty if the file has no debug information.
    pub sources: Sources,
    /// The profiles that the user has named: one, or two to compare.
    pub timings: Vec<Timings>,
    /// For a file that another program has turned into a SavedModel: where that lies, for as long as this model lives.
    pub converted: Option<Box<dyn Folder>>,
}

pub trait Folder: AsRef<Path> + fmt::Debug + Send + Sync {}

impl<T: AsRef<Path> + fmt::Debug + Send + Sync> Folder for T {}

/// A second model, or the later dumps of a folder.
#[derive(Debug)]
pub struct Recording {
    pub kind: RecordingKind,
    pub snapshots: Vec<Box<dyn Snapshot>>,
    /// The titles of all the series of dumps in the folder, and the index of the series that was read.
    pub series_titles: Vec<String>,
    pub series_index: usize,
    /// Set if the dumps are those of a capture.
    pub capture: Option<Capture>,
}

/// What a capture knows of a graph beside its dumps.
#[derive(Clone, Debug, Default)]
pub struct Capture {
    /// The function that the graph is of.
    pub name: String,
    /// The nodes that a session has fed or fetched. Empty for a function.
    pub endpoints: Vec<String>,
    /// The program's `TF_XLA_FLAGS`.
    pub xla_flags: String,
    /// How many of the capture's graphs are too small to be listed.
    pub trivial_graphs: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordingKind {
    Comparison,
    Dumps,
}

/// A graph that is read only when its turn comes.
pub trait Snapshot: fmt::Debug + Send + Sync {
    /// What made the graph, such as a pass of TensorFlow's.
    fn title(&self) -> &str;

    fn file(&self) -> String;

    /// `None` if the graph is the same as the previous snapshot's.
    fn read(&self) -> Result<Option<Arc<Model>>, ReadError>;
}

impl Model {
    /// The node's name if `typed` is a signature's key and no node's name, and else `typed`.
    pub fn name_behind_key<'a>(&'a self, typed: &'a str) -> &'a str {
        let mut ports =
            self.meta.signatures.values().flat_map(|signature| signature.inputs.iter().chain(&signature.outputs));
        match ports.find(|port| port.key == typed.trim()) {
            Some(port) if self.graph.find(typed.trim()).is_none() => &port.tensor,
            _ => typed,
        }
    }

    /// The key under which a signature has this node as an input or an output.
    pub fn port_name(&self, id: NodeId) -> Option<&str> {
        let mut ports =
            self.meta.signatures.values().flat_map(|signature| signature.inputs.iter().chain(&signature.outputs));
        let port = ports.find(|port| self.graph.find(&port.tensor).is_some_and(|tensor| tensor.node == id))?;
        Some(&port.key)
    }

    pub fn capture(&self) -> Option<&Capture> {
        self.recording.as_ref()?.capture.as_ref()
    }

    /// Why the variables have no values, for a model that has variables and names a checkpoint.
    pub fn checkpoint_fault(&self) -> Option<String> {
        let has_variables = self.meta.saver.is_some() && self.graph.ids().any(|id| self.graph[id].op.is_variable());
        if !has_variables {
            return None;
        }
        let cause = self.checkpoint.as_ref()?.check().err()?;
        Some(format!("the variables have no values: {cause}"))
    }
}

/// The message at the top of the file. A SavedModel holds a MetaGraph, which holds a GraphDef.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd)]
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

/// What a MetaGraph has beside its graph. It refers to nodes and tensors by name.
#[derive(Debug, Default)]
pub struct Meta {
    pub tags: Vec<String>,
    /// The tags of every MetaGraph in the file.
    pub tag_sets: Vec<Vec<String>>,
    pub signatures: BTreeMap<String, Signature>,
    pub saver: Option<Saver>,
    /// What a loader runs once the variables are restored.
    pub initializers: Vec<String>,
    /// The tensors that a loader feeds with the path of a file, and the names of those files.
    pub assets: BTreeMap<String, String>,
    /// The nodes in the MetaGraph's collections.
    pub collected: Vec<String>,
    /// What `tf.saved_model.load` rebuilds Python objects from. It names functions.
    pub object_graph: Option<Bytes>,
    /// The MetaGraph's fields other than the graph, as stored.
    pub fields: Vec<Bytes>,
    /// The SavedModel's fields before this MetaGraph, and after it.
    pub around: [Vec<Bytes>; 2],
}

#[derive(Debug, Default)]
pub struct Saver {
    pub filename: String,
    pub save: String,
    pub restore: String,
}

#[derive(Debug, Default)]
pub struct Signature {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

/// One tensor of a signature. A sparse or ragged value has several under one key.
#[derive(Debug)]
pub struct Port {
    pub key: String,
    pub tensor: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownSignature {
    #[error("there is no signature `{name}`, nor any other")]
    NoneAtAll { name: String },
    #[error("there is no signature `{name}` (the signatures are {}){}", known.join(", "), words::did_you_mean(closest.as_deref()))]
    NotAmong { name: String, known: Vec<String>, closest: Option<String> },
}

impl Meta {
    pub const DEFAULT_SIGNATURE: &str = "serving_default";

    /// Whether the object graph names a function, so that Python may call it directly.
    pub fn python_may_call(&self, function: &str) -> bool {
        self.object_graph.as_ref().is_some_and(|objects| memchr::memmem::find(objects, function.as_bytes()).is_some())
    }

    /// The signature that the user has named, else the default signature, else all signatures.
    pub fn chosen_signatures(&self, wanted: Option<&str>) -> Result<Vec<(&str, &Signature)>, UnknownSignature> {
        let all = || self.signatures.iter().map(|(name, signature)| (name.as_str(), signature));
        let name = wanted.map_or(Self::DEFAULT_SIGNATURE, str::trim);
        let exact = all().find(|(known, _)| *known == name);
        let in_any_letter_case = || all().filter(|(known, _)| known.eq_ignore_ascii_case(name)).exactly_one().ok();
        match exact.or_else(in_any_letter_case) {
            Some(found) => Ok(vec![found]),
            None if wanted.is_none() => Ok(all().collect()),
            None if self.signatures.is_empty() => Err(UnknownSignature::NoneAtAll { name: name.to_owned() }),
            None => Err(UnknownSignature::NotAmong {
                name: name.to_owned(),
                known: self.signatures.keys().cloned().collect(),
                closest: words::closest(name, self.signatures.keys().map(String::as_str)).map(str::to_owned),
            }),
        }
    }

    pub fn saver_nodes(&self) -> impl Iterator<Item = &String> {
        self.saver.iter().flat_map(|saver| [&saver.filename, &saver.save, &saver.restore])
    }

    /// Every node that the MetaGraph names outside its signatures.
    pub fn referenced(&self) -> impl Iterator<Item = &String> {
        self.saver_nodes().chain(&self.initializers).chain(self.assets.keys()).chain(&self.collected)
    }
}
