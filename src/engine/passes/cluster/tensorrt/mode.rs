//! Settles the parameters of the engines. Where the graph or the profile overrules a setting, there is a warning.

use super::{
    codes,
    profile::{Profile, RequiredMode, Segmenter},
    settings::{Precision, Settings},
};
use crate::engine::{
    infer::State,
    ir::{Graph, Shape},
    passes::{cluster::core::Emit, pass::Job},
    trace::{Recorder, Remark, Subject},
};

const DEFAULT_BATCH_SIZE: i64 = 128;
/// What TensorFlow 2 writes as `max_batch_size` where it knows none.
const NO_BATCH_LIMIT: i64 = -1;

/// This op says where and how the graph is quantized, which leaves TensorRT nothing to choose.
const EXPLICIT_QUANTIZER: &str = "QuantizeAndDequantizeV2";
/// The ops from which INT8 can take its ranges without calibration.
const QUANTIZERS: [&str; 4] =
    [EXPLICIT_QUANTIZER, "QuantizeAndDequantizeV3", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxArgs"];

/// The parameters as they hold for this graph.
#[derive(Clone, Copy, Debug)]
pub struct EngineMode {
    pub precision: Precision,
    pub calibrates: bool,
    pub has_explicit_precision: bool,
    pub has_implicit_batch: bool,
    /// A static engine is built during the pass, for shapes that must be known. A dynamic one is built at run time.
    pub is_static: bool,
    pub max_batch_size: i64,
}

impl EngineMode {
    pub fn satisfies(self, required: RequiredMode) -> bool {
        match required {
            RequiredMode::Always => true,
            RequiredMode::ImplicitBatch => self.has_implicit_batch,
            RequiredMode::ExplicitBatch => !self.has_implicit_batch,
            RequiredMode::Int8 => self.precision == Precision::Int8,
            RequiredMode::ImplicitPrecision => self.precision == Precision::Int8 && !self.has_explicit_precision,
            RequiredMode::ExplicitPrecision => self.has_explicit_precision,
        }
    }
}

/// Also records a summary of the mode, and the warnings.
pub fn settle(job: Job, profile: &Profile, recorder: &mut Recorder) -> EngineMode {
    let State { graph, shapes } = &**recorder;
    let feed_shapes = job.roles.inputs.iter().map(|id| &shapes[id.output(0)].shape);
    let has_open_feed = feed_shapes.clone().any(is_open_beyond_batch);
    let largest_feed_batch = feed_shapes.map(|shape| shape.dim(0)).max().filter(|&size| size > 0);

    let mut settler = Settler { settings: job.settings(), segmenter: &profile.segmenter, warnings: Vec::new() };
    let Quantization { precision, calibrates, has_explicit_precision } = settler.quantization(graph);
    let has_implicit_batch = settler.has_implicit_batch();
    let is_static = settler.is_static(calibrates, has_open_feed);
    settler.check_cache(is_static);
    let max_batch_size = settler.max_batch_size(largest_feed_batch, has_implicit_batch);
    let mode =
        EngineMode { precision, calibrates, has_explicit_precision, has_implicit_batch, is_static, max_batch_size };

    recorder.remark(Remark::applied(&codes::SUMMARY, Subject::Graph, settler.summary(mode, largest_feed_batch)));
    if is_static && has_implicit_batch && has_open_feed {
        let advice = "A static engine must know its shapes beyond the batch, and a feed's are open: \
                      set tensorrt.is_dynamic_op=true, or give the feeds their shapes.";
        recorder.remark(Remark::applied(&codes::SUMMARY, Subject::Graph, advice.to_owned()));
    }
    for warning in settler.warnings {
        recorder.remark(Remark::applied(&codes::PARAMETER, Subject::Graph, warning));
    }
    mode
}

/// Whether the rank, or a size after the first, is unknown.
fn is_open_beyond_batch(shape: &Shape) -> bool {
    shape.rank() != Some(0) && !shape.unstacked().is_static()
}

fn has_any_op(graph: &Graph, ops: &[&str]) -> bool {
    graph.ids().any(|id| ops.contains(&graph[id].op.name()))
}

struct Quantization {
    precision: Precision,
    calibrates: bool,
    has_explicit_precision: bool,
}

/// Decides one parameter after another, and collects the warnings.
struct Settler<'a> {
    settings: &'a Settings,
    segmenter: &'a Segmenter,
    warnings: Vec<String>,
}

