//! The options that make up a [`Config`].

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use itertools::Itertools;

use super::{
    environment,
    failure::{Failure, UsageError},
    terminal::warn,
};
use crate::{
    base::typed::parse_names,
    engine::{
        driver::{Config, parse_binding, parse_feed, parse_passes},
        ir::{Model, Shape, Target},
        passes::registry,
    },
    external::{plugin::Library, tensorflow::DEFAULT_PYTHON},
    formats::{Inputs, config_file},
};

/// How a file is read: which part of a SavedModel is meant, and what converts a Keras file.
#[derive(clap::Args)]
pub struct Selection {
    /// The signature that gives the feeds and fetches [default: serving_default, else all]
    #[arg(long, value_name = "NAME")]
    signature: Option<String>,
    /// The tags of a SavedModel's MetaGraph [default: serve, else the first]
    #[arg(long, value_name = "A,B")]
    tags: Option<String>,
    /// A Python that has TensorFlow. Only with this does a .keras or .h5 file open [default, to run a model: python3, or python on Windows]
    #[arg(long, value_name = "EXE")]
    python: Option<PathBuf>,
}

impl Selection {
    pub(super) fn apply(&self, config: &mut Config) {
        if let Some(signature) = &self.signature {
            config.signature = Some(signature.clone());
        }
        if let Some(typed) = &self.tags {
            config.tags = parse_names(typed);
        }
        config.python.clone_from(&self.python);
    }

    /// The Python that runs a model.
    pub(super) fn python(&self) -> PathBuf {
        self.python.clone().unwrap_or_else(|| DEFAULT_PYTHON.into())
    }
}

/// Which part of a folder of dumps is meant.
#[derive(clap::Args)]
#[group(skip)]
pub struct SeriesChoice {
    /// In a capture, a log or a folder of dumps: the graph to walk, as `info` numbers them [default: 1]
    #[arg(long, value_name = "N")]
    series: Option<NonZeroUsize>,
}

impl SeriesChoice {
    pub(super) fn apply(&self, config: &mut Config) {
        if let Some(number) = self.series {
            config.series = Some(number.get());
        }
    }
}

/// Which measured times go with the model.
#[derive(clap::Args)]
#[group(skip)]
pub struct ProfileChoice {
    /// Measured times: the output of `passlens profile`, an .xplane.pb or its log folder, or a RunMetadata. Twice, to compare two
    #[arg(long, value_name = "P")]
    profile: Vec<String>,
}

impl ProfileChoice {
    pub(super) fn apply(&self, config: &mut Config) {
        if !self.profile.is_empty() {
            config.profiles.clone_from(&self.profile);
        }
    }
}

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_name = "A,B", help = passes_help())]
    passes: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// An output of the graph; repeatable [default: the signature's outputs, else every node that nothing reads]
    #[arg(long, value_name = "NAME")]
    fetch: Vec<String>,
    /// Another node that must keep its name, dtype and shape; repeatable
    #[arg(long, value_name = "NAME")]
    keep: Vec<String>,
    /// Fix an input's shape, as in x=1x224x224x3, or make an inner tensor an input; repeatable
    #[arg(long, value_name = "NAME=SHAPE", value_parser = parse_feed)]
    feed: Vec<(String, Shape)>,
    /// Replace an input by a constant, as in training=false; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_binding)]
    bind: Vec<(String, String)>,
    /// The devices to plan for: cpu, gpu:7.0[,gpu:6.0], or a plugin's device type. No real GPU is needed [default: an export runs wherever its input ran; other commands show gpu:7.0]
    #[arg(long)]
    target: Option<Target>,
    /// Go by the nodes' own devices, as TensorFlow does: none is taken to the target
    #[arg(long)]
    no_place: bool,
    /// Change a setting or a node, as in layout.aggressive=true or edit.relu.op=Elu; repeatable
    #[arg(long, value_name = "PASS.KEY=VALUE")]
    set: Vec<String>,
    /// Run this Grappler plugin after the other passes. It is native code; repeatable
    #[arg(long, value_name = "LIB.so")]
    plugin: Vec<PathBuf>,
    /// The time that a plugin may take [default: 60]
    #[arg(long, value_name = "SECONDS")]
    plugin_timeout: Option<String>,
    /// Show how this model differs, in place of any pass
    #[arg(long, value_name = "B")]
    compare: Option<String>,
    #[command(flatten)]
    series: SeriesChoice,
    #[command(flatten)]
    profile: ProfileChoice,
    /// Attributes that count for no difference between two graphs or dumps, or `device`; repeatable
    #[arg(long, value_name = "A,B")]
    ignore: Vec<String>,
    /// Read these options from a file; those on the command line override it
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
}

