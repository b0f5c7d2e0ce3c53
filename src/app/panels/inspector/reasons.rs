//! The answers to "why?" and "why not?" for a node.

use egui::{Id, Ui};
use itertools::Itertools;

use crate::{
    app::{
        commands::Outbox,
        panels::{
            prose::{prose_card_ui, prose_in_ui},
            remark::remark_ui,
        },
        state::Document,
        style::{
            theme,
            widgets::{card_ui, excerpt_ui, section_ui},
        },
    },
    base::words,
    engine::{
        ir::{BodyKind, Graph, NodeId},
        trace::{Change, Domain, Event, Remark, Subject, Weight},
    },
};

const MISSES_SHOWN: usize = 4;

pub fn ui(ui: &mut Ui, document: &Document, id: NodeId, events: &[Event], outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    let is_in_unreached_function = graph.body_of(id).is_some_and(|body| graph.body(body).kind == BodyKind::Shown);
    if is_in_unreached_function && !document.analysis.is_recorded() {
        section_ui(ui, "Why not");
        card_ui(ui, |ui| {
            ui.label("No pass changes this function: no fetch reaches it by a call, a branch or a loop.");
        });
        return;
    }
    why_ui(ui, document, id, events, outbox);
    why_not_ui(ui, document, id, events, outbox);
}

/// The one rewrite that best explains the node at this step, or else the first that will change it.
fn why_ui(ui: &mut Ui, document: &Document, id: NodeId, events: &[Event], outbox: &mut Outbox) {
    let explains_node = |event: &&Event| {
        let is_mere_copy = is_copy_into_function(&document.cursor.graph, id, event) && events.len() > 1;
        !is_miss_or_warning(event.remark) && !is_mere_copy && !is_rewired_to_cluster(document, id, event)
    };
    let rewrites = || events.iter().filter(explains_node);
    let so_far = || rewrites().filter(|event| event.step <= document.step());
    let on_show = so_far().find(|event| event.step == document.step() && !document.is_at_phase());
    // A neighbour's conversion rewires this node too, and says less about it than the node's own rewrite.
    let latest = on_show.or_else(|| so_far().rfind(|event| is_own_rewrite(id, event))).or_else(|| so_far().next_back());

    if let Some(event) = latest {
        section_ui(ui, "Why");
        remark_ui(ui, document, event.remark, outbox);
    } else if let Some(event) = rewrites().find(|event| is_own_rewrite(id, event)) {
        section_ui(ui, "What will happen");
        remark_ui(ui, document, event.remark, outbox);
    }
}

fn is_miss_or_warning(remark: &Remark) -> bool {
    remark.is_missed() || remark.weight == Weight::Warning
}

/// Every node of a copied function was added with the copy, so that event says little about any one of them.
fn is_copy_into_function(graph: &Graph, id: NodeId, event: &Event) -> bool {
    let is_about_other_body =
        event.remark.subject.node().is_some_and(|subject| graph.body_of(subject) != graph.body_of(id));
    event.change() == Some(Change::Added) && is_about_other_body
}

/// Whether a clustering pass changed the node only because it is next to a cluster.
fn is_rewired_to_cluster(document: &Document, id: NodeId, event: &Event) -> bool {
    let makes_clusters = document.trace().phase_at(event.step).is_some_and(|phase| phase.pass.makes_clusters());
    makes_clusters && event.change() == Some(Change::Changed) && !event.remark.mentions(id)
}

/// Whether the rewrite adds the node, removes it, or has it as its subject.
fn is_own_rewrite(id: NodeId, event: &Event) -> bool {
    let is_subject = match &event.remark.subject {
        // Only the consumer's input changes, so the producer does not count.
        Subject::Edge(edge) => edge.consumer == id,
        subject => subject.nodes().contains(&id),
    };
    is_subject || matches!(event.change(), Some(Change::Added | Change::Removed))
}

fn why_not_ui(ui: &mut Ui, document: &Document, id: NodeId, events: &[Event], outbox: &mut Outbox) {
    let analysis = &document.analysis;
    let is_untouched =
        events.is_empty() && analysis.run.problems.is_empty() && document.enclosing_cluster(id).is_none();
    let misses = if is_untouched {
        section_ui(ui, "Why not");
        prose_card_ui(ui, &analysis.run.why_untouched(id, &analysis.callers), &document.cursor.graph, outbox);
        indirect_misses(document, id)
    } else {
        let mut own = events.iter().map(|event| event.remark).filter(|remark| is_miss_or_warning(remark)).collect_vec();
        own.sort_by_key(|remark| remark.weight);
        if !own.is_empty() {
            section_ui(ui, "Why not");
        }
        own
    };
    excerpt_ui(ui, Id::new(("why not", id)), misses.len(), MISSES_SHOWN, |ui, shown| {
        for remark in misses.iter().take(shown) {
            remark_ui(ui, document, remark, outbox);
        }
    });
}

/// For a node that no remark names: the misses on the call that keeps passes out of its function, and those on the
/// whole graph.
fn indirect_misses(document: &Document, id: NodeId) -> Vec<&Remark> {
    let analysis = &document.analysis;
    let trace = document.trace();
    let mut misses = Vec::new();
    if let Some(caller) = analysis.run.closed_by(id, &analysis.callers) {
        let remarks = document.history(caller).into_iter().map(|event| event.remark);
        misses.extend(remarks.filter(|remark| remark.is_missed()));
    }
    for &index in &analysis.whole_graph_misses {
        // What a pass for pipelines has missed says nothing about any one node.
        let phase = trace.phase_at(trace.step_of_remark(index));
        if phase.is_some_and(|phase| phase.pass.domain != Domain::Pipelines) {
            misses.push(&trace.remarks[index]);
        }
    }
    misses
}

/// Why the two layout strategies differ at the node's outputs, once the user has compared them.
pub fn strategy_differences_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let Some(comparison) = &document.strategy_comparison else { return };
    let graph = &document.cursor.graph;
    let body = graph.body_of(id);
    let function = body.map(|body| graph.body(body).name.as_str());
    for difference in &comparison.differences {
        if difference.node != graph[id].name || difference.function.as_deref() != function {
            continue;
        }
        let port = difference.port;
        let grappler = words::count(difference.grappler.transposes, "transpose");
        let optimal = words::count(difference.optimal.transposes, "transpose");
        section_ui(ui, "The strategies differ here");
        card_ui(ui, |ui| {
            ui.label(format!("Output {port} gets {grappler} from Grappler, and {optimal} from the optimal strategy."));
            if let Some(reason) = &difference.reason {
                prose_in_ui(ui, reason, theme::muted(), graph, body, outbox);
            }
        });
    }
}
