//! What is done with a path that the user has typed, picked or dropped.

use std::path::{Path, PathBuf};

use super::controller::{Controller, Handoff};
use crate::{
    app::{
        state::{Notice, Purpose},
        tasks::exporting,
    },
    engine::driver::{Config, ConfigError, Source},
    external::plugin::Library,
    formats::{
        FileError, config_file, timings,
        workspace::{Origin, Workspace},
    },
};

#[derive(Debug, thiserror::Error)]
enum PathError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Plugin(#[from] crate::external::plugin::LoadError),
}

impl Controller<'_> {
    pub(super) fn use_path(&mut self, purpose: Purpose, path: PathBuf) -> Option<Handoff> {
        match self.try_path(purpose, path) {
            Ok(handoff) => handoff,
            Err(error) => {
                self.state.fail(error);
                None
            }
        }
    }

    fn try_path(&mut self, purpose: Purpose, path: PathBuf) -> Result<Option<Handoff>, PathError> {
        // An export of the model may replace the model, and has its own guard.
        // A new profile takes the place of the one on show.
        let is_own_profile = purpose == Purpose::Profile && timings::is_own(&path);
        let must_spare_inputs = purpose.writes() && purpose != Purpose::Export && !is_own_profile;
        if must_spare_inputs && let Some(document) = &self.state.document {
            document.analysis.inputs().guard(&path)?;
        }
        match purpose {
            Purpose::OpenModel => self.open(Workspace::open(&path, self.state.session.config.clone())?),
            Purpose::LocateModel => self.open_with_located_model(path),
            Purpose::Compare => self.compare_with(&path),
            Purpose::SaveWorkspace => self.save_workspace(path),
            Purpose::Export | Purpose::ExportPiece => {
                // The prompt holds the choices, and stays open until the export has succeeded.
                let Some(prompt) = &self.state.dialogs.prompt else { return Ok(None) };
                let request =
                    exporting::Request { path, device: prompt.device.clone(), strips_weights: prompt.strips_weights };
                if purpose == Purpose::Export {
                    self.export_model(request);
                } else {
                    self.export_piece(request);
                }
            }
            Purpose::ExportPicture | Purpose::ExportWalk => return Ok(Some(Handoff::ExportPicture(path))),
            Purpose::Verify => self.verify(path),
            Purpose::Capture => self.capture(path),
            Purpose::Profile => self.profile(path),
            Purpose::LoadProfile => self.load_profile(&path, 0),
            Purpose::CompareProfile => self.load_profile(&path, 1),
            Purpose::ConvertKeras => self.convert_and_open(path),
            Purpose::AddPlugin => self.add_plugin(&path)?,
            Purpose::LoadConfig => {
                let python = self.state.config().python.clone();
                self.rerun(Config { python, ..config_file::read(&path)? });
            }
            Purpose::SaveConfig => {
                config_file::write(self.state.config(), &path)?;
                self.state.succeed(Some(Notice::saved(&path)));
            }
        }
        Ok(None)
    }

    fn open_with_located_model(&mut self, model: PathBuf) {
        if let Some(workspace) = self.state.session.waiting_workspace.clone() {
            self.open(Workspace { origin: Origin::File(model), ..workspace });
        }
    }

    fn compare_with(&mut self, other_model: &Path) {
        let Some(document) = &self.state.document else { return };
        let config = document.analysis.config.clone();
        let source = Source { compare: Some(other_model.to_string_lossy().into_owned()), ..config.source() };
        self.rerun(config.reading(source));
    }

    fn add_plugin(&mut self, library: &Path) -> Result<(), PathError> {
        let plugin = Library::open(library, self.state.session.plugin_host.as_deref())?;
        let mut config = self.state.config().clone();
        config.add_plugin(plugin)?;
        // The prompt would hide the button that cancels a plugin that hangs.
        self.state.dialogs.prompt = None;
        self.rerun(config);
        Ok(())
    }
}
