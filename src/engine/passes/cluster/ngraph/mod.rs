//! Finds the regions that nGraph can compile and makes one node of each, as Intel's nGraph bridge does.
//!
//! It decides and rewrites, and compiles nothing: no backend has to be there.

mod assign;
pub mod codes;
mod mark;
mod needed;
mod profile;
mod settings;
mod variables;

use itertools::Itertools;

pub use self::settings::Settings;
use self::{
    assign::{Assignment, Cluster, Ground},
    needed::Needed,
    profile::Support,
};
use super::{
    core,
    core::{Capsule, Emit, Native, Ports, Verdicts},
};
use crate::{
    base::words,
    engine::{
        infer::{
            deadness::Deadness,
            stored_clusters::{NGRAPH_MARKED, ngraph_cluster_name},
        },
        ir::{AttrBuf, Graph, NodeId},
        passes::{
            pass::{Job, NEEDS_FUNCTIONS, Pass},
            prepare::PREPARATION,
            settings::defaults,
        },
        trace::{Halt, Mark, PassInfo, PhaseInfo, Recorder, Remark, Stage, Subject},
    },
};

// The bridge's attributes.
const BACKEND: &str = "_ngraph_backend";
const STATIC_INPUTS: &str = "_ngraph_static_inputs";
const CLUSTER: &str = "_ngraph_cluster";

/// The bridge counts the runs of its two passes. Capture has the first number, and the other phases this one.
pub const SERIAL: i64 = 1;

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
        return stay_idle(recorder);
    }
    let profile = &settings.backend.profile::<Support>()?;
    // Stock TensorFlow lacks the bridge's variable op.
    let is_native = settings.backend.emit == Emit::Native;
    let variables_note = || if is_native { "no variable" } else { "native only" }.to_owned();
    recorder.phase(&CAPTURE, |recorder| {
        core::remark_if_unprepared(job, recorder);
        is_native.then(|| variables::capture(recorder)).transpose().map(|_| variables_note())
    })?;

    let (mut needed, mut verdicts, mut clusters): (_, Verdicts, _) = Default::default();
    recorder.phase(&MARK, |recorder| {
        release_feeds(job, recorder)?;
        needed = Needed::new(&recorder.graph, job.roles);
        verdicts = mark::mark(job, profile, &needed, recorder)?;
        Ok("none supported".to_owned())
    })?;
    let deadness = Deadness::new(&recorder.graph, &needed.order);
    let ground = Ground { roles: job.roles, profile, order: &needed.order, deadness };
    recorder.phase(&ASSIGN, |recorder| {
        let assignment = Assignment::new(&ground, &recorder.graph, |id| verdicts[id.index()].is_none());
        assignment.record(recorder)?;
        clusters = assignment.clusters.into_iter().enumerate().collect_vec();
        clusters.iter().try_for_each(|(number, cluster)| label(*number, cluster, recorder))?;
        Ok("nothing marked".to_owned())
    })?;
    let least = if settings.disable_deassign_clusters { 0 } else { profile.minimum_cluster_size };
    recorder.phase(&DEASSIGN, |recorder| {
        dissolve_trivial(least, &mut clusters, recorder)?;
        Ok(if settings.disable_deassign_clusters { "disabled" } else { "none too small" }.to_owned())
    })?;

    let members = clusters.iter().map(|(_, cluster)| cluster.members.clone()).collect_vec();
    let graph = &recorder.graph;
    let findings = core::assess(recorder, job.roles, &verdicts, &members, |is_marked| {
        let clusters = Assignment::new(&ground, graph, |id| is_marked[id.index()]).clusters;
        let members = clusters.into_iter().map(|cluster| cluster.members);
        members.filter(|members| working(graph, members) >= least).collect()
    })?;
    recorder.report(findings);
    recorder.phase(&ENCAPSULATE, |recorder| {
        encapsulate(job, profile, &needed, &clusters, recorder).map(|()| "no cluster".to_owned())
    })?;
    recorder.summarize_pass(words::count(clusters.len(), "cluster"));

    recorder.phase(&TRACK, |recorder| {
        is_native.then(|| variables::track(job.roles, &needed, recorder)).transpose().map(|_| variables_note())
    })
}

