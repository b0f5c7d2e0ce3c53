//! The command line.

mod advice;
pub mod allocator;
mod backends;
mod capture;
mod captured;
mod diff;
mod diff_json;
mod diff_runs;
mod environment;
mod explain;
mod explain_cluster;
mod failure;
mod info;
mod jit;
mod manual;
mod models;
mod optimize;
mod options;
mod profile;
mod progress;
mod render;
mod run_options;
#[cfg(unix)]
mod signals;
mod summary;
mod terminal;
mod times;
mod verify;

use std::{io, io::Write, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

use self::{failure::Failure, options::Subject};
use crate::formats::unfinished;

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
// As with the Unix `diff`, a command that compares has 1 for an answer, and so 2 for any failure.
const DIFFERENT: u8 = 1;
const COMPARISON_FAILED: u8 = 2;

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
#[command(defer = true)]
enum Command {
    /// Say what is in a model, and what is wrong with it
    Info(info::Arguments),
    /// Run the passes and write the result
    Optimize(optimize::Arguments),
    /// List every decision about one node, or sum up the run
    Explain(explain::Arguments),
    /// Compare what XLA, TensorRT and nGraph make of one graph
    Backends(backends::Arguments),
    /// Say how two graphs differ
    Diff(diff::Arguments),
    /// Draw a step or the whole run, or write the walk as one web page
    Render(render::Arguments),
    /// Run two models in your TensorFlow, and compare what they give
    Verify(verify::Arguments),
    /// Record what TensorFlow's own passes do, in a program or in one run of a model
    Capture(capture::Arguments),
    /// Measure the time of each node in your TensorFlow
    Profile(profile::Arguments),
    /// Keeps a capture within its limit until the program that has started this ends
    #[cfg(unix)]
    #[command(hide = true)]
    LimitCapture(capture::Limiting),
    /// Print the script that completes these commands in a shell
    Completions(manual::Completions),
    /// Write the man pages
    Manual(manual::Pages),
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    if let Some(Command::Capture(arguments)) = &arguments.command
        && arguments.is_of_program()
    {
        // The signals are the program's, so none is watched.
        return capture::run_program(arguments).unwrap_or_else(|failure| fail(failure, FAILED));
    }
    #[cfg(unix)]
    signals::watch();
    let out = &mut io::BufWriter::new(io::stdout().lock());
    let outcome = match &arguments.command {
        Some(Command::Info(arguments)) => info::run(arguments, out),
        Some(Command::Optimize(arguments)) => optimize::run(arguments, out),
        Some(Command::Explain(arguments)) => explain::run(arguments, out),
        Some(Command::Backends(arguments)) => backends::run(arguments, out),
        Some(Command::Render(arguments)) => render::run(arguments),
        Some(Command::Diff(arguments)) => return status_of_comparison(diff::run(arguments, out)),
        Some(Command::Verify(arguments)) => return status_of_comparison(verify::run(arguments, out)),
        Some(Command::Capture(arguments)) => capture::run_model(arguments, out),
        Some(Command::Profile(arguments)) => profile::run(arguments, out),
        #[cfg(unix)]
        Some(Command::LimitCapture(arguments)) => capture::limit_for_parent(arguments),
        Some(Command::Completions(arguments)) => manual::completions(arguments, Arguments::command(), out),
        Some(Command::Manual(arguments)) => manual::pages(arguments, Arguments::command()),
        None => open_window(arguments),
    };
    match outcome.and_then(|()| Ok(out.flush()?)) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has seen enough.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure @ Failure::Usage(_)) => fail(failure, WRONG_USAGE),
        Err(failure) => fail(failure, FAILED),
    }
}

fn status_of_comparison(are_same: Result<bool, Failure>) -> ExitCode {
    match are_same {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(DIFFERENT),
        Err(failure) => fail(failure, COMPARISON_FAILED),
    }
}

fn fail(failure: Failure, status: u8) -> ExitCode {
    // After a signal, the failure is only that the temporary files are gone. This waits until the signal ends the process.
    unfinished::uninterrupted(|| terminal::tell("error", failure));
    ExitCode::from(status)
}

#[cfg(feature = "gui")]
fn open_window(Arguments { subject, step, select, present, .. }: Arguments) -> Result<(), Failure> {
    use crate::{app, engine::driver::Config, formats::workspace::View};
    allocator::return_large_blocks_at_once();
    let mut workspace = subject.workspace()?;
    if let Some(workspace) = &mut workspace
        && (step.is_some() || select.is_some())
    {
        workspace.view = View { step, select, ..View::default() };
    }
    let config = if workspace.is_none() { subject.options.config()? } else { Config::default() };
    let launch = app::Launch { workspace, config, is_presenting: present, ..Default::default() };
    app::run(launch).map_err(Failure::Window)?;
    // The window may have been closed in the middle of an export.
    unfinished::abandon(|| {});
    Ok(())
}

#[cfg(not(feature = "gui"))]
fn open_window(_: Arguments) -> Result<(), Failure> {
    Err(Failure::NoWindow)
}
