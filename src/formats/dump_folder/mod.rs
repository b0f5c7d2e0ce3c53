//! A folder of dumped graphs: which of them belong together, and in what order.

mod bridge;
pub mod capture;
mod dump;
mod grappler;
mod preview;
mod runtime;
mod xla;

use std::{fs, path::Path};

use itertools::Itertools;

use self::{
    dump::{Dump, NoSuchSeries, Series, after_first},
    preview::Preview,
};
use super::files::FileError;
use crate::engine::ir::{Model, Recording, RecordingKind};

/// `wanted` counts from 1. `None` if the folder has no two dumps that belong together.
pub fn read(folder: &Path, wanted: Option<usize>) -> Result<Option<Model>, FileError> {
    let entries = fs::read_dir(folder).map_err(|error| FileError::reading(folder, error))?;
    let dumps = entries.flatten().filter_map(Dump::of).sorted_by(|a, b| a.stem.cmp(&b.stem)).collect_vec();
    let all_series = series_by_writer(dumps).into_iter().flat_map(likeliest_first).collect_vec();
    if all_series.is_empty() {
        return Ok(None);
    }
    let number = wanted.unwrap_or(1);
    let chosen = number.wrapping_sub(1);
    let Some(Series { dumps, .. }) = all_series.get(chosen) else {
        return Err(FileError::new(folder, NoSuchSeries { number, count: all_series.len() }));
    };
    let titles = all_series.iter().map(|series| series.title.clone()).collect();
    let recording = Recording {
        kind: RecordingKind::Dumps,
        snapshots: after_first(dumps),
        series_titles: titles,
        series_index: chosen,
        capture: None,
    };
    Ok(Some(Model { recording: Some(recording), ..dumps[0].read_model()? }))
}

/// For each program that writes dumps, its series.
fn series_by_writer(mut dumps: Vec<Dump>) -> Vec<Vec<Series>> {
    let mut by_writer = vec![
        grappler::take_series(&mut dumps),
        bridge::take_series(&mut dumps),
        runtime::take_series(&mut dumps),
        xla::take_series(&mut dumps),
    ];
    // Beside TensorFlow's series, the other files are each of some other graph, unless `--dump` has written them.
    if by_writer.iter().all(Vec::is_empty) || dumps.iter().any(|dump| dump.stem == "00_original") {
        by_writer.insert(0, vec![numbered_series(dumps)]);
    }
    by_writer
}

/// The dumps that have a number in their name, as those of `--dump` do.
fn numbered_series(mut dumps: Vec<Dump>) -> Series {
    dumps.retain(|dump| dump.stem.contains(char::is_numeric));
    dumps.sort_by(|a, b| alphanumeric_sort::compare_str(&a.stem, &b.stem));
    for dump in &mut dumps {
        let without_number = dump.stem.trim_start_matches(|c: char| c.is_numeric() || "_-. ".contains(c));
        if !without_number.is_empty() {
            dump.title = without_number.to_owned();
        }
    }
    Series { title: "The numbered files".to_owned(), dumps }
}

/// Puts first the series that is likeliest to be the user's model, and ends each title with a preview. A series of one
/// dump is left out.
fn likeliest_first(all_series: Vec<Series>) -> Vec<Series> {
    let mut previewed = Vec::new();
    for mut series in all_series {
        let [first, _, ..] = &series.dumps[..] else { continue };
        let preview = Preview::of(first);
        if let Some(preview) = &preview {
            series.title += &preview.to_string();
        }
        previewed.push((preview, series));
    }
    previewed.sort_by(|(a, _), (b, _)| b.cmp(a));
    previewed.into_iter().map(|(_, series)| series).collect()
}
