//! Which nodes TensorRT can run. The first test that a node fails is its reason.

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    batch, codes,
    operands::{MAX_RANK, Operand, Operands},
    prepare::Mode,
    profile::{Kind, Row, Support, When},
    settings::{Precision, Settings},
};
use crate::{
    base::words,
    engine::{
        infer::Shapes,
        ir::{DType, Device, Graph, Node, NodeId, Output, Target, shape::UNKNOWN},
        passes::{
            cluster::{
                core,
                core::{Verdicts, by_profile, can_enclose},
            },
            pass::Job,
            prepare::PREPARE_FIRST,
            refusal::Refusal,
        },
        trace::{Fix, Halt, Hint, Mark, Recorder, Remark, Subject},
    },
};

const FREEZE_FIRST: Hint = Hint::with_fix("TF-TRT expects a frozen graph whose constants are folded.", &PREPARE_FIRST);
const ONE_QUANTIZER: Hint = Hint::advice("Quantize the whole graph with QuantizeAndDequantizeV2.");

#[derive(Clone, Copy)]
struct Judge<'a> {
    job: Job<'a>,
    profile: &'a Support,
    mode: Mode,
    graph: &'a Graph,
    shapes: &'a Shapes,
    excluded: &'a HashSet<NodeId>,
    /// By node: the constant or variable whose value it gives.
    weights: &'a [Option<NodeId>],
}

/// `order` has each node after its inputs.
pub fn find(
    job: Job,
    profile: &Support,
    mode: Mode,
    shapes: &Shapes,
    order: &[NodeId],
    recorder: &mut Recorder,
) -> Result<Verdicts, Halt> {
    let (graph, backend) = (&recorder.graph, &job.settings::<Settings>().backend);
    let mut weights = vec![None; graph.id_bound()];
    for &id in order.iter().filter(|&&id| !job.roles.is_fed(id)) {
        weights[id.index()] = match (graph[id].op.name(), profile.segmenter.sees_weights_behind_identity) {
            ("Const", _) | ("VariableV2", true) => Some(id),
            ("ReadVariableOp", _) if profile.segmenter.tests_variables => Some(id),
            ("Identity", true) => graph[id].input(0).and_then(|input| weights[input.node.index()]),
            _ => None,
        };
    }
    let (excluded, weights) = (&backend.excluded(job.pass, graph)?, &weights);
    let judge = Judge { job, profile, mode, graph, shapes, excluded, weights };
    let explicit = Judge { mode: Mode { has_implicit_batch: false, ..mode }, ..judge };
    let advise = |id: NodeId, refusal: Refusal| {
        let would_help =
            profile.segmenter.has_explicit_batch && refusal.code != &codes::DYNAMIC_SHAPE && explicit.test(id).is_ok();
        if would_help {
            refusal.hint(Hint::with_fix(
                "With tensorrt.use_implicit_batch=false it is a candidate.",
                &Fix::Set { key: "tensorrt.use_implicit_batch", value: "false" },
            ))
        } else {
            refusal
        }
    };
    let mut verdicts = vec![None; graph.id_bound()];
    order.iter().for_each(|&id| verdicts[id.index()] = judge.test(id).err().map(|refusal| advise(id, refusal)));

    for &id in order {
        let (name, op) = (&recorder.graph[id].name, recorder.graph[id].op.name());
        if let Some(refusal) = &verdicts[id.index()] {
            recorder.remark(refusal.remark(Subject::unclustered([id]), &["`", name, "` stays in TensorFlow"].concat()));
            continue;
        }
        let message = match backend.assumes(op) {
            true => format!("`{name}` is a candidate, because tensorrt.assume_supported names {op}."),
            false => ["`", name, "` is a candidate, because TensorRT runs ", op, " in this form."].concat(),
        };
        recorder.rewrite(|patch| {
            patch.mark(Mark::Admit(id));
            Remark::applied(&codes::CANDIDATE, id, message)
        })?;
    }
    Ok(verdicts)
}

