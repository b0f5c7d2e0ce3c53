//! Groups the nodes that TensorRT can run into segments, and makes an engine node of each, as TF-TRT does.
//!
//! It decides and rewrites, and builds no engine: neither TensorRT nor a GPU has to be there.

mod batch;
mod candidates;
pub mod codes;
mod conditions;
mod cycles;
mod engine;
mod grow;
mod operands;
mod prepare;
mod profile;
mod select;
mod settings;

use itertools::Itertools;

pub use self::settings::Settings;
use self::{
    engine::Builder,
    grow::{Ground, Growth},
    profile::Support,
    settings::Precision,
};
use super::{core, core::Emit};
use crate::{
    base::{parallel::both_on, words},
    engine::{
        infer::{State, infer},
        ir::{sorted_earliest_first, sorted_like_tensorrt},
        passes::{
            feeds,
            feeds::Assumption,
            pass::{Job, NEEDS_FUNCTIONS, Pass},
            prepare::PREPARATION,
            settings::defaults,
        },
        trace::{Halt, PassInfo, PhaseInfo, Recorder, Remark, Stage, Subject},
    },
};

pub static PASS: Pass = Pass {
    phases: &[&feeds::FEEDS, &PREPARE, &CANDIDATES, &GROW, &TRIM, &SELECT, &ENCAPSULATE],
    codes: &[codes::ALL, core::codes::ALL, feeds::codes::ALL],
    settings: Some(defaults::<Settings>),
    needs: PREPARATION,
    why_not_as_plugin: Some(NEEDS_FUNCTIONS),
    rejections_variable: Some("TF_TRT_SHOW_DETAILED_REPORT"),
    ..Pass::new(PassInfo::new("tensorrt", "TensorRT segments", Stage::Cluster), run)
};

