//! The right panel: for the selected node, why, why not, what changed, its tensors and attributes, and its history.

use egui::{Id, Label, RichText, ScrollArea, Ui};
use itertools::Itertools;

use super::{
    cluster, edge, edits, functions, lesson, overview, prose::prose_ui, remark::remark_ui, strategies, values, what_if,
};
use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Document, Selection},
        style::{
            names::{neighbour_name, node_name},
            row::Row,
            theme,
            widgets::{card_ui, excerpt_ui, one_line, padded_ui, section_ui},
        },
    },
    engine::{
        ir::{BodyKind, NodeId, Output},
        trace,
        trace::{Change, Domain, Event, PassInfo, Remark, Step, Subject, Weight},
    },
};

/// Longer lists end in a count.
const SHOWN: usize = 40;

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    ScrollArea::vertical().id_salt(document.selection).auto_shrink(false).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        lesson::ui(ui, document, outbox);
        selection_ui(ui, document, outbox);
    });
}

pub(super) fn selection_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    match document.selection {
        Some(Selection::Node(id)) => node_ui(ui, document, id, outbox),
        Some(Selection::Edge(link)) => edge::ui(ui, document, link, outbox),
        None => overview::ui(ui, document, outbox),
    }
    ui.add_space(theme::PADDING);
}

pub(super) fn heading_ui(ui: &mut Ui, title: &str, subtitle: &str) {
    ui.add_space(theme::PADDING);
    padded_ui(ui, |ui| {
        ui.add(Label::new(RichText::new(title).heading()).truncate());
        ui.add_space(2.0);
        ui.add(Label::new(RichText::new(subtitle).color(theme::muted())).wrap().selectable(true));
    });
}

fn node_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let (graph, analysis) = (&document.cursor.graph, &document.analysis);
    let events = document.history(id);
    let is_to_come =
        events.iter().any(|event| event.change() == Some(Change::Added) && event.step > document.cursor.step());
    let state = match (graph.contains(id), analysis.run.roles.of(id)) {
        _ if graph.is_missing(id) => "Missing".to_owned(),
        (true, role) => role.map(|role| format!(" · {}", role.participle())).unwrap_or_default(),
        (false, _) if document.enclosing_cluster(id).is_some() => String::new(),
        (false, _) => if is_to_come { " · not inserted yet" } else { " · removed" }.to_owned(),
    };
    heading_ui(ui, &format!("{}{state}", graph[id].op), &graph[id].name);

    for (title, problems) in [("Problems", &analysis.run.problems), ("Notes", &analysis.notes)] {
        for (index, problem) in problems.iter().filter(|problem| problem.involves(id)).take(SHOWN).enumerate() {
            if index == 0 {
                section_ui(ui, title);
            }
            card_ui(ui, |ui| prose_ui(ui, &problem.message, theme::text(), graph, outbox));
        }
    }
    strategies::difference_ui(ui, document, id, outbox);
    reasons_ui(ui, document, id, &events, outbox);
    went_ui(ui, document, id, &events, outbox);
    values::ui(ui, document, id);
    functions::called_ui(ui, document, id, outbox);
    cluster::ui(ui, document, id, outbox);
    what_if::support_ui(ui, document, &[id], outbox);
    what_if::exclusion_ui(ui, document, id, outbox);
    edits::ui(ui, document, id, outbox);
    changes_ui(ui, document, id, &events);
    tensors_ui(ui, document, id, outbox);
    if !graph.is_missing(id) {
        attributes_ui(ui, document, id);
    }
    origin_ui(ui, document, id, outbox);
    history_ui(ui, document, id, &events, outbox);
}

