//! The passes. Each changes the graph only through a [`Recorder`], and says why wherever it leaves a candidate alone.

pub mod cluster;
pub mod edit;
pub mod feeds;
pub mod layout;
pub mod plugin;
pub mod prepare;
mod refusal;
pub mod replay;
pub mod specialize;
pub mod vectorize;

use self::{
    cluster::{core::Emit, ngraph, tensorrt},
    feeds::Assumption,
};
use super::{
    driver::Config,
    ir::{Model, Node, Roles},
    trace::{Halt, Recorder},
};

/// In the order in which they run, unless the user gives another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    /// It runs whenever the config has edits.
    Edit,
    Inline,
    Freeze,
    Fold,
    Prune,
    Layout,
    Vectorize,
    Tensorrt,
    Ngraph,
    /// One of the config's loaded plugins.
    Plugin(usize),
    /// These two run alone, for a model that comes with a recording.
    Compare,
    Dumps,
}

/// What a pass is given beside the graph.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub pass: Pass,
    pub model: &'a Model,
    pub config: &'a Config,
    pub roles: &'a Roles,
    pub plugins: &'a plugin::Registry,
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

    /// The built-in ones, and one that stands for all plugins: those that have a table of settings.
    pub fn configurable() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.into_iter().chain([Self::Plugin(0)])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Edit => "edit",
            Self::Compare => "compare",
            Self::Dumps => "dumps",
            Self::Inline => "inline",
            Self::Freeze => "freeze",
            Self::Fold => "fold",
            Self::Prune => "prune",
            Self::Layout => "layout",
            Self::Vectorize => "vectorize",
            Self::Tensorrt => "tensorrt",
            Self::Ngraph => "ngraph",
            Self::Plugin(index) => plugin::NAMES[index].0,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Edit => "Your edits",
            Self::Compare => "Comparison",
            Self::Dumps => "Dumps",
            Self::Inline => "Inline functions",
            Self::Freeze => "Freeze variables",
            Self::Fold => "Fold constants",
            Self::Prune => "Prune",
            Self::Layout => "Layout",
            Self::Vectorize => "Map vectorization",
            Self::Tensorrt => "TensorRT segments",
            Self::Ngraph => "nGraph clusters",
            Self::Plugin(index) => plugin::NAMES[index].1,
        }
    }

    pub fn prepares(self) -> bool {
        Self::PREPARING.contains(&self)
    }

    pub fn is_plugin(self) -> bool {
        matches!(self, Self::Plugin(_))
    }

    pub fn is_recorded(self) -> bool {
        matches!(self, Self::Compare | Self::Dumps)
    }

    pub fn makes_clusters(self) -> bool {
        matches!(self, Self::Tensorrt | Self::Ngraph)
    }

    /// What to say of a node that the pass neither changed nor spoke of, if it knows.
    pub(super) fn why_untouched(self, node: &Node) -> Option<String> {
        match self {
            Self::Layout => Some(layout::why_untouched(node)),
            Self::Vectorize => vectorize::why_untouched(node),
            Self::Compare => Some("It is the same in both graphs.".to_owned()),
            Self::Dumps => Some("It is the same in every dump.".to_owned()),
            _ => None,
        }
    }

    pub(crate) fn run(self, job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
        // An engine's node records the sizes of its inputs, and a plugin is told them.
        if self.is_plugin() || self == Self::Tensorrt && job.config.tensorrt.backend.emit == Emit::Native {
            feeds::phase(job, Assumption::Sizes, recorder)?;
        }
        match self {
            Self::Edit => edit::run(job, recorder),
            Self::Compare | Self::Dumps => replay::run(job, recorder),
            Self::Inline => prepare::inline::run(job, recorder),
            Self::Freeze => prepare::freeze::run(job, recorder),
            Self::Fold => prepare::fold::run(job, recorder),
            Self::Prune => prepare::prune::run(job, recorder),
            Self::Layout => layout::run(job, recorder),
            Self::Vectorize => vectorize::run(job, recorder),
            Self::Tensorrt => tensorrt::run(job, recorder),
            Self::Ngraph => ngraph::run(job, recorder),
            Self::Plugin(index) => plugin::run(index, job, recorder),
        }
    }
}
