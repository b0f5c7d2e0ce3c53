//! Replaces `If`, `Case` and `While` by `Switch` and `Merge`, and inlines their functions, as TensorFlow does before it
//! runs a graph.
//!
//! A `Switch` sends a tensor to one branch and a dead tensor to the others, so only one branch computes. That is safe
//! if the condition is a scalar `bool`. TensorFlow does it only for the nodes that ask for it, and so does this pass.
//!
//! ```text
//! before    p, x → If(then: f, else: g) → y
//! after     p, x → Switch ─ true ──→ the nodes of f ─┐
//!                         └ false ─→ the nodes of g ─┴→ Merge → y
//! ```

mod branches;
mod builder;
mod calls;
mod check;
mod loops;

use std::collections::VecDeque;

pub use self::check::asks_to_be_lowered;
use super::{inline, inline::CallSite};
use crate::{
    base::words,
    engine::{
        infer::calls::{Call, ExpandedSizes, calls_of, fetched},
        ir::{Graph, Node},
        passes::{
            pass::{Job, NEEDS_FUNCTIONS, Pass},
            settings::{Field, PassSettings, defaults},
        },
        trace::{Fix, Halt, Hint, PassInfo, PhaseInfo, Recorder, Remark, Stage, Subject},
    },
};

pub mod codes {
    crate::engine::trace::codes! {
        /// An `If` or a `Case` has become a `Switch` for each input, a call of each branch, and a `Merge` for each
        /// output.
        BRANCHES_LOWERED "branches-lowered" Routine "Branches lowered",
        /// A `While` has become a cycle of `Enter`, `Merge`, `Switch` and `NextIteration` for each of its variables,
        /// around the calls of its condition and its body.
        LOOP_LOWERED "loop-lowered" Routine "Loop lowered",
        /// The node stays, because it does not ask to be lowered, is meant for a compiler, has a condition that is no
        /// scalar `bool`, or has a function that is damaged or too large.
        NOT_LOWERED "stays-whole" Routine "Branch or loop not lowered",
        /// The graph still has calls, and the pass does not look into them.
        CALLS_REMAIN "calls-remain" Costly "Calls not inlined",
    }
}

pub static PASS: Pass = Pass {
    phases: &[&CONTROL_FLOW],
    codes: &[codes::ALL, inline::codes::ALL],
    settings: Some(defaults::<Settings>),
    needs: INLINE,
    why_not_as_plugin: Some(NEEDS_FUNCTIONS),
    ..Pass::new(PassInfo::new("lower", "Lower control flow", Stage::Prepare), run)
};

static CONTROL_FLOW: PhaseInfo = PhaseInfo {
    name: "control-flow",
    title: "Lower branches and loops",
    short_title: "Lower",
    purpose: "Each If, Case and While that the fetches need becomes Switch and Merge nodes around calls of its \
              functions. Those calls are then inlined.",
};

static INLINE: &[&PassInfo] = &[&inline::PASS.info];
static INLINE_FIRST: Fix = Fix::RunFirst(INLINE);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub aggressive: bool,
}

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        vec![Field::flag("aggressive", &mut self.aggressive, "Also lower the nodes that TensorFlow would leave whole")]
    }
}

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let first_new_id = recorder.graph.id_bound();
    let lowered = recorder.phase_giving(&CONTROL_FLOW, "none to lower", |recorder| {
        remark_on_calls(job, recorder);
        let lowered = lower_all(job, recorder)?;
        if lowered > 0 {
            recorder.refresh_shapes(job.model, job.roles, |_, id| id.index() >= first_new_id);
        }
        Ok(lowered)
    })?;
    recorder.summarize_pass(format!("{} lowered", words::grouped(lowered)));
    Ok(())
}

fn remark_on_calls(job: Job, recorder: &mut Recorder) {
    let graph = &recorder.graph;
    let is_call = |node: &Node| calls_of(node).iter().any(|call| call.is_plain() && call.body(graph).is_some());
    let calls = fetched(graph, job.roles).filter(|&id| is_call(&graph[id])).count();
    if calls > 0 && !recorder.has_run(&inline::PASS) {
        let message = format!("Branches and loops inside {} are not lowered.", words::count(calls, "call"));
        let hint = Hint::with_fix("Run the pass inline first.", &INLINE_FIRST);
        recorder.remark(Remark::missed(&codes::CALLS_REMAIN, Subject::Graph, message).with_hint(hint));
    }
}

/// Works breadth first, since an inlined function may bring in more branches, loops and calls. Returns how many nodes
/// were lowered.
fn lower_all(job: Job, recorder: &mut Recorder) -> Result<usize, Halt> {
    let graph = &recorder.graph;
    let first_new_id = graph.id_bound();
    let is_functional = |node: &Node| calls_of(node).first().is_some_and(|call| !call.is_plain());
    let functional = fetched(graph, job.roles).filter(|&id| is_functional(&graph[id]));
    let mut waiting: VecDeque<_> =
        functional.map(|id| CallSite { id, call_stack: [].into(), is_under_control_flow: true }).collect();
    let mut sizes = ExpandedSizes::new(|_: &Graph, _: &Node, _: Call| true);
    let mut lowered = 0;

    while let Some(site) = waiting.pop_front() {
        let graph = &recorder.graph;
        let node = &graph[site.id];
        let Some(&call) = calls_of(node).first() else { continue };
        if node.op.signature().is_none() && call.body(graph).is_none() {
            continue;
        }
        let total_added = sizes.below(graph, site.id).saturating_add(graph.id_bound() - first_new_id);
        let outcome = format!("`{}` stays", node.name);
        if call.is_plain() {
            match inline::inlinable_body(job, graph, &site, call, total_added) {
                Ok(body) => recorder.rewrite(|patch| calls::inline(patch, &site, body, &mut waiting))?,
                Err(refusal) => recorder.remark(refusal.remark(site.id, &outcome)),
            }
            continue;
        }
        let is_loop = call.is_in_loop();
        match check::lowerable_functions(job, recorder, site.id, total_added) {
            Ok(functions) => {
                let lower = if is_loop { loops::lower } else { branches::lower };
                recorder.rewrite(|patch| {
                    let (remark, new_calls) = lower(patch, job.roles, site.id, &functions);
                    waiting.extend(new_calls.into_iter().map(|id| CallSite {
                        id,
                        call_stack: site.call_stack.clone(),
                        ..site
                    }));
                    remark
                })?;
                lowered += 1;
            }
            Err(refusal) => recorder.remark(refusal.remark(site.id, &outcome)),
        }
    }
    Ok(lowered)
}
