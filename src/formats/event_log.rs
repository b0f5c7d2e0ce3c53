//! TensorBoard's event files. Each is a sequence of records, a few of which hold a graph or the times of a step.

use std::{
    cmp::Reverse,
    fs::File,
    io,
    io::{BufReader, Read},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use itertools::Itertools;
use walkdir::WalkDir;

use super::{
    checkpoint::is_checksum,
    containers, debug_info,
    fields::{graph_def, meta_graph_def},
    files::{FileError, bounded::MAX_MESSAGE_BYTES},
};
use crate::{
    base::words,
    engine::ir::{Container, Model, wire, wire::messages},
};

/// A record starts with its length and that length's checksum, and ends with its own checksum.
const HEADER: usize = 12;
const FOOTER: usize = 4;
/// A log folder is searched this deep, which takes in `logs/fit/DATE/train/plugins/profile/DATE/FILE`.
const DEEPEST: usize = 8;

mod event {
    pub const GRAPH: u32 = 4;
    pub const SUMMARY: u32 = 5;
    pub const TAGGED_RUN_METADATA: u32 = 8;
    pub const META_GRAPH: u32 = 9;
}

#[derive(Debug, thiserror::Error)]
enum LogError {
    #[error(
        "this event log holds no graph{}. Keras's TensorBoard callback may write only its layers; write the graph with \
         `tf.summary.graph`, or open the model itself",
        damage.as_ref().map(|damage| format!(" as far as it can be read ({damage})")).unwrap_or_default()
    )]
    NoGraph { damage: Option<String> },
    #[error("there is no series {number}: this log has {}", words::count(*count, "graph"))]
    NoSuchGraph { number: usize, count: usize },
}

/// The length of the record that starts with `header`. `None` if no record starts like that.
fn record_length(header: [u8; HEADER]) -> Option<u64> {
    let (length, checksum) = header.split_first_chunk()?;
    let is_intact = is_checksum(u32::from_le_bytes(*checksum.first_chunk()?), crc32c::crc32c(length));
    if is_intact { Some(u64::from_le_bytes(*length)) } else { None }
}

pub fn is_event_file(path: &Path) -> bool {
    let mut header = [0; HEADER];
    // Reading from a pipe would take its first bytes away.
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && record_length(header).is_some()
}

/// The files below a log folder whose names `is_wanted`, sorted by their paths.
pub fn files_below(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).max_depth(DEEPEST).sort_by_file_name().into_iter().flatten();
    let named = entries.filter(|entry| is_wanted(&entry.file_name().to_string_lossy()));
    named.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

pub fn event_files_below(folder: &Path) -> Vec<PathBuf> {
    files_below(folder, |name| name.contains("tfevents") && !name.starts_with('.'))
}

/// Calls `visit` with each event. Only one is in memory at a time. Returns what is wrong with the rest of a file that
/// cannot be read to its end.
fn for_each_event(path: &Path, mut visit: impl FnMut(&[u8])) -> io::Result<Option<String>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut reader = BufReader::new(file);
    let mut record = Vec::new();
    let mut offset = 0;
    while offset < size {
        let rest = |fault: &str| Ok(Some(format!("{} is {fault} after {}", path.display(), words::bytes(offset))));
        let Some(room) = (size - offset).checked_sub((HEADER + FOOTER) as u64) else { return rest("cut short") };
        let mut header = [0; HEADER];
        reader.read_exact(&mut header)?;
        let length = match record_length(header) {
            Some(length) if length > room => return rest("cut short"),
            Some(length) if length <= MAX_MESSAGE_BYTES => length,
            _ => return rest("damaged"),
        };
        record.clear();
        reader.by_ref().take(length).read_to_end(&mut record)?;
        let mut checksum = [0; FOOTER];
        reader.read_exact(&mut checksum)?;
        if !is_checksum(u32::from_le_bytes(checksum), crc32c::crc32c(&record)) {
            return rest("damaged");
        }
        visit(&record);
        offset += length + (HEADER + FOOTER) as u64;
    }
    Ok(None)
}

