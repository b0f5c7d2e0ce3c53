//! A [`Config`] as a TOML file. Its keys are the command line's options, and take the same values.

use std::path::Path;

use itertools::Itertools;
use toml::{
    Spanned, Table, Value,
    de::{DeTable, DeValue},
};

use super::{FileError, Staged, text, windows_paths};
use crate::{
    base::words,
    engine::{
        driver::{
            Config,
            config::{
                Setting, SettingKind, parse_flag, parse_names, parse_number, parse_passes, parse_shape, spell_shape,
            },
        },
        passes::Pass,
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
    let is_its_key = |pass: &Pass| key.trim().eq_ignore_ascii_case(&format!("{}.profile", pass.name()));
    // A file named `2` in the working directory is no profile.
    let is_built_in = || Config::default().set(key, value).is_ok();
    let Some(pass) = Pass::ALL.into_iter().find(is_its_key).filter(|_| is_file && !is_built_in()) else {
        return config.set(key, value);
    };
    // Absolute, so that a saved config finds it from any folder.
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let outcome = text::read_file(path).and_then(|text| {
        config.set_custom_profile(pass, &absolute.to_string_lossy(), &text).map_err(|cause| FileError::new(path, cause))
    });
    outcome.map_err(|error| error.to_string())
}

/// Where in the file, and what.
type Mistake = (usize, String);

pub fn parse(source: &str) -> Result<Config, String> {
    parse_over(Config::default(), source)
}

fn parse_over(config: Config, source: &str) -> Result<Config, String> {
    let source = &windows_paths::as_typed(source);
    let table = DeTable::parse(source).map_err(|error| words::toml_error(source, &error))?;
    fill(config, table.get_ref()).map_err(|(offset, cause)| words::at_line(source, offset, &cause))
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
    let is_table = key == "feed" || key == "edit" || Pass::configurable().any(|pass| pass.name() == key);
    if let Some(table) = value.get_ref().as_table().filter(|_| is_table) {
        return table.iter().try_for_each(|(name, value)| {
            let typed = words_of(value.get_ref()).map(|words| words.join(","));
            let outcome = match key.as_str() {
                "feed" => {
                    typed.and_then(|typed| parse_shape(if typed.is_empty() { "scalar" } else { &typed })).map(|shape| {
                        config.feed.insert(name.get_ref().to_string(), shape);
                    })
                }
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
        "passes" => joined().and_then(|typed| parse_passes(&typed)).map(|passes| config.passes = passes),
        "signature" => joined().map(|name| config.signature = Some(name).filter(|name| !name.is_empty())),
        "tags" => joined().map(|typed| config.source.tags = parse_names(&typed)),
        "fetch" => listed().map(|names| config.fetch = names),
        "keep" => listed().map(|names| config.keep = names),
        "target" => joined().and_then(|typed| typed.parse()).map(|target| config.target = Some(target)),
        "place" => joined().and_then(|typed| parse_flag(&typed)).map(|place| config.place = place),
        "compare" => joined().map(|path| config.source.compare = Some(path).filter(|path| !path.is_empty())),
        "series" => joined()
            .and_then(|typed| parse_number(&typed, 1))
            .map(|number| config.source.series = Some(number as usize)),
        "ignore" => joined().map(|typed| config.ignore = parse_names(&typed)),
        _ if is_table => Err(format!("`{key}` is a table: write [{key}], and its entries below")),
        _ => {
            let keys = KEYS.into_iter().chain(Pass::configurable().map(Pass::name));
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
        config.passes.iter().filter(|pass| !pass.is_plugin()).map(|pass| pass.name()).collect_vec().into(),
    );
    table.extend(config.signature.iter().map(|name| ("signature".into(), name.as_str().into())));
    table.extend((!config.source.tags.is_empty()).then(|| ("tags".into(), config.source.tags.clone().into())));
    table.insert("fetch".into(), config.fetch.clone().into());
    table.insert("keep".into(), config.keep.clone().into());
    if let Some(target) = &config.target {
        table.insert("target".into(), target.to_string().into());
    }
    table.insert("place".into(), config.place.into());
    table.extend(config.source.compare.iter().map(|path| ("compare".into(), path.as_str().into())));
    table.extend(config.source.series.map(|number| ("series".into(), (number as i64).into())));
    table.extend((!config.ignore.is_empty()).then(|| ("ignore".into(), config.ignore.clone().into())));
    table.extend((!config.edits.is_empty()).then(|| ("edit".into(), config.edits.clone().into())));
    let feeds = config.feed.iter().map(|(name, shape)| (name.clone(), spell_shape(shape).into()));
    table.insert("feed".into(), Value::Table(feeds.collect()));
    let setting = |Setting { value, kind, .. }: &Setting| match (kind, value.parse::<i64>()) {
        (SettingKind::Flag, _) => Value::Boolean(value == "true"),
        (_, Ok(number)) if number.to_string() == *value => number.into(),
        _ => value.as_str().into(),
    };
    for pass in Pass::configurable()
        .filter(|&pass| config.passes.contains(&pass) || config.settings(pass) != Config::default().settings(pass))
    {
        let settings = config.settings(pass).into_iter().map(|entry| (entry.key.to_owned(), setting(&entry)));
        let settings: Table = settings.collect();
        table.extend((!settings.is_empty()).then(|| (pass.name().into(), Value::Table(settings))));
    }
    table
}

pub fn write(config: &Config, path: &Path) -> Result<(), FileError> {
    Staged::write(path, |out| out.write_all(to_toml(config).as_bytes()))?.commit()
}
