//! The sections on the cluster that a node is in, and on the cluster that a node stands for.

use egui::{Id, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::rows::{fact_ui, go_to_ui, link_row, node_row},
        state::Document,
        style::{
            names::node_name,
            widgets::{list_ui, section_ui},
        },
    },
    base::words,
    engine::ir::NodeId,
};

const MEMBERS_SHOWN: usize = 6;

pub fn membership_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    let clustering = document.analysis.run.clustering();
    let Some(cluster) = clustering.holding(id) else { return };
    let function = &clustering.all[cluster].function;
    section_ui(ui, if graph.contains(id) { "Ends up in" } else { "Member of" });
    let row = link_row(node_name(graph, function.node, 26)).figure(words::count(function.members.len(), "node"));
    go_to_ui(ui, row, function.node, outbox);
}

pub fn members_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let clustering = document.analysis.run.clustering();
    let Some(cluster) = clustering.replaced_by(id) else { return };
    let members = &clustering.all[cluster].function.members;
    section_ui(ui, &format!("Members · {}", words::grouped(members.len())));
    list_ui(ui, Id::new("members"), members.len(), MEMBERS_SHOWN, None, |ui, index| {
        let member = members[index];
        go_to_ui(ui, node_row(&document.cursor.graph, member, 24), member, outbox);
    });
    fact_ui(ui, "Bytes crossing per run", document.analysis.bytes_crossing[cluster].to_string());
    let key = Command::ToggleFold.key(ui.ctx()).unwrap_or_default();
    if link_row("Open or fold this cluster").figure(key).show(ui).clicked() {
        outbox.push(Command::ToggleFold);
    }
}
