//! The work that goes on behind the window.

use std::{
    sync::{Arc, Mutex, atomic::AtomicBool},
    time::Duration,
};

use egui::Context;

use super::{
    task,
    task::{Crashed, Task},
};

struct Running<T> {
    /// `None` once its result has been taken.
    task: Option<Task<T>>,
    /// The task keeps it current.
    activity: Arc<Mutex<String>>,
}

/// One task that reads or computes, which the next cancels; and any number that write a file, which only the user does.
pub struct Work<T> {
    computing: Option<Running<T>>,
    writing: Vec<Running<T>>,
}

impl<T> Default for Work<T> {
    fn default() -> Self {
        Self { computing: None, writing: Vec::new() }
    }
}

impl<T: Send + 'static> Work<T> {
    /// `work` is given a function with which it says what it is doing.
    pub fn compute(
        &mut self,
        ctx: &Context,
        activity: String,
        work: impl FnOnce(&AtomicBool, &dyn Fn(String)) -> T + Send + 'static,
    ) {
        let activity = Arc::new(Mutex::new(activity));
        let shared = activity.clone();
        let announce = move |begun: String| {
            if let Ok(mut activity) = shared.lock() {
                *activity = begun;
            }
        };
        let task = Task::spawn(ctx, move |cancelled| work(cancelled, &announce));
        self.computing = Some(Running { task: Some(task), activity });
    }

    pub fn write(&mut self, ctx: &Context, activity: String, work: impl FnOnce(&AtomicBool) -> T + Send + 'static) {
        self.writing.push(Running { task: Some(Task::spawn(ctx, work)), activity: Arc::new(Mutex::new(activity)) });
    }

    pub fn is_writing(&self) -> bool {
        !self.writing.is_empty()
    }

    /// What the window names beside its Cancel button.
    pub fn activity(&self) -> Option<String> {
        Some(self.computing.as_ref().or(self.writing.last())?.activity.lock().ok()?.clone())
    }

    /// Cancels the task that [`Self::activity`] names.
    pub fn cancel(&mut self) {
        if self.computing.take().is_none() {
            self.writing.pop();
        }
    }

    pub fn stop_computing(&mut self) {
        self.computing = None;
    }

    /// The result of a task that has ended. Writes come last, so that their outcome is the one left on show.
    pub fn finish(&mut self, patience: Duration) -> Option<Result<T, Crashed>> {
        if let Some(running) = &mut self.computing {
            let outcome = task::finish(&mut running.task, patience)?;
            self.computing = None;
            return Some(outcome);
        }
        let outcome = self.writing.iter_mut().find_map(|running| task::finish(&mut running.task, Duration::ZERO));
        self.writing.retain(|running| running.task.is_some());
        outcome
    }
}
