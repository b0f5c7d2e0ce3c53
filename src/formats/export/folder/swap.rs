//! Puts a finished SavedModel in its place: whole, or not at all.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use crate::formats::files::{
    FileError,
    paths::{parent, relative_parent},
    permissions, unfinished,
};

/// Below the staging folder: the new files, and the old ones while they could still be needed.
pub const NEW: &str = "model";
const OLD: &str = "replaced";

#[derive(Debug, thiserror::Error)]
enum SwapError {
    #[error("the input's {} is kept in this folder, and would be lost", .0.display())]
    InputInTheWay(PathBuf),
    #[error("{cause}; the old files are in {}", kept_in.display())]
    NotUndone { cause: io::Error, kept_in: PathBuf },
}

/// Finished files that are not in their place yet. Dropping this value removes them.
pub struct StagedFolder {
    pub(super) staging: TempDir,
    pub(super) place: PathBuf,
    /// Relative to either folder. The graph comes last.
    pub(super) files: Vec<PathBuf>,
    /// The files and links of the model that is replaced. The graph comes first.
    pub(super) stale: Vec<PathBuf>,
    /// The files of the input, which may lie in the place or be reached through it.
    pub(super) inputs: Vec<PathBuf>,
}

/// The renames that have been made, so that they can be taken back.
#[derive(Default)]
struct Moves(Vec<(PathBuf, PathBuf)>);

impl Moves {
    fn make(&mut self, from: PathBuf, to: PathBuf) -> io::Result<()> {
        fs::rename(&from, &to)?;
        self.0.push((from, to));
        Ok(())
    }

    fn undo(self) -> io::Result<()> {
        for (from, to) in self.0.into_iter().rev() {
            // A folder may have been made where a link was.
            let _ = fs::remove_dir(&from);
            fs::rename(to, from)?;
        }
        Ok(())
    }
}

impl StagedFolder {
    /// A new folder appears at once. In an existing folder each file is renamed into its place, and what is not the model's stays.
    pub fn commit(self) -> Result<(), FileError> {
        let place = self.place.clone();
        unfinished::uninterrupted(|| self.swap()).map_err(|error| FileError::writing(&place, error))
    }

    fn swap(self) -> io::Result<()> {
        if !self.place.is_dir() {
            return fs::rename(self.staging.path().join(NEW), &self.place);
        }
        let mut moves = Moves::default();
        let Err(error) = self.replace_files(&mut moves) else {
            self.remove_emptied_folders();
            return Ok(());
        };
        if moves.undo().is_err() {
            let kept_in = self.staging.keep().join(OLD);
            return Err(io::Error::other(SwapError::NotUndone { cause: error, kept_in }));
        }
        Err(error)
    }

    fn replace_files(&self, moves: &mut Moves) -> io::Result<()> {
        for file in &self.stale {
            let backup = self.staging.path().join(OLD).join(file);
            fs::create_dir_all(parent(&backup))?;
            moves.make(self.place.join(file), backup)?;
        }
        if let Some(lost) = self.inputs.iter().find(|input| !input.exists()) {
            return Err(io::Error::other(SwapError::InputInTheWay(lost.clone())));
        }
        let staged = self.staging.path().join(NEW);
        for file in &self.files {
            permissions::create_folders_like(&self.place, &staged, relative_parent(file))?;
            moves.make(staged.join(file), self.place.join(file))?;
        }
        Ok(())
    }

    fn remove_emptied_folders(&self) {
        for file in &self.stale {
            for folder in relative_parent(file).ancestors() {
                // TensorFlow leaves `variables` there also when it is empty.
                if folder != Path::new("") && folder != Path::new("variables") {
                    // This fails for a folder that is not empty.
                    let _ = fs::remove_dir(self.place.join(folder));
                }
            }
        }
    }
}
