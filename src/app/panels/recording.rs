//! The left panel's choices for a comparison or a folder of dumps.

use egui::{Id, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Document, Purpose},
        style::{
            row::{Mark, Row},
            theme,
            widgets::{list_ui, section_ui},
        },
    },
    engine::driver::{Config, edits::DEVICE},
    formats::workspace::Origin,
};

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let (Some(recording), config) = (&document.analysis.model.recording, &document.analysis.config) else { return };
    let changed = |change: &dyn Fn(&mut Config)| {
        let mut config = config.clone();
        change(&mut config);
        Command::Configure(config.into())
    };
    section_ui(ui, "What counts as a difference");
    let counts = config.ignored().iter().all(|ignored| !ignored.eq_ignore_ascii_case(DEVICE));
    let (mark, figure) = if counts { (Mark::Done, "compared") } else { (Mark::Blank, "ignored") };
    let toggle = |config: &mut Config| match counts {
        true => config.ignored_mut().push(DEVICE.to_owned()),
        false => config.ignored_mut().retain(|ignored| !ignored.eq_ignore_ascii_case(DEVICE)),
    };
    outbox.extend(Row::new("Devices").mark(mark).figure(figure).show(ui).clicked().then(|| changed(&toggle)));
    if let Some(second) = &config.compare {
        section_ui(ui, "Compared with");
        let is_clicked =
            Row::new(Origin::File(second.into()).name()).figure("change").show(ui).on_hover_text(second).clicked();
        outbox.extend(is_clicked.then(|| Command::Suggest(Purpose::Compare, second.into())));
        let is_clicked = Row::new("Stop comparing").color(theme::link()).show(ui).clicked();
        outbox.extend(is_clicked.then(|| changed(&|config| config.compare = None)));
    }
    let (titles, current) = &recording.series;
    if titles.len() > 1 {
        section_ui(ui, &format!("Series in this folder · {}", titles.len()));
        list_ui(ui, Id::new("series"), titles.len(), 6, None, |ui, index| {
            let (title, size) = titles[index].rsplit_once(": ").unwrap_or((&titles[index], ""));
            let row = Row::new(format!("{}  {title}", index + 1)).figure(size).current(index == *current);
            let is_clicked = row.show(ui).on_hover_text(&titles[index]).clicked();
            outbox.extend(is_clicked.then(|| changed(&|config| config.series = Some(index + 1))));
        });
    }
}