fn reasons_ui(ui: &mut Ui, document: &Document, id: NodeId, events: &[Event], outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    if graph.body_of(id).is_some_and(|body| graph.body(body).kind == BodyKind::Shown)
        && !document.analysis.is_recorded()
    {
        section_ui(ui, "Why not");
        return card_ui(ui, |ui| {
            drop(ui.label("No pass changes this function: no fetch reaches it by a call, a branch or a loop."))
        });
    }
    let is_miss = |event: &&Event| event.remark.is_missed() || event.remark.code.weight == Weight::Warning;
    // That it was copied into the function is true of every node there.
    let is_copy = |event: &&Event| {
        let is_from_outside =
            event.remark.subject.node().is_some_and(|other| graph.body_of(other) != graph.body_of(id));
        event.change() == Some(Change::Added) && is_from_outside && events.len() > 1
    };
    let is_beside_cluster = |event: &&Event| {
        let makes_clusters = document.trace().phase_at(event.step).is_some_and(|phase| phase.pass.makes_clusters());
        makes_clusters && event.change() == Some(Change::Changed) && !event.remark.mentions(id)
    };
    let rewrites = || events.iter().filter(|event| !is_miss(event) && !is_copy(event) && !is_beside_cluster(event));
    let is_own = |event: &&Event| {
        is_subject(id, event.remark) || event.change() != Some(Change::Changed) && event.change().is_some()
    };
    let so_far = || rewrites().filter(|event| event.step <= document.step());
    // A neighbour's conversion rewires this node too, and says less about it than its own.
    let latest = so_far()
        .find(|event| event.step == document.step() && !document.is_at_phase())
        .or(so_far().rfind(is_own))
        .or(so_far().next_back());
    if let Some((title, event)) =
        latest.map(|event| ("Why", event)).or(rewrites().find(is_own).map(|event| ("What will happen", event)))
    {
        section_ui(ui, title);
        remark_ui(ui, document, event.remark, outbox);
    }

    let mut misses = events
        .iter()
        .filter(is_miss)
        .map(|event| event.remark)
        .sorted_by_key(|remark| remark.code.weight)
        .collect_vec();
    let is_untouched =
        events.is_empty() && document.analysis.run.problems.is_empty() && document.enclosing_cluster(id).is_none();
    if !misses.is_empty() || is_untouched {
        section_ui(ui, "Why not");
    }
    if is_untouched {
        card_ui(ui, |ui| {
            prose_ui(
                ui,
                &document.analysis.run.why_untouched(id, &document.analysis.callers),
                theme::text(),
                graph,
                outbox,
            )
        });
        if let Some(caller) = document.analysis.run.closed_by(id, &document.analysis.callers) {
            let events = document.history(caller).into_iter();
            misses.extend(events.map(|event| event.remark).filter(|remark| remark.is_missed()));
        }
        let trace = document.trace();
        for &index in &document.analysis.whole_graph_misses {
            // What a pass for pipelines has missed says nothing about any one node.
            let phase = trace.phase_at(trace.step_of_remark(index));
            if phase.is_some_and(|phase| phase.pass.domain != Domain::Pipelines) {
                misses.push(&trace.remarks[index]);
            }
        }
    }
    excerpt_ui(ui, Id::new(("why not", id)), misses.len(), 4, |ui, shown| {
        misses.iter().take(shown).for_each(|remark| remark_ui(ui, document, remark, outbox))
    });
}

fn went_ui(ui: &mut Ui, document: &Document, id: NodeId, events: &[Event], outbox: &mut Outbox) {
    let removes = |event: &&Event| event.edits.iter().any(|edit| matches!(edit, trace::Edit::Remove(_)));
    let removal = events
        .iter()
        .rfind(removes)
        .filter(|event| event.step <= document.step() && document.enclosing_cluster(id).is_none());
    let successors = removal.map(|event| trace::successors(document.trace(), id, event.step)).unwrap_or_default();
    if !successors.is_empty() {
        section_ui(ui, "Where it went: its readers now read");
    }
    for &other in successors.iter().take(SHOWN) {
        let graph = &document.cursor.graph;
        let row = Row::new(node_name(graph, other, 28)).color(theme::link()).figure(graph[other].op.name());
        outbox.extend(row.show(ui).clicked().then_some(Command::GoTo(other)));
    }
}

