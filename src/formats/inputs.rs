//! The files that a run reads. No output may take the place of one.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    FileError, folder,
    folder::{parent, parts},
    is_same_file,
    read::file_in_folder,
    staged::real_path,
};
use crate::engine::{
    driver::Config,
    ir::{Container, Model},
    passes::registry,
};

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// The path by which the model was opened. `None` for one that is no file.
    pub source: Option<PathBuf>,
    files: Vec<PathBuf>,
    /// Those of SavedModels, in which a new file could pass for a part of the model.
    folders: Vec<PathBuf>,
}

impl Inputs {
    pub fn of(source: Option<&Path>, model: &Model, config: &Config) -> Self {
        let mut inputs = Self { source: source.map(Path::to_owned), ..Self::default() };
        if let Some(source) = source {
            inputs.add_model(source, model.container == Container::SavedModel);
        }
        if let Some(second) = config.compare.as_ref().map(Path::new) {
            inputs.add_model(second, second.is_dir());
        }
        if let Some(checkpoint) = &model.checkpoint {
            inputs.add_checkpoint(checkpoint.prefix());
        }
        for setting in registry::PASSES.iter().copied().flat_map(|pass| config.settings_of(pass)) {
            // The name of a built-in profile is no absolute path.
            if setting.key == "profile" && Path::new(&setting.value).is_absolute() {
                inputs.add(Path::new(&setting.value));
            }
        }
        for plugin in &config.plugins().loaded {
            inputs.add(plugin.path());
        }
        inputs
    }

    /// Such as the config file.
    pub fn add(&mut self, file: &Path) {
        self.files.push(file.to_owned());
    }

    fn add_model(&mut self, path: &Path, is_saved_model: bool) {
        self.add(path);
        if is_saved_model && let Some(folder) = folder::holding(path) {
            let files = parts::files_of(&folder, parts::Links::Follow).unwrap_or_default();
            self.files.extend(files.into_iter().map(|file| folder.join(file)));
            self.folders.push(folder);
        }
    }

    fn add_checkpoint(&mut self, prefix: &Path) {
        let stem = prefix.file_name().unwrap_or_default().to_string_lossy();
        for entry in fs::read_dir(parent(prefix)).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let ending = name.to_string_lossy().strip_prefix(&*stem).map(str::to_owned);
            if ending.is_some_and(|ending| ending == ".index" || ending.starts_with(".data-")) {
                self.add(&entry.path());
            }
        }
    }

    /// The file that holds the model's graph.
    pub fn graph_file(&self) -> Option<PathBuf> {
        let source = self.source.as_ref()?;
        if source.is_dir() { file_in_folder(source).ok() } else { Some(source.clone()) }
    }

    pub(super) fn existing(&self) -> Vec<PathBuf> {
        self.files.iter().filter(|file| file.exists()).cloned().collect()
    }

    /// Fails if writing a file at `output` would change any of them.
    pub fn guard(&self, output: &Path) -> Result<(), FileError> {
        let is_input = output.exists() && self.files.iter().any(|file| is_same_file(file, output));
        if is_input || self.folders.iter().any(|folder| is_part_of_model(folder, output)) {
            return Err(FileError::new(output, "this would overwrite a part of the input; name another file"));
        }
        Ok(())
    }
}

/// Whether a loader would take the file at `path` for a part of a SavedModel in `folder`.
pub fn is_part_of_model(folder: &Path, path: &Path) -> bool {
    let real = real_path(path);
    let Ok(below) = real.strip_prefix(real_path(folder)) else { return false };
    parts::is_reserved(below) || below.starts_with("assets")
}
