//! The work that the user has asked for, and can cancel.

use std::{
    error::Error,
    sync::{Arc, Mutex, atomic::AtomicBool},
    time::Duration,
};

use egui::Context;

use super::{opening::Opened, task, task::Task, verifying::Verified};
use crate::{
    app::state::{Document, Notice},
    engine::driver::{backends::Backend, jit::JitVerdict, strategies::Comparison},
};

/// What a job has made.
pub enum Finished {
    Opened(Opened),
    /// The passes have run again.
    Rerun(Document),
    /// The file has been read again, and the passes have run on it.
    Reloaded(Document),
    Compared(Comparison),
    Backends(Vec<Backend>),
    JitVerdict(JitVerdict),
    Verified(Verified),
    /// A run whose passes start with those of `inference`.
    OptimizedForInference(Document),
    Reported(Notice),
}

/// Each kind of job has an error type of its own, and the window only shows the error.
pub type JobResult = Result<Finished, Box<dyn Error + Send + Sync>>;

struct Job {
    /// `None` once its result has been taken.
    task: Option<Task<JobResult>>,
    /// What the job is doing. Its thread keeps this current.
    activity: Arc<Mutex<String>>,
}

impl Job {
    fn finish(&mut self, patience: Duration) -> Option<JobResult> {
        match task::finish(&mut self.task, patience)? {
            Ok(result) => Some(result),
            Err(crashed) => Some(Err(crashed.into())),
        }
    }
}

#[derive(Default)]
pub struct Jobs {
    /// A job that reads or computes is cancelled by the next such job.
    computing: Option<Job>,
    /// A job that writes a file is cancelled only by the user.
    writing: Vec<Job>,
}

impl Jobs {
    /// `work` is given the flag that cancels it, and a function with which it says what it is doing.
    pub fn compute(
        &mut self,
        ctx: &Context,
        activity: String,
        work: impl FnOnce(&AtomicBool, &dyn Fn(String)) -> JobResult + Send + 'static,
    ) {
        let activity = Arc::new(Mutex::new(activity));
        let shared = activity.clone();
        let announce = move |begun: String| {
            if let Ok(mut activity) = shared.lock() {
                *activity = begun;
            }
        };
        let task = Task::spawn(ctx, move |cancelled| work(cancelled, &announce));
        self.computing = Some(Job { task: Some(task), activity });
    }

    pub fn write(
        &mut self,
        ctx: &Context,
        activity: String,
        work: impl FnOnce(&AtomicBool) -> JobResult + Send + 'static,
    ) {
        self.writing.push(Job { task: Some(Task::spawn(ctx, work)), activity: Arc::new(Mutex::new(activity)) });
    }

    pub fn is_writing(&self) -> bool {
        !self.writing.is_empty()
    }

    /// What the window names beside its Cancel button.
    pub fn activity(&self) -> Option<String> {
        let job = self.computing.as_ref().or(self.writing.last())?;
        Some(job.activity.lock().ok()?.clone())
    }

    /// Cancels the job that [`Self::activity`] names.
    pub fn cancel(&mut self) {
        if self.computing.is_some() {
            self.stop_computing();
        } else {
            self.writing.pop();
        }
    }

    pub fn stop_computing(&mut self) {
        self.computing = None;
    }

    /// The result of a job that has ended. Writes come last, so that their outcome is the one left on show.
    pub fn finish(&mut self, patience: Duration) -> Option<JobResult> {
        if let Some(job) = &mut self.computing {
            let result = job.finish(patience)?;
            self.computing = None;
            return Some(result);
        }
        let result = self.writing.iter_mut().find_map(|job| job.finish(Duration::ZERO));
        self.writing.retain(|job| job.task.is_some());
        result
    }
}
