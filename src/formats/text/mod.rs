//! Protobuf's text format, to and from wire bytes.
//!
//! This is our own because prost-reflect's parser has no limit on nesting and no line numbers, and its printer
//! orders map entries at random. The tests hold ours against it.

mod lexer;
mod parse;
mod print;

use std::borrow::Cow;

use encoding_rs::Encoding;

pub use self::{parse::parse_container, print::Printer};

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct TextError {
    line: usize,
    cause: String,
}

/// A binary model never starts with a letter or `#`, and has a control character early on: the key of a node's op.
pub fn is_text(bytes: &[u8]) -> bool {
    let is_binary = |byte: &u8| byte.is_ascii_control() && !matches!(byte, b'\t'..=b'\r');
    let starts_with_word = bytes.first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b'#');
    starts_with_word || Encoding::for_bom(bytes).is_some() || !bytes.iter().take(4096).any(is_binary)
}

/// As UTF-8, if a byte-order mark names an encoding. Other text stays as it is: its strings may hold raw bytes.
pub fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(bytes).map(|(encoding, _)| encoding.decode(bytes).0) {
        Some(Cow::Borrowed(text)) => text.as_bytes().into(),
        Some(Cow::Owned(text)) => text.into_bytes().into(),
        None => bytes.into(),
    }
}

/// A config, a profile or a workspace.
pub fn read_file(path: &std::path::Path) -> Result<String, super::FileError> {
    const MAX_BYTES: u64 = 64 << 20;
    let bytes =
        super::bounded::read_file(path, MAX_BYTES).map_err(|error| super::FileError::io(path, "read", &error))?;
    Ok(String::from_utf8_lossy(&decode(&bytes)).into_owned())
}
