//! Ctrl-C and its kin: they end the process as ever, once no output is half in its place and no temporary file is left.

use signal_hook::{
    consts::{SIGINT, SIGTERM, SIGXFSZ},
    iterator::Signals,
    low_level::emulate_default_handler,
};

use crate::formats::unfinished;

/// If this fails, a signal only leaves a temporary file behind.
pub fn watch() {
    // Caught, a limit on the size of files becomes an error of the write that hits it.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else { return };
    _ = std::thread::Builder::new().spawn(move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            unfinished::abandon(|| _ = emulate_default_handler(signal));
        }
    });
}
