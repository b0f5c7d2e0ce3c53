//! Every command, phase and recent file, by its name.

use std::path::PathBuf;

use egui::{Align2, Context, Id, Key, Modal, Modifiers, TextEdit, vec2};
use itertools::Itertools;

use crate::app::{
    commands::{Command, Outbox, menus},
    state::{Colouring, Document, Palette, Purpose},
    style::{
        row::Row,
        theme,
        widgets::{list_ui, modal_frame},
    },
};

fn entries(document: Option<&Document>, recent: &[PathBuf]) -> Vec<(String, Command)> {
    let listed = menus::listed()
        .filter(|command| (document.is_some() || !command.needs_document()) && **command != Command::ShowPalette);
    let colourings = Colouring::ALL.into_iter().filter(|_| document.is_some());
    let phases = document.into_iter().flat_map(|document| &document.trace().phases);
    listed
        .map(|command| (command.label().to_owned(), command.clone()))
        .chain(colourings.map(|colouring| (format!("Colour by {}", colouring.title()), Command::ColourBy(colouring))))
        .chain(phases.map(|phase| {
            (format!("Go to {}: {}", phase.pass.title, phase.info.title), Command::SeekPhase(phase.last_step()))
        }))
        .chain(
            super::welcome::LESSONS
                .iter()
                .map(|(name, lesson)| (format!("Lesson: {}", lesson.title), Command::OpenLesson(name))),
        )
        .chain(
            recent
                .iter()
                .map(|path| (format!("Open {}", path.display()), Command::UsePath(Purpose::OpenModel, path.clone()))),
        )
        .collect()
}

/// Returns whether it stays open.
pub fn ui(
    ctx: &Context,
    palette: &mut Palette,
    document: Option<&Document>,
    recent: &[PathBuf],
    outbox: &mut Outbox,
) -> bool {
    let id = Id::new("palette");
    let area = Modal::default_area(id).anchor(Align2::CENTER_TOP, vec2(0.0, 70.0));
    let modal = Modal::new(id).area(area).frame(modal_frame(ctx)).show(ctx, |ui| {
        ui.set_width(520.0);
        let [down, up, enter] = [Key::ArrowDown, Key::ArrowUp, Key::Enter]
            .map(|key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key)));
        let field = ui.add(
            TextEdit::singleline(&mut palette.typed).hint_text("Type a command").desired_width(f32::INFINITY).margin(7),
        );
        field.request_focus();
        let words = palette.typed.to_lowercase();
        let is_match =
            |(label, _): &(String, Command)| words.split_whitespace().all(|word| label.to_lowercase().contains(word));
        let matches = entries(document, recent).into_iter().filter(is_match).collect_vec();
        let moved = (palette.chosen + usize::from(down)).saturating_sub(up.into());
        palette.chosen = if field.changed() { 0 } else { moved.min(matches.len().saturating_sub(1)) };

        let mut picked = enter.then_some(palette.chosen);
        ui.spacing_mut().item_spacing.y = 0.0;
        list_ui(ui, id, matches.len(), 12, (down || up || field.changed()).then_some(palette.chosen), |ui, index| {
            let (label, command) = &matches[index];
            let row = Row::new(label).figure(command.key(ctx).unwrap_or_default()).current(index == palette.chosen);
            picked = row.show(ui).clicked().then_some(index).or(picked);
        });
        if matches.is_empty() {
            Row::new("No command has these words").color(theme::faint()).inert().show(ui);
        }
        picked.and_then(|index| matches.into_iter().nth(index))
    });
    let stays = modal.inner.is_none() && !modal.should_close();
    outbox.extend(modal.inner.map(|(_, command)| command));
    stays
}
