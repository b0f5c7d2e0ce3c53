//! Why some bytes are not a model.

use std::io;

use itertools::Itertools;

use super::{foreign::ForeignFormat, text::TextError, validate::InvalidGraph};
use crate::engine::ir::wire::WireError;

const TOO_LARGE: &str = "it exceeds the limit of 2 GiB, which is also the most that protobuf allows";

/// Each message follows the name of a file.
#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error("it is empty")]
    Empty,
    #[error("its graph is empty")]
    EmptyGraph,
    #[error("{TOO_LARGE}")]
    TooLarge,
    #[error("unpacked, {TOO_LARGE}")]
    TooLargeUnpacked,
    #[error("it is cut short: the gzip stream ends too early")]
    GzipCutShort,
    #[error("its gzip stream cannot be unpacked: {0}")]
    Gzip(io::Error),
    #[error("it is cut short: {}", WireError::Truncated)]
    CutShort,
    #[error("it is damaged: {0}")]
    Damaged(#[from] WireError),
    #[error("it is not a TensorFlow GraphDef, MetaGraph or SavedModel")]
    NotAGraph,
    #[error("it is {0}")]
    Foreign(ForeignFormat),
    #[error("it is a workspace, which the window and `render` open; name its model instead")]
    Workspace,
    #[error("no MetaGraph has the tags {} (its tag sets are: {})", wanted.join(","), list_tag_sets(tag_sets))]
    UnknownTags { wanted: Vec<String>, tag_sets: Vec<Vec<String>> },
    #[error(transparent)]
    Invalid(#[from] InvalidGraph),
    #[error(transparent)]
    Text(#[from] TextError),
}

fn list_tag_sets(tag_sets: &[Vec<String>]) -> String {
    tag_sets.iter().map(|tags| if tags.is_empty() { "none".to_owned() } else { tags.join(",") }).join("; ")
}
