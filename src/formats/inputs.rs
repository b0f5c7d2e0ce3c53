//! The files that a run reads. No output may replace any of them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    files::{
        FileError,
        paths::{is_same_file, parent},
    },
    saved_model_files::{Links, files_of, folder_holding, graph_file_of, is_part_of_model},
};
use crate::engine::{
    driver::Config,
    ir::{Container, Model},
    passes::registry,
};

#[derive(Debug, thiserror::Error)]
#[error("this would overwrite a part of the input; name another file")]
struct OverwritesInput;

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// The path by which the model was opened. `None` for a model that is no file.
    pub source: Option<PathBuf>,
    files: Vec<PathBuf>,
    /// The folders of SavedModels, in which a new file could pass for a part of the model.
    folders: Vec<PathBuf>,
}

impl Inputs {
    pub fn of(source: Option<&Path>, model: &Model, config: &Config) -> Self {
        let mut inputs = Self { source: source.map(Path::to_owned), ..Self::default() };
        if let Some(source) = source {
            inputs.add(source);
            if model.container == Container::SavedModel && model.converted.is_none() {
                inputs.add_saved_model(source);
            }
        }
        if let Some(second) = config.compare.as_ref().map(Path::new) {
            inputs.add(second);
            if second.is_dir() {
                inputs.add_saved_model(second);
            }
        }
        for profile in &config.profiles {
            inputs.add(Path::new(profile));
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

    /// Adds another input, such as the config file.
    pub fn add(&mut self, file: &Path) {
        self.files.push(file.to_owned());
    }

    fn add_saved_model(&mut self, path: &Path) {
        if let Some(folder) = folder_holding(path) {
            let files = files_of(&folder, Links::Follow).unwrap_or_default();
            self.files.extend(files.into_iter().map(|file| folder.join(file)));
            self.folders.push(folder);
        }
    }

    fn add_checkpoint(&mut self, prefix: &Path) {
        let stem = prefix.file_name().unwrap_or_default().to_string_lossy();
        let Ok(entries) = fs::read_dir(parent(prefix)) else { return };
        for entry in entries.flatten() {
            if let Some(ending) = entry.file_name().to_string_lossy().strip_prefix(&*stem)
                && (ending == ".index" || ending.starts_with(".data-"))
            {
                self.add(&entry.path());
            }
        }
    }

    /// The file that holds the model's graph.
    pub fn graph_file(&self) -> Option<PathBuf> {
        graph_file_of(self.source.as_ref()?)
    }

    pub(super) fn existing(&self) -> Vec<PathBuf> {
        self.files.iter().filter(|file| file.exists()).cloned().collect()
    }

    /// Fails if writing a file at `output` would change any input.
    pub fn guard(&self, output: &Path) -> Result<(), FileError> {
        let is_input = output.exists() && self.files.iter().any(|file| is_same_file(file, output));
        if is_input || self.folders.iter().any(|folder| is_part_of_model(folder, output)) {
            return Err(FileError::new(output, OverwritesInput));
        }
        Ok(())
    }
}
