//! The lines above the tables: the coverage, how the last change moved it, and the changes that can be taken back.

use egui::{Color32, Label, RichText, Ui};

use crate::{
    app::{
        commands::Outbox,
        panels::configure::toggle_what_if,
        state::Document,
        style::{names::short_name, theme},
    },
    engine::{
        driver::WhatIf,
        trace::{Findings, PassRecord},
    },
};

/// Of each list of changes, this many have a button.
const CHANGES_SHOWN: usize = 4;

pub fn ui(ui: &mut Ui, document: &Document, record: &PassRecord, findings: &Findings, outbox: &mut Outbox) {
    line_ui(ui, findings.coverage.to_string(), theme::muted());
    if let Some(earlier) = document.earlier_run.coverage
        && earlier != findings.coverage
    {
        line_ui(ui, format!("Against the last run: {}", findings.coverage.compared_with(earlier)), theme::text());
    }

    let supported = document.analysis.config.what_if(record.pass, WhatIf::Supported);
    let excluded = document.analysis.config.what_if(record.pass, WhatIf::Excluded);
    if supported.is_empty() && excluded.is_empty() {
        return;
    }
    ui.horizontal_wrapped(|ui| {
        for op in supported.iter().take(CHANGES_SHOWN) {
            if undo_ui(ui, &format!("{op} supported")) {
                outbox.push(toggle_what_if(document, record.pass, WhatIf::Supported, op));
            }
        }
        for name in excluded.iter().take(CHANGES_SHOWN) {
            if undo_ui(ui, &format!("{} excluded", short_name(name, "", 24))) {
                outbox.push(toggle_what_if(document, record.pass, WhatIf::Excluded, name));
            }
        }
    });
}

fn line_ui(ui: &mut Ui, text: String, color: Color32) {
    ui.add(Label::new(RichText::new(text).color(color)).truncate());
}

/// Returns whether the button was clicked.
fn undo_ui(ui: &mut Ui, change: &str) -> bool {
    ui.button(format!("{change}  ×")).on_hover_text("Run again without this").clicked()
}
