//! What a run comes to, beside what the run before it came to.

use egui::Ui;

use crate::{
    app::{
        commands::{Command, Outbox},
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

/// One row: a figure of both runs. `None` where it does not apply to a run.
fn figure_ui(ui: &mut Ui, name: &str, [was, is]: [Option<String>; 2], placeholder: &str) {
    if was.is_none() && is.is_none() {
        return;
    }
    let before = was.as_deref().unwrap_or(placeholder);
    let after = is.as_deref().unwrap_or(placeholder);
    let row = if was == is {
        Row::new(name).color(theme::muted()).figure(after)
    } else {
        Row::new(name).bold(true).figure(format!("{before} → {after}"))
    };
    row.inert().show(ui);
}

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    // The figures of half a run would read as gains.
    if document.analysis.run.halt.is_some() {
        return;
    }
    let Some(earlier) = &document.earlier_run.outcome else { return };
    section_ui(ui, "The last run → this one");
    let now = Outcome::of(&document.analysis);
    let both = [earlier, &now];
    let counts = |count: fn(&Outcome) -> Option<usize>| both.map(|outcome| count(outcome).map(words::grouped));
    let bytes = both.map(|outcome| outcome.tally.transposed.exact.then(|| outcome.tally.transposed.to_string()));
    let has_bytes = bytes.iter().any(Option::is_some);
    figure_ui(ui, "Nodes", counts(|outcome| Some(outcome.tally.nodes)), "–");
    figure_ui(ui, "Transposes", counts(|outcome| Some(outcome.tally.transposes)), "–");
    figure_ui(ui, "Transposed", bytes, "unknown");
    figure_ui(ui, "Clusters", counts(|outcome| Some(outcome.coverage?.clusters)), "–");
    figure_ui(ui, "In clusters", counts(|outcome| Some(outcome.coverage?.nodes)), "–");
    figure_ui(ui, "Missed", counts(|outcome| Some(outcome.misses)), "–");
    if has_bytes {
        note_ui(ui, cost::DISCLAIMER);
    }
    if earlier.config != now.config {
        let is_clicked = Row::new("Go back to its settings").color(theme::link()).show(ui).clicked();
        outbox.extend(is_clicked.then(|| Command::Configure(earlier.config.clone().into())));
    }
}
