//! The captions that make a workspace a lesson.

use std::{collections::BTreeMap, iter};

use serde::{Deserialize, Serialize};
use toml::Table;

use crate::{
    engine::driver::Config,
    formats::{config_file, config_file::Mistake},
};

/// By `original`, a pass, or `pass/phase`.
type Captions = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lesson {
    pub title: String,
    pub summary: String,
    pub captions: Captions,
    /// The phases, as `pass/phase`, that the walk takes one rewrite at a time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub by_rewrite: Vec<String>,
    /// The settings that the captions speak of, if they are not the workspace's.
    pub(super) config: Option<Table>,
    #[serde(rename = "try", skip_serializing_if = "Vec::is_empty")]
    pub variations: Vec<Variation>,
}

/// The lesson with something changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variation {
    pub label: String,
    /// Settings that override the lesson's.
    config: Table,
    pub captions: Captions,
}

impl Lesson {
    pub fn config(&self, variation: Option<&Variation>) -> Result<Config, Mistake> {
        let mut config = Config::default();
        if let Some(table) = &self.config {
            config = config_file::from_table(config, table)?;
        }
        if let Some(variation) = variation {
            config = config_file::from_table(config, &variation.config)?;
        }
        Ok(config)
    }

    /// `None` with settings that the lesson does not speak of. `phase` is `pass/phase`, or `None` for the original.
    pub fn caption(&self, config: &Config, phase: Option<&str>) -> Option<&str> {
        let mut choices = iter::once(None).chain(self.variations.iter().map(Some));
        let current = choices.find(|&variation| self.config(variation).is_ok_and(|own| own == *config))?;
        let of_variation = current.and_then(|variation| caption_in(&variation.captions, phase));
        of_variation.or_else(|| caption_in(&self.captions, phase))
    }
}

/// A phase without a caption of its own has the caption of its pass.
fn caption_in<'a>(captions: &'a Captions, phase: Option<&str>) -> Option<&'a str> {
    let caption = match phase {
        None => captions.get("original"),
        Some(path) => captions.get(path).or_else(|| captions.get(path.split_once('/')?.0)),
    };
    Some(caption?.trim())
}
