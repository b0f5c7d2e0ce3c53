//! A [`Config`] as a TOML file. Its keys are the command line's options, and take the same values.

use std::{path::Path, str::FromStr};

use itertools::Itertools;
use toml::{
    Spanned, Table, Value,
    de::{DeTable, DeValue},
};

use super::{FileError, Staged, text, windows_paths};
use crate::{
    base::{
        line_error::LineError,
        typed::{parse_flag, parse_names, parse_number},
        words,
    },
    engine::{
        driver::{Config, parse_passes},
        ir::{Shape, Target},
        passes::{
            registry,
            settings::{ProfileSlot, Setting, SettingKind},
        },
    },
};

const VERSION: i64 = 1;
/// Each pass has a table too.
const KEYS: [&str; 13] = [
    "version",
    "passes",
    "signature",
    "tags",
    "fetch",
    "keep",
    "feed",
    "target",
    "place",
    "edit",
    "compare",
    "series",
    "ignore",
];

pub fn read(path: &Path) -> Result<Config, FileError> {
    read_over(Config::default(), path)
}

/// What the file leaves out stays as in `defaults`.
pub fn read_over(defaults: Config, path: &Path) -> Result<Config, FileError> {
    parse_over(defaults, &text::read_file(path)?).map_err(|cause| FileError::new(path, cause))
}

/// [`Config::set`], which cannot read the file that a profile's path names.
pub fn set(config: &mut Config, key: &str, value: &str) -> Result<(), String> {
    let path = Path::new(value.trim());
    let is_file = path.is_file() || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
    // A built-in name comes first, so that a file named `2` in the working directory is no profile.
    let Err(error) = config.set(key, value) else { return Ok(()) };
    match config.profile_slot(key) {
        Some(slot) if is_file => load_profile(slot, path).map_err(|error| error.to_string()),
        _ => Err(error.to_string()),
    }
}

fn load_profile(slot: &mut dyn ProfileSlot, path: &Path) -> Result<(), FileError> {
    // Absolute, so that a saved config finds it from any folder.
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    slot.set_file(&absolute.to_string_lossy(), &text::read_file(path)?).map_err(|cause| FileError::new(path, cause))
}

/// Where in the file, and what.
type Mistake = (usize, String);

pub fn parse(source: &str) -> Result<Config, String> {
    parse_over(Config::default(), source)
}

fn parse_over(config: Config, source: &str) -> Result<Config, String> {
    let source = &windows_paths::as_typed(source);
    let table = DeTable::parse(source).map_err(|error| LineError::of_toml(source, &error).to_string())?;
    fill(config, table.get_ref()).map_err(|(offset, cause)| LineError::at(source, offset, &cause).to_string())
}

/// For a config inside another file.
pub fn from_table(defaults: Config, table: &Table) -> Result<Config, String> {
    let text = table.to_string();
    let table = DeTable::parse(&text).map_err(|error| error.message().to_owned())?;
    fill(defaults, table.get_ref()).map_err(|(_, cause)| cause)
}

fn fill(mut config: Config, table: &DeTable) -> Result<Config, Mistake> {
    // A later version explains any other mistake, so it is looked at first.
    let mut entries = table.iter().sorted_by_key(|(key, _)| key.get_ref() != "version");
    entries.try_for_each(|(key, value)| apply(&mut config, key.get_ref(), value))?;
    Ok(config)
}

fn apply_edits(config: &mut Config, node: &str, value: &Spanned<DeValue>) -> Result<(), Mistake> {
    let advice = || (value.span().start, format!("write the edits of a node below [edit.\"{node}\"]"));
    for (key, value) in value.get_ref().as_table().ok_or_else(advice)? {
        let words = words_of(value.get_ref()).map_err(|cause| (value.span().start, cause))?;
        let typed = if value.get_ref().is_array() { words::list(words) } else { words.concat() };
        config.set_edit(node, key.get_ref(), &typed);
    }
    Ok(())
}

/// The words of a scalar or of a list, as the command line would get them.
fn words_of(value: &DeValue) -> Result<Vec<String>, String> {
    Ok(match value {
        DeValue::String(text) => vec![text.to_string()],
        DeValue::Integer(number) => vec![number.to_string()],
        DeValue::Float(number) => vec![number.to_string()],
        DeValue::Boolean(flag) => vec![flag.to_string()],
        DeValue::Array(items) => items.iter().map(|item| words_of(item.get_ref())).flatten_ok().try_collect()?,
        other => return Err(format!("a {} cannot stand here", other.type_str())),
    })
}

