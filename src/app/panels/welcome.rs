//! The page that shows while no model is open.

use std::path::PathBuf;

use egui::{Align, Layout, RichText, Ui, UiBuilder, vec2};

use crate::app::{
    command::Command,
    dialogs::Purpose,
    theme,
    widgets::{Outbox, command_ui, primary_button},
};

const SHOWN: usize = 5;

pub fn ui(ui: &mut Ui, recent: &[PathBuf], outbox: &mut Outbox) {
    let column = egui::Rect::from_center_size(
        ui.max_rect().center(),
        vec2(520.0, 300.0 + 32.0 * recent.len().min(SHOWN) as f32),
    );
    ui.scope_builder(UiBuilder::new().max_rect(column).layout(Layout::top_down(Align::Min)), |ui| {
        ui.label(RichText::new("passlens").font(theme::bold(34.0)));
        ui.label(
            RichText::new("See what TensorFlow's optimizers change in a graph, why, and why not here.").size(15.0),
        );
        ui.add_space(22.0);
        ui.horizontal(|ui| {
            command_ui(ui, primary_button("Open a model…"), Command::Browse(Purpose::OpenModel), outbox);
            command_ui(ui, egui::Button::new("Type a path…"), Command::Ask(Purpose::OpenModel), outbox);
        });
        let formats = "Or drop one here: a GraphDef, a MetaGraph or a SavedModel, binary or text, gzipped or not.";
        ui.label(RichText::new(formats).color(theme::muted()));
        ui.add_space(22.0);
        command_ui(ui, egui::Button::new(Command::OpenExample.label()), Command::OpenExample, outbox);
        let example = "A small residual network. Press → to run each phase, and click a node to read why it changed.";
        ui.label(RichText::new(example).color(theme::muted()));
        if !recent.is_empty() {
            ui.add_space(16.0);
            ui.label(RichText::new("Recent").font(theme::bold(theme::BODY)));
            super::top_bar::recent_ui(ui, &recent[..recent.len().min(SHOWN)], outbox);
        }
    });
}
