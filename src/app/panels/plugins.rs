//! The plugins that wait for the user's word, and the questions that each loaded one has asked.

use egui::{Id, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Document, Purpose},
        style::{
            names::short_name,
            row::{Mark, Row},
            theme,
            widgets::{list_ui, section_ui},
        },
    },
    base::words,
    engine::trace::Question,
};

const ROWS_SHOWN: usize = 7;

/// Rows for the list of passes.
pub fn unconfirmed_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    for path in document.analysis.config.unconfirmed_plugins() {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let row = Row::new(name).mark(Mark::Folded).color(theme::changed()).figure("not loaded");
        let is_clicked = row.show(ui).on_hover_text("The config names this plugin. Click to confirm it").clicked();
        outbox.extend(is_clicked.then(|| Command::Suggest(Purpose::AddPlugin, path.to_owned())));
    }
}

pub fn questions_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    for record in document.trace().passes.iter().filter(|record| !record.questions.is_empty()) {
        section_ui(ui, &format!("{} asked · {}", record.pass.title, words::grouped(record.questions.len())));
        // A question's row is followed by its answer's.
        list_ui(ui, Id::new(record.pass.name), 2 * record.questions.len(), 2 * ROWS_SHOWN, None, |ui, row| {
            let question @ Question { function, subject, answer } = &record.questions[row / 2];
            if row % 2 == 0 {
                return drop(Row::new(function).inert().show(ui));
            }
            let about = subject.iter().map(|name| short_name(name, "", 16) + ": ").collect::<String>();
            let row = Row::new(about + answer).indent(1);
            match question.node().and_then(|name| document.cursor.graph.named(name)) {
                Some(id) => outbox.extend(row.color(theme::link()).show(ui).clicked().then_some(Command::GoTo(id))),
                None => drop(row.color(theme::muted()).inert().show(ui)),
            }
        });
    }
}
