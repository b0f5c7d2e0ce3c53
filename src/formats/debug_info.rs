//! Reads a `GraphDebugInfo`: for each node, the Python stack on which it was made.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use foldhash::HashMap;
use prost::Message;

use super::{
    fields::graph_def,
    files::{bounded, bounded::MAX_MESSAGE_BYTES},
};
use crate::engine::ir::{
    Frame, Model, Sources, Stack,
    proto::{
        GraphDebugInfo,
        graph_debug_info::{FileLineCol, StackTrace},
    },
    wire,
};

/// Where a SavedModel has its debug information.
const IN_SAVED_MODEL: &str = "debug/saved_model_debug_info.pb";
/// A node keeps this many of the user's frames.
const MOST_FRAMES: usize = 8;

/// A file in one of these folders is TensorFlow's, Keras's or Python's.
const FRAMEWORK_FOLDERS: [&str; 6] = [
    "/tensorflow/python/",
    "/tensorflow_core/",
    "/keras/src/",
    "/tf_keras/",
    "/keras/engine/",
    "/tensorflow_estimator/",
];
const PACKAGE_FOLDERS: [&str; 2] = ["/site-packages/", "/dist-packages/"];
/// A `__call__` in one of these files is that of a Keras layer.
const LAYER_FILES: [&str; 2] = ["keras/src/layers/layer.py", "/engine/base_layer.py"];

/// Whose code a file is. The user's own comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Author {
    User,
    /// An installed package that builds models, such as a model zoo.
    Package,
    Framework,
}

struct SourceFile {
    path: Arc<str>,
    author: Author,
    defines_layers: bool,
}

impl SourceFile {
    fn new(path: &str) -> Self {
        let slashed = path.replace('\\', "/");
        let is_in = |folders: &[&str]| folders.iter().any(|folder| slashed.contains(folder));
        let is_generated = slashed.starts_with("<frozen") || slashed.contains("__autograph_generated");
        let author = if is_generated || is_in(&FRAMEWORK_FOLDERS) || slashed.contains("-packages/keras/") {
            Author::Framework
        } else if is_in(&PACKAGE_FOLDERS) {
            Author::Package
        } else if slashed.contains("/lib/python") || slashed.ends_with("/sitecustomize.py") {
            Author::Framework
        } else {
            Author::User
        };
        Self { path: path.into(), author, defines_layers: LAYER_FILES.iter().any(|file| slashed.ends_with(file)) }
    }
}

/// The stacks of one `GraphDebugInfo`.
#[derive(Default)]
pub struct DebugInfo {
    /// The function, which is empty if the key names none, the node, and its stack.
    pub nodes: Vec<(String, String, Arc<Stack>)>,
}

impl DebugInfo {
    pub fn decode(bytes: &[u8]) -> Result<Self, prost::DecodeError> {
        let info = GraphDebugInfo::decode(bytes)?;
        let files: Vec<_> = info.files.iter().map(|path| SourceFile::new(path)).collect();
        let stack_of = |trace: &StackTrace| Arc::new(stack(trace, &info, &files));

        // TensorFlow has shared stacks by their ids since 2.14. Before, each node had its own.
        let shared: HashMap<_, _> = info.traces_by_id.iter().map(|(id, trace)| (id, stack_of(trace))).collect();
        let by_id = info.name_to_trace_id.iter().filter_map(|(key, id)| Some((key, shared.get(id)?.clone())));
        let own = info.traces.iter().map(|(key, trace)| (key, stack_of(trace)));
        let mut nodes = Vec::new();
        for (key, stack) in by_id.chain(own) {
            let (node, function) = key.split_once('@').unwrap_or((key, ""));
            nodes.push((function.to_owned(), node.to_owned(), stack));
        }
        Ok(Self { nodes })
    }

    pub fn add_to(&self, sources: &mut Sources) {
        for (function, node, stack) in &self.nodes {
            sources.add(function, node, stack.clone());
        }
    }
}

/// A trace lists its frames from the outermost in.
fn stack(trace: &StackTrace, info: &GraphDebugInfo, files: &[SourceFile]) -> Stack {
    let by_id = trace.frame_id.iter().filter_map(|id| info.frames_by_id.get(id));
    let mut stack = Stack::default();
    let mut frames = Vec::new();
    for FileLineCol { file_index, line, func, .. } in trace.file_line_cols.iter().chain(by_id).rev() {
        let Some(file) = usize::try_from(file_index.unwrap_or(0)).ok().and_then(|index| files.get(index)) else {
            continue;
        };
        let function = func.as_deref().unwrap_or_default();
        if file.defines_layers && function == "__call__" {
            stack.layer_depth += 1;
        }
        if let Some(line) = line.and_then(|line| u32::try_from(line).ok())
            && file.author != Author::Framework
        {
            let frame = Frame { file: file.path.clone(), line, function: function.into() };
            frames.push((file.author, stack.layer_depth, frame));
        }
    }
    frames.sort_by_key(|&(author, ..)| author);
    stack.starts_in_layer = stack.layer_depth > 0 && frames.first().is_some_and(|&(_, depth, _)| depth == 0);
    stack.frames = frames.into_iter().map(|(.., frame)| frame).take(MOST_FRAMES).collect();
    stack
}

pub fn file_in(saved_model: &Path) -> PathBuf {
    saved_model.join(IN_SAVED_MODEL)
}

/// The model's debug information as it is stored: in the GraphDef, or else in the SavedModel's folder. Empty if it has
/// none.
pub fn stored(model: &Model, saved_model: Option<&Path>) -> io::Result<Bytes> {
    let mut in_graph = model.other_fields.iter().filter_map(|field| {
        let info = wire::messages(field, graph_def::DEBUG_INFO).next()?;
        if info.is_empty() { None } else { Some(field.slice_ref(info)) }
    });
    match (in_graph.next(), saved_model.map(file_in)) {
        (Some(info), _) => Ok(info),
        (None, Some(file)) if file.is_file() => Ok(bounded::read_file(&file, MAX_MESSAGE_BYTES)?.into()),
        (None, _) => Ok(Bytes::new()),
    }
}

/// Fills in [`Model::sources`]. A model is of use without them, so a failure is only a warning.
pub fn attach(model: &mut Model, saved_model: Option<&Path>) {
    match stored(model, saved_model).and_then(|bytes| Ok(DebugInfo::decode(&bytes)?)) {
        Ok(info) => info.add_to(&mut model.sources),
        Err(error) => {
            let file = saved_model.map_or("its debug information", |_| IN_SAVED_MODEL);
            model.warnings.push(format!("it has no source lines, because {file} cannot be read: {error}"));
        }
    }
}
