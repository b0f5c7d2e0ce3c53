//! The inspector while nothing is selected: what the current step is, and what it did.

use std::ops::Range;

use egui::{Id, RichText, Ui};
use itertools::Itertools;

use super::{advice, endpoints, functions, heading::heading_ui};
use crate::{
    app::{
        commands::Outbox,
        panels::{
            cache::cached,
            prose::prose_card_ui,
            remark::remark_ui,
            rows::{fact_ui, faint_ui},
        },
        state::{Analysis, Document},
        style::{
            row::Row,
            widgets::{card_ui, excerpt_ui, note_ui, section_ui},
        },
    },
    base::words,
    engine::{
        infer::cost,
        ir::BodyKind,
        trace::{Phase, Tally, Weight},
    },
};

const ROWS_SHOWN: usize = 6;

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let function = if document.is_in_vectorized() { None } else { document.body() };
    if let Some(body) = function
        && document.cursor.graph.body(body).kind == BodyKind::Shown
    {
        functions::overview_ui(ui, document, body, outbox);
    } else if let Some(phase) = document.phase() {
        let is_at_end = document.next_phase().is_none() && document.is_at_phase();
        if is_at_end && !phase.pass.is_replay() {
            result_ui(ui, document, phase, outbox);
        } else {
            phase_ui(ui, document, phase, outbox);
        }
    } else {
        model_ui(ui, document, outbox);
        if let Some(body) = function {
            functions::overview_ui(ui, document, body, outbox);
        }
    }
    ui.add_space(12.0);
    faint_ui(ui, "Click a node to see what happened to it");
}

/// Before the first pass.
fn model_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let Analysis { model, run, .. } = &*document.analysis;
    let functions = words::count(model.library.function_count(), "function");
    heading_ui(ui, &document.analysis.name(), &format!("{}, {functions}", model.container));
    if !run.problems.is_empty() {
        section_ui(ui, "Why no pass runs");
    }
    excerpt_ui(ui, Id::new("why no pass runs"), run.problems.len(), ROWS_SHOWN, |ui, shown| {
        for problem in run.problems.iter().take(shown) {
            prose_card_ui(ui, &problem.message, &model.graph, outbox);
        }
    });
    halt_ui(ui, document, outbox);
    layout_faults_ui(ui, document, outbox);
    advice::matters_ui(ui, document, outbox);
    endpoints::offers_ui(ui, document, outbox);
    advice::plan_ui(ui, document, outbox);
    if model.capture().is_some() {
        // The user of a capture has come for what the run cost, and for the lines that caused it.
        misses_ui(ui, document, 0..run.trace.remarks.len(), outbox);
    } else {
        whole_graph_misses_ui(ui, document, outbox);
    }
    tally_ui(ui, document, "As read", run.trace.original);
    endpoints::ui(ui, document, outbox);
    variables_ui(ui, document);
}

fn variables_ui(ui: &mut Ui, document: &Document) {
    if let Some(fault) = &document.analysis.checkpoint_fault {
        section_ui(ui, "Variables");
        card_ui(ui, |ui| {
            ui.label(words::sentence(fault));
        });
    }
}

fn layout_faults_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let faults = &document.analysis.run.layout_faults;
    if !faults.is_empty() {
        section_ui(ui, "Broken layouts");
    }
    excerpt_ui(ui, Id::new("broken layouts"), faults.len(), 2, |ui, shown| {
        for fault in faults.iter().take(shown) {
            prose_card_ui(ui, &format!("{}.", fault.message), &document.cursor.graph, outbox);
        }
    });
}

fn phase_ui(ui: &mut Ui, document: &Document, phase: &Phase, outbox: &mut Outbox) {
    if phase.pass.is_replay() {
        heading_ui(ui, phase.info.title, &document.analysis.name());
        section_ui(ui, "What this is");
    } else {
        heading_ui(ui, phase.info.title, &format!("A phase of the {} pass", phase.pass.name));
        section_ui(ui, "What it does");
    }
    card_ui(ui, |ui| {
        ui.label(RichText::new(phase.info.purpose).line_height(Some(19.0)));
    });
    reasons_ui(ui, document, phase, outbox);
    functions::vectorized_ui(ui, document, outbox);
    tally_ui(ui, document, "After this phase", phase.tally);
    misses_ui(ui, document, phase.remarks.clone(), outbox);
}

