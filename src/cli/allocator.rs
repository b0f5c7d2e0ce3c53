//! When the allocator gives freed memory back to the system. By itself it waits for seconds, in case the memory is needed
//! again.

use mimalloc::{option_set, sys};

/// For a run that replaces all the weights of a model, and is over before the wait would be.
pub fn return_all_at_once() {
    option_set(sys::mi_option_purge_delay, 0);
}

/// For the window, which drops tables of a whole graph at each step. Smaller blocks come and go in every frame.
#[cfg(feature = "gui")]
pub fn return_large_blocks_at_once() {
    const LARGE_KIB: std::ffi::c_long = 2048;
    option_set(sys::mi_option_arena_purge_immediate_size, LARGE_KIB);
}
