//! `passlens capture`

use std::{
    ffi::OsString,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
    sync::atomic::AtomicBool,
    thread,
};

use super::{
    failure::Failure,
    models::read_to_run,
    progress,
    run_options::{RunOptions, side},
    terminal::{tell, warn},
};
use crate::{
    base::words,
    external::capture::{DEFAULT_LIMIT, Destination, EarlierCapture, Limiter, SWEEP_INTERVAL},
    formats::capture::CaptureFolder,
};

const MIB: u64 = 1 << 20;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("what").args(["model", "program"]).required(true)))]
pub struct Arguments {
    /// A model to run once, on seeded inputs
    model: Option<PathBuf>,
    /// The folder to record into. It opens as a walk
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The most disk that the dumps may take, in MiB. Later dumps are dropped
    #[arg(long, value_name = "MIB", default_value_t = DEFAULT_LIMIT / MIB, value_parser = clap::value_parser!(u64).range(1..=1 << 30))]
    limit: u64,
    /// Replace an earlier capture in that folder
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    running: RunOptions,
    /// After --: a program and its arguments, to run in place of a model
    #[arg(last = true, value_name = "PROGRAM", conflicts_with_all = ["fetch", "feed", "inputs", "seed", "signature", "tags", "python"])]
    program: Vec<OsString>,
}

impl Arguments {
    pub fn is_of_program(&self) -> bool {
        !self.program.is_empty()
    }

    fn destination(&self) -> Result<Destination, Failure> {
        let earlier = if self.force { EarlierCapture::Replace } else { EarlierCapture::Keep };
        Ok(Destination::create(&self.output, self.limit * MIB, earlier)?)
    }
}

fn warn_of_limit(limit: u64) {
    warn(format_args!(
        "the capture has reached its limit of {}, and drops the later dumps; --limit raises it",
        words::bytes(limit)
    ));
}

pub(super) fn run_model(arguments: &Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let Arguments { model: Some(file), output, running, .. } = arguments else { return Ok(()) };
    let config = running.config();
    let model = read_to_run(file, &config.source())?;
    let destination = arguments.destination()?;
    let record = || destination.record_model(&side(file, &model), &config, &running.request(), &AtomicBool::new(false));
    if progress::during("Running it in TensorFlow".to_owned(), record)? {
        warn_of_limit(arguments.limit * MIB);
    }
    let graphs = words::count(CaptureFolder::read(output)?.graphs.len(), "graph");
    Ok(writeln!(out, "wrote {0}: {graphs}; `passlens {0}` opens the walk", output.display())?)
}

pub(super) fn run_program(arguments: &Arguments) -> Result<ExitCode, Failure> {
    let Some((program, rest)) = arguments.program.split_first() else { return Ok(ExitCode::SUCCESS) };
    let destination = arguments.destination()?;
    let command = destination.command(program, rest)?;
    tell(
        "passlens",
        format_args!("recording into {0}; `passlens {0}` then opens the walk", arguments.output.display()),
    );
    hand_over(command, destination.path()).map_err(|cause| {
        destination.discard();
        Failure::Program { program: program.into(), cause }
    })
}

/// This process becomes the program, so the terminal, the signals and the exit status are the program's own. A second
/// process keeps the limit. It is in a group of its own, where Ctrl+C does not reach it.
#[cfg(unix)]
fn hand_over(mut program: Command, capture: &Path) -> std::io::Result<ExitCode> {
    use std::{os::unix::process::CommandExt, process::Stdio};

    let mut limiter = Command::new(std::env::current_exe()?);
    limiter.arg("limit-capture").arg(capture).arg(std::process::id().to_string());
    let mut limiter = limiter.stdin(Stdio::null()).stdout(Stdio::null()).process_group(0).spawn()?;
    let error = program.exec();
    limiter.kill()?;
    limiter.wait()?;
    Err(error)
}

#[cfg(not(unix))]
fn hand_over(mut program: Command, capture: &Path) -> std::io::Result<ExitCode> {
    let mut child = program.spawn()?;
    limit_while(capture, || matches!(child.try_wait(), Ok(None))).map_err(std::io::Error::other)?;
    std::process::exit(child.wait()?.code().unwrap_or(1))
}

#[cfg(unix)]
#[derive(clap::Args)]
pub struct Limiting {
    capture: PathBuf,
    parent: u32,
}

/// A process gets another parent when its own has ended.
#[cfg(unix)]
pub(super) fn limit_for_parent(Limiting { capture, parent }: &Limiting) -> Result<(), Failure> {
    Ok(limit_while(capture, || std::os::unix::process::parent_id() == *parent)?)
}

fn limit_while(capture: &Path, mut is_running: impl FnMut() -> bool) -> Result<(), crate::formats::FileError> {
    let mut limiter = Limiter::new(capture)?;
    loop {
        let is_last_sweep = !is_running();
        let was_capped = limiter.is_capped();
        limiter.sweep();
        if limiter.is_capped() && !was_capped {
            warn_of_limit(limiter.limit());
        }
        if is_last_sweep {
            return Ok(());
        }
        thread::sleep(SWEEP_INTERVAL);
    }
}
