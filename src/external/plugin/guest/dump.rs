//! What `PASSLENS_DUMP` writes for each graph: the graph, a config that repeats the run, and the report.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
};

use prost::Message;

use crate::{
    engine::{
        driver::{Config, Run, advice::Advice},
        ir::{
            Meta, Model, Target, proto,
            proto::{collection_def, tensor_info},
            wire,
        },
        passes::layout,
    },
    formats::{FileError, Staged, config_file, fields::meta_graph_def, report},
};

#[derive(Debug, thiserror::Error)]
#[error("cannot make this folder: {0}")]
struct NoFolder(io::Error);

/// The files of one graph, which differ in their ending.
pub struct Dump {
    stem: PathBuf,
}

impl Dump {
    /// Several processes may share a folder, and each optimizes graphs in several threads.
    pub fn next_in(folder: &Path) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(1);
        Self { stem: folder.join(format!("{}_{:04}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))) }
    }

    /// Writes the graph as a MetaGraph, whose signature has the feeds and fetches, and then the config.
    pub fn write_input(&self, graph: &[u8], meta: &Meta, config: &Config) -> Result<(), FileError> {
        let folder = self.stem.parent().unwrap_or(&self.stem);
        fs::create_dir_all(folder).map_err(|error| FileError::new(folder, NoFolder(error)))?;
        let mut header = Vec::new();
        wire::put_header(&mut header, meta_graph_def::GRAPH, graph.len());
        let meta_graph = Staged::write(&self.stem.with_extension("meta"), |out| {
            out.write_all(&header)?;
            out.write_all(graph)?;
            out.write_all(&endpoints(meta, config).encode_to_vec())
        })?;
        meta_graph.commit()?;
        config_file::write(&for_command_line(config), &self.stem.with_extension("toml"))
    }

    pub fn write_report(&self, model: &Model, run: &Run) -> Result<(), FileError> {
        let path = self.stem.with_extension("json");
        Staged::write(&path, |out| report::write(model, run, &Advice::default(), out))?.commit()
    }
}

/// A MetaGraph without a graph, which names the fed, fetched and preserved nodes.
fn endpoints(meta: &Meta, config: &Config) -> proto::MetaGraphDef {
    let port = |name: &String| {
        let encoding = Some(tensor_info::Encoding::Name(name.clone()));
        (name.clone(), proto::TensorInfo { encoding, ..Default::default() })
    };
    let inputs = meta.signatures.values().flat_map(|signature| &signature.inputs);
    let signature = proto::SignatureDef {
        inputs: inputs.map(|input| port(&input.tensor)).collect(),
        outputs: config.fetch.iter().map(port).collect(),
        ..Default::default()
    };
    let preserved = collection_def::Kind::NodeList(collection_def::NodeList { value: config.keep.clone() });
    proto::MetaGraphDef {
        signature_def: [(Meta::DEFAULT_SIGNATURE.to_owned(), signature)].into(),
        collection_def: [("preserved".to_owned(), proto::CollectionDef { kind: Some(preserved) })].into(),
        ..Default::default()
    }
}

/// Outside TensorFlow no plugin stands behind a device type of its own, for which the layout pass does nothing.
fn for_command_line(config: &Config) -> Config {
    let mut config = config.clone();
    if matches!(config.target, Some(Target::Other(_))) {
        config.target = None;
        config.passes.retain(|&pass| pass != &layout::PASS);
    }
    config
}
