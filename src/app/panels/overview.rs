//! The inspector while nothing is selected: what the current step is, and what it did.

use std::ops::Range;

use egui::{Id, RichText, Ui};
use itertools::Itertools;

use super::{functions, inspector::heading_ui, prose::prose_ui, remark::remark_ui};
use crate::{
    app::{
        commands::{Command, Outbox},
        state::Document,
        style::{
            names::node_name,
            row::Row,
            theme,
            widgets::{card_ui, excerpt_ui, list_ui, note_ui, section_ui},
        },
    },
    base::words,
    engine::{
        infer::cost,
        ir::BodyKind,
        trace::{Phase, Tally, Weight},
    },
};

const SHOWN: usize = 6;

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let function = document.body().filter(|_| !document.is_in_vectorized());
    match document.phase() {
        _ if let Some(body) = function.filter(|&body| document.cursor.graph.body(body).kind == BodyKind::Shown) => {
            functions::overview_ui(ui, document, body, outbox)
        }
        Some(phase) if phase.pass.is_replay() => phase_ui(ui, document, phase, outbox),
        Some(last) if document.next_phase().is_none() && document.is_at_phase() => {
            result_ui(ui, document, last, outbox)
        }
        Some(phase) => phase_ui(ui, document, phase, outbox),
        None => {
            model_ui(ui, document, outbox);
            function.into_iter().for_each(|body| functions::overview_ui(ui, document, body, outbox));
        }
    }
    ui.add_space(12.0);
    Row::new("Click a node to see what happened to it").color(theme::faint()).inert().show(ui);
}

fn tally_ui(ui: &mut Ui, document: &Document, title: &str, tally: Tally) {
    section_ui(ui, title);
    let has_functions = document.analysis.model.library.function_count() > 0;
    Row::new(if has_functions { "Nodes outside functions" } else { "Nodes" })
        .figure(words::grouped(tally.nodes))
        .inert()
        .show(ui);
    Row::new("Transposes").figure(words::grouped(tally.transposes)).inert().show(ui);
    if tally.copying < tally.transposes {
        Row::new("Those that copy anything").indent(1).figure(words::grouped(tally.copying)).inert().show(ui);
    }
    if tally.copying > 0 && tally.transposed.exact {
        Row::new("Bytes transposed per run").figure(tally.transposed.to_string()).inert().show(ui);
        note_ui(ui, cost::DISCLAIMER);
    }
}

fn model_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let (model, run) = (&document.analysis.model, &document.analysis.run);
    let functions = model.library.function_count();
    heading_ui(ui, &document.analysis.name(), &format!("{}, {}", model.container, words::count(functions, "function")));
    if !run.problems.is_empty() {
        section_ui(ui, "Why no pass runs");
    }
    excerpt_ui(ui, Id::new("why no pass runs"), run.problems.len(), SHOWN, |ui, shown| {
        for problem in run.problems.iter().take(shown) {
            card_ui(ui, |ui| prose_ui(ui, &problem.message, theme::text(), &model.graph, outbox));
        }
    });
    if let Some(fault) = &document.analysis.checkpoint_fault {
        section_ui(ui, "Variables");
        card_ui(ui, |ui| drop(ui.label(words::sentence(fault))));
    }
    halt_ui(ui, document, outbox);
    idle_ui(ui, document, outbox);
    tally_ui(ui, document, "As read", run.trace.original);
    for (title, nodes) in [("Feeds", &run.roles.inputs), ("Fetches", &run.roles.fetches)] {
        if !nodes.is_empty() {
            section_ui(ui, &format!("{title} · {}", words::grouped(nodes.len())));
        }
        list_ui(ui, Id::new(title), nodes.len(), SHOWN, None, |ui, row| {
            let id = nodes[row];
            let tensor =
                document.cursor.shapes.outputs(id).first().map(|tensor| format!("{} {}", tensor.dtype, tensor.shape));
            let row = Row::new(node_name(&model.graph, id, 22)).color(theme::link()).figure(tensor.unwrap_or_default());
            outbox.extend(row.show(ui).clicked().then_some(Command::GoTo(id)));
        });
    }
    let edit = Row::new("Change the feeds or fetches…").color(theme::link()).show(ui);
    outbox.extend(edit.clicked().then_some(Command::EditSettings));
}

