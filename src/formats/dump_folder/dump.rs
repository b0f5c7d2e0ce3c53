//! One dumped graph, and a series of them.

use std::{fs, path::PathBuf, sync::Arc, time::SystemTime};

use crate::{
    engine::{
        driver::Source,
        ir::{Model, ReadError, Snapshot},
    },
    formats::{files::FileError, model_file},
};

#[derive(Clone, Debug)]
pub struct Dump {
    path: PathBuf,
    /// The file's name without its ending.
    pub stem: String,
    /// The pass that made this graph.
    pub title: String,
    pub written: SystemTime,
    bytes: u64,
    /// Whether the dump was taken between two passes. Such a dump is worth a phase only if it shows a change.
    pub is_between_passes: bool,
    /// Whether the file has the same bytes as the dump before it.
    pub is_repeat: bool,
}

/// The dumps of one graph.
pub struct Series {
    pub title: String,
    pub dumps: Vec<Dump>,
}

impl Dump {
    /// `None` for anything but a visible file with a graph's ending.
    pub fn of(entry: fs::DirEntry) -> Option<Self> {
        let name = entry.file_name().into_string().ok()?;
        if name.starts_with('.') {
            return None;
        }
        let unpacked = name.strip_suffix(".gz").unwrap_or(&name);
        let stem = unpacked.strip_suffix(".pbtxt").or_else(|| unpacked.strip_suffix(".pb"))?.to_owned();
        let path = entry.path();
        let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        Some(Self {
            path,
            title: stem.clone(),
            stem,
            written: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
            bytes: metadata.len(),
            is_between_passes: false,
            is_repeat: false,
        })
    }

    pub fn titled(&self, title: &str) -> Self {
        Self { title: title.to_owned(), ..self.clone() }
    }

    pub fn between_passes(&self, title: &str) -> Self {
        Self { is_between_passes: true, ..self.titled(title) }
    }

    pub fn has_bytes_of(&self, other: &Self) -> bool {
        self.bytes == other.bytes && fs::read(&self.path).is_ok_and(|own| fs::read(&other.path).ok() == Some(own))
    }

    pub fn read_model(&self) -> Result<Model, FileError> {
        model_file::read(&self.path, &Source::default())
    }
}

impl Snapshot for Dump {
    fn title(&self) -> &str {
        &self.title
    }

    fn file(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn read(&self) -> Result<Option<Arc<Model>>, ReadError> {
        if self.is_repeat {
            return Ok(None);
        }
        let model = self.read_model().map_err(|error| error.cause)?;
        Ok(Some(Arc::new(model)))
    }
}

/// Takes out of `dumps` those whose names `parse` understands, and sorts them by what their names say.
pub fn take_sorted<Name: Ord>(dumps: &mut Vec<Dump>, parse: impl Fn(&str) -> Option<Name>) -> Vec<(Name, Dump)> {
    let mut taken = Vec::new();
    for dump in std::mem::take(dumps) {
        match parse(&dump.stem) {
            Some(name) => taken.push((name, dump)),
            None => dumps.push(dump),
        }
    }
    taken.sort_by(|(a, _), (b, _)| a.cmp(b));
    taken
}

/// The dumps after the first, each of which becomes a phase.
pub fn after_first(dumps: &[Dump]) -> Vec<Box<dyn Snapshot>> {
    let mut snapshots: Vec<Box<dyn Snapshot>> = Vec::new();
    for [earlier, dump] in dumps.array_windows() {
        let mut dump = dump.clone();
        dump.is_repeat = dump.has_bytes_of(earlier);
        if !(dump.is_repeat && dump.is_between_passes) {
            snapshots.push(Box::new(dump));
        }
    }
    snapshots
}

#[derive(Debug, thiserror::Error)]
#[error("there is no series {number}: this folder has {count}")]
pub struct NoSuchSeries {
    pub number: usize,
    pub count: usize,
}
