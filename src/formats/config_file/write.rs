//! A config to TOML.

use std::path::Path;

use itertools::Itertools;
use toml::{Table, Value};

use super::keys::VERSION;
use crate::{
    engine::{
        driver::Config,
        passes::{
            registry,
            settings::{Setting, SettingKind},
        },
    },
    formats::files::{FileError, Staged},
};

pub fn write(config: &Config, path: &Path) -> Result<(), FileError> {
    Staged::write(path, |out| out.write_all(to_toml(config).as_bytes()))?.commit()
}

pub fn to_toml(config: &Config) -> String {
    to_table(config).to_string()
}

pub fn to_table(config: &Config) -> Table {
    let mut table = Table::new();
    let mut put = |key: &str, value: Value| table.insert(key.to_owned(), value);
    put("version", VERSION.into());
    put("passes", config.passes.iter().filter(|pass| !pass.is_plugin()).map(|pass| pass.name).collect_vec().into());
    if let Some(signature) = &config.signature {
        put("signature", signature.as_str().into());
    }
    if !config.tags.is_empty() {
        put("tags", config.tags.clone().into());
    }
    put("fetch", config.fetch.clone().into());
    put("keep", config.keep.clone().into());
    if let Some(target) = &config.target {
        put("target", target.to_string().into());
    }
    put("place", config.place.into());
    if let Some(path) = &config.compare {
        put("compare", path.as_str().into());
    }
    if let Some(number) = config.series {
        put("series", (number as i64).into());
    }
    if !config.profiles.is_empty() {
        put("profile", config.profiles.clone().into());
    }
    if !config.ignored().is_empty() {
        put("ignore", config.ignored().to_vec().into());
    }
    if !config.edits().is_empty() {
        put("edit", config.edits().clone().into());
    }
    if !config.bind.is_empty() {
        put("bind", config.bind.clone().into());
    }
    let feeds = config.feed.iter().map(|(name, shape)| (name.clone(), shape.as_typed().into()));
    put("feed", Value::Table(feeds.collect()));

    let defaults = Config::default();
    for pass in registry::configurable() {
        let settings = config.settings_of(pass);
        let matters = config.passes.contains(&pass) || settings != defaults.settings_of(pass);
        if matters && !settings.is_empty() {
            let entries = settings
                .iter()
                .filter(|setting| setting.kind != SettingKind::Shorthand)
                .map(|setting| (setting.key.to_owned(), toml_value(setting)));
            put(pass.name, Value::Table(entries.collect()));
        }
    }
    table
}

fn toml_value(Setting { value, kind, .. }: &Setting) -> Value {
    match (kind, value.parse::<i64>()) {
        (SettingKind::Flag, _) => Value::Boolean(value == "true"),
        (_, Ok(number)) if number.to_string() == *value => number.into(),
        _ => value.as_str().into(),
    }
}
