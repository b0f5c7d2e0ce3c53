//! The user's place in a document, by name, as a workspace stores it.

use super::{
    camera::Camera,
    colouring::Colouring,
    document::{Document, Link, Selection, Showing},
};
use crate::{
    base::{
        typed::{choose, name_of},
        words,
    },
    engine::{
        ir::{BodyId, Graph, NodeId, Output, split_port},
        trace::{NamedStep, Step, StepKind},
    },
    formats::workspace::View,
    scene::{Filter, Reach},
};

const SHOWINGS: [(&str, Showing); 4] =
    [("before", Showing::Before), ("diff", Showing::Diff), ("after", Showing::After), ("text", Showing::Text)];
const COLOURINGS: [(&str, Colouring); 5] = [
    ("changes", Colouring::Changes),
    ("op_kind", Colouring::OpKind),
    ("layout", Colouring::Layout),
    ("device", Colouring::Device),
    ("cluster", Colouring::Cluster),
];
/// Whether only changes are shown, and else how far a focus reaches.
const FILTERS: [(&str, (bool, Option<Reach>)); 5] = [
    ("all", (false, None)),
    ("changes", (true, None)),
    ("neighbours", (false, Some(Reach::Neighbours))),
    ("inputs", (false, Some(Reach::Inputs))),
    ("consumers", (false, Some(Reach::Consumers))),
];

pub fn of(document: &Document, camera: &Camera) -> View {
    let (graph, trace, folds) = (&document.cursor.graph, document.trace(), &document.folds);
    // A pass that runs twice has each path twice, and then only a rewrite's number is plain.
    let named = document
        .phase()
        .filter(|phase| trace.find_step(&phase.path()).is_ok_and(|named| named.step == phase.last_step()));
    let focus = if let Filter::Focus(id, reach) = document.filter { Some((id, reach)) } else { None };
    let edge = if let Some(Selection::Edge(link)) = document.selection { Some(link.from) } else { None };
    let tensor = |from: Output| match from.is_control() {
        true => format!("^{}", graph.full_name(from.node)),
        false => format!("{}:{}", graph.full_name(from.node), from.port()),
    };
    View {
        step: Some(named.map_or_else(|| trace.applied_at(document.step()).to_string(), |phase| phase.path())),
        rewrite: named.zip(document.rewrite()).map(|(phase, rewrite)| rewrite - phase.rewrites.start + 1),
        function: Some(document.body().map(|body| graph.body(body).name.to_string()).unwrap_or_default()),
        select: document.selection.map(|selection| graph.full_name(selection.node())),
        edge_from: edge.map(tensor),
        showing: Some(name_of(document.showing(), &SHOWINGS).to_owned()),
        filter: Some(name_of((document.filter == Filter::Changes, focus.map(|(_, reach)| reach)), &FILTERS).to_owned()),
        focus: focus.map(|(id, _)| graph.full_name(id)),
        colouring: Some(name_of(document.colouring, &COLOURINGS).to_owned()),
        side_by_side: Some(document.side_by_side),
        camera: Some(camera.pose()),
        scopes_open: Some(folds.open_by_default),
        clusters_open: Some(folds.opens_nodes),
        revealed: folds.revealed().iter().map(|&id| graph.full_name(id)).collect(),
        scopes: folds.chosen.clone(),
    }
}

fn node_named(graph: &Graph, name: &str) -> Result<NodeId, String> {
    Ok(graph.resolve(name)?.node)
}

fn tensor_named(name: &str, node_named: impl Fn(&str) -> Result<NodeId, String>) -> Result<Output, String> {
    match (name.strip_prefix('^'), split_port(name)) {
        (Some(node), _) => Ok(node_named(node)?.control()),
        (None, (node, port)) => Ok(node_named(node)?.output(port as usize)),
    }
}

