//! What can go wrong in the child: for the host to report, or for the plugin to handle.

use std::{ffi::c_int, io};

use passlens::unstable::{
    base::words,
    engine::ir::RolesError,
    external::plugin::abi::{CODES, INVALID_ARGUMENT, NOT_FOUND},
    formats::ParseError,
};

/// The most names or tensors that one message lists.
pub const MOST_LISTED: usize = 20;

/// Why a plugin gave no result. Each message calls the plugin "it".
#[derive(Debug, thiserror::Error)]
pub enum ChildError {
    #[error("cannot read it: {0}")]
    Unreadable(io::Error),
    #[error("it is not a 64-bit shared library for Linux")]
    NotElf,
    #[error("it does not load: {cause}{}", advice_on(tensorflow_imports))]
    DoesNotLoad { cause: libloading::Error, tensorflow_imports: Vec<String> },
    #[error("it has no TF_InitGraph, so it is no Grappler plugin")]
    NoInit,
    #[error("struct_size in {structure} is 0; set it to {constant}")]
    ZeroSize { structure: &'static str, constant: &'static str },
    #[error("{field} in {structure} is not set")]
    Unset { structure: &'static str, field: &'static str },
    #[error("{function} answered {}: {message}", code_name(*code))]
    Answered { function: &'static str, code: c_int, message: String },
    #[error("cannot give it the graph: {0}")]
    RequestUnreadable(io::Error),
    #[error(transparent)]
    BadGraph(#[from] ParseError),
    #[error(transparent)]
    BadItem(#[from] serde_json::Error),
    #[error("cannot take its result: {0}")]
    ResultUnwritable(io::Error),
}

fn advice_on(tensorflow_imports: &[String]) -> String {
    if tensorflow_imports.is_empty() {
        return String::new();
    }
    let names = words::first_of(tensorflow_imports, MOST_LISTED);
    format!(". It imports what only TensorFlow has ({names}), so run it there")
}

fn code_name(code: c_int) -> String {
    match usize::try_from(code).ok().and_then(|index| CODES.get(index)) {
        Some(&name) => name.to_owned(),
        None => format!("code {code}"),
    }
}

/// Why a call from the plugin fails. The plugin gets this as a `TF_Status`.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("{0} bytes of storage do not hold the names")]
    StorageTooSmall(usize),
    #[error("the buffer to fill is not empty")]
    BufferInUse,
    #[error("the buffer is no GraphDef: {0}")]
    NoGraph(ParseError),
    #[error(transparent)]
    Roles(#[from] RolesError),
    #[error("no op or function is named {0}")]
    UnknownOp(String),
}

impl CallError {
    pub fn code(&self) -> c_int {
        match self {
            Self::UnknownOp(_) => NOT_FOUND,
            _ => INVALID_ARGUMENT,
        }
    }
}
