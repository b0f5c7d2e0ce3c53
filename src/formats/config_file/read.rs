//! TOML to a config.

use std::path::Path;

use itertools::Itertools;
use toml::{
    Spanned, Table,
    de::{DeTable, DeValue},
};

use super::{
    error::{ConfigFileError, Mistake},
    keys::{VERSION, is_table},
};
use crate::{
    base::{
        line_error::{LineError, line_at},
        typed::{parse_flag, parse_names, parse_number},
        words,
    },
    engine::{
        driver::{Config, parse_passes},
        passes::settings::ProfileSlot,
    },
    formats::{
        files::{FileError, windows_paths},
        text,
    },
};

pub fn read(path: &Path) -> Result<Config, FileError> {
    read_over(Config::default(), path)
}

/// What the file leaves out stays as in `defaults`.
pub fn read_over(defaults: Config, path: &Path) -> Result<Config, FileError> {
    parse_over(defaults, &text::read_file(path)?).map_err(|cause| FileError::new(path, cause))
}

pub fn parse(source: &str) -> Result<Config, ConfigFileError> {
    parse_over(Config::default(), source)
}

fn parse_over(defaults: Config, source: &str) -> Result<Config, ConfigFileError> {
    let source = &windows_paths::as_typed(source);
    let table = DeTable::parse(source).map_err(|error| ConfigFileError::Syntax(LineError::of_toml(source, &error)))?;
    fill(defaults, table.get_ref()).map_err(|Located { offset, mistake }| ConfigFileError::Entry {
        line: line_at(source.as_bytes(), offset),
        mistake,
    })
}

/// For a config inside another file.
pub fn from_table(defaults: Config, table: &Table) -> Result<Config, Mistake> {
    let text = table.to_string();
    let table = DeTable::parse(&text).map_err(|error| Mistake::Syntax(Box::new(error)))?;
    fill(defaults, table.get_ref()).map_err(|located| located.mistake)
}

/// [`Config::set`], which also takes the path of a backend profile. The engine itself reads no file.
pub fn set(config: &mut Config, key: &str, value: &str) -> Result<(), Mistake> {
    // A built-in name comes first, so that a file named `2` in the working directory is no profile.
    let Err(error) = config.set(key, value) else { return Ok(()) };
    let path = Path::new(value.trim());
    let names_file = path.is_file() || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"));
    match config.profile_slot(key) {
        Some(slot) if names_file => Ok(load_profile(slot, path)?),
        _ => Err(error.into()),
    }
}

fn load_profile(slot: &mut dyn ProfileSlot, path: &Path) -> Result<(), FileError> {
    // Absolute, so that a saved config finds the profile from any folder.
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    slot.set_file(&absolute.to_string_lossy(), &text::read_file(path)?).map_err(|cause| FileError::new(path, cause))
}

/// A mistake, with the offset of its value in the text.
struct Located {
    offset: usize,
    mistake: Mistake,
}

impl Located {
    fn at(value: &Spanned<DeValue>, mistake: Mistake) -> Self {
        Self { offset: value.span().start, mistake }
    }
}

fn fill(mut config: Config, table: &DeTable) -> Result<Config, Located> {
    // A later version explains any other mistake, so the version is looked at first.
    for (key, value) in table.iter().sorted_by_key(|(key, _)| key.get_ref() != "version") {
        let key = key.get_ref().to_lowercase();
        match value.get_ref().as_table() {
            Some(entries) if is_table(&key) => apply_table(&mut config, &key, entries)?,
            _ => apply_option(&mut config, &key, value.get_ref()).map_err(|mistake| Located::at(value, mistake))?,
        }
    }
    Ok(config)
}

/// `table` is `edit`, `feed`, `bind` or the name of a pass.
fn apply_table(config: &mut Config, table: &str, entries: &DeTable) -> Result<(), Located> {
    for (name, value) in entries {
        let name = name.get_ref();
        let at_value = |mistake| Located::at(value, mistake);
        match table {
            "edit" => apply_edits(config, name, value)?,
            "feed" => apply_feed(config, name, value.get_ref()).map_err(at_value)?,
            "bind" => {
                config.bind.insert(name.to_string(), as_attribute(value)?);
            }
            pass => {
                let typed = as_typed(value.get_ref()).map_err(at_value)?;
                set(config, &format!("{pass}.{name}"), &typed).map_err(at_value)?;
            }
        }
    }
    Ok(())
}

fn apply_edits(config: &mut Config, node: &str, edits: &Spanned<DeValue>) -> Result<(), Located> {
    let Some(entries) = edits.get_ref().as_table() else {
        return Err(Located::at(edits, Mistake::EditsNotATable { node: node.to_owned() }));
    };
    for (key, value) in entries {
        config.set_edit(node, key.get_ref(), &as_attribute(value)?);
    }
    Ok(())
}

/// A value as an attribute or a tensor would be typed, where a list has brackets.
fn as_attribute(value: &Spanned<DeValue>) -> Result<String, Located> {
    let words = words_of(value.get_ref()).map_err(|mistake| Located::at(value, mistake))?;
    Ok(if value.get_ref().is_array() { words::list(words) } else { words.concat() })
}

fn apply_feed(config: &mut Config, tensor: &str, shape: &DeValue) -> Result<(), Mistake> {
    let typed = as_typed(shape)?;
    let shape = if typed.is_empty() { "scalar" } else { &typed };
    config.feed.insert(tensor.to_owned(), shape.parse()?);
    Ok(())
}

fn apply_option(config: &mut Config, key: &str, value: &DeValue) -> Result<(), Mistake> {
    match key {
        "version" => {
            let version = as_typed(value)?;
            if version.parse() != Ok(VERSION) {
                return Err(Mistake::Version(version));
            }
        }
        "passes" => config.passes = parse_passes(&as_typed(value)?)?,
        "signature" => config.signature = unless_empty(as_typed(value)?),
        "tags" => config.tags = parse_names(&as_typed(value)?),
        "fetch" => config.fetch = words_of(value)?,
        "keep" => config.keep = words_of(value)?,
        "target" => config.target = Some(as_typed(value)?.parse()?),
        "place" => config.place = parse_flag(&as_typed(value)?)?,
        "compare" => config.compare = unless_empty(as_typed(value)?),
        "series" => config.series = Some(parse_number(&as_typed(value)?, 1)? as usize),
        "profile" => config.profiles = words_of(value)?,
        "ignore" => *config.ignored_mut() = parse_names(&as_typed(value)?),
        _ if is_table(key) => return Err(Mistake::NotATable { key: key.to_owned() }),
        _ => return Err(Mistake::UnknownKey { key: key.to_owned() }),
    }
    Ok(())
}

fn unless_empty(text: String) -> Option<String> {
    if text.is_empty() { None } else { Some(text) }
}

/// A value as it would be typed on the command line, where a list has commas.
fn as_typed(value: &DeValue) -> Result<String, Mistake> {
    Ok(words_of(value)?.join(","))
}

/// One word for a scalar, and one for each item of a list.
fn words_of(value: &DeValue) -> Result<Vec<String>, Mistake> {
    Ok(match value {
        DeValue::String(text) => vec![text.to_string()],
        DeValue::Integer(number) => vec![number.to_string()],
        DeValue::Float(number) => vec![number.to_string()],
        DeValue::Boolean(flag) => vec![flag.to_string()],
        DeValue::Array(items) => items.iter().map(|item| words_of(item.get_ref())).flatten_ok().try_collect()?,
        other => return Err(Mistake::WrongType { toml_type: other.type_str() }),
    })
}
