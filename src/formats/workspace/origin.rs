//! A workspace names its model's file, or holds the graph itself.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    engine::{driver::Source, ir::Model},
    formats::{
        files::{FileError, paths::short_name},
        parse::parse_model,
        parse_error::ParseError,
        read::{read_alone, read_source, with_companions},
    },
};

#[derive(Debug, thiserror::Error)]
#[error("in its graph: {0}")]
struct BadGraph(ParseError);

/// Where a model comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    File(PathBuf),
    /// A name, and a graph in the text format.
    Text(String, Arc<str>),
}

impl Origin {
    pub fn path(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    pub fn name(&self) -> String {
        match self {
            Self::File(path) => short_name(path),
            Self::Text(name, _) => name.clone(),
        }
    }

    pub fn read(&self, source: &Source) -> Result<Model, FileError> {
        match self {
            Self::File(path) => read_source(path, source),
            Self::Text(name, graph) => {
                let model = parse_model(graph.as_bytes().to_vec().into());
                let model = model.map_err(|cause| FileError::new(Path::new(name), BadGraph(cause)))?;
                with_companions(model, source, read_alone)
            }
        }
    }
}
