//! Runs `assets/verify.py` in the user's Python.

use std::{
    fs,
    fs::File,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
};

use serde::Deserialize;

use super::{error::VerifyError, job::Job, outcome::Outcome};
use crate::external::process;

const SCRIPT: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/verify.py"));
const SCRIPT_FILE: &str = "verify.py";
const JOB_FILE: &str = "job.json";

/// How the script runs the two sides.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// In the user's TensorFlow with no switch set, and on the devices that the graphs name.
    AsItIs,
    /// With oneDNN, and on any device.
    StandIn,
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Self::AsItIs => "as-it-is",
            Self::StandIn => "stand-in",
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Answer(Answer),
    NoTensorflow(String),
    Failed(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Compared(Outcome),
    /// For each side that does not run, the cause. It names the node if TensorFlow does.
    #[serde(rename = "stuck")]
    DidNotRun {
        causes: [Option<String>; 2],
        has_gpu: bool,
    },
}

pub struct Script<'a> {
    pub python: &'a Path,
    /// A temporary folder for the script, its job and its answers.
    pub folder: &'a Path,
    pub cancelled: &'a AtomicBool,
}

impl Script<'_> {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn install(&self, job: &Job) -> Result<(), VerifyError> {
        let job = serde_json::to_vec(job).map_err(VerifyError::Job)?;
        fs::write(self.path(JOB_FILE), job).map_err(VerifyError::TemporaryFile)?;
        fs::write(self.path(SCRIPT_FILE), SCRIPT).map_err(VerifyError::TemporaryFile)
    }

    pub fn run(&self, mode: Mode) -> Result<Answer, VerifyError> {
        let reply_path = self.path(&format!("{}.json", mode.name()));
        let log_path = self.path("log.txt");
        let stderr = File::create(&log_path).map_err(VerifyError::TemporaryFile)?;
        let stdout = stderr.try_clone().map_err(VerifyError::TemporaryFile)?;
        let mut command = Command::new(self.python);
        command.args([&self.path(SCRIPT_FILE), &self.path(JOB_FILE), &reply_path]).arg(mode.name());
        command.stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        command.env("TF_CPP_MIN_LOG_LEVEL", "2");
        if mode == Mode::StandIn {
            // Only oneDNN has NCHW kernels for a CPU, and TensorFlow reads this variable once for a process.
            command.env("TF_ENABLE_ONEDNN_OPTS", "1");
        }

        let python = self.python.to_owned();
        let status = match process::run(&mut command, || self.cancelled.load(Ordering::Relaxed)) {
            Ok(Some(status)) => status,
            Ok(None) => return Err(VerifyError::Cancelled),
            Err(cause) => return Err(VerifyError::NoPython { python, cause }),
        };
        match fs::read(&reply_path).ok().and_then(|reply| serde_json::from_slice(&reply).ok()) {
            Some(Reply::Answer(answer)) => Ok(answer),
            Some(Reply::NoTensorflow(cause)) => Err(VerifyError::NoTensorflow { python, cause }),
            Some(Reply::Failed(message)) => Err(VerifyError::Script(message)),
            None => {
                let log = fs::read(&log_path).unwrap_or_default();
                let last_lines = process::last_lines(&String::from_utf8_lossy(&log));
                Err(VerifyError::NoAnswer { python, status, last_lines })
            }
        }
    }
}
