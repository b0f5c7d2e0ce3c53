//! The head of a summary: where the run loses most, and what to do about it.

use std::{io, io::Write, sync::atomic::AtomicBool};

use super::{progress::Progress, terminal::printable};
use crate::{
    base::words,
    engine::{
        driver::{
            Config, Run,
            advice::{Advice, Effort},
        },
        ir::Model,
        trace::Weight,
    },
};

const PLACES_SHOWN: usize = 3;
const ENTRIES_SHOWN: usize = 5;

#[derive(clap::Args)]
#[group(skip)]
pub struct AdviceChoice {
    /// How long to search for advice: none, quick (up to twice as long as the run), or thorough [default: quick, but none for `optimize` in a script that runs no backend and wants no report]
    #[arg(long, value_name = "EFFORT")]
    advice: Option<Effort>,
}

impl AdviceChoice {
    pub fn named(&self) -> Option<Effort> {
        self.advice
    }
}

/// `run` must be at its last step.
pub fn find(model: &Model, config: &Config, run: &Run, effort: Effort) -> Advice {
    let progress = Progress::of("Looking for advice".to_owned());
    Advice::find(model, config, run, effort, &AtomicBool::new(false), &|activity| progress.set(activity))
}

/// For a summary that has no advice by default, though the run has missed something costly.
pub fn print_offer(run: &Run, out: &mut impl Write) -> io::Result<()> {
    if run.trace.remarks.iter().any(|remark| remark.weight == Weight::Costly) {
        writeln!(out, "advice: add --advice quick to find out what would help")?;
    }
    Ok(())
}

pub fn print(advice: &Advice, out: &mut impl Write) -> io::Result<()> {
    if !advice.places.is_empty() {
        writeln!(out, "costliest places:")?;
    }
    for place in advice.places.iter().take(PLACES_SHOWN) {
        writeln!(out, "  {}", printable(&place.to_string()))?;
    }
    if advice.places.iter().take(PLACES_SHOWN).any(|place| !place.bytes.size.exact) {
        writeln!(out, "  Unknown sizes count as 1 here; --feed NAME=SHAPE gives the real ones.")?;
    }
    if !advice.entries.is_empty() {
        writeln!(out, "advice (each figure is from a run with that change):")?;
    }
    for (index, entry) in advice.entries.iter().enumerate().take(ENTRIES_SHOWN) {
        let relation = advice.relation(index).map(|relation| format!(" ({relation})")).unwrap_or_default();
        writeln!(out, "  {}) {}{relation}", index + 1, entry.gain())?;
        writeln!(out, "     {}", printable(&entry.message))?;
        if let Some(options) = entry.pasteable() {
            writeln!(out, "     {}", printable(&options))?;
        }
    }
    if advice.entries.len() > ENTRIES_SHOWN {
        writeln!(out, "  and {} more; --report lists them", advice.entries.len() - ENTRIES_SHOWN)?;
    }
    if advice.untried > 0 {
        writeln!(out, "  {} not tried; --advice thorough searches longer", words::count(advice.untried, "change"))?;
    }
    if !advice.places.is_empty() || !advice.entries.is_empty() {
        writeln!(out)?;
    }
    Ok(())
}
