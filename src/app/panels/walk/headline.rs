//! What a row calls the subject of a remark.

use crate::{
    app::style::names::{node_name, short_name},
    base::words,
    engine::{
        ir::{BodyKind, Graph, NodeId},
        trace::{Edge, Remark, Subject},
    },
};

/// The edge or the nodes that a remark is about. A remark on the whole graph goes by its code's title.
pub fn headline(graph: &Graph, remark: &Remark) -> String {
    let Some(id) = remark.subject.node() else { return remark.code.title.to_owned() };
    let is_in_vectorized = graph.body_of(id).is_some_and(|body| graph.body(body).kind == BodyKind::Vectorized);
    match &remark.subject {
        Subject::Edge(edge) => edge_name(graph, *edge),
        Subject::Group(nodes) => format!("{} and {} more", node_name(graph, id, 14), words::grouped(nodes.len() - 1)),
        _ if is_in_vectorized => short_name(&graph[id].name, "", 22),
        _ => node_name(graph, id, 24),
    }
}

/// Such as `conv → relu`.
pub fn edge_name(graph: &Graph, Edge { producer, consumer }: Edge) -> String {
    format!("{} → {}", end_name(graph, producer, consumer), end_name(graph, consumer, producer))
}

/// The one part of a node's name that best tells it from the edge's other end.
fn end_name(graph: &Graph, id: NodeId, other: NodeId) -> &str {
    let (scope, last) = split_scope(&graph[id].name);
    let (other_scope, other_last) = split_scope(&graph[other].name);
    // The last part of a name often only repeats the op, and then the layer's name says more.
    let last_says_little = last == graph[id].op.name() || last == other_last;
    if last_says_little && !scope.is_empty() && scope != other_scope {
        let (_, layer) = split_scope(scope);
        return layer;
    }
    last
}

fn split_scope(name: &str) -> (&str, &str) {
    name.rsplit_once('/').unwrap_or(("", name))
}
