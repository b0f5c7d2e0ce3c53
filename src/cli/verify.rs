//! `passlens verify`

use std::{io::Write, path::PathBuf, sync::atomic::AtomicBool};

use super::{
    failure::{Failure, UsageError},
    models::read_to_run,
    progress,
    run_options::{RunOptions, side},
    terminal::{printable, warn},
};
use crate::{
    engine::{driver::Config, ir::Target},
    external::{tensorflow, tensorflow::Request},
    formats::Footprint,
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
    running: RunOptions,
    /// The difference allowed, as a share of a tensor's largest value [default: 1e-4 for float32]
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    tolerance: Option<f64>,
    /// The device that B is for. With gpu and no GPU here, the CPU stands in for one [default: this TensorFlow as it is]
    #[arg(long)]
    target: Option<Target>,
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
    let config = arguments.running.config();
    Config { target: arguments.target.clone(), ..config.clone() }.check().map_err(UsageError::Config)?;
    let first = read_to_run(&arguments.first, &config.source())?;
    let second = read_to_run(&arguments.second, &config.source())?;
    let sides = [&side(&arguments.first, &first), &side(&arguments.second, &second)];
    // The target says where the second model runs, and no pass plans for it.
    let request =
        Request { tolerance: arguments.tolerance, target: arguments.target.clone(), ..arguments.running.request() };
    let verify = || tensorflow::verify(sides, &config, &request, &AtomicBool::new(false));
    let verdict = progress::during("Running both in TensorFlow".to_owned(), verify)?;
    for warning in verdict.warnings() {
        warn(warning);
    }
    let [a, b] = sides.map(|side| format!("{} has {}", side.name, Footprint::of(side.model, &side.model.graph)));
    // The exit status is the answer, also for a reader that has gone.
    let _ = writeln!(out, "{}", printable(&format!("{verdict}\n{a}, and {b}"))).and_then(|()| out.flush());
    Ok(verdict.agrees())
}
