//! All of the window's state, in one struct.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

use egui::Context;

use super::{
    dialogs::Dialogs, document::Document, notice::Notice, preferences::Preferences, presentation::Presentation,
    viewport::Viewport,
};
use crate::{engine::driver::Config, external::tensorflow::DEFAULT_PYTHON, formats::workspace::Workspace};

#[derive(Default)]
pub struct WindowState {
    /// `None` on the welcome page.
    pub document: Option<Document>,
    pub viewport: Viewport,
    pub presentation: Presentation,
    pub dialogs: Dialogs,
    pub notice: Option<Notice>,
    pub session: Session,
    pub preferences: Preferences,
    /// The user has closed the window, which waits for the files that it is writing.
    pub is_closing: bool,
}

/// What outlasts a document, and is forgotten when the window closes.
#[derive(Default)]
pub struct Session {
    /// The config for the next model to be opened.
    pub config: Config,
    /// The workspace that was last opened or saved.
    pub workspace_file: Option<PathBuf>,
    /// A workspace that opens once the user has said where its model is, or which Python may convert it.
    pub waiting_workspace: Option<Workspace>,
    /// The Python that was last used.
    pub python: Option<PathBuf>,
    /// The `passlens` binary that hosts plugins, if it is not the running program.
    pub plugin_host: Option<PathBuf>,
}

impl Session {
    /// The Python to suggest.
    pub fn python(&self) -> &Path {
        self.python.as_deref().unwrap_or(Path::new(DEFAULT_PYTHON))
    }
}

impl WindowState {
    /// The open document's config, else the config for the next model.
    pub fn config(&self) -> &Config {
        match &self.document {
            Some(document) => &document.analysis.config,
            None => &self.session.config,
        }
    }

    pub fn start_presenting(&mut self, ctx: &Context) {
        self.presentation.start(ctx);
        self.viewport.camera.is_steered = false;
    }

    /// Closes the prompt that asked for the work.
    pub fn succeed(&mut self, notice: Option<Notice>) {
        self.dialogs.prompt = None;
        self.notice = notice;
    }

    /// Shows the error where the user is looking, and keeps the window open so that it can be read.
    pub fn fail(&mut self, error: impl Display) {
        let message = error.to_string();
        self.is_closing = false;
        if let Some(form) = &mut self.dialogs.settings {
            form.error = Some(message);
        } else if let Some(prompt) = &mut self.dialogs.prompt {
            prompt.show_error(message);
            self.notice = None;
        } else {
            self.notice = Some(Notice::error(message));
        }
    }
}
