//! What the user asks of a run. Flags, config files and the window all fill in this one value.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;

pub use crate::engine::ir::Target;
use crate::{
    base::words,
    engine::{
        ir::{Endpoints, Model, Op, RecordingKind, Shape, shape},
        passes::{
            Pass,
            cluster::{core::Backend, ngraph, tensorrt},
            edit, layout, plugin,
        },
    },
};

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub passes: Vec<Pass>,
    /// `None` for `serving_default`, or for all if there is no such one.
    pub signature: Option<String>,
    pub source: Source,
    /// Empty for the default: the signature's outputs, else every node that nothing reads.
    pub fetch: Vec<String>,
    pub keep: Vec<String>,
    pub feed: BTreeMap<String, Shape>,
    /// `None` if the user has named none. See [`Self::target`] and [`Self::for_export`].
    pub target: Option<Target>,
    /// Whether a node without a device counts as on the target, and a CPU target takes the nodes that name a GPU.
    pub place: bool,
    /// Whether `inline` also takes the functions that are marked to stay.
    pub inlines_aggressively: bool,
    pub layout: layout::Settings,
    pub tensorrt: tensorrt::Settings,
    pub ngraph: ngraph::Settings,
    pub plugin: plugin::Settings,
    pub edits: edit::Edits,
    /// The attributes, and `device`, that count for no difference between two graphs.
    pub ignore: Vec<String>,
}

/// What is read of a model. Changing it means reading the file again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// Those of a SavedModel's MetaGraph. Empty for `serve`, or else the first.
    pub tags: Vec<String>,
    /// The prefix of a checkpoint, in place of the model's own.
    pub checkpoint: Option<String>,
    /// The path of a second model, to compare this one with.
    pub compare: Option<String>,
    /// In a folder of dumps: the number of a series, from 1. `None` for the first.
    pub series: Option<usize>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            passes: vec![Pass::Layout, Pass::Vectorize],
            signature: None,
            source: Source::default(),
            inlines_aggressively: false,
            fetch: Vec::new(),
            keep: Vec::new(),
            feed: BTreeMap::new(),
            target: None,
            place: true,
            layout: layout::Settings::default(),
            tensorrt: tensorrt::Settings::default(),
            ngraph: ngraph::Settings::default(),
            plugin: plugin::Settings::default(),
            edits: edit::Edits::new(),
            ignore: Vec::new(),
        }
    }
}

/// Settings that are each well formed, and make no sense together.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    #[error(
        "the target `{}` is neither cpu nor gpu, and no plugin is named whose device type it could be",
        .0.to_lowercase()
    )]
    UnknownTarget(String),
}

impl Config {
    /// The devices that the passes plan for.
    pub fn target(&self) -> &Target {
        self.target.as_ref().unwrap_or(Target::assumed())
    }

    /// For a run whose result is written. Unless the user has chosen a target or a backend, that must run wherever the
    /// input ran.
    pub fn for_export(self) -> Self {
        let has_backend = self.passes.iter().any(|pass| pass.makes_clusters() || pass.is_plugin());
        let place = self.place && (self.target.is_some() || has_backend);
        Self { place, ..self }
    }

    /// Whether no device is assumed, so that only the nodes that the file places on a GPU change their layout.
    pub fn follows_file_devices(&self) -> bool {
        self.target.is_none() && !self.place
    }

    /// Whether the layout pass must leave a graph that a stock TensorFlow runs on a CPU.
    pub fn moves_to_cpu(&self) -> bool {
        self.target == Some(Target::Cpu) && self.place
    }

