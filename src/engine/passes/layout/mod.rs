//! Switches convolutions and their neighbours between channels-last and channels-first.
//!
//! Two strategies place the transposes: [`grappler`] predicts TensorFlow, and [`optimal`] moves the fewest bytes.

pub mod codes;
mod course;
mod cpu;
mod direction;
mod finish;
mod grappler;
mod optimal;
mod settings;
mod unvisited;

use self::course::Course;
pub use self::{
    cpu::caveat as cpu_caveat,
    settings::{Settings, Strategy},
};
use super::{
    feeds,
    feeds::Assumption,
    pass::{Job, Pass},
    prepare::inline,
    settings::defaults,
    specialize,
    specialize::enter_functions,
};
use crate::engine::{
    infer::OpFacts,
    ir::Node,
    trace::{Domain, Fix, Halt, Hint, PassInfo, PhaseInfo, Recorder, Stage},
};

static INLINE_FIRST: Fix = Fix::RunFirst(&[&inline::PASS.info]);
const SEE_ACROSS_CALLS: Hint =
    Hint::with_fix("Run the inline pass first: it may then meet another transpose across the call.", &INLINE_FIRST);

pub static PASS: Pass = Pass {
    phases: &[
        &DIRECTION,
        &cpu::MOVE,
        &feeds::FEEDS,
        &specialize::FUNCTIONS,
        &grappler::WRAP,
        &grappler::PUSH,
        &grappler::CANCEL_PAIRS,
        &grappler::CANCEL_PAD,
        &grappler::TIDY,
        &optimal::CUT,
        &optimal::CONVERT,
        &optimal::PLACE,
        &optimal::TIDY,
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

static DIRECTION: PhaseInfo = PhaseInfo {
    name: "direction",
    title: "Choose direction",
    short_title: "Direction",
    purpose: "The target and the convolutions' dtypes decide which layout the graph adopts.",
};

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let mut adopted = None;
    recorder.phase(&DIRECTION, |recorder| {
        let (chosen, remarks) = direction::choose(job, &recorder.graph);
        for remark in remarks.into_iter().chain(unvisited::in_datasets(job, &recorder.graph)) {
            recorder.remark(remark);
        }
        adopted = chosen;
        Ok(adopted.map_or("none", |layout| layout.name(4)).to_owned())
    })?;
    let Some(layout) = adopted else {
        recorder.summarize_pass("no conversion".to_owned());
        return Ok(());
    };
    let (devices, settings) = (job.devices, job.settings::<Settings>());
    if devices.moves_to_cpu() {
        cpu::prepare(job, recorder)?;
    }
    let trusts_sizes = settings.strategy == Strategy::Grappler && settings.aggressive;
    feeds::phase(job, if trusts_sizes { Assumption::Sizes } else { Assumption::Rank }, recorder)?;

    let is_candidate = |node: &Node| {
        if devices.follows_file() {
            // No function is copied for the sake of nodes that cannot change.
            let merges_transposes = settings.strategy == Strategy::Optimal && node.is("Transpose");
            return merges_transposes || node.op.is_layout_sensitive() && course::is_on_target(node, devices);
        }
        node.is("Transpose") || node.op.is_layout_sensitive()
    };
    // A function's nodes run where their caller does.
    let may_enter =
        |caller: &Node| if caller.device.is_empty() { Ok(()) } else { course::on_target(caller, job.devices) };
    let functions = enter_functions(job, recorder, is_candidate, may_enter)?;
    let course = Course::new(job, &recorder.graph, layout, functions);
    let (direction, earlier) = (format!("{} → {}", course.left(4), course.adopted(4)), recorder.rewrite_count());
    match job.settings::<Settings>().strategy {
        Strategy::Grappler => grappler::run(course, recorder)?,
        Strategy::Optimal => optimal::run(&course, recorder)?,
    }
    if devices.moves_to_cpu() {
        cpu::check(job, recorder)?;
    }
    let summary = if recorder.changed_nodes_since(earlier) {
        direction
    } else if recorder.rewrite_count() > earlier {
        "nothing converted".to_owned()
    } else {
        "no change".to_owned()
    };
    recorder.summarize_pass(summary);
    Ok(())
}

fn why_untouched(Node { op, .. }: &Node) -> Option<String> {
    Some(match op.layout_rule() {
        None => format!("{op} is no candidate for the layout pass, and no transpose is put on this node's edges."),
        Some(_) => format!("{op} changes layout only to spare a transpose, and none comes near this node."),
    })
}
