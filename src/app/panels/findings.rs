//! The tables under the graph: the clusters, the rejections, and what supporting each rejected op would gain.

use std::cmp::Reverse;

use egui::{Align, Button, Frame, Label, Layout, Margin, Panel, RichText, ScrollArea, Ui};
use itertools::Itertools;

use super::{
    table::{Kind, Table},
    what_if,
};
use crate::{
    app::{
        commands::{Command, Outbox},
        state::Document,
        style::{
            names::{node_name, short_name},
            theme,
        },
    },
    base::words,
    engine::{
        driver::WhatIf,
        trace::{Findings, PassRecord},
    },
};

/// With less room, the tables scroll sideways.
const NARROWEST: f32 = 560.0;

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
    sorted_by: usize,
}

impl Tables {
    pub fn ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        let findings = document.findings();
        if findings.is_none() && document.analysis.run.clustering().all.is_empty() {
            return;
        }
        // An empty table says less than the reasons for it.
        if self.tab == Tab::Clusters && document.analysis.run.clustering().all.is_empty() {
            self.tab = Tab::Rejections;
        }
        let frame = Frame::new().fill(theme::panel()).inner_margin(Margin::symmetric(theme::PADDING as i8, 6));
        let panel = match self.is_hidden {
            true => Panel::bottom("tabs").resizable(false),
            false => Panel::bottom("tables")
                .resizable(true)
                .default_size((ui.available_height() * 0.3).clamp(150.0, 250.0))
                .size_range(110.0..=(ui.available_height() * 0.6).max(110.0)),
        };
        let mut content = |ui: &mut Ui, width: f32| {
            ui.set_width(width.max(NARROWEST));
            ui.horizontal(|ui| self.tabs_ui(ui, document, outbox));
            if self.is_hidden {
                return;
            }
            findings.into_iter().for_each(|(record, findings)| outcome_ui(ui, document, record, findings, outbox));
            match (self.tab, findings) {
                (Tab::Rejections, Some((record, findings))) => rejections_ui(ui, document, record, findings, outbox),
                (Tab::Blockers, Some((record, findings))) => blockers_ui(ui, document, record, findings, outbox),
                _ => self.clusters_ui(ui, document, outbox),
            }
        };
        panel.frame(frame).show(ui, |ui| {
            let width = ui.available_width();
            match width < NARROWEST {
                true => _ = ScrollArea::horizontal().show(ui, |ui| content(ui, width)),
                false => content(ui, width),
            }
        });
    }

    fn tabs_ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        let counted = |title: &str, count| format!("{title} · {}", words::grouped(count));
        let mut tabs = vec![(Tab::Clusters, counted("Clusters", document.analysis.run.clustering().all.len()))];
        if let Some((_, findings)) = document.findings() {
            let rejected = findings.rejections.iter().map(|rejection| rejection.nodes.len()).sum();
            tabs.extend([
                (Tab::Rejections, counted("Rejections", rejected)),
                (Tab::Blockers, "What blocks me most?".to_owned()),
            ]);
        }
        let has_room = ui.available_width() > 620.0;
        ui.spacing_mut().item_spacing.x = 2.0;
        ui.spacing_mut().button_padding.x = if has_room { 10.0 } else { 4.0 };
        let shown = if tabs.len() == 1 { Tab::Clusters } else { self.tab };
        for (tab, title) in tabs {
            let is_shown = tab == shown && !self.is_hidden;
            if ui.add(Button::selectable(is_shown, title)).clicked() {
                (self.tab, self.is_hidden) = (tab, is_shown);
            }
        }
        if has_room {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                self.is_hidden ^=
                    ui.add(Button::selectable(false, if self.is_hidden { "Show" } else { "Hide" })).clicked();
                if let Some((record, _)) = document.findings() {
                    let is_clicked = ui.add(Button::selectable(false, "Parameters…")).clicked();
                    outbox.extend(is_clicked.then_some(Command::EditPass(record.pass)));
                }
            });
        }
    }

    fn clusters_ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        let (clustering, crossings) = (document.analysis.run.clustering(), &document.analysis.bytes_crossing);
        let counts = |index: usize| {
            let function = &clustering.all[index].function;
            [function.members.len(), function.arguments.len(), function.results.len()]
        };
        let weight = |index: usize| match self.sorted_by {
            0 => 0,
            column => counts(index).get(column - 1).map_or(crossings[index].bytes, |&count| count as u64),
        };
        let order = (0..clustering.all.len()).sorted_by_cached_key(|&index| Reverse(weight(index))).collect_vec();
        let selected = document.selected_node().and_then(|id| clustering.stood_for_by(id).or(clustering.holding(id)));
        let table = Table {
            columns: [
                ("Cluster", Kind::Link(1.0)),
                ("Nodes", Kind::Figure(48.0)),
                ("Inputs", Kind::Figure(42.0)),
                ("Outputs", Kind::Figure(50.0)),
                ("Bytes crossing", Kind::Figure(124.0)),
            ],
            rows: order.len(),
            current: order.iter().position(|&index| Some(index) == selected),
            sorted_by: Some(&mut self.sorted_by),
        };
        let node = |row: usize| clustering.all[order[row]].function.node;
        let clicked = table.ui(ui, |row| {
            let [nodes, inputs, outputs] = counts(order[row]).map(words::grouped);
            [
                node_name(&document.cursor.graph, node(row), 56),
                nodes,
                inputs,
                outputs,
                crossings[order[row]].to_string(),
            ]
        });
        outbox.extend(clicked.map(|row| Command::GoTo(node(row))));
    }
}