/// The reason for the current rewrite, or else the phase's remarks on the whole graph.
fn reasons_ui(ui: &mut Ui, document: &Document, phase: &Phase, outbox: &mut Outbox) {
    let trace = document.trace();
    let is_replay = phase.pass.is_replay();
    let reasons = match document.rewrite() {
        Some(rewrite) => vec![trace.reason_for(rewrite)],
        None => trace.remarks_on_whole_graph(phase).unique_by(|remark| &remark.message).collect(),
    };
    // A replayed pass is another program's, and only its differences say what it does.
    let differences = if is_replay && document.rewrite().is_none() { phase.rewrites.clone() } else { 0..0 };
    if !reasons.is_empty() || !differences.is_empty() {
        section_ui(ui, if is_replay { "What differs" } else { "Why" });
    }
    for remark in reasons {
        remark_ui(ui, document, remark, outbox);
    }
    excerpt_ui(ui, Id::new(("differs", phase.first_step)), differences.len(), ROWS_SHOWN, |ui, shown| {
        for rewrite in differences.take(shown) {
            remark_ui(ui, document, trace.reason_for(rewrite), outbox);
        }
    });
}

/// After the last phase.
fn result_ui(ui: &mut Ui, document: &Document, last: &Phase, outbox: &mut Outbox) {
    let trace = document.trace();
    let summaries = trace.passes.iter().map(|record| format!("{}: {}", record.pass.title, record.summary)).join(", ");
    let is_complete = document.analysis.run.halt.is_none();
    heading_ui(ui, if is_complete { "Result" } else { "Stopped early" }, &summaries);
    halt_ui(ui, document, outbox);
    functions::vectorized_ui(ui, document, outbox);
    advice::matters_ui(ui, document, outbox);
    advice::plan_ui(ui, document, outbox);
    whole_graph_misses_ui(ui, document, outbox);
    tally_ui(ui, document, if is_complete { "After all passes" } else { "At the last good step" }, last.tally);
    misses_ui(ui, document, 0..trace.remarks.len(), outbox);
}

fn tally_ui(ui: &mut Ui, document: &Document, title: &str, tally: Tally) {
    section_ui(ui, title);
    let has_functions = document.analysis.model.library.function_count() > 0;
    fact_ui(ui, if has_functions { "Nodes outside functions" } else { "Nodes" }, words::grouped(tally.nodes));
    fact_ui(ui, "Transposes", words::grouped(tally.transposes));
    if tally.copying < tally.transposes {
        Row::new("Those that copy anything").indent(1).figure(words::grouped(tally.copying)).inert().show(ui);
    }
    if tally.copying > 0 && tally.transposed.exact {
        fact_ui(ui, "Bytes transposed per run", tally.transposed.to_string());
        note_ui(ui, cost::DISCLAIMER);
    }
}

fn halt_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    if let Some(halt) = &document.analysis.run.halt {
        section_ui(ui, "Why the walk ends early");
        prose_card_ui(ui, &words::sentence(&halt.to_string()), &document.cursor.graph, outbox);
    }
}

fn whole_graph_misses_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let trace = document.trace();
    for &remark in &document.analysis.whole_graph_misses {
        let Some(pass) = trace.pass_index_at(trace.step_of_remark(remark)) else { continue };
        let record = &trace.passes[pass];
        if trace.is_irrelevant(record) {
            continue;
        }
        let title = if !trace.rewrites_of(record).is_empty() {
            format!("What {} leaves alone", record.pass.name)
        } else if trace.passes.len() == 1 {
            "Why nothing changes".to_owned()
        } else {
            format!("Why {} changes nothing", record.pass.name)
        };
        section_ui(ui, &title);
        remark_ui(ui, document, &trace.remarks[remark], outbox);
    }
}

/// One example of each cause among these remarks. The left panel lists them all.
fn misses_ui(ui: &mut Ui, document: &Document, remarks: Range<usize>, outbox: &mut Outbox) {
    let analysis = &document.analysis;
    let trace = document.trace();
    // A large graph has too many remarks to go through in every frame.
    let key = (analysis.serial, remarks.clone());
    let groups = cached(ui, Id::new("notable remarks"), key, || notable_among(analysis, &remarks));
    for ((code, _), group) in analysis.notable.iter().zip(groups.iter()) {
        let Some(&first) = group.first() else { continue };
        if trace.remarks[first].is_on_whole_graph() {
            continue;
        }
        section_ui(ui, if code.weight == Weight::Warning { "Warning" } else { code.title });
        excerpt_ui(ui, Id::new((code.id, &remarks, analysis.serial)), group.len(), 1, |ui, shown| {
            for &remark in group.iter().take(shown) {
                remark_ui(ui, document, &trace.remarks[remark], outbox);
            }
        });
    }
}

/// For each group of [`Analysis::notable`], those of its remarks that lie in the range.
fn notable_among(analysis: &Analysis, remarks: &Range<usize>) -> Vec<Vec<usize>> {
    let in_range = |group: &[usize]| group.iter().copied().filter(|index| remarks.contains(index)).collect();
    analysis.notable.iter().map(|(_, group)| in_range(group)).collect()
}
