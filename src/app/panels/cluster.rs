//! The inspector's sections on a cluster, and on the cluster that a node is in.

use egui::{Id, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        state::Document,
        style::{
            names::node_name,
            row::Row,
            theme,
            widgets::{list_ui, section_ui},
        },
    },
    base::words,
    engine::ir::NodeId,
};

pub fn ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let (graph, clustering) = (&document.cursor.graph, document.analysis.run.clustering());
    if let Some(function) = clustering.holding(id).map(|index| &clustering.all[index].function) {
        section_ui(ui, if graph.contains(id) { "Ends up in" } else { "Member of" });
        let row = Row::new(node_name(graph, function.node, 26)).color(theme::link());
        let is_clicked = row.figure(words::count(function.members.len(), "node")).show(ui).clicked();
        outbox.extend(is_clicked.then_some(Command::GoTo(function.node)));
    }
    let Some(index) = clustering.stood_for_by(id) else { return };
    let members = &clustering.all[index].function.members;
    section_ui(ui, &format!("Members · {}", words::grouped(members.len())));
    list_ui(ui, Id::new("members"), members.len(), 6, None, |ui, row| {
        let member = members[row];
        let row = Row::new(node_name(graph, member, 24)).color(theme::link()).figure(graph[member].op.name());
        outbox.extend(row.show(ui).clicked().then_some(Command::GoTo(member)));
    });
    Row::new("Bytes crossing per run").figure(document.analysis.bytes_crossing[index].to_string()).inert().show(ui);
    let toggle = Command::ToggleFold;
    let row =
        Row::new("Open or fold this cluster").color(theme::link()).figure(toggle.key(ui.ctx()).unwrap_or_default());
    outbox.extend(row.show(ui).clicked().then_some(toggle));
}
