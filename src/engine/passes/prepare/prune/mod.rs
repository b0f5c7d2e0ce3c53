//! Removes the nodes that the fetches do not need, and then the functions that no node names.
//!
//! That is safe for whoever runs only those fetches. The saver and the initializer stay if they set up a variable or a
//! table that is still in use.
//!
//! ```text
//! before    x → MatMul → y (fetched)          after    x → MatMul → y
//!                  └→ loss → train
//! ```

pub mod codes;
mod functions;
mod nodes;

use super::shared::summarize_removal;
use crate::engine::{
    passes::pass::{Job, Pass},
    trace::{Halt, PassInfo, PhaseInfo, Recorder, Stage},
};

pub static PASS: Pass = Pass {
    phases: &[&NODES, &FUNCTIONS],
    codes: &[codes::ALL],
    grappler_toggle: Some("disable_model_pruning"),
    ..Pass::new(PassInfo::new("prune", "Prune", Stage::Prepare), run)
};

static NODES: PhaseInfo = PhaseInfo {
    name: "nodes",
    title: "Prune nodes",
    short_title: "Prune",
    purpose: "What no fetch needs is removed. The saver and the initializers stay only if a variable or a table needs them.",
};
static FUNCTIONS: PhaseInfo = PhaseInfo {
    name: "functions",
    title: "Drop functions",
    short_title: "Drop",
    purpose: "The functions that no node names any more are dropped.",
};

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.allow_pruning();
    let first_rewrite = recorder.rewrite_count();
    recorder.phase_giving(&NODES, "all are needed", |recorder| nodes::run(job, recorder))?;
    recorder.phase_giving(&FUNCTIONS, "none unused", |recorder| functions::run(job, recorder))?;
    summarize_removal(first_rewrite, recorder);
    Ok(())
}
