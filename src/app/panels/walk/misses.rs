//! The run's warnings and notable misses, grouped by their code.

use egui::{Color32, Id, Ui};

use super::headline::edge_name;
use crate::{
    app::{
        commands::{Command, Outbox},
        panels::rows::{WALK_ROWS, link_row},
        state::{Cost, Document},
        style::{
            names::node_name,
            row::{Mark, Row},
            theme,
            widgets::{list_ui, section_ui},
        },
    },
    base::words,
    engine::trace::{Code, Edge, Evidence, Weight},
};

#[derive(Default)]
pub struct MissList {
    /// The id of the code whose remarks are listed.
    open_group: Option<&'static str>,
}

impl MissList {
    pub fn ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        let mut costs = document.analysis.notable_costs.iter();
        for groups in document.analysis.notable.chunk_by(|(a, _), (b, _)| a.weight == b.weight) {
            let (first_code, _) = groups[0];
            let (title, color) = match first_code.weight {
                Weight::Warning => ("Warnings", theme::changed()),
                _ => ("Missed", theme::text()),
            };
            let total = groups.iter().map(|(_, remarks)| remarks.len()).sum();
            section_ui(ui, &format!("{title} · {}", words::grouped(total)));
            for ((code, remarks), &cost) in groups.iter().zip(&mut costs) {
                let is_open = self.open_group == Some(code.id);
                if group_row(code, remarks.len(), cost, color, is_open).show(ui).clicked() {
                    self.open_group = if is_open { None } else { Some(code.id) };
                }
                if is_open {
                    list_ui(ui, Id::new(code.id), remarks.len(), WALK_ROWS, None, |ui, index| {
                        miss_ui(ui, document, remarks[index], outbox);
                    });
                }
            }
        }
    }
}

fn group_row(code: &Code, count: usize, cost: Cost, color: Color32, is_open: bool) -> Row {
    let count = words::grouped(count);
    let figure = match cost.figure() {
        Some(cost) => format!("{count} · {cost}"),
        None => count,
    };
    let mark = if is_open { Mark::Open } else { Mark::Folded };
    Row::new(code.short_title).color(color).mark(mark).figure(figure)
}

/// `index` is into the trace's remarks.
fn miss_ui(ui: &mut Ui, document: &Document, index: usize, outbox: &mut Outbox) {
    let run = &document.analysis.run;
    let trace = document.trace();
    let remark = &trace.remarks[index];
    let cost = Cost::of(run, document.analysis.times.first(), &[index]).figure();
    if let Some(cut) = remark.cut() {
        cut_ui(ui, document, cut, cost, outbox);
        return;
    }

    // An inserted node's name says less than that of the node that forces it, which is among the evidence.
    let mut nodes = remark.subject.nodes().chain(remark.evidence.iter().flat_map(Evidence::nodes));
    let name = match nodes.find(|&id| !run.is_inserted(id)) {
        Some(id) => node_name(&run.cursor.graph, id, 28),
        None => "The whole graph".to_owned(),
    };
    let subject = remark.subject.node();
    let mut row = link_row(name).indent(1).current(subject.is_some() && subject == document.selected_node());
    if let Some(cost) = cost {
        row = row.figure(cost);
    }
    if row.show(ui).clicked() {
        if let Some(phase) = trace.phase_at(trace.step_of_remark(index)) {
            outbox.push(Command::SeekPhase(phase.last_step()));
        }
        outbox.push(subject.map_or(Command::Deselect, Command::GoTo));
    }
}

fn cut_ui(ui: &mut Ui, document: &Document, cut: Edge, cost: Option<String>, outbox: &mut Outbox) {
    let is_selected = document.selected_edge().is_some_and(|link| link.cut() == cut);
    let name = edge_name(&document.analysis.run.cursor.graph, cut);
    let figure = cost.unwrap_or_default();
    if link_row(name).indent(1).figure(figure).current(is_selected).show(ui).clicked() {
        outbox.push(Command::GoToCut(cut));
    }
}
