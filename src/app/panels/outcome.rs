//! What a run comes to, beside what the run before it came to.

use egui::Ui;

use crate::{
    app::{
        analysis::Analysis,
        command::Command,
        document::Document,
        theme,
        widgets::{Outbox, Row, note_ui, section_ui},
    },
    base::words,
    engine::{driver::Config, infer::cost, trace::Weight},
};

const BYTES: &str = "Transposed";

pub struct Outcome {
    config: Config,
    /// `None` for what does not apply to a run.
    figures: [(&'static str, Option<String>); 6],
}

impl Outcome {
    pub fn of(analysis: &Analysis) -> Self {
        let trace = &analysis.run.trace;
        let tally = trace.phases.last().map_or(trace.original, |phase| phase.tally);
        let coverage = trace.passes.iter().rev().find_map(|record| Some(record.findings.as_ref()?.coverage));
        let missed = analysis.notable.iter().filter(|(code, _)| code.weight != Weight::Warning);
        let figures = [
            ("Nodes", Some(words::grouped(tally.nodes))),
            ("Transposes", Some(words::grouped(tally.transposes))),
            (BYTES, tally.transposed.exact.then(|| tally.transposed.to_string())),
            ("Clusters", coverage.map(|coverage| words::grouped(coverage.clusters))),
            ("In clusters", coverage.map(|coverage| words::grouped(coverage.nodes))),
            ("Missed", Some(words::grouped(missed.map(|(_, remarks)| remarks.len()).sum()))),
        ];
        Self { config: analysis.config.clone(), figures }
    }

    fn has_bytes(&self) -> bool {
        self.figures.iter().any(|(name, figure)| *name == BYTES && figure.is_some())
    }
}

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    // The figures of half a run would read as gains.
    let Some(earlier) = document.earlier.as_ref().filter(|_| document.analysis.run.halt.is_none()) else { return };
    section_ui(ui, "The last run → this one");
    let now = Outcome::of(&document.analysis);
    for ((name, was), (_, is)) in
        earlier.figures.iter().zip(&now.figures).filter(|(was, is)| was.1.is_some() || is.1.is_some())
    {
        let [before, after] =
            [was, is].map(|figure| figure.as_deref().unwrap_or(if *name == BYTES { "unknown" } else { "–" }));
        let row = Row::new(*name).color(if was == is { theme::muted() } else { theme::text() }).bold(was != is);
        row.figure(if was == is { after.to_owned() } else { format!("{before} → {after}") }).inert().show(ui);
    }
    if now.has_bytes() || earlier.has_bytes() {
        note_ui(ui, cost::DISCLAIMER);
    }
    if earlier.config != now.config {
        let is_clicked = Row::new("Go back to its settings").color(theme::link()).show(ui).clicked();
        outbox.extend(is_clicked.then(|| Command::Configure(earlier.config.clone().into())));
    }
}
