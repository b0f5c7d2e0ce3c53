//! Compares the two layout strategies on the open model.

use std::sync::atomic::AtomicBool;

use crate::{
    app::state::Analysis,
    engine::driver::{
        Run, RunError, strategies,
        strategies::{Comparison, Copies, Strategy},
    },
};

pub fn compare_strategies(analysis: &Analysis, cancelled: &AtomicBool) -> Result<Comparison, RunError> {
    let Analysis { model, config, run, .. } = analysis;
    let copies = |strategy| {
        if strategy == strategies::chosen(config) && ends_as_layout_left_it(run) {
            Ok(Copies::at(model, run))
        } else {
            Copies::with(strategy, model, config, cancelled)
        }
    };
    Ok(Comparison::new(&copies(Strategy::Grappler)?, &copies(Strategy::Optimal)?))
}

/// Whether a run's graph, and its reasons for each transpose, are those of a run that stops after the layout pass.
fn ends_as_layout_left_it(run: &Run) -> bool {
    let trace = &run.trace;
    let Some(layout) = strategies::record_in(trace) else { return false };
    // The comparison leaves these passes out.
    let has_backend = run.passes.iter().any(|pass| pass.makes_clusters() || pass.is_plugin());
    let later_phases_are_idle = trace.phases[layout.phases.end..].iter().all(|phase| {
        // Even an idle preparing pass can matter: `freeze` asks whether `prune` is planned.
        if phase.pass.prepares() {
            return false;
        }
        let remarks = &trace.remarks[phase.remarks.clone()];
        phase.rewrites.is_empty() && remarks.iter().all(|remark| remark.subject.node().is_none())
    });
    run.halt.is_none() && !has_backend && later_phases_are_idle
}
