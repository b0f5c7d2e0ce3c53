//! The setting `profile`, for a backend whose ops differ from version to version.

use std::sync::Arc;

use itertools::Itertools;

use super::profile::{BackendProfile, BuiltInProfile};
use crate::{
    base::{
        line_error::LineError,
        typed::{Expected, ValueError, choose},
    },
    engine::{
        passes::settings::{Field, ProfileSlot},
        trace::Halt,
    },
};

/// The text of a profile that is known to parse.
#[derive(Clone, Debug)]
pub struct ProfileSetting {
    /// The name of a built-in profile, or the path of a file.
    name: String,
    text: Arc<str>,
    built_in: &'static [BuiltInProfile],
    check: fn(&str) -> Result<(), LineError>,
}

impl ProfileSetting {
    /// The backend's first built-in profile.
    pub fn new<P: BackendProfile>() -> Self {
        let BuiltInProfile { name, text } = P::BUILT_IN[0];
        let check = |text: &str| P::parse(text).map(|_| ());
        Self { name: name.to_owned(), text: text.into(), built_in: P::BUILT_IN, check }
    }

    pub fn field(&mut self) -> Field<'_> {
        let built_in_names = self.built_in_names();
        Field::profile("profile", self.name.clone(), self, "The backend's version, or the path of your own profile")
            .suggesting(built_in_names)
    }

    pub fn parse<P: BackendProfile>(&self) -> Result<P, Halt> {
        P::parse(&self.text).map_err(Halt::failed)
    }

    fn built_in_names(&self) -> Vec<&'static str> {
        self.built_in.iter().map(|profile| profile.name).collect()
    }
}

impl PartialEq for ProfileSetting {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.text == other.text
    }
}

impl ProfileSlot for ProfileSetting {
    fn set_built_in(&mut self, typed: &str) -> Result<(), ValueError> {
        let by_name = self.built_in.iter().map(|&profile| (profile.name, profile)).collect_vec();
        let Ok(profile) = choose(typed, &by_name) else {
            let mut choices = self.built_in_names();
            choices.push("or the path of a .toml file");
            return Err(ValueError::new(typed.trim(), Expected::OneOf(choices)));
        };
        self.name = profile.name.to_owned();
        self.text = profile.text.into();
        Ok(())
    }

    fn set_file(&mut self, path: &str, text: &str) -> Result<(), LineError> {
        (self.check)(text)?;
        self.name = path.to_owned();
        self.text = text.into();
        Ok(())
    }
}
