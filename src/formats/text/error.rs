//! Mistakes in the text format.

use std::fmt;

use crate::{
    base::words,
    formats::schema::{MAX_NESTING, Type},
};

/// The mistake is boxed to keep the parser's results small.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {mistake}")]
pub struct TextError {
    pub(super) line: usize,
    pub(super) mistake: Box<Mistake>,
}

#[derive(Debug, thiserror::Error)]
pub enum Mistake {
    #[error("it is empty but for comments")]
    OnlyComments,
    #[error("the file is cut short: it ends where {0} belongs")]
    EndsEarly(Expected),
    #[error("expected {expected}, and found `{}`", found.escape_debug().to_string().replace("\\\"", "\""))]
    Unexpected { expected: Expected, found: String },
    #[error("the file is cut short: it ends inside a string")]
    EndsInString,
    #[error("a string is not closed before the end of the line")]
    UnclosedString,
    #[error("a string has a backslash that starts no escape")]
    BadEscape,
    #[error("`{field}` is not valid UTF-8; save the file in that encoding")]
    NotUtf8 { field: &'static str },
    #[error("`{field}` cannot follow `{earlier}` here: only one is allowed")]
    OnlyOneAllowed { field: &'static str, earlier: &'static str },
    #[error("{message} has no field `{name}`{}", words::did_you_mean(*closest))]
    UnknownField { message: &'static str, name: String, closest: Option<&'static str> },
    #[error("{message} has no field `{name}`; is a bracket missing, or one too many?")]
    MisplacedField { message: &'static str, name: String },
    #[error("`{name}` is not a value of `{field}`{}", words::did_you_mean(*closest))]
    UnknownEnumValue { field: &'static str, name: String, closest: Option<&'static str> },
    #[error("messages are nested deeper than the limit of {MAX_NESTING}")]
    TooDeep,
}

/// What the parser was ready for.
#[derive(Clone, Copy, Debug)]
pub enum Expected {
    Container,
    Field,
    FieldOrClosingBracket,
    Token(u8),
    String,
    AnyValue,
    Number { field: &'static str, kind: Type },
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Container => {
                f.write_str("the start of a TensorFlow GraphDef, MetaGraph or SavedModel, such as `node`")
            }
            Self::Field => f.write_str("a field"),
            Self::FieldOrClosingBracket => f.write_str("a field or a closing bracket"),
            Self::Token(token) => write!(f, "`{}`", char::from(*token)),
            Self::String => f.write_str("a string in quotes"),
            Self::AnyValue => f.write_str("a value"),
            Self::Number { field, kind } => {
                let kind = kind.as_str_name().trim_start_matches("TYPE_").to_lowercase();
                write!(f, "a value of type {kind} for `{field}`")
            }
        }
    }
}
