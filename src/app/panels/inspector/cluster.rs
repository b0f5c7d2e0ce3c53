//! The sections on the cluster that a node is in, and on the cluster that a node stands for.

use egui::{Id, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::{
            remark::remark_ui,
            rows::{fact_ui, go_to_ui, link_row, node_row},
        },
        state::Document,
        style::{
            names::short_name,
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
    let Some(index) = clustering.holding(id) else { return };
    let cluster = &clustering.all[index];
    let Some(anchor) = cluster.anchor() else { return };
    let is_member = match document.cluster_state() {
        _ if cluster.function.is_some() => !graph.contains(id),
        Some(state) if cluster.pass.is_some() => {
            state.cluster_of(id).is_some() && state.cluster_of(id) == state.cluster_of(anchor)
        }
        _ => cluster.pass.is_none(),
    };
    section_ui(ui, if is_member { "Member of" } else { "Ends up in" });
    let row = link_row(short_name(&cluster.name, "", 26)).figure(words::count(cluster.members.len(), "node"));
    go_to_ui(ui, row, anchor, outbox);
    caveats_ui(ui, document, index, id, outbox);
}

/// The remarks on the cluster as a whole. Those about `selected` are among its own reasons already.
fn caveats_ui(ui: &mut Ui, document: &Document, cluster: usize, selected: NodeId, outbox: &mut Outbox) {
    for &index in &document.analysis.caveats[cluster] {
        let remark = &document.trace().remarks[index];
        if remark.subject.node() != Some(selected) {
            remark_ui(ui, document, remark, outbox);
        }
    }
}

pub fn members_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let clustering = document.analysis.run.clustering();
    let Some(cluster) = clustering.replaced_by(id) else { return };
    let members = &clustering.all[cluster].members;
    section_ui(ui, &format!("Members · {}", words::grouped(members.len())));
    list_ui(ui, Id::new("members"), members.len(), MEMBERS_SHOWN, None, |ui, index| {
        let member = members[index];
        go_to_ui(ui, node_row(&document.cursor.graph, member, 24), member, outbox);
    });
    fact_ui(ui, "Bytes crossing per run", document.analysis.bytes_crossing[cluster].to_string());
    caveats_ui(ui, document, cluster, id, outbox);
    let key = Command::ToggleFold.key(ui.ctx()).unwrap_or_default();
    if link_row("Open or fold this cluster").figure(key).show(ui).clicked() {
        outbox.push(Command::ToggleFold);
    }
}
