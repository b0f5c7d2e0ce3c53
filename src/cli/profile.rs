//! `passlens profile`

use std::{io::Write, num::NonZeroUsize, path::PathBuf, sync::atomic::AtomicBool};

use super::{
    failure::{Failure, UsageError},
    models::read_to_run,
    progress,
    run_options::{RunOptions, side},
    times,
};
use crate::{
    base::words,
    engine::{
        driver::{run, times::Times},
        ir::Timings,
    },
    external::tensorflow,
    formats::{FileError, Inputs, timings},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A GraphDef, MetaGraph or SavedModel, or a Keras file
    model: PathBuf,
    /// Where to write the times, for --profile
    #[arg(short, long, value_name = "P")]
    output: PathBuf,
    /// How many runs to take the median of. A slow model stops after 30 seconds, or 3 runs [default: 20]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroUsize>,
    #[command(flatten)]
    running: RunOptions,
}

#[derive(Debug, thiserror::Error)]
#[error("it exists, and is no earlier output of this command; name another file")]
struct NotAProfile;

pub(super) fn run(
    Arguments { model: file, output, runs, running }: &Arguments,
    out: &mut impl Write,
) -> Result<(), Failure> {
    let config = running.config();
    let mut model = read_to_run(file, &config.source())?;
    let overwrites_input = |_| UsageError::OverwritesInput { option: "-o", path: output.clone() };
    Inputs::of(Some(file), &model, &config).guard(output).map_err(overwrites_input)?;
    if output.exists() && !timings::is_own(output) {
        return Err(FileError::new(output, NotAProfile).into());
    }

    let runs = runs.map_or(tensorflow::DEFAULT_RUNS, NonZeroUsize::get);
    let measure =
        || tensorflow::profile(&side(file, &model), &config, &running.request(), runs, &AtomicBool::new(false));
    let measured = progress::during("Measuring in TensorFlow".to_owned(), measure)?;
    timings::write(&measured.timings, output)?;

    model.timings = vec![Timings { name: output.display().to_string(), ..measured.timings }];
    let run = run::survey(&model, &config).map_err(|cause| FileError::new(file, cause))?;
    writeln!(
        out,
        "wrote {}: the median of {} in TensorFlow {}, where a run takes {} untraced",
        output.display(),
        words::count(measured.runs, "run"),
        measured.version,
        words::duration(measured.wall_micros)
    )?;
    Ok(times::print_ranking(&model, &run, &Times::all(&model, &run), out)?)
}
