//! A node's life: where it comes from, what each pass did to it, and what took its place.

use egui::{Id, Ui};
use itertools::Itertools;

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::rows::{MOST_ROWS, go_to_ui, link_row, node_row},
        state::Document,
        style::widgets::{excerpt_ui, section_ui},
    },
    engine::{
        ir::NodeId,
        trace::{Change, Edit, Event, PassInfo, Step, Weight, successors},
    },
};

const ORIGINS_SHOWN: usize = 4;

pub fn ui(ui: &mut Ui, document: &Document, id: NodeId, events: &[Event], outbox: &mut Outbox) {
    let is_from_file = document.analysis.run.is_from_file(id);
    if events.is_empty() && !is_from_file {
        return;
    }
    let current = events.iter().rposition(|event| event.step <= document.step());
    section_ui(ui, "History");
    if is_from_file {
        let row = link_row("Original").figure("in the file").current(current.is_none());
        if row.show(ui).clicked() {
            outbox.push(Command::Seek(Step::ORIGINAL));
        }
    }
    excerpt_ui(ui, Id::new(("history", id)), events.len(), MOST_ROWS, |ui, shown| {
        for (index, event) in events.iter().enumerate().take(shown) {
            let Some(phase) = document.trace().phase_at(event.step) else { continue };
            let row =
                link_row(phase.info.title).figure(what_happened(id, event, phase.pass)).current(current == Some(index));
            if row.show(ui).on_hover_text(event.remark.message.replace('`', "")).clicked() {
                outbox.push(Command::Seek(event.step));
                outbox.push(Command::GoTo(id));
            }
        }
    });
}

/// A word or two for a line of a node's history.
fn what_happened(id: NodeId, event: &Event, pass: &PassInfo) -> &'static str {
    let remark = event.remark;
    let only_rewires = !event.edits.is_empty() && event.edits.iter().all(|edit| matches!(edit, Edit::Rewire(..)));
    match event.change() {
        Some(Change::Added) => "inserted",
        Some(Change::Removed) if pass.makes_clusters() => remark.code.id,
        Some(Change::Removed) => "removed",
        _ if remark.weight == Weight::Warning => "warning",
        _ if only_rewires => "input rewired",
        _ if pass.is_replay() => "changed",
        None if !remark.subject.nodes().contains(&id) => "evidence",
        _ => remark.code.id,
    }
}

/// For a node that a pass has made: the nodes of the file that it comes from.
pub fn origin_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let trace = document.trace();
    // A cluster's members have a section of their own.
    if trace.made_by(id).is_none() || document.analysis.run.clustering().replaced_by(id).is_some() {
        return;
    }
    let origins = trace.origin(id).inputs;
    if !origins.is_empty() {
        section_ui(ui, "Comes from");
    }
    excerpt_ui(ui, Id::new(("origin", id)), origins.len(), ORIGINS_SHOWN, |ui, shown| {
        for &origin in origins.iter().take(shown) {
            go_to_ui(ui, node_row(&document.cursor.graph, origin, 28), origin, outbox);
        }
    });
}

/// For a node that a pass has removed: the nodes that took its place.
pub fn successors_ui(ui: &mut Ui, document: &Document, id: NodeId, events: &[Event], outbox: &mut Outbox) {
    let removes = |event: &&Event| event.edits.iter().any(|edit| matches!(edit, Edit::Remove(_)));
    let Some(removal) = events.iter().rfind(removes) else { return };
    if removal.step > document.step() || document.enclosing_cluster(id).is_some() {
        return;
    }
    let successors = successors(document.trace(), id, removal.step);
    if !successors.is_empty() {
        section_ui(ui, "Where it went: its readers now read");
    }
    for &successor in successors.iter().take(MOST_ROWS) {
        go_to_ui(ui, node_row(&document.cursor.graph, successor, 28), successor, outbox);
    }
}
