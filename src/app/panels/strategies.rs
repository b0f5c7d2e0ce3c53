//! The two layout strategies side by side: transposes, bytes, and where they differ.

use egui::{Id, RichText, Ui};
use itertools::Itertools;

use super::prose::prose_in_ui;
use crate::{
    app::{
        commands::{Command, Outbox},
        state::Document,
        style::{
            row::Row,
            theme,
            widgets::{card_ui, list_ui, note_ui, padded_ui, section_ui},
        },
    },
    base::words,
    engine::{
        driver::{
            strategies,
            strategies::{Comparison, Difference, Strategy},
        },
        infer::cost,
        ir::NodeId,
        trace::Step,
    },
};

const ROWS_SHOWN: usize = 6;

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let trace = document.trace();
    let Some(record) = strategies::record_in(trace) else { return };
    let Some(comparison) = &document.strategy_comparison else {
        if trace.original.transposes > 0 || !trace.rewrites_of(record).is_empty() {
            section_ui(ui, "Layout strategies");
            let row = Row::new("Compare Grappler's with the optimal").color(theme::link());
            outbox.extend(row.show(ui).clicked().then_some(Command::CompareStrategies));
        }
        return;
    };
    section_ui(ui, "Layout strategies");
    let config = &document.analysis.config;
    for (title, strategy, placement) in
        [("Grappler", Strategy::Grappler, &comparison.grappler), ("Optimal", Strategy::Optimal, &comparison.optimal)]
    {
        let is_walked = strategies::chosen(config) == strategy;
        let row = Row::new(title).color(if is_walked { theme::text() } else { theme::link() }).current(is_walked);
        let row = row.figure(format!("{} · {}", words::count(placement.transposes, "transpose"), placement.bytes));
        if row.show(ui).on_hover_text("Click to walk this one").clicked() && !is_walked {
            let mut config = config.clone();
            strategies::select(&mut config, strategy);
            outbox.push(Command::Configure(config.into()));
        }
    }
    ui.add_space(4.0);
    padded_ui(ui, |ui| ui.label(RichText::new(comparison.verdict()).color(theme::text())));
    note_ui(ui, cost::DISCLAIMER);
    differences_ui(ui, document, comparison, trace.last_step_of(record), outbox);
}

fn differences_ui(ui: &mut Ui, document: &Document, comparison: &Comparison, end: Step, outbox: &mut Outbox) {
    let (differences, graph) = (&comparison.differences, &document.cursor.graph);
    if !differences.is_empty() {
        section_ui(ui, &format!("Where they differ · {}", words::grouped(differences.len())));
        Row::new("Transposes of").color(theme::faint()).figure("Grappler → optimal").inert().show(ui);
    }
    list_ui(ui, Id::new("differences"), differences.len(), ROWS_SHOWN, None, |ui, row| {
        let at = &differences[row];
        let id = graph.named_in(at.function.as_deref().and_then(|name| graph.body_named(name)), &at.node);
        let name = at.node.rsplit('/').take(2).collect_vec().into_iter().rev().join("/");
        let row = Row::new(name).color(theme::link()).current(id.is_some() && id == document.selected_node());
        let about = format!(
            "{}:{}\nGrappler: {}\nOptimal: {}",
            at.node,
            at.port,
            words::count(at.grappler.transposes, "transpose"),
            words::count(at.optimal.transposes, "transpose")
        );
        let [greedy, least] = [&at.grappler, &at.optimal].map(|side| words::bytes(side.bytes.bytes));
        if row.figure(format!("{greedy} → {least}")).show(ui).on_hover_text(about).clicked() {
            outbox.extend(id.into_iter().flat_map(|id| [Command::SeekPhase(end), Command::GoTo(id)]));
        }
    });
    if differences.len() > ROWS_SHOWN {
        Row::new(format!("{} more, by scrolling", words::grouped(differences.len() - ROWS_SHOWN)))
            .color(theme::faint())
            .inert()
            .show(ui);
    }
}

/// For the inspector: why the strategies differ at a node's outputs.
pub fn difference_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let (graph, body) = (&document.cursor.graph, document.cursor.graph.body_of(id));
    let is_here = |at: &&Difference| {
        at.node == graph[id].name && at.function.as_deref() == body.map(|body| graph.body(body).name.as_str())
    };
    for at in document.strategy_comparison.iter().flat_map(|comparison| &comparison.differences).filter(is_here) {
        let [greedy, least] = [&at.grappler, &at.optimal].map(|side| words::count(side.transposes, "transpose"));
        section_ui(ui, "The strategies differ here");
        card_ui(ui, |ui| {
            ui.label(format!("Output {} gets {greedy} from Grappler, and {least} from the optimal strategy.", at.port));
            at.reason.iter().for_each(|reason| prose_in_ui(ui, reason, theme::muted(), graph, body, outbox));
        });
    }
}
