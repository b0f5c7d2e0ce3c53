//! Asking for a path. The system's file dialog is a convenience here: a path can always be typed.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use egui::{Context, Id, Key, Modal, RichText, TextEdit, Ui};

use super::{
    command::Command,
    exporting::Device,
    targets, task,
    task::Task,
    theme,
    widgets::{Outbox, primary_button},
};
use crate::{
    formats,
    formats::{is_same_file, workspace},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    OpenModel,
    /// That of a workspace, which is no longer where it was.
    LocateModel,
    Compare,
    SaveWorkspace,
    Export,
    ExportPicture,
    ExportWalk,
    Verify,
    AddPlugin,
    LoadConfig,
    SaveConfig,
}

impl Purpose {
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::OpenModel => ("Open a model", "Open"),
            Self::LocateModel => ("Where is the workspace's model?", "Open"),
            Self::Compare => ("Compare with another graph", "Compare"),
            Self::SaveWorkspace => ("Save the workspace", "Save"),
            Self::ExportPicture => ("Export a picture", "Export"),
            Self::ExportWalk => ("Export the walk as a web page", "Export"),
            Self::Export => ("Export the graph", "Export"),
            Self::Verify => ("Verify in TensorFlow", "Run both"),
            Self::AddPlugin => ("Add a plugin", "Load and run"),
            Self::LoadConfig => ("Load a config", "Load"),
            Self::SaveConfig => ("Save the config", "Save"),
        }
    }

    fn writes(self) -> bool {
        matches!(self, Self::Export | Self::ExportPicture | Self::ExportWalk | Self::SaveConfig | Self::SaveWorkspace)
    }

    /// The path that is really used. Only by its ending is a workspace told from a model.
    fn completed(self, path: PathBuf) -> PathBuf {
        if self == Self::SaveWorkspace && !workspace::is_workspace(&path) {
            return path.with_added_extension(workspace::ENDING);
        }
        path
    }
}

struct Prompt {
    purpose: Purpose,
    explanation: String,
    typed: String,
    error: Option<String>,
    /// The user has been told that the file exists.
    may_replace: bool,
    wants_focus: bool,
    /// Of an export.
    device: Device,
}

enum Picked {
    Path(PathBuf),
    Cancelled,
    NoDialog,
}

#[derive(Default)]
pub struct Dialogs {
    prompt: Option<Prompt>,
    picking: Option<Task<(Purpose, Picked)>>,
}

/// Takes a path as people paste it: in quotes, or from their home folder.
fn typed_path(typed: &str) -> PathBuf {
    let bare = typed.trim().trim_matches(['"', '\'']);
    bare.strip_prefix("~/").zip(std::env::home_dir()).map_or_else(|| bare.into(), |(rest, home)| home.join(rest))
}

impl Dialogs {
    pub fn is_open(&self) -> bool {
        self.prompt.is_some()
    }

    pub fn ask(&mut self, purpose: Purpose, explanation: impl Into<String>, suggestion: &Path) {
        let (explanation, typed) = (explanation.into(), suggestion.display().to_string());
        let device = Device::AsShown;
        self.prompt =
            Some(Prompt { purpose, explanation, typed, error: None, may_replace: false, wants_focus: true, device });
    }

    /// Lets the open prompt ask which device its export is for.
    pub fn ask_for_device(&mut self) {
        if let Some(prompt) = &mut self.prompt {
            prompt.device = Device::AsOriginal;
        }
    }

    pub fn suggest(&mut self, path: &Path) {
        self.prompt.iter_mut().for_each(|prompt| prompt.typed = path.display().to_string());
    }

    pub fn close(&mut self) {
        self.prompt = None;
    }

    /// Shows an error in the open prompt, or else hands it back.
    pub fn refuse(&mut self, error: String) -> Option<String> {
        let Some(prompt) = &mut self.prompt else { return Some(error) };
        (prompt.error, prompt.wants_focus) = (Some(error), true);
        None
    }

    pub fn browse(&mut self, ctx: &Context, purpose: Purpose) {
        let suggestion = self.prompt.as_ref().map(|prompt| typed_path(&prompt.typed)).unwrap_or_default();
        self.picking = Some(Task::spawn(ctx, move |_| {
            let mut dialog = rfd::FileDialog::new().set_title(purpose.words().0);
            if let Some((folder, name)) = suggestion.parent().zip(suggestion.file_name()) {
                dialog = dialog.set_directory(folder).set_file_name(name.to_string_lossy());
            }
            let start = Instant::now();
            let picked = match if purpose.writes() { dialog.save_file() } else { dialog.pick_file() } {
                Some(path) => Picked::Path(path),
                // rfd answers a missing portal just as it does Cancel, only faster than any hand.
                None if start.elapsed() < Duration::from_millis(400) => Picked::NoDialog,
                None => Picked::Cancelled,
            };
            (purpose, picked)
        }));
    }

