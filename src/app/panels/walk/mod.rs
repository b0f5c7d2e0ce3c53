//! The left panel, in which the user walks through the passes. Under the passes is what the run cost and missed.

mod backends;
mod chart;
mod edits;
mod headline;
mod inference;
mod jit;
mod misses;
mod outcome;
mod pass_tree;
mod plugins;
mod problems;
mod recording;
mod strategies;
mod times;

use egui::{ScrollArea, Ui};

use self::{misses::MissList, pass_tree::PassTree, times::TimeList};
use crate::app::{commands::Outbox, state::Document, style::theme};

#[derive(Default)]
pub struct WalkPanel {
    passes: PassTree,
    misses: MissList,
    times: TimeList,
    /// As the last frame showed them.
    answers: Answers,
}

/// Which of the questions that take a moment have been answered.
#[derive(Default)]
struct Answers {
    has_backends: bool,
    is_verified: bool,
    jit_summary: Option<String>,
}

impl Answers {
    fn of(document: &Document) -> Self {
        let jit_summary = document.jit_verdict.as_ref().map(|verdict| verdict.summary());
        Self { has_backends: !document.backends.is_empty(), is_verified: document.verified.is_some(), jit_summary }
    }
}

impl WalkPanel {
    pub fn ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            self.passes.ui(ui, document, outbox);
            let inference = ui.scope(|ui| inference::ui(ui, document, outbox)).response;
            edits::ui(ui, document, outbox);
            recording::ui(ui, document, outbox);
            plugins::unconfirmed_ui(ui, document, outbox);
            plugins::questions_ui(ui, document, outbox);
            self.times.ui(ui, document, outbox);
            outcome::ui(ui, document, outbox);
            strategies::ui(ui, document, outbox);
            let backends = ui.scope(|ui| backends::ui(ui, document, outbox)).response;
            let jit = ui.scope(|ui| jit::ui(ui, document, outbox)).response;
            // An answer that has just come may lie under the panel's edge.
            let answers = Answers::of(document);
            if answers.jit_summary.is_some() && answers.jit_summary != self.answers.jit_summary {
                jit.scroll_to_me(None);
            } else if answers.has_backends && !self.answers.has_backends {
                backends.scroll_to_me(None);
            } else if answers.is_verified && !self.answers.is_verified && document.analysis.inference.is_some() {
                inference.scroll_to_me(None);
            }
            self.answers = answers;
            problems::ui(ui, document, outbox);
            self.misses.ui(ui, document, outbox);
            chart::ui(ui, document, outbox);
            times::offers_ui(ui, document, outbox);
            ui.add_space(theme::PADDING);
        });
    }
}
