//! A node's attributes and its device.

use egui::Ui;

use crate::{
    app::{
        panels::rows::{MOST_ROWS, fact_ui},
        state::Document,
        style::widgets::section_ui,
    },
    engine::ir::NodeId,
};

pub fn ui(ui: &mut Ui, document: &Document, id: NodeId) {
    let node = &document.cursor.graph[id];
    let config = &document.analysis.config;
    section_ui(ui, "Attributes");
    for (key, value) in node.own_attrs().into_iter().take(MOST_ROWS) {
        fact_ui(ui, key, value.to_string());
    }
    let device = match node.device.as_str() {
        "" if config.place && !document.analysis.is_recorded() => {
            format!("none: counts as {}", config.target().device_type())
        }
        "" => "none".to_owned(),
        device => device.to_owned(),
    };
    fact_ui(ui, "device", device);
}
