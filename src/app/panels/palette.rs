//! The command palette: every command, phase, lesson and recent file, by its name.

use std::path::PathBuf;

use egui::{Align2, Context, Id, Key, Modal, Modifiers, TextEdit, Ui, vec2};

use super::{arrows::Arrows, rows::faint_ui, welcome::LESSONS};
use crate::app::{
    commands::{Command, Outbox, menus},
    state::{Colouring, Document, Palette, Purpose},
    style::{
        row::Row,
        widgets::{list_ui, modal_frame, name_for_screen_reader},
    },
};

const ENTRIES_SHOWN: usize = 12;

struct Entry {
    label: String,
    command: Command,
}

/// Returns whether the palette stays open.
pub fn ui(
    ctx: &Context,
    palette: &mut Palette,
    document: Option<&Document>,
    recent: &[PathBuf],
    outbox: &mut Outbox,
) -> bool {
    let id = Id::new("palette");
    let area = Modal::default_area(id).anchor(Align2::CENTER_TOP, vec2(0.0, 70.0));
    let modal = Modal::new(id).area(area).frame(modal_frame(ctx));
    let shown = modal.show(ctx, |ui| content_ui(ui, id, palette, entries(document, recent)));
    if let Some(command) = shown.inner {
        outbox.push(command);
        return false;
    }
    !shown.should_close()
}

/// Returns the command that the user picked, with a click or with Enter.
fn content_ui(ui: &mut Ui, id: Id, palette: &mut Palette, mut entries: Vec<Entry>) -> Option<Command> {
    ui.set_width(520.0);
    let arrows = Arrows::consume(ui);
    let is_entered = ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Enter));
    let field = TextEdit::singleline(&mut palette.typed).hint_text("Type a command");
    let field = ui.add(field.desired_width(f32::INFINITY).margin(7));
    name_for_screen_reader(&field, "Type a command");
    field.request_focus();

    let typed = palette.typed.to_lowercase();
    entries.retain(|entry| typed.split_whitespace().all(|word| entry.label.to_lowercase().contains(word)));
    palette.chosen = if field.changed() { 0 } else { arrows.moved(palette.chosen, entries.len()) };

    let mut picked = if is_entered { entries.get(palette.chosen) } else { None };
    let scroll_to = if arrows.is_any_pressed() || field.changed() { Some(palette.chosen) } else { None };
    ui.spacing_mut().item_spacing.y = 0.0;
    list_ui(ui, id, entries.len(), ENTRIES_SHOWN, scroll_to, |ui, index| {
        let entry = &entries[index];
        let key = entry.command.key(ui.ctx()).unwrap_or_default();
        if Row::new(&entry.label).figure(key).current(index == palette.chosen).show(ui).clicked() {
            picked = Some(entry);
        }
    });
    if entries.is_empty() {
        faint_ui(ui, "No command has these words");
    }
    picked.map(|entry| entry.command.clone())
}

fn entries(document: Option<&Document>, recent: &[PathBuf]) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut add = |label, command| entries.push(Entry { label, command });
    for command in menus::listed() {
        let is_possible = document.is_some() || !command.needs_document();
        if is_possible && *command != Command::ShowPalette {
            add(command.label().to_owned(), command.clone());
        }
    }
    if let Some(document) = document {
        for colouring in Colouring::offered(&document.analysis) {
            add(format!("Colour by {}", colouring.title()), Command::ColourBy(colouring));
        }
        for phase in &document.trace().phases {
            add(format!("Go to {}: {}", phase.pass.title, phase.info.title), Command::SeekPhase(phase.last_step()));
        }
    }
    for (name, lesson) in LESSONS.iter() {
        add(format!("Lesson: {}", lesson.title), Command::OpenLesson(name));
    }
    for path in recent {
        add(format!("Open {}", path.display()), Command::UsePath(Purpose::OpenModel, path.clone()));
    }
    entries
}
