//! Why a picture or a web page could not be written.

use std::{io, path::PathBuf};

use super::png::PngError;
use crate::{
    app::{
        canvas::print::TooManyBoxes,
        state::{AnalysisError, saved_view::ViewError},
    },
    formats::{FileError, workspace::MissingModel},
};

#[derive(Debug, thiserror::Error)]
pub enum PictureError {
    #[error("{}: end the name in .svg, .png or .dot for a picture, or in .html for the walk", path.display())]
    UnknownEnding { path: PathBuf },
    #[error(transparent)]
    MissingModel(#[from] MissingModel),
    #[error("`{name}` is not in the graph at this step; `passlens explain` says when it is")]
    NotAtStep { name: String },
    #[error("no node's name starts with `{prefix}`")]
    NoSuchScope { prefix: String },
    #[error(transparent)]
    Analysis(#[from] AnalysisError),
    #[error(transparent)]
    View(#[from] ViewError),
    #[error(transparent)]
    TooManyBoxes(#[from] TooManyBoxes),
    #[error("the picture cannot be made a PNG ({0}); write .svg, or show less of the graph")]
    Png(#[from] PngError),
    #[error(transparent)]
    Dot(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    File(#[from] FileError),
}