fn phase_ui(ui: &mut Ui, document: &Document, phase: &Phase, outbox: &mut Outbox) {
    let trace = document.trace();
    let (kind, purpose, reason) = match phase.pass.is_replay() {
        true => (document.analysis.name(), "What this is", "What differs"),
        false => (format!("A phase of the {} pass", phase.pass.name), "What it does", "Why"),
    };
    heading_ui(ui, phase.info.title, &kind);
    section_ui(ui, purpose);
    card_ui(ui, |ui| drop(ui.label(RichText::new(phase.info.purpose).line_height(Some(19.0)))));
    // Nothing but its differences says what someone else's pass does.
    let listed = if phase.pass.is_replay() && document.rewrite().is_none() { phase.rewrites.clone() } else { 0..0 };
    let reasons = match document.rewrite() {
        Some(rewrite) => vec![trace.reason_for(rewrite)],
        None => trace.remarks_on_whole_graph(phase).unique_by(|remark| &remark.message).collect(),
    };
    if !reasons.is_empty() || !listed.is_empty() {
        section_ui(ui, reason);
    }
    reasons.into_iter().for_each(|remark| remark_ui(ui, document, remark, outbox));
    excerpt_ui(ui, Id::new(("differs", phase.first_step)), listed.len(), SHOWN, |ui, shown| {
        listed.take(shown).for_each(|rewrite| remark_ui(ui, document, trace.reason_for(rewrite), outbox))
    });
    functions::vectorized_ui(ui, document, outbox);
    tally_ui(ui, document, "After this phase", phase.tally);
    misses_ui(ui, document, phase.remarks.clone(), outbox);
}

fn result_ui(ui: &mut Ui, document: &Document, last: &Phase, outbox: &mut Outbox) {
    let trace = document.trace();
    let summaries = trace.passes.iter().map(|record| format!("{}: {}", record.pass.title, record.summary));
    let is_whole = document.analysis.run.halt.is_none();
    heading_ui(ui, if is_whole { "Result" } else { "Stopped early" }, &summaries.format(", ").to_string());
    halt_ui(ui, document, outbox);
    functions::vectorized_ui(ui, document, outbox);
    idle_ui(ui, document, outbox);
    tally_ui(ui, document, if is_whole { "After all passes" } else { "At the last good step" }, last.tally);
    misses_ui(ui, document, 0..trace.remarks.len(), outbox);
}

fn halt_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    if let Some(halt) = &document.analysis.run.halt {
        section_ui(ui, "Why the walk ends early");
        card_ui(ui, |ui| {
            prose_ui(ui, &words::sentence(&halt.to_string()), theme::text(), &document.cursor.graph, outbox)
        });
    }
}

fn idle_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let trace = document.trace();
    for (step, remark) in
        document.analysis.whole_graph_misses.iter().map(|&index| (trace.step_of_remark(index), &trace.remarks[index]))
    {
        let Some(record) = trace.pass_index_at(step).map(|index| &trace.passes[index]) else { continue };
        if trace.is_irrelevant(record) {
            continue;
        }
        let title = match (trace.rewrites_of(record).is_empty(), trace.passes.len()) {
            (true, 1) => "Why nothing changes".to_owned(),
            (true, _) => format!("Why {} changes nothing", record.pass.name),
            (false, _) => format!("What {} leaves alone", record.pass.name),
        };
        section_ui(ui, &title);
        remark_ui(ui, document, remark, outbox);
    }
}

/// One example of each cause. The left panel lists them all.
fn misses_ui(ui: &mut Ui, document: &Document, remarks: Range<usize>, outbox: &mut Outbox) {
    for (code, all) in &document.analysis.notable {
        let group = all.iter().filter(|index| remarks.contains(index));
        let group = group.map(|&index| &document.trace().remarks[index]);
        if group.clone().next().is_some_and(|remark| !remark.is_on_whole_graph()) {
            section_ui(ui, if code.weight == Weight::Warning { "Warning" } else { code.title });
            let salt = Id::new((code.id, &remarks, document.analysis.serial));
            excerpt_ui(ui, salt, group.clone().count(), 1, |ui, shown| {
                group.take(shown).for_each(|remark| remark_ui(ui, document, remark, outbox))
            });
        }
    }
}
