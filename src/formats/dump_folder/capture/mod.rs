//! The folder that `passlens capture` fills: TensorFlow's dumps, and notes on what they are of.

pub mod files;
mod process;

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
};

use self::files::Manifest;
pub use self::process::CapturedGraph;
use super::dump::{NoSuchSeries, after_first};
use crate::{
    base::words,
    engine::ir::{Capture, Graph, Model, Port, Recording, RecordingKind, Signature},
    formats::files::FileError,
};

#[derive(Debug, thiserror::Error)]
#[error(
    "this capture has no graph{}. The program ran no TensorFlow, or only eager code and functions with jit_compile=True, which Grappler never sees",
    causes.iter().map(|cause| format!("; {cause}")).collect::<String>()
)]
struct NoGraph {
    causes: Vec<String>,
}

pub struct CaptureFolder {
    path: PathBuf,
    manifest: Manifest,
    /// The largest first. Trivial graphs are among them only if there is no other.
    pub graphs: Vec<CapturedGraph>,
    pub trivial_graphs: usize,
    pub warnings: Vec<String>,
}

impl CaptureFolder {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let manifest = Manifest::read(path)?;
        let mut warnings = Vec::new();
        if manifest.is_capped {
            let limit = words::bytes(manifest.limit);
            warnings.push(format!("the capture reached its limit of {limit}, so it lacks the later dumps"));
        }
        let mut graphs = Vec::new();
        for folder in files::process_folders(path).map_err(|error| FileError::reading(path, error))? {
            graphs.extend(process::graphs_in(&folder, &mut warnings)?);
        }
        if graphs.is_empty() {
            return Err(FileError::new(path, NoGraph { causes: warnings }));
        }
        let recorded = graphs.len();
        if graphs.iter().any(|graph| !graph.is_trivial) {
            graphs.retain(|graph| !graph.is_trivial);
        }
        graphs.sort_by_key(|graph| Reverse(graph.nodes));
        Ok(Self { path: path.to_owned(), manifest, trivial_graphs: recorded - graphs.len(), graphs, warnings })
    }

    /// The graph with this number, from 1, as its first pass was given it. The later dumps are its recording.
    pub fn open(&self, number: usize) -> Result<Model, FileError> {
        let index = number.wrapping_sub(1);
        let Some(graph) = self.graphs.get(index) else {
            return Err(FileError::new(&self.path, NoSuchSeries { number, count: self.graphs.len() }));
        };
        let title = |graph: &CapturedGraph| format!("{}: {}", graph.name, words::count(graph.nodes, "node"));
        let capture = Capture {
            name: graph.name.clone(),
            endpoints: graph.endpoints.clone(),
            xla_flags: graph.process.xla_flags.as_ref().unwrap_or(&self.manifest.xla_flags).clone(),
            trivial_graphs: self.trivial_graphs,
        };
        let mut model = graph.dumps[0].read_model()?;
        model.sources = graph.process.sources_for(&model.graph);
        model.meta.signatures.insert(graph.name.clone(), graph.signature(&model.graph));
        model.warnings.extend(self.warnings.iter().cloned());
        model.recording = Some(Recording {
            kind: RecordingKind::Dumps,
            snapshots: after_first(&graph.dumps),
            series_titles: self.graphs.iter().map(title).collect(),
            series_index: index,
            capture: Some(capture),
        });
        Ok(model)
    }
}

impl CapturedGraph {
    /// TensorFlow gives Grappler more than a run needs. What the run gave is what is still unread in the last dump.
    fn signature(&self, given: &Graph) -> Signature {
        let last = self.dumps.iter().rev().find_map(|dump| dump.read_model().ok());
        let last = last.as_ref().map_or(given, |model| &model.graph);
        let port = |name: &str| Port { key: name.to_owned(), tensor: name.to_owned() };
        let mut signature = Signature::default();
        for id in given.ids() {
            let node = &given[id];
            let is_named = self.endpoints.iter().any(|name| *name == node.name);
            let is_unread = || last.present(&node.name).is_some_and(|id| last.readers(id).is_empty());
            if node.is("Placeholder") || node.is("_Arg") {
                if is_named {
                    signature.inputs.push(port(&node.name));
                }
            } else if is_named || (self.endpoints.is_empty() && is_unread()) {
                signature.outputs.push(port(&node.name));
            }
        }
        signature
    }

    /// TensorFlow's passes, in the order in which they ran.
    pub fn passes(&self) -> impl Iterator<Item = &str> {
        self.dumps.iter().filter(|dump| !dump.is_between_passes).map(|dump| dump.title.as_str())
    }
}
