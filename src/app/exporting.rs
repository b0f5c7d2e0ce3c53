//! Writes the model as it is at one step, for the device that the user has chosen.

use std::{
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use super::analysis::Analysis;
use crate::{
    engine::{
        driver::{Config, Run, run},
        ir::Target,
        trace::{Cursor, Step},
    },
    formats,
    formats::OtherModel,
};

/// What an export is for.
#[derive(Clone, Debug, PartialEq)]
pub enum Device {
    /// The target that the user chose before.
    AsShown,
    /// Wherever the original runs.
    AsOriginal,
    Target(Target),
}

impl Device {
    /// How the export differs from the picture, while the window shows the assumed target.
    pub fn outcome(&self) -> &'static str {
        match self {
            Self::AsOriginal => "This step is written without the layout changes that only GPU 7.0 would get.",
            Self::Target(target) if target != Target::assumed() => {
                "All passes run again for this device, and their result is written in place of this step."
            }
            Self::Target(_) | Self::AsShown => "This step is written as the window shows it.",
        }
    }
}

/// Returns warnings. The prompt has asked already before anything is replaced.
pub fn export(
    analysis: &Analysis,
    step: Step,
    device: &Device,
    path: &Path,
    cancelled: &AtomicBool,
) -> Result<Vec<String>, String> {
    if let Some(problem) = analysis.run.problems.first() {
        return Err(format!("TensorFlow could not load this graph: {}", problem.message));
    }
    let (cursor, caveat) = match config_for(device, &analysis.config) {
        None => state_at(analysis, &analysis.config, &analysis.run, step)?,
        Some(config) => {
            let run = run::run(&analysis.model, &config, cancelled)?;
            let is_at_end = step == analysis.run.trace.last_step() && step != Step::ORIGINAL;
            // The steps for one target say nothing of those for another.
            let step = if is_at_end || config.target.is_some() {
                run.trace.last_step()
            } else {
                run.trace.step_like(&analysis.run.trace, step)
            };
            state_at(analysis, &config, &run, step)?
        }
    };
    let exported = formats::export(&analysis.model, &cursor.graph, &analysis.inputs(), path, OtherModel::Replace)
        .map_err(|error| error.to_string())?;
    if cancelled.load(Ordering::Relaxed) {
        return Err("the export was cancelled".to_owned());
    }
    let mut warnings = exported.commit().map_err(|error| error.to_string())?;
    warnings.extend(caveat);
    Ok(warnings)
}

/// `None` if the run that is shown is for that device.
fn config_for(device: &Device, shown: &Config) -> Option<Config> {
    match device {
        Device::AsShown => None,
        Device::Target(target) if target == shown.target() => None,
        Device::Target(target) => Some(Config { target: Some(target.clone()), ..shown.clone() }),
        Device::AsOriginal => Some(Config { target: None, place: false, ..shown.clone() }),
    }
}

/// The graph, and what a CPU cannot run of it if that is its target.
fn state_at(analysis: &Analysis, config: &Config, run: &Run, step: Step) -> Result<(Cursor, Option<String>), String> {
    // A pass that plans for the target fails if its result would not run on the target.
    let ends_in_planning = run.trace.passes.last().is_some_and(|record| record.pass.assumes_gpu);
    if let Some(halt) = &run.halt
        && ends_in_planning
        && step == run.trace.last_step()
    {
        return Err(halt.to_string());
    }
    let mut cursor = run.cursor.clone();
    cursor.seek(&run.trace, step);
    let caveat = run.cpu_caveat(&analysis.model, config, &cursor.graph);
    Ok((cursor, caveat))
}
