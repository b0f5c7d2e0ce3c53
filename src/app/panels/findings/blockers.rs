//! The table of what supporting each rejected op would gain.

use egui::Ui;

use super::table::{Column, Table};
use crate::{
    app::{commands::Outbox, panels::configure::toggle_what_if, state::Document},
    base::words,
    engine::{
        driver::WhatIf,
        trace::{Findings, PassRecord},
    },
};

pub fn ui(ui: &mut Ui, document: &Document, record: &PassRecord, findings: &Findings, outbox: &mut Outbox) {
    if findings.blockers.is_empty() {
        ui.label("No single op: supporting one would bring in no node. The rejections say why the others stay out.");
        ui.take_available_space();
        return;
    }
    let gain_title = match findings.untried {
        0 => "If it were supported".to_owned(),
        count => format!("If it were supported ({} not tried)", words::count(count, "rarer op")),
    };
    let table = Table {
        columns: [
            Column::text("Op", 0.28),
            Column::figure("Nodes", 48.0),
            Column::text(&gain_title, 0.63),
            Column::link("", 0.09),
        ],
        rows: findings.blockers.len(),
        current: None,
        sorted_by: None,
    };
    let clicked = table.ui(ui, |row| {
        let blocker = &findings.blockers[row];
        let gain = blocker.coverage.compared_with(findings.coverage);
        [blocker.op.to_string(), words::grouped(blocker.rejected), gain, "Try it".to_owned()]
    });
    if let Some(row) = clicked {
        outbox.push(toggle_what_if(document, record.pass, WhatIf::Supported, &findings.blockers[row].op));
    }
}
