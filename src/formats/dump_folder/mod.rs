//! A folder of dumped graphs: which of them belong together, and in what order.

mod glance;
mod grappler;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use itertools::Itertools;

use self::glance::Glance;
use super::{FileError, dump::BRIDGE_DUMPS, read_model};
use crate::engine::ir::{Model, ReadError, Recording, RecordingKind, Snapshot};

#[derive(Clone, Debug)]
struct Dump {
    path: PathBuf,
    /// The file's name without its ending.
    stem: String,
    /// What made it.
    title: String,
    written: SystemTime,
    bytes: u64,
    /// It stands between two passes, and is worth a phase only if it differs.
    is_interlude: bool,
    is_repeat: bool,
}

/// The dumps of one graph.
struct Series {
    title: String,
    dumps: Vec<Dump>,
}

impl Dump {
    fn of(entry: fs::DirEntry) -> Option<Self> {
        let (path, name) = (entry.path(), entry.file_name().into_string().ok()?);
        let packed = name.strip_suffix(".gz").unwrap_or(&name);
        let stem = [".pbtxt", ".pb"].into_iter().find_map(|ending| packed.strip_suffix(ending))?.to_owned();
        let metadata = fs::metadata(&path).ok().filter(|metadata| metadata.is_file() && !name.starts_with('.'))?;
        let (written, bytes) = (metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH), metadata.len());
        Some(Self { path, title: stem.clone(), stem, written, bytes, is_interlude: false, is_repeat: false })
    }

    fn titled(&self, title: &str) -> Self {
        Self { title: title.to_owned(), ..self.clone() }
    }

    fn interlude(&self, title: &str) -> Self {
        Self { is_interlude: true, ..self.titled(title) }
    }

    fn has_bytes_of(&self, other: &Self) -> bool {
        self.bytes == other.bytes && fs::read(&self.path).is_ok_and(|own| fs::read(&other.path).ok() == Some(own))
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
        (!self.is_repeat).then(|| read_model(&self.path).map(Arc::new).map_err(|error| error.cause.into())).transpose()
    }
}

/// `marked_0001`, and under Horovod `marked_0001_0003`. The bridge numbers the runs of its two passes together.
fn of_bridge(dumps: &mut Vec<Dump>) -> Vec<Series> {
    let place = |dump: &Dump| {
        let (name, numbers) = dump.stem.split_once('_')?;
        let (serial, rank) = numbers.split_once('_').unwrap_or((numbers, ""));
        Some((rank.to_owned(), serial.parse::<u64>().ok()?, BRIDGE_DUMPS.iter().position(|known| known.name == name)?))
    };
    let own = dumps.extract_if(.., |dump| place(dump).is_some()).filter_map(|dump| Some((place(&dump)?, dump)));
    let (mut found, mut last) = (Vec::<Series>::new(), None);
    for ((rank, serial, phase), dump) in own.sorted_by(|a, b| a.0.cmp(&b.0)) {
        if last
            .replace((rank.clone(), phase))
            .is_none_or(|(earlier_rank, earlier)| earlier_rank != rank || earlier >= phase)
        {
            let rank = if rank.is_empty() { rank } else { format!(", rank {rank}") };
            found.push(Series { title: format!("nGraph, run {serial}{rank}"), dumps: Vec::new() });
        }
        found.last_mut().into_iter().for_each(|series| series.dumps.push(dump.titled(BRIDGE_DUMPS[phase].name)));
    }
    found
}