/// The coverage, how the last change moved it, and the changes that can be taken back.
fn outcome_ui(ui: &mut Ui, document: &Document, record: &PassRecord, findings: &Findings, outbox: &mut Outbox) {
    let [supported, excluded] =
        [WhatIf::Supported, WhatIf::Excluded].map(|list| document.analysis.config.what_if(record.pass, list));
    let line_ui = |ui: &mut Ui, text: String, color| ui.add(Label::new(RichText::new(text).color(color)).truncate());
    line_ui(ui, findings.coverage.to_string(), theme::muted());
    if let Some(earlier) = document.earlier_run.coverage.filter(|&earlier| earlier != findings.coverage) {
        line_ui(ui, format!("Against the last run: {}", findings.coverage.compared_with(earlier)), theme::text());
    }
    if supported.is_empty() && excluded.is_empty() {
        return;
    }
    ui.horizontal_wrapped(|ui| {
        const SHOWN: usize = 4;
        let mut is_undone = |text: String| ui.button(text + "  ×").on_hover_text("Run again without this").clicked();
        for op in supported.iter().take(SHOWN).filter(|op| is_undone(format!("{op} supported"))) {
            outbox.push(what_if::toggle(document, record.pass, WhatIf::Supported, op));
        }
        let short = |name| short_name(name, "", 24);
        for name in excluded.iter().take(SHOWN).filter(|name| is_undone(format!("{} excluded", short(name)))) {
            outbox.push(what_if::toggle(document, record.pass, WhatIf::Excluded, name));
        }
    });
}

fn rejections_ui(ui: &mut Ui, document: &Document, record: &PassRecord, findings: &Findings, outbox: &mut Outbox) {
    let place_in =
        |row: usize| findings.rejections[row].nodes.iter().position(|&id| Some(id) == document.selected_node());
    let rows = findings.rejections.len();
    let table = Table {
        columns: [("Op", Kind::Link(0.28)), ("Nodes", Kind::Figure(72.0)), ("Rejected because", Kind::Text(0.72))],
        rows,
        current: (0..rows).find(|&row| place_in(row).is_some()),
        sorted_by: None,
    };
    let clicked = table.ui(ui, |row| {
        let rejection = &findings.rejections[row];
        let place = place_in(row).map(|place| format!("{} of ", place + 1)).unwrap_or_default();
        [rejection.op.to_string(), place + &words::grouped(rejection.nodes.len()), rejection.because.replace('`', "")]
    });
    // Each click goes to the next of the row's nodes.
    if let Some(row) = clicked {
        let nodes = &findings.rejections[row].nodes;
        let id = nodes[place_in(row).map_or(0, |place| (place + 1) % nodes.len())];
        if document.cluster_state().is_none_or(|cluster_state| cluster_state.rejection(id).is_none()) {
            outbox.push(Command::SeekPhase(document.trace().last_step_of(record)));
        }
        outbox.push(Command::GoTo(id));
    }
}

fn blockers_ui(ui: &mut Ui, document: &Document, record: &PassRecord, findings: &Findings, outbox: &mut Outbox) {
    if findings.blockers.is_empty() {
        ui.label("Nothing: no node is left out for its op, form or dtype.");
        return ui.take_available_space();
    }
    let title = match findings.untried {
        0 => "If it were supported".to_owned(),
        count => format!("If it were supported ({} not tried)", words::count(count, "rarer op")),
    };
    let columns =
        [("Op", Kind::Text(0.28)), ("Nodes", Kind::Figure(48.0)), (&*title, Kind::Text(0.63)), ("", Kind::Link(0.09))];
    let clicked = Table { columns, rows: findings.blockers.len(), current: None, sorted_by: None }.ui(ui, |row| {
        let blocker = &findings.blockers[row];
        let gain = blocker.coverage.compared_with(findings.coverage);
        [blocker.op.to_string(), words::grouped(blocker.rejected), gain, "Try it".to_owned()]
    });
    outbox.extend(
        clicked.map(|row| what_if::toggle(document, record.pass, WhatIf::Supported, &findings.blockers[row].op)),
    );
}
