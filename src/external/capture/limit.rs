//! Keeps a capture within its limit while TensorFlow writes into it.
//!
//! TensorFlow has no limit of its own, and complains of each dump that it cannot write. So the dumps past the limit are
//! deleted as they come, and the program notices nothing.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use crate::formats::{
    FileError,
    capture::files::{Manifest, NOTES, process_folders},
};

pub const SWEEP_INTERVAL: Duration = Duration::from_millis(50);

/// The flag that dumps XLA's clusters writes these too. They only repeat the marked graph.
const UNWANTED: [&str; 2] = ["mark_for_compilation_annotated", "before_increase_dynamism"];

pub struct Limiter {
    capture: PathBuf,
    manifest: Manifest,
    /// Once the limit is reached: the files that were within it.
    kept: HashSet<PathBuf>,
}

struct Written {
    path: PathBuf,
    time: SystemTime,
    bytes: u64,
}

impl Limiter {
    pub fn new(capture: &Path) -> Result<Self, FileError> {
        Ok(Self { capture: capture.to_owned(), manifest: Manifest::read(capture)?, kept: HashSet::new() })
    }

    pub fn limit(&self) -> u64 {
        self.manifest.limit
    }

    pub fn is_capped(&self) -> bool {
        self.manifest.is_capped
    }

    /// A file that cannot be listed or deleted now is tried again by the next sweep.
    pub fn sweep(&mut self) {
        let mut files = self.wanted_files();
        if !self.manifest.is_capped {
            if files.iter().map(|file| file.bytes).sum::<u64>() <= self.manifest.limit {
                return;
            }
            files.sort_by_key(|file| file.time);
            let mut total = 0;
            for file in &files {
                total += file.bytes;
                if total <= self.manifest.limit {
                    self.kept.insert(file.path.clone());
                }
            }
            self.manifest.is_capped = true;
            let _ = self.manifest.write(&self.capture);
        }
        for file in files.iter().filter(|file| !self.kept.contains(&file.path)) {
            let _ = fs::remove_file(&file.path);
        }
    }

    /// Deletes the unwanted dumps on the way. The notes are small, and always stay.
    fn wanted_files(&self) -> Vec<Written> {
        let folders = process_folders(&self.capture).unwrap_or_default();
        let mut files = Vec::new();
        for entry in folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten() {
            let name = entry.file_name();
            if UNWANTED.iter().any(|unwanted| name.to_string_lossy().starts_with(unwanted)) {
                let _ = fs::remove_file(entry.path());
            } else if name != NOTES
                && let Ok(metadata) = entry.metadata()
            {
                let time = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
                files.push(Written { path: entry.path(), time, bytes: metadata.len() });
            }
        }
        files
    }
}
