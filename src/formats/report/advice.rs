//! The report's keys `advice` and `places`.

use serde::Serialize;

use crate::engine::{
    driver::advice::{Entry, Figures, Place},
    ir::Graph,
};

#[derive(Serialize)]
pub struct AdviceEntry<'a> {
    kind: &'static str,
    nodes: &'a [String],
    message: &'a str,
    options: Option<&'a [String]>,
    builds_on: usize,
    before: FiguresEntry,
    after: FiguresEntry,
}

impl<'a> From<&'a Entry> for AdviceEntry<'a> {
    fn from(entry: &'a Entry) -> Self {
        Self {
            kind: entry.kind.name(),
            nodes: &entry.nodes,
            message: &entry.message,
            options: entry.options.as_deref(),
            builds_on: entry.builds_on,
            before: entry.before.into(),
            after: entry.after.into(),
        }
    }
}

#[derive(Serialize)]
pub struct FiguresEntry {
    clusters: usize,
    transposed_bytes: u64,
    crossing_bytes: u64,
    ops_outside: usize,
    recompiling_clusters: usize,
    steps_per_element: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_us: Option<f64>,
}

impl From<Figures> for FiguresEntry {
    fn from(figures: Figures) -> Self {
        Self {
            clusters: figures.clusters,
            transposed_bytes: figures.transposed.bytes,
            crossing_bytes: figures.crossing.bytes,
            ops_outside: figures.loose_ops,
            recompiling_clusters: figures.recompiling,
            steps_per_element: figures.per_element,
            time_us: figures.micros,
        }
    }
}

#[derive(Serialize)]
pub struct PlaceEntry<'a> {
    kind: &'static str,
    layer: &'a str,
    nodes: Vec<String>,
    bytes: u64,
    per_example: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_us: Option<f64>,
}

impl<'a> PlaceEntry<'a> {
    pub fn new(graph: &Graph, place: &'a Place) -> Self {
        Self {
            kind: place.loss.name(),
            layer: &place.layer,
            nodes: place.nodes.iter().map(|&id| graph.full_name(id)).collect(),
            bytes: place.bytes.size.bytes,
            per_example: place.bytes.is_per_example,
            time_us: place.micros,
        }
    }
}
