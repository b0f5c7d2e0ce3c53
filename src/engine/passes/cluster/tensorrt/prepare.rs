//! The first phase: says what the pass was given, and settles the parameters that depend on the graph.

use itertools::Itertools;
use smol_str::format_smolstr;

use super::{Settings, codes, profile::Support, settings::Precision};
use crate::{
    base::words,
    engine::{
        infer::{State, Tensor},
        ir::{AttrBuf, DType, Input, Node, NodeId, Role, Target},
        passes::{
            cluster::core::{Emit, remark_if_unprepared},
            pass::Job,
        },
        trace::{Evidence, Halt, Recorder, Remark, Subject},
    },
};

const DEFAULT_BATCH_SIZE: i64 = 128;
/// What TensorFlow 2 writes as `max_batch_size` where it knows none.
const NO_BATCH_LIMIT: i64 = -1;
const QUANTIZING: [&str; 4] =
    ["QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxArgs"];

/// The parameters as they hold for this graph.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub precision: Precision,
    pub calibrates: bool,
    pub has_explicit_precision: bool,
    pub has_implicit_batch: bool,
    /// Whether engines are built during the pass, for shapes that it must know.
    pub is_static: bool,
    pub max_batch_size: i64,
}

pub fn summarize(job: Job, recorder: &mut Recorder) {
    let State { graph, shapes } = &**recorder;
    let listed = |title: &str, items: Vec<String>| match items.is_empty() {
        true => format!("No {}.", title.to_lowercase()),
        false => format!("{title}: {}.", words::first_of(items, 8)),
    };
    let name = |id: NodeId| format!("`{}`", graph[id].name);
    let feeds = job.roles.inputs.iter().map(|&id| format!("{} ({})", name(id), shapes[id.output(0)])).collect();
    let kept = graph.ids().filter(|&id| job.roles.of(id) == Some(Role::Kept)).map(name).collect();
    let named = graph.ids().map(|id| &graph[id].device).filter(|device| !device.is_empty()).dedup().unique();
    let target = match job.devices.target() {
        own @ (Target::Cpu | Target::Other(_)) => vec![format!("/device:{}:0 (the target)", own.device_type())],
        Target::Gpus(gpus) => {
            gpus.iter().enumerate().map(|(index, gpu)| format!("/device:GPU:{index} (the target, {gpu:?})")).collect()
        }
    };
    let lines = [
        listed("Devices", target.into_iter().chain(named.map(|device| format!("{device} (in the graph)"))).collect()),
        listed("Feeds", feeds),
        listed("Fetches", job.roles.fetches.iter().copied().map(name).collect()),
        listed("Kept ops", kept),
    ];
    lines.into_iter().for_each(|line| recorder.remark(Remark::applied(&codes::SUMMARY, Subject::Graph, line)));
    remark_if_unprepared(job, recorder);
}

