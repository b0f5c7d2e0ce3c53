//! The choices for a comparison, a capture or a folder of dumps.

use egui::{Id, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::{configure::run_with, rows::link_row},
        state::{Document, Purpose},
        style::{
            row::{Mark, Row},
            widgets::{list_ui, note_ui, section_ui},
        },
    },
    base::words,
    engine::{driver::edits::DEVICE, ir::Recording},
    formats::workspace::Origin,
};

const SERIES_SHOWN: usize = 6;

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let Some(recording) = &document.analysis.model.recording else { return };
    if recording.capture.is_none() {
        devices_ui(ui, document, outbox);
    }
    second_model_ui(ui, document, outbox);
    series_ui(ui, document, recording, outbox);
}

fn devices_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let is_device = |key: &String| key.eq_ignore_ascii_case(DEVICE);
    section_ui(ui, "What counts as a difference");
    if document.analysis.config.ignored().iter().any(is_device) {
        if Row::new("Devices").mark(Mark::Blank).figure("ignored").show(ui).clicked() {
            outbox.push(run_with(document, |config| config.ignored_mut().retain(|key| !is_device(key))));
        }
    } else if Row::new("Devices").mark(Mark::Done).figure("compared").show(ui).clicked() {
        outbox.push(run_with(document, |config| config.ignored_mut().push(DEVICE.to_owned())));
    }
}

fn second_model_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let Some(path) = &document.analysis.config.compare else { return };
    section_ui(ui, "Compared with");
    let row = Row::new(Origin::File(path.into()).name()).figure("change");
    if row.show(ui).on_hover_text(path).clicked() {
        outbox.push(Command::Suggest(Purpose::Compare, path.into()));
    }
    if link_row("Stop comparing").show(ui).clicked() {
        outbox.push(run_with(document, |config| config.compare = None));
    }
}

fn series_ui(ui: &mut Ui, document: &Document, recording: &Recording, outbox: &mut Outbox) {
    let (titles, current) = (&recording.series_titles, &recording.series_index);
    if titles.len() < 2 {
        return;
    }
    let heading = if recording.capture.is_some() { "Graphs in this capture" } else { "Series in this folder" };
    section_ui(ui, &format!("{heading} · {}", titles.len()));
    list_ui(ui, Id::new("series"), titles.len(), SERIES_SHOWN, None, |ui, index| {
        let title = &titles[index];
        let (name, size) = title.rsplit_once(": ").unwrap_or((title, ""));
        // The config counts the series from 1, as the user does.
        let number = index + 1;
        let row = Row::new(format!("{number}  {name}")).figure(size).current(index == *current);
        if row.show(ui).on_hover_text(title).clicked() {
            outbox.push(run_with(document, |config| config.series = Some(number)));
        }
    });
    if let Some(trivial @ 1..) = recording.capture.as_ref().map(|capture| capture.trivial_graphs) {
        note_ui(ui, &format!("Set aside: {} of a single op.", words::count(trivial, "graph")));
    }
}
