//! The table of clusters.

use std::cmp::Reverse;

use egui::Ui;
use itertools::Itertools;

use super::table::{Column, Table};
use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Analysis, Document},
        style::names::short_name,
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
        if let Some(row) = table.ui(ui, |row| cells(document, order[row]))
            && let Some(anchor) = clustering.all[order[row]].anchor()
        {
            // A cluster that stays marks has no node of its own to go to, so it shows only while its pass does.
            let (cluster, trace) = (&clustering.all[order[row]], document.trace());
            if let Some(pass) = cluster.pass
                && cluster.function.is_none()
                && trace.pass_index_at(document.step()) != Some(pass)
            {
                outbox.push(Command::SeekPhase(trace.last_step_of(&trace.passes[pass])));
            }
            outbox.push(Command::GoTo(anchor));
        }
    }
}

/// By column. All keys of the first column are equal, so the clusters stay in the pass's order.
fn sort_keys(analysis: &Analysis, index: usize) -> [u64; COLUMNS.len()] {
    let cluster = &analysis.run.clustering().all[index];
    [
        0,
        cluster.members.len() as u64,
        cluster.inputs.len() as u64,
        cluster.outputs.len() as u64,
        analysis.bytes_crossing[index].bytes,
    ]
}

fn cells(document: &Document, index: usize) -> [String; COLUMNS.len()] {
    let cluster = &document.analysis.run.clustering().all[index];
    let mut name = short_name(&cluster.name, "", 56);
    if let Some(caveat) = cluster.caveat {
        name += &format!(" · {}", caveat.id);
    }
    [
        name,
        words::grouped(cluster.members.len()),
        words::grouped(cluster.inputs.len()),
        words::grouped(cluster.outputs.len()),
        document.analysis.bytes_crossing[index].to_string(),
    ]
}
