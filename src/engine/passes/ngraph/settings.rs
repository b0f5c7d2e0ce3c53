//! The `ngraph.*` settings.

use std::sync::Arc;

use super::profile::{BUILT_IN, Profile};
use crate::engine::{
    config::{choose, name_of, parse_names},
    passes::cluster::Emit,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The name of a built-in profile, or the path that `custom_profile` came from.
    profile_name: String,
    custom_profile: Option<Arc<Profile>>,
    pub emit: Emit,
    /// Names of nodes to leave out.
    pub exclude: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { profile_name: BUILT_IN[0].0.to_owned(), custom_profile: None, emit: Emit::Native, exclude: Vec::new() }
    }
}

impl Settings {
    /// `None` if there is no such key.
    pub fn set(&mut self, key: &str, value: &str) -> Option<Result<(), String>> {
        Some(match key {
            "profile" => match choose(value, &BUILT_IN.map(|(name, _)| (name, name))) {
                Ok(name) => {
                    (self.profile_name, self.custom_profile) = (name.to_owned(), None);
                    Ok(())
                }
                Err(choices) => Err(choices + ", or the path of a .toml file"),
            },
            "emit" => choose(value, &Emit::CHOICES).map(|emit| self.emit = emit),
            "exclude" => {
                self.exclude = parse_names(value);
                Ok(())
            }
            _ => return None,
        })
    }

    /// `text` is what the file at `path` holds.
    pub fn set_custom_profile(&mut self, path: &str, text: &str) -> Result<(), String> {
        (self.custom_profile, self.profile_name) = (Some(Profile::parse(text)?.into()), path.to_owned());
        Ok(())
    }

    pub fn entries(&self) -> Vec<(&'static str, String)> {
        let emit = name_of(self.emit, &Emit::CHOICES);
        vec![("profile", self.profile_name.clone()), ("emit", emit.to_owned()), ("exclude", self.exclude.join(","))]
    }

    pub(super) fn profile(&self) -> Result<Arc<Profile>, String> {
        let built_in = BUILT_IN.iter().find(|(name, _)| *name == self.profile_name).unwrap_or(&BUILT_IN[0]);
        self.custom_profile.clone().map_or_else(|| Profile::parse(built_in.1).map(Arc::new), Ok)
    }
}
