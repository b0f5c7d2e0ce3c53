//! How a cluster is named in the picture. `group` is the cluster's index in the scene's outline.

use itertools::Itertools;

use super::at_step::SceneAtStep;
use crate::{app::style::names::short_name, base::words, engine::ir::NodeId};

const MAX_MEMBER_NAME_CHARS: usize = 20;

/// The name that the cluster gets, without its scope.
pub fn name(at_step: SceneAtStep, group: usize) -> String {
    let node_name = |id: NodeId| at_step.document.cursor.graph[id].name.as_str();
    let cluster = &at_step.scene.outline.groups.all[group];
    if let Some(index) = cluster.cluster {
        at_step.document.analysis.run.clustering().all[index].short_name().to_owned()
    } else if let Some(recorded) = &cluster.recorded_name {
        recorded.clone()
    } else if let Some(member) = at_step.representative(group) {
        short_name(node_name(member), "", MAX_MEMBER_NAME_CHARS)
    } else {
        String::new()
    }
}

/// `12 nodes`, `3 parts` or `dissolved`.
pub fn size(at_step: SceneAtStep, group: usize) -> String {
    let outline = &at_step.scene.outline;
    let cluster = &outline.groups.all[group];
    match outline.parts(group, at_step.cluster_state) {
        0 => "dissolved".to_owned(),
        1 => match at_step.cluster_state {
            Some(cluster_state) if !cluster.is_whole => {
                let sizes = cluster.members.iter().filter_map(|&id| cluster_state.cluster_of(id)).counts();
                words::count(sizes.into_values().max().unwrap_or(0), "node")
            }
            _ => words::count(cluster.members.len(), "node"),
        },
        parts => words::count(parts, "part"),
    }
}

/// What is wrong with the cluster as a whole, such as `recompiles`, once its pass has found that out.
pub fn caveat(at_step: SceneAtStep, group: usize) -> Option<&'static str> {
    let document = at_step.document;
    let cluster = at_step.scene.outline.groups.all[group].cluster?;
    let &remark = document.analysis.caveats[cluster].first()?;
    let trace = document.trace();
    (trace.step_of_remark(remark) <= document.step()).then_some(trace.remarks[remark].code.id)
}

/// The name, and the caveat if there is one.
pub fn short_title(at_step: SceneAtStep, group: usize) -> String {
    [Some(name(at_step, group).as_str()), caveat(at_step, group)].into_iter().flatten().join(" ")
}

pub fn title(at_step: SceneAtStep, group: usize) -> String {
    format!("{} · {}", short_title(at_step, group), size(at_step, group))
}