static PREPARE: PhaseInfo = PhaseInfo {
    name: "prepare",
    title: "Read the job",
    short_title: "Prepare",
    purpose: "The devices, feeds and fetches are listed, and the batch size and the precision are settled.",
};
static CANDIDATES: PhaseInfo = PhaseInfo {
    name: "candidates",
    title: "Find candidates",
    short_title: "Candidates",
    purpose: "Each node is held against what TensorRT supports: its op, its dtypes, its shapes and its constants.",
};
static GROW: PhaseInfo = PhaseInfo {
    name: "grow",
    title: "Grow segments",
    short_title: "Grow",
    purpose: "From the outputs upwards, each candidate absorbs its consumers, unless their batch sizes or devices \
              differ, or a cycle would close.",
};
static TRIM: PhaseInfo = PhaseInfo {
    name: "trim",
    title: "Trim segments",
    short_title: "Trim",
    purpose: "An engine cannot give out a constant, so one that is read from outside leaves its segment.",
};
static SELECT: PhaseInfo = PhaseInfo {
    name: "select",
    title: "Select segments",
    short_title: "Select",
    purpose: "Segments that are too small, or too many, stay in TensorFlow. The rest are numbered.",
};
static ENCAPSULATE: PhaseInfo = PhaseInfo {
    name: "encapsulate",
    title: "Encapsulate",
    short_title: "Engines",
    purpose: "Each segment becomes one engine node, and its members a function that TensorFlow can fall back on.",
};

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let settings = job.settings::<Settings>();
    // An engine's node records the sizes of its inputs.
    if settings.backend.emit == Emit::Native {
        feeds::phase(job, Assumption::Sizes, recorder)?;
    }
    let Ok(least) = usize::try_from(settings.minimum_segment_size) else { return stay_idle(recorder) };
    let profile = &settings.backend.profile::<Support>()?;
    let segmenter = &profile.segmenter;
    let mode = recorder.phase_giving(&PREPARE, "no change", |recorder| {
        prepare::summarize(job, recorder);
        let mode = prepare::settle(job, profile, recorder);
        // TF-TRT splits before INT8 can fall back to FP16.
        let was_fp16 = settings.precision_mode == Precision::Fp16;
        if was_fp16 && mode.precision == Precision::Fp16 && segmenter.splits_casts {
            prepare::split_casts(job, recorder)?;
        }
        Ok(mode)
    })?;

    let graph = &recorder.graph;
    let (shapes, (order, visits)) = both_on(
        graph.node_count(),
        || infer(job.model, graph, job.roles, batch::VIEW).shapes,
        || (sorted_earliest_first(graph), sorted_like_tensorrt(graph)),
    );
    let shapes = &shapes;
    let verdicts = recorder.phase_giving(&CANDIDATES, "none supported", |recorder| {
        candidates::find(job, profile, mode, shapes, &order, recorder)
    })?;

    let batches = batch::batches(job, &recorder.graph, shapes, &order);
    let compares = [segmenter.compares_batches && mode.has_implicit_batch, segmenter.tests_devices];
    let ground = &Ground::new(&recorder.graph, order, visits, batches, compares);
    let mut segments = recorder.phase_giving(&GROW, "nothing merges", |recorder| {
        let is_candidate = verdicts.iter().map(Option::is_none).collect_vec();
        let mut growth = Growth::new(ground, &recorder.graph, &is_candidate);
        growth.record(recorder).map(|()| growth.segments())
    })?;
    recorder.phase_giving(&TRIM, "nothing to trim", |recorder| {
        select::trim(&recorder.graph, &mut segments).into_iter().try_for_each(|trimmed| trimmed.record(recorder))
    })?;

    let builder = Builder { job, profile, mode, ground, shapes, deadness: Default::default() };
    let cap = usize::try_from(settings.max_allowed_engines.unwrap_or(segmenter.max_allowed_engines)).unwrap_or(0);
    let engines = recorder.phase_giving(&SELECT, "no segment", |recorder| {
        let mut engines = Vec::new();
        for (segment, verdict) in select::select(&recorder.graph, segments, least, cap) {
            match verdict.and_then(|number| Ok((number, builder.check(recorder, &segment)?))) {
                Err(refusal) => select::record_dropped(&segment, &refusal, recorder)?,
                Ok((number, warning)) => {
                    select::record_kept(&segment, number, recorder)?;
                    warning.into_iter().for_each(|warning| recorder.remark(warning));
                    engines.push((number, segment));
                }
            }
        }
        Ok(engines)
    })?;

    let members = engines.iter().map(|(_, segment)| segment.members.clone()).collect_vec();
    let state @ State { graph, .. } = &**recorder;
    let findings = core::assess(recorder, job.roles, &verdicts, &members, |is_candidate| {
        let mut segments = Growth::new(ground, graph, is_candidate).segments();
        select::trim(graph, &mut segments);
        let selected = select::select(graph, segments, least, cap).into_iter();
        let built = selected.filter(|(segment, verdict)| verdict.is_ok() && builder.check(state, segment).is_ok());
        built.map(|(segment, _)| segment.members).collect()
    })?;
    recorder.report(findings);
    recorder.summarize_pass(words::count(engines.len(), "engine"));
    recorder.phase_giving(&ENCAPSULATE, "no segment", |recorder| {
        core::drop_colocation(members.iter().flatten(), recorder)?;
        core::drop_constant_controls(&members, recorder)?;
        for (number, segment) in &engines {
            builder.encapsulate(*number, segment, recorder)?;
        }
        core::drop_repeated_controls(recorder)
    })
}

fn stay_idle(recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.summarize_pass("skipped".to_owned());
    recorder.phase_giving(&PREPARE, "skipped", |recorder| {
        let message = "The graph is not segmented, because tensorrt.minimum_segment_size is -1.";
        recorder.remark(Remark::missed(&codes::SKIPPED, Subject::Graph, message.to_owned()));
        Ok(())
    })
}
