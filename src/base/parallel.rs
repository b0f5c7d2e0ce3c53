//! Work for a second core.

use std::{panic, thread};

/// On a smaller graph, starting a thread costs more than it saves.
const FEWEST_NODES: usize = 2_000;

/// Runs two jobs at once. A panic in either goes on here.
pub fn both<A, B: Send>(here: impl FnOnce() -> A, beside: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| match thread::Builder::new().spawn_scoped(scope, &beside) {
        Ok(thread) => (here(), thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))),
        Err(_) => (here(), beside()),
    })
}

/// [`both`], for jobs that go over a graph of this many nodes.
pub fn both_on<A, B: Send>(nodes: usize, here: impl FnOnce() -> A, beside: impl Fn() -> B + Sync) -> (A, B) {
    if nodes < FEWEST_NODES { (here(), beside()) } else { both(here, beside) }
}
