//! The node that takes a segment's place, and the segments that cannot have one.

use std::sync::OnceLock;

use itertools::Itertools;
use smol_str::format_smolstr;

use super::{
    codes,
    grow::{Ground, Segment},
    prepare::Mode,
    profile::Support,
    settings::Settings,
};
use crate::engine::{
    infer::{Shapes, State, deadness::Deadness, stored_clusters::TENSORRT_SUFFIX},
    ir::{AttrBuf, Device, NodeId, Output, Target, shape::UNKNOWN, shared_device},
    passes::{
        cluster::{
            core,
            core::{Capsule, Emit, Native, Ports},
        },
        pass::Job,
        prepare::PREPARE_FIRST,
        refusal::Refusal,
    },
    trace::{Fix, Halt, Hint, Recorder, Remark},
};

pub struct Builder<'a> {
    pub job: Job<'a>,
    pub profile: &'a Support,
    pub mode: Mode,
    pub ground: &'a Ground,
    /// As TF-TRT infers them.
    pub shapes: &'a Shapes,
    /// Made when first needed; `None` in a graph without branches.
    pub deadness: OnceLock<Option<Deadness>>,
}

impl Builder<'_> {
    fn ports(&self, state: &State, segment: &Segment) -> Ports {
        let position = |id: NodeId| self.ground.positions.get(id.index()).copied().unwrap_or(usize::MAX);
        Ports::new(self.job, state, &segment.members, true, |reader| {
            (position(state.graph.source(reader).node), position(reader.node))
        })
    }

    /// `state` is before any segment is replaced. `Ok` may hold a warning.
    pub fn check(&self, state: &State, segment: &Segment) -> Result<Option<Remark>, Refusal> {
        let ports = self.ports(state, segment);
        let refuse = |because: String| Refusal::new(&codes::NO_ENGINE, because);
        if ports.inputs.is_empty() {
            return Err(refuse("it reads only constants".to_owned())
                .hint(Hint::with_fix("Fold the graph's constants first.", &PREPARE_FIRST)));
        }
        if ports.outputs.is_empty() {
            return Err(refuse("nothing reads it".to_owned()));
        }
        let is_open = |input: &&Output| {
            self.shapes[**input].shape.dims().is_none_or(|dims| dims.iter().skip(1).contains(&UNKNOWN))
        };
        // Where shapes are tested, such a node was no candidate.
        let needs_shapes = self.mode.is_static && self.mode.has_implicit_batch && !self.profile.segmenter.tests_shapes;
        if let Some(&input) = ports.inputs.iter().find(is_open).filter(|_| needs_shapes) {
            let because =
                format!("a static engine must know the shape of `{}` beyond the batch", state.graph.spell(input));
            return Err(refuse(because).hint(Hint::with_fix(
                "Set tensorrt.is_dynamic_op=true, or give the feeds their shapes.",
                &Fix::Set { key: "tensorrt.is_dynamic_op", value: "true" },
            )));
        }

        let Some((member, because)) = self.stray_member(state, &ports) else { return Ok(None) };
        if self.job.settings::<Settings>().backend.emit != Emit::Native {
            return Err(Refusal::new(&core::codes::DEADNESS, because));
        }
        let message = format!("TF-TRT makes this engine, and it may give wrong results, because {because}.");
        Ok(Some(Remark::applied(&codes::MAY_BE_DEAD, member, message).with_hint("Name that node in tensorrt.exclude.")))
    }

    /// An engine runs when all its inputs are live. TF-TRT does not ask whether its outputs used to.
    fn stray_member(&self, State { graph, .. }: &State, ports: &Ports) -> Option<(NodeId, String)> {
        let has_branches = || graph.ids().any(|id| graph[id].op.is_switch());
        let deadness =
            self.deadness.get_or_init(|| has_branches().then(|| Deadness::new(graph, &self.ground.order))).as_ref()?;
        let arriving = ports.inputs.iter().copied().chain(ports.awaited.iter().map(|id| id.control())).collect_vec();
        let branches = deadness.branches(graph, &arriving);
        let member = ports.outputs.iter().find(|&&output| deadness.branches(graph, &[output]) != branches)?.node;
        let when = deadness.spell(graph, deadness.of(graph, member));
        Some((member, format!("`{}` runs {when}, and the engine's inputs are live at other times", graph[member].name)))
    }

    pub fn encapsulate(&self, number: usize, segment: &Segment, recorder: &mut Recorder) -> Result<(), Halt> {
        let (settings, mode, ports) = (self.job.settings::<Settings>(), self.mode, self.ports(recorder, segment));
        // An earlier engine's output has the shape of the member's that it replaced.
        let shape = |&tensor: &Output| match self.shapes.outputs(tensor.node) {
            [] => &recorder.shapes[tensor].shape,
            _ => &self.shapes[tensor].shape,
        };
        let maximum = segment.traits.batch.maximum.filter(|_| mode.has_implicit_batch).unwrap_or(mode.max_batch_size);
        let workspace = settings.max_workspace_size_bytes.unwrap_or(self.profile.segmenter.workspace_size());
        let mut attrs = vec![
            ("input_shapes", AttrBuf::shapes(ports.inputs.iter().map(shape))),
            ("output_shapes", AttrBuf::shapes(ports.outputs.iter().map(shape))),
            // Nothing is built here, so the engine must be built at run time.
            ("static_engine", AttrBuf::flag(false)),
            ("serialized_segment", AttrBuf::text("")),
            ("calibration_data", AttrBuf::text("")),
            ("max_batch_size", AttrBuf::int(maximum)),
            ("max_cached_engines_count", AttrBuf::int(settings.maximum_cached_engines)),
            ("workspace_size_bytes", AttrBuf::int(workspace)),
            ("precision_mode", AttrBuf::text(mode.precision.name())),
            ("use_calibration", AttrBuf::flag(mode.calibrates)),
            ("use_explicit_precision", AttrBuf::flag(mode.has_explicit_precision)),
            ("_use_implicit_batch", AttrBuf::flag(mode.has_implicit_batch)),
            ("_allow_build_at_runtime", AttrBuf::flag(settings.allow_build_at_runtime)),
        ];
        attrs
            .extend((!mode.has_implicit_batch).then(|| ("profile_strategy", AttrBuf::text(settings.profile_strategy))));
        let batches = Some(&settings.cached_engine_batches).filter(|batches| !batches.is_empty() && !mode.is_static);
        attrs.extend(batches.map(|batches| ("cached_engine_batches", AttrBuf::ints(batches.iter().copied()))));

        // A call must run wherever its members could, so only a real engine is sent to the GPU.
        let (own, emit) = (&segment.traits.device, settings.backend.emit);
        let is_free = Device::parse(own).is_some_and(|device| device.kind.is_none());
        let goes_to_gpu = is_free && emit == Emit::Native && matches!(self.job.devices.target(), Target::Gpus(_));
        let device = goes_to_gpu.then(|| shared_device(own, &"/device:GPU:0".into())).flatten();
        let capsule = Capsule {
            name: format_smolstr!("TRTEngineOp_000_{number:03}"),
            function_suffix: TENSORRT_SUFFIX,
            device: device.unwrap_or_else(|| own.clone()),
            members: &segment.members,
            ports,
            port_names: ["tensorrtinputph_", "tensorrtoutputph_"],
            emit,
            native: Native {
                op: "TRTEngineOp",
                dtype_attrs: ["InT", "OutT"],
                function_attr: Some("segment_func"),
                attrs,
            },
        };
        core::encapsulate(self.job, capsule, recorder)
    }
}
