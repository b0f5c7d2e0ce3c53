//! Why an edit cannot be made.

use crate::{
    base::{typed::ValueError, words},
    engine::ir::{AttrBuf, DType, NameError, Op, Problem, Shape},
};

#[derive(Debug, thiserror::Error)]
#[error("cannot edit `{node}`: {cause}")]
pub struct CannotEdit {
    pub node: String,
    pub cause: EditError,
}

/// In these messages, "it" is the node that [`CannotEdit`] names.
#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error("only a node of the file's graph, or one inside a function that runs, can be edited")]
    NotEditable,
    #[error("{}", .0.message)]
    BreaksGraph(Problem),

    #[error("`{typed}` is not the name of an op")]
    NotAnOp { typed: String },
    #[error("{op} takes {}, and this node has {found}", words::count(*expected, "input"))]
    WrongInputCount { op: Op, expected: usize, found: usize },
    #[error("`{typed}` is not a device; write one as cpu, gpu:1 or /device:GPU:0")]
    NotADevice { typed: String },

    #[error("it has no input that its readers could take instead")]
    BypassWithoutInput,
    #[error("only its first output can be bypassed, and others are read")]
    BypassOfSeveralOutputs,
    #[error("its first input is {input}, and its readers take {output}")]
    BypassChangesDtype { input: DType, output: DType },

    #[error("`{typed}` is not a dtype{}", words::did_you_mean(closest.as_deref()))]
    NotADtype { typed: String, closest: Option<String> },
    #[error("a {op} has no dtype to change")]
    NoDtype { op: Op },
    #[error("its value cannot be held in {dtype}")]
    ValueOutOfRange { dtype: DType },

    #[error("a {op} has no attribute `{key}`{}", words::did_you_mean(closest.as_deref()))]
    UnknownAttribute { op: Op, key: String, closest: Option<String> },
    #[error("{key} is a {attr_type}, which cannot be typed")]
    UntypableAttribute { key: String, attr_type: &'static str },
    #[error("the {key} of a {op} is one of {}, and not {}", allowed.as_attr(), value.as_attr())]
    ValueNotAllowed { op: Op, key: String, allowed: AttrBuf, value: AttrBuf },
    #[error("`{typed}` is not a whole number")]
    NotAnInteger { typed: String },
    #[error("`{typed}` is not a number")]
    NotANumber { typed: String },
    #[error("only a node with one output can be bound")]
    BindingOfSeveralOutputs,
    #[error("its dtype is {0}, so no placeholder can stand for it")]
    CannotBeInput(DType),
    #[error("it is inside a loop, which a placeholder cannot be")]
    InputInLoop,
    #[error("only the value of a Const can be typed")]
    NotAConstant,
    #[error("`{typed}` does not fit a constant of {dtype} {shape}")]
    DoesNotFitConstant { typed: String, dtype: DType, shape: Shape },
}
