//! The plugins that wait for the user to confirm them, and the questions that each loaded plugin has asked.

use egui::{Id, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::rows::{WALK_ROWS, go_to_ui},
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

/// A question's row is followed by its answer's.
const ROWS_PER_QUESTION: usize = 2;

pub fn unconfirmed_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    for path in document.analysis.config.unconfirmed_plugins() {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let row = Row::new(name).mark(Mark::Folded).color(theme::changed()).figure("not loaded");
        if row.show(ui).on_hover_text("The config names this plugin. Click to confirm it").clicked() {
            outbox.push(Command::Suggest(Purpose::AddPlugin, path.to_owned()));
        }
    }
}

pub fn questions_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    for record in document.trace().passes.iter().filter(|record| !record.questions.is_empty()) {
        section_ui(ui, &format!("{} asked · {}", record.pass.title, words::grouped(record.questions.len())));
        let rows = ROWS_PER_QUESTION * record.questions.len();
        list_ui(ui, Id::new(record.pass.name), rows, ROWS_PER_QUESTION * WALK_ROWS, None, |ui, row| {
            let question = &record.questions[row / ROWS_PER_QUESTION];
            if row % ROWS_PER_QUESTION == 0 {
                Row::new(&question.function).inert().show(ui);
            } else {
                answer_ui(ui, document, question, outbox);
            }
        });
    }
}

fn answer_ui(ui: &mut Ui, document: &Document, question: &Question, outbox: &mut Outbox) {
    let text = match &question.subject {
        Some(subject) => format!("{}: {}", short_name(subject, "", 16), question.answer),
        None => question.answer.clone(),
    };
    let row = Row::new(text).indent(1);
    if let Some(id) = question.node().and_then(|name| document.cursor.graph.named(name)) {
        go_to_ui(ui, row.color(theme::link()), id, outbox);
    } else {
        row.color(theme::muted()).inert().show(ui);
    }
}