    /// `model` is the file that is open.
    pub fn ui(&mut self, ctx: &Context, model: Option<&Path>, outbox: &mut Outbox) {
        match task::finish(&mut self.picking, Duration::ZERO) {
            Some(Ok((purpose, Picked::Path(path)))) => match &mut self.prompt {
                Some(prompt) if purpose.writes() && prompt.purpose == purpose => {
                    prompt.typed = path.display().to_string();
                    // The system's dialog has asked about the very file that was picked, and no other.
                    prompt.may_replace = path.is_file() && purpose.completed(path.clone()) == path;
                    prompt.confirm(path, model, outbox);
                }
                // Its prompt has been cancelled meanwhile.
                _ if purpose.writes() => {}
                _ => outbox.push(Command::UsePath(purpose, path)),
            },
            Some(Ok((purpose, Picked::NoDialog))) => {
                if !self.is_open() {
                    self.ask(purpose, "", Path::new(""));
                }
                self.refuse(
                    "This system has no file dialog (xdg-desktop-portal or zenity), so type the path.".to_owned(),
                );
            }
            _ => {}
        }
        let Some(prompt) = &mut self.prompt else { return };
        let modal = Modal::new(Id::new("path")).frame(modal_frame(ctx)).show(ctx, |ui| prompt.ui(ui, model, outbox));
        if modal.should_close() {
            self.close();
        }
    }
}

pub fn modal_frame(ctx: &Context) -> egui::Frame {
    egui::Frame::popup(&ctx.global_style()).inner_margin(20)
}

impl Prompt {
    fn ui(&mut self, ui: &mut Ui, model: Option<&Path>, outbox: &mut Outbox) {
        let (title, verb) = self.purpose.words();
        ui.set_width(520.0);
        ui.heading(title);
        if !self.explanation.is_empty() {
            ui.label(RichText::new(&self.explanation).color(theme::muted()));
        }
        ui.add_space(6.0);
        if self.device != Device::AsShown {
            self.device_ui(ui);
        }
        let label = ui.label("Path");
        let field =
            ui.add(TextEdit::singleline(&mut self.typed).desired_width(f32::INFINITY).margin(6)).labelled_by(label.id);
        let mut confirmed = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        if std::mem::take(&mut self.wants_focus) {
            field.request_focus();
        }
        if field.changed() {
            (self.error, self.may_replace) = (None, false);
        }
        if let Some(error) = &self.error {
            ui.colored_label(theme::changed(), error);
        }
        ui.add_space(6.0);
        ui.horizontal(|ui| {
            confirmed |= ui.add(primary_button(if self.may_replace { "Replace" } else { verb })).clicked();
            outbox.extend(ui.button("Browse…").clicked().then_some(Command::Browse(self.purpose)));
            if ui.button("Cancel").clicked() {
                ui.close();
            }
        });

        if confirmed && !self.typed.trim().is_empty() {
            self.confirm(typed_path(&self.typed), model, outbox);
        }
    }

    fn device_ui(&mut self, ui: &mut Ui) {
        ui.label("Which device is it for?");
        let mut choice_ui = |device: Device, title: &str, effect: &str| {
            ui.horizontal(|ui| {
                ui.radio_value(&mut self.device, device, title);
                ui.label(RichText::new(effect).color(theme::muted()));
            });
        };
        choice_ui(Device::AsOriginal, "The original's devices", "converts only nodes placed on a GPU");
        for (target, effect) in targets::offered() {
            choice_ui(Device::Target(target.clone()), &target.title(), effect);
        }
        ui.add_space(2.0);
        ui.label(self.device.outcome());
        ui.add_space(6.0);
    }

    /// Goes ahead, or first asks whether what is there may be replaced.
    fn confirm(&mut self, path: PathBuf, model: Option<&Path>, outbox: &mut Outbox) {
        let path = self.purpose.completed(path);
        if self.purpose.writes() && !self.may_replace && (path.is_file() || formats::holds_model(&path)) {
            let name = path.file_name().unwrap_or_default().display();
            let warning = match model {
                Some(model) if is_same_file(model, &path) => "That is the model that you have open.".to_owned(),
                _ if path.is_dir() => format!("{name} holds a SavedModel already."),
                _ => format!("{name} exists already."),
            };
            (self.error, self.may_replace, self.wants_focus) = (Some(warning), true, true);
        } else if self.purpose == Purpose::Export {
            outbox.push(Command::Export(path, self.device.clone()));
        } else {
            outbox.push(Command::UsePath(self.purpose, path));
        }
    }
}
