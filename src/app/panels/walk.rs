//! The left panel: passes, their phases, their rewrites; then what the run cost and missed.

use egui::{Id, ScrollArea, Ui};
use itertools::Itertools;

use super::{chart, edits, outcome, plugins, recording, strategies};
use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Document, Selection, analysis},
        style::{
            names::{node_name, short_name},
            row::{Mark, Row},
            theme,
            widgets::{list_ui, section_ui},
        },
    },
    base::words,
    engine::{
        ir::{BodyKind, Graph, NodeId},
        passes::registry,
        trace::{Counts, Phase, Remark, Step, Subject, Weight},
    },
};

/// A longer list scrolls by itself.
const ROWS_SHOWN: usize = 7;

#[derive(Default)]
pub struct Walk {
    /// The step that the list of rewrites last scrolled to.
    followed: Option<(Step, bool)>,
    open_group: Option<&'static str>,
    lists_repeats: bool,
}

/// `conv → relu`
fn edge_name(graph: &Graph, producer: NodeId, consumer: NodeId) -> String {
    let split = |id: NodeId| graph[id].name.rsplit_once('/').unwrap_or(("", &graph[id].name));
    // The last part of a name often only repeats the op, and then the layer says more.
    let short = |id: NodeId, other: NodeId| match split(id) {
        (scope, last)
            if (last == graph[id].op.name() || last == split(other).1)
                && !scope.is_empty()
                && scope != split(other).0 =>
        {
            scope.rsplit('/').next().unwrap_or(scope)
        }
        (_, last) => last,
    };
    format!("{} → {}", short(producer, consumer), short(consumer, producer))
}

/// The edge, or the one node, that a remark is about.
fn headline(graph: &Graph, remark: &Remark) -> String {
    let Some(first) = remark.subject.node() else { return remark.code.title.to_owned() };
    match &remark.subject {
        Subject::Edge(edge) => edge_name(graph, edge.producer, edge.consumer),
        Subject::Group(nodes) => {
            format!("{} and {} more", node_name(graph, first, 14), words::grouped(nodes.len() - 1))
        }
        _ if graph.body_of(first).is_some_and(|body| graph.body(body).kind == BodyKind::Vectorized) => {
            short_name(&graph[first].name, "", 22)
        }
        _ => node_name(graph, first, 24),
    }
}

/// What a clustering pass writes into attributes counts for no change.
fn only_marks(phase: &Phase, counts: Counts) -> bool {
    counts == Counts::default() || phase.pass.makes_clusters() && counts.added + counts.removed == 0
}

