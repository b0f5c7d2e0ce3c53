//! Reads the values that users type, in a flag, a config file or a form.

use std::fmt;

use super::words;

/// What was typed is not a value of the kind that is needed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{typed}` is not {expected}")]
pub struct ValueError {
    pub typed: String,
    pub expected: Expected,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expected {
    OneOf(Vec<&'static str>),
    WholeNumberFrom(i64),
    /// A `kind` of name, such as "an op", and the known name that the user has probably meant.
    Named {
        kind: &'static str,
        closest: Option<&'static str>,
    },
    /// Such as "a shape", and how to write one.
    Form(&'static str),
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OneOf(names) => write!(f, "one of {}", names.join(", ")),
            Self::WholeNumberFrom(least) => write!(f, "a whole number of {least} or more"),
            Self::Named { kind, closest } => write!(f, "{kind}{}", words::did_you_mean(*closest)),
            Self::Form(form) => f.write_str(form),
        }
    }
}

impl ValueError {
    pub fn new(typed: &str, expected: Expected) -> Self {
        Self { typed: typed.to_owned(), expected }
    }

    /// `form` completes "it is not …".
    pub fn not(typed: &str, form: &'static str) -> Self {
        Self::new(typed, Expected::Form(form))
    }
}

/// The value that `typed` names, in any letter case.
pub fn choose<T: Copy>(typed: &str, choices: &[(&'static str, T)]) -> Result<T, ValueError> {
    let wanted = typed.trim().replace('-', "_");
    for &(name, value) in choices {
        if name.eq_ignore_ascii_case(&wanted) {
            return Ok(value);
        }
    }
    let names = choices.iter().map(|&(name, _)| name).collect();
    Err(ValueError::new(typed.trim(), Expected::OneOf(names)))
}

/// The name that [`choose`] takes for a value.
pub fn name_of<T: PartialEq>(value: T, choices: &[(&'static str, T)]) -> &'static str {
    choices.iter().find(|(_, choice)| *choice == value).map_or("", |(name, _)| name)
}

/// Reads `a, b/c`.
pub fn parse_names(typed: &str) -> Vec<String> {
    typed.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// Reads a whole number of `least` or more.
pub fn parse_number(typed: &str, least: i64) -> Result<i64, ValueError> {
    match typed.trim().replace('_', "").parse() {
        Ok(number) if number >= least => Ok(number),
        _ => Err(ValueError::new(typed.trim(), Expected::WholeNumberFrom(least))),
    }
}

/// An empty text and `none` give `None`. Any other text goes to `parse`.
pub fn parse_optional<T, E>(typed: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<Option<T>, E> {
    match typed.trim().to_lowercase().as_str() {
        "" | "none" => Ok(None),
        _ => parse(typed).map(Some),
    }
}

pub fn parse_flag(typed: &str) -> Result<bool, ValueError> {
    let synonyms = [("1", true), ("0", false), ("yes", true), ("no", false), ("on", true), ("off", false)];
    // An error lists only the two usual words.
    choose(typed, &synonyms).or_else(|_| choose(typed, &[("true", true), ("false", false)]))
}

/// Whether a word is a letter followed by letters, digits and underscores.
pub fn is_identifier(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
