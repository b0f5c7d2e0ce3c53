//! What a clustering pass covered, what it rejected, and what supporting each rejected op would gain.

use std::fmt;

use smol_str::SmolStr;

use super::Code;
use crate::{
    base::words,
    engine::{infer::Size, ir::NodeId},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub clusters: usize,
    /// How many members the clusters have.
    pub nodes: usize,
    /// What goes in and out through the clusters' ports in one run, not counting constants.
    pub crossing: Size,
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = words::count(self.nodes, "node");
        let clusters = words::count(self.clusters, "cluster");
        write!(f, "{nodes} in {clusters}, {} crossing per run", self.crossing)
    }
}

impl Coverage {
    /// `46 → 1 cluster, +52 nodes, 12 MiB → 96 KiB crossing`, without the parts that stay as they were.
    pub fn compared_with(self, before: Self) -> String {
        let mut changes = Vec::new();
        if self.clusters != before.clusters {
            changes.push(format!("{} → {}", words::grouped(before.clusters), words::count(self.clusters, "cluster")));
        }
        if self.nodes != before.nodes {
            let sign = if self.nodes < before.nodes { '−' } else { '+' };
            changes.push(format!("{sign}{}", words::count(self.nodes.abs_diff(before.nodes), "node")));
        }
        // Sizes are shown rounded, and two that read alike are no change.
        if self.crossing.to_string() != before.crossing.to_string() {
            changes.push(format!("{} → {} crossing", before.crossing, self.crossing));
        }
        if changes.is_empty() { "no gain".to_owned() } else { changes.join(", ") }
    }
}

/// The nodes of one op that were rejected for one reason.
#[derive(Clone, Debug)]
pub struct Rejection {
    pub op: SmolStr,
    pub code: &'static Code,
    /// Completes "…, because …".
    pub because: String,
    pub nodes: Vec<NodeId>,
}

/// A rejected op, and what supporting it would gain.
#[derive(Clone, Debug)]
pub struct Blocker {
    pub op: SmolStr,
    /// How many of its nodes would become candidates.
    pub rejected: usize,
    /// The outcome with the op supported in every form.
    pub coverage: Coverage,
}

#[derive(Clone, Debug)]
pub struct Findings {
    pub coverage: Coverage,
    /// The most frequent first.
    pub rejections: Vec<Rejection>,
    /// The greatest gain first.
    pub blockers: Vec<Blocker>,
    /// How many rarer ops were not tried.
    pub untried: usize,
}
