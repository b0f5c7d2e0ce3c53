//! The links that run a clustering pass again with one thing changed.

use egui::Ui;
use itertools::Itertools;

use crate::{
    app::{
        commands::Outbox,
        panels::{configure::toggle_what_if, rows::link_row},
        state::Document,
        style::{
            theme,
            widgets::{padded_ui, section_ui},
        },
    },
    engine::{driver::WhatIf, ir::NodeId},
};

const OPS_OFFERED: usize = 3;

/// Offers to treat as supported the ops of those `nodes` that were rejected.
pub fn support_ui(ui: &mut Ui, document: &Document, nodes: &[NodeId], outbox: &mut Outbox) {
    let Some(cluster_state) = document.cluster_state() else { return };
    let Some((record, findings)) = document.findings() else { return };
    let rejected =
        nodes.iter().filter(|&&id| cluster_state.rejection(id).is_some() && cluster_state.was_no_candidate(id));
    let ops = rejected.map(|&id| document.cursor.graph[id].op.name()).unique().collect_vec();
    let mut blockers = findings.blockers.iter().filter(|blocker| ops.contains(&blocker.op.as_str())).peekable();
    if blockers.peek().is_some() {
        section_ui(ui, "What if");
    }
    for blocker in blockers.take(OPS_OFFERED) {
        if link_row(format!("Try with {} supported", blocker.op)).show(ui).clicked() {
            outbox.push(toggle_what_if(document, record.pass, WhatIf::Supported, &blocker.op));
        }
        padded_ui(ui, |ui| ui.colored_label(theme::muted(), blocker.coverage.compared_with(findings.coverage)));
    }
}

/// Offers to keep a candidate out of the clusters, or to let an excluded node back in.
pub fn exclusion_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let Some(cluster_state) = document.cluster_state() else { return };
    let Some((record, _)) = document.findings() else { return };
    let name = document.cursor.graph[id].name.as_str();
    let excluded = document.analysis.config.what_if(record.pass, WhatIf::Excluded);
    let is_excluded = excluded.iter().any(|other| other == name);
    if !is_excluded && cluster_state.was_no_candidate(id) {
        return;
    }
    section_ui(ui, "What if");
    let text = if is_excluded { "Let this node back in" } else { "Try without this node" };
    if link_row(text).show(ui).clicked() {
        outbox.push(toggle_what_if(document, record.pass, WhatIf::Excluded, name));
    }
}
