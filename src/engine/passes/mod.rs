//! The passes. Each changes the graph only through a [`Recorder`], and says why wherever it leaves a candidate alone.

pub mod claim;
pub mod cluster;
pub mod layout;
pub mod ngraph;
pub mod prepare;
mod refusal;
pub mod tensorrt;
pub mod vectorize;

use self::refusal::Refusal;
use super::{
    config::Config,
    graph::Node,
    model::Model,
    roles::Roles,
    trace::{Halt, Recorder},
};

/// In the order in which they run, unless the user gives another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    Inline,
    Freeze,
    Fold,
    Prune,
    Layout,
    Vectorize,
    Tensorrt,
    Ngraph,
}

/// What a pass is given beside the graph.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub pass: Pass,
    pub model: &'a Model,
    pub config: &'a Config,
    pub roles: &'a Roles,
}

impl Pass {
    pub const PREPARING: [Self; 4] = [Self::Inline, Self::Freeze, Self::Fold, Self::Prune];
    pub const ALL: [Self; 8] = [
        Self::Inline,
        Self::Freeze,
        Self::Fold,
        Self::Prune,
        Self::Layout,
        Self::Vectorize,
        Self::Tensorrt,
        Self::Ngraph,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Inline => "inline",
            Self::Freeze => "freeze",
            Self::Fold => "fold",
            Self::Prune => "prune",
            Self::Layout => "layout",
            Self::Vectorize => "vectorize",
            Self::Tensorrt => "tensorrt",
            Self::Ngraph => "ngraph",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Inline => "Inline functions",
            Self::Freeze => "Freeze variables",
            Self::Fold => "Fold constants",
            Self::Prune => "Prune",
            Self::Layout => "Layout",
            Self::Vectorize => "Map vectorization",
            Self::Tensorrt => "TensorRT segments",
            Self::Ngraph => "nGraph clusters",
        }
    }

    pub fn prepares(self) -> bool {
        Self::PREPARING.contains(&self)
    }

    pub fn makes_clusters(self) -> bool {
        matches!(self, Self::Tensorrt | Self::Ngraph)
    }

    /// What to say of a node that the pass neither changed nor spoke of, if it knows.
    pub(super) fn why_untouched(self, node: &Node) -> Option<String> {
        match self {
            Self::Layout => Some(layout::why_untouched(node)),
            Self::Vectorize => vectorize::why_untouched(node),
            _ => None,
        }
    }

    pub(crate) fn run(self, job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
        match self {
            Self::Inline => prepare::inline::run(job, recorder),
            Self::Freeze => prepare::freeze::run(job, recorder),
            Self::Fold => prepare::fold::run(job, recorder),
            Self::Prune => prepare::prune::run(job, recorder),
            Self::Layout => layout::run(job, recorder),
            Self::Vectorize => vectorize::run(job, recorder),
            Self::Tensorrt => tensorrt::run(job, recorder),
            Self::Ngraph => ngraph::run(job, recorder),
        }
    }
}
