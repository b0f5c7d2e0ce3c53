//! Carries out a command, or passes it to the file that does.

use std::path::PathBuf;

use egui::{Context, ViewportCommand};

use super::{command::Command, navigation};
use crate::{
    app::{
        state::{Document, Notice, Palette, Selection, SettingsForm, Viewport, WindowState},
        style::theme,
        tasks,
        tasks::{Placement, Tasks},
    },
    engine::passes::{pass::Pass, registry},
};

/// All that a command can reach.
pub struct Controller<'a> {
    pub ctx: &'a Context,
    pub state: &'a mut WindowState,
    pub tasks: &'a mut Tasks,
}

/// The part of a command that needs a later layer, and is left to the caller.
pub enum Handoff {
    /// A picture, or the walk as a web page.
    ExportPicture(PathBuf),
    FocusSearch,
}

impl Controller<'_> {
    #[must_use]
    pub fn perform(&mut self, command: Command) -> Option<Handoff> {
        self.state.notice.take_if(|notice| notice.is_transient());
        match command {
            Command::Browse(purpose) => self.browse(purpose),
            Command::Ask(purpose) => self.ask(purpose),
            Command::Suggest(purpose, path) => self.ask_suggesting(purpose, &path),
            Command::UsePath(purpose, path) => return self.use_path(purpose, path),

            Command::OpenExample => self.open_example(),
            Command::OpenLesson(name) => self.open_lesson(name),
            Command::OpenSource(frame) => self.open_source(&frame),
            Command::Reload => self.reload(),
            Command::Configure(config) => self.rerun(*config),
            Command::OptimizeForInference => self.optimize_for_inference(),
            Command::CompareStrategies => self.compare_strategies(),
            Command::CompareBackends => self.compare_backends(),
            Command::CheckJitCompile => self.check_jit_compile(None),
            Command::CheckFunctionCompiles => {
                self.check_jit_compile(self.state.document.as_ref().and_then(Document::function_on_show));
            }
            Command::Cancel => self.tasks.jobs.cancel(),
            Command::Close => self.close_document(),
            Command::Quit => self.ctx.send_viewport_cmd(ViewportCommand::Close),

            Command::TogglePresenting => self.toggle_presenting(),
            Command::ToggleAutoplay => self.toggle_autoplay(),
            // Escape first drops the selection, and then ends the presentation.
            Command::Deselect if self.state.presentation.is_presenting() && self.selection().is_none() => {
                self.state.presentation.stop(self.ctx);
            }

            Command::EditSettings => self.edit_settings(None),
            Command::EditPass(pass) => self.edit_settings(registry::named(pass.name)),
            Command::ShowKeys => self.state.dialogs.shows_keys = true,
            Command::ShowPalette => self.state.dialogs.palette = Some(Palette::default()),
            Command::Find => return Some(Handoff::FocusSearch),
            Command::CopyName => self.copy_name(),

            Command::ToggleTheme => self.state.preferences.is_light = Some(!theme::is_light()),
            Command::ToggleWalk => self.state.preferences.walk.toggle(),
            Command::ToggleInspector => self.state.preferences.inspector.toggle(),

            other => self.navigate(&other),
        }
        None
    }

    fn navigate(&mut self, command: &Command) {
        if let Some(document) = &mut self.state.document {
            navigation::perform(document, &mut self.state.viewport, command);
        }
    }

    fn selection(&self) -> Option<Selection> {
        self.state.document.as_ref()?.selection
    }

    fn close_document(&mut self) {
        self.state.presentation.stop(self.ctx);
        self.tasks.jobs.stop_computing();
        self.tasks.file_watch = None;
        self.state.notice = None;
        self.forget_scenes();
        if let Some(document) = self.state.document.take() {
            tasks::discard(document);
        }
    }

    pub(super) fn forget_scenes(&mut self) {
        self.state.viewport = Viewport::default();
        self.tasks.placement = Placement::default();
    }

    fn toggle_presenting(&mut self) {
        if self.state.document.is_none() {
            return;
        }
        if self.state.presentation.is_presenting() {
            self.state.presentation.stop(self.ctx);
        } else {
            self.state.start_presenting(self.ctx);
        }
    }

    /// At the end of the walk, playing starts over.
    fn toggle_autoplay(&mut self) {
        let Some(document) = &self.state.document else { return };
        self.state.presentation.toggle_autoplay();
        if self.state.presentation.is_playing() && document.next_phase().is_none() {
            self.navigate(&Command::FirstStep);
        }
    }

    fn edit_settings(&mut self, page: Option<&'static Pass>) {
        let document = self.state.document.as_ref();
        self.state.dialogs.settings = document.map(|document| SettingsForm::new(&document.analysis.config, page));
    }

    fn copy_name(&mut self) {
        let Some(document) = &self.state.document else { return };
        let name = match document.selection {
            Some(Selection::Node(id)) => document.cursor.graph[id].name.to_string(),
            Some(Selection::Edge(link)) => document.cursor.graph.spell(link.from).to_string(),
            None => return,
        };
        self.state.notice = Some(Notice::done(format!("Copied {name}")));
        self.ctx.copy_text(name);
    }
}