fn apply(config: &mut Config, key: &str, value: &Spanned<DeValue>) -> Result<(), Mistake> {
    let key = key.to_lowercase();
    if let Some(nodes) = value.get_ref().as_table().filter(|_| key == "edit") {
        return nodes.iter().try_for_each(|(node, edits)| apply_edits(config, node.get_ref(), edits));
    }
    let is_table = key == "feed" || key == "edit" || registry::configurable().any(|pass| pass.name == key);
    if let Some(table) = value.get_ref().as_table().filter(|_| is_table) {
        return table.iter().try_for_each(|(name, value)| {
            let typed = words_of(value.get_ref()).map(|words| words.join(","));
            let outcome = match key.as_str() {
                "feed" => typed
                    .and_then(|typed| {
                        Shape::from_str(if typed.is_empty() { "scalar" } else { &typed })
                            .map_err(|error| error.to_string())
                    })
                    .map(|shape| {
                        config.feed.insert(name.get_ref().to_string(), shape);
                    }),
                pass => typed.and_then(|typed| set(config, &format!("{pass}.{}", name.get_ref()), &typed)),
            };
            outcome.map_err(|cause| (value.span().start, cause))
        });
    }

    let listed = || words_of(value.get_ref());
    let joined = || listed().map(|words| words.join(","));
    let outcome = match key.as_str() {
        "version" => joined().and_then(|version| match version.parse() {
            Ok(VERSION) => Ok(()),
            _ => Err(format!("this passlens reads configs of version {VERSION}, not {version}")),
        }),
        "passes" => joined()
            .and_then(|typed| parse_passes(&typed).map_err(|error| error.to_string()))
            .map(|passes| config.passes = passes),
        "signature" => joined().map(|name| config.signature = Some(name).filter(|name| !name.is_empty())),
        "tags" => joined().map(|typed| config.tags = parse_names(&typed)),
        "fetch" => listed().map(|names| config.fetch = names),
        "keep" => listed().map(|names| config.keep = names),
        "target" => joined()
            .and_then(|typed| typed.parse::<Target>().map_err(|error| error.to_string()))
            .map(|target| config.target = Some(target)),
        "place" => joined()
            .and_then(|typed| parse_flag(&typed).map_err(|error| error.to_string()))
            .map(|place| config.place = place),
        "compare" => joined().map(|path| config.compare = Some(path).filter(|path| !path.is_empty())),
        "series" => joined()
            .and_then(|typed| parse_number(&typed, 1).map_err(|error| error.to_string()))
            .map(|number| config.series = Some(number as usize)),
        "ignore" => joined().map(|typed| *config.ignored_mut() = parse_names(&typed)),
        _ if is_table => Err(format!("`{key}` is a table: write [{key}], and its entries below")),
        _ => {
            let keys = KEYS.into_iter().chain(registry::configurable().map(|pass| pass.name));
            let hint = words::did_you_mean(words::closest(&key, keys.clone()));
            Err(format!("there is no key `{key}` (the keys are {}){hint}", keys.format(", ")))
        }
    };
    outcome.map_err(|cause| (value.span().start, cause))
}

pub fn to_toml(config: &Config) -> String {
    to_table(config).to_string()
}

pub fn to_table(config: &Config) -> Table {
    let mut table = Table::new();
    table.insert("version".into(), VERSION.into());
    table.insert(
        "passes".into(),
        config.passes.iter().filter(|pass| !pass.is_plugin()).map(|pass| pass.name).collect_vec().into(),
    );
    table.extend(config.signature.iter().map(|name| ("signature".into(), name.as_str().into())));
    table.extend((!config.tags.is_empty()).then(|| ("tags".into(), config.tags.clone().into())));
    table.insert("fetch".into(), config.fetch.clone().into());
    table.insert("keep".into(), config.keep.clone().into());
    if let Some(target) = &config.target {
        table.insert("target".into(), target.to_string().into());
    }
    table.insert("place".into(), config.place.into());
    table.extend(config.compare.iter().map(|path| ("compare".into(), path.as_str().into())));
    table.extend(config.series.map(|number| ("series".into(), (number as i64).into())));
    table.extend((!config.ignored().is_empty()).then(|| ("ignore".into(), config.ignored().to_vec().into())));
    table.extend((!config.edits().is_empty()).then(|| ("edit".into(), config.edits().clone().into())));
    let feeds = config.feed.iter().map(|(name, shape)| (name.clone(), shape.as_typed().into()));
    table.insert("feed".into(), Value::Table(feeds.collect()));
    let setting = |Setting { value, kind, .. }: &Setting| match (kind, value.parse::<i64>()) {
        (SettingKind::Flag, _) => Value::Boolean(value == "true"),
        (_, Ok(number)) if number.to_string() == *value => number.into(),
        _ => value.as_str().into(),
    };
    for pass in registry::configurable().filter(|&pass| {
        config.passes.contains(&pass) || config.settings_of(pass) != Config::default().settings_of(pass)
    }) {
        let settings = config.settings_of(pass).into_iter().map(|entry| (entry.key.to_owned(), setting(&entry)));
        let settings: Table = settings.collect();
        table.extend((!settings.is_empty()).then(|| (pass.name.into(), Value::Table(settings))));
    }
    table
}

pub fn write(config: &Config, path: &Path) -> Result<(), FileError> {
    Staged::write(path, |out| out.write_all(to_toml(config).as_bytes()))?.commit()
}
