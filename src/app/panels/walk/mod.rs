//! The left panel, in which the user walks through the passes. Under the passes is what the run cost and missed.

mod backends;
mod chart;
mod edits;
mod headline;
mod jit;
mod misses;
mod outcome;
mod pass_tree;
mod plugins;
mod problems;
mod recording;
mod strategies;

use egui::{ScrollArea, Ui};

use self::{misses::MissList, pass_tree::PassTree};
use crate::app::{commands::Outbox, state::Document, style::theme};

#[derive(Default)]
pub struct WalkPanel {
    passes: PassTree,
    misses: MissList,
}

impl WalkPanel {
    pub fn ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            self.passes.ui(ui, document, outbox);
            edits::ui(ui, document, outbox);
            recording::ui(ui, document, outbox);
            plugins::unconfirmed_ui(ui, document, outbox);
            plugins::questions_ui(ui, document, outbox);
            outcome::ui(ui, document, outbox);
            strategies::ui(ui, document, outbox);
            backends::ui(ui, document, outbox);
            jit::ui(ui, document, outbox);
            problems::ui(ui, document, outbox);
            self.misses.ui(ui, document, outbox);
            chart::ui(ui, document, outbox);
            ui.add_space(theme::PADDING);
        });
    }
}
