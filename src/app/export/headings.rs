//! The words above a picture.

use super::conclusion;
use crate::{
    app::{
        canvas::print::Heading,
        state::{Document, Showing},
        style::names::PROSE_NAME,
    },
    base::words,
    engine::trace::{Step, Tally},
};

pub fn of_step(document: &Document) -> Heading {
    let mut position = document.describe_position();
    if document.showing() == Showing::Before {
        position.push_str(" · before it");
    }
    let original = document.trace().original;
    let text = match explanation(document) {
        Some(explanation) => explanation.replace('`', ""),
        None => compare_tallies(original, original),
    };
    Heading { title: title(document, &position), text, conclusion: conclusion::lines(&document.analysis) }
}

/// The rewrite's reason, or else the lesson's caption, or else the phase's purpose.
fn explanation(document: &Document) -> Option<&str> {
    if let Some(rewrite) = document.rewrite() {
        return Some(&document.trace().reason_for(rewrite).message);
    }
    document.caption().or_else(|| Some(document.phase()?.info.purpose))
}

pub fn of_run(document: &Document) -> Heading {
    let trace = document.trace();
    let mut parts = Vec::new();
    for record in &trace.passes {
        if !trace.rewrites_of(record).is_empty() {
            parts.push(format!("{}: {}", record.pass.title, record.summary));
        }
    }
    parts.push(compare_tallies(trace.original, tally_at(document, document.step())));
    let position = if trace.passes.is_empty() { "Original" } else { "The whole run" };
    Heading {
        title: title(document, position),
        text: parts.join(" · "),
        conclusion: conclusion::lines(&document.analysis),
    }
}

fn title(document: &Document, position: &str) -> String {
    let title = format!("{} · {position}", document.analysis.heading());
    match document.body() {
        Some(body) => format!("{title} · in {}", document.function_title(body, PROSE_NAME)),
        None => title,
    }
}

/// The counts at the end of the phase that `step` is in.
pub fn tally_at(document: &Document, step: Step) -> Tally {
    let trace = document.trace();
    trace.phase_at(step).map_or(trace.original, |phase| phase.tally)
}

/// `12 → 20 nodes, 0 → 4 transposes`
pub fn compare_tallies(before: Tally, after: Tally) -> String {
    let nodes = compare_counts(before.nodes, after.nodes, "node");
    let transposes = compare_counts(before.transposes, after.transposes, "transpose");
    format!("{nodes}, {transposes}")
}

fn compare_counts(before: usize, after: usize, noun: &str) -> String {
    let count = words::count(after, noun);
    if before == after { count } else { format!("{} → {count}", words::grouped(before)) }
}
