//! What the settings dialog holds: the target, the fetches, the feeds and each pass's settings.

use itertools::Itertools;

use crate::{
    base::typed::{ValueError, parse_names, parse_optional},
    engine::{
        driver::{Config, parse_binding, parse_feed},
        ir::Target,
        passes::{pass::Pass, registry, settings::Setting},
    },
    formats::config_file,
};

#[derive(Debug, thiserror::Error)]
pub enum FormError {
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error(transparent)]
    Setting(#[from] config_file::Mistake),
}

/// What is typed stays text until it is applied, so that a half-typed value is no error.
pub struct SettingsForm {
    /// Holds what has no text field, such as the order of the passes.
    pub config: Config,
    pub target: String,
    pub signature: String,
    pub tags: String,
    pub fetch: String,
    pub keep: String,
    pub feed: String,
    pub bind: String,
    pub settings: Vec<(&'static Pass, Setting)>,
    /// The pass whose tab is open. `None` for what all passes share.
    pub page: Option<&'static Pass>,
    pub error: Option<String>,
}

impl SettingsForm {
    pub fn new(config: &Config, page: Option<&'static Pass>) -> Self {
        let mut settings = Vec::new();
        for pass in registry::configurable() {
            settings.extend(config.settings_of(pass).into_iter().map(|setting| (pass, setting)));
        }
        Self {
            config: config.clone(),
            target: config.target.as_ref().map(Target::to_string).unwrap_or_default(),
            signature: config.signature.clone().unwrap_or_default(),
            tags: config.tags.join(","),
            fetch: config.fetch.join("\n"),
            keep: config.keep.join("\n"),
            feed: config.feed.iter().map(|(name, shape)| format!("{name}={}", shape.as_typed())).join("\n"),
            bind: config.bind.iter().map(|(name, value)| format!("{name}={value}")).join("\n"),
            settings,
            page,
            error: None,
        }
    }

    pub fn parse(&self) -> Result<Config, FormError> {
        let mut config = Config {
            feed: filled_lines(&self.feed).map(parse_feed).try_collect()?,
            bind: filled_lines(&self.bind).map(parse_binding).try_collect()?,
            target: parse_optional(&self.target, str::parse::<Target>)?,
            signature: filled_lines(&self.signature).next().map(str::to_owned),
            tags: names(&self.tags),
            fetch: names(&self.fetch),
            keep: names(&self.keep),
            ..self.config.clone()
        };
        for (pass, Setting { key, value, .. }) in &self.settings {
            config_file::set(&mut config, &format!("{}.{key}", pass.name), value)?;
        }
        Ok(config)
    }
}

fn filled_lines(typed: &str) -> impl Iterator<Item = &str> {
    typed.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn names(typed: &str) -> Vec<String> {
    filled_lines(typed).flat_map(parse_names).collect()
}