fn changes_ui(ui: &mut Ui, document: &Document, id: NodeId, events: &[Event]) {
    let in_phase = events.iter().filter(|event| event.step > document.phase_start() && event.step <= document.step());
    let described =
        in_phase.flat_map(|event| &event.edits).filter_map(|edit| trace::describe(edit, &document.cursor.graph));
    let mut net: Vec<(String, trace::Swap<Option<String>>)> = Vec::new();
    for (part, swap) in described.take(SHOWN) {
        match net.iter_mut().find(|(known, _)| *known == part) {
            Some((_, known)) => known.after = swap.after,
            None => net.push((part, swap)),
        }
    }
    if net.is_empty() {
        return;
    }
    section_ui(ui, "Changed in this phase");
    card_ui(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 3.0;
        for (part, swap) in net {
            for (sign, color, value) in [('−', theme::removed(), swap.before), ('+', theme::added(), swap.after)] {
                let Some(value) = value else { continue };
                let shown = if part.starts_with("input") {
                    neighbour_name(&value, &document.cursor.graph[id].name, 30)
                } else {
                    value.clone()
                };
                let line = one_line(
                    &format!("{sign} {part}  {shown}"),
                    theme::mono(theme::SMALL),
                    color,
                    ui.available_width(),
                );
                ui.label(ui.painter().layout_job(line)).on_hover_text(value);
            }
        }
    });
}

/// Each with the output that it reads. A member is also read from outside, through its cluster's node.
fn readers(document: &Document, id: NodeId) -> Vec<(Output, NodeId)> {
    let (graph, clustering) = (&document.cursor.graph, document.analysis.run.clustering());
    let readers_of = |id| graph.readers(id).iter().map(|&reader| (graph.source(reader), reader.node));
    let Some(cluster) = clustering.holding(id).filter(|_| document.enclosing_cluster(id).is_some()) else {
        return readers_of(id).collect();
    };
    let function = &clustering.all[cluster].function;
    let inside =
        function.members.iter().flat_map(|&member| graph[member].inputs().iter().map(move |&input| (input, member)));
    let outside =
        readers_of(function.node).filter_map(|(port, reader)| Some((function.results.get(port.port())?.0, reader)));
    inside.chain(outside).filter(|(output, _)| output.node == id).collect()
}

fn tensors_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let (graph, shapes) = (&document.cursor.graph, &document.cursor.shapes);
    let mut link_ui = |ui: &mut Ui, role: &'static str, argument: Option<&str>, other: NodeId, tensor: Output| {
        let small = graph[tensor.node].constant().filter(|constant| constant.shape.elements() <= Some(8));
        let figure = match small {
            _ if tensor.is_control() => "control".to_owned(),
            Some(constant) => constant.to_string(),
            None => format!("{} {}", shapes[tensor].dtype, shapes[tensor].shape),
        };
        // A weight's own name is rarely more than `ReadVariableOp`.
        let name = argument
            .filter(|_| graph.constant_behind(other).is_some())
            .map_or_else(|| neighbour_name(&graph[other].name, &graph[id].name, 22), str::to_owned);
        let row = Row::new(name).lead(role).color(theme::link()).figure(figure);
        outbox.extend(row.show(ui).on_hover_text(graph[other].name.as_str()).clicked().then_some(Command::GoTo(other)));
    };

    section_ui(ui, "Tensors");
    let (inputs, readers) = (graph[id].inputs(), readers(document, id));
    let arguments = graph[id]
        .op
        .signature()
        .map(|op| &op.input_arg)
        .filter(|arguments| arguments.len() == graph[id].data_inputs().len());
    excerpt_ui(ui, Id::new(("in", id)), inputs.len(), SHOWN, |ui, shown| {
        for (index, &input) in inputs.iter().enumerate().take(shown) {
            let argument = arguments.and_then(|arguments| Some(arguments.get(index)?.name.as_str()));
            link_ui(ui, "in", argument, input.node, input);
        }
    });
    excerpt_ui(ui, Id::new(("out", id)), readers.len(), SHOWN, |ui, shown| {
        readers.iter().k_smallest(shown).for_each(|&(output, reader)| link_ui(ui, "out", None, reader, output))
    });
    if readers.iter().all(|(output, _)| output.is_control()) {
        for tensor in shapes.outputs(id).iter().take(SHOWN) {
            Row::new("unread")
                .lead("out")
                .color(theme::faint())
                .figure(format!("{} {}", tensor.dtype, tensor.shape))
                .inert()
                .show(ui);
        }
    }
}

