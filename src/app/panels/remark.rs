//! The card that shows any remark: its sentence, its evidence, and a link that tries its fix.

use egui::{RichText, Ui};
use itertools::Itertools;

use super::prose::{prose_in_ui, prose_ui};
use crate::{
    app::{
        commands::{Command, Outbox},
        state::Document,
        style::{theme, widgets::card_ui},
    },
    base::words,
    engine::{
        ir::{Graph, NodeId},
        trace::{Evidence, Fix, Remark, Stop, Weight},
    },
};

/// Of a longer list of nodes, the card names this many.
const NODES_SHOWN: usize = 4;

pub fn remark_ui(ui: &mut Ui, document: &Document, remark: &Remark, outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    let body = remark.subject.node().and_then(|id| graph.body_of(id));
    card_ui(ui, |ui| {
        if remark.weight == Weight::Warning {
            ui.label(RichText::new(remark.code.title).font(theme::bold(theme::BODY)).color(theme::changed()));
        }
        prose_in_ui(ui, &remark.message, theme::text(), graph, body, outbox);
        for evidence in &remark.evidence {
            if adds_to_message(graph, remark, evidence) {
                prose_in_ui(ui, &evidence_in_words(graph, evidence), theme::muted(), graph, body, outbox);
            }
        }
        if let Some(hint) = remark.hint {
            prose_ui(ui, hint.text, theme::muted(), graph, outbox);
        }
        if remark.is_missed() {
            source_ui(ui, document, remark, outbox);
        }
        if let Some(fix) = remark.fix()
            && let Some(config) = document.analysis.config.with_fix(fix)
            && ui.link(fix_label(fix)).clicked()
        {
            outbox.push(Command::Configure(config.into()));
        }
        if let Some(cut) = remark.cut() {
            let is_selected = document.selected_edge().is_some_and(|link| link.cut() == cut);
            if !is_selected && ui.link("Show the cut").clicked() {
                outbox.push(Command::GoToCut(cut));
            }
        }
    });
}

fn source_ui(ui: &mut Ui, document: &Document, remark: &Remark, outbox: &mut Outbox) {
    // The selected node has a section for its source.
    if remark.subject.node() == document.selected_node() {
        return;
    }
    if let Some(source) = document.analysis.run.source_of_remark(&document.analysis.model, remark)
        && let Some(frame) = source.frames.first()
        && ui.link(source.to_string()).on_hover_text(format!("Open {} in your editor", frame.file)).clicked()
    {
        outbox.push(Command::OpenSource(frame.clone()));
    }
}

/// Evidence that only lists nodes which the sentence names adds nothing, since those are links there already.
fn adds_to_message(graph: &Graph, remark: &Remark, evidence: &Evidence) -> bool {
    let is_named = |id: NodeId| remark.message.contains(&format!("`{}`", graph[id].name));
    evidence.nodes().next().is_none() || !evidence.nodes().take(NODES_SHOWN).all(is_named)
}

/// A line on a piece of evidence, with node names in backticks.
fn evidence_in_words(graph: &Graph, evidence: &Evidence) -> String {
    let name = |id: NodeId| format!("`{}`", graph[id].name);
    match evidence {
        Evidence::Path(path) => {
            let mut stops = path.stops().iter().take(NODES_SHOWN).copied().collect_vec();
            if path.stops().len() > NODES_SHOWN {
                stops.push(Stop::Gap);
            }
            format!("Path: {}", stops.into_iter().map(|stop| stop.node().map_or("…".to_owned(), name)).join(" → "))
        }
        Evidence::Pair([first, second]) => format!("Between {} and {}", name(*first), name(*second)),
        Evidence::Related { role, nodes } => {
            format!("{}: {}", words::capitalized(role), words::first_of(nodes.iter().copied().map(name), NODES_SHOWN))
        }
        Evidence::Attribute { key, value: Some(value) } => format!("{key} = {value}"),
        Evidence::Attribute { key, value: None } => format!("{key} is not set"),
        Evidence::Shape { of, shape } => format!("Shape of {of}: {shape}"),
    }
}

fn fix_label(fix: &Fix) -> String {
    match fix {
        Fix::Set { key, value } => {
            let without_pass = key.split_once('.').map_or(*key, |(_, own)| own);
            format!("Try {without_pass}={value}")
        }
        Fix::RunFirst(passes) => {
            let names = passes.iter().map(|pass| pass.name).collect_vec();
            format!("{} first", words::capitalized(&words::and_list(&names)))
        }
    }
}
