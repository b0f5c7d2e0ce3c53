//! Groups the nodes that XLA can compile into clusters, as TensorFlow's auto-clustering does.
//!
//! Each node that XLA can compile starts as a cluster, and clusters merge along their edges. The members of each
//! cluster that is large enough are marked. With a `Dawsn`, which XLA lacks:
//!
//! ```text
//! before:   x → a → b → c → d → Dawsn → e → f
//! after:    x → [a → b → c → d] → Dawsn → e → f      [ ] is _XlaCluster=cluster_0; e and f are too few
//! ```
//!
//! A cluster runs as one node: once, on one device, when all of its inputs are there and live. It reads its variables
//! when it starts, and writes them when it ends. So a merge is safe only if
//!
//! - no path leaves the cluster and comes back to it,
//! - the members run under the same condition, and can share a device, and
//! - no member reads a variable after another has written one.
//!
//! The pass decides and marks, and compiles nothing.

mod candidates;
mod clones;
pub mod codes;
mod compilable;
mod constants;
mod context;
mod contraction;
mod deadness;
mod declustering;
mod devices;
mod export;
mod facts;
mod flags;
mod kernels;
mod marking;
mod prepared;
mod recompiles;
mod runtime;
mod scopes;
mod settings;
mod variables;

use itertools::Itertools;
use smol_str::SmolStr;

use self::{
    candidates::Candidates,
    context::Context,
    contraction::{Contracted, Start},
    declustering::Declustering,
    marking::{Assignment, Marking},
    recompiles::Recompiles,
    runtime::{Feeding, RuntimeGraph, VertexKind},
};
pub use self::{
    facts::{Platform, XlaOp},
    kernels::check_kernel,
    settings::Settings,
};
use super::{core, core::Emit};
use crate::{
    base::words,
    engine::{
        infer::{
            State, calls,
            stored_clusters::{XLA_CLUSTER, XLA_CLUSTERED},
        },
        ir::NodeId,
        passes::{
            pass::{Job, NEEDS_FUNCTIONS, Pass},
            settings::defaults,
        },
        trace::{Cluster, Code, Halt, PassInfo, PhaseInfo, Recorder, Remark, Stage, Subject},
    },
};

pub static PASS: Pass = Pass {
    phases: &[&CLONE, &CANDIDATES, &CONTRACT, &MARK, &DECLUSTER, &ENCAPSULATE],
    codes: &[codes::ALL, core::codes::ALL],
    settings: Some(defaults::<Settings>),
    needs: prepared::PREPARATION,
    why_untouched: |_| Some("The fetches do not need it, so TensorFlow prunes it before it clusters.".to_owned()),
    why_not_as_plugin: Some(NEEDS_FUNCTIONS),
    ..Pass::new(PassInfo::new("xla", "XLA clusters", Stage::Cluster), run)
};

static CLONE: PhaseInfo = PhaseInfo {
    name: "clone",
    title: "Clone constants",
    short_title: "Clone",
    purpose: "Each reader of a small constant gets a copy, so that a shared constant ties no clusters together.",
};
static CANDIDATES: PhaseInfo = PhaseInfo {
    name: "candidates",
    title: "Find candidates",
    short_title: "Candidates",
    purpose: "A node that the fetches need is a candidate if XLA can compile it, and that is safe and worth it.",
};
static CONTRACT: PhaseInfo = PhaseInfo {
    name: "contract",
    title: "Contract edges",
    short_title: "Contract",
    purpose: "Candidates merge along their edges, from the last to the first. A merge must not close a cycle, join two \
              branches, or put a variable's read after a write.",
};
static MARK: PhaseInfo = PhaseInfo {
    name: "mark",
    title: "Mark clusters",
    short_title: "Mark",
    purpose: "A cluster that is too small is dissolved. The others get their names.",
};
static DECLUSTER: PhaseInfo = PhaseInfo {
    name: "decluster",
    title: "Decluster",
    short_title: "Decluster",
    purpose: "Members at the rim leave again, where that saves a copy to the host or a new compilation.",
};
static ENCAPSULATE: PhaseInfo = PhaseInfo {
    name: "encapsulate",
    title: "Encapsulate",
    short_title: "Clusters",
    purpose: "With emit=call or emit=xla, each cluster becomes a call of a function. Otherwise the marks stay, and \
              TensorFlow does this when it runs the graph.",
};

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let emit = job.settings::<Settings>().common.emit;
    let graph = &recorder.graph;
    if graph.ids().any(|id| [XLA_CLUSTER, XLA_CLUSTERED].iter().any(|key| graph[id].own_attr(key).is_some())) {
        return leave_alone(job, &CLONE, &codes::ALREADY_CLUSTERED, "the graph has XLA's marks already", recorder);
    }

    let context = &recorder.phase_giving(&CLONE, "none shared", |recorder| {
        prepared::remark_if_unprepared(job, recorder);
        let feeding = if emit == Emit::Native { Feeding::Replaces } else { Feeding::KeepsInnerNodes };
        let mut runtime = RuntimeGraph::new(job, recorder, feeding);
        let is_auto_jit_on = job.settings::<Settings>().auto_jit.is_on(runtime.devices.gpu_count());
        clones::copy_constants(job.roles, is_auto_jit_on, &mut runtime, recorder)?;
        Context::new(job, &recorder.graph, runtime, is_auto_jit_on)
    })?;
    let Ok(start) = &Start::new(context, recorder) else {
        let because = "a loop takes an input that follows from one of its own results";
        return leave_alone(job, &CANDIDATES, &codes::TANGLED_LOOP, because, recorder);
    };

    let candidates = recorder.phase_giving(&CANDIDATES, "no candidate", |recorder| {
        let candidates = Candidates::find(context, recorder, None);
        candidates.record(context, recorder)?;
        Ok(candidates)
    })?;
    let grown = recorder.phase_giving(&CONTRACT, "nothing merges", |recorder| {
        let contracted = Contracted::new(context, start, recorder, &candidates.is_candidate);
        contracted.record(recorder)?;
        Ok(contracted.clusters())
    })?;

    let marking = Marking::new(context, &recorder.graph, grown);
    let names = recorder.phase_giving(&MARK, "no cluster", |recorder| {
        let names = marking.record(context, recorder)?;
        recorder.report_clusters(named_clusters(context, recorder, &marking.assignment, &names));
        Ok(names)
    })?;

    let declustering = Declustering::new(context, recorder, &marking.assignment);
    let members = declustering.assignment.members(context);
    let state: &State = recorder;
    let findings =
        core::findings(recorder, job.roles, &candidates.refusals, &without_empty(members.clone()), |trial| {
            cluster_again(context, start, state, trial.op)
        })?;
    recorder.summarize_pass(words::count(findings.coverage.clusters, "cluster"));
    recorder.report(findings);
    recorder.phase_giving(&DECLUSTER, "all stay", |recorder| {
        declustering.record(context, &marking.assignment, recorder)?;
        report_final_clusters(context, &declustering.assignment, &members, &names, recorder);
        Ok(())
    })?;

    let note = if emit == Emit::Native { "left as marks" } else { "no cluster" };
    recorder.phase_giving(&ENCAPSULATE, note, |recorder| export::encapsulate(context, &members, &names, recorder))
}

