//! Runs one model with Grappler on: to time its ops, or so that TensorFlow dumps its graphs.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use serde::{Deserialize, Serialize};

use super::{
    error::TensorflowError,
    job,
    request::{Request, Side},
    script::Python,
};
use crate::{
    engine::{
        driver::Config,
        ir::{Timings, split_port},
    },
    formats::timings,
};

pub const DEFAULT_RUNS: usize = 20;

#[derive(Serialize)]
struct Job<'a> {
    model: &'a job::Job<'a>,
    runs: usize,
    /// If set, the model runs once, and TensorFlow dumps into this folder.
    dumps: Option<&'a Path>,
    scratch: &'a Path,
}

#[derive(Deserialize)]
struct Answer {
    /// A `RunMetadata` for each run.
    traces: Vec<PathBuf>,
    seconds: f64,
    version: String,
}

pub struct Measured {
    pub timings: Timings,
    pub runs: usize,
    /// The median of runs that were not traced, from the call to its return.
    pub wall_micros: f64,
    /// TensorFlow's.
    pub version: String,
}

/// The nodes that a run was made with.
pub struct Endpoints {
    pub fetches: Vec<String>,
    pub feeds: Vec<String>,
}

/// After a warm-up, takes the median of `runs` traced runs. A slow model gets fewer.
pub fn profile(
    side: &Side,
    config: &Config,
    request: &Request,
    runs: usize,
    cancelled: &AtomicBool,
) -> Result<Measured, TensorflowError> {
    let must_stop = || cancelled.load(Ordering::Relaxed);
    let python = Python::new(&request.python, &must_stop)?;
    let model = &job::describe_alone(side, config, request, python.scratch())?;
    let answer: Answer = python.ask("measure", &Job { model, runs, dumps: None, scratch: python.scratch() }, &[])?;
    let mut traced = Vec::new();
    for trace in &answer.traces {
        let bytes = fs::read(trace).map_err(TensorflowError::TemporaryFile)?;
        traced.push(timings::parse(&bytes).map_err(TensorflowError::Trace)?);
    }
    let timings = timings::median_of_runs(&traced);
    Ok(Measured { timings, runs: traced.len(), wall_micros: answer.seconds * 1e6, version: answer.version })
}

/// `variables` are those that make TensorFlow dump.
pub fn run_dumping(
    side: &Side,
    config: &Config,
    request: &Request,
    dumps: &Path,
    variables: &[(&str, String)],
    must_stop: &dyn Fn() -> bool,
) -> Result<Endpoints, TensorflowError> {
    let python = Python::new(&request.python, must_stop)?;
    let model = &job::describe_alone(side, config, request, python.scratch())?;
    // The graphs that set the model up are dumped too, and go where nobody looks.
    let mut variables = variables.to_vec();
    variables.push(("TF_DUMP_GRAPH_PREFIX", python.scratch().join("setup").to_string_lossy().into_owned()));
    python.ask::<Answer>(
        "measure",
        &Job { model, runs: 1, dumps: Some(dumps), scratch: python.scratch() },
        &variables,
    )?;
    let node = |tensor: &String| split_port(tensor).0.to_owned();
    Ok(Endpoints {
        fetches: model.fetches.iter().map(node).collect(),
        feeds: model.feeds.iter().map(|feed| node(&feed.tensor)).collect(),
    })
}
