//! The backends side by side: coverage, pieces, and the bytes that cross.

use egui::Ui;

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::rows::link_row,
        state::Document,
        style::{
            row::Row,
            theme,
            widgets::{note_ui, section_ui},
        },
    },
    base::words,
    engine::driver::{backends, backends::Backend},
};

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let has_backend = document.analysis.run.passes.iter().any(|pass| pass.makes_clusters());
    if !has_backend && document.backends.is_empty() {
        return;
    }
    section_ui(ui, "Backends");
    for backend in &document.backends {
        backend_ui(ui, document, backend, outbox);
    }
    if !document.backends.is_empty() {
        note_ui(ui, "A piece is a cluster, or a working node outside of one.");
    } else if !document.analysis.is_recorded() && link_row("Compare them on this graph").show(ui).clicked() {
        outbox.push(Command::CompareBackends);
    }
    if document.jit_verdict.is_none() && link_row("Will jit_compile=True work?").show(ui).clicked() {
        outbox.push(Command::CheckJitCompile);
    }
}

fn backend_ui(ui: &mut Ui, document: &Document, backend: &Backend, outbox: &mut Outbox) {
    let config = &document.analysis.config;
    let is_chosen = config.passes.contains(&backend.pass);
    let color = if is_chosen { theme::text() } else { theme::link() };
    let row = Row::new(backend.pass.title)
        .color(color)
        .current(is_chosen)
        .figure(format!("{}% covered", backend.percent_covered()));
    let mut tooltip = format!(
        "{} of {} in {}.",
        words::grouped(backend.covered),
        words::count(backend.working, "working node"),
        words::count(backend.clusters, "cluster")
    );
    if let Some(hint) = backend.preparation {
        tooltip += &format!(" {}", hint.text);
    }
    if row.show(ui).on_hover_text(tooltip).clicked() && !is_chosen {
        outbox.push(Command::Configure(backends::with_backend(config, backend.pass).into()));
    }
    let pieces = Row::new(words::count(backend.pieces(), "piece")).indent(1).color(theme::muted());
    pieces.figure(format!("{} crossing", backend.crossing)).inert().show(ui);
}