/// The graphs of `tf.summary.trace_export`, each as it was before Grappler.
fn traced_graphs(event: &[u8]) -> Vec<&[u8]> {
    // Of `Summary`, its `Value`, `SummaryMetadata` and `PluginData`.
    const VALUE: u32 = 1;
    const METADATA: u32 = 9;
    const TENSOR: u32 = 8;
    const PLUGIN: u32 = 1;
    const PLUGIN_NAME: u32 = 1;
    // Of `TensorProto`, `RunMetadata` and `FunctionGraphs`.
    const STRINGS: u32 = 8;
    const FUNCTION_GRAPHS: u32 = 4;
    const BEFORE_OPTIMIZATION: u32 = 2;

    let mut graphs = Vec::new();
    for value in at_path(event, &[event::SUMMARY, VALUE]) {
        if at_path(value, &[METADATA, PLUGIN, PLUGIN_NAME]).iter().any(|name| name.starts_with(b"graph_run_metadata")) {
            graphs.extend(at_path(value, &[TENSOR, STRINGS, FUNCTION_GRAPHS, BEFORE_OPTIMIZATION]));
        }
    }
    graphs
}

/// The messages that these field numbers lead to, one inside the other.
fn at_path<'a>(message: &'a [u8], path: &[u32]) -> Vec<&'a [u8]> {
    let mut found = vec![message];
    for &number in path {
        found = found.into_iter().flat_map(|outer| messages(outer, number)).collect();
    }
    found
}

struct LoggedGraph {
    bytes: Bytes,
    nodes: usize,
    file: PathBuf,
}

/// Reads the largest graph of the files, or the one with this number, from 1. `log` is what the user has named.
pub fn read_model(log: &Path, files: &[PathBuf], number: Option<usize>) -> Result<Model, FileError> {
    let mut graphs: Vec<LoggedGraph> = Vec::new();
    let mut warnings = Vec::new();
    for file in files {
        let mut has_graph = false;
        let damage = for_each_event(file, |event| {
            // A writer that logs a MetaGraph has mostly logged its graph just before.
            let in_meta_graph =
                if has_graph { Vec::new() } else { at_path(event, &[event::META_GRAPH, meta_graph_def::GRAPH]) };
            for graph in messages(event, event::GRAPH).chain(in_meta_graph).chain(traced_graphs(event)) {
                has_graph = true;
                if graphs.iter().all(|known| known.bytes != graph) {
                    let nodes = wire::all(graph, graph_def::NODE).count();
                    graphs.push(LoggedGraph { bytes: Bytes::copy_from_slice(graph), nodes, file: file.clone() });
                }
            }
        });
        warnings.extend(damage.map_err(|error| FileError::reading(file, error))?);
    }
    if graphs.is_empty() {
        return Err(FileError::new(log, LogError::NoGraph { damage: warnings.pop() }));
    }

    // Of two graphs that are equally large, the later is the likelier to be meant.
    let graphs = graphs.into_iter().rev().sorted_by_key(|graph| Reverse(graph.nodes)).collect_vec();
    let wanted = number.unwrap_or(1);
    let Some(LoggedGraph { bytes, file, .. }) = graphs.get(wanted.wrapping_sub(1)) else {
        return Err(FileError::new(log, LogError::NoSuchGraph { number: wanted, count: graphs.len() }));
    };
    if graphs.len() > 1 && number.is_none() {
        let sizes = words::first_of(graphs.iter().map(|graph| words::grouped(graph.nodes)), 6);
        warnings.push(format!("the log has graphs of {sizes} nodes; this is the first, and --series N opens another"));
    }
    let mut model = containers::decode(bytes, Container::GraphDef, &[]).map_err(|cause| FileError::new(file, cause))?;
    model.warnings.extend(warnings);
    debug_info::attach(&mut model, None);
    Ok(model)
}

/// The last `RunMetadata` that a file has logged with `add_run_metadata`.
pub fn last_run_metadata(file: &Path) -> io::Result<Option<Vec<u8>>> {
    const RUN_METADATA: u32 = 2;
    let mut last = None;
    for_each_event(file, |event| {
        if let Some(metadata) = at_path(event, &[event::TAGGED_RUN_METADATA, RUN_METADATA]).pop() {
            last = Some(metadata.to_vec());
        }
    })?;
    Ok(last)
}
