//! The commands about the user's own run: its times, its capture, and its lines of Python.

use std::path::{Path, PathBuf};

use super::controller::Controller;
use crate::{
    app::{
        state::{Analysis, Document, Notice, Prompt, Purpose},
        tasks::{Finished, opening, real_run},
    },
    base::words,
    engine::ir::Frame,
    external::{capture::EarlierCapture, editor},
    formats::workspace::{Origin, Workspace},
};

impl Controller<'_> {
    /// Closes the prompt, which would hide the button that cancels a run that hangs. Returns the Python that it names.
    fn take_python(&mut self) -> Option<(PathBuf, Prompt)> {
        let prompt = self.state.dialogs.prompt.take()?;
        let python = prompt.typed_python()?;
        self.state.session.python = Some(python.clone());
        Some((python, prompt))
    }

    pub(super) fn profile(&mut self, path: PathBuf) {
        let Some(analysis) = self.state.document.as_ref().map(|document| document.analysis.clone()) else { return };
        let Some((python, _)) = self.take_python() else { return };
        self.tasks.jobs.compute(self.ctx, "Measuring in TensorFlow".to_owned(), move |cancelled, announce| {
            let config = real_run::profile(&analysis, &path, python, cancelled)?;
            let model = Analysis::read(&analysis.origin, &config, cancelled)?;
            let timed = Analysis::new(analysis.origin.clone(), model, config, cancelled, announce)?;
            Ok(Finished::Rerun(Document::new(timed)))
        });
    }

    pub(super) fn capture(&mut self, path: PathBuf) {
        let Some(analysis) = self.state.document.as_ref().map(|document| document.analysis.clone()) else { return };
        let Some((python, prompt)) = self.take_python() else { return };
        let earlier = if prompt.may_replace { EarlierCapture::Replace } else { EarlierCapture::Keep };
        self.tasks.jobs.compute(self.ctx, "Running it in TensorFlow".to_owned(), move |cancelled, announce| {
            real_run::capture(&analysis, &path, python, earlier, cancelled)?;
            let workspace = Workspace::of(Origin::File(path), analysis.config.without_node_names());
            Ok(Finished::Opened(opening::open(workspace, cancelled, announce)?))
        });
    }

    /// `kept` is how many of the profiles on show stay before this one.
    pub(super) fn load_profile(&mut self, path: &Path, kept: usize) {
        let Some(document) = &self.state.document else { return };
        let mut config = document.analysis.config.clone();
        config.profiles.truncate(kept);
        config.profiles.push(path.to_string_lossy().into_owned());
        self.rerun(config);
    }

    /// Opening a file never runs a program, so the user is asked first.
    pub(super) fn ask_to_convert(&mut self, workspace: Workspace) {
        let explanation = format!(
            "Only Keras can read {}. passlens will start this Python, which loads the file in Keras's safe mode.\n\
             Name a Python that has TensorFlow and Keras.",
            workspace.origin.name()
        );
        self.state.dialogs.prompt = Some(Prompt::new(Purpose::ConvertKeras, explanation, self.state.session.python()));
        self.state.session.waiting_workspace = Some(workspace);
    }

    pub(super) fn convert_and_open(&mut self, python: PathBuf) {
        let Some(mut workspace) = self.state.session.waiting_workspace.take() else { return };
        self.state.dialogs.prompt = None;
        self.state.session.python = Some(python.clone());
        workspace.config.python = Some(python);
        self.open(workspace);
    }

    pub(super) fn open_source(&mut self, frame: &Frame) {
        self.state.notice = Some(match editor::open(frame) {
            Ok(()) => Notice::done(format!("Opening {frame} in your editor")),
            Err(error) => {
                self.ctx.copy_text(format!("{}:{}", frame.file, frame.line));
                Notice::warning(format!("{} The path has been copied.", words::sentence(&error.to_string())))
            }
        });
    }
}
