//! Computes ahead of time what is the same in every run, and removes what only passes a tensor on.
//!
//! That is safe for a pure op that is not fed, if the new constant still waits for every side effect that the op
//! waited for. A size is folded only if TensorFlow enforces it, and arithmetic only if every kernel computes it alike,
//! but for rounding. The op table says how each op folds. A function is folded in place, in ways that hold for any caller.
//!
//! ```text
//! Const(2) ┐
//! Const(3) ┴→ Mul → Identity → y    becomes    Const(6) → y
//!
//! x (8×4) → Shape → y               becomes    Const([8, 4]) → y
//! ```

mod arithmetic;
pub mod codes;
mod constants;
mod context;
mod control_edges;
mod evaluate;
mod guards;
mod identities;
mod movement;
mod product;

use self::constants::ConstantFolder;
pub use self::{context::FoldContext, evaluate::expand, identities::bypass as bypass_identity};
use super::shared::summarize_removal;
use crate::engine::{
    passes::{
        feeds,
        feeds::Assumption,
        pass::{Job, Pass},
    },
    trace::{Halt, PassInfo, PhaseInfo, Recorder, Stage},
};

pub static PASS: Pass = Pass {
    phases: &[&CONTROL, &IDENTITIES, &SHAPES, &CONSTANTS],
    codes: &[codes::ALL, feeds::codes::ALL],
    grappler_toggle: Some("constant_folding"),
    ..Pass::new(PassInfo::new("fold", "Fold constants", Stage::Prepare), run)
};

static CONTROL: PhaseInfo = PhaseInfo {
    name: "control",
    title: "Drop needless waits",
    short_title: "Control",
    purpose: "A control edge goes, unless something above it has a side effect or is in a loop or a branch.",
};
static IDENTITIES: PhaseInfo = PhaseInfo {
    name: "identities",
    title: "Bypass Identity",
    short_title: "Identity",
    purpose: "The readers of an Identity read its input instead.",
};
static SHAPES: PhaseInfo = PhaseInfo {
    name: "shapes",
    title: "Fold shapes",
    short_title: "Shapes",
    purpose: "A size that is known before the run becomes a constant. A feed first takes the shape that it was given.",
};
static CONSTANTS: PhaseInfo = PhaseInfo {
    name: "constants",
    title: "Fold constants",
    short_title: "Constants",
    purpose: "An op whose inputs are all constants becomes one itself.",
};

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let first_rewrite = recorder.rewrite_count();
    let mut context = FoldContext::new(job, &recorder.graph);

    recorder.phase_giving(&CONTROL, "none needless", |recorder| {
        context.visit_nodes(recorder, |id, recorder| control_edges::drop_needless(&context, id, recorder))
    })?;

    recorder.phase_giving(&IDENTITIES, "none to bypass", |recorder| {
        context.visit_nodes(recorder, |id, recorder| identities::bypass(&context, id, recorder))
    })?;

    let (mut folder, guards) = recorder.phase_giving(&SHAPES, "none known", |recorder| {
        feeds::fix(job, Assumption::Sizes, recorder)?;
        guards::insert(job, recorder)?;
        let guards = guards::find(job, &recorder.graph);
        context.count_new_nodes_as_pure(&recorder.graph);
        let mut folder = ConstantFolder::new(&context, &recorder.graph);
        context.visit_nodes(recorder, |id, recorder| folder.fold_known_sizes(&context, id, recorder))?;
        Ok((folder, guards))
    })?;

    recorder.phase_giving(&CONSTANTS, "none to fold", |recorder| {
        context.visit_nodes(recorder, |id, recorder| folder.fold_op_on_constants(&context, id, recorder))?;
        for guard in &guards {
            guard.reattach(job, recorder)?;
        }
        Ok(())
    })?;

    summarize_removal(first_rewrite, recorder);
    Ok(())
}
