//! The node that takes a segment's place, and the segments that cannot have one.

use std::sync::OnceLock;

use itertools::Itertools;
use smol_str::{SmolStr, format_smolstr};

use super::{
    batch, codes, grow::GrowContext, hints, mode::EngineMode, profile::Profile, segment::Segment, settings::Settings,
};
use crate::engine::{
    infer::{Shapes, State, deadness::Deadness, stored_clusters::TENSORRT_SUFFIX},
    ir::{AttrBuf, Device, Graph, Input, NodeId, Output, Target, shared_device},
    passes::{
        cluster::{
            core,
            core::{Boundary, ClusterOp, Emit, Encapsulation, OutsideConstants},
        },
        pass::Job,
        prepare::PREPARE_FIRST,
        refusal::Refusal,
    },
    trace::{Evidence, Halt, Hint, Recorder, Remark},
};

pub struct EngineBuilder<'a> {
    pub job: Job<'a>,
    pub profile: &'a Profile,
    pub mode: EngineMode,
    pub context: &'a GrowContext,
    /// As TF-TRT infers them.
    pub shapes: &'a Shapes,
    /// Made when first needed. It is `None` in a graph without branches.
    pub deadness: OnceLock<Option<Deadness>>,
}

impl EngineBuilder<'_> {
    fn settings(&self) -> &Settings {
        self.job.settings()
    }

    fn boundary(&self, state: &State, segment: &Segment) -> Boundary {
        let by_member_then_reader = |reader: Input| {
            let member = state.graph.source(reader).node;
            (self.context.position(member), self.context.position(reader.node))
        };
        Boundary::new(state, self.job.roles, &segment.members, OutsideConstants::Copied, by_member_then_reader)
    }

    /// Whether the segment can have an engine. `Ok` may hold a warning. Call this before any segment is replaced.
    pub fn check(&self, state: &State, segment: &Segment) -> Result<Option<Remark>, Refusal> {
        let boundary = self.boundary(state, segment);
        if boundary.inputs.is_empty() {
            let hint = Hint::with_fix("Fold the graph's constants first.", &PREPARE_FIRST);
            return Err(Refusal::new(&codes::NO_ENGINE, "it reads only constants").hint(hint));
        }
        if boundary.outputs.is_empty() {
            return Err(Refusal::new(&codes::NO_ENGINE, "nothing reads it"));
        }
        // A profile that tests shapes has refused the nodes with such shapes already.
        if self.mode.is_static && self.mode.has_implicit_batch && !self.profile.segmenter.tests_shapes {
            self.check_static_inputs(&state.graph, &boundary)?;
        }
        self.check_deadness(&state.graph, &boundary)
    }

    fn check_static_inputs(&self, graph: &Graph, boundary: &Boundary) -> Result<(), Refusal> {
        for &input in &boundary.inputs {
            let shape = &self.shapes[input].shape;
            if !batch::is_known_beyond_batch(shape) {
                let name = graph.spell(input).to_string();
                let because = format!("a static engine must know the shape of `{name}` beyond the batch");
                return Err(Refusal::new(&codes::NO_ENGINE, because)
                    .evidence(Evidence::shape(&name, shape))
                    .hint(hints::USE_DYNAMIC_ENGINES));
            }
        }
        Ok(())
    }

    /// An engine's outputs are live exactly when all its inputs are. TF-TRT does not ask whether that held for the
    /// members too. So a native engine is made all the same, with a warning, while a call is refused.
    fn check_deadness(&self, graph: &Graph, boundary: &Boundary) -> Result<Option<Remark>, Refusal> {
        let Some(deadness) = self.deadness(graph) else { return Ok(None) };
        let Some(member) = member_on_other_branch(graph, deadness, boundary) else { return Ok(None) };
        let when = deadness.spell(graph, deadness.of(graph, member));
        let because = format!("`{}` runs {when}, and the engine's inputs are live at other times", graph[member].name);
        if self.settings().common.emit != Emit::Native {
            return Err(Refusal::new(&core::codes::DEADNESS, because));
        }
        let message = format!("TF-TRT makes this engine, and it may give wrong results, because {because}.");
        Ok(Some(Remark::applied(&codes::MAY_BE_DEAD, member, message).with_hint("Name that node in tensorrt.exclude.")))
    }

    fn deadness(&self, graph: &Graph) -> Option<&Deadness> {
        let analyse = || {
            let has_branches = graph.ids().any(|id| graph[id].op.is_switch());
            if has_branches { Some(Deadness::new(graph, &self.context.order)) } else { None }
        };
        self.deadness.get_or_init(analyse).as_ref()
    }

    pub fn encapsulate(&self, number: usize, segment: &Segment, recorder: &mut Recorder) -> Result<(), Halt> {
        let boundary = self.boundary(recorder, segment);
        let native_op = ClusterOp {
            name: "TRTEngineOp",
            input_dtypes_attr: "InT",
            output_dtypes_attr: "OutT",
            function_attr: Some("segment_func"),
            other_attrs: self.engine_attrs(recorder, segment, &boundary),
        };
        let encapsulation = Encapsulation {
            name: format_smolstr!("TRTEngineOp_000_{number:03}"),
            function_suffix: TENSORRT_SUFFIX,
            argument_prefix: "tensorrtinputph_",
            result_prefix: "tensorrtoutputph_",
            device: self.engine_device(&segment.shared.device),
            members: &segment.members,
            boundary,
            emit: self.settings().common.emit,
            native_op: Some(native_op),
        };
        core::encapsulate(self.job, encapsulation, recorder)
    }

    fn engine_attrs(&self, state: &State, segment: &Segment, boundary: &Boundary) -> Vec<(&'static str, AttrBuf)> {
        let settings = self.settings();
        let mode = self.mode;
        // TF-TRT's shapes lack the earlier engines. An engine's output has the shape of the member's that it replaced.
        let shape = |&tensor: &Output| match self.shapes.outputs(tensor.node) {
            [] => &state.shapes[tensor].shape,
            _ => &self.shapes[tensor].shape,
        };
        let max_batch_size = match segment.shared.batch.maximum {
            Some(maximum) if mode.has_implicit_batch => maximum,
            _ => mode.max_batch_size,
        };
        let workspace = settings.max_workspace_size_bytes.unwrap_or(self.profile.segmenter.workspace_size());
        let mut attrs = vec![
            ("input_shapes", AttrBuf::shapes(boundary.inputs.iter().map(shape))),
            ("output_shapes", AttrBuf::shapes(boundary.outputs.iter().map(shape))),
            // Nothing is built here, so the engine must be built at run time.
            ("static_engine", AttrBuf::flag(false)),
            ("serialized_segment", AttrBuf::text("")),
            ("calibration_data", AttrBuf::text("")),
            ("max_batch_size", AttrBuf::int(max_batch_size)),
            ("max_cached_engines_count", AttrBuf::int(settings.maximum_cached_engines)),
            ("workspace_size_bytes", AttrBuf::int(workspace)),
            ("precision_mode", AttrBuf::text(mode.precision.name())),
            ("use_calibration", AttrBuf::flag(mode.calibrates)),
            ("use_explicit_precision", AttrBuf::flag(mode.has_explicit_precision)),
            ("_use_implicit_batch", AttrBuf::flag(mode.has_implicit_batch)),
            ("_allow_build_at_runtime", AttrBuf::flag(settings.allow_build_at_runtime)),
        ];
        if !mode.has_implicit_batch {
            attrs.push(("profile_strategy", AttrBuf::text(settings.profile_strategy)));
        }
        if !settings.cached_engine_batches.is_empty() && !mode.is_static {
            attrs.push(("cached_engine_batches", AttrBuf::ints(settings.cached_engine_batches.iter().copied())));
        }
        attrs
    }

    /// A real engine goes to the first GPU if its members name no type of device. A call does not, since it must run
    /// wherever its members could.
    fn engine_device(&self, members_device: &SmolStr) -> SmolStr {
        let names_no_type = Device::parse(members_device).is_some_and(|device| device.kind.is_none());
        let is_native = self.settings().common.emit == Emit::Native;
        if names_no_type
            && is_native
            && matches!(self.job.devices.target(), Target::Gpus(_))
            && let Some(gpu) = shared_device(members_device, &"/device:GPU:0".into())
        {
            return gpu;
        }
        members_device.clone()
    }
}

/// A member with an output that is live on other branches than the engine's inputs together are.
fn member_on_other_branch(graph: &Graph, deadness: &Deadness, boundary: &Boundary) -> Option<NodeId> {
    let controls = boundary.control_inputs.iter().map(|id| id.control());
    let inputs = boundary.inputs.iter().copied().chain(controls).collect_vec();
    let engine_branches = deadness.branches(graph, &inputs);
    let output = boundary.outputs.iter().find(|&&output| deadness.branches(graph, &[output]) != engine_branches)?;
    Some(output.node)
}