/// `GRAPH.0003.graph_opt_pass.after_opt_group_pre_placement_phase_10_LowerFunctionalOpsPass`
fn of_runtime(dumps: &mut Vec<Dump>) -> Vec<Series> {
    let parts = |dump: &Dump| {
        let (tag, group, number, graph) = dump.stem.rsplitn(4, '.').collect_tuple()?;
        Some((graph.to_owned(), number.parse::<u64>().ok()?, group == "graph_opt_pass", tag.to_owned()))
    };
    let own = dumps.extract_if(.., |dump| parts(dump).is_some()).filter_map(|dump| Some((parts(&dump)?, dump)));
    let (mut found, mut first) = (Vec::<Series>::new(), None);
    for ((graph, _, is_pass, tag), dump) in own.sorted_by(|a, b| a.0.cmp(&b.0)) {
        // The numbers go on when a function of the same name is set up again.
        if first.as_ref().is_none_or(|(own, first_tag)| *own != graph || *first_tag == tag) {
            found.push(Series { title: format!("Runtime, {graph}"), dumps: Vec::new() });
            first = Some((graph, tag.clone()));
        }
        let dump = match is_pass {
            true => dump.titled(tag.rsplit('_').next().unwrap_or(&tag)),
            false => dump.interlude(&tag.replace("opt_group_", "")),
        };
        found.last_mut().into_iter().for_each(|series| series.dumps.push(dump.clone()));
    }
    found
}

/// Any others that have a number, as those of `--dump` do.
fn of_numbered(mut dumps: Vec<Dump>) -> Vec<Series> {
    dumps.retain(|dump| dump.stem.contains(char::is_numeric));
    let untitled = |dump: Dump| {
        let title = dump.stem.trim_start_matches(|c: char| c.is_numeric() || "_-. ".contains(c));
        dump.titled(if title.is_empty() { &dump.stem } else { title })
    };
    let dumps = dumps.into_iter().sorted_by(|a, b| alphanumeric_sort::compare_str(&a.stem, &b.stem));
    vec![Series { title: "The numbered files".to_owned(), dumps: dumps.map(untitled).collect() }]
}

/// `wanted` counts from 1. `None` if the folder has no two dumps that belong together.
pub fn read(folder: &Path, wanted: Option<usize>) -> Result<Option<Model>, FileError> {
    let entries = fs::read_dir(folder).map_err(|error| FileError::io(folder, "read", &error))?;
    let mut dumps = entries.flatten().filter_map(Dump::of).sorted_by(|a, b| a.stem.cmp(&b.stem)).collect_vec();
    let mut families = vec![grappler::series(&mut dumps), of_bridge(&mut dumps), of_runtime(&mut dumps)];
    // Beside TensorFlow's series, the other files are each of some other graph.
    if families.iter().all(Vec::is_empty) || dumps.iter().any(|dump| dump.stem == "00_original") {
        families.insert(0, of_numbered(dumps));
    }
    let ranked = |family: Vec<Series>| {
        let walks = family.into_iter().filter(|series| series.dumps.len() > 1);
        walks.map(|series| (Glance::at(&series.dumps[0].path), series)).sorted_by(|a, b| b.0.cmp(&a.0))
    };
    let all = families.into_iter().flat_map(ranked).collect_vec();

    let titles = all.iter().map(|(glance, series)| format!("{}{}", series.title, glance.iter().format("")));
    let (titles, chosen) = (titles.collect_vec(), wanted.unwrap_or(1).wrapping_sub(1));
    let Some((_, Series { dumps, .. })) = all.into_iter().nth(chosen) else {
        let cause = format!("there is no series {}: this folder has {}", chosen.wrapping_add(1), titles.len());
        return if titles.is_empty() { Ok(None) } else { Err(FileError::new(folder, cause)) };
    };
    let later =
        dumps.array_windows().map(|[earlier, dump]| Dump { is_repeat: dump.has_bytes_of(earlier), ..dump.clone() });
    let snapshots =
        later.filter(|dump| !(dump.is_repeat && dump.is_interlude)).map(|dump| Box::new(dump) as _).collect();
    let recording = Recording { kind: RecordingKind::Dumps, snapshots, series: (titles, chosen) };
    Ok(Some(Model { recording: Some(recording), ..read_model(&dumps[0].path)? }))
}
