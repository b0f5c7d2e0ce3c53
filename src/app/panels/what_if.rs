//! The links that run a clustering pass again with one thing changed.

use egui::Ui;
use itertools::Itertools;

use crate::{
    app::{
        commands::{Command, Outbox},
        state::Document,
        style::{
            row::Row,
            theme,
            widgets::{padded_ui, section_ui},
        },
    },
    engine::{driver::WhatIf, ir::NodeId, trace::PassInfo},
};

/// Adds a name to one of the pass's lists, or takes it out.
pub fn toggle(document: &Document, pass: &PassInfo, list: WhatIf, name: &str) -> Command {
    let mut config = document.analysis.config.clone();
    config.toggle_what_if(pass, list, name);
    Command::Configure(config.into())
}

/// Offers the ops of those `nodes` that were rejected.
pub fn support_ui(ui: &mut Ui, document: &Document, nodes: &[NodeId], outbox: &mut Outbox) {
    let (Some(cluster_state), Some((pass, findings))) = (document.cluster_state(), document.findings()) else { return };
    let rejected =
        nodes.iter().filter(|&&id| cluster_state.rejection(id).is_some() && cluster_state.was_no_candidate(id));
    let ops = rejected.map(|&id| document.cursor.graph[id].op.name()).unique().collect_vec();
    for (index, blocker) in findings.blockers.iter().filter(|blocker| ops.contains(&&*blocker.op)).take(3).enumerate() {
        if index == 0 {
            section_ui(ui, "What if");
        }
        let is_clicked = Row::new(format!("Try with {} supported", blocker.op)).color(theme::link()).show(ui).clicked();
        outbox.extend(is_clicked.then(|| toggle(document, pass.pass, WhatIf::Supported, &blocker.op)));
        padded_ui(ui, |ui| ui.colored_label(theme::muted(), blocker.coverage.compared_with(findings.coverage)));
    }
}

pub fn exclusion_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let (Some(cluster_state), Some((record, _))) = (document.cluster_state(), document.findings()) else { return };
    let name = document.cursor.graph[id].name.as_str();
    let is_excluded = document.analysis.config.what_if(record.pass, WhatIf::Excluded).iter().any(|own| own == name);
    if is_excluded || !cluster_state.was_no_candidate(id) {
        section_ui(ui, "What if");
        let text = if is_excluded { "Let this node back in" } else { "Try without this node" };
        let is_clicked = Row::new(text).color(theme::link()).show(ui).clicked();
        outbox.extend(is_clicked.then(|| toggle(document, record.pass, WhatIf::Excluded, name)));
    }
}
