//! Runs the graph at one step and the original in the user's TensorFlow, and compares their outputs.

use std::{io, path::PathBuf, sync::atomic::AtomicBool};

use itertools::Itertools;

use crate::{
    app::state::{Analysis, Notice},
    base::words,
    engine::{ir::Model, trace::Step},
    external::{
        tensorflow,
        tensorflow::{Request, Side},
    },
    formats,
};

#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error(transparent)]
    Encode(#[from] io::Error),
    #[error(transparent)]
    ReadBack(#[from] formats::ParseError),
    #[error(transparent)]
    Run(#[from] tensorflow::TensorflowError),
}

pub fn verify(analysis: &Analysis, step: Step, python: PathBuf, cancelled: &AtomicBool) -> Result<Notice, VerifyError> {
    let exported = export_in_memory(analysis, step)?;
    let folder = formats::folder_of(&analysis.model, analysis.origin.path());
    let sides = [
        Side { name: "the original".to_owned(), model: &analysis.model, folder },
        Side { name: "this step".to_owned(), model: &exported, folder: None },
    ];
    let request = Request { target: Some(analysis.config.target().clone()), ..Request::seeded(python) };
    let verdict = tensorflow::verify(sides.each_ref(), &analysis.config, &request, cancelled)?;

    let warnings = verdict.warnings();
    let report = verdict.to_string();
    let lines = report.lines().chain(warnings.iter().map(String::as_str));
    let message = lines.map(words::sentence).join("\n");
    Ok(if !verdict.agrees() {
        Notice::error(message)
    } else if warnings.is_empty() {
        Notice::result(message)
    } else {
        Notice::warning(message)
    })
}

/// What is verified is the export, read back as anyone else would read it.
fn export_in_memory(analysis: &Analysis, step: Step) -> Result<Model, VerifyError> {
    let mut cursor = analysis.run.cursor.clone();
    cursor.seek(&analysis.run.trace, step);
    let mut bytes = Vec::new();
    formats::encode_graph(&analysis.model, &cursor.graph, formats::Encoding::Binary, &mut bytes)?;
    Ok(formats::parse_model(bytes.into())?)
}
