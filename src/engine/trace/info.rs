//! What the trace knows of the passes and phases that it records. Views go by these facts, and never by a pass's name.

use std::fmt;

/// What kind of work a pass does. The stages run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Makes the user's own changes to nodes.
    Edit,
    /// Turns a model as TensorFlow saves it into one plain graph. The nodes that it adds count as the user's own.
    Prepare,
    Optimize,
    /// Groups nodes for a backend. No other pass looks inside a cluster.
    Cluster,
    /// Runs somebody else's optimizer.
    Plugin,
    /// Shows graphs that something else made.
    Replay,
}

/// The part of a model that a pass is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Any,
    /// Convolutions and their neighbours.
    Images,
    /// tf.data.
    Pipelines,
}

#[derive(Clone, Copy)]
pub struct PassInfo {
    /// As `--passes` and reports have it.
    pub name: &'static str,
    pub title: &'static str,
    pub stage: Stage,
    pub domain: Domain,
    /// Whether the pass plans for a GPU when the user names no target. Views then say so.
    pub assumes_gpu: bool,
    /// Whether most of its phases change nothing, so that stepping skips those.
    pub skips_idle_phases: bool,
}

impl PassInfo {
    pub const fn new(name: &'static str, title: &'static str, stage: Stage) -> Self {
        Self { name, title, stage, domain: Domain::Any, assumes_gpu: false, skips_idle_phases: false }
    }

    pub fn is_edit(&self) -> bool {
        self.stage == Stage::Edit
    }

    pub fn prepares(&self) -> bool {
        self.stage == Stage::Prepare
    }

    /// Whether the nodes that it adds are an optimizer's, and no part of the user's network.
    pub fn optimizes(&self) -> bool {
        matches!(self.stage, Stage::Optimize | Stage::Cluster | Stage::Plugin)
    }

    pub fn makes_clusters(&self) -> bool {
        self.stage == Stage::Cluster
    }

    pub fn is_plugin(&self) -> bool {
        self.stage == Stage::Plugin
    }

    pub fn is_replay(&self) -> bool {
        self.stage == Stage::Replay
    }
}

impl PartialEq for PassInfo {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for PassInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PhaseInfo {
    /// The second part of `layout/cancel-pairs`.
    pub name: &'static str,
    pub title: &'static str,
    /// For the label of a bar.
    pub short_title: &'static str,
    /// A sentence or two on what the phase does.
    pub purpose: &'static str,
}
