//! Finds the regions that nGraph can compile and makes one node of each, as Intel's nGraph bridge does.
//!
//! The nodes that the backend supports are *marked*. Marked nodes merge into clusters along their edges, and each
//! cluster that is large enough becomes an `NGraphEncapsulate`. With a `Lgamma`, which is not supported:
//!
//! ```text
//! before:   x → MatMul → Relu → Lgamma → Neg → Exp → …
//! after:    x → ngraph_cluster_0 → Lgamma → ngraph_cluster_1 → …
//! ```
//!
//! A cluster runs as one node: once, on one device, when all of its inputs are there and live. So a merge is safe
//! only if
//!
//! - no path leaves the cluster and comes back to it,
//! - the members run under the same condition, and can share a device, and
//! - no member computes a *static input* of another, which is an input whose value the compiler needs.
//!
//! The pass decides and rewrites, and compiles nothing, so the backend does not have to be installed.

mod assign;
mod attrs;
mod clusters;
pub mod codes;
mod mark;
mod needed;
mod profile;
mod settings;
mod variables;

use itertools::Itertools;

use self::{
    assign::{AssignContext, Assignment},
    needed::NeededNodes,
    profile::Profile,
};
pub use self::{clusters::SERIAL, settings::Settings};
use super::{core, core::Emit};
use crate::{
    base::words,
    engine::{
        infer::deadness::Deadness,
        passes::{
            pass::{Job, NEEDS_FUNCTIONS, Pass},
            prepare::PREPARATION,
            settings::defaults,
        },
        trace::{Halt, PassInfo, PhaseInfo, Recorder, Remark, Stage, Subject},
    },
};

pub static PASS: Pass = Pass {
    phases: &[&CAPTURE, &MARK, &ASSIGN, &DEASSIGN, &ENCAPSULATE, &TRACK],
    codes: &[codes::ALL, core::codes::ALL],
    settings: Some(defaults::<Settings>),
    needs: PREPARATION,
    why_not_as_plugin: Some(NEEDS_FUNCTIONS),
    ..Pass::new(PassInfo::new("ngraph", "nGraph clusters", Stage::Cluster), run)
};

static CAPTURE: PhaseInfo = PhaseInfo {
    name: "capture",
    title: "Capture variables",
    short_title: "Capture",
    purpose: "Each VariableV2 becomes the bridge's own variable op.",
};
static MARK: PhaseInfo = PhaseInfo {
    name: "mark",
    title: "Mark nodes",
    short_title: "Mark",
    purpose: "Each node that the fetches need is held against the backend's profile.",
};
static ASSIGN: PhaseInfo = PhaseInfo {
    name: "assign",
    title: "Assign clusters",
    short_title: "Assign",
    purpose: "Marked nodes merge along their edges, unless that would close a cycle or join two branches.",
};
static DEASSIGN: PhaseInfo = PhaseInfo {
    name: "deassign",
    title: "Dissolve small clusters",
    short_title: "Dissolve",
    purpose: "A cluster that does too little to be worth a call goes back to the host.",
};
static ENCAPSULATE: PhaseInfo = PhaseInfo {
    name: "encapsulate",
    title: "Encapsulate",
    short_title: "Clusters",
    purpose: "Each cluster becomes one node, and its members a function.",
};
static TRACK: PhaseInfo = PhaseInfo {
    name: "track",
    title: "Track variables",
    short_title: "Track",
    purpose: "A variable that nothing writes to is flagged, so that the backend may keep a copy of it.",
};

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let settings = job.settings::<Settings>();
    if settings.disable {
        return record_disabled(recorder);
    }
    let profile = &settings.profile.parse::<Profile>()?;

    // Stock TensorFlow lacks the bridge's variable op.
    let rewrites_variables = settings.common.emit == Emit::Native;
    let variables_note = if rewrites_variables { "no variable" } else { "native only" };
    recorder.phase_giving(&CAPTURE, variables_note, |recorder| {
        core::remark_if_unprepared(job, recorder);
        if rewrites_variables {
            variables::capture(recorder)?;
        }
        Ok(())
    })?;

    let (needed, refusals) = recorder.phase_giving(&MARK, "none supported", |recorder| {
        mark::drop_controls_of_feeds(job.roles, recorder)?;
        let needed = NeededNodes::new(&recorder.graph, job.roles);
        let refusals = mark::mark(job, profile, &needed, recorder)?;
        Ok((needed, refusals))
    })?;

    let deadness = Deadness::new(&recorder.graph, &needed.order);
    let context = AssignContext { roles: job.roles, profile, order: &needed.order, deadness };
    let mut clusters = recorder.phase_giving(&ASSIGN, "nothing marked", |recorder| {
        let is_marked = refusals.candidates();
        let assignment = Assignment::new(&context, &recorder.graph, &is_marked);
        assignment.record(recorder)?;
        let clusters = assignment.clusters();
        clusters::write_numbers(&clusters, recorder)?;
        Ok(clusters)
    })?;

    let (minimum_size, deassign_note) = if settings.disable_deassign_clusters {
        (0, "disabled")
    } else {
        (profile.minimum_cluster_size, "none too small")
    };
    recorder.phase_giving(&DEASSIGN, deassign_note, |recorder| {
        clusters::dissolve_trivial(&mut clusters, minimum_size, recorder)
    })?;

    let members = clusters.iter().map(|cluster| cluster.members.clone()).collect_vec();
    let graph = &recorder.graph;
    let findings = core::findings(recorder, job.roles, &refusals, &members, |trial| {
        let clusters = Assignment::new(&context, graph, trial.is_candidate).clusters();
        let kept = clusters.into_iter().filter(|cluster| !cluster.is_trivial(graph, minimum_size));
        kept.map(|cluster| cluster.members).collect()
    })?;
    recorder.report(findings);

    recorder.phase_giving(&ENCAPSULATE, "no cluster", |recorder| {
        core::drop_colocation(&members, recorder)?;
        for cluster in &clusters {
            clusters::encapsulate(job, profile, &needed, cluster, recorder)?;
        }
        core::drop_repeated_controls(recorder)
    })?;
    recorder.summarize_pass(words::count(clusters.len(), "cluster"));

    recorder.phase_giving(&TRACK, variables_note, |recorder| {
        if rewrites_variables {
            variables::track(job.roles, &needed, recorder)?;
        }
        Ok(())
    })
}

fn record_disabled(recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.summarize_pass("disabled".to_owned());
    recorder.phase_giving(&CAPTURE, "disabled", |recorder| {
        let message = "The nGraph pass changes nothing, because ngraph.disable or NGRAPH_TF_DISABLE is set.";
        recorder.remark(Remark::missed(&codes::DISABLED, Subject::Graph, message.to_owned()));
        Ok(())
    })
}
