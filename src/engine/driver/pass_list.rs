//! Which passes run, and in what order.

use itertools::Itertools;

use super::{Config, ConfigError};
use crate::{
    base::typed::{choose, parse_names},
    engine::{
        ir::{Model, RecordingKind, Roles},
        passes::{edit, pass::Pass, plugin, prepare, registry, replay},
        trace::{Fix, PassInfo},
    },
};

/// Reads `layout,vectorize`, `inference` or `none`.
pub fn parse_passes(typed: &str) -> Result<Vec<&'static Pass>, ConfigError> {
    let mut choices = registry::PASSES.iter().map(|pass| (pass.name, std::slice::from_ref(pass))).collect_vec();
    choices.push((registry::INFERENCE_NAME, registry::INFERENCE));
    choices.push(("none", &[]));
    let mut passes: Vec<&Pass> = Vec::new();
    for name in parse_names(typed) {
        // Edits come first whether or not they are named.
        if name.eq_ignore_ascii_case(edit::PASS.name) {
            continue;
        }
        passes.extend(choose(&name, &choices)?);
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
            None if self.edits_model(model) => [&[&edit::PASS], &self.passes[..]].concat(),
            None => self.passes.clone(),
        }
    }

    fn edits_model(&self, model: &Model) -> bool {
        let has_cuts = || Roles::new(model, self.endpoints()).is_ok_and(|roles| !roles.cuts.is_empty());
        !self.edits().is_empty() || !self.bind.is_empty() || (!self.feed.is_empty() && has_cuts())
    }

    /// Whether the passes of `inference` run, in their order.
    pub fn runs_inference(&self) -> bool {
        self.passes.windows(registry::INFERENCE.len()).any(|passes| passes == registry::INFERENCE)
    }

    /// With the passes of `inference` before all others.
    pub fn for_inference(&self) -> Self {
        let mut config = self.clone();
        config.run_first(&registry::INFERENCE.iter().map(|pass| &pass.info).collect_vec());
        config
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
