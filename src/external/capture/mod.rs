//! Records what TensorFlow's passes do in a run: of the user's own program, or of a model on seeded inputs.
//!
//! Environment variables make TensorFlow dump its graphs. In a Python program, `sitecustomize.py` adds the names of
//! functions and the source lines.

mod limit;

use std::{
    cell::{Cell, RefCell},
    env,
    ffi::{OsStr, OsString},
    fs, io,
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    time::Instant,
};

pub use self::limit::{Limiter, SWEEP_INTERVAL};
use super::{
    tensorflow,
    tensorflow::{Request, Side, TensorflowError},
};
use crate::{
    engine::driver::Config,
    formats::{
        FileError,
        capture::files::{MANIFEST, Manifest, NOTES, Note, PROCESS_PREFIX, SessionRun, is_capture, process_folders},
        debug_info,
    },
};

pub const DEFAULT_LIMIT: u64 = 2 << 30;

const HOOK: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/python/passlens/scripts/sitecustomize.py"));
const HOOK_FOLDER: &str = "hook";
const XLA_FLAGS: &str = "TF_XLA_FLAGS";

#[derive(Debug, thiserror::Error)]
enum FolderError {
    #[error("it holds a capture already; name another folder, or add --force to replace it")]
    HoldsCapture,
    #[error("it is not empty, and not a capture; name a new folder")]
    HoldsOtherFiles,
}

#[derive(Debug, thiserror::Error)]
pub enum CaptureError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Run(#[from] TensorflowError),
}

#[derive(Clone, Copy, PartialEq)]
pub enum EarlierCapture {
    Keep,
    Replace,
}

/// A folder that is ready for TensorFlow's dumps.
pub struct Destination {
    /// Absolute, since the program may change its directory.
    folder: PathBuf,
    is_new: bool,
}

impl Destination {
    pub fn create(path: &Path, limit: u64, earlier: EarlierCapture) -> Result<Self, FileError> {
        let folder = std::path::absolute(path).map_err(|error| FileError::creating(path, error))?;
        let destination = Self { is_new: !folder.exists(), folder };
        if is_capture(path) {
            if earlier == EarlierCapture::Keep {
                return Err(FileError::new(path, FolderError::HoldsCapture));
            }
            // Only a manifest of ours shows that the other files are ours to delete.
            Manifest::read(path)?;
            destination.clear().map_err(|error| FileError::writing(path, error))?;
        } else if fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(FileError::new(path, FolderError::HoldsOtherFiles));
        }
        let mut builder = fs::DirBuilder::new();
        // The dumps of a frozen model hold its weights.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path).map_err(|error| FileError::creating(path, error))?;
        Manifest::new(limit, env::var(XLA_FLAGS).unwrap_or_default()).write(path)?;
        Ok(destination)
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Removes all that a capture writes, and nothing else.
    fn clear(&self) -> io::Result<()> {
        for folder in process_folders(&self.folder)?.into_iter().chain([self.folder.join(HOOK_FOLDER)]) {
            if folder.exists() {
                fs::remove_dir_all(folder)?;
            }
        }
        fs::remove_file(self.folder.join(MANIFEST))
    }

    /// For a run that has not taken place, so that the folder is not in the way of the next try.
    pub fn discard(self) {
        if self.clear().is_ok() && self.is_new {
            let _ = fs::remove_dir(&self.folder);
        }
    }

    /// For the dumps of a process that the hook does not reach.
    fn default_process(&self) -> PathBuf {
        self.folder.join(format!("{PROCESS_PREFIX}0"))
    }

