//! The tests that a node must pass to be a candidate, in TF-TRT's order. The first that fails gives the reason.

use foldhash::HashSet;

use super::{
    batch, codes,
    conditions::Operands,
    hints,
    mode::EngineMode,
    profile::{Profile, RequiredMode, Row},
    settings::Settings,
};
use crate::engine::{
    infer::Shapes,
    ir::{Device, Graph, Node, NodeId, Op, Target},
    passes::{
        cluster::{
            core,
            core::{check_works_in_function, profile_refusal},
        },
        pass::Job,
        refusal::Refusal,
    },
    trace::{Evidence, Fix, Hint},
};

const USE_EXPLICIT_BATCH: Hint = Hint::with_fix("Set tensorrt.use_implicit_batch=false.", &hints::USE_EXPLICIT_BATCH);
const USE_IMPLICIT_BATCH: Hint = Hint::with_fix(
    "Set tensorrt.use_implicit_batch=true.",
    &Fix::Set { key: "tensorrt.use_implicit_batch", value: "true" },
);
const USE_INT8: Hint =
    Hint::with_fix("Set tensorrt.precision_mode=INT8.", &Fix::Set { key: "tensorrt.precision_mode", value: "INT8" });
const USE_ONE_QUANTIZER: Hint = Hint::advice("Quantize the whole graph with QuantizeAndDequantizeV2.");

/// Its tests of a node's inputs are in [`super::inputs`].
#[derive(Clone, Copy)]
pub struct Validator<'a> {
    pub job: Job<'a>,
    pub settings: &'a Settings,
    pub profile: &'a Profile,
    pub mode: EngineMode,
    pub graph: &'a Graph,
    pub shapes: &'a Shapes,
    pub excluded: &'a HashSet<NodeId>,
    /// By node: the constant or variable whose value it gives, if it gives a weight.
    pub weights: &'a [Option<NodeId>],
}

impl Validator<'_> {
    pub fn check(&self, id: NodeId) -> Result<(), Refusal> {
        let node = &self.graph[id];
        let segmenter = &self.profile.segmenter;
        if segmenter.tests_devices {
            self.check_device(node)?;
        }
        self.check_not_ruled_out(id)?;
        if self.settings.common.assumes_supported(node.op.name()) {
            return check_works_in_function(node);
        }
        if segmenter.tests_shapes && self.mode.has_implicit_batch && !node.data_inputs().is_empty() {
            self.check_has_batch(node)?;
            self.check_static_shape(id)?;
        }
        check_works_in_function(node)?;
        let row = self.row(&node.op)?;
        if node.is("Const") {
            self.check_constant(id)?;
        }
        if segmenter.tests_variables {
            self.check_variables(node)?;
        }
        let operands = self.operands(id)?;
        self.check_input_kinds(row, &operands)?;
        row.constraints.check(node)?;
        check_conditions(row, &operands)
    }

    fn check_device(&self, node: &Node) -> Result<(), Refusal> {
        let refuse = |because: String| Err(Refusal::new(&codes::OTHER_DEVICE, because).for_any_op());
        let Some(device) = Device::parse(&node.device) else {
            return refuse(format!("its device, {}, is not the name of one", node.device));
        };
        let devices = self.job.devices;
        match device.kind {
            Some(kind) if kind != "GPU" => refuse(format!("it is placed on a {kind}")),
            None if devices.place && !matches!(devices.target(), Target::Gpus(_)) => {
                refuse(format!("it has no device, and the target is a {}", devices.target().device_type()))
            }
            _ => Ok(()),
        }
    }

    /// Refuses the nodes that the user has preserved or excluded.
    fn check_not_ruled_out(&self, id: NodeId) -> Result<(), Refusal> {
        if let Some(role) = self.job.roles.of(id) {
            return Err(Refusal::new(&core::codes::PRESERVED, format!("it is {}", role.participle())));
        }
        if self.excluded.contains(&id) {
            return Err(Refusal::new(&core::codes::EXCLUDED, "tensorrt.exclude names it"));
        }
        // TF-TRT tests the denylist last. Here it comes early, so that the ranking of blockers never offers an op that
        // the user has ruled out.
        let node = &self.graph[id];
        if self.settings.op_denylist.iter().any(|denied| node.is(denied)) {
            return Err(Refusal::new(&core::codes::EXCLUDED, format!("tensorrt.op_denylist names {}", node.op)));
        }
        Ok(())
    }

    fn check_has_batch(&self, node: &Node) -> Result<(), Refusal> {
        let Err(no_batch) = batch::leading_input(node, self.shapes) else { return Ok(()) };
        let mut refusal = Refusal::new(&codes::NO_BATCH, no_batch.to_string());
        for index in batch::deciding_inputs(node) {
            let shape = &self.shapes[node.data_inputs()[index]].shape;
            refusal = refusal.evidence(Evidence::shape(&format!("input {index}"), shape));
        }
        Err(refusal)
    }

    fn check_static_shape(&self, id: NodeId) -> Result<(), Refusal> {
        let shape = &self.shapes[id.output(0)].shape;
        if !self.mode.is_static || batch::is_known_beyond_batch(shape) {
            return Ok(());
        }
        Err(Refusal::new(&codes::DYNAMIC_SHAPE, "a static engine must know its shape beyond the batch")
            .evidence(Evidence::shape("output 0", shape))
            .hint(hints::USE_DYNAMIC_ENGINES))
    }

    /// The profile's row for an op in the current mode. If the op has rows only for other modes, the refusal names the
    /// first of those modes.
    fn row(&self, op: &Op) -> Result<&Row, Refusal> {
        if let Some(row) = self.profile.rows(op.name()).find(|row| self.mode.satisfies(row.when)) {
            return Ok(row);
        }
        let (mode, hint) = match self.profile.rows(op.name()).next().map(|row| row.when) {
            Some(RequiredMode::ExplicitBatch) => ("with an explicit batch", USE_EXPLICIT_BATCH),
            Some(RequiredMode::ImplicitBatch) => ("with an implicit batch", USE_IMPLICIT_BATCH),
            Some(RequiredMode::ImplicitPrecision) if self.mode.has_explicit_precision => {
                ("in a graph without QuantizeAndDequantizeV2", USE_ONE_QUANTIZER)
            }
            Some(RequiredMode::Int8 | RequiredMode::ImplicitPrecision) => ("in INT8", USE_INT8),
            Some(RequiredMode::ExplicitPrecision) => ("in a graph with QuantizeAndDequantizeV2", USE_ONE_QUANTIZER),
            Some(RequiredMode::Always) | None => {
                return Err(profile_refusal(&core::codes::NOT_SUPPORTED, format!("TensorRT does not support {op}")));
            }
        };
        Err(Refusal::new(&core::codes::NOT_SUPPORTED, format!("TensorRT runs {op} only {mode}")).hint(hint))
    }
}

fn check_conditions(row: &Row, operands: &Operands) -> Result<(), Refusal> {
    for condition in &row.conditions {
        if let Err(unmet) = condition(operands) {
            let mut refusal = profile_refusal(&core::codes::FAILED_CONFIRMATION, unmet.because);
            for evidence in unmet.evidence(operands) {
                refusal = refusal.evidence(evidence);
            }
            return Err(refusal);
        }
    }
    Ok(())
}
