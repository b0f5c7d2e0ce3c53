//! Whether a folder may take an export, and which of its files must go first.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::record::Record;
use crate::formats::{
    files::{paths::parent, staged::Unwritable},
    saved_model_files::{Links, files_of, holds_model, is_graph},
};

/// What to do with a folder that holds a model other than the input or its earlier export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherModel {
    Keep,
    Replace,
}

/// Why a place cannot take an export.
#[derive(Debug, thiserror::Error)]
pub enum Occupied {
    #[error("this folder holds another SavedModel; name a new folder, or replace that model with --force")]
    OtherModel,
    #[error("this folder holds no SavedModel but other things, such as {}; name a new one", .0.display())]
    OtherThings(PathBuf),
    #[error("its {} is not from the earlier export; move it away, or replace it with --force", .0.display())]
    AddedFile(PathBuf),
    #[error("cannot write a SavedModel there: it is a file, and no folder")]
    File,
    #[error(transparent)]
    Unwritable(#[from] Unwritable),
    #[error("cannot write it: {0}")]
    Unreadable(#[from] io::Error),
}

/// The files that must go from `place` before it takes the `files` of an export of `source`. The graph comes first.
pub fn stale_files(
    source: &Path,
    place: &Path,
    files: &[PathBuf],
    other_model: OtherModel,
) -> Result<Vec<PathBuf>, Occupied> {
    match fs::read_dir(place) {
        Ok(_) if holds_model(place) => {}
        Ok(mut entries) => {
            return match entries.next().transpose()? {
                Some(entry) => Err(Occupied::OtherThings(entry.file_name().into())),
                None => Ok(Vec::new()),
            };
        }
        Err(_) if place.is_file() => return Err(Occupied::File),
        Err(_) if !parent(place).is_dir() => return Err(Unwritable::NoFolder(parent(place).to_owned()).into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => return Err(error.into()),
    }

    let mut stale = files_of(place, Links::List)?;
    stale.sort_by_key(|file| !is_graph(file));
    if other_model == OtherModel::Replace {
        return Ok(stale);
    }
    // What the user has added to our earlier export stays.
    let record = Record::of_export(source, place).ok_or(Occupied::OtherModel)?;
    let (ours, added): (Vec<_>, Vec<_>) = stale.into_iter().partition(|file| record.lists(file));
    match added.into_iter().find(|added| files.iter().any(|file| file.starts_with(added))) {
        Some(in_the_way) => Err(Occupied::AddedFile(in_the_way)),
        None => Ok(ours),
    }
}
