//! The tables under the graph: the clusters, the rejections, and what supporting each rejected op would gain.

mod blockers;
mod clusters;
mod coverage;
mod rejections;
mod table;

use egui::{Align, Button, Frame, Layout, Margin, Panel, ScrollArea, Ui};

use self::clusters::ClusterTable;
use crate::{
    app::{
        commands::{Command, Outbox},
        state::Document,
        style::theme,
    },
    base::words,
};

/// With less width, the tables scroll sideways.
const NARROWEST: f32 = 560.0;
/// With less width, the tabs are cramped and the buttons beside them are left out.
const ROOMY_WIDTH: f32 = 620.0;
const LEAST_HEIGHT: f32 = 110.0;

#[derive(Clone, Copy, Default, PartialEq)]
enum Tab {
    #[default]
    Clusters,
    Rejections,
    Blockers,
}

#[derive(Default)]
pub struct Tables {
    tab: Tab,
    is_hidden: bool,
    clusters: ClusterTable,
}

impl Tables {
    pub fn ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        let has_clusters = !document.analysis.run.clustering().all.is_empty();
        if !has_clusters && document.findings().is_none() {
            return;
        }
        // An empty table says less than the reasons for it.
        if !has_clusters && self.tab == Tab::Clusters {
            self.tab = Tab::Rejections;
        }
        self.panel(ui.available_height()).show(ui, |ui| {
            let width = ui.available_width();
            if width < NARROWEST {
                ScrollArea::horizontal().show(ui, |ui| self.content_ui(ui, NARROWEST, document, outbox));
            } else {
                self.content_ui(ui, width, document, outbox);
            }
        });
    }

    fn panel(&self, available_height: f32) -> Panel {
        let frame = Frame::new().fill(theme::panel()).inner_margin(Margin::symmetric(theme::PADDING as i8, 6));
        if self.is_hidden {
            return Panel::bottom("tabs").resizable(false).frame(frame);
        }
        Panel::bottom("tables")
            .resizable(true)
            .default_size((available_height * 0.3).clamp(150.0, 250.0))
            .size_range(LEAST_HEIGHT..=(available_height * 0.6).max(LEAST_HEIGHT))
            .frame(frame)
    }

    fn content_ui(&mut self, ui: &mut Ui, width: f32, document: &Document, outbox: &mut Outbox) {
        ui.set_width(width);
        ui.horizontal(|ui| self.tabs_ui(ui, document, outbox));
        if self.is_hidden {
            return;
        }
        let Some((record, findings)) = document.findings() else {
            self.clusters.ui(ui, document, outbox);
            return;
        };
        coverage::ui(ui, document, record, findings, outbox);
        match self.tab {
            Tab::Clusters => self.clusters.ui(ui, document, outbox),
            Tab::Rejections => rejections::ui(ui, document, record, findings, outbox),
            Tab::Blockers => blockers::ui(ui, document, record, findings, outbox),
        }
    }

    fn tabs_ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        let clusters = document.analysis.run.clustering().all.len();
        let mut tabs = vec![(Tab::Clusters, format!("Clusters · {}", words::grouped(clusters)))];
        if let Some((_, findings)) = document.findings() {
            let rejected = findings.rejections.iter().map(|rejection| rejection.nodes.len()).sum();
            tabs.push((Tab::Rejections, format!("Rejections · {}", words::grouped(rejected))));
            tabs.push((Tab::Blockers, "What blocks me most?".to_owned()));
        }
        let has_room = ui.available_width() > ROOMY_WIDTH;
        ui.spacing_mut().item_spacing.x = 2.0;
        ui.spacing_mut().button_padding.x = if has_room { 10.0 } else { 4.0 };
        let current = if tabs.len() == 1 { Tab::Clusters } else { self.tab };
        for (tab, title) in tabs {
            let is_shown = tab == current && !self.is_hidden;
            if ui.add(Button::selectable(is_shown, title)).clicked() {
                self.tab = tab;
                // A click on the open tab hides its table.
                self.is_hidden = is_shown;
            }
        }
        if has_room {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.buttons_ui(ui, document, outbox));
        }
    }

    fn buttons_ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        if ui.add(Button::selectable(false, if self.is_hidden { "Show" } else { "Hide" })).clicked() {
            self.is_hidden = !self.is_hidden;
        }
        if let Some((record, _)) = document.findings()
            && !document.analysis.is_recorded()
            && ui.add(Button::selectable(false, "Parameters…")).clicked()
        {
            outbox.push(Command::EditPass(record.pass));
        }
    }
}
