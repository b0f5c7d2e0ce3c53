//! Replaces each variable that the fetches only read by a constant with its value from the checkpoint.
//!
//! That is safe if nothing that can still run may write the variable. The saver, the optimizer and other signatures go
//! on using the variable, until `prune` removes them.
//!
//! ```text
//! before    w: VarHandleOp → ReadVariableOp → MatMul
//!               └→ saver
//!
//! after     w/frozen: Const → Identity → MatMul
//!           w: VarHandleOp → saver
//! ```

mod check;
pub mod codes;
mod error;
mod handles;
mod keys;
mod reshapes;
mod retype;
mod settings;
mod uses;
mod variables;

use itertools::Itertools;

pub use self::settings::Settings;
use self::{check::Checker, variables::Freezer};
use super::fold;
use crate::{
    base::words,
    engine::{
        ir::{Graph, NodeId, ancestors},
        passes::{
            pass::{Job, Pass},
            settings::defaults,
        },
        trace::{Halt, PassInfo, PhaseInfo, Recorder, Remark, Stage},
    },
};

pub static PASS: Pass = Pass {
    phases: &[&VARIABLES, &RESHAPES],
    codes: &[codes::ALL, &[&fold::codes::FOLDED]],
    settings: Some(defaults::<Settings>),
    why_not_as_plugin: Some("TensorFlow gives a plugin no variable's value"),
    ..Pass::new(PassInfo::new("freeze", "Freeze variables", Stage::Prepare), run)
};

static VARIABLES: PhaseInfo = PhaseInfo {
    name: "variables",
    title: "Freeze the variables",
    short_title: "Freeze",
    purpose: "Each variable that the fetches only read becomes a constant, with its value from the checkpoint.",
};

static RESHAPES: PhaseInfo = PhaseInfo {
    name: "reshapes",
    title: "Reshape the weights",
    short_title: "Reshape",
    purpose: "A small weight that is only reshaped on its way, as Keras does with a bias, is stored in that shape.",
};

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let is_fetched = ancestors(graph, job.roles.wanted(graph));
    let variables = graph.ids().filter(|&id| is_fetched[id.index()] && graph[id].op.is_variable()).collect_vec();
    if variables.is_empty() {
        recorder.phase_giving(&VARIABLES, "no variable", |_| Ok(()))?;
        recorder.summarize_pass(words::count(0, "variable"));
        return Ok(());
    }
    retype::check_size_of_copies(graph, job.roles)?;

    let mut freezer = Freezer::new(job);
    recorder.phase_giving(&VARIABLES, "none frozen", |recorder| {
        let Some(checkpoint) = job.model.checkpoint.as_deref() else {
            recorder.remark(no_checkpoint_remark(&recorder.graph, &variables));
            return Ok(());
        };
        let checker = Checker::new(job, &recorder.graph, is_fetched);
        for &id in &variables {
            match checker.check(&recorder.graph, id) {
                Ok(variable) => freezer.freeze(recorder, checkpoint, variable)?,
                Err(refusal) => {
                    let outcome = format!("`{}` stays a variable", recorder.graph[id].name);
                    recorder.remark(refusal.remark(id, &outcome));
                }
            }
        }
        Ok(())
    })?;
    let Freezer { frozen_count, weights, .. } = freezer;
    if frozen_count > 0 {
        recorder.phase_giving(&RESHAPES, "none reshaped", |recorder| reshapes::run(job.roles, recorder, weights))?;
    }
    recorder.summarize_pass(words::count(frozen_count, "variable"));
    Ok(())
}

fn no_checkpoint_remark(graph: &Graph, variables: &[NodeId]) -> Remark {
    let count = words::count(variables.len(), "variable");
    let name = &graph[variables[0]].name;
    let message =
        format!("Nothing is frozen, because no checkpoint comes with the file; it has {count}, such as `{name}`.");
    Remark::missed(&codes::NO_CHECKPOINT, variables[0], message).with_hint("Name one in the setting freeze.checkpoint.")
}
