//! What the current phase has changed in a node so far, as a small diff.

use egui::{Color32, Ui};

use crate::{
    app::{
        panels::rows::MOST_ROWS,
        state::Document,
        style::{
            names::neighbour_name,
            theme,
            widgets::{card_ui, one_line, section_ui},
        },
    },
    engine::{
        ir::NodeId,
        trace::{Event, NodePart, Swap, describe},
    },
};

struct ChangedPart {
    name: NodePart,
    value: Swap<Option<String>>,
}

pub fn ui(ui: &mut Ui, document: &Document, id: NodeId, events: &[Event]) {
    let parts = net_changes(document, events);
    if parts.is_empty() {
        return;
    }
    let node_name = &document.cursor.graph[id].name;
    section_ui(ui, "Changed in this phase");
    card_ui(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 3.0;
        for part in &parts {
            if let Some(before) = &part.value.before {
                line_ui(ui, '−', theme::removed(), part.name, before, node_name);
            }
            if let Some(after) = &part.value.after {
                line_ui(ui, '+', theme::added(), part.name, after, node_name);
            }
        }
    });
}

/// A part that is edited several times is listed once, with its first and its last value.
fn net_changes(document: &Document, events: &[Event]) -> Vec<ChangedPart> {
    let in_phase = events.iter().filter(|event| event.step > document.phase_start() && event.step <= document.step());
    let described = in_phase.flat_map(|event| &event.edits).filter_map(|edit| describe(edit, &document.cursor.graph));
    let mut parts: Vec<ChangedPart> = Vec::new();
    for (name, value) in described.take(MOST_ROWS) {
        match parts.iter_mut().find(|part| part.name == name) {
            Some(part) => part.value.after = value.after,
            None => parts.push(ChangedPart { name, value }),
        }
    }
    parts
}

fn line_ui(ui: &mut Ui, sign: char, color: Color32, part: NodePart, value: &str, node_name: &str) {
    let shown = match part {
        NodePart::Input(_) | NodePart::Inputs => neighbour_name(value, node_name, 30),
        _ => value.to_owned(),
    };
    let line = one_line(&format!("{sign} {part}  {shown}"), theme::mono(theme::SMALL), color, ui.available_width());
    ui.label(ui.painter().layout_job(line)).on_hover_text(value);
}
