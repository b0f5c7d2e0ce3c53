//! What a picture or a web page says of the run as a whole, so that it can be read without the command that made it.

use itertools::Itertools;

use crate::{
    app::state::Analysis,
    engine::driver::{Config, advice::Advice},
};

/// `Target: GPU 7.0 (assumed). Passes: layout. Settings: layout.strategy=optimal.`
pub fn conditions(analysis: &Analysis) -> Option<String> {
    let config = &analysis.config;
    if analysis.is_recorded() || config.passes.is_empty() {
        return None;
    }
    let assumed = if config.target.is_none() { " (assumed)" } else { "" };
    let passes = config.passes.iter().map(|pass| pass.name).join(", ");
    let mut settings = changed_settings(config);
    settings.extend(config.feed.iter().map(|(name, shape)| format!("{name} fed as {shape}")));
    settings.extend(config.bind.iter().map(|(name, value)| format!("{name} bound to {value}")));
    let settings = if settings.is_empty() { "the defaults".to_owned() } else { settings.join(", ") };
    Some(format!("Target: {}{assumed}. Passes: {passes}. Settings: {settings}.", config.target().title()))
}

fn changed_settings(config: &Config) -> Vec<String> {
    let defaults = Config::default();
    let mut changed = Vec::new();
    for pass in config.passes.iter().unique_by(|pass| pass.name).filter(|pass| !pass.is_plugin()) {
        for (setting, default) in config.settings_of(pass).into_iter().zip(defaults.settings_of(pass)) {
            if setting.value != default.value {
                changed.push(format!("{}.{}={}", pass.name, setting.key, setting.value));
            }
        }
    }
    for (node, edits) in config.edits() {
        changed.extend(edits.iter().map(|(key, value)| format!("edit.{node}.{key}={value}")));
    }
    changed
}

/// The result's figures, with its costliest place.
pub fn result(advice: &Advice) -> Option<String> {
    if advice.figures == Default::default() {
        return None;
    }
    let costliest = advice.places.first().map(|place| format!(" Costliest: {place}.")).unwrap_or_default();
    Some(format!("Result: {}.{costliest}", advice.figures))
}

/// The entry with this index, in a few sentences.
pub fn entry(advice: &Advice, index: usize) -> String {
    let entry = &advice.entries[index];
    let relation = advice.relation(index).map(|relation| format!(", {relation}")).unwrap_or_default();
    let options = entry.pasteable().map(|options| format!(" Add {options}")).unwrap_or_default();
    format!("{}{relation}. {}{options}", entry.gain(), entry.message)
}

/// The lines under a picture's title.
pub fn lines(analysis: &Analysis) -> Vec<String> {
    let mut lines = Vec::from_iter(conditions(analysis));
    if let Some(advice) = analysis.advice.get() {
        lines.extend(result(advice));
        if !advice.entries.is_empty() {
            lines.push(format!("First advice: {}", entry(advice, 0)));
        }
    }
    lines
}
