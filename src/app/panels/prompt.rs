//! The dialog that asks for a path.

use std::path::Path;

use egui::{Context, Id, Key, Modal, Response, RichText, TextEdit, Ui};

use crate::app::{
    commands::{Command, Outbox},
    state::{ExportDevice, Prompt, Purpose, targets},
    style::{
        theme,
        widgets::{checkbox_ui, modal_frame, primary_button},
    },
};

/// Returns whether the prompt stays open.
pub fn ui(ctx: &Context, prompt: &mut Prompt, open_model: Option<&Path>, outbox: &mut Outbox) -> bool {
    let modal = Modal::new(Id::new("path")).frame(modal_frame(ctx));
    !modal.show(ctx, |ui| content_ui(ui, prompt, open_model, outbox)).should_close()
}

fn content_ui(ui: &mut Ui, prompt: &mut Prompt, open_model: Option<&Path>, outbox: &mut Outbox) {
    ui.set_width(520.0);
    ui.heading(prompt.purpose.title());
    if !prompt.explanation.is_empty() {
        ui.label(RichText::new(&prompt.explanation).color(theme::muted()));
    }
    ui.add_space(6.0);
    if prompt.device != ExportDevice::AsShown {
        device_ui(ui, &mut prompt.device);
    }
    if matches!(prompt.purpose, Purpose::Export | Purpose::ExportPiece) {
        checkbox_ui(ui, &mut prompt.strips_weights, "Replace the weights by seeded values, as for a bug report");
        ui.add_space(4.0);
    }
    let mut is_confirmed = false;
    if let Some(python) = &mut prompt.python {
        let field = field_ui(ui, "A Python that has TensorFlow", python);
        is_confirmed = is_entered(ui, &field);
        ui.add_space(4.0);
    }
    is_confirmed |= path_ui(ui, prompt);
    ui.add_space(6.0);
    ui.horizontal(|ui| {
        let verb = if prompt.may_replace { "Replace" } else { prompt.purpose.verb() };
        if ui.add(primary_button(verb)).clicked() {
            is_confirmed = true;
        }
        if ui.button("Browse…").clicked() {
            outbox.push(Command::Browse(prompt.purpose));
        }
        if ui.button("Cancel").clicked() {
            ui.close();
        }
    });

    if is_confirmed
        && !prompt.typed.trim().is_empty()
        && let Some(path) = prompt.confirm(prompt.typed_path(), open_model)
    {
        outbox.push(Command::UsePath(prompt.purpose, path));
    }
}

fn field_ui(ui: &mut Ui, title: &str, text: &mut String) -> Response {
    let label = ui.label(title);
    ui.add(TextEdit::singleline(text).desired_width(f32::INFINITY).margin(6)).labelled_by(label.id)
}

fn is_entered(ui: &Ui, field: &Response) -> bool {
    field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter))
}

/// The text field, and the error under it. Returns whether the user has pressed Enter.
fn path_ui(ui: &mut Ui, prompt: &mut Prompt) -> bool {
    let field = field_ui(ui, "Path", &mut prompt.typed);
    let is_entered = is_entered(ui, &field);
    if std::mem::take(&mut prompt.wants_focus) {
        field.request_focus();
    }
    if field.changed() {
        prompt.error = None;
        prompt.may_replace = false;
    }
    if let Some(error) = &prompt.error {
        ui.colored_label(theme::changed(), error);
    }
    is_entered
}

fn device_ui(ui: &mut Ui, chosen: &mut ExportDevice) {
    ui.label("Which device is it for?");
    let mut choice_ui = |device: ExportDevice, title: &str, effect: &str| {
        ui.horizontal(|ui| {
            ui.radio_value(chosen, device, title);
            ui.label(RichText::new(effect).color(theme::muted()));
        });
    };
    choice_ui(ExportDevice::AsOriginal, "The original's devices", "converts only nodes placed on a GPU");
    for (target, effect) in targets::offered() {
        choice_ui(ExportDevice::Target(target.clone()), &target.title(), effect);
    }
    ui.add_space(2.0);
    ui.label(chosen.effect());
    ui.add_space(6.0);
}
