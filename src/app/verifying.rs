//! Holds the graph at one step against the original, in the user's TensorFlow.

use std::{path::PathBuf, sync::atomic::AtomicBool};

use super::{analysis::Analysis, panels::notice::Notice};
use crate::{
    base::words,
    engine::trace::Step,
    external::{
        verification,
        verification::{Request, Side},
    },
    formats,
};

/// What is verified is the export, read back as anyone else would.
pub fn verify(analysis: &Analysis, step: Step, python: PathBuf, cancelled: &AtomicBool) -> Result<Notice, String> {
    let mut cursor = analysis.run.cursor.clone();
    cursor.seek(&analysis.run.trace, step);
    let mut bytes = Vec::new();
    formats::encode_graph(&analysis.model, &cursor.graph, formats::Encoding::Binary, &mut bytes)
        .map_err(|error| error.to_string())?;
    let now = formats::parse_model(bytes.into())?;
    let folder = analysis.origin.path().and_then(formats::folder_holding);
    let sides = [
        Side { name: "the original".to_owned(), model: &analysis.model, folder },
        Side { name: "this step".to_owned(), model: &now, folder: None },
    ];
    let request =
        Request { python, inputs: None, seed: 0, tolerance: None, target: Some(analysis.config.target().clone()) };
    let outcome = verification::verify(sides.each_ref(), &analysis.config, &request, cancelled)?;
    let warnings = outcome.warnings();
    let report = outcome.to_string();
    let lines = report.lines().chain(warnings.iter().map(String::as_str));
    let message = lines.map(words::sentence).collect::<Vec<_>>().join("\n");
    Ok(match (outcome.agrees(), warnings.is_empty()) {
        (true, true) => Notice::result(message),
        (true, false) => Notice::warning(message),
        (false, _) => Notice::error(message),
    })
}
