//! The user's place in a document, by name, as a workspace stores it.

use super::{
    camera::Camera,
    colouring::Colouring,
    document::{Document, Selection, Showing},
    link::Link,
};
use crate::{
    base::{
        typed::{ValueError, choose, name_of},
        words,
    },
    engine::{
        ir::{Graph, NameError, NodeId, Output, split_port},
        trace::{NamedStep, Step, StepError, StepKind},
    },
    formats::workspace::View,
    scene::{Filter, Reach},
};

/// A part of a view that does not fit the document.
#[derive(Debug, thiserror::Error)]
pub enum ViewError {
    #[error(transparent)]
    Step(#[from] StepError),
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error("there is no function `{name}` in this run{}", words::did_you_mean(closest.as_deref()))]
    NoFunction { name: String, closest: Option<String> },
    #[error("the filter `{filter}` needs a node as `focus`")]
    NoFocus { filter: String },
}

/// A [`Filter`] without its node.
#[derive(Clone, Copy, PartialEq)]
enum FilterKind {
    All,
    Changes,
    Focus(Reach),
}

const SHOWINGS: [(&str, Showing); 4] =
    [("before", Showing::Before), ("diff", Showing::Diff), ("after", Showing::After), ("text", Showing::Text)];
const COLOURINGS: [(&str, Colouring); 6] = [
    ("changes", Colouring::Changes),
    ("op_kind", Colouring::OpKind),
    ("layout", Colouring::Layout),
    ("device", Colouring::Device),
    ("cluster", Colouring::Cluster),
    ("time", Colouring::Time),
];
const FILTERS: [(&str, FilterKind); 5] = [
    ("all", FilterKind::All),
    ("changes", FilterKind::Changes),
    ("neighbours", FilterKind::Focus(Reach::Neighbours)),
    ("inputs", FilterKind::Focus(Reach::Inputs)),
    ("consumers", FilterKind::Focus(Reach::Consumers)),
];

pub fn of(document: &Document, camera: &Camera) -> View {
    let graph = &document.cursor.graph;
    let options = &document.options;
    let (step, rewrite) = step_by_name(document);
    let (filter, focus) = match options.filter {
        Filter::All => (FilterKind::All, None),
        Filter::Changes => (FilterKind::Changes, None),
        Filter::Focus(id, reach) => (FilterKind::Focus(reach), Some(graph.full_name(id))),
    };
    View {
        step: Some(step),
        rewrite,
        function: Some(document.body().map(|body| graph.body(body).name.to_string()).unwrap_or_default()),
        select: document.selection.map(|selection| graph.full_name(selection.node())),
        edge_from: document.selected_edge().map(|link| tensor_name(graph, link.from)),
        showing: Some(name_of(document.showing(), &SHOWINGS).to_owned()),
        filter: Some(name_of(filter, &FILTERS).to_owned()),
        focus,
        colouring: Some(name_of(options.colouring, &COLOURINGS).to_owned()),
        side_by_side: Some(options.side_by_side),
        camera: Some(camera.pose()),
        scopes_open: Some(options.folds.open_by_default),
        clusters_open: Some(options.folds.opens_nodes),
        revealed: options.folds.revealed().iter().map(|&id| graph.full_name(id)).collect(),
        scopes: options.folds.chosen.clone(),
    }
}

/// The phase's path, and the number of the rewrite in that phase. A pass that runs twice has each path twice, and then
/// only the rewrite's number in the whole run is unambiguous.
fn step_by_name(document: &Document) -> (String, Option<usize>) {
    let trace = document.trace();
    if let Some(phase) = document.phase()
        && trace.find_step(&phase.path()).is_ok_and(|named| named.step == phase.last_step())
    {
        return (phase.path(), document.rewrite().map(|rewrite| rewrite - phase.rewrites.start + 1));
    }
    (trace.applied_at(document.step()).to_string(), None)
}

fn tensor_name(graph: &Graph, tensor: Output) -> String {
    let node = graph.full_name(tensor.node);
    if tensor.is_control() { format!("^{node}") } else { format!("{node}:{}", tensor.port()) }
}

/// Restores all that still fits, and returns what does not.
pub fn restore(view: &View, document: &mut Document) -> Vec<ViewError> {
    let outcomes = [
        restore_step(view, document),
        restore_function(view, document),
        restore_selection(view, document),
        restore_filter(view, document),
        restore_showing(view, document),
        restore_colouring(view, document),
    ];
    if let Some(side_by_side) = view.side_by_side {
        document.options.side_by_side = side_by_side;
    }
    restore_folds(view, document);
    outcomes.into_iter().filter_map(Result::err).collect()
}

