//! The tree of passes, their phases, and their rewrites.

use std::sync::LazyLock;

use egui::{Id, Ui};
use itertools::Itertools;

use super::headline::headline;
use crate::{
    app::{
        commands::{Command, Outbox},
        panels::{
            configure::run_with,
            rows::{WALK_ROWS, faint_ui, link_row},
        },
        state::{Analysis, Document},
        style::{
            row::{Mark, Row},
            theme,
            widgets::{list_ui, section_ui},
        },
    },
    base::words,
    engine::{
        driver::Config,
        passes::{pass::Pass, registry},
        trace::{Counts, PassRecord, Phase, Step},
    },
};

/// The names of the passes that [`Config::prepared`] adds, as the text of one row.
static PREPARATION_TITLE: LazyLock<String> = LazyLock::new(|| {
    let without_passes = Config { passes: Vec::new(), ..Config::default() };
    words::capitalized(&without_passes.prepared().passes.iter().map(|pass| pass.name).join(", "))
});

#[derive(Default)]
pub struct PassTree {
    /// The position that the list of rewrites last scrolled to.
    scrolled_to: Option<Position>,
    /// Whether the phases that stepping skips, since they change nothing, have rows too.
    lists_skipped_phases: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Position {
    step: Step,
    is_at_phase: bool,
}

struct ListedPass {
    pass: &'static Pass,
    /// The index of the pass's record in the trace. `None` for a pass that is off.
    record: Option<usize>,
}

impl PassTree {
    pub fn ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        let analysis = &document.analysis;
        section_ui(ui, "Passes");
        let original = Row::new("Original").mark(Mark::Done).current(document.step() == Step::ORIGINAL);
        if original.show(ui).clicked() {
            outbox.push(Command::FirstStep);
        }
        if !analysis.run.problems.is_empty() {
            faint_ui(ui, "No pass runs on a graph with problems");
        }
        if analysis.is_preview {
            pending_passes_ui(ui, analysis, outbox);
        }

        let open_pass = open_pass(document);
        let mut offers_preparation = can_run_passes(analysis) && !is_prepared(&analysis.config);
        for ListedPass { pass, record } in listed_passes(analysis) {
            // Only the user's edits come before the preparing passes.
            if offers_preparation && !pass.is_edit() {
                preparation_ui(ui, &analysis.config, outbox);
                offers_preparation = false;
            }
            let Some(index) = record else {
                off_pass_ui(ui, document, pass, outbox);
                continue;
            };
            let records = &document.trace().passes;
            self.pass_ui(ui, document, &records[index], index == open_pass, outbox);
            if analysis.run.halt.is_some() && index == records.len() - 1 {
                unreached_passes_ui(ui, analysis);
            }
        }
    }

    fn pass_ui(&mut self, ui: &mut Ui, document: &Document, record: &PassRecord, is_open: bool, outbox: &mut Outbox) {
        let trace = document.trace();
        let mark = if is_open { Mark::Open } else { Mark::Folded };
        let summary = if trace.is_irrelevant(record) { "no change" } else { &record.summary };
        if Row::new(record.pass.title).bold(true).mark(mark).figure(summary).show(ui).clicked() {
            outbox.push(Command::SeekPhase(trace.last_step_of(record)));
        }

        let is_skipped = |phase: usize| trace.phases[phase].is_skipped() && document.phase_index() != Some(phase);
        if is_open {
            for phase in record.phases.clone() {
                if !is_skipped(phase) || (self.lists_skipped_phases && !trace.phases[phase].is_bookkeeping) {
                    self.phase_ui(ui, document, phase, outbox);
                }
            }
        }
        let skipped =
            record.phases.clone().filter(|&phase| is_skipped(phase) && !trace.phases[phase].is_bookkeeping).count();
        if is_open && skipped > 0 {
            let verb = if self.lists_skipped_phases { "Hide" } else { "List" };
            let row = link_row(format!("{verb} {skipped} without a change")).indent(1).mark(Mark::Blank);
            if row.show(ui).clicked() {
                self.lists_skipped_phases = !self.lists_skipped_phases;
            }
        }
    }

    fn phase_ui(&mut self, ui: &mut Ui, document: &Document, index: usize, outbox: &mut Outbox) {
        let phase = &document.trace().phases[index];
        let is_current = document.phase_index() == Some(index);
        let is_begun = phase.first_step <= document.step();
        let is_open = is_current && !phase.rewrites.is_empty();
        let mark = if is_open {
            Mark::Open
        } else if is_begun {
            Mark::Done
        } else {
            Mark::Blank
        };
        let row = Row::new(phase.info.title)
            .indent(1)
            .mark(mark)
            .bold(is_current)
            .color(if is_begun { theme::text() } else { theme::faint() })
            .current(is_current && document.rewrite().is_none());
        let counts = document.analysis.phase_counts[index];
        let row = match phase.rewrites.len() {
            0 => row.figure(&phase.idle_note),
            rewrites if only_marks(phase, counts) => row.figure(words::grouped(rewrites)),
            _ => row.counts(counts),
        };
        if row.show(ui).clicked() {
            outbox.push(Command::SeekPhase(phase.last_step()));
        }
        if is_open {
            self.rewrites_ui(ui, document, phase, outbox);
        }
    }

