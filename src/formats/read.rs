//! Opens a model, whatever its file is called.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use itertools::Itertools;

use super::{FileError, containers, foreign, text};
use crate::engine::model::Model;

/// Protobuf's own limit, for a file as stored and as unpacked.
const MAX_BYTES: u64 = 2 << 30;
const TOO_LARGE: &str = "it exceeds the limit of 2 GiB, which is also the most that protobuf allows";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// `path` is a file, or the folder of a SavedModel.
pub fn read_model(path: &Path) -> Result<Model, FileError> {
    let path = &if path.is_dir() { file_in_folder(path)? } else { path.to_owned() };
    // Read whole, and never mapped: users overwrite a file while it is open.
    let read = File::open(path).and_then(|file| {
        let length = file.metadata()?.len();
        if length > MAX_BYTES { Ok(None) } else { read_within_limit(file, length) }
    });
    let bytes = read.map_err(|error| FileError::io(path, "read", &error))?;
    bytes.ok_or_else(|| TOO_LARGE.to_owned()).and_then(parse_model).map_err(|cause| FileError::new(path, cause))
}

fn file_in_folder(folder: &Path) -> Result<PathBuf, FileError> {
    let model_in = |folder: &Path| {
        let names = ["saved_model.pb", "saved_model.pbtxt", "saved_model.pb.gz", "saved_model.pbtxt.gz"];
        names.map(|name| folder.join(name)).into_iter().find(|file| file.is_file())
    };
    if let Some(file) = model_in(folder) {
        return Ok(file);
    }
    // TensorFlow Serving keeps each version in a folder of its own.
    let entries = fs::read_dir(folder).map_err(|error| FileError::io(folder, "read", &error))?;
    match entries.flatten().filter_map(|entry| model_in(&entry.path())).sorted().collect_vec().as_slice() {
        [only] => Ok(only.clone()),
        [] => Err(FileError::new(folder, "this folder has no saved_model.pb, so it is not a SavedModel")),
        [.., last] => Err(FileError::new(
            folder,
            format!("this folder holds several models; name one, such as {}", last.display()),
        )),
    }
}

fn read_within_limit(source: impl Read, expected: u64) -> io::Result<Option<Bytes>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(expected as usize)?;
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= MAX_BYTES).then(|| bytes.into()))
}

/// The error is the cause, without the file's name.
pub fn parse_model(mut bytes: Bytes) -> Result<Model, String> {
    if bytes.starts_with(GZIP_MAGIC) {
        let unpacked = read_within_limit(MultiGzDecoder::new(&bytes[..]), 0).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => "it is cut short: the gzip stream ends too early".to_owned(),
            _ => format!("its gzip stream cannot be unpacked: {error}"),
        });
        bytes = unpacked?.ok_or_else(|| format!("unpacked, {TOO_LARGE}"))?;
    }
    let is_text = text::is_text(&bytes);
    let decoded = if is_text { text::decode(&bytes) } else { bytes.as_ref().into() };
    if decoded.trim_ascii().is_empty() {
        return Err("it is empty".to_owned());
    }
    let model = if is_text {
        parse_text(&decoded)
    } else {
        containers::identify(&bytes).and_then(|container| containers::decode(&bytes, container))
    };
    // Other formats are considered only now, since a graph can hold any format's magic bytes by chance.
    model.map_err(|cause| foreign::identify(&decoded).map_or(cause, |what| format!("it is {what}")))
}

fn parse_text(text: &[u8]) -> Result<Model, String> {
    let parsed = text::parse_container(text).map_err(|error| error.to_string())?;
    let mut model = containers::decode(&parsed.bytes.into(), parsed.container)?;
    model.warnings.extend(parsed.warnings);
    Ok(model)
}