fn restore_step(view: &View, document: &mut Document) -> Result<(), ViewError> {
    let Some(typed) = &view.step else { return Ok(()) };
    let NamedStep { step, kind } = document.trace().find_step(typed)?;
    if let Some(number) = view.rewrite
        && let Some(phase) = document.trace().phase_at(step)
    {
        let rewrite = Step(phase.first_step.0.saturating_add(number.saturating_sub(1)));
        document.seek(rewrite.min(step));
    } else if kind == StepKind::Rewrite && step > Step::ORIGINAL {
        document.seek(step);
    } else {
        document.seek_phase(step);
    }
    document.follow_phase();
    Ok(())
}

/// An empty name stands for the main graph.
fn restore_function(view: &View, document: &mut Document) -> Result<(), ViewError> {
    let Some(name) = &view.function else { return Ok(()) };
    if name.is_empty() {
        document.enter(None);
        return Ok(());
    }
    let graph = &document.cursor.graph;
    let Some(body) = graph.body_named(name) else {
        let closest = words::closest(name, graph.bodies().map(|body| graph.body(body).name.as_str()));
        return Err(ViewError::NoFunction { name: name.clone(), closest: closest.map(str::to_owned) });
    };
    document.enter(Some(body));
    Ok(())
}

fn restore_selection(view: &View, document: &mut Document) -> Result<(), ViewError> {
    let selection = match named_selection(view, &document.cursor.graph)? {
        Some(selection) => Some(selection),
        None if view.step.is_none() => document.selection,
        // A view that the window has saved says what was selected, also if that was nothing.
        None if view.camera.is_some() => None,
        None => document.subject().map(Selection::Node),
    };
    if let Some(selection) = selection {
        document.enter(document.cursor.graph.body_of(selection.node()));
    }
    document.selection = selection;
    Ok(())
}

fn named_selection(view: &View, graph: &Graph) -> Result<Option<Selection>, NameError> {
    // A view of a function means the node in that function, also once the function has been inlined.
    let is_in_function = view.function.as_ref().is_some_and(|function| !function.is_empty());
    let find_node = |name: &str| match graph.named_in_full(name) {
        Some(id) if is_in_function => Ok(id),
        _ => node_named(graph, name),
    };
    let find_tensor = |name: &str| -> Result<Output, NameError> {
        if let Some(node) = name.strip_prefix('^') {
            return Ok(find_node(node)?.control());
        }
        let (node, port) = split_port(name);
        Ok(find_node(node)?.output(port as usize))
    };
    let node = view.select.as_deref().map(find_node).transpose()?;
    let edge_from = view.edge_from.as_deref().map(find_tensor).transpose()?;
    Ok(match (node, edge_from) {
        (Some(to), Some(from)) => Some(Selection::Edge(Link { from, to })),
        (Some(id), None) => Some(Selection::Node(id)),
        (None, _) => None,
    })
}

fn node_named(graph: &Graph, name: &str) -> Result<NodeId, NameError> {
    Ok(graph.resolve(name)?.node)
}

fn restore_filter(view: &View, document: &mut Document) -> Result<(), ViewError> {
    let Some(typed) = &view.filter else { return Ok(()) };
    document.options.filter = match choose(typed, &FILTERS)? {
        FilterKind::All => Filter::All,
        FilterKind::Changes => Filter::Changes,
        FilterKind::Focus(reach) => {
            let Some(name) = view.focus.as_ref().or(view.select.as_ref()) else {
                return Err(ViewError::NoFocus { filter: typed.clone() });
            };
            Filter::Focus(node_named(&document.cursor.graph, name)?, reach)
        }
    };
    Ok(())
}

fn restore_showing(view: &View, document: &mut Document) -> Result<(), ViewError> {
    if let Some(typed) = &view.showing {
        document.show(choose(typed, &SHOWINGS)?);
    }
    Ok(())
}

fn restore_colouring(view: &View, document: &mut Document) -> Result<(), ViewError> {
    if let Some(typed) = &view.colouring {
        document.options.colouring = choose(typed, &COLOURINGS)?;
    }
    Ok(())
}

fn restore_folds(view: &View, document: &mut Document) {
    let folds = &mut document.options.folds;
    folds.open_by_default = view.scopes_open.unwrap_or(folds.open_by_default);
    folds.opens_nodes = view.clusters_open.unwrap_or(folds.opens_nodes);
    folds.chosen.extend(view.scopes.clone());
    let revealed = view.revealed.iter().filter_map(|name| node_named(&document.cursor.graph, name).ok());
    folds.reveal(revealed.chain(folds.revealed().iter().copied()).collect());
}
