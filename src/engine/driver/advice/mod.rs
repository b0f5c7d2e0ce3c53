//! What to change, best first. Each entry is found by running the passes again with its change.
//!
//! [`candidates`] lists the changes that are worth a run, [`search`] tries them, and [`figures`] says what a run comes to.
//! [`places`] names where the run loses most, whether or not anything helps.

mod candidates;
mod change;
mod figures;
mod places;
mod recipes;
mod search;
mod sizes;
mod walls;

use std::{str::FromStr, sync::atomic::AtomicBool};

pub use self::{
    figures::{Figures, bytes_moved},
    places::{Loss, Place},
    sizes::Amount,
};
use super::{Config, Run};
use crate::{
    base::typed::{ValueError, choose},
    engine::ir::Model,
};

/// How long the search may take. It is counted in the nodes that trials go over and not by the clock, so that the same
/// input gives the same advice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    None,
    /// Up to twice as long as the run itself.
    #[default]
    Quick,
    /// Twenty times that.
    Thorough,
}

impl FromStr for Effort {
    type Err = ValueError;

    fn from_str(typed: &str) -> Result<Self, ValueError> {
        choose(typed, &[("none", Self::None), ("quick", Self::Quick), ("thorough", Self::Thorough)])
    }
}

#[derive(Clone, Debug, Default)]
pub struct Advice {
    /// What the run comes to as it is.
    pub figures: Figures,
    /// The costliest first.
    pub places: Vec<Place>,
    /// First a plan, in which each entry builds on the one before, and then the alternatives.
    pub entries: Vec<Entry>,
    /// How many candidates the effort did not reach.
    pub untried: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Setting,
    Passes,
    Feed,
    /// Only an edit to the model's own code can do it.
    Model,
}

impl ChangeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Setting => "setting",
            Self::Passes => "passes",
            Self::Feed => "feed",
            Self::Model => "model",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub kind: ChangeKind,
    /// The nodes that the change is about, each as `node` or `function/node`.
    pub nodes: Vec<String>,
    pub message: String,
    /// To add to the command, with those of the entries that this one builds on. `None` for a change to the model.
    pub options: Option<Vec<String>>,
    /// How many of the plan's first entries this one builds on.
    pub builds_on: usize,
    pub before: Figures,
    pub after: Figures,
    /// The configuration of the run that gave `after`. For a change to the model, it only assumes that change.
    pub config: Config,
}

impl Entry {
    /// `13 → 3 clusters, 100 KiB → 16 KiB transposed`
    pub fn gain(&self) -> String {
        self.after.compared_with(&self.before)
    }

    /// The options as a POSIX shell reads them.
    pub fn pasteable(&self) -> Option<String> {
        // shlex would quote every `=` and `,`, which need no quotes in an argument.
        let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.,=/:".contains(c));
        let mut words = Vec::new();
        for word in self.options.as_ref()? {
            words.push(if is_plain(word) { word.into() } else { shlex::try_quote(word).ok()? });
        }
        Some(words.join(" "))
    }
}

impl Advice {
    /// How the entry with this index stands to those before it, as in `on top of 1` or `in place of 2`.
    pub fn relation(&self, index: usize) -> Option<String> {
        match self.entries[index].builds_on {
            0 if index == 0 => None,
            builds_on if builds_on == index => Some(format!("on top of {builds_on}")),
            builds_on => Some(format!("in place of {}", builds_on + 1)),
        }
    }

    /// `run` must be at its last step. `announce` is told of each trial.
    pub fn find(
        model: &Model,
        config: &Config,
        run: &Run,
        effort: Effort,
        cancelled: &AtomicBool,
        announce: &(dyn Fn(String) + Sync),
    ) -> Self {
        let is_own_run = model.recording.is_none() && run.halt.is_none() && run.problems.is_empty();
        if effort == Effort::None || !is_own_run {
            return Self::default();
        }
        let (figures, places) = figures::with_places(model, run);
        let mut advice = Self { figures, places, ..Self::default() };
        // A plugin is somebody else's program, which the user has asked to run once.
        if !config.passes.iter().any(|pass| pass.is_plugin()) {
            (advice.entries, advice.untried) = search::run(model, config, run, figures, effort, cancelled, announce);
        }
        advice
    }
}
