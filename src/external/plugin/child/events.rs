//! Notes each step for the parent process.

use std::{
    fs::File,
    io,
    io::Write,
    path::Path,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use passlens::unstable::{
    engine::trace::Question,
    external::plugin::{protocol, protocol::Event},
};

/// A plugin that asks without end must not fill the disk.
const MAX_QUESTIONS: usize = 100_000;

static EVENTS: OnceLock<File> = OnceLock::new();

pub fn open(folder: &Path) -> io::Result<()> {
    let file = File::create(folder.join(protocol::EVENTS))?;
    EVENTS.get_or_init(|| file);
    Ok(())
}

/// Each event is one write, so that threads do not mix their lines and a crash loses none.
pub fn note(event: &Event) {
    if let (Some(mut file), Ok(line)) = (EVENTS.get(), serde_json::to_string(event)) {
        let _ = file.write_all((line + "\n").as_bytes());
    }
}

pub fn enter(place: &str) {
    note(&Event::Entered(place.to_owned()));
}

pub fn note_question(function: &str, subject: Option<&str>, answer: String) {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    if COUNT.fetch_add(1, Ordering::Relaxed) < MAX_QUESTIONS {
        note(&Event::Asked(Question { function: function.to_owned(), subject: subject.map(str::to_owned), answer }));
    }
}
