//! Removes a `Neg` that undoes another.
//!
//! That is safe if nothing relies on the second node's name, and neither node waits for a control input.
//!
//! ```text
//! x → Neg → Neg → y    becomes    x → y
//! ```

use crate::engine::{
    ir::{Graph, NodeId},
    passes::{
        pass::{Job, Pass},
        refusal::Refusal,
        settings::{Field, PassSettings, defaults},
    },
    trace::{Evidence, Fix, Halt, Hint, PassInfo, PhaseInfo, Recorder, Remark, Stage},
};

pub static PASS: Pass = Pass {
    phases: &[&CANCEL],
    codes: &[codes::ALL],
    settings: Some(defaults::<Settings>),
    ..Pass::new(PassInfo::new("negations", "Double negations", Stage::Optimize), run)
};

static CANCEL: PhaseInfo = PhaseInfo {
    name: "cancel",
    title: "Cancel negations",
    short_title: "Negations",
    purpose: "The readers of a Neg of a Neg read the original tensor instead.",
};

mod codes {
    crate::engine::trace::codes! {
        /// Two `Neg` nodes in a row are bypassed.
        CANCELLED "negations-cancelled" Routine "Negations cancelled",
        /// The second `Neg` is fed, fetched or kept, or one of the two has a control edge or another device.
        KEPT "negations-kept" Costly "Negations kept",
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Settings {
    across_devices: bool,
}

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        vec![Field::flag("across_devices", &mut self.across_devices, "Also cancel a pair that is on two devices")]
    }
}

const ACROSS_DEVICES: Hint =
    Hint::with_fix("Set negations.across_devices=true.", &Fix::Set { key: "negations.across_devices", value: "true" });

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let mut cancelled = 0;
    recorder.phase(&CANCEL, |recorder| {
        let ids: Vec<NodeId> = recorder.graph.ids().collect();
        for second in ids {
            let Some(first) = negation_before(&recorder.graph, second) else { continue };
            if let Err(refusal) = check(job, &recorder.graph, first, second) {
                let outcome = format!("`{}` stays", recorder.graph[second].name);
                recorder.remark(refusal.remark(second, &outcome));
                continue;
            }
            cancel(job, recorder, first, second)?;
            cancelled += 1;
        }
        Ok("no pair".to_owned())
    })?;
    recorder.summarize_pass(format!("{cancelled} cancelled"));
    Ok(())
}

/// The `Neg` that `second` reads, if `second` is a `Neg` too.
fn negation_before(graph: &Graph, second: NodeId) -> Option<NodeId> {
    if !graph.contains(second) || !graph[second].is("Neg") {
        return None;
    }
    let first = graph[second].input(0)?.node;
    (graph[first].is("Neg") && graph[first].input(0).is_some()).then_some(first)
}

/// The test that decides also gives the reason, so the two cannot disagree.
fn check(job: Job, graph: &Graph, first: NodeId, second: NodeId) -> Result<(), Refusal> {
    let refuse =
        |because: &str| Refusal::new(&codes::KEPT, because.to_owned()).evidence(Evidence::related("undoes", [first]));
    if let Some(role) = job.roles.of(second) {
        return Err(refuse(&format!("it is {}", role.participle())));
    }
    if job.roles.is_fed(first) {
        return Err(refuse("the Neg before it is fed"));
    }
    let is_awaited = graph.readers(second).len() > graph.data_readers(second).count();
    if is_awaited || graph[first].control_inputs().len() > 0 || graph[second].control_inputs().len() > 0 {
        return Err(refuse("the pair has a control edge"));
    }
    if graph[first].device != graph[second].device && !job.settings::<Settings>().across_devices {
        return Err(refuse("the Neg before it is on another device").hint(ACROSS_DEVICES));
    }
    Ok(())
}

fn cancel(job: Job, recorder: &mut Recorder, first: NodeId, second: NodeId) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        let original = patch.graph[first].inputs()[0];
        for reader in patch.graph.readers(second).to_vec() {
            patch.rewire(reader, original);
        }
        patch.remove(second);
        if patch.graph.readers(first).is_empty() && job.roles.of(first).is_none() {
            patch.remove(first);
        }
        let message = format!("`{}` only undoes `{}`, and goes.", patch.graph[second].name, patch.graph[first].name);
        Remark::applied(&codes::CANCELLED, second, message).with_evidence(Evidence::related("undoes", [first]))
    })
}
