//! Why `freeze` ends a run.

use std::path::PathBuf;

use smol_str::SmolStr;

use crate::{
    base::words,
    engine::{infer::Tensor, ir::ReadError},
};

#[derive(Debug, thiserror::Error)]
pub enum FreezeError {
    #[error(
        "cannot freeze: a copy of each function for each call exceeds the limit of {}",
        words::count(*.max_nodes, "node")
    )]
    TooManyCopies { max_nodes: usize },
    #[error("cannot freeze `{variable}`: {cause}")]
    Unreadable { variable: SmolStr, cause: ReadError },
    #[error(
        "cannot freeze `{variable}`: it is {declared}, and the checkpoint {} has {stored} under {key}",
        .checkpoint.display()
    )]
    Mismatch { variable: SmolStr, declared: Tensor, checkpoint: PathBuf, key: String, stored: Tensor },
}
