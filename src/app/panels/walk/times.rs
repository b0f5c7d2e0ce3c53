//! Measured times: the slowest nodes, scopes and clusters, and the ways to get a profile or a capture.

use egui::{Button, Id, RichText, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::{
            configure::run_with,
            rows::{WALK_ROWS, fact_ui, go_to_ui, link_row},
        },
        state::{Analysis, Document, Purpose},
        style::{
            names::short_name,
            row::Row,
            theme,
            widgets::{list_ui, note_ui, padded_ui, section_ui},
        },
    },
    base::words,
    engine::driver::times::{Part, Ranked},
};

const NAME_CHARS: usize = 19;
const NOTABLE_SHARE: f64 = 0.01;

#[derive(Default)]
pub struct TimeList {
    part: Part,
}

impl TimeList {
    pub fn ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        let Analysis { times: profiles, ranking, .. } = &*document.analysis;
        if profiles.is_empty() {
            return;
        }
        section_ui(ui, if profiles.len() > 1 { "Time, in two profiles" } else { "Time" });
        for times in profiles {
            fact_ui(ui, times.name.as_str(), format!("{} a run", words::duration(times.total)));
            let unplaced = times.unplaced_total();
            if let Some(doubt) = times.doubt() {
                note_ui(ui, &words::sentence(&doubt));
            } else if times.share(unplaced) >= NOTABLE_SHARE {
                Row::new("On no node")
                    .indent(1)
                    .color(theme::muted())
                    .figure(times.describe(unplaced))
                    .inert()
                    .show(ui);
            }
        }
        if profiles.len() > 1 {
            note_ui(ui, "The canvas and the misses show the first.");
        }
        if ranking.of(self.part).is_empty() {
            self.part = Part::ALL.into_iter().find(|&part| !ranking.of(part).is_empty()).unwrap_or_default();
        }
        self.tabs_ui(ui, document);
        let rows = ranking.of(self.part);
        list_ui(ui, Id::new(("times", self.part.title())), rows.len(), WALK_ROWS, None, |ui, index| {
            self.row_ui(ui, document, &rows[index], outbox);
        });
        if self.part == Part::Unplaced {
            note_ui(ui, "TensorFlow ran these ops, and no node of this graph accounts for them.");
        }

        if profiles.len() > 1 {
            if link_row("Stop comparing the times").show(ui).clicked() {
                outbox.push(run_with(document, |config| config.profiles.truncate(1)));
            }
        } else if link_row("Compare with another profile…").show(ui).clicked() {
            outbox.push(Command::Ask(Purpose::CompareProfile));
        }
    }

    fn tabs_ui(&mut self, ui: &mut Ui, document: &Document) {
        ui.add_space(3.0);
        padded_ui(ui, |ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            ui.spacing_mut().button_padding.x = 6.0;
            ui.horizontal_wrapped(|ui| {
                for part in Part::ALL.into_iter().filter(|&part| !document.analysis.ranking.of(part).is_empty()) {
                    let title = RichText::new(part.title()).font(theme::regular(theme::SMALL));
                    if ui.add(Button::selectable(part == self.part, title)).clicked() {
                        self.part = part;
                    }
                }
            });
        });
        ui.add_space(3.0);
    }

    fn row_ui(&self, ui: &mut Ui, document: &Document, ranked: &Ranked, outbox: &mut Outbox) {
        let figure = ranked.figure(&document.analysis.times);
        // The row does not show the op, so a last part of the name that repeats the op stays.
        let name = match ranked.node {
            Some(id) if self.part == Part::Nodes => {
                short_name(&document.analysis.run.cursor.graph[id].name, "", NAME_CHARS)
            }
            _ => short_name(&ranked.name, "", NAME_CHARS),
        };
        match ranked.node {
            Some(id) => {
                go_to_ui(ui, link_row(name).figure(figure).current(document.selected_node() == Some(id)), id, outbox)
            }
            None => {
                Row::new(name).figure(figure).show(ui).on_hover_text(&ranked.name);
            }
        }
    }
}

/// For a model that is a file, and has no profile yet.
pub fn offers_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let analysis = &document.analysis;
    if !analysis.times.is_empty() || analysis.origin.path().is_none() {
        return;
    }
    let purposes: &[Purpose] = if analysis.is_recorded() {
        &[Purpose::LoadProfile]
    } else {
        &[Purpose::Profile, Purpose::LoadProfile, Purpose::Capture]
    };
    section_ui(ui, "A real run");
    for &purpose in purposes {
        if link_row(Command::Ask(purpose).label()).show(ui).clicked() {
            outbox.push(Command::Ask(purpose));
        }
    }
}
