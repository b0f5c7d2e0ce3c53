//! The JSON file that `passlens profile` writes.

use std::{collections::BTreeMap, path::Path};

use serde::{Deserialize, Serialize};

use super::{TimingsError, read_file};
use crate::{
    engine::ir::{TimedOp, Timings},
    formats::files::{FileError, Staged},
};

const VERSION: u32 = 1;
/// No op takes a year, and sums of such times stay finite.
const MOST_MICROS: f64 = 3e13;

#[derive(Serialize, Deserialize)]
struct Stored {
    /// The version of the format.
    passlens_profile: u32,
    #[serde(default)]
    ops: Vec<StoredOp>,
}

#[derive(Serialize, Deserialize)]
struct StoredOp {
    name: String,
    op: String,
    us: f64,
}

pub(super) fn parse(text: &[u8]) -> Result<Timings, TimingsError> {
    if !text.trim_ascii_start().starts_with(b"{") {
        return Err(TimingsError::Text);
    }
    let stored: Stored = serde_json::from_slice(text)?;
    if stored.passlens_profile != VERSION {
        return Err(TimingsError::Version(stored.passlens_profile));
    }
    let timed = |StoredOp { name, op, us }| TimedOp { name, op, micros: us.clamp(0.0, MOST_MICROS), count: 1 };
    Ok(Timings { is_of_one_run: true, ops: stored.ops.into_iter().map(timed).collect(), ..Timings::default() })
}

/// Whether a file is an earlier output of `passlens profile`.
pub fn is_own(path: &Path) -> bool {
    read_file(path).is_ok_and(|bytes| parse(&bytes).is_ok())
}

pub fn write(timings: &Timings, path: &Path) -> Result<(), FileError> {
    let stored_op = |timed: &TimedOp| StoredOp { name: timed.name.clone(), op: timed.op.clone(), us: timed.micros };
    let stored = Stored { passlens_profile: VERSION, ops: timings.ops.iter().map(stored_op).collect() };
    Staged::write(path, |out| Ok(serde_json::to_writer_pretty(out, &stored)?))?.commit()
}

/// Each op's median over the runs in which it ran, in proportion to how many those are.
pub fn median_of_runs(runs: &[Timings]) -> Timings {
    let mut by_op = BTreeMap::<(&str, &str), Vec<f64>>::new();
    for timed in runs.iter().flat_map(|run| &run.ops) {
        by_op.entry((&timed.name, &timed.op)).or_default().push(timed.micros);
    }
    let mut ops = Vec::new();
    for ((name, op), mut times) in by_op {
        times.sort_by(f64::total_cmp);
        let micros = times[times.len() / 2] * (times.len() as f64 / runs.len() as f64);
        ops.push(TimedOp { name: name.to_owned(), op: op.to_owned(), micros, count: 1 });
    }
    Timings { is_of_one_run: true, ops, ..Timings::default() }
}
