//! The inspector for a selected edge: why it is cut, the evidence, and its tensor.

use egui::{Id, Ui};

use super::{inspector::heading_ui, prose::prose_ui, remark::remark_ui, what_if};
use crate::app::{
    commands::{Command, Outbox},
    state::{Document, Link},
    style::{
        names::node_name,
        row::Row,
        theme,
        widgets::{card_ui, list_ui, section_ui},
    },
};

pub fn ui(ui: &mut Ui, document: &Document, link: Link, outbox: &mut Outbox) {
    let (graph, shapes) = (&document.cursor.graph, &document.cursor.shapes);
    let ends = [link.from.node, link.to];
    let reasons = document.reasons_at(link);
    let kind = if reasons.is_empty() { "Edge" } else { "Cut edge" };
    heading_ui(ui, kind, &ends.map(|id| graph[id].op.name()).join(" → "));

    if let Some(cluster_state) = document.cluster_state() {
        section_ui(ui, if reasons.is_empty() { "Clusters" } else { "Why it is cut" });
        reasons.iter().for_each(|remark| remark_ui(ui, document, remark, outbox));
        let [upper, lower] = ends.map(|id| cluster_state.cluster_of(id));
        let state =
            if upper.is_some() && upper == lower { "Both ends are in one cluster." } else { "Not decided yet." };
        if reasons.is_empty() {
            card_ui(ui, |ui| prose_ui(ui, state, theme::text(), graph, outbox));
        }
    }
    let evidence = document.evidence();
    what_if::support_ui(ui, document, &evidence, outbox);

    let mut node_ui = |ui: &mut Ui, lead, id| {
        let row = Row::new(node_name(graph, id, 24)).lead(lead).color(theme::link()).figure(graph[id].op.name());
        outbox.extend(row.show(ui).clicked().then_some(Command::GoTo(id)));
    };
    let others: Vec<_> = evidence.into_iter().filter(|id| !ends.contains(id)).collect();
    if !others.is_empty() {
        section_ui(ui, "Evidence");
        list_ui(ui, Id::new("evidence"), others.len(), 8, None, |ui, row| node_ui(ui, "", others[row]));
    }
    section_ui(ui, "Ends");
    ["out", "in"].into_iter().zip(ends).for_each(|(lead, id)| node_ui(ui, lead, id));
    if link.from.is_control() {
        Row::new("A control edge carries no tensor").color(theme::faint()).inert().show(ui);
    } else {
        let tensor = &shapes[link.from];
        section_ui(ui, "Tensor");
        Row::new(format!("Output {}", link.from.port()))
            .figure(format!("{} {}", tensor.dtype, tensor.shape))
            .inert()
            .show(ui);
        Row::new("Bytes per run").figure(tensor.size().to_string()).inert().show(ui);
    }
}
