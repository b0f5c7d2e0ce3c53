//! Work for a second core.

use std::{panic, thread};

/// On a smaller graph, starting a thread costs more than it saves.
const FEWEST_NODES: usize = 2_000;

/// Runs two jobs at once, or in turn if no thread can be started. A panic in either job reaches the caller.
pub fn both<A, B: Send>(first: impl FnOnce() -> A, second: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let spawned = thread::Builder::new().spawn_scoped(scope, &second);
        let first_result = first();
        let second_result = match spawned {
            Ok(thread) => thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
            Err(_) => second(),
        };
        (first_result, second_result)
    })
}

/// [`both`], for jobs that go over a graph of this many nodes.
pub fn both_on<A, B: Send>(nodes: usize, first: impl FnOnce() -> A, second: impl Fn() -> B + Sync) -> (A, B) {
    if nodes < FEWEST_NODES { (first(), second()) } else { both(first, second) }
}
