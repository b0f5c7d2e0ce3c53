//! Protobuf's text format, to and from wire bytes.
//!
//! This is our own because prost-reflect's parser has no limit on nesting and no line numbers, and its printer
//! orders map entries at random. The tests compare ours with it.

mod error;
mod lexer;
mod parse;
mod print;

use std::{borrow::Cow, path::Path};

use encoding_rs::Encoding;

pub use self::{error::TextError, parse::parse_container, print::Printer};
use super::files::{FileError, bounded};

/// A binary model never starts with a letter or `#`, and has a control character early on: the key of a node's op.
pub fn is_text(bytes: &[u8]) -> bool {
    const INSPECTED_BYTES: usize = 4096;
    let is_binary = |byte: &u8| byte.is_ascii_control() && !matches!(byte, b'\t'..=b'\r');
    let starts_with_word = bytes.first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b'#');
    starts_with_word || Encoding::for_bom(bytes).is_some() || !bytes.iter().take(INSPECTED_BYTES).any(is_binary)
}

/// As UTF-8, if a byte-order mark names an encoding. Other text stays as it is: its strings may hold raw bytes.
pub fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(bytes).map(|(encoding, _)| encoding.decode(bytes).0) {
        Some(Cow::Borrowed(text)) => text.as_bytes().into(),
        Some(Cow::Owned(text)) => text.into_bytes().into(),
        None => bytes.into(),
    }
}

/// Reads a config, a profile or a workspace.
pub fn read_file(path: &Path) -> Result<String, FileError> {
    const MAX_BYTES: u64 = 64 << 20;
    let bytes = bounded::read_file(path, MAX_BYTES).map_err(|error| FileError::reading(path, error))?;
    Ok(String::from_utf8_lossy(&decode(&bytes)).into_owned())
}
