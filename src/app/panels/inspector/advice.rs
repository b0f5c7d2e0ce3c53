//! What matters most in the model, and what to do about it.

use egui::{Id, RichText, Ui};
use itertools::Itertools;

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::{
            cache::cached,
            rows::{faint_ui, link_row},
        },
        state::Document,
        style::{
            names::node_name,
            theme,
            widgets::{card_ui, excerpt_ui, note_ui, section_ui},
        },
    },
    base::words,
    engine::{
        driver::advice::{Advice, ChangeKind, Loss, Place},
        trace::{Domain, Remark},
    },
};

const LINES: usize = 3;
const ENTRIES_SHOWN: usize = 2;

/// Says that all figures rest on a change that the model does not have.
pub fn assumptions_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let config = &document.analysis.config;
    let assumptions = cached(ui, Id::new("assumptions"), document.analysis.serial, || config.assumptions());
    if assumptions.is_empty() {
        return;
    }
    ui.add_space(theme::PADDING);
    card_ui(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 5.0;
        let listed = assumptions.iter().map(|(key, value)| format!("{key}={value}")).join(", ");
        ui.colored_label(theme::changed(), format!("This run is a what-if. It assumes {listed}."));
        ui.visuals_mut().widgets.inactive.weak_bg_fill = theme::hovered();
        if ui.button("Stop assuming").clicked() {
            outbox.push(Command::Configure(config.without_assumptions().into()));
        }
    });
}

pub fn matters_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let analysis = &document.analysis;
    if analysis.is_recorded() || !analysis.run.problems.is_empty() {
        return;
    }
    let Some(advice) = analysis.advice.get() else {
        section_ui(ui, "What matters");
        faint_ui(ui, analysis.advice_progress());
        return;
    };
    lines_ui(ui, document, advice, outbox);
}

pub fn plan_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let analysis = &document.analysis;
    let Some(advice) = analysis.advice.get() else { return };
    if !advice.entries.is_empty() {
        section_ui(ui, "What to do");
    }
    excerpt_ui(ui, Id::new(("advice", analysis.serial)), advice.entries.len(), ENTRIES_SHOWN, |ui, shown| {
        for index in 0..shown.min(advice.entries.len()) {
            entry_ui(ui, advice, index, outbox);
        }
    });
}

/// The costliest transposes, the worst break between clusters and the slow map. Further places fill what is left.
fn lines_ui(ui: &mut Ui, document: &Document, advice: &Advice, outbox: &mut Outbox) {
    let slow_map = slow_map(document);
    let worst_of = |loss| advice.places.iter().position(|place| place.loss == loss);
    let worst = [Loss::Transposed, Loss::Crossing].into_iter().filter_map(worst_of);
    let places =
        worst.chain(0..advice.places.len()).unique().take(LINES - usize::from(slow_map.is_some())).collect_vec();
    if places.is_empty() && slow_map.is_none() {
        return;
    }
    section_ui(ui, "What matters");
    for index in places {
        place_ui(ui, document, &advice.places[index], outbox);
    }
    if let Some((index, remark)) = slow_map
        && let Some(id) = remark.subject.node()
    {
        let title = format!("{} runs for each element", node_name(&document.analysis.run.cursor.graph, id, 18));
        if link_row(title).show(ui).clicked() {
            let phase = document.trace().phase_at(document.trace().step_of_remark(index));
            outbox.extend(phase.map(|phase| Command::SeekPhase(phase.last_step())));
            outbox.push(Command::GoTo(id));
        }
        detail_ui(ui, remark.code.title);
    }
}

/// The costliest miss of a pass that works on pipelines, with its index.
fn slow_map(document: &Document) -> Option<(usize, &Remark)> {
    let trace = document.trace();
    let firsts = document.analysis.notable.iter().filter_map(|(_, remarks)| remarks.first().copied());
    let mut of_pipelines = firsts.filter(|&index| {
        trace.phase_at(trace.step_of_remark(index)).is_some_and(|phase| phase.pass.domain == Domain::Pipelines)
    });
    of_pipelines.find(|&index| !trace.remarks[index].is_on_whole_graph()).map(|index| (index, &trace.remarks[index]))
}

fn place_ui(ui: &mut Ui, document: &Document, place: &Place, outbox: &mut Outbox) {
    if link_row(&place.title).keeping_end().show(ui).on_hover_text(place.to_string()).clicked() {
        outbox.push(Command::SeekPhase(document.trace().last_step()));
        outbox.push(Command::GoTo(place.transposes.first().copied().unwrap_or(place.nodes[0])));
    }
    detail_ui(ui, &place.cost());
}

fn detail_ui(ui: &mut Ui, text: &str) {
    ui.add_space(-6.0);
    note_ui(ui, text);
}

fn entry_ui(ui: &mut Ui, advice: &Advice, index: usize, outbox: &mut Outbox) {
    let entry = &advice.entries[index];
    card_ui(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 5.0;
        let relation = advice.relation(index).map(|relation| format!(" ({relation})")).unwrap_or_default();
        let title = format!("{}) {}{relation}", index + 1, words::capitalized(&entry.gain()));
        ui.label(RichText::new(title).font(theme::bold(theme::BODY)));
        ui.label(&entry.message);
        ui.horizontal_wrapped(|ui| {
            ui.visuals_mut().widgets.inactive.weak_bg_fill = theme::hovered();
            let (verb, effect) = match entry.kind {
                ChangeKind::Model => ("Preview", "Run the passes again as if the model had this change"),
                _ => ("Apply", "Run the passes again with this change"),
            };
            if ui.button(format!("{verb} {}", index + 1)).on_hover_text(effect).clicked() {
                outbox.push(Command::LastStep);
                outbox.push(Command::Configure(entry.config.clone().into()));
            }
            if let Some(options) = entry.pasteable()
                && ui.button("Copy the options").on_hover_text(&options).clicked()
            {
                ui.ctx().copy_text(options);
            }
        });
    });
}
