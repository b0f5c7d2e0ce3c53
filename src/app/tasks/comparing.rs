//! Compares the two layout strategies on the open model.

use std::sync::atomic::AtomicBool;

use crate::{
    app::state::Analysis,
    engine::driver::{
        RunError,
        strategies::{Comparison, Copies, Strategy},
    },
};

pub fn compare_strategies(analysis: &Analysis, cancelled: &AtomicBool) -> Result<Comparison, RunError> {
    let copies = |strategy| Copies::with(strategy, &analysis.model, &analysis.config, cancelled);
    Ok(Comparison::new(&copies(Strategy::Grappler)?, &copies(Strategy::Optimal)?))
}
