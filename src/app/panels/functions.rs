//! The inspector's lists of functions: those that a node calls, and those that the run vectorizes.

use egui::{Id, Ui};
use itertools::Itertools;

use super::inspector::heading_ui;
use crate::{
    app::{
        commands::{Command, Outbox},
        state::Document,
        style::{
            names::function_name,
            row::Row,
            theme, widgets,
            widgets::{excerpt_ui, section_ui},
        },
    },
    base::words,
    engine::ir::{BodyId, BodyKind, Graph, NodeId},
};

const SHOWN: usize = 12;

fn figure(graph: &Graph, body: BodyId) -> String {
    if graph.body(body).kind != BodyKind::Vectorized {
        return words::count(graph.ids_in(Some(body)).count(), "node");
    }
    match graph.per_element(body).count() {
        0 => "fully lifted".to_owned(),
        left => format!("{} wrapped", words::grouped(left)),
    }
}

fn list_ui(ui: &mut Ui, document: &Document, title: &str, bodies: &[BodyId], outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    if !bodies.is_empty() {
        section_ui(ui, title);
    }
    excerpt_ui(ui, Id::new((title, bodies.first())), bodies.len(), SHOWN, |ui, shown| {
        for &body in bodies.iter().take(shown) {
            let name = &graph.body(body).name;
            let row = Row::new(function_name(name, 30))
                .color(theme::link())
                .figure(figure(graph, body))
                .current(document.body() == Some(body));
            outbox
                .extend(row.show(ui).on_hover_text(format!("Enter {name}")).clicked().then_some(Command::Enter(body)));
        }
    });
}

pub fn called_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    list_ui(ui, document, "Calls", &document.callees(id), outbox);
}

pub fn vectorized_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    list_ui(
        ui,
        document,
        "Vectorized functions",
        &document.cursor.graph.bodies_of(BodyKind::Vectorized).collect::<Vec<_>>(),
        outbox,
    );
}

/// In place of the model's overview, inside a function of the library.
pub fn overview_ui(ui: &mut Ui, document: &Document, body: BodyId, outbox: &mut Outbox) {
    let (graph, shapes) = (&document.cursor.graph, &document.cursor.shapes);
    let ids = graph.ids_in(Some(body)).filter(|&id| graph.body(body).control_sink != Some(id)).collect_vec();
    heading_ui(ui, &format!("A function of {}", words::count(ids.len(), "node")), &graph.body(body).name);
    for (title, op) in [("Arguments", "_Arg"), ("Results", "_Retval")] {
        let ports = ids.iter().copied().filter(|&id| graph[id].is(op)).collect_vec();
        section_ui(ui, &format!("{title} · {}", words::grouped(ports.len())));
        widgets::list_ui(ui, Id::new((title, body)), ports.len(), 6, None, |ui, row| {
            let (id, tensor) = (ports[row], &shapes[graph[ports[row]].input(0).unwrap_or(ports[row].output(0))]);
            let row = Row::new(graph[id].name.as_str()).color(theme::link()).figure(tensor.to_string());
            outbox.extend(row.show(ui).clicked().then_some(Command::GoTo(id)));
        });
    }
    let calls = ids.iter().filter(|&&id| {
        graph[id].op.signature().is_none_or(|op| op.attr.iter().any(|attr| attr.r#type.contains("func")))
    });
    list_ui(ui, document, "Calls", &calls.flat_map(|&id| document.callees(id)).unique().collect_vec(), outbox);
}
