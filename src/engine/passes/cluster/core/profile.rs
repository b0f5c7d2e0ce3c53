//! The parts that the backends' profiles have in common.

use std::{collections::BTreeMap, fmt::Display};

use serde::de::DeserializeOwned;
use toml::{Spanned, Value};

use super::{by_profile, codes};
use crate::{
    base::{line_error::LineError, words},
    engine::{
        ir::{Attr, DType, Node, Op},
        passes::refusal::Refusal,
    },
};

/// What a backend supports, as a TOML file says it.
pub trait Profile: Sized {
    /// Names and texts. The first is the default.
    const BUILT_IN: [(&'static str, &'static str); 2];

    fn parse(text: &str) -> Result<Self, LineError>;
}

/// What a node's attributes must be.
#[derive(Debug)]
pub struct Form {
    /// By type attribute.
    types: Vec<(String, Vec<DType>)>,
    /// Each with whether the attribute must have that value, or must not.
    values: Vec<(String, Value, bool)>,
}

impl Form {
    pub fn check(&self, node: &Node) -> Result<(), Refusal> {
        for (key, value, wanted) in &self.values {
            if node.attr(key).is_some_and(|attr| equals(attr, value)) != *wanted {
                let verb = if *wanted { "is not" } else { "is" };
                return Err(by_profile(&codes::FAILED_CONFIRMATION, format!("its {key} {verb} {value}")));
            }
        }
        for (key, allowed) in &self.types {
            let dtype = node.dtype_attr(key).unwrap_or_default();
            if !allowed.contains(&dtype) {
                let because = format!("its {key} is {dtype}, and the backend takes {}", words::list(allowed));
                return Err(by_profile(&codes::FAILED_TYPE, because));
            }
        }
        Ok(())
    }
}

fn equals(attr: Attr, value: &Value) -> bool {
    match value {
        Value::Boolean(flag) => attr.bool() == Some(*flag),
        Value::Integer(number) => attr.int() == Some(*number),
        other => other.as_str().is_some_and(|text| attr.text() == Some(text)),
    }
}

/// Checks the names in a profile, and gives each mistake its line.
pub struct Reader<'a> {
    text: &'a str,
    dtype_lists: BTreeMap<String, Vec<DType>>,
}

impl<'a> Reader<'a> {
    pub fn new<File: DeserializeOwned>(text: &'a str) -> Result<(Self, File), LineError> {
        let file = toml::from_str(text).map_err(|error| LineError::of_toml(text, &error))?;
        Ok((Self { text, dtype_lists: BTreeMap::new() }, file))
    }

    pub fn mistake<T>(&self, place: &Spanned<T>, cause: impl Display) -> LineError {
        LineError::at(self.text, place.span().start, cause)
    }

    /// The value that goes with `name`. `what` completes "it is not …".
    pub fn look_up<'k, T>(
        &self,
        name: &Spanned<String>,
        what: &str,
        known: impl Iterator<Item = (&'k str, T)> + Clone,
    ) -> Result<T, LineError> {
        known.clone().find(|(key, _)| key == name.get_ref()).map(|(_, value)| value).ok_or_else(|| {
            let hint = words::did_you_mean(words::closest(name.get_ref(), known.map(|(key, _)| key)));
            self.mistake(name, &format!("`{}` is not {what}{hint}", name.get_ref()))
        })
    }

    /// Reads the table `[dtypes]`.
    pub fn learn_dtypes(&mut self, lists: BTreeMap<String, Vec<Spanned<String>>>) -> Result<(), LineError> {
        for (list, names) in lists {
            let dtype = |name| self.look_up(name, "a dtype", DType::all().map(|dtype| (dtype.name(), dtype)));
            let dtypes = names.iter().map(dtype).collect::<Result<_, _>>()?;
            self.dtype_lists.insert(list, dtypes);
        }
        Ok(())
    }

    pub fn dtypes(&self, list: &Spanned<String>) -> Result<Vec<DType>, LineError> {
        let known = self.dtype_lists.iter().map(|(name, dtypes)| (name.as_str(), dtypes));
        self.look_up(list, "a list under [dtypes]", known).cloned()
    }

    /// A misspelt op would silently match no node.
    pub fn check_op(&self, op: &Spanned<String>) -> Result<(), LineError> {
        Op::check_spelling(op.get_ref()).map_err(|cause| self.mistake(op, &cause))
    }

    pub fn form(
        &self,
        types: BTreeMap<String, Spanned<String>>,
        require: BTreeMap<String, Spanned<Value>>,
        forbid: BTreeMap<String, Spanned<Value>>,
    ) -> Result<Form, LineError> {
        let types = types.into_iter().map(|(key, list)| Ok((key, self.dtypes(&list)?)));
        let values =
            require.into_iter().map(|entry| (entry, true)).chain(forbid.into_iter().map(|entry| (entry, false)));
        let values = values.map(|((key, value), wanted)| match value.get_ref() {
            Value::Boolean(_) | Value::Integer(_) | Value::String(_) => Ok((key, value.into_inner(), wanted)),
            _ => Err(self.mistake(&value, &format!("{key} must be a string, an integer, true or false"))),
        });
        Ok(Form { types: types.collect::<Result<_, LineError>>()?, values: values.collect::<Result<_, _>>()? })
    }
}
