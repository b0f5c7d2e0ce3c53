//! Which nodes the backend can compile.

use foldhash::HashSet;
use itertools::Itertools;
use toml::Value;

use super::{
    BACKEND, MARKED, STATIC_INPUTS, codes,
    needed::Needed,
    profile::{Profile, Row, StaticInput},
};
use crate::engine::{
    graph::{Attr, AttrBuf, Node},
    ops,
    passes::{Job, Refusal},
    roles::Role,
    trace::{Halt, Recorder, Remark},
    words,
};

/// Returns, by node, the static inputs of those that are marked.
pub fn mark(
    job: Job,
    profile: &Profile,
    needed: &Needed,
    recorder: &mut Recorder,
) -> Result<Vec<Option<Vec<usize>>>, Halt> {
    let exclude = |name: &String| {
        recorder
            .graph
            .resolve(name)
            .map(|output| output.node)
            .map_err(|cause| Halt::Failed(format!("ngraph.exclude: {cause}")))
    };
    let excluded: HashSet<_> = job.config.ngraph.exclude.iter().map(exclude).try_collect()?;
    let idle = recorder.graph.ids().filter(|&id| !needed.contains(id)).collect_vec();
    let (yes, backend) = (AttrBuf::flag(true), AttrBuf::text(&profile.backend));

    let mut marks = vec![None; recorder.graph.id_bound()];
    for &id in needed.order.iter().chain(&idle) {
        let node = &recorder.graph[id];
        let verdict = match job.roles.of(id) {
            _ if !needed.contains(id) => Err(Refusal::new(&codes::NOT_NEEDED, "no fetched or kept node depends on it")),
            _ if excluded.contains(&id) => Err(Refusal::new(&codes::PRESERVED, "ngraph.exclude names it")),
            Some(role @ (Role::Feed | Role::Kept)) => {
                Err(Refusal::new(&codes::PRESERVED, format!("it is {}", role.participle())))
            }
            Some(Role::Fetch) if recorder.shapes.outputs(id).is_empty() => {
                Err(Refusal::new(&codes::PRESERVED, "it is fetched, and has no output"))
            }
            _ => judge(profile, node),
        };
        match verdict {
            Err(refusal) => recorder.remark(refusal.remark([id], &format!("`{}` stays on the host", node.name))),
            Ok(static_inputs) => {
                let message =
                    format!("`{}` is marked, because the backend supports {} in this form.", node.name, node.op);
                recorder.rewrite(|patch| {
                    patch.set_attr(id, MARKED, Some(yes.clone()));
                    patch.set_attr(id, BACKEND, Some(backend.clone()));
                    patch.set_attr(
                        id,
                        STATIC_INPUTS,
                        (!static_inputs.is_empty())
                            .then(|| AttrBuf::ints(static_inputs.iter().map(|&index| index as i64))),
                    );
                    Remark::applied(&codes::MARKED, [id], message)
                })?;
                marks[id.index()] = Some(static_inputs);
            }
        }
    }
    Ok(marks)
}

fn judge(profile: &Profile, node: &Node) -> Result<Vec<usize>, Refusal> {
    let by_profile = |code, because: String| {
        Refusal::new(code, because).hint("A copy of the profile can say otherwise: pass it as ngraph.profile.")
    };
    let row = profile
        .row(node.op.name())
        .ok_or_else(|| by_profile(&codes::NOT_SUPPORTED, format!("the backend does not support {}", node.op)))?;
    let outputs = node.op.signature().and_then(|op| ops::tensor_count(&op.output_arg, node));
    if !node.inputs_fit_signature() || outputs.is_none() {
        let because = format!("it does not fit any signature of {} in TensorFlow 2.21", node.op);
        return Err(Refusal::new(&codes::FAILED_CONFIRMATION, because));
    }
    for (conditions, wanted, verb) in [(&row.require, true, "is not"), (&row.forbid, false, "is")] {
        if let Some((key, value)) =
            conditions.iter().find(|(key, value)| node.attr(key).is_some_and(|attr| equals(attr, value)) != wanted)
        {
            return Err(by_profile(&codes::FAILED_CONFIRMATION, format!("its {key} {verb} {value}")));
        }
    }
    for (key, allowed) in &row.types {
        let dtype = node.dtype_attr(key).unwrap_or_default();
        if !allowed.contains(&dtype) {
            let because = format!("its {key} is {dtype}, and the backend takes {}", words::list(allowed));
            return Err(by_profile(&codes::FAILED_TYPE, because));
        }
    }
    Ok(static_inputs(row, node))
}

fn equals(attr: Attr, value: &Value) -> bool {
    match value {
        Value::Boolean(flag) => attr.bool() == Some(*flag),
        Value::Integer(number) => attr.int() == Some(*number),
        other => other.as_str().is_some_and(|text| attr.text() == Some(text)),
    }
}

fn static_inputs(row: &Row, node: &Node) -> Vec<usize> {
    let arguments = node.op.signature().map_or(&[][..], |op| &op.input_arg);
    let span = |input: &StaticInput| match input {
        StaticInput::Index(index) => Some(*index..index.saturating_add(1)),
        StaticInput::Argument(name) => {
            let position = arguments.iter().position(|argument| argument.name == *name)?;
            Some(ops::tensor_count(&arguments[..position], node)?..ops::tensor_count(&arguments[..=position], node)?)
        }
    };
    row.static_inputs
        .iter()
        .filter_map(span)
        .flatten()
        .filter(|&index| index < node.data_inputs().len())
        .sorted()
        .dedup()
        .collect()
}
