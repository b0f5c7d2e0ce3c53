//! The inspector's sections on functions: those that a node calls, those that the run vectorizes, and the open one.

use egui::{Id, Ui};
use itertools::Itertools;

use super::heading::heading_ui;
use crate::{
    app::{
        commands::{Command, Outbox},
        panels::rows::{go_to_ui, link_row},
        state::Document,
        style::widgets::{excerpt_ui, list_ui, section_ui},
    },
    base::words,
    engine::ir::{BodyId, BodyKind, Graph, Node, NodeId},
};

const FUNCTIONS_SHOWN: usize = 12;
const PORTS_SHOWN: usize = 6;

pub fn called_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    functions_ui(ui, document, "Calls", &document.callees(id), outbox);
}

pub fn vectorized_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let bodies = document.cursor.graph.bodies_of(BodyKind::Vectorized).collect_vec();
    functions_ui(ui, document, "Vectorized functions", &bodies, outbox);
}

/// Inside a function of the library, this takes the place of the model's overview.
pub fn overview_ui(ui: &mut Ui, document: &Document, body: BodyId, outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    let ids = graph.ids_in(Some(body)).filter(|&id| graph.body(body).control_sink != Some(id)).collect_vec();
    heading_ui(ui, &document.function_title(body, 30), &format!("A function of {}", words::count(ids.len(), "node")));
    for (title, op) in [("Arguments", "_Arg"), ("Results", "_Retval")] {
        let ports = ids.iter().copied().filter(|&id| graph[id].is(op)).collect_vec();
        section_ui(ui, &format!("{title} · {}", words::grouped(ports.len())));
        list_ui(ui, Id::new((title, body)), ports.len(), PORTS_SHOWN, None, |ui, index| {
            let id = ports[index];
            // A result's tensor is its input, and an argument's is its output.
            let tensor = &document.cursor.shapes[graph[id].input(0).unwrap_or(id.output(0))];
            go_to_ui(ui, link_row(graph[id].name.as_str()).figure(tensor.to_string()), id, outbox);
        });
    }
    let calls = ids.iter().filter(|&&id| may_call(&graph[id]));
    let callees = calls.flat_map(|&id| document.callees(id)).unique().collect_vec();
    functions_ui(ui, document, "Calls", &callees, outbox);
}

/// An op without a signature may itself be a function's name.
fn may_call(node: &Node) -> bool {
    match node.op.signature() {
        Some(op) => op.attr.iter().any(|attr| attr.r#type.contains("func")),
        None => true,
    }
}

fn functions_ui(ui: &mut Ui, document: &Document, title: &str, bodies: &[BodyId], outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    if !bodies.is_empty() {
        section_ui(ui, title);
    }
    excerpt_ui(ui, Id::new((title, bodies.first())), bodies.len(), FUNCTIONS_SHOWN, |ui, shown| {
        for &body in bodies.iter().take(shown) {
            let name = &graph.body(body).name;
            let row = link_row(document.function_title(body, 30))
                .figure(summary(graph, body))
                .current(document.body() == Some(body));
            if row.show(ui).on_hover_text(format!("Enter {name}")).clicked() {
                outbox.push(Command::Enter(body));
            }
        }
    });
}

/// A function's size. For a vectorized function, how many of its nodes still run once for each element.
fn summary(graph: &Graph, body: BodyId) -> String {
    if graph.body(body).kind != BodyKind::Vectorized {
        return words::count(graph.ids_in(Some(body)).count(), "node");
    }
    match graph.per_element(body).count() {
        0 => "fully lifted".to_owned(),
        wrapped => format!("{} wrapped", words::grouped(wrapped)),
    }
}
