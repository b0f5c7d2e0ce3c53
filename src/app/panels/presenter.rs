//! The one panel of the presenter mode: the current step in large type, and the buttons that walk on.

use egui::{Button, Frame, Margin, Panel, RichText, ScrollArea, Ui};

use super::{
    inspector,
    inspector::lesson,
    prose::{TextStyle, styled_prose_ui},
};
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

const TITLE_SIZE: f32 = 28.0;
const CAPTION_SIZE: f32 = 20.0;
const LINK_SIZE: f32 = 17.0;
const NOTE_SIZE: f32 = 15.0;

pub fn presenter_ui(ui: &mut Ui, document: &Document, is_playing: bool, outbox: &mut Outbox) {
    Panel::bottom("controls").frame(Frame::new().inner_margin(theme::PADDING)).show(ui, |ui| {
        ui.horizontal_wrapped(|ui| controls_ui(ui, document, is_playing, outbox));
    });
    ScrollArea::vertical().id_salt(document.selection).auto_shrink(false).show(ui, |ui| {
        Frame::new().inner_margin(Margin::symmetric(8, 22)).show(ui, |ui| {
            padded_ui(ui, |ui| step_ui(ui, document, outbox));
        });
        ui.spacing_mut().item_spacing.y = 0.0;
        // The caption already gives the reason for the current rewrite.
        let is_subject_selected = document.subject().is_some() && document.subject() == document.selected_node();
        if document.selection.is_some() && !is_subject_selected {
            inspector::selection_ui(ui, document, outbox);
        }
    });
}

fn controls_ui(ui: &mut Ui, document: &Document, is_playing: bool, outbox: &mut Outbox) {
    ui.add_enabled_ui(document.step() > Step::ORIGINAL, |ui| {
        command_ui(ui, Button::new("← Back"), Command::PreviousPhase, outbox);
    });
    ui.add_enabled_ui(document.next_phase().is_some(), |ui| {
        command_ui(ui, primary_button("Next →"), Command::NextPhase, outbox);
    });
    let play = Button::selectable(is_playing, if is_playing { "Pause" } else { "Play" }).frame_when_inactive(true);
    command_ui(ui, play, Command::ToggleAutoplay, outbox);
    command_ui(ui, Button::new("Leave"), Command::TogglePresenting, outbox);
}

fn step_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let phase = document.phase();
    let name = document.analysis.name();
    let position = match document.phase_index() {
        Some(index) => format!("{name} · {} of {}", index + 1, document.trace().phases.len()),
        None => name,
    };
    ui.spacing_mut().item_spacing.y = 12.0;
    ui.label(RichText::new(position).size(NOTE_SIZE).color(theme::muted()));
    ui.label(RichText::new(phase.map_or("Original", |phase| phase.info.title)).font(theme::bold(TITLE_SIZE)));
    if let Some(text) = caption(document) {
        let style = TextStyle { size: CAPTION_SIZE, color: theme::text() };
        styled_prose_ui(ui, text, style, &document.cursor.graph, document.body(), outbox);
    }
    if phase.is_some_and(|phase| !phase.rewrites.is_empty() || phase.pass.is_replay()) {
        ui.label(RichText::new(document.describe_progress()).size(NOTE_SIZE).color(theme::muted()));
    }
    lesson::variations_ui(ui, document, LINK_SIZE, outbox);
}

/// The reason for the current rewrite, or else the lesson's caption, or else the phase's purpose.
fn caption(document: &Document) -> Option<&str> {
    let trace = document.trace();
    if let Some(rewrite) = document.rewrite() {
        return Some(&trace.reason_for(rewrite).message);
    }
    let Some(phase) = document.phase() else { return document.caption() };
    // A replayed pass is another program's, and only its differences say what it does.
    if phase.pass.is_replay() && !phase.rewrites.is_empty() {
        return Some(&trace.reason_for(phase.rewrites.start).message);
    }
    Some(document.caption().unwrap_or(phase.info.purpose))
}