/// The clusters that there would be if XLA supported an op in every form.
fn cluster_again(context: &Context, start: &Start, state: &State, supported: &str) -> Vec<Vec<NodeId>> {
    let candidates = Candidates::find(context, state, Some(supported));
    let grown = Contracted::new(context, start, state, &candidates.is_candidate).clusters();
    let marking = Marking::new(context, &state.graph, grown);
    without_empty(Declustering::new(context, state, &marking.assignment).assignment.members(context))
}

fn without_empty(mut clusters: Vec<Vec<NodeId>>) -> Vec<Vec<NodeId>> {
    clusters.retain(|members| !members.is_empty());
    clusters
}

/// One for each cluster that has members.
fn named_clusters(context: &Context, state: &State, assignment: &Assignment, names: &[SmolStr]) -> Vec<Cluster> {
    let runtime = &context.runtime;
    let is_copy = |&id: &NodeId| runtime.vertex_of(id).is_some_and(|vertex| runtime[vertex].kind == VertexKind::Copy);
    let mut clusters = Vec::new();
    for (members, name) in assignment.members(context).into_iter().zip(names) {
        if !members.is_empty() {
            let copies = members.iter().copied().filter(is_copy).collect();
            clusters.push(Cluster { copies, ..Cluster::of_members(state, context.job.roles, name.clone(), members) });
        }
    }
    clusters
}

fn report_final_clusters(
    context: &Context,
    assignment: &Assignment,
    members: &[Vec<NodeId>],
    names: &[SmolStr],
    recorder: &mut Recorder,
) {
    let mut clusters = named_clusters(context, recorder, assignment, names);
    let recompiles = Recompiles::new(context, recorder, assignment);
    let numbers = (0..members.len()).filter(|&number| !members[number].is_empty());
    let mut remarks = Vec::new();
    for (cluster, number) in clusters.iter_mut().zip(numbers) {
        let of_cluster = recompiles.remarks(number, &cluster.name, &cluster.members);
        if !of_cluster.is_empty() {
            cluster.caveat = Some(&codes::RECOMPILES);
        }
        remarks.extend(of_cluster);
    }
    for remark in remarks {
        recorder.remark(remark);
    }
    recorder.report_clusters(clusters);
}

fn leave_alone(
    job: Job,
    phase: &'static PhaseInfo,
    code: &'static Code,
    because: &str,
    recorder: &mut Recorder,
) -> Result<(), Halt> {
    recorder.summarize_pass("left alone".to_owned());
    recorder.phase_giving(phase, "left alone", |recorder| {
        let message = format!("Nothing is clustered now, because {because}.");
        let nodes = calls::fetched(&recorder.graph, job.roles).collect_vec();
        recorder.remark(Remark::missed(code, Subject::Graph, message.clone()));
        if !nodes.is_empty() {
            recorder.remark(Remark::missed(code, Subject::unclustered(nodes), message));
        }
        Ok(())
    })
}
