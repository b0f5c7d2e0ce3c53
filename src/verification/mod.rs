//! Runs two models in the user's own TensorFlow, and compares what they give.
//!
//! We read the models and say what to feed and fetch. `assets/verify.py` only runs graphs and measures.

mod job;
mod outcome;

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
};

use itertools::Itertools;

pub use self::{job::Side, outcome::Outcome};
use crate::{engine::config::Config, process};

const SCRIPT: &str = include_str!("../../assets/verify.py");
pub const DEFAULT_PYTHON: &str = "python3";
const HOW_TO_GET_IT: &str = "Install TensorFlow with `pip install tensorflow`, or name a Python that has it (--python)";

#[derive(Clone, Debug)]
pub struct Request {
    pub python: PathBuf,
    /// A `.npz` with values for the feeds.
    pub inputs: Option<PathBuf>,
    pub seed: u64,
    /// Relative to a tensor's largest value. `None` for one that suits its dtype.
    pub tolerance: Option<f64>,
}

/// `config` gives the signature, the fetches and the feeds' shapes.
pub fn verify(
    sides: [&Side; 2],
    config: &Config,
    request: &Request,
    cancelled: &AtomicBool,
) -> Result<Outcome, String> {
    let unwritable = |error: io::Error| format!("cannot write a temporary file: {error}");
    let folder = process::scratch_folder().map_err(unwritable)?;
    let [script, job, answer, log] =
        ["verify.py", "job.json", "answer.json", "log.txt"].map(|name| folder.path().join(name));
    let described = job::describe(sides, config, request, folder.path())?;
    let described = serde_json::to_vec(&described).map_err(|error| format!("cannot tell Python of it: {error}"))?;
    fs::write(&job, described).and_then(|()| fs::write(&script, SCRIPT)).map_err(unwritable)?;

    let log_file = File::create(&log).map_err(unwritable)?;
    let mut command = Command::new(&request.python);
    // Only oneDNN has NCHW kernels for a CPU.
    command.args([&script, &job, &answer]).env("TF_ENABLE_ONEDNN_OPTS", "1").env("TF_CPP_MIN_LOG_LEVEL", "2");
    command.stdin(Stdio::null()).stdout(log_file.try_clone().map_err(unwritable)?).stderr(log_file);
    let python = request.python.display();
    let status = process::run(&mut command, || cancelled.load(Ordering::Relaxed))
        .map_err(|error| format!("cannot run {python}: {error}. {HOW_TO_GET_IT}"))?
        .ok_or("it was cancelled")?;
    match fs::read(&answer).ok().and_then(|answer| serde_json::from_slice(&answer).ok()) {
        Some(outcome::Answer::Compared(outcome)) => Ok(outcome.between(sides)),
        Some(outcome::Answer::NoTensorflow(cause)) => {
            Err(format!("{python} cannot import TensorFlow ({cause}). {HOW_TO_GET_IT}"))
        }
        Some(outcome::Answer::Failed(cause)) => Err(cause),
        None => Err(format!("{python} ended without an answer ({status}){}", last_lines(&log))),
    }
}

fn last_lines(log: &Path) -> String {
    let log = fs::read(log).unwrap_or_default();
    String::from_utf8_lossy(&log).lines().tail(3).map(|line| format!("\n{line}")).collect()
}
