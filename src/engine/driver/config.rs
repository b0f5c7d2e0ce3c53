//! What the user asks of a run. Flags, config files and the window all fill in this one value.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::ConfigError;
use crate::{
    base::typed::ValueError,
    engine::{
        ir::{Devices, Endpoints, Shape, Target},
        passes::{
            pass::Pass,
            plugin,
            prepare::{freeze, prune},
            registry, replay,
            settings::SettingsByType,
        },
    },
};

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub passes: Vec<&'static Pass>,
    /// `None` for `serving_default`, or for all if there is no such signature.
    pub signature: Option<String>,
    /// The tags of a SavedModel's MetaGraph. Empty for `serve`, or else the first.
    pub tags: Vec<String>,
    /// The path of a second model, to compare this one with.
    pub compare: Option<String>,
    /// In a folder of dumps: the number of a series, from 1. `None` for the first.
    pub series: Option<usize>,
    /// The paths of measured times: one profile, or two to compare.
    pub profiles: Vec<String>,
    /// The Python that may convert a Keras file. Only the user names one, so no config file or workspace holds it.
    pub python: Option<PathBuf>,
    /// Empty for the default: the signature's outputs, else every node that nothing reads.
    pub fetch: Vec<String>,
    pub keep: Vec<String>,
    pub feed: BTreeMap<String, Shape>,
    /// By input: the constant that takes its place, as it was typed.
    pub bind: BTreeMap<String, String>,
    /// `None` if the user has named none. See [`Self::target`] and [`Self::for_export`].
    pub target: Option<Target>,
    /// Whether a node without a device counts as on the target, and a CPU target takes the nodes that name a GPU.
    pub place: bool,
    /// Whether only the graph at the end is wanted. The trace then lets go of the weights that a pass has replaced, and so
    /// cannot show an earlier step's. No config file holds this.
    pub wants_only_result: bool,
    /// The settings of every pass, whether it runs or not.
    pub settings: SettingsByType,
}

/// The part of a [`Config`] that says what is read of a model. When it changes, the file must be read again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    pub tags: Vec<String>,
    /// The prefix of a checkpoint, in place of the model's own.
    pub checkpoint: Option<String>,
    pub compare: Option<String>,
    pub series: Option<usize>,
    pub profiles: Vec<String>,
    pub python: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        let mut settings = SettingsByType::default();
        for defaults in registry::all().filter_map(|pass| pass.settings) {
            settings.or_insert(defaults());
        }
        Self {
            passes: registry::DEFAULT.to_vec(),
            signature: None,
            tags: Vec::new(),
            compare: None,
            series: None,
            profiles: Vec::new(),
            python: None,
            fetch: Vec::new(),
            keep: Vec::new(),
            feed: BTreeMap::new(),
            bind: BTreeMap::new(),
            target: None,
            place: true,
            wants_only_result: false,
            settings,
        }
    }
}

impl Config {
    pub fn source(&self) -> Source {
        let checkpoint = self.settings.get::<freeze::Settings>().checkpoint.clone();
        Source {
            tags: self.tags.clone(),
            checkpoint,
            compare: self.compare.clone(),
            series: self.series,
            profiles: self.profiles.clone(),
            python: self.python.clone(),
        }
    }

    /// The same config for another [`Source`].
    pub fn reading(mut self, Source { tags, checkpoint, compare, series, profiles, python }: Source) -> Self {
        self.settings.get_mut::<freeze::Settings>().checkpoint = checkpoint;
        Self { tags, compare, series, profiles, python, ..self }
    }

    /// The paths in [`Self::source`].
    pub fn source_paths_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let checkpoint = &mut self.settings.get_mut::<freeze::Settings>().checkpoint;
        checkpoint.iter_mut().chain(&mut self.compare).chain(&mut self.profiles)
    }

    pub fn devices(&self) -> Devices<'_> {
        Devices { named: self.target.as_ref(), place: self.place }
    }

    /// The devices that the passes plan for.
    pub fn target(&self) -> &Target {
        self.devices().target()
    }

    /// The nodes that the user has named.
    pub fn endpoints(&self) -> Endpoints<'_> {
        Endpoints {
            signature: self.signature.as_deref(),
            fetch: &self.fetch,
            keep: &self.keep,
            feed: Some(&self.feed),
            bind: Some(&self.bind),
            cuts_at_feeds: self.passes.contains(&&prune::PASS),
            serves_every_signature: self.devices().moves_to_cpu(),
        }
    }

    /// The config for a run whose result is written. Unless the user has chosen a target or a backend, that result must
    /// run wherever the input ran.
    pub fn for_export(self) -> Self {
        let has_backend = self.passes.iter().any(|pass| pass.makes_clusters() || pass.is_plugin());
        let place = self.place && (self.target.is_some() || has_backend);
        Self { place, ..self }
    }

    /// Checks what only the whole config can tell, once the defaults, a file and the flags have been merged.
    pub fn check(&self) -> Result<(), ConfigError> {
        if self.profiles.len() > 2 {
            return Err(ConfigError::TooManyProfiles);
        }
        let names_plugin = !self.plugins().loaded.is_empty() || self.unconfirmed_plugins().next().is_some();
        match &self.target {
            Some(Target::Other(kind)) if !names_plugin => Err(ConfigError::UnknownTarget(kind.clone())),
            _ => Ok(()),
        }
    }

    /// Only what makes sense for any model.
    pub fn without_node_names(&self) -> Self {
        let Self { passes, target, place, settings, .. } = self.clone();
        let mut general = Self { passes, target, place, settings, ..Self::default() };
        general.settings.get_mut::<freeze::Settings>().checkpoint = None;
        general.edits_mut().clear();
        general.clear_node_lists();
        general
    }

    /// The attributes, and `device`, that count for no difference between two graphs.
    pub fn ignored(&self) -> &[String] {
        &self.settings.get::<replay::Settings>().ignore
    }

    pub fn ignored_mut(&mut self) -> &mut Vec<String> {
        &mut self.settings.get_mut::<replay::Settings>().ignore
    }

    pub fn plugins(&self) -> &plugin::Settings {
        self.settings.get()
    }

    /// The libraries that a config file names, and the user has not.
    pub fn unconfirmed_plugins(&self) -> impl Iterator<Item = &Path> {
        self.plugins().unconfirmed()
    }

    /// Makes a plugin a pass after the others. A plugin is native code, so only the user may ask for this, and
    /// never a config file.
    pub fn add_plugin(&mut self, added: Arc<dyn plugin::Optimizer>) -> Result<(), ConfigError> {
        let loaded = &mut self.settings.get_mut::<plugin::Settings>().loaded;
        let index = loaded.iter().position(|other| **other == *added).unwrap_or(loaded.len());
        let pass = plugin::PASSES.get(index).ok_or(ConfigError::TooManyPlugins(index))?;
        if index == loaded.len() {
            loaded.push(added);
        }
        if !self.passes.contains(&pass) {
            self.passes.push(pass);
        }
        Ok(())
    }
}

/// Reads `NAME=SHAPE`.
pub fn parse_feed(typed: &str) -> Result<(String, Shape), ValueError> {
    let (name, shape) = typed.rsplit_once('=').ok_or_else(|| ValueError::not(typed, "NAME=SHAPE, as in x=1x8x8x3"))?;
    Ok((name.trim().to_owned(), shape.parse()?))
}

/// Reads `NAME=VALUE`.
pub fn parse_binding(typed: &str) -> Result<(String, String), ValueError> {
    let (name, value) =
        typed.split_once('=').ok_or_else(|| ValueError::not(typed, "NAME=VALUE, as in training=false"))?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}
