//! Measured times on the terminal, and in `info --json`.

use std::{collections::BTreeMap, io, io::Write};

use itertools::Itertools;
use serde::Serialize;

use super::terminal::{printable, warn};
use crate::{
    base::words,
    engine::{
        driver::{
            Run,
            times::{Part, Ranking, Times},
        },
        ir::Model,
    },
};

const SHOWN: usize = 8;

/// Programs read this: keys may be added, and never changed.
#[derive(Serialize)]
pub struct TimesEntry {
    total_us: f64,
    unplaced_us: f64,
    runs: u64,
    nodes: BTreeMap<String, f64>,
    unplaced: BTreeMap<String, f64>,
}

impl TimesEntry {
    pub fn new(run: &Run, times: &Times) -> Self {
        let ranking = Ranking::new(run, std::slice::from_ref(times));
        let by_name = |part| ranking.of(part).iter().map(|row| (row.name.clone(), row.micros[0])).collect();
        Self {
            total_us: times.total,
            unplaced_us: times.unplaced_total(),
            runs: times.runs,
            nodes: by_name(Part::Nodes),
            unplaced: by_name(Part::Unplaced),
        }
    }
}

/// Prints nothing without a profile.
pub fn print_ranking(model: &Model, run: &Run, profiles: &[Times], out: &mut impl Write) -> io::Result<()> {
    for times in profiles {
        let of_runs = if times.runs > 1 { format!(", as the mean of {} runs", times.runs) } else { String::new() };
        let (total, unplaced) = (words::duration(times.total), words::duration(times.unplaced_total()));
        writeln!(
            out,
            "\nIn {}, the ops of a run take {total}{of_runs}. Of that, {unplaced} is unplaced.",
            printable(&times.name)
        )?;
    }
    let ranking = Ranking::new(run, profiles);
    for part in Part::ALL {
        let rows = ranking.of(part);
        if !rows.is_empty() {
            writeln!(out, "\n{}, by {}", part.title(), if profiles.len() > 1 { "their change" } else { "time" })?;
        }
        for row in rows.iter().take(SHOWN) {
            let source = row.node.filter(|_| part != Part::Clusters).and_then(|id| run.source_of(model, id));
            let line = source.and_then(|source| Some(format!("  {}", source.frames.first()?))).unwrap_or_default();
            writeln!(out, "  {:>17}  {}", row.figure(profiles), printable(&format!("{}{line}", row.name)))?;
        }
    }
    Ok(())
}

/// What each kind of miss costs in the first profile, the costliest first. Prints nothing without a profile.
pub fn print_costs(model: &Model, run: &Run, out: &mut impl Write) -> io::Result<()> {
    let Some(times) = Times::all(model, run).into_iter().next() else { return Ok(()) };
    if let Some(doubt) = times.doubt() {
        warn(doubt);
    }
    let mut costs = Vec::new();
    for (code, remarks) in run.trace.notable_remarks() {
        if let Some(micros) = times.of_remarks(remarks.iter().map(|&index| &run.trace.remarks[index])) {
            costs.push((micros, remarks.len(), code.title));
        }
    }
    if !costs.is_empty() {
        writeln!(out, "what the misses take in {}:", printable(&times.name))?;
    }
    for (micros, count, title) in costs.into_iter().sorted_by(|a, b| b.0.total_cmp(&a.0)) {
        writeln!(out, "  {:>15}  {count} × {title}", times.describe(micros))?;
    }
    Ok(())
}
