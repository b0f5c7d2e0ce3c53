//! Computes the same results with fewer nodes.
//!
//! A rule is safe if no value that a fetch or a second reader needs changes by more than rounding. So a convolution
//! gets new weights only if nothing else reads it, and `x * 0` stays, since it is NaN for an infinite `x`.
//!
//! ```text
//! before    x → Pad → Conv2D(w) → Mul(s) → Add(b) → Identity → Relu
//! after     x → Conv2D(w·s, padded) → BiasAdd(b) → Relu
//! ```
//!
//! Most phases apply a [`Rule`] to each node. A rule only reads, through a [`Site`], and returns a proposal.

mod branches;
mod chains;
pub mod codes;
mod duplicates;
mod neutral;
mod padding;
mod proposal;
mod settings;
mod site;
mod weights;

use self::{
    proposal::Rule,
    settings::Settings,
    site::{LazyFacts, Site},
};
use super::{
    pass::{Job, Pass},
    prepare::{fold, fold::FoldContext, summarize_removal},
    settings::defaults,
};
use crate::engine::trace::{Halt, PassInfo, PhaseInfo, Recorder, Stage};

pub static PASS: Pass = Pass {
    phases: &[&BRANCHES, &NEUTRAL, &CHAINS, &DUPLICATES, &PADDING, &WEIGHTS],
    codes: &[codes::ALL, &[&fold::codes::BYPASSED, &fold::codes::IDENTITY_KEPT]],
    settings: Some(defaults::<Settings>),
    grappler_toggle: Some("arithmetic_optimization"),
    ..Pass::new(PassInfo::new("simplify", "Simplify", Stage::Prepare), run)
};

static BRANCHES: PhaseInfo = PhaseInfo {
    name: "branches",
    title: "Take live branches",
    short_title: "Branches",
    purpose: "A Switch, an If or a Case on a constant always goes one way, so the other branches go.",
};
static NEUTRAL: PhaseInfo = PhaseInfo {
    name: "neutral",
    title: "Drop idle ops",
    short_title: "Idle",
    purpose: "An op that gives just what it gets goes, such as an Identity, or a product with 1.",
};
static CHAINS: PhaseInfo = PhaseInfo {
    name: "chains",
    title: "Shorten chains",
    short_title: "Chains",
    purpose: "Several reshapes in a row become one or none, and so do several transposes.",
};
static DUPLICATES: PhaseInfo = PhaseInfo {
    name: "duplicates",
    title: "Merge equal nodes",
    short_title: "Merge",
    purpose: "Equal constants become one, and so do pure nodes with the same op, inputs and attributes.",
};
static PADDING: PhaseInfo = PhaseInfo {
    name: "padding",
    title: "Absorb padding",
    short_title: "Padding",
    purpose: "A convolution pads and dilates by itself, in place of a Pad or of SpaceToBatchND and BatchToSpaceND.",
};
static WEIGHTS: PhaseInfo = PhaseInfo {
    name: "weights",
    title: "Fold into weights",
    short_title: "Weights",
    purpose: "A batch norm, a scale or a shift by constants moves into the weights and the bias of the layer before it.",
};

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let first_rewrite = recorder.rewrite_count();
    let mut context = FoldContext::new(job, &recorder.graph);
    recorder.phase_giving(&BRANCHES, "none constant", |recorder| branches::run(&context, recorder))?;
    // What was in a branch no longer follows any control flow.
    if recorder.rewrite_count() > first_rewrite {
        context = FoldContext::new(job, &recorder.graph);
    }

    recorder.phase_giving(&NEUTRAL, "none idle", |recorder| {
        context.visit_nodes(recorder, |id, recorder| fold::bypass_identity(&context, id, recorder))?;
        apply_everywhere(&context, &[neutral::rule], recorder)
    })?;
    recorder.phase_giving(&CHAINS, "none", |recorder| apply_everywhere(&context, chains::RULES, recorder))?;
    recorder.phase_giving(&DUPLICATES, "none equal", |recorder| duplicates::run(&context, recorder))?;
    recorder.phase_giving(&PADDING, "none", |recorder| apply_everywhere(&context, padding::RULES, recorder))?;
    recorder.phase_giving(&WEIGHTS, "nothing", |recorder| apply_everywhere(&context, &[weights::rule], recorder))?;
    summarize_removal(first_rewrite, recorder);
    Ok(())
}

fn apply_everywhere(context: &FoldContext, rules: &[Rule], recorder: &mut Recorder) -> Result<(), Halt> {
    let facts = LazyFacts::default();
    context.visit_nodes(recorder, |id, recorder| {
        for rule in rules {
            if !recorder.graph.contains(id) {
                break;
            }
            match rule(Site::new(id, context, recorder, &facts)) {
                Ok(None) => {}
                Ok(Some(proposal)) => recorder.rewrite(|patch| proposal.apply(context, patch))?,
                Err(refusal) => {
                    let outcome = format!("`{}` stays as it is", recorder.graph[id].name);
                    recorder.remark(refusal.remark(id, &outcome));
                }
            }
        }
        Ok(())
    })
}
