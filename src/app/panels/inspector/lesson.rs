//! A lesson's caption at the top of the inspector, and the changes that the lesson offers to try.

use egui::{Button, Frame, RichText, Ui};

use crate::{
    app::{
        commands::{Command, Outbox, command_ui},
        panels::prose::{TextStyle, styled_prose_ui},
        state::Document,
        style::theme,
    },
    engine::driver::Config,
};

const CAPTION_SIZE: f32 = 14.5;

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let Some(lesson) = &document.lesson else { return };
    Frame::new().fill(theme::lesson()).inner_margin(theme::PADDING).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.spacing_mut().item_spacing.y = 8.0;
        ui.label(RichText::new(&lesson.title).font(theme::bold(CAPTION_SIZE)));
        if let Some(caption) = document.caption() {
            let style = TextStyle { size: CAPTION_SIZE, color: theme::text() };
            styled_prose_ui(ui, caption, style, &document.cursor.graph, document.body(), outbox);
        }
        variations_ui(ui, document, theme::BODY, outbox);
        command_ui(ui, Button::new(Command::TogglePresenting.label()), Command::TogglePresenting, outbox);
    });
}

/// A link to each of the lesson's configs, except the config in use.
pub fn variations_ui(ui: &mut Ui, document: &Document, text_size: f32, outbox: &mut Outbox) {
    let Some(lesson) = &document.lesson else { return };
    let mut link_ui = |label: &str, config: Config| {
        if config != document.analysis.config && ui.link(RichText::new(label).size(text_size)).clicked() {
            outbox.push(Command::Configure(config.into()));
        }
    };
    for variation in &lesson.variations {
        if let Ok(config) = lesson.config(Some(variation)) {
            link_ui(&format!("Try: {}", variation.label), config);
        }
    }
    if let Ok(config) = lesson.config(None) {
        link_ui("Back to the lesson's settings", config);
    }
}
