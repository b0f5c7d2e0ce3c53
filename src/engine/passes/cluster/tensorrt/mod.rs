//! Groups the nodes that TensorRT can run into segments, and makes an engine node of each, as TF-TRT does.
//!
//! A *segment* is TF-TRT's word for a cluster. Each segment that is large enough becomes a `TRTEngineOp`, and its
//! members become the function that TensorFlow falls back on. With a `Lgamma`, which is not supported:
//!
//! ```text
//! before:   x → Conv2D → BiasAdd → Relu → Lgamma → …
//!        filter ──↑   bias ──↑
//! after:    x → TRTEngineOp_000_000 → Lgamma → …
//! ```
//!
//! An engine runs as one node, so a merge is safe only if no path leaves the segment and comes back to it, and if the
//! members can share a device. With an *implicit batch*, TensorRT sees one example at a time: axis 0 of every tensor is
//! the batch, no op may touch that axis, and all members must have the same batch size.
//!
//! The pass decides and rewrites, and builds no engine, so it needs neither TensorRT nor a GPU.

mod batch;
mod batch_origins;
mod candidates;
mod casts;
pub mod codes;
mod conditions;
mod cuts;
mod cycles;
mod engine;
mod grow;
mod hints;
mod inputs;
mod mode;
mod profile;
mod segment;
mod select;
mod settings;
mod summary;
mod trim;
mod validator;
mod worklist;

use std::sync::OnceLock;

use itertools::Itertools;

pub use self::settings::Settings;
use self::{
    engine::EngineBuilder,
    grow::{GrowContext, Segmentation},
    mode::EngineMode,
    profile::Profile,
    segment::MergeTests,
    select::{Limits, SelectedSegment},
    settings::Precision,
};
use super::{core, core::Emit};
use crate::{
    base::{parallel::both_on, words},
    engine::{
        infer::{State, infer},
        ir::{NodeId, sorted_earliest_first, sorted_like_tensorrt},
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
    if settings.common.emit == Emit::Native {
        feeds::phase(job, Assumption::Sizes, recorder)?;
    }
    let Ok(minimum_size) = usize::try_from(settings.minimum_segment_size) else { return record_skipped(recorder) };
    let profile = &settings.profile.parse::<Profile>()?;
    let mode = recorder.phase_giving(&PREPARE, "no change", |recorder| prepare(job, profile, recorder))?;

    let graph = &recorder.graph;
    let (shapes, (order, visiting_order)) = both_on(
        graph.node_count(),
        || infer(job.model, graph, job.roles, batch::SHAPE_VIEW).shapes,
        || (sorted_earliest_first(graph), sorted_like_tensorrt(graph)),
    );
    let refusals = recorder.phase_giving(&CANDIDATES, "none supported", |recorder| {
        candidates::find(job, profile, mode, &shapes, &order, recorder)
    })?;

    let batches = batch::batches(job, &recorder.graph, &shapes, &order);
    let tests = MergeTests {
        compares_batches: profile.segmenter.compares_batches && mode.has_implicit_batch,
        compares_devices: profile.segmenter.tests_devices,
    };
    let context = &GrowContext::new(&recorder.graph, order, visiting_order, batches, tests);
    let mut segments = recorder.phase_giving(&GROW, "nothing merges", |recorder| {
        let is_candidate = refusals.candidates();
        let mut segmentation = Segmentation::new(context, &recorder.graph, &is_candidate);
        segmentation.record(recorder)?;
        Ok(segmentation.segments())
    })?;

    recorder.phase_giving(&TRIM, "nothing to trim", |recorder| {
        for trimmed in trim::trim(&recorder.graph, &mut segments) {
            trimmed.record(recorder)?;
        }
        Ok(())
    })?;

    let builder = EngineBuilder { job, profile, mode, context, shapes: &shapes, deadness: OnceLock::new() };
    let limits =
        Limits::new(minimum_size, settings.max_allowed_engines.unwrap_or(profile.segmenter.max_allowed_engines));
    let selected = recorder
        .phase_giving(&SELECT, "no segment", |recorder| select::select(segments, limits, &builder, recorder))?;

    let members = selected.iter().map(|selected| selected.segment.members.clone()).collect_vec();
    let state: &State = recorder;
    let findings = core::findings(recorder, job.roles, &refusals, &members, |trial| {
        segment_again(state, &builder, limits, trial.is_candidate)
    })?;
    recorder.report(findings);
    recorder.summarize_pass(words::count(selected.len(), "engine"));

    recorder.phase_giving(&ENCAPSULATE, "no segment", |recorder| {
        core::drop_colocation(&members, recorder)?;
        core::drop_constant_controls(&members, recorder)?;
        for SelectedSegment { number, segment } in &selected {
            builder.encapsulate(*number, segment, recorder)?;
        }
        core::drop_repeated_controls(recorder)
    })
}

fn prepare(job: Job, profile: &Profile, recorder: &mut Recorder) -> Result<EngineMode, Halt> {
    summary::record(job, recorder);
    core::remark_if_unprepared(job, recorder);
    let mode = mode::settle(job, profile, recorder);
    // TF-TRT splits casts before INT8 can fall back to FP16, so that fallback splits none.
    let asked_for_fp16 = job.settings::<Settings>().precision_mode == Precision::Fp16;
    if asked_for_fp16 && mode.precision == Precision::Fp16 && profile.segmenter.splits_casts {
        casts::split_casts(job.roles, recorder)?;
    }
    Ok(mode)
}

/// Grows, trims and selects for other candidates, and records nothing. Returns the members of each engine.
fn segment_again(state: &State, builder: &EngineBuilder, limits: Limits, is_candidate: &[bool]) -> Vec<Vec<NodeId>> {
    let graph = &state.graph;
    let mut segments = Segmentation::new(builder.context, graph, is_candidate).segments();
    trim::trim(graph, &mut segments);
    let mut engines = Vec::new();
    for (segment, number) in select::number_segments(graph, segments, limits) {
        if number.is_ok() && builder.check(state, &segment).is_ok() {
            engines.push(segment.members);
        }
    }
    engines
}

fn record_skipped(recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.summarize_pass("skipped".to_owned());
    recorder.phase_giving(&PREPARE, "skipped", |recorder| {
        let message = "The graph is not segmented, because tensorrt.minimum_segment_size is -1.";
        recorder.remark(Remark::missed(&codes::SKIPPED, Subject::Graph, message.to_owned()));
        Ok(())
    })
}
