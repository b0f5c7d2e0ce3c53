//! The inspector's lists of functions: those that a node calls, and those that the run vectorizes.

use egui::Ui;

use crate::{
    app::{
        command::Command,
        document::Document,
        theme,
        widgets::{Outbox, Row, function_name, more_ui, section_ui},
    },
    engine::{
        graph::{BodyId, NodeId},
        passes::vectorize,
        words,
    },
};

const SHOWN: usize = 12;

fn list_ui(ui: &mut Ui, document: &Document, title: &str, bodies: &[BodyId], outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    if !bodies.is_empty() {
        section_ui(ui, title);
    }
    for &body in bodies.iter().take(SHOWN) {
        let figure = match (&graph.body(body).made_from, vectorize::per_element(graph, body).count()) {
            (None, _) => words::count(graph.ids_in(Some(body)).count(), "node"),
            (Some(_), 0) => "fully lifted".to_owned(),
            (Some(_), left) => format!("{} wrapped", words::grouped(left)),
        };
        let name = &graph.body(body).name;
        let row = Row::new(function_name(name, 30))
            .color(theme::link())
            .figure(figure)
            .current(document.body() == Some(body));
        outbox.extend(row.show(ui).on_hover_text(format!("Enter {name}")).clicked().then_some(Command::Enter(body)));
    }
    more_ui(ui, bodies.len(), SHOWN);
}

pub fn called_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    list_ui(ui, document, "Calls", &document.callees(id), outbox);
}

pub fn vectorized_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    list_ui(ui, document, "Vectorized functions", &document.cursor.graph.made_bodies().collect::<Vec<_>>(), outbox);
}
