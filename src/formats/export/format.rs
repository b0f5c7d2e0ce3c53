//! What the name of an output asks for.

use std::path::Path;

use crate::{
    engine::ir::{Container, Model},
    formats::{encode::Encoding, files::FileError},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub container: Container,
    pub(super) encoding: Encoding,
    pub(super) is_gzipped: bool,
}

#[derive(Debug, thiserror::Error)]
enum NameError {
    #[error("a SavedModel is written as a whole; name its folder")]
    PartOfSavedModel,
    #[error("the output's name must end in .pb, .pbtxt or .meta, with or without .gz, or in / for a SavedModel")]
    UnknownEnding,
    #[error("the input is a {input}, and no {output}; end the output's name in {}", endings_for(*input))]
    InputHoldsLess { input: Container, output: Container },
    #[error(
        "only a graph can be written without its weights, as a {0} also has variables and assets; end the name in .pb or .pbtxt"
    )]
    NotStrippable(Container),
}

fn endings_for(input: Container) -> &'static str {
    if input == Container::GraphDef { ".pb or .pbtxt" } else { ".pb, .pbtxt or .meta" }
}

pub fn output_format(path: &Path) -> Result<Format, FileError> {
    const FOLDER: Format = Format { container: Container::SavedModel, encoding: Encoding::Binary, is_gzipped: false };
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_gzipped = name.ends_with(".gz");
    let stem_and_ending = name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.');
    let file = |container, encoding| Ok(Format { container, encoding, is_gzipped });
    match stem_and_ending {
        Some(("saved_model", "pb" | "pbtxt")) => Err(FileError::new(path, NameError::PartOfSavedModel)),
        _ if path.to_string_lossy().ends_with(std::path::is_separator) => Ok(FOLDER),
        Some((_, "pb")) => file(Container::GraphDef, Encoding::Binary),
        Some((_, "pbtxt")) => file(Container::GraphDef, Encoding::Text),
        Some((_, "meta")) => file(Container::MetaGraph, Encoding::Binary),
        _ if path.is_dir() => Ok(FOLDER),
        None if !is_gzipped => Ok(FOLDER),
        Some((_, ending)) if !is_gzipped && is_version(ending) => Ok(FOLDER),
        _ => Err(FileError::new(path, NameError::UnknownEnding)),
    }
}

/// `resnet-1.5` and `model.v2` are folders, and `model.onnx` and `model.h5` are mistakes.
fn is_version(ending: &str) -> bool {
    ending.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit())
}

impl Format {
    pub fn can_be_stripped(self, path: &Path) -> Result<(), FileError> {
        match self.container {
            Container::GraphDef => Ok(()),
            other => Err(FileError::new(path, NameError::NotStrippable(other))),
        }
    }

    /// Fails if the model lacks what this format holds: a graph alone has no signature or saver to write.
    pub fn suits(self, model: &Model, path: &Path) -> Result<(), FileError> {
        if self.container > model.container {
            let cause = NameError::InputHoldsLess { input: model.container, output: self.container };
            return Err(FileError::new(path, cause));
        }
        Ok(())
    }
}