    /// The nodes that the user has named.
    pub fn endpoints(&self) -> Endpoints<'_> {
        Endpoints {
            signature: self.signature.as_deref(),
            fetch: &self.fetch,
            keep: &self.keep,
            feed: Some(&self.feed),
            serves_every_signature: self.moves_to_cpu(),
        }
    }

    /// For a config that is whole: the defaults, a file and the flags have been merged.
    pub fn check(&self) -> Result<(), ConfigError> {
        let names_plugin = !self.plugin.loaded.is_empty() || self.plugin.unconfirmed().next().is_some();
        match &self.target {
            Some(Target::Other(kind)) if !names_plugin => Err(ConfigError::UnknownTarget(kind.clone())),
            _ => Ok(()),
        }
    }

    /// The passes that run on a model.
    pub fn planned(&self, model: &Model) -> Vec<Pass> {
        match &model.recording {
            Some(recording) if recording.kind == RecordingKind::Comparison => vec![Pass::Compare],
            Some(_) => vec![Pass::Dumps],
            None => (!self.edits.is_empty()).then_some(Pass::Edit).into_iter().chain(self.passes.clone()).collect(),
        }
    }

    pub fn set_edit(&mut self, node: &str, key: &str, value: &str) {
        let own =
            [edit::OP, edit::DTYPE, edit::DEVICE, edit::BYPASS].into_iter().find(|own| own.eq_ignore_ascii_case(key));
        self.edits.entry(node.to_owned()).or_default().insert(own.unwrap_or(key).to_owned(), value.to_owned());
    }

    /// Sets `pass.key`, or `edit.node.key`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        if let Some((_, rest)) = key.trim().split_once('.').filter(|(pass, _)| pass.eq_ignore_ascii_case("edit")) {
            let (node, key) =
                rest.rsplit_once('.').ok_or("write an edit as edit.NODE.KEY=VALUE, as in edit.relu.op=Elu")?;
            self.set_edit(node, key, value);
            return Ok(());
        }
        let key = key.trim().to_lowercase().replace('-', "_");
        let outcome = match key.split_once('.') {
            Some(("inline", "aggressive")) => Some(parse_flag(value).map(|value| self.inlines_aggressively = value)),
            Some(("freeze", "checkpoint")) => Some(
                parse_optional(value, |typed| Ok(typed.trim().to_owned())).map(|path| self.source.checkpoint = path),
            ),
            Some(("layout", name)) => self.layout.set(name, value),
            Some(("tensorrt", name)) => self.tensorrt.set(name, value),
            Some(("ngraph", name)) => self.ngraph.set(name, value),
            Some(("plugin", name)) => self.plugin.set(name, value),
            _ => None,
        };
        match outcome {
            Some(outcome) => outcome.map_err(|error| format!("{key}: {error}")),
            None => {
                let keys = |pass: Pass| {
                    self.settings(pass).into_iter().map(move |setting| format!("{}.{}", pass.name(), setting.key))
                };
                let known = Pass::configurable().flat_map(keys).collect_vec();
                let hint = words::did_you_mean(words::closest(&key, known.iter().map(String::as_str)));
                let own = known.iter().filter(|known| known.split('.').next() == key.split('.').next()).collect_vec();
                let listed = if own.is_empty() { known.join(", ") } else { own.into_iter().join(", ") };
                Err(format!("there is no setting `{key}` (the settings are {listed}){hint}"))
            }
        }
    }

    pub fn settings(&self, pass: Pass) -> Vec<Setting> {
        match pass {
            Pass::Layout => self.layout.entries(),
            Pass::Inline => vec![Setting::flag(
                "aggressive",
                self.inlines_aggressively,
                "Also inline what is marked _noinline or for XLA",
            )],
            Pass::Freeze => {
                let path = self.source.checkpoint.as_deref().unwrap_or_default();
                vec![Setting::new("checkpoint", path, "A checkpoint to read in place of the model's own")]
            }
            Pass::Edit | Pass::Fold | Pass::Prune | Pass::Vectorize | Pass::Compare | Pass::Dumps => Vec::new(),
            Pass::Tensorrt => self.tensorrt.entries(),
            Pass::Ngraph => self.ngraph.entries(),
            Pass::Plugin(_) => self.plugin.entries(),
        }
    }

    /// The settings that the clustering passes have in common.
    pub fn backend_mut(&mut self, pass: Pass) -> Option<&mut Backend> {
        match pass {
            Pass::Tensorrt => Some(&mut self.tensorrt.backend),
            Pass::Ngraph => Some(&mut self.ngraph.backend),
            _ => None,
        }
    }

    pub fn backend(&self, pass: Pass) -> Option<&Backend> {
        match pass {
            Pass::Tensorrt => Some(&self.tensorrt.backend),
            Pass::Ngraph => Some(&self.ngraph.backend),
            _ => None,
        }
    }

    /// `text` is what the file at `path` holds.
    pub fn set_custom_profile(&mut self, pass: Pass, path: &str, text: &str) -> Result<(), String> {
        match pass {
            Pass::Tensorrt => self.tensorrt.set_custom_profile(path, text),
            Pass::Ngraph => self.ngraph.set_custom_profile(path, text),
            _ => Err(format!("{} has no profile", pass.name())),
        }
    }

    /// The settings that make sense for any model.
    pub fn without_node_names(&self) -> Self {
        let (signature, source, fetch, keep, feed, edits) = Default::default();
        let mut general = Self { signature, source, fetch, keep, feed, edits, ..self.clone() };
        for pass in Pass::ALL {
            general.backend_mut(pass).into_iter().for_each(|backend| backend.exclude.clear());
        }
        general
    }

    /// Makes it a pass after the others. Only the user's own word may lead here: it is native code.
    pub fn add_plugin(&mut self, plugin: Arc<dyn plugin::Optimizer>) -> Result<(), String> {
        let loaded = &mut self.plugin.loaded;
        let index = loaded.iter().position(|other| **other == *plugin).unwrap_or(loaded.len());
        if index == plugin::NAMES.len() {
            return Err(format!("there can be at most {index} plugins"));
        }
        loaded.extend((index == loaded.len()).then_some(plugin));
        self.passes.extend(Some(Pass::Plugin(index)).filter(|pass| !self.passes.contains(pass)));
        Ok(())
    }

    /// The passes that could run too.
    pub fn passes_off(&self) -> impl Iterator<Item = Pass> {
        Pass::ALL
            .into_iter()
            .chain((0..self.plugin.loaded.len()).map(Pass::Plugin))
            .filter(|pass| !self.passes.contains(pass))
    }

    /// With the preparing passes before all others.
    pub fn prepared(&self) -> Self {
        let others = self.passes.iter().copied().filter(|pass| !pass.prepares());
        Self { passes: Pass::PREPARING.into_iter().chain(others).collect(), ..self.clone() }
    }

    /// Switches a pass on or off. A pass that clusters takes the place of any other that does.
    pub fn toggle(&mut self, pass: Pass) {
        let was_on = self.passes.contains(&pass);
        self.passes.retain(|&other| other != pass && (was_on || !(other.makes_clusters() && pass.makes_clusters())));
        if !was_on {
            let later = self.passes.iter().position(|&other| other > pass);
            self.passes.insert(later.unwrap_or(self.passes.len()), pass);
        }
    }
}

