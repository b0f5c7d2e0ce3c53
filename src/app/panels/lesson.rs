//! A lesson's caption and the changes that it offers to try, and the one panel of the presenter mode.

use egui::{Button, Frame, Margin, Panel, RichText, ScrollArea, Ui};

use super::{inspector, prose::sized_prose_ui};
use crate::{
    app::{
        commands::{Command, Outbox, command_ui},
        state::Document,
        style::{
            theme,
            widgets::{padded_ui, primary_button},
        },
    },
    engine::trace::Step,
};

const CAPTION: f32 = 14.5;
const LARGE_CAPTION: f32 = 20.0;

fn tries_ui(ui: &mut Ui, document: &Document, size: f32, outbox: &mut Outbox) {
    let Some(lesson) = &document.lesson else { return };
    let tries = lesson.variations.iter().map(|variation| (format!("Try: {}", variation.label), Some(variation)));
    for (label, variation) in tries.chain([("Back to the lesson's settings".to_owned(), None)]) {
        if let Some(config) = lesson.config(variation).ok().filter(|config| *config != document.analysis.config) {
            outbox
                .extend(ui.link(RichText::new(label).size(size)).clicked().then(|| Command::Configure(config.into())));
        }
    }
}

/// At the top of the inspector.
pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let Some(lesson) = &document.lesson else { return };
    Frame::new().fill(theme::lesson()).inner_margin(theme::PADDING).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.spacing_mut().item_spacing.y = 8.0;
        ui.label(RichText::new(&lesson.title).font(theme::bold(CAPTION)));
        if let Some(caption) = document.caption() {
            sized_prose_ui(ui, caption, (CAPTION, theme::text()), &document.cursor.graph, document.body(), outbox);
        }
        tries_ui(ui, document, theme::BODY, outbox);
        command_ui(ui, Button::new(Command::TogglePresenting.label()), Command::TogglePresenting, outbox);
    });
}

pub fn presenter_ui(ui: &mut Ui, document: &Document, is_playing: bool, outbox: &mut Outbox) {
    Panel::bottom("controls").frame(Frame::new().inner_margin(theme::PADDING)).show(ui, |ui| {
        ui.horizontal_wrapped(|ui| {
            ui.add_enabled_ui(document.step() > Step::ORIGINAL, |ui| {
                command_ui(ui, Button::new("← Back"), Command::PreviousPhase, outbox)
            });
            ui.add_enabled_ui(document.next_phase().is_some(), |ui| {
                command_ui(ui, primary_button("Next →"), Command::NextPhase, outbox)
            });
            command_ui(
                ui,
                Button::selectable(is_playing, if is_playing { "Pause" } else { "Play" }).frame_when_inactive(true),
                Command::ToggleAutoplay,
                outbox,
            );
            command_ui(ui, Button::new("Leave"), Command::TogglePresenting, outbox);
        });
    });
    ScrollArea::vertical().id_salt(document.selection).auto_shrink(false).show(ui, |ui| {
        Frame::new()
            .inner_margin(Margin::symmetric(8, 22))
            .show(ui, |ui| padded_ui(ui, |ui| words_ui(ui, document, outbox)));
        ui.spacing_mut().item_spacing.y = 0.0;
        // The reason for a rewrite is on show already.
        if document.selection.is_some()
            && (document.subject().is_none() || document.subject() != document.selected_node())
        {
            inspector::selection_ui(ui, document, outbox);
        }
    });
}

fn words_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let (trace, phase) = (document.trace(), document.phase());
    let count = document.phase_index().map(|index| format!(" · {} of {}", index + 1, trace.phases.len()));
    ui.spacing_mut().item_spacing.y = 12.0;
    ui.label(RichText::new(document.analysis.name() + &count.unwrap_or_default()).size(15.0).color(theme::muted()));
    ui.label(RichText::new(phase.map_or("Original", |phase| phase.info.title)).font(theme::bold(28.0)));
    // Nothing but its differences says what someone else's pass does.
    let first = phase.filter(|phase| phase.pass.is_replay()).and_then(|phase| phase.rewrites.clone().next());
    let reason = document.rewrite().or(first).map(|rewrite| trace.reason_for(rewrite).message.as_str());
    if let Some(text) = reason.or(document.caption()).or(phase.map(|phase| phase.info.purpose)) {
        sized_prose_ui(ui, text, (LARGE_CAPTION, theme::text()), &document.cursor.graph, document.body(), outbox);
    }
    if phase.is_some_and(|phase| !phase.rewrites.is_empty() || phase.pass.is_replay()) {
        ui.label(RichText::new(document.describe_progress()).size(15.0).color(theme::muted()));
    }
    tries_ui(ui, document, 17.0, outbox);
}
