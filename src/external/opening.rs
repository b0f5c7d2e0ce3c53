//! Opens a model, through the user's Python if it is a Keras file and the user has named one.

use std::{path::Path, sync::atomic::AtomicBool};

use super::tensorflow;
use crate::{
    engine::{driver::Source, ir::Model},
    formats,
    formats::FileError,
};

/// [`formats::read_source`], which also takes Keras files. It runs no program unless `source` names a Python.
pub fn read(path: &Path, source: &Source, cancelled: &AtomicBool) -> Result<Model, FileError> {
    let read_alone = |path: &Path, source: &Source| match &source.python {
        Some(python) if formats::is_keras_file(path) => {
            let folder =
                tensorflow::convert_keras(path, python, cancelled).map_err(|cause| FileError::new(path, cause))?;
            let model = formats::read_alone(folder.path(), source)?;
            Ok(Model { converted: Some(Box::new(folder)), ..model })
        }
        _ => formats::read_alone(path, source),
    };
    formats::with_companions(read_alone(path, source)?, source, read_alone)
}
