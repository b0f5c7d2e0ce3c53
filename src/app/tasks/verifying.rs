//! Runs the graph at one step and the original in the user's TensorFlow, and compares their outputs.

use std::{path::PathBuf, sync::atomic::AtomicBool};

use itertools::Itertools;

use crate::{
    app::state::{Analysis, Notice},
    base::words,
    engine::trace::Step,
    external::{
        tensorflow,
        tensorflow::{Request, Side},
    },
    formats,
    formats::reread,
};

#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error(transparent)]
    Reread(#[from] reread::RereadError),
    #[error(transparent)]
    Run(#[from] tensorflow::TensorflowError),
}

pub struct Verified {
    pub notice: Notice,
    pub step: Step,
    /// The time of a run of the original and of the step, if they agree.
    pub seconds: Option<[f64; 2]>,
}

pub fn verify(
    analysis: &Analysis,
    step: Step,
    step_title: &str,
    python: PathBuf,
    cancelled: &AtomicBool,
) -> Result<Verified, VerifyError> {
    // What is verified is the export, read back as anyone else would read it.
    let exported = reread::graph_alone(&analysis.model, &analysis.cursor_at(step).graph)?;
    let folder = formats::folder_of(&analysis.model, analysis.origin.path());
    let sides = [
        Side { name: "the original".to_owned(), model: &analysis.model, folder },
        Side { name: "that step".to_owned(), model: &exported, folder: None },
    ];
    let request = Request { target: Some(analysis.config.target().clone()), ..Request::seeded(python) };
    let verdict = tensorflow::verify(sides.each_ref(), &analysis.config, &request, cancelled)?;

    let warnings = verdict.warnings();
    let report = verdict.to_string();
    let lines = report.lines().chain(warnings.iter().map(String::as_str));
    // The message stays while the user walks on, so it names its step.
    let message = format!("At the step {step_title}:\n{}", lines.map(words::sentence).join("\n"));
    let notice = if !verdict.agrees() {
        Notice::error(message)
    } else if warnings.is_empty() {
        Notice::result(message)
    } else {
        Notice::warning(message)
    };
    Ok(Verified { notice, step, seconds: verdict.seconds() })
}