impl Walk {
    pub fn ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            self.passes_ui(ui, document, outbox);
            edits::made_ui(ui, document, outbox);
            recording::ui(ui, document, outbox);
            plugins::unconfirmed_ui(ui, document, outbox);
            plugins::questions_ui(ui, document, outbox);
            outcome::ui(ui, document, outbox);
            strategies::ui(ui, document, outbox);
            problems_ui(ui, document, outbox);
            self.missed_ui(ui, document, outbox);
            chart::ui(ui, document, outbox);
            ui.add_space(theme::PADDING);
        });
    }

    fn passes_ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        let trace = document.trace();
        section_ui(ui, "Passes");
        let original = Row::new("Original").mark(Mark::Done).current(document.step() == Step::ORIGINAL);
        outbox.extend(original.show(ui).clicked().then_some(Command::FirstStep));
        if !document.analysis.run.problems.is_empty() {
            Row::new("No pass runs on a graph with problems").color(theme::faint()).inert().show(ui);
        }
        let config = &document.analysis.config;
        let planned = config.planned(&document.analysis.model);
        for pass in planned.iter().filter(|_| document.analysis.is_preview) {
            let row = Row::new(pass.title).bold(true).mark(Mark::Blank).figure("not run yet");
            outbox.extend(row.show(ui).clicked().then(|| Command::Configure(config.clone().into())));
        }
        let can_run = document.analysis.run.problems.is_empty() && !document.analysis.is_recorded();
        // The four are mostly wanted together, or not at all.
        let is_prepared = config.passes.iter().any(|pass| pass.prepares());
        let mut offers_preparing = can_run && !is_prepared;
        let off = config.passes_off().filter(|pass| can_run && (is_prepared || !pass.prepares()));
        let on = document.analysis.run.passes.iter().enumerate().map(|(index, &pass)| (pass, Some(index)));
        let current = trace
            .pass_index_at(document.step())
            .or_else(|| trace.pass_index_at(document.next_phase()?.first_step))
            .unwrap_or(0);
        for (pass, index) in
            on.merge_by(off.map(|pass| (pass, None)), |a, b| registry::rank(a.0) <= registry::rank(b.0))
        {
            if !pass.is_edit() && std::mem::take(&mut offers_preparing) {
                let row =
                    Row::new("Inline, freeze, fold, prune").mark(Mark::Folded).color(theme::muted()).figure("off");
                let is_clicked = row.show(ui).on_hover_text("Click to run these passes first").clicked();
                outbox.extend(is_clicked.then(|| Command::Configure(config.prepared().into())));
            }
            let is_open = index == Some(current);
            let row = Row::new(pass.title).bold(index.is_some()).mark(if is_open { Mark::Open } else { Mark::Folded });
            let Some(record) = index.map(|index| &trace.passes[index]) else {
                if row
                    .color(theme::muted())
                    .figure("off")
                    .show(ui)
                    .on_hover_text("Click to run this pass too")
                    .clicked()
                {
                    let mut config = config.clone();
                    config.toggle(pass);
                    outbox.push(Command::Configure(config.into()));
                }
                continue;
            };
            let is_clicked =
                row.figure(if trace.is_irrelevant(record) { "no change" } else { &record.summary }).show(ui).clicked();
            outbox.extend(is_clicked.then(|| Command::SeekPhase(trace.last_step_of(record))));
            let is_repeat = |phase: &usize| trace.phases[*phase].is_skipped() && document.phase_index() != Some(*phase);
            for phase in record.phases.clone().filter(|_| is_open) {
                if self.lists_repeats || !is_repeat(&phase) {
                    self.phase_ui(ui, document, phase, outbox);
                }
            }
            if let repeats @ 1.. = record.phases.clone().filter(is_repeat).count() {
                let text = format!("{} {repeats} without a change", if self.lists_repeats { "Hide" } else { "List" });
                self.lists_repeats ^=
                    Row::new(text).indent(1).mark(Mark::Blank).color(theme::link()).show(ui).clicked();
            }
            let has_failed = document.analysis.run.halt.is_some() && index == Some(trace.passes.len() - 1);
            for later in planned.iter().skip(trace.passes.len()).filter(|_| has_failed) {
                Row::new(later.title).mark(Mark::Blank).color(theme::faint()).figure("not run").inert().show(ui);
            }
        }
    }

    fn phase_ui(&mut self, ui: &mut Ui, document: &Document, index: usize, outbox: &mut Outbox) {
        let phase = &document.trace().phases[index];
        let (is_current, is_begun) = (document.phase_index() == Some(index), phase.first_step <= document.step());
        let is_open = is_current && !phase.rewrites.is_empty();
        let mark = if is_open {
            Mark::Open
        } else if is_begun {
            Mark::Done
        } else {
            Mark::Blank
        };
        let (row, counts) =
            (Row::new(phase.info.title).indent(1).mark(mark).bold(is_current), document.analysis.phase_counts[index]);
        let row = match phase.rewrites.len() {
            0 => row.figure(&phase.idle_note),
            count if only_marks(phase, counts) => row.figure(words::grouped(count)),
            _ => row.counts(counts),
        };
        let row = row
            .color(if is_begun { theme::text() } else { theme::faint() })
            .current(is_current && document.rewrite().is_none());
        outbox.extend(row.show(ui).clicked().then(|| Command::SeekPhase(phase.last_step())));
        if is_open {
            self.rewrites_ui(ui, document, phase, outbox);
        }
    }

    fn rewrites_ui(&mut self, ui: &mut Ui, document: &Document, phase: &Phase, outbox: &mut Outbox) {
        let trace = document.trace();
        let place = (document.step(), document.is_at_phase());
        let has_moved = self.followed.replace(place) != Some(place);
        let follow = has_moved.then(|| document.rewrite().map_or(0, |rewrite| rewrite - phase.rewrites.start));
        // A row that says "1 more" might as well be that one.
        let shown = if phase.rewrites.len() == ROWS_SHOWN + 1 { ROWS_SHOWN + 1 } else { ROWS_SHOWN };
        list_ui(ui, Id::new(phase.first_step), phase.rewrites.len(), shown, follow, |ui, row| {
            let (rewrite, step) = (phase.rewrites.start + row, Step(phase.first_step.0 + row));
            let (reason, counts) = (trace.reason_for(rewrite), Counts::of(trace.edits(rewrite..rewrite + 1)));
            let row = Row::new(headline(&document.cursor.graph, reason));
            let row = if only_marks(phase, counts) { row } else { row.counts(counts) }
                .indent(3)
                .color(if document.rewrite() == Some(rewrite) {
                    theme::text()
                } else if step <= document.step() {
                    theme::muted()
                } else {
                    theme::faint()
                })
                .current(document.rewrite() == Some(rewrite));
            outbox.extend(row.show(ui).clicked().then_some(Command::Visit(step)));
        });
        if phase.rewrites.len() > shown {
            let more = format!("{} more", words::grouped(phase.rewrites.len() - ROWS_SHOWN));
            Row::new(more)
                .indent(3)
                .color(theme::faint())
                .inert()
                .show(ui)
                .on_hover_text("Scroll the list, or step with Shift+→");
        }
    }

    fn missed_ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        let mut costs = document.analysis.notable_costs.iter();
        for groups in document.analysis.notable.chunk_by(|a, b| a.0.weight == b.0.weight) {
            let (title, color) = if groups[0].0.weight == Weight::Warning {
                ("Warnings", theme::changed())
            } else {
                ("Missed", theme::text())
            };
            section_ui(
                ui,
                &format!("{title} · {}", words::grouped(groups.iter().map(|(_, remarks)| remarks.len()).sum())),
            );
            for (code, remarks) in groups {
                let is_open = self.open_group == Some(code.id);
                let row = Row::new(code.short_title).color(color).mark(if is_open { Mark::Open } else { Mark::Folded });
                let cost = costs.next().filter(|cost| cost.exact && cost.bytes > 0).map(|cost| format!(" · {cost}"));
                if row.figure(words::grouped(remarks.len()) + &cost.unwrap_or_default()).show(ui).clicked() {
                    self.open_group = (!is_open).then_some(code.id);
                }
                if is_open {
                    list_ui(ui, Id::new(code.id), remarks.len(), ROWS_SHOWN, None, |ui, row| {
                        miss_ui(ui, document, remarks[row], outbox)
                    });
                }
            }
        }
    }
}

