//! Puts the nGraph bridge's dumps in order.

use super::dump::{Dump, Series, take_sorted};
use crate::formats::bridge_dumps::BRIDGE_DUMPS;

/// The fields are in the order in which dumps sort.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    /// Under Horovod, the process. Otherwise empty.
    rank: String,
    /// The bridge numbers the runs of its two passes together.
    serial: u64,
    /// An index into [`BRIDGE_DUMPS`].
    phase: usize,
}

/// `marked_0001`, and under Horovod `marked_0001_0003`
fn parse(stem: &str) -> Option<Name> {
    let (phase, numbers) = stem.split_once('_')?;
    let (serial, rank) = numbers.split_once('_').unwrap_or((numbers, ""));
    Some(Name {
        rank: rank.to_owned(),
        serial: serial.parse().ok()?,
        phase: BRIDGE_DUMPS.iter().position(|known| known.name == phase)?,
    })
}

pub fn take_series(dumps: &mut Vec<Dump>) -> Vec<Series> {
    let named = take_sorted(dumps, parse);
    let mut series = Vec::new();
    for run in named.chunk_by(|(earlier, _), (later, _)| earlier.rank == later.rank && earlier.phase < later.phase) {
        let (Name { rank, serial, .. }, _) = &run[0];
        let title = if rank.is_empty() {
            format!("nGraph, run {serial}")
        } else {
            format!("nGraph, run {serial}, rank {rank}")
        };
        let dumps = run.iter().map(|(name, dump)| dump.titled(BRIDGE_DUMPS[name.phase].name)).collect();
        series.push(Series { title, dumps });
    }
    series
}
