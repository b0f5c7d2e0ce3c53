//! Ctrl-C and similar signals end the process as usual, but only once no output is half in its place and no temporary file is left.

use std::{ffi::c_int, mem::MaybeUninit, ptr};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ},
    iterator::Signals,
    low_level::emulate_default_handler,
};

use crate::formats::unfinished;

/// If this fails, a signal only leaves a temporary file behind.
pub fn watch() {
    // `nohup` and a shell's background jobs ask the process to outlive a signal, by ignoring it.
    let ending = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal));
    // With SIGXFSZ caught, a limit on the size of files becomes an error of the write that hits the limit.
    let Ok(mut signals) = Signals::new(ending.chain([SIGXFSZ])) else { return };
    let _ = std::thread::Builder::new().spawn(move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            unfinished::abandon(|| {
                let _ = emulate_default_handler(signal);
            });
        }
    });
}

#[allow(unsafe_code, reason = "neither std nor signal-hook can ask what a signal is set to")]
fn is_ignored(signal: c_int) -> bool {
    let mut current = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: without a new action, `sigaction` only writes the current one to `current`, for which zeros are valid too.
    unsafe {
        libc::sigaction(signal, ptr::null(), current.as_mut_ptr()) == 0
            && current.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
