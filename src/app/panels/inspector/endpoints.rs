//! The model's inputs and outputs, and the outputs that the user may rather want.

use egui::{Id, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::{
            configure::run_with,
            rows::{go_to_ui, link_row},
        },
        state::Document,
        style::{
            names::node_name,
            row::{Mark, Row},
            widgets::{list_ui, note_ui, section_ui},
        },
    },
    base::words,
    engine::{
        infer::outputs::OutputKind,
        ir::{Model, NodeId},
    },
};

const ROWS_SHOWN: usize = 6;
const NAME_CHARS: usize = 22;

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let analysis = &document.analysis;
    nodes_ui(ui, document, "Feeds", &analysis.run.roles.inputs, outbox);
    // The list of all fetches would start with initializers, which the offers above it stand in for.
    if analysis.likely_outputs.is_empty() || !analysis.config.fetch.is_empty() {
        nodes_ui(ui, document, "Fetches", &analysis.run.roles.fetches, outbox);
    }
    if link_row("Change the feeds or fetches…").show(ui).clicked() {
        outbox.push(Command::EditSettings);
    }
}

fn nodes_ui(ui: &mut Ui, document: &Document, title: &str, nodes: &[NodeId], outbox: &mut Outbox) {
    if !nodes.is_empty() {
        section_ui(ui, &format!("{title} · {}", words::grouped(nodes.len())));
    }
    let model = &document.analysis.model;
    list_ui(ui, Id::new(title), nodes.len(), ROWS_SHOWN, None, |ui, index| {
        let id = nodes[index];
        let figure = match document.cursor.shapes.outputs(id).first() {
            Some(tensor) => format!("{} {}", tensor.dtype, tensor.shape),
            None => String::new(),
        };
        let name = port_title(model, nodes, id).unwrap_or_else(|| node_name(&model.graph, id, NAME_CHARS));
        go_to_ui(ui, link_row(name).figure(figure), id, outbox);
    });
}

/// A node's key in a signature. Several signatures may each call their result `output`, and then the signature is named.
fn port_title(model: &Model, listed: &[NodeId], id: NodeId) -> Option<String> {
    let key = model.port_name(id)?;
    let mut own_signature = None;
    let mut has_namesake = false;
    for (name, signature) in &model.meta.signatures {
        for port in signature.inputs.iter().chain(&signature.outputs).filter(|port| port.key == key) {
            let Some(tensor) = model.graph.find(&port.tensor) else { continue };
            if tensor.node == id {
                own_signature.get_or_insert(name);
            } else {
                has_namesake |= listed.contains(&tensor.node);
            }
        }
    }
    Some(if has_namesake { format!("{}: {key}", own_signature?) } else { key.to_owned() })
}

/// A click on an offer fetches it, or no longer does.
pub fn offers_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let analysis = &document.analysis;
    if analysis.likely_outputs.is_empty() {
        return;
    }
    section_ui(ui, "Likely outputs");
    let graph = &analysis.model.graph;
    for offer in &analysis.likely_outputs {
        let name = graph[offer.node].name.as_str();
        let is_chosen = analysis.config.fetch.iter().any(|fetch| fetch == name);
        let figure = match offer.kind {
            OutputKind::Prediction => document.cursor.shapes[offer.node.output(0)].shape.to_string(),
            OutputKind::TrainingStep => "training step".to_owned(),
        };
        let row = link_row(both_ends(name)).mark(if is_chosen { Mark::Done } else { Mark::Blank });
        let effect = if is_chosen { "No longer fetch" } else { "Fetch" };
        if row.figure(figure).show(ui).on_hover_text(format!("{effect} {name}")).clicked() {
            outbox.push(run_with(document, |config| {
                if is_chosen { config.fetch.retain(|fetch| fetch != name) } else { config.fetch.push(name.to_owned()) }
            }));
        }
    }
    if analysis.config.fetch.is_empty() {
        let all = words::count(analysis.run.roles.fetches.len(), "node");
        note_ui(ui, &format!("Until you pick, whatever nothing reads is an output: {all}."));
    } else if Row::new("Fetch all that nothing reads").mark(Mark::Blank).show(ui).clicked() {
        outbox.push(run_with(document, |config| config.fetch.clear()));
    }
}

/// Towers and modules have the same outputs, which only their first scope tells apart.
fn both_ends(name: &str) -> String {
    match name.split('/').collect::<Vec<_>>()[..] {
        [first, _, .., last] if name.chars().count() > 30 => format!("{first}/…/{last}"),
        _ => name.to_owned(),
    }
}