    /// The command that runs a program as it is, and records it here.
    pub fn command(&self, program: &OsStr, arguments: &[OsString]) -> Result<Command, FileError> {
        let hook = self.folder.join(HOOK_FOLDER);
        let written = fs::create_dir(&hook).and_then(|()| fs::write(hook.join("sitecustomize.py"), HOOK));
        written.map_err(|error| FileError::writing(&hook, error))?;
        let inherited = env::var_os("PYTHONPATH").filter(|paths| !paths.is_empty());
        let paths = [hook.clone()].into_iter().chain(inherited.iter().flat_map(env::split_paths));
        let python_path = env::join_paths(paths).map_err(|error| FileError::new(&hook, error))?;

        let mut command = Command::new(program);
        command.args(arguments).envs(dumping_variables());
        command.env("TF_DUMP_GRAPH_PREFIX", self.default_process());
        command.env("PASSLENS_CAPTURE", &self.folder).env("PYTHONPATH", python_path);
        Ok(command)
    }

    /// Records one run of a model. Returns whether the limit was reached.
    pub fn record_model(
        self,
        side: &Side,
        config: &Config,
        request: &Request,
        cancelled: &AtomicBool,
    ) -> Result<bool, CaptureError> {
        let recorded = self.try_model(side, config, request, cancelled);
        if recorded.is_err() {
            self.discard();
        }
        recorded
    }

    fn try_model(
        &self,
        side: &Side,
        config: &Config,
        request: &Request,
        cancelled: &AtomicBool,
    ) -> Result<bool, CaptureError> {
        let process = self.default_process();
        let limiter = RefCell::new(Limiter::new(&self.folder)?);
        let last_sweep = Cell::new(Instant::now());
        let must_stop = || {
            if last_sweep.get().elapsed() >= SWEEP_INTERVAL {
                limiter.borrow_mut().sweep();
                last_sweep.set(Instant::now());
            }
            cancelled.load(Ordering::Relaxed)
        };
        let run = tensorflow::run_dumping(side, config, request, &process, &dumping_variables(), &must_stop)?;
        limiter.borrow_mut().sweep();
        write_notes(&process, side, run).map_err(|error| FileError::writing(&process, error))?;
        Ok(limiter.into_inner().is_capped())
    }
}

/// All but the dumps' folder. `for_capture` in the hook keeps them so when a program sets them itself.
fn dumping_variables() -> Vec<(&'static str, String)> {
    let own = |variable| env::var(variable).unwrap_or_default();
    // Dumping makes TensorFlow log every graph whole, at the level of information.
    let log_level = Some(own("TF_CPP_MIN_LOG_LEVEL")).filter(|level| level == "2" || level == "3");
    let mut variables = vec![
        ("TF_DUMP_GRAPH_FMT", "BIN".to_owned()),
        ("TF_CPP_VMODULE", format!("meta_optimizer=4,{}", own("TF_CPP_VMODULE"))),
        ("TF_CPP_MIN_LOG_LEVEL", log_level.unwrap_or_else(|| "1".to_owned())),
    ];
    // A value that does not start like a flag names a file of flags.
    let flags = own(XLA_FLAGS);
    if flags.trim().is_empty() || flags.trim().starts_with('-') {
        variables.push((XLA_FLAGS, format!("{flags} --tf_xla_clustering_debug")));
    }
    variables
}

/// What the hook would have noted, had the model's own program run.
fn write_notes(process: &Path, side: &Side, run: tensorflow::Endpoints) -> io::Result<()> {
    const STACKS: &str = "0.debug";
    fs::create_dir_all(process)?;
    fs::write(process.join(STACKS), debug_info::stored(side.model, side.folder.as_deref())?)?;
    let name = Path::new(&side.name).file_name().map_or(side.name.as_str().into(), OsStr::to_string_lossy);
    let mut lines = String::new();
    for note in [
        Note::Run(SessionRun { name: name.into_owned(), fetches: run.fetches, feeds: run.feeds, started: 0.0 }),
        Note::Function { name: String::new(), file: STACKS.to_owned() },
    ] {
        lines += &(serde_json::to_string(&note)? + "\n");
    }
    fs::write(process.join(NOTES), lines)
}
