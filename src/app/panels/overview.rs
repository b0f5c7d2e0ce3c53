//! The inspector while nothing is selected: what the current step is, and what it did.

use egui::{RichText, Ui};

use super::inspector::{heading_ui, remark_ui};
use crate::{
    app::{
        command::Command,
        document::Document,
        theme,
        widgets::{Outbox, Row, card_ui, node_name, prose_ui, section_ui},
    },
    engine::{
        trace::{Phase, Tally, Weight},
        words,
    },
};

const SHOWN: usize = 6;

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    match document.phase() {
        Some(phase) => phase_ui(ui, document, phase, outbox),
        None => model_ui(ui, document, outbox),
    }
    ui.add_space(12.0);
    Row::new("Click a node to see what happened to it").color(theme::FAINT).inert().show(ui);
}

fn tally_ui(ui: &mut Ui, title: &str, tally: Tally) {
    section_ui(ui, title);
    Row::new("Nodes").figure(words::grouped(tally.nodes)).inert().show(ui);
    Row::new("Transposes").figure(words::grouped(tally.transposes)).inert().show(ui);
    if tally.transposes > 0 && tally.transposed.exact {
        Row::new("Bytes transposed per run").figure(tally.transposed.to_string()).inert().show(ui);
    }
}

fn model_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let (model, run) = (&document.analysis.model, &document.analysis.run);
    let functions = model.library.function_count();
    heading_ui(ui, &document.analysis.name(), &format!("{}, {}", model.container, words::count(functions, "function")));
    if !run.problems.is_empty() {
        section_ui(ui, "Why no pass runs");
    }
    for problem in run.problems.iter().take(SHOWN) {
        card_ui(ui, |ui| prose_ui(ui, &problem.message, theme::TEXT, &model.graph, outbox));
    }
    for (_, remark) in run.trace.whole_graph_misses() {
        section_ui(ui, "Why nothing changes");
        remark_ui(ui, document, remark, outbox);
    }
    tally_ui(ui, "As read", run.trace.original);
    for (title, nodes) in [("Feeds", &run.roles.feeds), ("Fetches", &run.roles.fetches)] {
        if !nodes.is_empty() {
            section_ui(ui, &format!("{title} · {}", words::grouped(nodes.len())));
        }
        for &id in nodes.iter().take(SHOWN) {
            let tensor =
                document.cursor.shapes.outputs(id).first().map(|tensor| format!("{} {}", tensor.dtype, tensor.shape));
            let row = Row::new(node_name(&model.graph, id, 22)).color(theme::LINK).figure(tensor.unwrap_or_default());
            outbox.extend(row.show(ui).clicked().then_some(Command::GoTo(id)));
        }
    }
    let edit = Row::new("Change the feeds or fetches…").color(theme::LINK).show(ui);
    outbox.extend(edit.clicked().then_some(Command::EditSettings));
}

fn phase_ui(ui: &mut Ui, document: &Document, phase: &Phase, outbox: &mut Outbox) {
    let trace = document.trace();
    heading_ui(ui, phase.about.title, &phase.path());
    section_ui(ui, "What it does");
    card_ui(ui, |ui| drop(ui.label(RichText::new(phase.about.purpose).line_height(Some(19.0)))));

    let remarks = &trace.remarks[phase.remarks.clone()];
    let mut reasons: Vec<_> = match document.rewrite() {
        Some(rewrite) => vec![&trace.remarks[trace.rewrites[rewrite].remark]],
        None => remarks.iter().filter(|remark| remark.nodes.is_empty()).collect(),
    };
    reasons.truncate(SHOWN);
    let costly = |weight| remarks.iter().filter(move |remark| remark.code.weight == weight && !remark.nodes.is_empty());
    let misses: Vec<_> = costly(Weight::Warning).chain(costly(Weight::Costly)).take(SHOWN / 2).collect();
    for (title, remarks) in [("Why", reasons), ("Why not", misses)] {
        if !remarks.is_empty() {
            section_ui(ui, title);
        }
        remarks.into_iter().for_each(|remark| remark_ui(ui, document, remark, outbox));
    }
    tally_ui(ui, "After this phase", phase.tally);
}
