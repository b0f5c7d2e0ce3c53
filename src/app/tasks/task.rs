//! One piece of work on a thread of its own.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
        mpsc::{Receiver, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

/// Dropping a task cancels it.
pub struct Task<T> {
    result: Receiver<T>,
    cancelled: Arc<AtomicBool>,
}

/// The task's thread panicked.
#[derive(Debug, thiserror::Error)]
#[error("the work crashed, which is a bug in passlens")]
pub struct Crashed;

impl<T: Send + 'static> Task<T> {
    /// The window is repainted when `work` ends.
    pub fn spawn(ctx: &egui::Context, work: impl FnOnce(&AtomicBool) -> T + Send + 'static) -> Self {
        let (sender, result) = mpsc::channel();
        let cancelled = Arc::new(AtomicBool::new(false));
        let ctx = ctx.clone();
        let flag = cancelled.clone();
        thread::spawn(move || {
            if sender.send(work(&flag)).is_ok() {
                ctx.request_repaint();
            }
        });
        Self { result, cancelled }
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }
}

/// Takes the result out of `slot` if it is ready within `patience`.
pub fn finish<T>(slot: &mut Option<Task<T>>, patience: Duration) -> Option<Result<T, Crashed>> {
    let outcome = match slot.as_ref()?.result.recv_timeout(patience) {
        Ok(result) => Ok(result),
        Err(RecvTimeoutError::Disconnected) => Err(Crashed),
        Err(RecvTimeoutError::Timeout) => return None,
    };
    *slot = None;
    Some(outcome)
}

/// Frees a value on another thread. Freeing a large scene or run takes as long as several frames.
pub fn discard<T: Send + 'static>(value: T) {
    thread::spawn(move || drop(value));
}