/// What the window or a picture shows.
#[derive(clap::Args)]
#[cfg_attr(not(feature = "gui"), allow(dead_code))]
pub struct Subject {
    /// A GraphDef, MetaGraph or SavedModel, a Keras file, a capture, an event log, a folder of dumps, or a .passlens workspace
    file: Option<PathBuf>,
    /// A built-in lesson, in place of a file
    #[arg(long, value_name = "NAME")]
    lesson: Option<String>,
    #[command(flatten)]
    pub options: Options,
}

#[cfg(feature = "gui")]
impl Subject {
    pub(super) fn workspace(&self) -> Result<Option<crate::formats::workspace::Workspace>, Failure> {
        use crate::formats::workspace::Workspace;
        let mut workspace = match (&self.file, &self.lesson) {
            (Some(file), _) => Workspace::open(file, Config::default())?,
            (None, Some(name)) => Workspace::lesson(name).map_err(UsageError::Lesson)?,
            (None, None) => return Ok(None),
        };
        workspace.config = self.options.over(workspace.config)?;
        Ok(Some(workspace))
    }
}

impl Options {
    /// Whether the user has chosen any passes, here or in a config file.
    pub(super) fn names_passes(&self) -> bool {
        self.passes.is_some() || self.config.is_some()
    }

    pub(super) fn config(&self) -> Result<Config, Failure> {
        self.over(Config::default())
    }

    /// A `--set` for a pass that does not run is likely a slip. A config file may well serve several lists of passes.
    pub(super) fn warn_of_idle_settings(&self, config: &Config) {
        for setting in &self.set {
            let name = setting.split('.').next().unwrap_or_default().trim();
            if let Some(pass) = registry::PASSES.iter().find(|pass| pass.name.eq_ignore_ascii_case(name))
                && !config.passes.contains(pass)
                // The advice may run a preparing pass, with its settings, though the list lacks it.
                && !pass.prepares()
            {
                warn(format_args!("--set {setting} is for the pass {}, which is not among the --passes", pass.name));
            }
        }
    }

    /// The files that a command on `file` reads, and so must not write.
    pub(super) fn inputs(&self, file: &Path, model: &Model, config: &Config) -> Inputs {
        let mut inputs = Inputs::of(Some(file), model, config);
        if let Some(config_file) = &self.config {
            inputs.add(config_file);
        }
        inputs
    }

    /// The config file overrides `defaults`, the environment overrides that file, and the flags override all.
    fn over(&self, defaults: Config) -> Result<Config, Failure> {
        let mut config = match &self.config {
            Some(path) => config_file::read_over(defaults, path)?,
            None => defaults,
        };
        self.apply_comparison(&mut config);
        if let Some(passes) = &self.passes {
            config.passes = parse_passes(passes).map_err(UsageError::Passes)?;
        }
        environment::apply(&mut config)?;
        self.apply_endpoints(&mut config);
        self.apply_devices(&mut config);
        self.apply_settings(&mut config)?;
        self.add_plugins(&mut config)?;
        config.check().map_err(UsageError::Config)?;
        Ok(config)
    }

    fn apply_comparison(&self, config: &mut Config) {
        if let Some(path) = &self.compare {
            config.compare = Some(path.clone());
        }
        self.series.apply(config);
        self.profile.apply(config);
        config.ignored_mut().extend(self.ignore.iter().flat_map(|typed| parse_names(typed)));
    }

    fn apply_endpoints(&self, config: &mut Config) {
        self.selection.apply(config);
        if !self.fetch.is_empty() {
            config.fetch.clone_from(&self.fetch);
        }
        if !self.keep.is_empty() {
            config.keep.clone_from(&self.keep);
        }
        config.feed.extend(self.feed.iter().cloned());
        config.bind.extend(self.bind.iter().cloned());
    }

    fn apply_devices(&self, config: &mut Config) {
        if let Some(target) = &self.target {
            config.target = Some(target.clone());
        }
        if self.no_place {
            config.place = false;
        }
    }

    fn apply_settings(&self, config: &mut Config) -> Result<(), UsageError> {
        for setting in &self.set {
            let Some((key, value)) = setting.split_once('=') else {
                return Err(UsageError::SetWithoutValue(setting.clone()));
            };
            config_file::set(config, key, value).map_err(UsageError::Set)?;
        }
        if let Some(seconds) = &self.plugin_timeout {
            config.set("plugin.timeout", seconds)?;
        }
        Ok(())
    }

    fn add_plugins(&self, config: &mut Config) -> Result<(), Failure> {
        for path in &self.plugin {
            config.add_plugin(Library::open(path, None)?).map_err(UsageError::Config)?;
        }
        for path in config.unconfirmed_plugins() {
            let path = path.display();
            warn(format_args!("the config names the plugin {path}, which is native code and loads only with --plugin"));
        }
        Ok(())
    }
}

fn passes_help() -> String {
    let all = registry::PASSES.iter().map(|pass| pass.name).join(", ");
    let default = registry::DEFAULT.iter().map(|pass| pass.name).join(",");
    format!(
        "The passes to run, in order: {all}; `inference` for the usual sequence for an export; or `none` [default: {default}]"
    )
}
