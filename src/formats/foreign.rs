//! Files that people mistake for a TensorFlow graph.

use crate::engine::ir::{wire, wire::Value};

pub const CHUNKED: &str = "a chunked SavedModel (.cpb), which TensorFlow writes with experimental_image_format for a graph \
                           of over 2 GiB; save it without that option, with its weights as variables";

/// Completes "it is …", with what to do about it.
pub fn identify(bytes: &[u8]) -> Option<&'static str> {
    let has = |offset: usize, magic: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(magic));
    // A binary graph starts with a newline, and then any byte.
    let start = if super::text::is_text(bytes) { bytes.trim_ascii_start() } else { bytes };
    Some(if start.starts_with(b"version https://git-lfs") {
        "a Git LFS pointer, not the file that it points to; run `git lfs pull`"
    } else if start.starts_with(b"<") {
        "a web page (HTML), not a model; download the raw file instead"
    } else if has(0, b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f") {
        CHUNKED
    } else if has(4, b"TFL3") {
        "a TensorFlow Lite model; open the model that it was converted from"
    } else if has(0, b"\x89HDF") {
        "a Keras HDF5 file; load it in Keras, write a SavedModel with `model.export(folder)`, and open that"
    } else if has(0, b"PK\x03\x04") {
        "a zip archive, such as a .keras or PyTorch file; unpack it, or in Keras write a SavedModel with `model.export(folder)`"
    } else if has(257, b"ustar") {
        "a tar archive; unpack it and open the model inside"
    } else if [&b"\x1f\x8b"[..], b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"].iter().any(|magic| has(0, magic)) {
        "compressed twice, or with something other than gzip; unpack it first"
    } else if has(12, b"\x09") && bytes[..bytes.len().min(48)].windows(11).any(|word| word == b"brain.Event") {
        "a TensorBoard event log; save the graph itself with `tf.io.write_graph`"
    } else if bytes.ends_with(b"\x57\xfb\x80\x8b\x24\x75\x47\xdb") {
        "a checkpoint's index, which has no graph; open the .meta file or the SavedModel beside it"
    } else if start.starts_with(b"model_checkpoint_path") {
        "a list of checkpoints, which has no graph; open a .meta file beside it"
    } else if start.starts_with(b"{") || start.starts_with(b"[") {
        "JSON, such as a Keras or TensorFlow.js description; open the SavedModel that it was made from"
    } else if is_onnx(bytes) {
        "an ONNX model, not a TensorFlow graph"
    } else {
        return None;
    })
}

/// Like a SavedModel it starts with a version, but its graph is field 7, and its op sets field 8.
fn is_onnx(bytes: &[u8]) -> bool {
    let mut fields = wire::fields(bytes);
    let starts_with_version =
        fields.next().is_some_and(|first| first.number == 1 && matches!(first.value, Value::Varint(1..64)));
    starts_with_version && fields.any(|field| matches!(field.number, 7 | 8) && field.value.bytes().is_some())
}
