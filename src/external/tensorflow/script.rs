//! Runs one of our scripts in the user's Python.

use std::{
    fs,
    fs::File,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tempfile::TempDir;

use super::error::TensorflowError;
use crate::external::process;

static SCRIPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/python/passlens/scripts");

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply<T> {
    Answer(T),
    NoTensorflow(String),
    Failed(String),
}

pub struct Python<'a> {
    program: &'a Path,
    /// For the scripts, their jobs and their replies.
    folder: TempDir,
    /// Asked now and then while a script runs.
    must_stop: &'a dyn Fn() -> bool,
}

impl<'a> Python<'a> {
    pub fn new(program: &'a Path, must_stop: &'a dyn Fn() -> bool) -> Result<Self, TensorflowError> {
        let folder = process::scratch_folder().map_err(TensorflowError::TemporaryFile)?;
        for script in SCRIPTS.files() {
            fs::write(folder.path().join(script.path()), script.contents()).map_err(TensorflowError::TemporaryFile)?;
        }
        Ok(Self { program, folder, must_stop })
    }

    pub fn scratch(&self) -> &Path {
        self.folder.path()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch().join(name)
    }

    /// Gives `job` to the function `answer` of a script, in a process with these further variables.
    pub fn ask<T: DeserializeOwned>(
        &self,
        script: &str,
        job: &impl Serialize,
        variables: &[(&str, String)],
    ) -> Result<T, TensorflowError> {
        let [job_path, reply_path, log_path] = ["job.json", "reply.json", "log.txt"].map(|name| self.path(name));
        let job = serde_json::to_vec(job).map_err(TensorflowError::Job)?;
        fs::write(&job_path, job).map_err(TensorflowError::TemporaryFile)?;
        // A script that crashes must not leave the reply of the one before.
        fs::write(&reply_path, "").map_err(TensorflowError::TemporaryFile)?;
        let stderr = File::create(&log_path).map_err(TensorflowError::TemporaryFile)?;
        let stdout = stderr.try_clone().map_err(TensorflowError::TemporaryFile)?;
        let mut command = Command::new(self.program);
        command.arg(self.path("main.py")).arg(script).args([&job_path, &reply_path]);
        command.stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        command.env("TF_CPP_MIN_LOG_LEVEL", "2").env_remove("TF_DUMP_GRAPH_PREFIX").envs(variables.iter().cloned());

        let python = self.program.to_owned();
        let status = match process::run(&mut command, self.must_stop) {
            Ok(Some(status)) => status,
            Ok(None) => return Err(TensorflowError::Cancelled),
            Err(cause) => return Err(TensorflowError::NoPython { python, cause }),
        };
        match fs::read(&reply_path).ok().and_then(|reply| serde_json::from_slice(&reply).ok()) {
            Some(Reply::Answer(answer)) => Ok(answer),
            Some(Reply::NoTensorflow(cause)) => Err(TensorflowError::NoTensorflow { python, cause }),
            Some(Reply::Failed(message)) => Err(TensorflowError::Script(message)),
            None => {
                let log = fs::read(&log_path).unwrap_or_default();
                let last_lines = process::last_lines(&String::from_utf8_lossy(&log));
                Err(TensorflowError::NoAnswer { python, status, last_lines })
            }
        }
    }
}