    fn rewrites_ui(&mut self, ui: &mut Ui, document: &Document, phase: &Phase, outbox: &mut Outbox) {
        let scroll_to = self.row_to_scroll_to(document, phase);
        let count = phase.rewrites.len();
        // A row that says "1 more" might as well show that rewrite.
        let shown = if count == WALK_ROWS + 1 { count } else { WALK_ROWS };
        list_ui(ui, Id::new(phase.first_step), count, shown, scroll_to, |ui, index| {
            rewrite_ui(ui, document, phase, index, outbox);
        });
        if count > shown {
            let more = Row::new(format!("{} more", words::grouped(count - shown))).indent(3).color(theme::faint());
            more.inert().show(ui).on_hover_text("Scroll the list, or step with Shift+→");
        }
    }

    /// The list follows the current rewrite only when the user steps, so that it can be scrolled in between.
    fn row_to_scroll_to(&mut self, document: &Document, phase: &Phase) -> Option<usize> {
        let position = Position { step: document.step(), is_at_phase: document.is_at_phase() };
        if self.scrolled_to == Some(position) {
            return None;
        }
        self.scrolled_to = Some(position);
        Some(document.rewrite().map_or(0, |rewrite| rewrite - phase.rewrites.start))
    }
}

fn can_run_passes(analysis: &Analysis) -> bool {
    analysis.run.problems.is_empty() && !analysis.is_recorded()
}

fn is_prepared(config: &Config) -> bool {
    config.passes.iter().any(|pass| pass.prepares())
}

/// The passes that ran, and among them, in the usual order, the passes that the user can switch on.
fn listed_passes(analysis: &Analysis) -> impl Iterator<Item = ListedPass> {
    let can_run = can_run_passes(analysis);
    let is_prepared = is_prepared(&analysis.config);
    // The preparing passes are mostly wanted together, so they share one row while all of them are off.
    let has_own_row = move |pass: &&Pass| can_run && (is_prepared || !pass.prepares());
    let off = analysis.config.passes_off().filter(has_own_row).map(|pass| ListedPass { pass, record: None });
    let on = analysis.run.passes.iter().enumerate().map(|(index, &pass)| ListedPass { pass, record: Some(index) });
    on.merge_by(off, |on, off| registry::rank(on.pass) <= registry::rank(off.pass))
}

/// The index of the pass whose phases are listed: the current pass, or else the next.
fn open_pass(document: &Document) -> usize {
    let trace = document.trace();
    if let Some(current) = trace.pass_index_at(document.step()) {
        return current;
    }
    document.next_phase().and_then(|next| trace.pass_index_at(next.first_step)).unwrap_or(0)
}

/// While a large graph is on show before its passes have run.
fn pending_passes_ui(ui: &mut Ui, analysis: &Analysis, outbox: &mut Outbox) {
    for pass in analysis.config.planned(&analysis.model) {
        let row = Row::new(pass.title).bold(true).mark(Mark::Blank).figure("not run yet");
        if row.show(ui).clicked() {
            outbox.push(Command::Configure(analysis.config.clone().into()));
        }
    }
}

/// The passes that would have run after the pass that failed.
fn unreached_passes_ui(ui: &mut Ui, analysis: &Analysis) {
    for pass in analysis.config.planned(&analysis.model).iter().skip(analysis.run.trace.passes.len()) {
        Row::new(pass.title).mark(Mark::Blank).color(theme::faint()).figure("not run").inert().show(ui);
    }
}

fn off_row(title: &str) -> Row {
    Row::new(title).mark(Mark::Folded).color(theme::muted()).figure("off")
}

fn preparation_ui(ui: &mut Ui, config: &Config, outbox: &mut Outbox) {
    if off_row(&PREPARATION_TITLE).show(ui).on_hover_text("Click to run these passes first").clicked() {
        outbox.push(Command::Configure(config.prepared().into()));
    }
}

fn off_pass_ui(ui: &mut Ui, document: &Document, pass: &'static Pass, outbox: &mut Outbox) {
    if off_row(pass.title).show(ui).on_hover_text("Click to run this pass too").clicked() {
        outbox.push(run_with(document, |config| config.toggle(pass)));
    }
}

/// `index` counts from the phase's first rewrite.
fn rewrite_ui(ui: &mut Ui, document: &Document, phase: &Phase, index: usize, outbox: &mut Outbox) {
    let trace = document.trace();
    let rewrite = phase.rewrites.start + index;
    let step = Step(phase.first_step.0 + index);
    let is_current = document.rewrite() == Some(rewrite);
    let color = if is_current {
        theme::text()
    } else if step <= document.step() {
        theme::muted()
    } else {
        theme::faint()
    };
    let text = headline(&document.cursor.graph, trace.reason_for(rewrite));
    let mut row = Row::new(text).indent(3).color(color).current(is_current);
    let counts = Counts::of(trace.edits(rewrite..rewrite + 1));
    if !only_marks(phase, counts) {
        row = row.counts(counts);
    }
    if row.show(ui).clicked() {
        outbox.push(Command::Visit(step));
    }
}

/// Whether there is no change to count. What a clustering pass writes into attributes only marks the nodes.
fn only_marks(phase: &Phase, counts: Counts) -> bool {
    counts == Counts::default() || (phase.pass.makes_clusters() && counts.added + counts.removed == 0)
}

#[cfg(test)]
mod tests {
    use super::PREPARATION_TITLE;

    #[test]
    fn the_preparing_passes_share_a_row_that_names_them() {
        assert_eq!(*PREPARATION_TITLE, "Inline, freeze, fold, prune");
    }
}
