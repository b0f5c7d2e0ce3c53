//! `passlens verify`

use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
};

use super::{
    failure::{Failure, UsageError},
    models::read_single_graph,
    options::Selection,
    progress,
    terminal::{printable, warn},
};
use crate::{
    engine::{
        driver::{Config, parse_feed},
        ir::{Model, Shape, Target},
    },
    external::{
        verification,
        verification::{Request, Side},
    },
    formats,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The original: a graph, a model or a saved tf.data pipeline. It gives the feeds and fetches
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The one to hold against it
    #[arg(value_name = "B")]
    second: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// A tensor to compare; repeatable [default: the signature's outputs, else every node that nothing reads]
    #[arg(long, value_name = "NAME")]
    fetch: Vec<String>,
    /// The shape of a seeded input, as in x=1x224x224x3; repeatable
    #[arg(long, value_name = "NAME=SHAPE", value_parser = parse_feed)]
    feed: Vec<(String, Shape)>,
    /// Values for the feeds, under their names or their keys in the signature [default: seeded ones]
    #[arg(long, value_name = "X.npz")]
    inputs: Option<PathBuf>,
    /// For the seeded inputs
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The difference allowed, as a share of a tensor's largest value [default: 1e-4 for float32]
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    tolerance: Option<f64>,
    /// The device that B is for. With gpu and no GPU here, the CPU stands in for one [default: this TensorFlow as it is]
    #[arg(long)]
    target: Option<Target>,
    /// A Python that has TensorFlow
    #[arg(long, value_name = "EXE", default_value = verification::DEFAULT_PYTHON)]
    python: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("write a number such as 1e-3")]
struct NotAShare;

fn parse_share(typed: &str) -> Result<f64, NotAShare> {
    const LARGEST: f64 = 1e9;
    match typed.trim().parse() {
        Ok(share) if (0.0..=LARGEST).contains(&share) => Ok(share),
        _ => Err(NotAShare),
    }
}

/// Returns whether the two models agree.
pub(super) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<bool, Failure> {
    let mut config = Config {
        fetch: arguments.fetch.clone(),
        feed: arguments.feed.iter().cloned().collect(),
        target: arguments.target.clone(),
        ..Config::default()
    };
    config.check().map_err(UsageError::Config)?;
    arguments.selection.apply(&mut config);
    let first = read_single_graph(&arguments.first, &config.source())?;
    let second = read_single_graph(&arguments.second, &config.source())?;
    let sides = [&side(&arguments.first, &first), &side(&arguments.second, &second)];
    let request = Request {
        python: arguments.python.clone(),
        inputs: arguments.inputs.clone(),
        seed: arguments.seed,
        tolerance: arguments.tolerance,
        // The target says where the second model runs, and no pass plans for it.
        target: config.target.take(),
    };
    let verify = || verification::verify(sides, &config, &request, &AtomicBool::new(false));
    let verdict = progress::during("Running both in TensorFlow".to_owned(), verify)?;
    for warning in verdict.warnings() {
        warn(warning);
    }
    // The exit status is the answer, also for a reader that has gone.
    let _ = writeln!(out, "{}", printable(&verdict.to_string())).and_then(|()| out.flush());
    Ok(verdict.agrees())
}

fn side<'a>(path: &Path, model: &'a Model) -> Side<'a> {
    Side { name: path.display().to_string(), model, folder: formats::folder_holding(path) }
}
