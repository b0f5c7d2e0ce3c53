//! Finds the nodes that TensorRT can run, and records the decision on every node.

use super::{
    codes, hints, inputs::weight_by_node, mode::EngineMode, profile::Profile, settings::Settings, validator::Validator,
};
use crate::engine::{
    infer::Shapes,
    ir::{Graph, NodeId},
    passes::{cluster::core::NodeRefusals, pass::Job, refusal::Refusal},
    trace::{Halt, Hint, Mark, Recorder, Remark, Subject},
};

/// `order` has each node after its inputs.
pub fn find(
    job: Job,
    profile: &Profile,
    mode: EngineMode,
    shapes: &Shapes,
    order: &[NodeId],
    recorder: &mut Recorder,
) -> Result<NodeRefusals, Halt> {
    let graph: &Graph = &recorder.graph;
    let settings = job.settings::<Settings>();
    let weights = &weight_by_node(graph, job.roles, &profile.segmenter, order);
    let excluded = &settings.common.excluded_nodes(job.pass, graph)?;
    let validator = Validator { job, settings, profile, mode, graph, shapes, excluded, weights };

    let mut refusals = NodeRefusals::new(graph);
    for &id in order {
        if let Err(mut refusal) = validator.check(id) {
            if explicit_batch_would_help(validator, id, &refusal) {
                let text = "With tensorrt.use_implicit_batch=false it is a candidate.";
                refusal = refusal.hint(Hint::with_fix(text, &hints::USE_EXPLICIT_BATCH));
            }
            refusals.insert(id, refusal);
        }
    }
    for &id in order {
        match refusals.of(id) {
            Some(refusal) => record_refusal(id, refusal, recorder),
            None => record_candidate(id, settings, recorder)?,
        }
    }
    Ok(refusals)
}

/// A refusal for a dynamic shape keeps its own hint, which is the smaller change.
fn explicit_batch_would_help(validator: Validator, id: NodeId, refusal: &Refusal) -> bool {
    let can_switch = validator.mode.has_implicit_batch && validator.profile.segmenter.has_explicit_batch;
    if !can_switch || refusal.code == &codes::DYNAMIC_SHAPE {
        return false;
    }
    let mode = EngineMode { has_implicit_batch: false, ..validator.mode };
    Validator { mode, ..validator }.check(id).is_ok()
}

fn record_refusal(id: NodeId, refusal: &Refusal, recorder: &mut Recorder) {
    let outcome = ["`", &recorder.graph[id].name, "` stays in TensorFlow"].concat();
    recorder.remark(refusal.remark(Subject::unclustered([id]), &outcome));
}

fn record_candidate(id: NodeId, settings: &Settings, recorder: &mut Recorder) -> Result<(), Halt> {
    let node = &recorder.graph[id];
    let (name, op) = (&node.name, node.op.name());
    let message = if settings.common.assumes_supported(op) {
        format!("`{name}` is a candidate, because tensorrt.assume_supported names {op}.")
    } else {
        ["`", name, "` is a candidate, because TensorRT runs ", op, " in this form."].concat()
    };
    recorder.rewrite(|patch| {
        patch.mark(Mark::Admit(id));
        Remark::applied(&codes::CANDIDATE, id, message)
    })
}