impl Judge<'_> {
    fn test(&self, id: NodeId) -> Result<(), Refusal> {
        let (node, settings) = (&self.graph[id], self.job.settings::<Settings>());
        if self.profile.segmenter.tests_devices {
            self.test_device(node)?;
        }
        if let Some(role) = self.job.roles.of(id) {
            return Err(Refusal::new(&core::codes::PRESERVED, format!("it is {}", role.participle())));
        }
        if self.excluded.contains(&id) {
            return Err(Refusal::new(&core::codes::EXCLUDED, "tensorrt.exclude names it"));
        }
        // TF-TRT tests this last. Here it is first, so that the ranking never offers what the user has ruled out.
        if settings.op_denylist.iter().any(|denied| node.is(denied)) {
            return Err(Refusal::new(&core::codes::EXCLUDED, format!("tensorrt.op_denylist names {}", node.op)));
        }
        if settings.backend.assumes(node.op.name()) {
            return can_enclose(node);
        }
        if self.profile.segmenter.tests_shapes && self.mode.has_implicit_batch && !node.data_inputs().is_empty() {
            self.test_shapes(id)?;
        }
        can_enclose(node)?;
        let row = self.row(node)?;
        if node.is("Const") {
            self.operand(id.output(0))
                .map_err(|because| by_profile(&core::codes::FAILED_TYPE, format!("it {because}")))?;
        }
        if self.profile.segmenter.tests_variables {
            self.test_variables(node)?;
        }
        let operand = |(index, &input)| {
            self.operand(input)
                .map_err(|because| by_profile(&codes::UNUSABLE_INPUT, format!("its input {index} {because}")))
        };
        let inputs = node.data_inputs().iter().enumerate().map(operand).try_collect()?;
        let has_implicit_batch = self.mode.has_implicit_batch;
        self.test_row(row, &Operands { graph: self.graph, shapes: self.shapes, id, node, inputs, has_implicit_batch })
    }

    fn test_device(&self, node: &Node) -> Result<(), Refusal> {
        let refuse = |because: String| Err(Refusal::new(&codes::OTHER_DEVICE, because).for_any_op());
        let Some(device) = Device::parse(&node.device) else {
            return refuse(format!("its device, {}, is not the name of one", node.device));
        };
        match device.kind {
            Some(kind) if kind != "GPU" => refuse(format!("it is placed on a {kind}")),
            None if self.job.devices.place && !matches!(self.job.devices.target(), Target::Gpus(_)) => {
                refuse(format!("it has no device, and the target is a {}", self.job.devices.target().device_type()))
            }
            _ => Ok(()),
        }
    }

    fn test_shapes(&self, id: NodeId) -> Result<(), Refusal> {
        let no_batch = |because| Refusal::new(&codes::NO_BATCH, because);
        batch::leading_input(&self.graph[id], self.shapes).map_err(no_batch)?;
        let is_known = |dims: &[i64]| !dims.iter().skip(1).contains(&UNKNOWN);
        if self.mode.is_static && !self.shapes[id.output(0)].shape.dims().is_some_and(is_known) {
            let refusal = Refusal::new(&codes::DYNAMIC_SHAPE, "a static engine must know its shape beyond the batch");
            return Err(refusal.hint(Hint::with_fix(
                "Set tensorrt.is_dynamic_op=true, or give the feeds their shapes.",
                &Fix::Set { key: "tensorrt.is_dynamic_op", value: "true" },
            )));
        }
        Ok(())
    }

    /// TF-TRT takes a variable's value as a weight or not at all: it never counts as a tensor.
    fn test_variables(&self, node: &Node) -> Result<(), Refusal> {
        for (index, &input) in node.data_inputs().iter().enumerate() {
            let Some(weight) = self.weights[input.node.index()] else { continue };
            let is_float = matches!(self.shapes[input].dtype, DType::FLOAT32 | DType::FLOAT16);
            let is_usable = match self.graph[weight].op.name() {
                "VariableV2" => is_float,
                // The converter writes `_shape` only when it is told not to freeze the graph.
                "ReadVariableOp" => {
                    is_float && !self.mode.has_implicit_batch && self.graph[weight].attr("_shape").is_some()
                }
                _ => true,
            };
            if !is_usable {
                let because = format!("its input {index} is a variable that TF-TRT cannot take as a weight");
                return Err(Refusal::new(&codes::UNUSABLE_INPUT, because).hint(FREEZE_FIRST));
            }
        }
        Ok(())
    }

    fn row(&self, node: &Node) -> Result<&Row, Refusal> {
        let is_on = |row: &&Row| match row.when {
            When::Always => true,
            When::ImplicitBatch => self.mode.has_implicit_batch,
            When::ExplicitBatch => !self.mode.has_implicit_batch,
            When::Int8 => self.mode.precision == Precision::Int8,
            When::ImplicitPrecision => self.mode.precision == Precision::Int8 && !self.mode.has_explicit_precision,
            When::ExplicitPrecision => self.mode.has_explicit_precision,
        };
        let (op, mut rows) = (&node.op, self.profile.rows(node.op.name()));
        rows.clone().find(is_on).ok_or_else(|| {
            let only = |mode: &str, hint| {
                Refusal::new(&core::codes::NOT_SUPPORTED, format!("TensorRT runs {op} only {mode}")).hint(hint)
            };
            match rows.next().map(|row| row.when) {
                Some(When::ExplicitBatch) => only(
                    "with an explicit batch",
                    Hint::with_fix(
                        "Set tensorrt.use_implicit_batch=false.",
                        &Fix::Set { key: "tensorrt.use_implicit_batch", value: "false" },
                    ),
                ),
                Some(When::ImplicitBatch) => only(
                    "with an implicit batch",
                    Hint::with_fix(
                        "Set tensorrt.use_implicit_batch=true.",
                        &Fix::Set { key: "tensorrt.use_implicit_batch", value: "true" },
                    ),
                ),
                Some(When::ImplicitPrecision) if self.mode.has_explicit_precision => {
                    only("in a graph without QuantizeAndDequantizeV2", ONE_QUANTIZER)
                }
                Some(When::Int8 | When::ImplicitPrecision) => only(
                    "in INT8",
                    Hint::with_fix(
                        "Set tensorrt.precision_mode=INT8.",
                        &Fix::Set { key: "tensorrt.precision_mode", value: "INT8" },
                    ),
                ),
                Some(When::ExplicitPrecision) => only("in a graph with QuantizeAndDequantizeV2", ONE_QUANTIZER),
                _ => by_profile(&core::codes::NOT_SUPPORTED, format!("TensorRT does not support {op}")),
            }
        })
    }

    /// The error completes "it …".
    fn operand(&self, input: Output) -> Result<Operand<'_>, String> {
        let (tensor, weight) = (&self.shapes[input], self.weights[input.node.index()]);
        let (kind, allowed) = match weight {
            Some(_) => ("weight", &self.profile.weight_dtypes),
            None => ("tensor", &self.profile.tensor_dtypes),
        };
        if !allowed.contains(&tensor.dtype) {
            return Err(format!("is a {kind} of dtype {}, and TensorRT takes {}", tensor.dtype, words::list(allowed)));
        }
        let dims = tensor.shape.dims().ok_or("has an unknown rank")?;
        if let Some(max_rank) = self.profile.segmenter.max_rank
            && dims.len() > max_rank
        {
            return Err(format!("has more than {max_rank} axes"));
        }
        let value = weight.and_then(|id| self.graph[id].constant());
        let is_wide = matches!(tensor.dtype, DType::INT64 | DType::UINT32 | DType::UINT64);
        if is_wide && value.as_ref().is_some_and(|value| !value.fits_int32()) {
            return Err("has values that do not fit an int32".to_owned());
        }
        match dims.get(usize::from(self.mode.has_implicit_batch)..) {
            _ if weight.is_some() => {}
            None => return Err("is a scalar, which has no batch".to_owned()),
            Some(own) if own.len() > MAX_RANK => return Err(format!("has more than {MAX_RANK} axes")),
            Some(own) if own.contains(&0) => return Err("is empty".to_owned()),
            Some(_) => {}
        }
        Ok(Operand { is_weight: weight.is_some(), dtype: tensor.dtype, dims, value })
    }

    fn test_row(&self, row: &Row, operands: &Operands) -> Result<(), Refusal> {
        let wrong_form = |because: String| by_profile(&core::codes::FAILED_CONFIRMATION, because);
        for (index, input) in operands.inputs.iter().enumerate() {
            match (row.kind_of(index, operands.inputs.len()), input.is_weight) {
                (Kind::Weight, false) => {
                    let source = operands.node.input(index).map(|input| &self.graph[input.node].op);
                    if let Some(op) = source.filter(|op| op.is_control_flow()) {
                        let because = format!(
                            "its {} enters a loop or branch through {op}, and is no constant there",
                            operands.name_of(index)
                        );
                        return Err(wrong_form(because)
                            .hint("Move the network out of the loop or branch, or make its weights inside."));
                    }
                    let refusal = wrong_form(format!("its {} is not a constant", operands.name_of(index)));
                    return Err(refusal.hint(FREEZE_FIRST));
                }
                (Kind::Tensor, true) => {
                    return Err(wrong_form(format!("its {} is a constant", operands.name_of(index))));
                }
                _ => {}
            }
        }
        row.form.check(operands.node)?;
        row.conditions
            .iter()
            .try_for_each(|condition| condition(operands))
            .map_err(|because| wrong_form(because.to_owned()))
    }
}
