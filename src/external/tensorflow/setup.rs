//! What the script must do before it runs one side, as a loader would: restore variables, run initializers, find assets.

use std::{
    collections::BTreeMap,
    fs::File,
    io,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{
    error::{ModelFault, TensorflowError},
    request::Side,
};
use crate::{
    engine::{
        driver::Run,
        infer::calls,
        ir::{Graph, Model},
    },
    formats,
    formats::Encoding,
};

#[derive(Serialize)]
pub struct Setup<'a> {
    name: &'a str,
    graph: PathBuf,
    /// The graph with its functions inlined, if it calls any.
    inlined: Option<PathBuf>,
    /// The op, the tensor that takes the checkpoint's prefix, and that prefix.
    restore: Option<(&'a str, &'a str, &'a Path)>,
    initializers: Vec<&'a str>,
    assets: BTreeMap<&'a str, PathBuf>,
    /// For a graph without a saver: the nodes that give its variables their first values.
    assignments: Vec<String>,
}

impl<'a> Setup<'a> {
    /// Writes the side's graphs to files whose names start with `stem`.
    ///
    /// A graph that was exported without its MetaGraph or its checkpoint is set up as the `other` side is.
    pub fn new(side: &'a Side, inlined: &Run, other: &'a Side, stem: &Path) -> Result<Self, TensorflowError> {
        let graph = &side.model.graph;
        let side_with_meta = if side.model.meta.fields.is_empty() { other } else { side };
        let meta = &side_with_meta.model.meta;
        let variables: Vec<_> = graph.ids().filter(|&id| graph[id].op.is_variable()).collect();

        let mut restore = None;
        if let Some(saver) = &meta.saver
            && has(graph, &saver.restore)
            && !variables.is_empty()
            && let Some(prefix) = checkpoint_prefix(side, inlined, other)?
        {
            restore = Some((saver.restore.as_str(), saver.filename.as_str(), prefix));
        }
        let mut assignments = Vec::new();
        if restore.is_none() {
            let names = variables.iter().map(|&id| format!("{}/Assign", graph[id].name));
            assignments = names.filter(|name| has(graph, name)).collect();
        }
        let mut assets = BTreeMap::new();
        if let Some(folder) = &side_with_meta.folder {
            for (tensor, file) in meta.assets.iter().filter(|(tensor, _)| has(graph, tensor)) {
                assets.insert(tensor.as_str(), folder.join("assets").join(file));
            }
        }

        let write = |graph: &Graph, ending: &str| {
            let path = stem.with_extension(ending);
            write_graph(side.model, graph, &path).map_err(|error| side.error(ModelFault::Unwritable(error)))?;
            Ok::<_, TensorflowError>(path)
        };
        let is_inlined = !inlined.trace.rewrites.is_empty();
        Ok(Self {
            name: &side.name,
            graph: write(graph, "pb")?,
            inlined: if is_inlined { Some(write(&inlined.cursor.graph, "inlined.pb")?) } else { None },
            restore,
            initializers: meta.initializers.iter().map(String::as_str).filter(|name| has(graph, name)).collect(),
            assets,
            assignments,
        })
    }
}

/// Whether the graph has the node of a tensor.
pub fn has(graph: &Graph, name: &str) -> bool {
    graph.find(name).is_some_and(|output| graph.contains(output.node))
}

/// The side's own checkpoint if that can be read, else the other side's. Having only unreadable checkpoints is an error
/// if the fetches need a variable.
fn checkpoint_prefix<'a>(side: &'a Side, inlined: &Run, other: &'a Side) -> Result<Option<&'a Path>, TensorflowError> {
    let mut first_error = None;
    for checkpoint in [side, other].into_iter().filter_map(|side| side.model.checkpoint.as_ref()) {
        match checkpoint.check() {
            Ok(()) => return Ok(Some(checkpoint.prefix())),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    let graph = &inlined.cursor.graph;
    if let Some(cause) = first_error
        && let Some(id) = calls::fetched(graph, &inlined.roles).find(|&id| graph[id].op.is_variable())
    {
        return Err(side.error(ModelFault::NoValue { variable: graph[id].name.to_string(), cause }));
    }
    Ok(None)
}

fn write_graph(model: &Model, graph: &Graph, path: &Path) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    formats::encode_graph(model, graph, Encoding::Binary, &mut out)?;
    out.flush()
}
