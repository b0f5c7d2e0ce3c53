//! What can be wrong in a config file.

use itertools::Itertools;

use super::keys::{VERSION, all_keys};
use crate::{
    base::{line_error::LineError, typed::ValueError, words},
    engine::driver::ConfigError,
    formats::files::FileError,
};

#[derive(Debug, thiserror::Error)]
pub enum ConfigFileError {
    #[error(transparent)]
    Syntax(LineError),
    #[error("line {line}: {mistake}")]
    Entry { line: usize, mistake: Mistake },
}

/// What is wrong with one key or its value.
#[derive(Debug, thiserror::Error)]
pub enum Mistake {
    #[error("this passlens reads configs of version {VERSION}, not {0}")]
    Version(String),
    #[error(
        "there is no key `{key}` (the keys are {}){}",
        all_keys().join(", "),
        words::did_you_mean(words::closest(key, all_keys()))
    )]
    UnknownKey { key: String },
    #[error("`{key}` is a table: write [{key}], and its entries below")]
    NotATable { key: String },
    #[error("write the edits of a node below [edit.\"{node}\"]")]
    EditsNotATable { node: String },
    #[error("a {toml_type} cannot stand here")]
    WrongType { toml_type: &'static str },
    #[error("{}", .0.message())]
    Syntax(Box<toml::de::Error>),
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The backend profile that the value names cannot be read.
    #[error(transparent)]
    Profile(#[from] FileError),
}
