//! `passlens verify`

use std::{io::Write, path::PathBuf, sync::atomic::AtomicBool};

use super::{Failure, options::Selection, printable, progress, read_plain, tell};
use crate::{
    engine::{
        driver::{Config, parse_feed},
        ir::{Shape, Target},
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

fn parse_share(typed: &str) -> Result<f64, String> {
    typed
        .trim()
        .parse()
        .ok()
        .filter(|share: &f64| (0.0..=1e9).contains(share))
        .ok_or_else(|| "write a number such as 1e-3".to_owned())
}

/// Returns whether the two agree.
pub(super) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<bool, Failure> {
    let mut config =
        Config { fetch: arguments.fetch.clone(), feed: arguments.feed.iter().cloned().collect(), ..Config::default() };
    config.target.clone_from(&arguments.target);
    config.check().map_err(|error| Failure::Usage(error.to_string()))?;
    arguments.selection.apply(&mut config);
    let paths = [&arguments.first, &arguments.second];
    let models = [read_plain(paths[0], &config.source())?, read_plain(paths[1], &config.source())?];
    let sides = [0, 1].map(|side| Side {
        name: paths[side].display().to_string(),
        model: &models[side],
        folder: formats::folder_holding(paths[side]),
    });
    let Arguments { python, inputs, seed, tolerance, .. } = arguments;
    let target = config.target.take();
    let request =
        Request { python: python.clone(), inputs: inputs.clone(), seed: *seed, tolerance: *tolerance, target };
    let verify = || verification::verify(sides.each_ref(), &config, &request, &AtomicBool::new(false));
    let outcome = progress::during("Running both in TensorFlow".to_owned(), verify).map_err(Failure::Other)?;
    for warning in outcome.warnings() {
        tell("warning", &warning);
    }
    // The exit status is the answer, also for a reader that has gone.
    let _ = writeln!(out, "{}", printable(&outcome.to_string())).and_then(|()| out.flush());
    Ok(outcome.agrees())
}
