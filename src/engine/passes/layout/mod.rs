//! Switches convolutions and their neighbours between channels-last (NHWC) and channels-first (NCHW).
//!
//! A device runs a convolution faster in one of the two layouts, or only in that one. The pass chooses the new layout
//! for the target, rewrites the `data_format` and the per-axis attributes of such ops, and inserts transposes so that
//! the rest of the graph still sees the old layout.
//!
//! ```text
//! before:  x → Conv (NHWC) → Relu → Conv (NHWC) → y
//! after:   x → Transpose → Conv (NCHW) → Relu → Conv (NCHW) → Transpose → y
//! ```
//!
//! An op with a `data_format` is *layout-sensitive*. An op such as `Relu` or `Concat` is *layout-agnostic*: it works in
//! any layout once its axis arguments are adjusted, so it can join its neighbours and spare the transposes between
//! them. Converting a node is safe if its op has a layout rule, its rank is known, and it is not fed, fetched or kept.
//!
//! Two strategies place the transposes: [`grappler`] predicts TensorFlow, and [`optimal`] moves the fewest bytes.

mod attrs;
pub mod codes;
mod context;
mod cpu;
mod direction;
mod eligibility;
mod finish;
mod grappler;
mod hints;
mod optimal;
mod ranks;
mod settings;
mod unvisited;
mod walls;

use self::{context::Context, ranks::IMAGE_RANK};
pub use self::{
    cpu::caveat as cpu_caveat,
    settings::{Settings, Strategy},
};
use super::{
    feeds,
    feeds::Assumption,
    pass::{Job, Pass},
    settings::defaults,
    specialize,
};
use crate::engine::{
    infer::OpFacts,
    ir::{BodyId, Node},
    trace::{Domain, Halt, PassInfo, Recorder, Stage},
};

pub static PASS: Pass = Pass {
    phases: &[
        &direction::DIRECTION,
        &cpu::MOVE_TO_CPU,
        &feeds::FEEDS,
        &specialize::FUNCTIONS,
        &grappler::WRAP,
        &grappler::PUSH,
        &grappler::CANCEL_PAIRS,
        &grappler::CANCEL_PAD,
        &optimal::CUT,
        &optimal::CONVERT,
        &optimal::PLACE,
        &finish::TIDY,
        &walls::ASSUME,
    ],
    codes: &[codes::ALL, feeds::codes::ALL, specialize::codes::ALL],
    settings: Some(defaults::<Settings>),
    why_untouched,
    grappler_toggle: Some("layout_optimizer"),
    ..Pass::new(
        PassInfo { domain: Domain::Images, assumes_gpu: true, ..PassInfo::new("layout", "Layout", Stage::Optimize) },
        run,
    )
};

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let Some(new_layout) = direction::phase(job, recorder)? else {
        recorder.summarize_pass("no conversion".to_owned());
        return Ok(());
    };
    if job.devices.moves_to_cpu() {
        cpu::prepare(job, recorder)?;
    }
    let settings = job.settings::<Settings>();
    let trusts_sizes = settings.strategy == Strategy::Grappler && settings.aggressive;
    let assumption = if trusts_sizes { Assumption::Sizes } else { Assumption::Rank };
    feeds::phase(job, assumption, recorder)?;
    let functions = if settings.functions { enter_functions(job, recorder)? } else { Vec::new() };

    let context = Context::new(job, &recorder.graph, new_layout, functions);
    let first_rewrite = recorder.rewrite_count();
    let first_remark = recorder.trace().remarks.len();
    match settings.strategy {
        Strategy::Grappler => grappler::run(&context, recorder)?,
        Strategy::Optimal => optimal::run(&context, recorder)?,
    }
    if job.devices.moves_to_cpu() {
        cpu::check(job, recorder)?;
    }
    walls::run(&context, first_remark, recorder)?;
    let summary = summary(&context, recorder, first_rewrite);
    recorder.summarize_pass(summary);
    Ok(())
}

/// Opens the functions that hold a node which the strategy may change, and returns their bodies.
fn enter_functions(job: Job, recorder: &mut Recorder) -> Result<Vec<BodyId>, Halt> {
    let devices = job.devices;
    let strategy = job.settings::<Settings>().strategy;
    let is_candidate = |node: &Node| {
        if !devices.follows_file() {
            return node.is("Transpose") || node.op.is_layout_sensitive();
        }
        // No function is copied for the sake of nodes that cannot change.
        let may_merge = strategy == Strategy::Optimal && node.is("Transpose");
        may_merge || (node.op.is_layout_sensitive() && eligibility::is_on_target(node, devices))
    };
    // A function's nodes run where their caller does.
    let may_enter = |caller: &Node| {
        if caller.device.is_empty() {
            return Ok(());
        }
        eligibility::check_on_target(caller, devices)
    };
    specialize::enter_functions(job, recorder, is_candidate, may_enter)
}

/// `first_rewrite` is the number of the strategy's first rewrite.
fn summary(context: &Context, recorder: &Recorder, first_rewrite: usize) -> String {
    let trace = recorder.trace();
    let conversions = [&codes::WRAPPED, &codes::PUSHED, &codes::REGION_CONVERTED];
    if (first_rewrite..recorder.rewrite_count()).any(|rewrite| conversions.contains(&trace.reason_for(rewrite).code)) {
        format!("{} → {}", context.old_format(IMAGE_RANK), context.new_format(IMAGE_RANK))
    } else if recorder.changed_nodes_since(first_rewrite) {
        "transposes removed".to_owned()
    } else if recorder.rewrite_count() > first_rewrite {
        "nothing converted".to_owned()
    } else {
        "no change".to_owned()
    }
}

fn why_untouched(Node { op, .. }: &Node) -> Option<String> {
    let reason = match op.grappler_rule() {
        None => format!("{op} is no candidate for the layout pass, and no transpose is put on this node's edges."),
        Some(_) => format!("{op} changes layout only to spare a transpose, and none comes near this node."),
    };
    Some(reason)
}
