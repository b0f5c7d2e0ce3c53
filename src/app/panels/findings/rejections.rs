//! The table of the nodes that a clustering pass rejected, by op and reason.

use egui::Ui;

use super::table::{Column, Table};
use crate::{
    app::{
        commands::{Command, Outbox},
        state::Document,
    },
    base::words,
    engine::trace::{Findings, PassRecord, Rejection},
};

pub fn ui(ui: &mut Ui, document: &Document, record: &PassRecord, findings: &Findings, outbox: &mut Outbox) {
    let rejections = &findings.rejections;
    let table = Table {
        columns: [Column::link("Op", 0.28), Column::figure("Nodes", 72.0), Column::text("Rejected because", 0.72)],
        rows: rejections.len(),
        current: rejections.iter().position(|rejection| selected_index(document, rejection).is_some()),
        sorted_by: None,
    };
    let Some(row) = table.ui(ui, |row| cells(document, &rejections[row])) else { return };

    // Each click goes to the next of the row's nodes.
    let rejection = &rejections[row];
    let next = match selected_index(document, rejection) {
        Some(index) => (index + 1) % rejection.nodes.len(),
        None => 0,
    };
    let id = rejection.nodes[next];
    let is_rejected_yet = document.cluster_state().is_some_and(|cluster_state| cluster_state.rejection(id).is_some());
    if !is_rejected_yet {
        outbox.push(Command::SeekPhase(document.trace().last_step_of(record)));
    }
    outbox.push(Command::GoTo(id));
}

/// Where the selected node is among a rejection's nodes.
fn selected_index(document: &Document, rejection: &Rejection) -> Option<usize> {
    let selected = document.selected_node()?;
    rejection.nodes.iter().position(|&id| id == selected)
}

fn cells(document: &Document, rejection: &Rejection) -> [String; 3] {
    let count = words::grouped(rejection.nodes.len());
    let nodes = match selected_index(document, rejection) {
        Some(index) => format!("{} of {count}", index + 1),
        None => count,
    };
    [rejection.op.to_string(), nodes, rejection.because.replace('`', "")]
}
