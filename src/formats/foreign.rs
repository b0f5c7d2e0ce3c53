//! Files that people mistake for a TensorFlow graph.

use std::{fs::File, io::Read, path::Path};

use super::text;
use crate::engine::ir::{wire, wire::Value};

/// Each message completes "it is …", and says what to do about it.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum ForeignFormat {
    #[error("a Git LFS pointer, not the file that it points to; run `git lfs pull`")]
    LfsPointer,
    #[error("a web page (HTML), not a model; download the raw file instead")]
    Html,
    #[error(
        "a chunked SavedModel (.cpb), which TensorFlow writes with experimental_image_format for a graph \
         of over 2 GiB; save it without that option, with its weights as variables"
    )]
    Chunked,
    #[error("a TensorFlow Lite model; open the model that it was converted from")]
    TfLite,
    #[error(
        "a Keras file, which only Keras can read; name a Python that has it with --python, or write a SavedModel \
         with `model.export(folder)`"
    )]
    Keras,
    #[error("a zip archive, such as a PyTorch file; unpack it if it holds a TensorFlow model")]
    Zip,
    #[error("a tar archive; unpack it and open the model inside")]
    Tar,
    #[error("compressed twice, or with something other than gzip; unpack it first")]
    Compressed,
    #[error(
        "a TensorBoard event log that is compressed, piped or damaged at its start; name the file as it was written"
    )]
    EventLog,
    #[error("a checkpoint's index, which has no graph; open the .meta file or the SavedModel beside it")]
    CheckpointIndex,
    #[error("a list of checkpoints, which has no graph; open a .meta file beside it")]
    CheckpointList,
    #[error("JSON, such as a Keras or TensorFlow.js description; open the SavedModel that it was made from")]
    Json,
    #[error("an ONNX model, not a TensorFlow graph")]
    Onnx,
}

pub const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
/// Of gzip, bzip2, xz and Zstandard.
const COMPRESSION_MAGICS: [&[u8]; 4] = [GZIP_MAGIC, b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"];

pub fn identify(bytes: &[u8]) -> Option<ForeignFormat> {
    let has = |offset: usize, magic: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(magic));
    // A binary graph starts with a newline, and then any byte.
    let start = if text::is_text(bytes) { bytes.trim_ascii_start() } else { bytes };
    let format = if start.starts_with(b"version https://git-lfs") {
        ForeignFormat::LfsPointer
    } else if start.starts_with(b"<") {
        ForeignFormat::Html
    } else if has(0, b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f") {
        ForeignFormat::Chunked
    } else if has(4, b"TFL3") {
        ForeignFormat::TfLite
    } else if is_keras(bytes) {
        ForeignFormat::Keras
    } else if has(0, b"PK\x03\x04") {
        ForeignFormat::Zip
    } else if has(257, b"ustar") {
        ForeignFormat::Tar
    } else if COMPRESSION_MAGICS.iter().any(|magic| has(0, magic)) {
        ForeignFormat::Compressed
    } else if has(12, b"\x09") && bytes[..bytes.len().min(48)].windows(11).any(|word| word == b"brain.Event") {
        ForeignFormat::EventLog
    } else if bytes.ends_with(b"\x57\xfb\x80\x8b\x24\x75\x47\xdb") {
        ForeignFormat::CheckpointIndex
    } else if start.starts_with(b"model_checkpoint_path") {
        ForeignFormat::CheckpointList
    } else if start.starts_with(b"{") || start.starts_with(b"[") {
        ForeignFormat::Json
    } else if is_onnx(bytes) {
        ForeignFormat::Onnx
    } else {
        return None;
    };
    Some(format)
}

/// HDF5, or a zip archive that starts with one of the files that Keras puts into it.
fn is_keras(bytes: &[u8]) -> bool {
    const FIRST_NAME_AT: usize = 30;
    let first_name = bytes.get(FIRST_NAME_AT..).unwrap_or_default();
    let is_of_keras = |name: &str| first_name.starts_with(name.as_bytes());
    bytes.starts_with(b"\x89HDF")
        || bytes.starts_with(b"PK\x03\x04")
            && ["metadata.json", "config.json", "model.weights"].into_iter().any(is_of_keras)
}

/// Reads only the start of the file.
pub fn is_keras_file(path: &Path) -> bool {
    const ENOUGH: u64 = 64;
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(ENOUGH).read_to_end(&mut start)).is_ok()
        && is_keras(&start)
}

/// An ONNX model starts with a version, like a SavedModel, but goes on with other fields.
fn is_onnx(bytes: &[u8]) -> bool {
    const IR_VERSION: u32 = 1;
    const GRAPH: u32 = 7;
    const OP_SETS: u32 = 8;
    let mut fields = wire::fields(bytes);
    let starts_with_version =
        fields.next().is_some_and(|first| first.number == IR_VERSION && matches!(first.value, Value::Varint(1..64)));
    starts_with_version && fields.any(|field| matches!(field.number, GRAPH | OP_SETS) && field.value.bytes().is_some())
}
