//! Opens a model, whatever its file is called.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use itertools::Itertools;

use super::{
    FileError, MAX_BYTES, bounded,
    checkpoint::Bundle,
    containers, dump_folder,
    folder::{
        parent,
        parts::{CHUNKED_FILE, graph_files},
    },
    foreign, text,
    workspace::is_workspace,
};
use crate::engine::{
    driver::Source,
    ir::{Container, Model, ReadError, Recording, RecordingKind, Snapshot},
};

const TOO_LARGE: &str = "it exceeds the limit of 2 GiB, which is also the most that protobuf allows";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// `path` is a file, or the folder of a SavedModel.
pub fn read_model(path: &Path) -> Result<Model, FileError> {
    read_source(path, &Source::default())
}

/// [`read_model`], with a choice of MetaGraph and checkpoint, and with the graphs that follow: those of a folder of
/// dumps, or the one to compare it with.
pub fn read_source(path: &Path, source: &Source) -> Result<Model, FileError> {
    let model = match path.is_dir().then(|| file_in_folder(path)) {
        None => read_file(path, source)?,
        Some(Ok(file)) => read_file(&file, source)?,
        Some(Err(error)) => dump_folder::read(path, source.series)?.ok_or(error)?,
    };
    with_comparison(model, source)
}

#[derive(Debug)]
struct Second {
    path: PathBuf,
    model: Arc<Model>,
}

impl Snapshot for Second {
    fn title(&self) -> &str {
        "Differences"
    }

    fn file(&self) -> String {
        self.path.file_name().unwrap_or(self.path.as_os_str()).to_string_lossy().into_owned()
    }

    fn read(&self) -> Result<Option<Arc<Model>>, ReadError> {
        Ok(Some(self.model.clone()))
    }
}

pub(super) fn with_comparison(model: Model, source: &Source) -> Result<Model, FileError> {
    let Some(path) = source.compare.as_ref().map(PathBuf::from) else { return Ok(model) };
    let second = read_source(&path, &Source { tags: source.tags.clone(), ..Source::default() })?;
    if model.recording.is_some() || second.recording.is_some() {
        return Err(FileError::new(&path, "a folder of dumps cannot be compared; name one of its files"));
    }
    let snapshots = vec![Box::new(Second { path, model: Arc::new(second) }) as _];
    Ok(Model {
        recording: Some(Recording { kind: RecordingKind::Comparison, snapshots, series: Default::default() }),
        ..model
    })
}

fn read_file(path: &Path, source: &Source) -> Result<Model, FileError> {
    // By its name, as it is mostly too large to be read at all.
    if path.file_name().is_some_and(|name| name == CHUNKED_FILE) && path.is_file() {
        return Err(FileError::new(path, format!("it is {}", foreign::CHUNKED)));
    }
    let bytes = bounded::read_file(path, MAX_BYTES).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge => FileError::new(path, TOO_LARGE),
        _ => FileError::io(path, "read", &error),
    })?;
    let model = parse_tagged(bytes.into(), &source.tags).map_err(|cause| match is_workspace(path) {
        true => FileError::new(path, "it is a workspace, which the window and `render` open; name its model instead"),
        false => FileError::new(path, cause),
    })?;
    let own = match model.container {
        Container::GraphDef => None,
        // `model.ckpt.meta` goes with `model.ckpt.index`.
        Container::MetaGraph if path.extension().is_some_and(|ending| ending == "gz") => Some(path.with_extension("")),
        Container::MetaGraph => Some(path.to_owned()),
        Container::SavedModel => Some(parent(path).join("variables/variables")),
    };
    let prefix = source.checkpoint.as_ref().map(PathBuf::from).or(own);
    Ok(Model { checkpoint: prefix.map(|prefix| Box::new(Bundle::open(&prefix)) as _), ..model })
}

pub fn file_in_folder(folder: &Path) -> Result<PathBuf, FileError> {
    // A chunked file is found too, so that reading it can say what it is.
    let model_in = |folder: &Path| graph_files().map(|name| folder.join(name)).find(|file| file.is_file());
    if let Some(file) = model_in(folder) {
        return Ok(file);
    }
    // TensorFlow Serving keeps each version in a folder of its own.
    let entries = fs::read_dir(folder).map_err(|error| FileError::io(folder, "read", &error))?;
    match entries.flatten().filter_map(|entry| model_in(&entry.path())).sorted().collect_vec().as_slice() {
        [only] => Ok(only.clone()),
        [] => Err(FileError::new(
            folder,
            "this folder has no saved_model.pb, so it is not a SavedModel, and no series of dumps",
        )),
        [.., last] => Err(FileError::new(
            folder,
            format!("this folder holds several models; name one, such as {}", last.display()),
        )),
    }
}

/// The error is the cause, without the file's name.
pub fn parse_model(bytes: Bytes) -> Result<Model, String> {
    parse_tagged(bytes, &[])
}

/// For bytes that can only be a binary `GraphDef`.
pub fn parse_graph(bytes: &Bytes) -> Result<Model, String> {
    containers::decode(bytes, Container::GraphDef, &[])
}

fn parse_tagged(mut bytes: Bytes, tags: &[String]) -> Result<Model, String> {
    if bytes.starts_with(GZIP_MAGIC) {
        let unpacked =
            bounded::read(MultiGzDecoder::new(&bytes[..]), 0, MAX_BYTES).map_err(|error| match error.kind() {
                io::ErrorKind::FileTooLarge => format!("unpacked, {TOO_LARGE}"),
                io::ErrorKind::UnexpectedEof => "it is cut short: the gzip stream ends too early".to_owned(),
                _ => format!("its gzip stream cannot be unpacked: {error}"),
            });
        bytes = unpacked?.into();
    }
    let is_text = text::is_text(&bytes);
    let decoded = if is_text { text::decode(&bytes) } else { bytes.as_ref().into() };
    if decoded.trim_ascii().is_empty() {
        return Err("it is empty".to_owned());
    }
    let model = if is_text {
        parse_text(&decoded, tags)
    } else {
        containers::identify(&bytes).and_then(|container| containers::decode(&bytes, container, tags))
    };
    // Other formats are considered only now, since a graph can hold any format's magic bytes by chance.
    model.map_err(|cause| foreign::identify(&decoded).map_or(cause, |what| format!("it is {what}")))
}

fn parse_text(text: &[u8], tags: &[String]) -> Result<Model, String> {
    let parsed = text::parse_container(text).map_err(|error| error.to_string())?;
    let mut model = containers::decode(&parsed.bytes.into(), parsed.container, tags)?;
    model.warnings.extend(parsed.warnings);
    Ok(model)
}
