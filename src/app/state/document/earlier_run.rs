//! What the run before this one came to, so that the user sees what a change of settings did.

use super::Document;
use crate::{
    app::state::analysis::Analysis,
    engine::{
        driver::{Config, backends, strategies},
        trace::{Coverage, Tally},
    },
};

#[derive(Default)]
pub struct EarlierRun {
    /// `None` if there was no earlier run, or if setting the two side by side would say nothing.
    pub outcome: Option<Outcome>,
    /// What the clustering pass that the user was looking at covered, if that pass has run again.
    pub coverage: Option<Coverage>,
}

/// A run's result in a few figures.
pub struct Outcome {
    pub config: Config,
    /// After the last phase.
    pub tally: Tally,
    /// Of the last pass that clusters.
    pub coverage: Option<Coverage>,
    pub misses: usize,
}

impl Outcome {
    pub fn of(analysis: &Analysis) -> Self {
        let trace = &analysis.run.trace;
        Self {
            config: analysis.config.clone(),
            tally: trace.phases.last().map_or(trace.original, |phase| phase.tally),
            coverage: trace.passes.iter().rev().find_map(|record| Some(record.findings.as_ref()?.coverage)),
            misses: trace.miss_count(),
        }
    }
}

impl Document {
    pub(super) fn compare_with(&mut self, earlier: &Document) {
        let has_recording = self.analysis.is_recorded() || earlier.analysis.is_recorded();
        let has_same_profiles = self.analysis.config.profiles == earlier.analysis.config.profiles;
        if earlier.strategy_comparison.is_some() && self.differs_only_in_strategy(earlier) {
            // The comparison of the strategies says all that the two runs' outcomes would.
            self.strategy_comparison = earlier.strategy_comparison.clone();
        } else if !earlier.analysis.is_preview && !has_recording && has_same_profiles {
            self.earlier_run.outcome = Some(Outcome::of(&earlier.analysis));
        }
        if self.differs_only_in_backend(earlier) {
            self.backends.clone_from(&earlier.backends);
        }
        if let Some((earlier_record, findings)) = earlier.findings()
            && self.trace().passes.iter().any(|record| record.pass == earlier_record.pass)
        {
            self.earlier_run.coverage = Some(findings.coverage);
        }
    }

    fn differs_only_in_backend(&self, earlier: &Document) -> bool {
        let without_backend = |config: &Config| Config { passes: backends::shared_passes(config), ..config.clone() };
        self.has_same_model(earlier)
            && without_backend(&self.analysis.config) == without_backend(&earlier.analysis.config)
    }

    fn differs_only_in_strategy(&self, earlier: &Document) -> bool {
        let mut config = earlier.analysis.config.clone();
        strategies::select(&mut config, strategies::chosen(&self.analysis.config));
        self.has_same_model(earlier) && config == self.analysis.config
    }
}
