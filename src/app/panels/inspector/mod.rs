//! The right panel, which explains the selection: a node, an edge, or else the current step.

mod advice;
mod attributes;
mod changes;
mod cluster;
mod edge;
mod edit_form;
mod endpoints;
mod functions;
mod heading;
mod history;
pub(super) mod lesson;
mod node;
mod overview;
mod piece;
mod real_run;
mod reasons;
mod tensors;
mod values;
mod what_if;

use egui::{ScrollArea, Ui};

use crate::app::{
    commands::Outbox,
    state::{Document, Selection},
    style::theme,
};

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    ScrollArea::vertical().id_salt(document.selection).auto_shrink(false).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        advice::assumptions_ui(ui, document, outbox);
        lesson::ui(ui, document, outbox);
        piece::ui(ui, document, outbox);
        selection_ui(ui, document, outbox);
    });
}

pub(super) fn selection_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    match document.selection {
        Some(Selection::Node(id)) => node::ui(ui, document, id, outbox),
        Some(Selection::Edge(link)) => edge::ui(ui, document, link, outbox),
        None => overview::ui(ui, document, outbox),
    }
    ui.add_space(theme::PADDING);
}
