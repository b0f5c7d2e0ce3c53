//! The edits that the user has made with "Try a change". A click takes an edit back.

use egui::Ui;

use crate::{
    app::{
        commands::Outbox,
        panels::configure::run_with,
        state::Document,
        style::{names::short_name, row::Row, widgets::section_ui},
    },
    engine::driver::edits::BYPASS,
};

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let config = &document.analysis.config;
    let edits = config.edits();
    if (edits.is_empty() && config.bind.is_empty()) || document.analysis.is_recorded() {
        return;
    }
    section_ui(ui, "Your edits");
    for (name, value) in &config.bind {
        let row = Row::new(format!("{} = {value}", short_name(name, "", 16))).figure("undo");
        if row.show(ui).on_hover_text(format!("Make {name} an input again")).clicked() {
            outbox.push(run_with(document, |config| config.bind.retain(|other, _| other != name)));
        }
    }
    for (name, edits_of_node) in edits.iter() {
        for (key, value) in edits_of_node {
            let change = if key == BYPASS { "bypassed".to_owned() } else { format!("{key} = {value}") };
            let row = Row::new(format!("{}: {change}", short_name(name, "", 16))).figure("undo");
            if row.show(ui).on_hover_text(format!("Take back this edit of {name}")).clicked() {
                outbox.push(run_with(document, |config| config.undo_edit(name, key)));
            }
        }
    }
}