/// No name at all is the graph proper.
fn body_named(graph: &Graph, name: &str) -> Result<Option<BodyId>, String> {
    let hint = || words::did_you_mean(words::closest(name, graph.bodies().map(|body| graph.body(body).name.as_str())));
    let body = || graph.body_named(name).ok_or_else(|| format!("there is no function `{name}` in this run{}", hint()));
    (!name.is_empty()).then(body).transpose()
}

fn seek(view: &View, document: &mut Document) -> Result<(), String> {
    let Some(typed) = &view.step else { return Ok(()) };
    let NamedStep { step, kind } = document.trace().find_step(typed)?;
    match view.rewrite.zip(document.trace().phase_at(step)) {
        Some((number, phase)) => {
            document.seek(Step(phase.first_step.0.saturating_add(number.saturating_sub(1))).min(step))
        }
        None if kind == StepKind::Rewrite && step > Step::ORIGINAL => document.seek(step),
        None => document.seek_phase(step),
    }
    document.follow_phase();
    Ok(())
}

fn select(view: &View, document: &mut Document) -> Result<(), String> {
    let graph = &document.cursor.graph;
    // A view of a function means the node in there, also once that has been inlined.
    let is_in_function = view.function.as_ref().is_some_and(|function| !function.is_empty());
    let selected = |name: &str| match graph.named_in_full(name) {
        Some(id) if is_in_function => Ok(id),
        _ => node_named(graph, name),
    };
    let chosen = view.select.as_deref().map(selected).transpose()?;
    let from = view.edge_from.as_ref().map(|name| tensor_named(name, selected)).transpose()?;
    let selection = chosen.map(|to| from.map_or(Selection::Node(to), |from| Selection::Edge(Link { from, to })));
    // A stored view says what was selected, also if that was nothing.
    let subject = document.subject().filter(|_| view.camera.is_none()).map(Selection::Node);
    let selection = selection.or(if view.step.is_some() { subject } else { document.selection });
    if let Some(home) = selection.map(|selection| graph.body_of(selection.node())) {
        document.enter(home);
    }
    document.selection = selection;
    Ok(())
}

fn filter(view: &View, document: &mut Document) -> Result<(), String> {
    let Some(typed) = &view.filter else { return Ok(()) };
    document.filter = match (choose(typed, &FILTERS)?, view.focus.as_ref().or(view.select.as_ref())) {
        ((true, _), _) => Filter::Changes,
        ((_, None), _) => Filter::All,
        ((_, Some(reach)), Some(name)) => Filter::Focus(node_named(&document.cursor.graph, name)?, reach),
        (_, None) => return Err(format!("the filter `{typed}` needs a node as `focus`")),
    };
    Ok(())
}

/// Restores all that still fits, and returns what does not.
pub fn restore(view: &View, document: &mut Document) -> Vec<String> {
    let mut outcomes = vec![seek(view, document)];
    outcomes.extend(
        view.function.as_ref().map(|name| body_named(&document.cursor.graph, name).map(|body| document.enter(body))),
    );
    outcomes.extend([select(view, document), filter(view, document)]);
    outcomes.extend(
        view.showing
            .as_ref()
            .map(|typed| choose(typed, &SHOWINGS).map(|showing| document.show(showing)).map_err(String::from)),
    );
    outcomes.extend(
        view.colouring
            .as_ref()
            .map(|typed| choose(typed, &COLOURINGS).map(|own| document.colouring = own).map_err(String::from)),
    );
    document.side_by_side = view.side_by_side.unwrap_or(document.side_by_side);

    let folds = &mut document.folds;
    folds.open_by_default = view.scopes_open.unwrap_or(folds.open_by_default);
    folds.opens_nodes = view.clusters_open.unwrap_or(folds.opens_nodes);
    folds.chosen.extend(view.scopes.clone());
    let revealed = view.revealed.iter().filter_map(|name| node_named(&document.cursor.graph, name).ok());
    folds.reveal(revealed.chain(folds.revealed().iter().copied()).collect());
    outcomes.into_iter().filter_map(Result::err).collect()
}
