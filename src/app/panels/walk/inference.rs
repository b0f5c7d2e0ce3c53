//! The button that optimizes a model for inference, and what that has gained.

use egui::Ui;

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::rows::{fact_ui, link_row},
        state::{Document, Purpose},
        style::widgets::{note_ui, padded_ui, section_ui},
    },
    base::words,
};

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let analysis = &document.analysis;
    let Some(gain) = &analysis.inference else {
        if analysis.run.problems.is_empty() && !analysis.is_recorded() && !analysis.config.runs_inference() {
            button_ui(ui, outbox);
        }
        return;
    };
    section_ui(ui, "For inference");
    fact_ui(ui, "Nodes", format!("{} → {}", words::grouped(gain.before.nodes), words::grouped(gain.after.nodes)));
    fact_ui(ui, "Size", format!("{} → {}", words::bytes(gain.before.bytes), words::bytes(gain.after.bytes)));
    note_ui(ui, "Both count the functions. The size also counts the values of variables.");
    if let Some((step, seconds)) = document.verified
        && step == gain.step
    {
        let [before, after] = seconds.map(|seconds| words::duration(seconds * 1e6));
        fact_ui(ui, "A run", format!("{before} → {after}"));
        if link_row("Export…").show(ui).clicked() {
            outbox.extend([Command::SeekPhase(gain.step), Command::Ask(Purpose::Export)]);
        }
    } else if link_row("Verify, and measure a run…").show(ui).clicked() {
        outbox.extend([Command::SeekPhase(gain.step), Command::Ask(Purpose::Verify)]);
    }
}

fn button_ui(ui: &mut Ui, outbox: &mut Outbox) {
    ui.add_space(8.0);
    let command = Command::OptimizeForInference;
    let button = padded_ui(ui, |ui| ui.button(command.label()));
    if button.on_hover_text("Inline, freeze, fold, prune and simplify until nothing changes, and then verify").clicked()
    {
        outbox.push(command);
    }
}