/// One key of a pass, as a form or a file shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub key: &'static str,
    /// As [`Config::set`] takes it.
    pub value: String,
    pub about: &'static str,
    pub kind: SettingKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SettingKind {
    Flag,
    OneOf(Vec<&'static str>),
    /// With the values that are worth offering.
    Text(Vec<&'static str>),
}

impl Setting {
    pub fn new(key: &'static str, value: impl ToString, about: &'static str) -> Self {
        Self { key, value: value.to_string(), about, kind: SettingKind::Text(Vec::new()) }
    }

    pub fn flag(key: &'static str, value: bool, about: &'static str) -> Self {
        Self { kind: SettingKind::Flag, ..Self::new(key, value, about) }
    }

    pub fn choice<T: PartialEq>(
        key: &'static str,
        value: T,
        choices: &[(&'static str, T)],
        about: &'static str,
    ) -> Self {
        let kind = SettingKind::OneOf(choices.iter().map(|&(name, _)| name).collect());
        Self { kind, ..Self::new(key, name_of(value, choices), about) }
    }

    pub fn suggesting(self, values: impl IntoIterator<Item = &'static str>) -> Self {
        Self { kind: SettingKind::Text(values.into_iter().collect()), ..self }
    }
}

/// The value that `typed` names, in any letter case. The error lists the names.
pub fn choose<T: Copy>(typed: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let typed = typed.trim();
    let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&typed.replace('-', "_")));
    chosen
        .map(|&(_, value)| value)
        .ok_or_else(|| format!("`{typed}` is not one of {}", choices.iter().map(|(name, _)| name).join(", ")))
}

/// The name that [`choose`] takes for a value.
pub fn name_of<T: PartialEq>(value: T, choices: &[(&'static str, T)]) -> &'static str {
    choices.iter().find(|(_, choice)| *choice == value).map_or("", |(name, _)| name)
}

/// Reads `a, b/c`.
pub fn parse_names(typed: &str) -> Vec<String> {
    typed.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// Reads op types, in any letter case.
pub fn parse_ops(typed: &str) -> Result<Vec<String>, String> {
    let op = |name: String| match Op::spelled_loosely(&name) {
        Some(registered) => Ok(registered.to_owned()),
        None => Op::check_spelling(&name).map(|()| name),
    };
    parse_names(typed).into_iter().map(op).collect()
}

/// Reads a whole number from `least` on.
pub fn parse_number(typed: &str, least: i64) -> Result<i64, String> {
    let number = typed.trim().replace('_', "").parse().ok().filter(|&number| number >= least);
    number.ok_or_else(|| format!("`{}` is not a whole number of {least} or more", typed.trim()))
}

/// Reads what `parse` does, or nothing.
pub fn parse_optional<T>(typed: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>, String> {
    if matches!(typed.trim().to_lowercase().as_str(), "" | "none") { Ok(None) } else { parse(typed).map(Some) }
}

pub fn parse_flag(typed: &str) -> Result<bool, String> {
    let words = [("true", true), ("false", false)];
    let synonyms = [("1", true), ("0", false), ("yes", true), ("no", false), ("on", true), ("off", false)];
    choose(typed, &synonyms).or_else(|_| choose(typed, &words))
}

/// Reads `layout,vectorize` or `none`.
pub fn parse_passes(typed: &str) -> Result<Vec<Pass>, String> {
    let choices = Pass::ALL.map(|pass| (pass.name(), Some(pass))).into_iter().chain([("none", None)]).collect_vec();
    // Edits come first whether or not they are named.
    let names = typed.split(',').filter(|name| !name.trim().is_empty() && !name.trim().eq_ignore_ascii_case("edit"));
    let passes: Vec<_> = names.filter_map(|name| choose(name, &choices).transpose()).try_collect()?;
    match passes.iter().tuple_windows().find(|(first, second)| first.makes_clusters() && !second.makes_clusters()) {
        Some((first, second)) => {
            Err(format!("{} must come before {}: it does not look inside clusters", second.name(), first.name()))
        }
        None => Ok(passes),
    }
}

/// Reads `1x224x224x3`, `1,224,224,3` or `(None, 224, 224, 3)`.
pub fn parse_shape(typed: &str) -> Result<Shape, String> {
    let inner = typed.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')']).to_lowercase();
    if inner == "scalar" {
        return Ok(Shape::scalar());
    }
    let size = |word: &str| match word {
        "?" | "none" | "-1" => Some(shape::UNKNOWN),
        _ => word.parse().ok().filter(|&size| size >= 0),
    };
    let parsed: Option<Shape> = inner.split(['x', '×', ',', ' ']).filter(|word| !word.is_empty()).map(size).collect();
    parsed
        .filter(|shape| shape.rank().is_some() && !typed.trim().is_empty())
        .ok_or_else(|| format!("`{typed}` is not a shape; write one as 1x224x224x3, with ? for an unknown size"))
}

/// A shape as it can be typed.
pub fn spell_shape(shape: &Shape) -> String {
    shape.to_string().replace('×', "x")
}

/// Reads `NAME=SHAPE`.
pub fn parse_feed(typed: &str) -> Result<(String, Shape), String> {
    let (name, shape) =
        typed.rsplit_once('=').ok_or_else(|| format!("`{typed}` is not NAME=SHAPE, as in x=1x8x8x3"))?;
    Ok((name.trim().to_owned(), parse_shape(shape)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_are_read_as_people_type_them() {
        for typed in ["?x8x3", "-1,8,3", "(None, 8, 3)", "[?, 8, 3]", " ?X8X3 ", "?×8×3"] {
            assert_eq!(parse_shape(typed), Ok(Shape::from([-1, 8, 3])), "{typed}");
        }
        assert_eq!(parse_shape("[]"), Ok(Shape::scalar()));
        assert!(["", "8xq", "-2", "1.5"].iter().all(|typed| parse_shape(typed).is_err()));
    }

    #[test]
    fn a_wrong_setting_lists_the_right_ones() {
        let mut config = Config::default();
        assert!(config.set("layout.agressive", "true").unwrap_err().ends_with("did you mean `layout.aggressive`?"));
        let error = config.set("layout.enforced_layout", "HWCN").unwrap_err();
        assert_eq!(error, "layout.enforced_layout: `HWCN` is not one of none, NHWC, NCHW");
    }
}
