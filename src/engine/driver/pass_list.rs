//! Which passes run, and in what order.

use itertools::Itertools;

use super::{Config, ConfigError};
use crate::{
    base::typed::{choose, parse_names},
    engine::{
        ir::{Model, RecordingKind},
        passes::{edit, pass::Pass, plugin, prepare, registry, replay},
        trace::{Fix, PassInfo},
    },
};

/// Reads `layout,vectorize` or `none`.
pub fn parse_passes(typed: &str) -> Result<Vec<&'static Pass>, ConfigError> {
    let mut choices = registry::PASSES.iter().map(|&pass| (pass.name, Some(pass))).collect_vec();
    choices.push(("none", None));
    let mut passes = Vec::new();
    for name in parse_names(typed) {
        // Edits come first whether or not they are named.
        if name.eq_ignore_ascii_case(edit::PASS.name) {
            continue;
        }
        if let Some(pass) = choose(&name, &choices)? {
            passes.push(pass);
        }
    }
    for (first, second) in passes.iter().tuple_windows() {
        if first.makes_clusters() && !second.makes_clusters() {
            return Err(ConfigError::AfterClustering { pass: second.name, clustering: first.name });
        }
    }
    Ok(passes)
}

impl Config {
    /// The passes that run on a model.
    pub fn planned(&self, model: &Model) -> Vec<&'static Pass> {
        match model.recording.as_ref().map(|recording| recording.kind) {
            Some(RecordingKind::Comparison) => vec![&replay::COMPARE],
            Some(RecordingKind::Dumps) if model.capture().is_some() => vec![&replay::CAPTURE],
            Some(RecordingKind::Dumps) => vec![&replay::DUMPS],
            None if self.edits().is_empty() => self.passes.clone(),
            None => [&[&edit::PASS], &self.passes[..]].concat(),
        }
    }

    /// The passes that could run too.
    pub fn passes_off(&self) -> impl Iterator<Item = &'static Pass> {
        let plugins = plugin::PASSES.iter().take(self.plugins().loaded.len());
        registry::PASSES.iter().copied().chain(plugins).filter(|pass| !self.passes.contains(pass))
    }

    /// Switches a pass on or off. A pass that clusters takes the place of any other that does.
    pub fn toggle(&mut self, pass: &'static Pass) {
        if self.passes.contains(&pass) {
            self.passes.retain(|&other| other != pass);
            return;
        }
        if pass.makes_clusters() {
            self.passes.retain(|other| !other.makes_clusters());
        }
        let later = self.passes.iter().position(|other| registry::rank(other) > registry::rank(pass));
        self.passes.insert(later.unwrap_or(self.passes.len()), pass);
    }

    /// Moves or adds these passes to the front.
    pub fn run_first(&mut self, first: &[&PassInfo]) {
        self.passes.retain(|pass| !first.contains(&&pass.info));
        self.passes.splice(0..0, first.iter().filter_map(|pass| registry::named(pass.name)));
    }

    /// The config that a remark's fix asks for. `None` if the fix changes nothing.
    pub fn with_fix(&self, fix: &Fix) -> Option<Self> {
        let mut fixed = self.clone();
        match fix {
            Fix::Set { key, value } => fixed.set(key, value).ok()?,
            Fix::RunFirst(passes) => fixed.run_first(passes),
        }
        if fixed == *self { None } else { Some(fixed) }
    }

    /// With the preparing passes before all others.
    pub fn prepared(&self) -> Self {
        let mut prepared = self.clone();
        prepared.run_first(prepare::PREPARATION);
        prepared
    }
}
