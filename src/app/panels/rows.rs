//! The kinds of row that several panels show.

use egui::Ui;

use crate::{
    app::{
        commands::{Command, Outbox},
        style::{names::node_name, row::Row, theme},
    },
    engine::ir::{Graph, NodeId},
};

/// A list about one node starts with at most this many rows.
pub const MOST_ROWS: usize = 40;
/// A list in the left panel scrolls by itself if it has more rows than this.
pub const WALK_ROWS: usize = 7;

pub fn link_row(text: impl Into<String>) -> Row {
    Row::new(text).color(theme::link())
}

/// A node's name in about `max_chars` characters, and its op.
pub fn node_row(graph: &Graph, id: NodeId, max_chars: usize) -> Row {
    link_row(node_name(graph, id, max_chars)).figure(graph[id].op.name())
}

/// Shows a row that goes to a node when it is clicked.
pub fn go_to_ui(ui: &mut Ui, row: Row, id: NodeId, outbox: &mut Outbox) {
    if row.show(ui).clicked() {
        outbox.push(Command::GoTo(id));
    }
}

/// A name and its value, which cannot be clicked.
pub fn fact_ui(ui: &mut Ui, name: impl Into<String>, value: impl Into<String>) {
    Row::new(name).figure(value).inert().show(ui);
}

/// A line of faint text, which cannot be clicked.
pub fn faint_ui(ui: &mut Ui, text: impl Into<String>) {
    Row::new(text).color(theme::faint()).inert().show(ui);
}
