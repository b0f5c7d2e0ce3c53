//! The command line.

mod environment;
mod explain;
mod info;
mod optimize;
mod options;
mod summary;
mod verify;

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::atomic::AtomicBool,
};

use clap::{Parser, Subcommand};

use self::options::Options;
use crate::{
    engine::{
        config::Config,
        model::Model,
        run::{self, Run},
    },
    formats::{self, FileError},
};

/// A debugger for TensorFlow graph optimizers: what changed, why, and why not here.
///
/// Without a command it opens the window.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// A GraphDef, MetaGraph or SavedModel: binary or text, gzipped or not
    file: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// Open the window at this step: a pass, pass/phase, or the number of a rewrite
    #[arg(long, requires = "file")]
    step: Option<String>,
    /// Open the window with this node selected
    #[arg(long, value_name = "NODE", requires = "file")]
    select: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Say what is in a model, and what is wrong with it
    Info(info::Arguments),
    /// Run the passes and write the result
    Optimize(optimize::Arguments),
    /// List every decision about one node
    Explain(explain::Arguments),
    /// Run two models in your TensorFlow, and compare what they give
    Verify(verify::Arguments),
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("cannot print: {0}")]
    Output(#[from] io::Error),
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Other(String),
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let out = &mut io::BufWriter::new(io::stdout().lock());
    let outcome = match &arguments.command {
        Some(Command::Info(arguments)) => info::run(arguments, out),
        Some(Command::Optimize(arguments)) => optimize::run(arguments, out),
        Some(Command::Explain(arguments)) => explain::run(arguments, out),
        Some(Command::Verify(arguments)) => {
            // As with diff, 1 is an answer.
            return ExitCode::from(
                verify::run(arguments, out).map_or_else(|failure| report(&failure, 2), |agrees| u8::from(!agrees)),
            );
        }
        None => open_window(arguments),
    };
    match outcome.and_then(|()| Ok(out.flush()?)) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has seen enough.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => ExitCode::from(report(&failure, if matches!(failure, Failure::Usage(_)) { 2 } else { 1 })),
    }
}

fn report(failure: &Failure, status: u8) -> u8 {
    tell("error", failure);
    status
}

#[cfg(feature = "gui")]
fn open_window(Arguments { file, options, step, select, .. }: Arguments) -> Result<(), Failure> {
    let launch = crate::app::Launch { file, config: options.config()?, step, select, ..Default::default() };
    crate::app::run(launch).map_err(|cause| {
        Failure::Other(format!(
            "cannot open the window: {cause}\n`passlens info`, `optimize` and `explain` need no display."
        ))
    })
}

#[cfg(not(feature = "gui"))]
fn open_window(_: Arguments) -> Result<(), Failure> {
    Err(Failure::Other("this build has no window; use `passlens info`, `optimize` or `explain`".to_owned()))
}

/// Writes to stderr. If even that fails, there is nobody left to tell.
fn tell(level: &str, message: &dyn std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{level}: {}", printable(&message.to_string()));
}

/// Names come from the file, and must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

/// Reads a model and runs the passes, which a graph with problems does not allow.
fn read_and_run(file: &Path, config: &Config) -> Result<(Model, Run), Failure> {
    let model = formats::read_source(file, &config.source)?;
    for warning in &model.warnings {
        tell("warning", &FileError::new(file, warning));
    }
    let run = run::run(&model, config, &AtomicBool::new(false)).map_err(|cause| FileError::new(file, cause))?;
    match run.problems.as_slice() {
        [] => Ok((model, run)),
        [only] => Err(FileError::new(file, &only.message).into()),
        [first, rest @ ..] => Err(FileError::new(
            file,
            format!("{} (and {} more; `passlens info` lists them)", first.message, rest.len()),
        )
        .into()),
    }
}
