//! The sections on the line of Python that made a node, and on the time that the node takes.

use egui::{Id, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::{
            cache::cached,
            rows::{fact_ui, link_row},
        },
        state::Document,
        style::widgets::{excerpt_ui, note_ui, section_ui},
    },
    engine::ir::{HOW_TO_SAVE_SOURCES, NodeId},
};

const FRAMES_SHOWN: usize = 2;

pub fn source_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let analysis = &document.analysis;
    // The node of a cluster comes from all its members.
    let source = cached(ui, Id::new("source"), (analysis.serial, id), || analysis.run.source_of(&analysis.model, id));
    let Some(source) = &*source else { return };
    section_ui(ui, "Source");
    excerpt_ui(ui, Id::new(("frames", id)), source.frames.len(), FRAMES_SHOWN, |ui, shown| {
        for frame in source.frames.iter().take(shown) {
            let row = link_row(frame.to_string()).figure(frame.function.as_str());
            if row.show(ui).on_hover_text(format!("Open {} in your editor", frame.file)).clicked() {
                outbox.push(Command::OpenSource(frame.clone()));
            }
        }
    });
    if let Some(layer) = &source.layer {
        fact_ui(ui, "Keras layer", layer);
    }
}

/// A built-in graph was not made by any Python of the user's.
pub fn no_source_ui(ui: &mut Ui, document: &Document) {
    if document.analysis.model.sources.is_empty() && document.analysis.origin.path().is_some() {
        section_ui(ui, "Source");
        note_ui(ui, HOW_TO_SAVE_SOURCES);
    }
}

pub fn time_ui(ui: &mut Ui, document: &Document, id: NodeId) {
    let analysis = &document.analysis;
    if !analysis.times.is_empty() {
        section_ui(ui, "Time in one run");
    }
    let clustering = analysis.run.clustering();
    for times in &analysis.times {
        let micros = match clustering.replaced_by(id) {
            Some(cluster) => times.of_cluster(&clustering.all[cluster]),
            None => times.of(id),
        };
        fact_ui(ui, times.name.as_str(), micros.map_or("none of its own".to_owned(), |micros| times.describe(micros)));
    }
}
