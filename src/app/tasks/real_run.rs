//! Runs the open model in the user's TensorFlow: to time its nodes, or to capture what TensorFlow's passes do.

use std::{
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
};

use crate::{
    app::state::Analysis,
    engine::driver::Config,
    external::{
        capture::{CaptureError, DEFAULT_LIMIT, Destination, EarlierCapture},
        tensorflow,
        tensorflow::{Request, Side},
    },
    formats,
    formats::timings,
};

fn side(analysis: &Analysis) -> Side<'_> {
    let folder = formats::folder_of(&analysis.model, analysis.origin.path());
    Side { name: analysis.origin.name(), model: &analysis.model, folder }
}

/// Writes the profile to `path`, and returns the config that shows it.
pub fn profile(
    analysis: &Analysis,
    path: &Path,
    python: PathBuf,
    cancelled: &AtomicBool,
) -> Result<Config, CaptureError> {
    let request = Request::seeded(python);
    let measured =
        tensorflow::profile(&side(analysis), &analysis.config, &request, tensorflow::DEFAULT_RUNS, cancelled)?;
    timings::write(&measured.timings, path)?;
    Ok(Config { profiles: vec![path.to_string_lossy().into_owned()], ..analysis.config.clone() })
}

/// A capture that has reached its limit says so when it is opened.
pub fn capture(
    analysis: &Analysis,
    path: &Path,
    python: PathBuf,
    earlier: EarlierCapture,
    cancelled: &AtomicBool,
) -> Result<(), CaptureError> {
    let destination = Destination::create(path, DEFAULT_LIMIT, earlier)?;
    destination.record_model(&side(analysis), &analysis.config, &Request::seeded(python), cancelled)?;
    Ok(())
}
