//! The nodes, scopes and clusters that take the most time, or whose time differs most between two profiles.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Times;
use crate::{
    base::words,
    engine::{
        driver::Run,
        ir::{NodeId, runtime_names},
    },
};

/// What is ranked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Part {
    #[default]
    Nodes,
    Scopes,
    Clusters,
    Unplaced,
}

impl Part {
    pub const ALL: [Self; 4] = [Self::Nodes, Self::Scopes, Self::Clusters, Self::Unplaced];

    pub fn title(self) -> &'static str {
        match self {
            Self::Nodes => "Nodes",
            Self::Scopes => "Scopes",
            Self::Clusters => "Clusters",
            Self::Unplaced => "Unplaced",
        }
    }
}

#[derive(Debug)]
pub struct Ranked {
    pub name: String,
    /// Where a link leads. For a scope, that is its slowest node.
    pub node: Option<NodeId>,
    /// In the first profile, and in the second.
    pub micros: [f64; 2],
}

impl Ranked {
    /// `1.2 ms · 34%`, or with two profiles `1.2 ms → 800 µs`
    pub fn figure(&self, profiles: &[Times]) -> String {
        match profiles {
            [only] => only.describe(self.micros[0]),
            _ => self.micros.map(words::duration).join(" → "),
        }
    }
}

#[derive(Debug, Default)]
pub struct Ranking([Vec<Ranked>; Part::ALL.len()]);

impl Ranking {
    /// `profiles` has two at most.
    pub fn new(run: &Run, profiles: &[Times]) -> Self {
        Self(Part::ALL.map(|part| {
            let mut rows = BTreeMap::<String, Ranked>::new();
            for (index, times) in profiles.iter().enumerate().take(2) {
                for (name, node, micros) in entries(run, times, part) {
                    rows.entry(name.clone()).or_insert(Ranked { name, node, micros: [0.0; 2] }).micros[index] += micros;
                }
            }
            // With one profile the second time is 0, so the difference is the time itself.
            let difference = |row: &Ranked| (row.micros[0] - row.micros[1]).abs();
            rows.into_values().sorted_by(|a, b| difference(b).total_cmp(&difference(a))).collect()
        }))
    }

    pub fn of(&self, part: Part) -> &[Ranked] {
        &self.0[part as usize]
    }
}

/// Entries of the same name add up.
fn entries(run: &Run, times: &Times, part: Part) -> Vec<(String, Option<NodeId>, f64)> {
    let graph = &run.cursor.graph;
    let mut entries = Vec::new();
    match part {
        Part::Nodes => {
            for &(id, micros) in &times.placed {
                entries.push((graph.full_name(id), Some(id), micros));
            }
        }
        Part::Scopes => {
            for &(id, micros) in &times.placed {
                let own = runtime_names::splits(&graph[id].name).filter(|split| split.is_likely()).last();
                let scope = runtime_names::parent_scope(own.map_or("", |split| split.name));
                if !scope.is_empty() {
                    entries.push((scope.to_owned(), Some(id), micros));
                }
            }
        }
        Part::Clusters => {
            for cluster in &run.clustering().all {
                if let Some(micros) = times.of_cluster(cluster) {
                    entries.push((cluster.name.to_string(), cluster.anchor(), micros));
                }
            }
        }
        Part::Unplaced => {
            for timed in &times.unplaced {
                entries.push((timed.name.clone(), None, timed.micros));
            }
        }
    }
    entries
}
