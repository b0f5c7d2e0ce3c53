//! Which nodes the backend can compile.

use itertools::Itertools;

use super::{
    BACKEND, STATIC_INPUTS, codes,
    needed::Needed,
    profile::{StaticInput, Support},
    settings::Settings,
};
use crate::engine::{
    infer::stored_clusters::NGRAPH_MARKED,
    ir,
    ir::{AttrBuf, Node, Role},
    passes::{
        cluster::{
            core,
            core::{Verdicts, by_profile, can_enclose},
        },
        pass::Job,
        refusal::Refusal,
    },
    trace::{Halt, Mark, Recorder, Remark, Subject},
};

pub fn mark(job: Job, profile: &Support, needed: &Needed, recorder: &mut Recorder) -> Result<Verdicts, Halt> {
    let excluded = job.settings::<Settings>().backend.excluded(job.pass, &recorder.graph)?;
    let idle = recorder.graph.ids().filter(|&id| !needed.contains(id)).collect_vec();
    let (yes, backend) = (AttrBuf::flag(true), AttrBuf::text(&profile.backend));

    let mut verdicts = vec![None; recorder.graph.id_bound()];
    for &id in needed.order.iter().chain(&idle) {
        let node = &recorder.graph[id];
        let preserved = |because: String| Err(Refusal::new(&core::codes::PRESERVED, because));
        let verdict = match job.roles.of(id) {
            _ if !needed.contains(id) => Err(Refusal::new(&codes::NOT_NEEDED, "no fetched or kept node depends on it")),
            _ if excluded.contains(&id) => Err(Refusal::new(&core::codes::EXCLUDED, "ngraph.exclude names it")),
            Some(role @ (Role::Feed | Role::Kept)) => preserved(format!("it is {}", role.participle())),
            Some(Role::Fetch) if recorder.shapes.outputs(id).is_empty() => {
                preserved("it is fetched, and has no output".to_owned())
            }
            _ => judge(job, profile, node),
        };
        if let Err(refusal) = verdict {
            recorder.remark(refusal.remark(Subject::unclustered([id]), &format!("`{}` stays on the host", node.name)));
            verdicts[id.index()] = Some(refusal);
            continue;
        }
        let message = match job.settings::<Settings>().backend.assumes(node.op.name()) {
            true => format!("`{}` is marked, because ngraph.assume_supported names {}.", node.name, node.op),
            false => format!("`{}` is marked, because the backend supports {} in this form.", node.name, node.op),
        };
        let indices = static_inputs(profile, node);
        let indices = (!indices.is_empty()).then(|| AttrBuf::ints(indices.into_iter().map(|index| index as i64)));
        recorder.rewrite(|patch| {
            patch.mark(Mark::Admit(id));
            patch.set_attr(id, NGRAPH_MARKED, Some(yes.clone()));
            patch.set_attr(id, BACKEND, Some(backend.clone()));
            patch.set_attr(id, STATIC_INPUTS, indices);
            Remark::applied(&codes::MARKED, id, message)
        })?;
    }
    Ok(verdicts)
}

fn judge(job: Job, profile: &Support, node: &Node) -> Result<(), Refusal> {
    let (settings, op) = (job.settings::<Settings>(), node.op.name());
    can_enclose(node)?;
    if settings.disabled_ops.iter().any(|disabled| disabled == op) {
        return Err(Refusal::new(&core::codes::EXCLUDED, format!("ngraph.disabled_ops names {op}")));
    }
    if settings.backend.assumes(op) {
        return Ok(());
    }
    let unsupported = || by_profile(&core::codes::NOT_SUPPORTED, format!("the backend does not support {op}"));
    profile.row(op).ok_or_else(unsupported)?.form.check(node)
}

pub fn static_inputs(profile: &Support, node: &Node) -> Vec<usize> {
    let Some(row) = profile.row(node.op.name()).filter(|row| !row.static_inputs.is_empty()) else { return Vec::new() };
    let arguments = node.op.signature().map_or(&[][..], |op| &op.input_arg);
    let span = |input: &StaticInput| match input {
        StaticInput::Index(index) => Some(*index..index.saturating_add(1)),
        StaticInput::Argument(name) => {
            let position = arguments.iter().position(|argument| argument.name == *name)?;
            Some(ir::tensor_count(&arguments[..position], node)?..ir::tensor_count(&arguments[..=position], node)?)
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
