//! Reads the model in one file, and opens its checkpoint.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    checkpoint::Bundle,
    debug_info,
    files::{
        FileError, bounded,
        bounded::MAX_MESSAGE_BYTES,
        paths::{is_workspace, parent},
    },
    foreign::ForeignFormat,
    parse::parse_tagged,
    parse_error::ParseError,
    saved_model_files::CHUNKED_FILE,
};
use crate::engine::{
    driver::Source,
    ir::{Container, Model},
};

pub fn read(path: &Path, source: &Source) -> Result<Model, FileError> {
    // A chunked file is recognised by its name, as it is mostly too large to be read at all.
    if path.file_name().is_some_and(|name| name == CHUNKED_FILE) && path.is_file() {
        return Err(FileError::new(path, ParseError::Foreign(ForeignFormat::Chunked)));
    }
    let bytes = bounded::read_file(path, MAX_MESSAGE_BYTES).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge => FileError::new(path, ParseError::TooLarge),
        _ => FileError::reading(path, error),
    })?;
    let mut model = match parse_tagged(bytes.into(), &source.tags) {
        Ok(model) => model,
        Err(_) if is_workspace(path) => return Err(FileError::new(path, ParseError::Workspace)),
        Err(cause) => return Err(FileError::new(path, cause)),
    };
    let folder = if model.container == Container::SavedModel { Some(parent(path)) } else { None };
    debug_info::attach(&mut model, folder);
    let checkpoint = match &source.checkpoint {
        Some(named) => Some(PathBuf::from(named)),
        None => checkpoint_beside(path, model.container),
    };
    if let Some(checkpoint) = checkpoint {
        model.checkpoint = Some(Arc::new(Bundle::open(&checkpoint)));
    }
    Ok(model)
}

fn checkpoint_beside(path: &Path, container: Container) -> Option<PathBuf> {
    match container {
        Container::GraphDef => None,
        // `model.ckpt.meta` goes with `model.ckpt.index`.
        Container::MetaGraph if path.extension().is_some_and(|ending| ending == "gz") => Some(path.with_extension("")),
        Container::MetaGraph => Some(path.to_owned()),
        Container::SavedModel => Some(parent(path).join("variables/variables")),
    }
}
