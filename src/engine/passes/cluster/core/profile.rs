//! Reads the keys that the profiles of all backends have.
//!
//! Each backend still lists those keys in its own structs. With serde's `flatten` they could be listed once, but an
//! unknown key would then pass, and a mistake would lose its line.

use std::{collections::BTreeMap, fmt::Display};

use serde::de::DeserializeOwned;
use toml::{Spanned, Value};

use super::constraints::AttrConstraints;
use crate::{
    base::{line_error::LineError, words},
    engine::ir::{DType, Op},
};

/// What a backend supports, as a TOML file says it.
pub trait BackendProfile: Sized {
    /// The first is the default.
    const BUILT_IN: &'static [BuiltInProfile];

    fn parse(text: &str) -> Result<Self, LineError>;
}

#[derive(Clone, Copy, Debug)]
pub struct BuiltInProfile {
    pub name: &'static str,
    pub text: &'static str,
}

/// A name in a profile, with its place in the text.
pub type Name = Spanned<String>;
/// The table `[dtypes]`: named lists of dtypes.
pub type DtypeLists = BTreeMap<String, Vec<Name>>;
/// A row's `types`: for each type attribute, the name of a list of dtypes.
pub type ListsByAttr = BTreeMap<String, Name>;
/// A row's `require` or `forbid`.
pub type AttrValues = BTreeMap<String, Spanned<Value>>;

/// Checks the names in a profile, and gives each mistake its line.
pub struct ProfileReader<'a> {
    text: &'a str,
    dtype_lists: BTreeMap<String, Vec<DType>>,
}

impl<'a> ProfileReader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, dtype_lists: BTreeMap::new() }
    }

    pub fn deserialize<File: DeserializeOwned>(&self) -> Result<File, LineError> {
        toml::from_str(self.text).map_err(|error| LineError::of_toml(self.text, &error))
    }

    fn mistake<T>(&self, place: &Spanned<T>, cause: impl Display) -> LineError {
        LineError::at(self.text, place.span().start, cause)
    }

    pub fn listed_twice(&self, op: &Name) -> LineError {
        self.mistake(op, format!("{} is listed twice", op.get_ref()))
    }

    /// The value that `known` has for `name`. `what` completes "it is not …".
    pub fn look_up<'k, T>(
        &self,
        name: &Name,
        what: &str,
        known: impl Iterator<Item = (&'k str, T)> + Clone,
    ) -> Result<T, LineError> {
        let typed = name.get_ref();
        if let Some((_, value)) = known.clone().find(|(key, _)| key == typed) {
            return Ok(value);
        }
        let hint = words::did_you_mean(words::closest(typed, known.map(|(key, _)| key)));
        Err(self.mistake(name, format!("`{typed}` is not {what}{hint}")))
    }

    /// Call this first, since the rest of a profile refers to these lists by name.
    pub fn define_dtype_lists(&mut self, lists: DtypeLists) -> Result<(), LineError> {
        for (list, names) in lists {
            let dtype = |name| self.look_up(name, "a dtype", DType::all().map(|dtype| (dtype.name(), dtype)));
            let dtypes = names.iter().map(dtype).collect::<Result<_, _>>()?;
            self.dtype_lists.insert(list, dtypes);
        }
        Ok(())
    }

    pub fn dtype_list(&self, list: &Name) -> Result<Vec<DType>, LineError> {
        let known = self.dtype_lists.iter().map(|(name, dtypes)| (name.as_str(), dtypes));
        self.look_up(list, "a list under [dtypes]", known).cloned()
    }

    /// A misspelt op would silently match no node.
    pub fn check_op(&self, op: &Name) -> Result<(), LineError> {
        Op::check_spelling(op.get_ref()).map_err(|cause| self.mistake(op, cause))
    }

    pub fn constraints(
        &self,
        lists: ListsByAttr,
        require: AttrValues,
        forbid: AttrValues,
    ) -> Result<AttrConstraints, LineError> {
        let mut types = Vec::new();
        for (key, list) in lists {
            types.push((key, self.dtype_list(&list)?));
        }
        Ok(AttrConstraints { types, required: self.attr_values(require)?, forbidden: self.attr_values(forbid)? })
    }

    fn attr_values(&self, table: AttrValues) -> Result<Vec<(String, Value)>, LineError> {
        let mut values = Vec::new();
        for (key, value) in table {
            if !matches!(value.get_ref(), Value::Boolean(_) | Value::Integer(_) | Value::String(_)) {
                return Err(self.mistake(&value, format!("{key} must be a string, an integer, true or false")));
            }
            values.push((key, value.into_inner()));
        }
        Ok(values)
    }
}