fn stay_idle(recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.summarize_pass("disabled".to_owned());
    recorder.phase(&CAPTURE, |recorder| {
        let message = "The nGraph pass changes nothing, because ngraph.disable or NGRAPH_TF_DISABLE is set.";
        recorder.remark(Remark::missed(&codes::DISABLED, Subject::Graph, message.to_owned()));
        Ok("disabled".to_owned())
    })
}

/// TensorFlow puts an argument in a feed's place before the bridge runs, and that waits for nothing.
fn release_feeds(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let is_held =
        |&&id: &&NodeId| recorder.graph[id].data_inputs().is_empty() && !recorder.graph[id].inputs().is_empty();
    job.roles.feeds.iter().filter(is_held).collect_vec().into_iter().try_for_each(|&id| {
        recorder.rewrite(|patch| {
            patch.set_op(id, patch.graph[id].op.clone(), Default::default());
            let message =
                format!("`{}` loses its control inputs, as any node does when it is fed.", patch.graph[id].name);
            Remark::applied(&codes::CONTROL_DROPPED, id, message)
        })
    })
}

fn label(number: usize, Cluster { members, .. }: &Cluster, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        let value = AttrBuf::int(number as i64);
        members.iter().for_each(|&id| patch.set_attr(id, CLUSTER, Some(value.clone())));
        let (size, first) = (words::count(members.len(), "node"), &patch.graph[members[0]].name);
        Remark::applied(&codes::NUMBERED, members[0], format!("Cluster {number} has {size}, from `{first}` on."))
    })
}

fn working(graph: &Graph, members: &[NodeId]) -> usize {
    members.iter().filter(|&&id| !graph[id].is("Const") && !graph[id].is("Identity")).count()
}

fn dissolve_trivial(least: usize, clusters: &mut Vec<(usize, Cluster)>, recorder: &mut Recorder) -> Result<(), Halt> {
    let is_trivial = |(_, cluster): &mut (usize, Cluster)| working(&recorder.graph, &cluster.members) < least;
    let trivial = clusters.extract_if(.., is_trivial).collect_vec();
    let because = format!("because it has fewer than {} other than Const and Identity", words::count(least, "node"));
    trivial.into_iter().try_for_each(|(number, Cluster { members, .. })| {
        recorder.rewrite(|patch| {
            for &id in &members {
                patch.mark(Mark::Expel(id));
                [CLUSTER, NGRAPH_MARKED].into_iter().for_each(|key| patch.set_attr(id, key, None));
            }
            let message = format!("Cluster {number} goes back to the host, {because}.");
            Remark::missed(&core::codes::TRIVIAL, Subject::unclustered(members), message)
        })
    })
}

fn encapsulate(
    job: Job,
    profile: &Support,
    needed: &Needed,
    clusters: &[(usize, Cluster)],
    recorder: &mut Recorder,
) -> Result<(), Halt> {
    core::drop_colocation(clusters.iter().flat_map(|(_, cluster)| &cluster.members), recorder)?;
    for (number, Cluster { members, device }) in clusters {
        let mut attrs =
            vec![("ngraph_cluster", AttrBuf::int(*number as i64)), (BACKEND, AttrBuf::text(&profile.backend))];
        attrs.extend(profile.writes_graph_id.then(|| ("ngraph_graph_id", AttrBuf::int(SERIAL))));
        let capsule = Capsule {
            name: ngraph_cluster_name(number),
            function_suffix: "",
            device: device.clone(),
            members,
            ports: Ports::new(job, recorder, members, false, |reader| (needed.position(reader.node), 0)),
            port_names: ["ngraph_input_", "ngraph_output_"],
            emit: job.settings::<Settings>().backend.emit,
            native: Native {
                op: "NGraphEncapsulate",
                dtype_attrs: ["Targuments", "Tresults"],
                function_attr: None,
                attrs,
            },
        };
        core::encapsulate(job, capsule, recorder)?;
    }
    core::drop_repeated_controls(recorder)
}