fn miss_ui(ui: &mut Ui, document: &Document, index: usize, outbox: &mut Outbox) {
    let (run, trace) = (&document.analysis.run, document.trace());
    let (graph, remark) = (&run.cursor.graph, &trace.remarks[index]);
    let size = analysis::cost(run, index).filter(|size| size.exact);
    if let Some(cut) = remark.cut() {
        let is_selected = matches!(document.selection, Some(Selection::Edge(link)) if link.cut() == cut);
        let row = Row::new(edge_name(graph, cut.producer, cut.consumer)).indent(1).color(theme::link());
        let row = row.figure(size.map(|size| size.to_string()).unwrap_or_default());
        return outbox.extend(row.current(is_selected).show(ui).clicked().then_some(Command::GoToCut(cut)));
    }
    // An inserted node's name says less than that of the node that forces it.
    let named = remark.nodes().into_iter().find(|&id| !run.is_inserted(id));
    let subject = remark.subject.node();
    let mut row = Row::new(named.map_or_else(|| "The whole graph".to_owned(), |id| node_name(graph, id, 28)));
    if let Some(size) = size {
        row = row.figure(size.to_string());
    }
    if row
        .indent(1)
        .color(theme::link())
        .current(subject.is_some() && subject == document.selected_node())
        .show(ui)
        .clicked()
    {
        let phase = trace.phase_at(trace.step_of_remark(index));
        outbox.extend(phase.map(|phase| Command::SeekPhase(phase.last_step())));
        outbox.push(subject.map_or(Command::Deselect, Command::GoTo));
    }
}

fn problems_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let analysis = &document.analysis;
    for (title, problems, color) in
        [("Problems", &analysis.run.problems, theme::removed()), ("Notes", &analysis.notes, theme::muted())]
    {
        if problems.is_empty() {
            continue;
        }
        section_ui(ui, &format!("{title} · {}", words::grouped(problems.len())));
        list_ui(ui, Id::new(title), problems.len(), ROWS_SHOWN, None, |ui, row| {
            let problem = &problems[row];
            let row = Row::new(problem.message.replace('`', ""))
                .color(color)
                .current(document.selected_node() == Some(problem.node));
            outbox.extend(row.show(ui).clicked().then_some(Command::GoTo(problem.node)));
        });
    }
}
