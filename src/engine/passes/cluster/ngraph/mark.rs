//! Marks the nodes that the backend can compile. The first test that a node fails is the reason why it is not marked.

use foldhash::HashSet;
use itertools::Itertools;

use super::{attrs, codes, needed::NeededNodes, profile::Profile, settings::Settings};
use crate::engine::{
    infer::State,
    ir::{AttrBuf, Inputs, Node, NodeId, Role, Roles},
    passes::{
        cluster::{
            core,
            core::{NodeRefusals, check_works_in_function, profile_refusal},
        },
        pass::Job,
        refusal::Refusal,
    },
    trace::{Halt, Mark, Recorder, Remark, Subject},
};

/// Before the bridge runs, TensorFlow replaces each feed by an `_Arg`, which has no control inputs.
pub fn drop_controls_of_feeds(roles: &Roles, recorder: &mut Recorder) -> Result<(), Halt> {
    let has_only_controls = |node: &Node| node.data_inputs().is_empty() && !node.inputs().is_empty();
    let feeds = roles.feeds.iter().copied().filter(|&id| has_only_controls(&recorder.graph[id])).collect_vec();
    for id in feeds {
        recorder.rewrite(|patch| {
            patch.set_op(id, patch.graph[id].op.clone(), Inputs::new());
            let name = &patch.graph[id].name;
            let message = format!("`{name}` loses its control inputs, as any node does when it is fed.");
            Remark::applied(&codes::CONTROL_DROPPED, id, message)
        })?;
    }
    Ok(())
}

pub fn mark(job: Job, profile: &Profile, needed: &NeededNodes, recorder: &mut Recorder) -> Result<NodeRefusals, Halt> {
    let settings = job.settings::<Settings>();
    let excluded = settings.common.excluded_nodes(job.pass, &recorder.graph)?;
    let checker = Checker { roles: job.roles, settings, profile, needed, excluded };
    let unneeded = recorder.graph.ids().filter(|&id| !needed.contains(id)).collect_vec();
    // All marked nodes share these two values.
    let marked_value = AttrBuf::flag(true);
    let backend_value = AttrBuf::text(&profile.backend);

    let mut refusals = NodeRefusals::new(&recorder.graph);
    for &id in needed.order.iter().chain(&unneeded) {
        let node = &recorder.graph[id];
        if let Err(refusal) = checker.check(recorder, id) {
            recorder.remark(refusal.remark(Subject::unclustered([id]), &format!("`{}` stays on the host", node.name)));
            refusals.insert(id, refusal);
            continue;
        }
        let message = if settings.common.assumes_supported(node.op.name()) {
            format!("`{}` is marked, because ngraph.assume_supported names {}.", node.name, node.op)
        } else {
            format!("`{}` is marked, because the backend supports {} in this form.", node.name, node.op)
        };
        let static_inputs = static_inputs_value(profile, node);
        recorder.rewrite(|patch| {
            patch.mark(Mark::Admit(id));
            patch.set_attr(id, attrs::MARKED, Some(marked_value.clone()));
            patch.set_attr(id, attrs::BACKEND, Some(backend_value.clone()));
            patch.set_attr(id, attrs::STATIC_INPUTS, static_inputs);
            Remark::applied(&codes::MARKED, id, message)
        })?;
    }
    Ok(refusals)
}

/// A node without static inputs does not get the attribute.
fn static_inputs_value(profile: &Profile, node: &Node) -> Option<AttrBuf> {
    let indices = profile.static_inputs(node);
    if indices.is_empty() {
        return None;
    }
    Some(AttrBuf::ints(indices.into_iter().map(|index| index as i64)))
}

struct Checker<'a> {
    roles: &'a Roles,
    settings: &'a Settings,
    profile: &'a Profile,
    needed: &'a NeededNodes,
    excluded: HashSet<NodeId>,
}

impl Checker<'_> {
    fn check(&self, State { graph, shapes }: &State, id: NodeId) -> Result<(), Refusal> {
        if !self.needed.contains(id) {
            return Err(Refusal::new(&codes::NOT_NEEDED, "no fetched or kept node depends on it"));
        }
        if self.excluded.contains(&id) {
            return Err(Refusal::new(&core::codes::EXCLUDED, "ngraph.exclude names it"));
        }
        match self.roles.of(id) {
            Some(role @ (Role::Feed | Role::Kept)) => {
                Err(Refusal::new(&core::codes::PRESERVED, format!("it is {}", role.participle())))
            }
            // A fetched member's name lives on in an `IdentityN` of its outputs, so it must have some.
            Some(Role::Fetch) if shapes.outputs(id).is_empty() => {
                Err(Refusal::new(&core::codes::PRESERVED, "it is fetched, and has no output"))
            }
            _ => self.check_op(&graph[id]),
        }
    }

    fn check_op(&self, node: &Node) -> Result<(), Refusal> {
        check_works_in_function(node)?;
        let op = node.op.name();
        if self.settings.disabled_ops.iter().any(|disabled| disabled == op) {
            return Err(Refusal::new(&core::codes::EXCLUDED, format!("ngraph.disabled_ops names {op}")));
        }
        if self.settings.common.assumes_supported(op) {
            return Ok(());
        }
        match self.profile.row(op) {
            Some(row) => row.constraints.check(node),
            None => Err(profile_refusal(&core::codes::NOT_SUPPORTED, format!("the backend does not support {op}"))),
        }
    }
}