fn attributes_ui(ui: &mut Ui, document: &Document, id: NodeId) {
    let (node, config) = (&document.cursor.graph[id], &document.analysis.config);
    section_ui(ui, "Attributes");
    for (key, value) in node.own_attrs().into_iter().take(SHOWN) {
        Row::new(key).figure(value.to_string()).inert().show(ui);
    }
    let device = match node.device.as_str() {
        "" if config.place && !document.analysis.is_recorded() => {
            format!("none: counts as {}", config.target().device_type())
        }
        "" => "none".to_owned(),
        device => device.to_owned(),
    };
    Row::new("device").figure(device).inert().show(ui);
}

/// Of an edge, only the consumer counts: it is the one whose input changes.
fn is_subject(id: NodeId, remark: &Remark) -> bool {
    match &remark.subject {
        Subject::Edge(edge) => edge.consumer == id,
        subject => subject.nodes().any(|node| node == id),
    }
}

/// A word or two for a line of a node's history.
fn what_happened(id: NodeId, event: &Event, pass: &PassInfo) -> &'static str {
    let remark = event.remark;
    let only_rewires =
        !event.edits.is_empty() && event.edits.iter().all(|edit| matches!(edit, trace::Edit::Rewire(..)));
    match event.change() {
        Some(Change::Added) => "inserted",
        Some(Change::Removed) if pass.makes_clusters() => remark.code.id,
        Some(Change::Removed) => "removed",
        _ if remark.code.weight == Weight::Warning => "warning",
        _ if only_rewires => "input rewired",
        _ if pass.is_replay() => "changed",
        None if !remark.subject.nodes().any(|node| node == id) => "evidence",
        _ => remark.code.id,
    }
}

/// For a node that a pass has made: the nodes of the file that it comes from.
fn origin_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let (graph, trace) = (&document.cursor.graph, document.trace());
    // A cluster's members have a section of their own.
    if trace.made_by(id).is_none() || document.analysis.run.clustering().stood_for_by(id).is_some() {
        return;
    }
    let inputs = trace.origin(id).inputs;
    if !inputs.is_empty() {
        section_ui(ui, "Comes from");
    }
    excerpt_ui(ui, Id::new(("origin", id)), inputs.len(), 4, |ui, shown| {
        for &input in inputs.iter().take(shown) {
            let row = Row::new(node_name(graph, input, 28)).color(theme::link()).figure(graph[input].op.name());
            if row.show(ui).clicked() {
                outbox.push(Command::GoTo(input));
            }
        }
    });
}

fn history_ui(ui: &mut Ui, document: &Document, id: NodeId, events: &[Event], outbox: &mut Outbox) {
    if events.is_empty() && !document.analysis.run.is_from_file(id) {
        return;
    }
    let trace = document.trace();
    let current = events.iter().rposition(|event| event.step <= document.step());
    section_ui(ui, "History");
    if document.analysis.run.is_from_file(id) {
        let row = Row::new("Original").color(theme::link()).figure("in the file").current(current.is_none());
        outbox.extend(row.show(ui).clicked().then_some(Command::Seek(Step::ORIGINAL)));
    }
    excerpt_ui(ui, Id::new(("history", id)), events.len(), SHOWN, |ui, shown| {
        for (index, event) in events.iter().enumerate().take(shown) {
            let Some(phase) = trace.phase_at(event.step) else { continue };
            let what = what_happened(id, event, phase.pass);
            let row = Row::new(phase.info.title).color(theme::link()).figure(what).current(current == Some(index));
            if row.show(ui).on_hover_text(event.remark.message.replace('`', "")).clicked() {
                outbox.extend([Command::Seek(event.step), Command::GoTo(id)]);
            }
        }
    });
}
