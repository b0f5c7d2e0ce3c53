//! Replaces each call that the fetches need by the nodes of its function.
//!
//! The call's own node stays, as an `Identity` of the results that waits for the function's side effects. So its name
//! can still be fetched, and whatever came after the call still comes after all that the call did. That is safe for a
//! call that runs its function exactly once, so `If`, `Case` and `While` stay.
//!
//! ```text
//! before    x → call: PartitionedCall(f) → y           f(a) = Relu(Neg(a))
//! after     x → call/Neg → call/Relu → call: Identity → y
//! ```

mod check;
pub mod codes;
mod expand;
mod settings;

use std::collections::VecDeque;

pub use self::{
    check::{CallSite, MAX_ADDED, inlinable_body, no_inline_mark},
    settings::Settings,
};
use super::shared::downstream_of;
use crate::{
    base::words,
    engine::{
        infer::{
            calls,
            calls::{Call, ExpandedSizes},
        },
        ir::{Graph, Node, sorted_near_file_order},
        passes::{
            pass::{Job, NEEDS_FUNCTIONS, Pass},
            settings::defaults,
        },
        trace::{Halt, PassInfo, PhaseInfo, Recorder, Stage},
    },
};

pub static PASS: Pass = Pass {
    phases: &[&CALLS],
    codes: &[codes::ALL],
    settings: Some(defaults::<Settings>),
    grappler_toggle: Some("function_optimization"),
    why_not_as_plugin: Some(NEEDS_FUNCTIONS),
    ..Pass::new(PassInfo::new("inline", "Inline functions", Stage::Prepare), run)
};

static CALLS: PhaseInfo = PhaseInfo {
    name: "calls",
    title: "Inline the calls",
    short_title: "Inline",
    purpose: "Each call that the fetches need gives way to its function's nodes. Control edges keep the side effects \
              in their order.",
};

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let first_new_id = recorder.graph.id_bound();
    let inlined = recorder.phase_giving(&CALLS, "no call", |recorder| {
        let inlined = inline_calls(job, recorder)?;
        if inlined > 0 {
            recorder.refresh_shapes(job.model, job.roles, |_, id| id.index() >= first_new_id);
        }
        Ok(inlined)
    })?;
    recorder.summarize_pass(words::count(inlined, "call"));
    Ok(())
}

/// Inlines breadth first: the calls of the main graph, then the calls that those brought in. Returns how many.
fn inline_calls(job: Job, recorder: &mut Recorder) -> Result<usize, Halt> {
    let mut waiting = fetched_nodes(job, &recorder.graph);
    let mut sizes = ExpandedSizes::new(|graph: &Graph, node: &Node, call: Call| {
        call.is_plain() && call.body(graph).is_some_and(|body| check::no_inline_mark(job, graph, node, body).is_none())
    });
    // The nodes that the accepted calls of the main graph will add, with all the calls inside them.
    let mut planned_nodes: usize = 0;
    let mut copied_nodes: usize = 0;
    let mut inlined = 0;

    while let Some(site) = waiting.pop_front() {
        // A recursive call would be expanded once more in each round.
        if recorder.repeat_miss(&codes::NOT_INLINED, site.id) {
            continue;
        }
        let graph = &recorder.graph;
        let expanded_size = sizes.below(graph, site.id);
        let Some(call) = check::call_of(job, &graph[site.id]) else { continue };
        // The size of a nested call is part of what its outermost call has planned.
        let nodes_before = if site.is_nested() { copied_nodes } else { planned_nodes.max(copied_nodes) };
        let body = match check::inlinable_body(job, graph, &site, call, nodes_before.saturating_add(expanded_size)) {
            Ok(body) => body,
            Err(refusal) => {
                let outcome = format!("`{}` stays", graph[site.id].name);
                recorder.remark(refusal.remark(site.id, &outcome));
                continue;
            }
        };
        inlined += 1;
        if !site.is_nested() {
            planned_nodes += expanded_size;
        }
        copied_nodes += graph.ids_in(Some(body)).filter(|&id| !graph[id].is_port()).count();
        recorder.rewrite(|patch| expand::expand(patch, &site, body, &mut waiting))?;
    }
    Ok(inlined)
}

fn fetched_nodes(job: Job, graph: &Graph) -> VecDeque<CallSite> {
    let is_under_control_flow =
        downstream_of(graph, &sorted_near_file_order(graph).order, |node| node.op.is_control_flow());
    calls::fetched(graph, job.roles)
        .map(|id| CallSite { id, call_stack: [].into(), is_under_control_flow: is_under_control_flow[id.index()] })
        .collect()
}