pub fn settle(job: Job, profile: &Support, recorder: &mut Recorder) -> Mode {
    let (settings, State { graph, shapes }) = (job.settings::<Settings>(), &**recorder);
    let mut warnings = Vec::new();
    let has_op = |ops: &[&str]| graph.ids().any(|id| ops.contains(&graph[id].op.name()));

    let mut precision = settings.precision_mode;
    let mut calibrates = settings.use_calibration && precision == Precision::Int8;
    let has_explicit_precision = profile.segmenter.has_explicit_precision && has_op(&QUANTIZING[..1]);
    if has_explicit_precision && (precision != Precision::Int8 || calibrates) {
        (precision, calibrates) = (Precision::Int8, false);
        warnings.push(format!("The engines are INT8 without calibration, because the graph has {}.", QUANTIZING[0]));
    } else if precision == Precision::Int8 && !calibrates && !has_op(&QUANTIZING) {
        precision = Precision::Fp16;
        warnings.push("INT8 falls back to FP16, because use_calibration is off and no op gives ranges.".to_owned());
    }
    let has_implicit_batch = settings.use_implicit_batch || !profile.segmenter.has_explicit_batch;
    if has_implicit_batch != settings.use_implicit_batch {
        warnings.push("The batch stays implicit, because this profile has no explicit batch.".to_owned());
    }
    let always_dynamic = profile.segmenter.always_dynamic;
    let mut is_static = !settings.is_dynamic_op && !calibrates && !always_dynamic;
    let is_open = |id: &NodeId| {
        !shapes[id.output(0)].shape.unstacked().is_static() && shapes[id.output(0)].shape.rank() != Some(0)
    };
    let has_open_feed = job.roles.inputs.iter().any(is_open);
    if is_static && settings.backend.emit != Emit::Native && has_open_feed {
        is_static = false;
        warnings.push(
            "The engines count as dynamic, because a feed's shape is open, and a call takes any shape.".to_owned(),
        );
    }
    warnings.extend(cache_warning(settings, is_static));

    let largest = job.roles.inputs.iter().map(|id| shapes[id.output(0)].shape.dim(0)).max().filter(|&size| size > 0);
    let (max_batch_size, origin) = match (settings.max_batch_size, largest) {
        (..0, _) if always_dynamic => (NO_BATCH_LIMIT, ""),
        (..0, Some(largest)) => (largest, ", the feeds' largest"),
        (..0, None) => {
            let cause = "no feed has a known batch: set tensorrt.max_batch_size, or give a feed its shape";
            warnings.extend(
                has_implicit_batch
                    .then(|| format!("The batch size is taken as {DEFAULT_BATCH_SIZE}, because {cause}.")),
            );
            (DEFAULT_BATCH_SIZE, "")
        }
        (given, Some(largest)) if largest > given => {
            warnings
                .push(format!("max_batch_size is raised from {given} to {largest}, because a feed has that batch."));
            (largest, "")
        }
        (given, _) => (given, ""),
    };

    let kind = match is_static {
        true => "static",
        false if always_dynamic => "dynamic (always, in this profile)",
        false => "dynamic",
    };
    let summary = format!(
        "Engines: {kind}, {}{}, {}.",
        precision.name(),
        if calibrates { " to be calibrated on sample runs" } else { "" },
        match has_implicit_batch {
            true if max_batch_size == NO_BATCH_LIMIT => "with an implicit batch".to_owned(),
            true => format!("with an implicit batch of up to {max_batch_size}{origin}"),
            false => "with an explicit batch".to_owned(),
        }
    );
    recorder.remark(Remark::applied(&codes::SUMMARY, Subject::Graph, summary));
    if is_static && has_implicit_batch && has_open_feed {
        let advice = "A static engine must know its shapes beyond the batch, and a feed's are open: \
                      set tensorrt.is_dynamic_op=true, or give the feeds their shapes.";
        recorder.remark(Remark::applied(&codes::SUMMARY, Subject::Graph, advice.to_owned()));
    }
    warnings
        .into_iter()
        .for_each(|warning| recorder.remark(Remark::applied(&codes::PARAMETER, Subject::Graph, warning)));
    Mode { precision, calibrates, has_explicit_precision, has_implicit_batch, is_static, max_batch_size }
}

fn cache_warning(settings: &Settings, is_static: bool) -> Option<String> {
    let (listed, room) = (settings.cached_engine_batches.len() as i64, settings.maximum_cached_engines);
    match listed {
        0 => None,
        _ if is_static => Some("cached_engine_batches is ignored, because the engines are static.".to_owned()),
        _ => (listed > room)
            .then(|| format!("cached_engine_batches lists {listed} sizes, but maximum_cached_engines is {room}.")),
    }
}

/// A `Cast` to float32 can join an FP16 engine if it starts from float16. TF-TRT splits any; we only where it is exact.
pub fn split_casts(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let source_of = |node: &Node| {
        let is_to_float =
            node.is("Cast") && node.dtype_attr("DstT") == Some(DType::FLOAT32) && node.inputs_fit_signature();
        node.dtype_attr("SrcT").filter(|&source| is_to_float && source != DType::FLOAT16)
    };
    let free = recorder.graph.ids().filter(|&id| job.roles.of(id).is_none());
    for (id, source) in free.filter_map(|id| Some((id, source_of(&recorder.graph[id])?))).collect_vec() {
        let cast = recorder.graph[id].clone();
        let name = format_smolstr!("{}_split", cast.name);
        if !matches!(source, DType::BOOL | DType::INT8 | DType::UINT8) || recorder.graph.named(&name).is_some() {
            let message = format!(
                "TF-TRT would send `{}` through float16, and passlens does not: that can change {source} values.",
                cast.name
            );
            recorder.remark(Remark::missed(&codes::CAST_KEPT, id, message));
            continue;
        }
        recorder.rewrite(|patch| {
            let half = AttrBuf::dtype(DType::FLOAT16);
            let message = format!("`{name}` casts to float16 first, so that `{}` can join an engine.", cast.name);
            let first = Node::new(name, cast.op.clone(), cast.device.clone(), cast.inputs().iter().copied());
            let first = first.with_attr("SrcT", AttrBuf::dtype(source)).with_attr("DstT", half.clone());
            let output = patch.add(first, Tensor { dtype: DType::FLOAT16, ..patch.shapes[id.output(0)].clone() });
            patch.rewire(Input::new(id, 0), output);
            patch.set_attr(id, "SrcT", Some(half));
            Remark::applied(&codes::CAST_SPLIT, id, message).with_evidence(Evidence::related("new cast", [output.node]))
        })?;
    }
    Ok(())
}
