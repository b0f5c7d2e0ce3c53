//! The command line.

mod diff;
mod environment;
mod explain;
mod info;
mod manual;
mod optimize;
mod options;
mod progress;
mod render;
#[cfg(unix)]
mod signals;
mod summary;
mod verify;

use std::{io, io::Write, path::Path, process::ExitCode, sync::atomic::AtomicBool};

use clap::{Parser, Subcommand};

use self::{options::Subject, progress::Progress};
use crate::{
    engine::{
        driver::{Config, Run, RunError, Source, run},
        ir::{Model, RecordingKind},
    },
    formats,
    formats::FileError,
};

/// A debugger for TensorFlow graph optimizers: what changed, why, and why not here.
///
/// Without a command it opens the window.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, group(clap::ArgGroup::new("what").args(["file", "lesson"])))]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    subject: Subject,
    /// Open the window at this step: a pass, pass/phase, or the number of a rewrite
    #[arg(long, requires = "what")]
    step: Option<String>,
    /// Open the window with this node selected
    #[arg(long, value_name = "NODE", requires = "what")]
    select: Option<String>,
    /// Open the window in presenter mode
    #[arg(long, requires = "what")]
    present: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Say what is in a model, and what is wrong with it
    Info(info::Arguments),
    /// Run the passes and write the result
    Optimize(optimize::Arguments),
    /// List every decision about one node
    Explain(explain::Arguments),
    /// Say how two graphs differ
    Diff(diff::Arguments),
    /// Draw a step or the whole run, or write the walk as one web page
    Render(render::Arguments),
    /// Run two models in your TensorFlow, and compare what they give
    Verify(verify::Arguments),
    /// Print the script that completes these commands in a shell
    Completions(manual::Completions),
    /// Write the man pages
    Manual(manual::Pages),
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
    #[cfg(unix)]
    signals::watch();
    let out = &mut io::BufWriter::new(io::stdout().lock());
    let outcome = match &arguments.command {
        Some(Command::Info(arguments)) => info::run(arguments, out),
        Some(Command::Optimize(arguments)) => optimize::run(arguments, out),
        Some(Command::Explain(arguments)) => explain::run(arguments, out),
        Some(Command::Render(arguments)) => render::run(arguments),
        Some(Command::Diff(arguments)) => return answer(diff::run(arguments, out)),
        Some(Command::Verify(arguments)) => return answer(verify::run(arguments, out)),
        Some(Command::Completions(arguments)) => manual::completions(arguments, out),
        Some(Command::Manual(arguments)) => manual::pages(arguments),
        // The window may be closed in the middle of an export.
        None => open_window(arguments).inspect(|()| formats::unfinished::abandon(|| {})),
    };
    match outcome.and_then(|()| Ok(out.flush()?)) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has seen enough.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => ExitCode::from(report(&failure, if matches!(failure, Failure::Usage(_)) { 2 } else { 1 })),
    }
}

/// As with diff, 1 is an answer, and 2 a failure.
fn answer(is_same: Result<bool, Failure>) -> ExitCode {
    ExitCode::from(is_same.map_or_else(|failure| report(&failure, 2), |is_same| u8::from(!is_same)))
}

fn report(failure: &Failure, status: u8) -> u8 {
    tell("error", failure);
    status
}

#[cfg(feature = "gui")]
fn open_window(Arguments { subject, step, select, present, .. }: Arguments) -> Result<(), Failure> {
    let mut workspace = subject.workspace()?;
    if let Some(view) =
        workspace.as_mut().map(|workspace| &mut workspace.view).filter(|_| step.is_some() || select.is_some())
    {
        *view = formats::workspace::View { step, select, ..Default::default() };
    }
    let config = if workspace.is_none() { subject.options.config()? } else { Config::default() };
    let launch = crate::app::Launch { workspace, config, is_presenting: present, ..Default::default() };
    crate::app::run(launch).map_err(|cause| {
        Failure::Other(format!(
            "cannot open the window: {cause}\nThe commands, such as `passlens info` and `passlens render`, need no display."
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

fn read(file: &Path, source: &Source) -> Result<Model, Failure> {
    let model = progress::during(format!("Reading {}", file.display()), || formats::read_source(file, source))?;
    warn(file, &model.warnings);
    Ok(model)
}

fn warn(file: &Path, warnings: &[String]) {
    warnings.iter().for_each(|warning| tell("warning", &FileError::new(file, warning)));
}

/// One graph, with none after it.
fn read_plain(file: &Path, source: &Source) -> Result<Model, Failure> {
    plain(file, read(file, source)?)
}

fn plain(file: &Path, model: Model) -> Result<Model, Failure> {
    match model.recording.as_ref().map(|recording| recording.kind) {
        None => Ok(model),
        Some(RecordingKind::Comparison) => {
            Err(Failure::Usage("a comparison is for the window, `render` and `explain`".to_owned()))
        }
        Some(_) => Err(FileError::new(file, "this is a folder of dumps; name one of its files").into()),
    }
}

/// Runs the passes, which a graph with problems does not allow.
fn run_checked(file: &Path, model: &Model, config: &Config) -> Result<Run, Failure> {
    let progress = Progress::of("Inferring shapes".to_owned());
    let run = run::run_announcing(model, config, &AtomicBool::new(false), |activity| progress.set(activity));
    Ok(run.map_err(RunError::from).and_then(Run::without_problems).map_err(|cause| FileError::new(file, cause))?)
}
