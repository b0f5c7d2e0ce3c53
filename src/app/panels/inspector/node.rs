//! The inspector for a selected node: its sections, in order.

use egui::Ui;

use super::{
    attributes, changes, cluster, edit_form, functions, heading::heading_ui, history, piece, real_run, reasons,
    tensors, values, what_if,
};
use crate::{
    app::{
        commands::Outbox,
        panels::{prose::prose_card_ui, rows::MOST_ROWS},
        state::Document,
        style::widgets::section_ui,
    },
    engine::{
        ir::{NodeId, Problem},
        trace::{Change, Event},
    },
};

pub fn ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    let events = document.history(id);
    let title = format!("{}{}", graph[id].op, status(document, id, &events));
    heading_ui(ui, &title, &graph[id].name);

    problems_ui(ui, document, "Problems", &document.analysis.run.problems, id, outbox);
    problems_ui(ui, document, "Notes", &document.analysis.notes, id, outbox);
    real_run::source_ui(ui, document, id, outbox);
    real_run::time_ui(ui, document, id);
    reasons::strategy_differences_ui(ui, document, id, outbox);
    reasons::ui(ui, document, id, &events, outbox);
    history::successors_ui(ui, document, id, &events, outbox);
    values::ui(ui, document, id);
    functions::called_ui(ui, document, id, outbox);
    cluster::membership_ui(ui, document, id, outbox);
    cluster::members_ui(ui, document, id, outbox);
    what_if::support_ui(ui, document, &[id], outbox);
    what_if::exclusion_ui(ui, document, id, outbox);
    edit_form::ui(ui, document, id, outbox);
    piece::mark_ui(ui, document, id, outbox);
    changes::ui(ui, document, id, &events);
    tensors::ui(ui, document, id, outbox);
    if !graph.is_missing(id) {
        attributes::ui(ui, document, id);
    }
    history::origin_ui(ui, document, id, outbox);
    history::ui(ui, document, id, &events, outbox);
    real_run::no_source_ui(ui, document);
}

/// What follows the op in the title: the node's role, or why the node is not in the graph at this step.
fn status(document: &Document, id: NodeId, events: &[Event]) -> String {
    let graph = &document.cursor.graph;
    if graph.is_missing(id) {
        return "Missing".to_owned();
    }
    if graph.contains(id) {
        return match document.analysis.run.roles.of(id) {
            Some(role) => format!(" · {}", role.participle()),
            None => String::new(),
        };
    }
    if document.enclosing_cluster(id).is_some() {
        return String::new();
    }
    let adds_later = |event: &Event| event.change() == Some(Change::Added) && event.step > document.cursor.step();
    if events.iter().any(adds_later) { " · not inserted yet".to_owned() } else { " · removed".to_owned() }
}

fn problems_ui(ui: &mut Ui, document: &Document, title: &str, problems: &[Problem], id: NodeId, outbox: &mut Outbox) {
    let mut own = problems.iter().filter(|problem| problem.involves(id)).take(MOST_ROWS).peekable();
    if own.peek().is_some() {
        section_ui(ui, title);
    }
    for problem in own {
        prose_card_ui(ui, &problem.message, &document.cursor.graph, outbox);
    }
}
