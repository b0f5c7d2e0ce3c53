//! This run's figures, beside those of the run before it.

use egui::Ui;

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::rows::link_row,
        state::{Document, Outcome},
        style::{
            row::Row,
            theme,
            widgets::{note_ui, section_ui},
        },
    },
    base::words,
    engine::infer::cost,
};

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    // The figures of half a run would read as gains.
    if document.analysis.run.halt.is_some() {
        return;
    }
    let Some(earlier) = &document.earlier_run.outcome else { return };
    let now = Outcome::of(&document.analysis);
    let count_ui = |ui: &mut Ui, name: &str, count: fn(&Outcome) -> Option<usize>| {
        figure_ui(ui, name, count(earlier).map(words::grouped), count(&now).map(words::grouped), "–");
    };

    section_ui(ui, "The last run → this one");
    count_ui(ui, "Nodes", |outcome| Some(outcome.tally.nodes));
    count_ui(ui, "Transposes", |outcome| Some(outcome.tally.transposes));
    figure_ui(ui, "Transposed", bytes_transposed(earlier), bytes_transposed(&now), "unknown");
    count_ui(ui, "Clusters", |outcome| Some(outcome.coverage?.clusters));
    count_ui(ui, "In clusters", |outcome| Some(outcome.coverage?.nodes));
    count_ui(ui, "Missed", |outcome| Some(outcome.misses));
    if earlier.tally.transposed.exact || now.tally.transposed.exact {
        note_ui(ui, cost::DISCLAIMER);
    }
    if earlier.config != now.config && link_row("Go back to its settings").show(ui).clicked() {
        outbox.push(Command::Configure(earlier.config.clone().into()));
    }
}

fn bytes_transposed(outcome: &Outcome) -> Option<String> {
    let size = outcome.tally.transposed;
    if size.exact { Some(size.to_string()) } else { None }
}

/// One figure of both runs. `placeholder` stands in for a run that has no such figure.
fn figure_ui(ui: &mut Ui, name: &str, earlier: Option<String>, now: Option<String>, placeholder: &str) {
    if earlier.is_none() && now.is_none() {
        return;
    }
    let before = earlier.as_deref().unwrap_or(placeholder);
    let after = now.as_deref().unwrap_or(placeholder);
    let row = if earlier == now {
        Row::new(name).color(theme::muted()).figure(after)
    } else {
        Row::new(name).bold(true).figure(format!("{before} → {after}"))
    };
    row.inert().show(ui);
}
