//! What is wrong with the graph, and what is only odd about it.

use egui::{Color32, Id, Ui};

use crate::{
    app::{
        commands::Outbox,
        panels::rows::{WALK_ROWS, go_to_ui},
        state::Document,
        style::{
            row::Row,
            theme,
            widgets::{list_ui, section_ui},
        },
    },
    base::words,
    engine::ir::Problem,
};

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    problems_ui(ui, document, "Problems", &document.analysis.run.problems, theme::removed(), outbox);
    problems_ui(ui, document, "Broken layouts", &document.analysis.run.layout_faults, theme::removed(), outbox);
    problems_ui(ui, document, "Notes", &document.analysis.notes, theme::muted(), outbox);
}

fn problems_ui(
    ui: &mut Ui,
    document: &Document,
    title: &str,
    problems: &[Problem],
    color: Color32,
    outbox: &mut Outbox,
) {
    if problems.is_empty() {
        return;
    }
    section_ui(ui, &format!("{title} · {}", words::grouped(problems.len())));
    list_ui(ui, Id::new(title), problems.len(), WALK_ROWS, None, |ui, index| {
        let problem = &problems[index];
        let is_selected = document.selected_node() == Some(problem.node);
        let row = Row::new(problem.message.replace('`', "")).color(color).current(is_selected);
        go_to_ui(ui, row, problem.node, outbox);
    });
}
