//! Makes a model of bytes: binary or text, gzipped or not.

use std::{borrow::Cow, io};

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;

use super::{
    containers,
    files::{bounded, bounded::MAX_MESSAGE_BYTES},
    foreign,
    foreign::GZIP_MAGIC,
    parse_error::ParseError,
    text,
};
use crate::engine::ir::{Container, Model};

pub fn parse_model(bytes: Bytes) -> Result<Model, ParseError> {
    parse_tagged(bytes, &[])
}

/// For bytes that can only be a binary `GraphDef`.
pub fn parse_graph(bytes: &Bytes) -> Result<Model, ParseError> {
    containers::decode(bytes, Container::GraphDef, &[])
}

/// `tags` choose among a SavedModel's MetaGraphs.
pub fn parse_tagged(mut bytes: Bytes, tags: &[String]) -> Result<Model, ParseError> {
    if bytes.starts_with(GZIP_MAGIC) {
        bytes = gunzip(&bytes)?.into();
    }
    let is_text = text::is_text(&bytes);
    let decoded = if is_text { text::decode(&bytes) } else { Cow::Borrowed(&bytes[..]) };
    if decoded.trim_ascii().is_empty() {
        return Err(ParseError::Empty);
    }
    let model = if is_text { parse_text(&decoded, tags) } else { parse_binary(&bytes, tags) };
    // Other formats are considered only now, since a graph can hold any format's magic bytes by chance.
    model.map_err(|error| foreign::identify(&decoded).map_or(error, ParseError::Foreign))
}

fn gunzip(packed: &[u8]) -> Result<Vec<u8>, ParseError> {
    bounded::read(MultiGzDecoder::new(packed), 0, MAX_MESSAGE_BYTES).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge => ParseError::TooLargeUnpacked,
        io::ErrorKind::UnexpectedEof => ParseError::GzipCutShort,
        _ => ParseError::Gzip(error),
    })
}

fn parse_binary(bytes: &Bytes, tags: &[String]) -> Result<Model, ParseError> {
    containers::decode(bytes, containers::identify(bytes)?, tags)
}

fn parse_text(text: &[u8], tags: &[String]) -> Result<Model, ParseError> {
    let parsed = text::parse_container(text)?;
    let mut model = containers::decode(&parsed.bytes.into(), parsed.container, tags)?;
    model.warnings.extend(parsed.warnings);
    Ok(model)
}