impl Settler<'_> {
    fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    fn quantization(&mut self, graph: &Graph) -> Quantization {
        let mut precision = self.settings.precision_mode;
        let mut calibrates = self.settings.use_calibration && precision == Precision::Int8;
        let has_explicit_precision = self.segmenter.has_explicit_precision && has_any_op(graph, &[EXPLICIT_QUANTIZER]);
        if has_explicit_precision && (precision != Precision::Int8 || calibrates) {
            precision = Precision::Int8;
            calibrates = false;
            self.warn(format!("The engines are INT8 without calibration, because the graph has {EXPLICIT_QUANTIZER}."));
        } else if precision == Precision::Int8 && !calibrates && !has_any_op(graph, &QUANTIZERS) {
            precision = Precision::Fp16;
            self.warn("INT8 falls back to FP16, because use_calibration is off and no op gives ranges.");
        }
        Quantization { precision, calibrates, has_explicit_precision }
    }

    fn has_implicit_batch(&mut self) -> bool {
        if !self.settings.use_implicit_batch && !self.segmenter.has_explicit_batch {
            self.warn("The batch stays implicit, because this profile has no explicit batch.");
            return true;
        }
        self.settings.use_implicit_batch
    }

    fn is_static(&mut self, calibrates: bool, has_open_feed: bool) -> bool {
        if self.settings.is_dynamic_op || calibrates || self.segmenter.always_dynamic {
            return false;
        }
        if self.settings.common.emit != Emit::Native && has_open_feed {
            self.warn("The engines count as dynamic, because a feed's shape is open, and a call takes any shape.");
            return false;
        }
        true
    }

    fn check_cache(&mut self, is_static: bool) {
        let listed = self.settings.cached_engine_batches.len() as i64;
        let room = self.settings.maximum_cached_engines;
        if listed == 0 {
            return;
        }
        if is_static {
            self.warn("cached_engine_batches is ignored, because the engines are static.");
        } else if listed > room {
            self.warn(format!("cached_engine_batches lists {listed} sizes, but maximum_cached_engines is {room}."));
        }
    }

    fn max_batch_size(&mut self, largest_feed_batch: Option<i64>, has_implicit_batch: bool) -> i64 {
        let given = self.settings.max_batch_size;
        if given < 0 {
            return self.automatic_batch_size(largest_feed_batch, has_implicit_batch);
        }
        if let Some(largest) = largest_feed_batch
            && largest > given
        {
            self.warn(format!("max_batch_size is raised from {given} to {largest}, because a feed has that batch."));
            return largest;
        }
        given
    }

    fn automatic_batch_size(&mut self, largest_feed_batch: Option<i64>, has_implicit_batch: bool) -> i64 {
        if self.segmenter.always_dynamic {
            return NO_BATCH_LIMIT;
        }
        if let Some(largest) = largest_feed_batch {
            return largest;
        }
        if has_implicit_batch {
            self.warn(format!(
                "The batch size is taken as {DEFAULT_BATCH_SIZE}, because no feed has a known batch: \
                 set tensorrt.max_batch_size, or give a feed its shape."
            ));
        }
        DEFAULT_BATCH_SIZE
    }

    fn summary(&self, mode: EngineMode, largest_feed_batch: Option<i64>) -> String {
        let kind = if mode.is_static {
            "static"
        } else if self.segmenter.always_dynamic {
            "dynamic (always, in this profile)"
        } else {
            "dynamic"
        };
        let calibration = if mode.calibrates { " to be calibrated on sample runs" } else { "" };
        let batch = if !mode.has_implicit_batch {
            "an explicit batch".to_owned()
        } else if mode.max_batch_size == NO_BATCH_LIMIT {
            "an implicit batch".to_owned()
        } else if self.settings.max_batch_size < 0 && largest_feed_batch.is_some() {
            format!("an implicit batch of up to {}, the feeds' largest", mode.max_batch_size)
        } else {
            format!("an implicit batch of up to {}", mode.max_batch_size)
        };
        format!("Engines: {kind}, {}{calibration}, with {batch}.", mode.precision.name())
    }
}
