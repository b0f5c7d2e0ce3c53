//! The table of clusters.

use std::cmp::Reverse;

use egui::Ui;
use itertools::Itertools;

use super::table::{Column, Table};
use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Analysis, Document},
        style::names::node_name,
    },
    base::words,
};

const COLUMNS: [Column; 5] = [
    Column::link("Cluster", 1.0),
    Column::figure("Nodes", 48.0),
    Column::figure("Inputs", 42.0),
    Column::figure("Outputs", 50.0),
    Column::figure("Bytes crossing", 124.0),
];

#[derive(Default)]
pub struct ClusterTable {
    /// An index into [`COLUMNS`].
    sorted_by: usize,
}

impl ClusterTable {
    pub fn ui(&mut self, ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
        let analysis = &document.analysis;
        let clustering = analysis.run.clustering();
        let greatest_first = |&cluster: &usize| Reverse(sort_keys(analysis, cluster)[self.sorted_by]);
        let order = (0..clustering.all.len()).sorted_by_cached_key(greatest_first).collect_vec();
        let selected = document.selected_node().and_then(|id| clustering.replaced_by(id).or(clustering.holding(id)));
        let table = Table {
            columns: COLUMNS,
            rows: order.len(),
            current: order.iter().position(|&cluster| Some(cluster) == selected),
            sorted_by: Some(&mut self.sorted_by),
        };
        if let Some(row) = table.ui(ui, |row| cells(document, order[row])) {
            outbox.push(Command::GoTo(clustering.all[order[row]].function.node));
        }
    }
}

/// By column. All keys of the first column are equal, so the clusters stay in the pass's order.
fn sort_keys(analysis: &Analysis, cluster: usize) -> [u64; COLUMNS.len()] {
    let function = &analysis.run.clustering().all[cluster].function;
    [
        0,
        function.members.len() as u64,
        function.arguments.len() as u64,
        function.results.len() as u64,
        analysis.bytes_crossing[cluster].bytes,
    ]
}

fn cells(document: &Document, cluster: usize) -> [String; COLUMNS.len()] {
    let function = &document.analysis.run.clustering().all[cluster].function;
    [
        node_name(&document.cursor.graph, function.node, 56),
        words::grouped(function.members.len()),
        words::grouped(function.arguments.len()),
        words::grouped(function.results.len()),
        document.analysis.bytes_crossing[cluster].to_string(),
    ]
}
