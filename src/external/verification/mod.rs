//! Runs two models in the user's own TensorFlow, and compares what they give.
//!
//! We read the models and say what to feed and fetch. `assets/verify.py` only runs graphs and measures.

mod job;
mod outcome;

use std::{
    fs,
    fs::File,
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
};

use itertools::Itertools;

use self::outcome::{Answer, Mode, Reply};
pub use self::{job::Side, outcome::Verdict};
use super::process;
use crate::engine::{driver::Config, ir::Target};

const SCRIPT: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/verify.py"));
const SCRIPT_FILE: &str = "verify.py";
const JOB_FILE: &str = "job.json";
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
    /// The device that the second side is for. A CPU may stand in for a GPU that is not there.
    pub target: Option<Target>,
}

/// `config` gives the signature, the fetches and the feeds' shapes.
pub fn verify(
    sides: [&Side; 2],
    config: &Config,
    request: &Request,
    cancelled: &AtomicBool,
) -> Result<Verdict, String> {
    let folder = process::scratch_folder().map_err(unwritable)?;
    let script = Script { python: &request.python, folder: folder.path(), cancelled };
    let job = job::describe(sides, config, request, folder.path())?;
    let job = serde_json::to_vec(&job).map_err(|error| format!("cannot tell Python of it: {error}"))?;
    fs::write(script.path(JOB_FILE), job)
        .and_then(|()| fs::write(script.path(SCRIPT_FILE), SCRIPT))
        .map_err(unwritable)?;

    let names = sides.map(|side| side.name.clone());
    let is_for_gpu = matches!(request.target, Some(Target::Gpus(_)));
    let (first, second, has_gpu) = match script.run(Mode::AsItIs)? {
        Answer::Compared(outcome) => {
            let cpu_stood_in = is_for_gpu && !outcome.has_gpu;
            let note = cpu_stood_in.then(|| "there is no GPU here, so the CPU stood in for one".to_owned());
            return Ok(Verdict::compared(names, outcome, note));
        }
        Answer::Stuck { causes: [first, second], has_gpu } => (first, second, has_gpu),
    };
    // Only the second side is on trial. The first is there to say which values are right, and may have any help.
    let may_stand_in = is_for_gpu && !has_gpu;
    if let (None, Some(cause), false) = (&first, &second, may_stand_in) {
        return Ok(Verdict::DoesNotRun { names, cause: cause.clone(), first_runs: true });
    }
    match (script.run(Mode::StandIn)?, second) {
        (Answer::Stuck { causes: [Some(cause), _], .. }, _) => Err(format!("{}: {cause}", names[0])),
        (Answer::Stuck { causes: [None, cause], .. }, _) => {
            Ok(Verdict::DoesNotRun { names, cause: cause.unwrap_or_default(), first_runs: first.is_none() })
        }
        (Answer::Compared(_), Some(cause)) if !may_stand_in => {
            Ok(Verdict::DoesNotRun { names, cause, first_runs: false })
        }
        (Answer::Compared(outcome), second) => {
            let reason = match second {
                Some(_) => "there is no GPU here".to_owned(),
                None => format!("{} does not run here as it is, though {} does", names[0], names[1]),
            };
            let note = format!(
                "{reason}, so both were compared on the CPU, with oneDNN standing in and their devices ignored"
            );
            Ok(Verdict::compared(names, outcome, Some(note)))
        }
    }
}

fn unwritable(error: io::Error) -> String {
    format!("cannot write a temporary file: {error}")
}

/// `assets/verify.py`, in a folder that has its job.
struct Script<'a> {
    python: &'a Path,
    folder: &'a Path,
    cancelled: &'a AtomicBool,
}

impl Script<'_> {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn run(&self, mode: Mode) -> Result<Answer, String> {
        let (answer, log) = (self.path(&format!("{}.json", mode.name())), self.path("log.txt"));
        let log_file = File::create(&log).map_err(unwritable)?;
        let mut command = Command::new(self.python);
        command.args([&self.path(SCRIPT_FILE), &self.path(JOB_FILE), &answer]).arg(mode.name());
        command.env("TF_CPP_MIN_LOG_LEVEL", "2");
        if mode == Mode::StandIn {
            // Only oneDNN has NCHW kernels for a CPU, and TensorFlow reads this once for a process.
            command.env("TF_ENABLE_ONEDNN_OPTS", "1");
        }
        command.stdin(Stdio::null()).stdout(log_file.try_clone().map_err(unwritable)?).stderr(log_file);
        let python = self.python.display();
        let status = process::run(&mut command, || self.cancelled.load(Ordering::Relaxed))
            .map_err(|error| format!("cannot run {python}: {error}. {HOW_TO_GET_IT}"))?
            .ok_or("it was cancelled")?;
        match fs::read(&answer).ok().and_then(|answer| serde_json::from_slice(&answer).ok()) {
            Some(Reply::Answer(answer)) => Ok(answer),
            Some(Reply::NoTensorflow(cause)) => {
                Err(format!("{python} cannot import TensorFlow ({cause}). {HOW_TO_GET_IT}"))
            }
            Some(Reply::Failed(cause)) => Err(cause),
            None => Err(format!("{python} ended without an answer ({status}){}", last_lines(&log))),
        }
    }
}

fn last_lines(log: &Path) -> String {
    let log = fs::read(log).unwrap_or_default();
    String::from_utf8_lossy(&log).lines().tail(3).map(|line| format!("\n{line}")).collect()
}
