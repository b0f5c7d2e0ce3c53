//! The piece that the user is marking, and the way to export it.

use egui::Ui;

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::rows::{fact_ui, link_row},
        state::{Document, Purpose},
        style::{
            row::Mark,
            widgets::{note_ui, section_ui},
        },
    },
    base::words,
    engine::ir::NodeId,
};

/// The row that marks the selected node.
pub fn mark_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    if document.analysis.is_recorded() || !graph.contains(id) || graph[id].is_port() {
        return;
    }
    let title = match &document.piece.marked[..] {
        [] => "Cut a piece out, from here",
        marked if marked.contains(&id) => "Take its mark away",
        _ => "Extend the piece to here",
    };
    if link_row(title).mark(Mark::Blank).figure("P").show(ui).clicked() {
        outbox.push(Command::MarkSelected);
    }
}

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let piece = &document.piece;
    if piece.marked.is_empty() {
        return;
    }
    section_ui(ui, "Your piece");
    fact_ui(ui, format!("{} marked", words::grouped(piece.marked.len())), words::count(piece.members.len(), "node"));
    if link_row("Export the piece…").show(ui).clicked() {
        outbox.push(Command::Ask(Purpose::ExportPiece));
    }
    if link_row("Drop the marks").show(ui).clicked() {
        outbox.push(Command::DropMarks);
    }
    note_ui(ui, "Ctrl+click marks more nodes. All that lies between two marks belongs to the piece.");
}
