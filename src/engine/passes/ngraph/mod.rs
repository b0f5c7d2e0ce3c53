//! Finds the regions that nGraph can compile and makes one node of each, as Intel's nGraph bridge does.
//!
//! It decides and rewrites, and compiles nothing: no backend has to be there.

mod assign;
pub mod codes;
mod deadness;
mod mark;
mod needed;
mod profile;
mod settings;
mod variables;

use itertools::Itertools;
use smol_str::format_smolstr;

pub use self::settings::Settings;
use self::{assign::Cluster, needed::Needed, profile::Profile};
use super::{
    Job,
    cluster::{self, Capsule, Emit},
};
use crate::engine::{
    graph::{AttrBuf, NodeId},
    trace::{About, Halt, Recorder, Remark},
    words,
};

// The bridge's attributes.
const MARKED: &str = "_ngraph_marked_for_clustering";
const BACKEND: &str = "_ngraph_backend";
const STATIC_INPUTS: &str = "_ngraph_static_inputs";
const CLUSTER: &str = "_ngraph_cluster";

static CAPTURE: About = About {
    name: "capture",
    title: "Capture variables",
    short_title: "Capture",
    purpose: "Each VariableV2 becomes the bridge's own variable op.",
};
static MARK: About = About {
    name: "mark",
    title: "Mark nodes",
    short_title: "Mark",
    purpose: "Each node that the fetches need is held against the backend's profile.",
};
static ASSIGN: About = About {
    name: "assign",
    title: "Assign clusters",
    short_title: "Assign",
    purpose: "Marked nodes merge along their edges, unless that would close a cycle or join two branches.",
};
static DEASSIGN: About = About {
    name: "deassign",
    title: "Dissolve small clusters",
    short_title: "Dissolve",
    purpose: "A cluster that does too little to be worth a call goes back to the host.",
};
static ENCAPSULATE: About = About {
    name: "encapsulate",
    title: "Encapsulate",
    short_title: "Clusters",
    purpose: "Each cluster becomes one node, and its members a function.",
};
static TRACK: About = About {
    name: "track",
    title: "Track variables",
    short_title: "Track",
    purpose: "A variable that nothing writes to is flagged, so that the backend may keep a copy of it.",
};

pub(super) fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let profile = &*job.config.ngraph.profile().map_err(Halt::Failed)?;
    // Stock TensorFlow lacks the bridge's variable op.
    let is_native = job.config.ngraph.emit == Emit::Native;
    let variables_note = || if is_native { "no variable" } else { "native only" }.to_owned();
    recorder.phase(&CAPTURE, |recorder| {
        is_native.then(|| variables::capture(recorder)).transpose().map(|_| variables_note())
    })?;

    let (mut needed, mut marks, mut clusters) = Default::default();
    recorder.phase(&MARK, |recorder| {
        release_feeds(job, recorder)?;
        needed = Needed::new(&recorder.graph, job.roles);
        marks = mark::mark(job, profile, &needed, recorder)?;
        Ok("none supported".to_owned())
    })?;
    recorder.phase(&ASSIGN, |recorder| {
        clusters = assign::assign(job, &needed.order, &marks, recorder)?.into_iter().enumerate().collect_vec();
        clusters.iter().try_for_each(|(number, cluster)| label(*number, cluster, recorder))?;
        Ok("nothing marked".to_owned())
    })?;
    recorder.phase(&DEASSIGN, |recorder| {
        dissolve_trivial(profile, &mut clusters, recorder).map(|()| "none too small".to_owned())
    })?;
    recorder.phase(&ENCAPSULATE, |recorder| {
        encapsulate(job, profile, &needed, &clusters, recorder).map(|()| "no cluster".to_owned())
    })?;
    recorder.summarize_pass(words::count(clusters.len(), "cluster"));

    recorder.phase(&TRACK, |recorder| {
        is_native.then(|| variables::track(job.roles, &needed, recorder)).transpose().map(|_| variables_note())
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
            Remark::applied(&codes::CONTROL_DROPPED, [id], message)
        })
    })
}

fn label(number: usize, Cluster { members, .. }: &Cluster, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        let value = AttrBuf::int(number as i64);
        members.iter().for_each(|&id| patch.set_attr(id, CLUSTER, Some(value.clone())));
        let (size, first) = (words::count(members.len(), "node"), &patch.graph[members[0]].name);
        Remark::applied(&codes::NUMBERED, [members[0]], format!("Cluster {number} has {size}, from `{first}` on."))
    })
}

fn dissolve_trivial(
    profile: &Profile,
    clusters: &mut Vec<(usize, Cluster)>,
    recorder: &mut Recorder,
) -> Result<(), Halt> {
    let works = |&&id: &&NodeId| !recorder.graph[id].is("Const") && !recorder.graph[id].is("Identity");
    let least = profile.minimum_cluster_size;
    let trivial =
        clusters.extract_if(.., |(_, cluster)| cluster.members.iter().filter(works).count() < least).collect_vec();
    trivial.into_iter().try_for_each(|(number, Cluster { members, .. })| {
        recorder.rewrite(|patch| {
            members.iter().cartesian_product([CLUSTER, MARKED]).for_each(|(&id, key)| patch.set_attr(id, key, None));
            let least = words::count(least, "node");
            let message = format!("Cluster {number} goes back to the host, because it has fewer than {least} other than Const and Identity.");
            Remark::missed(&codes::TRIVIAL, members, message)
        })
    })
}

fn encapsulate(
    job: Job,
    profile: &Profile,
    needed: &Needed,
    clusters: &[(usize, Cluster)],
    recorder: &mut Recorder,
) -> Result<(), Halt> {
    cluster::drop_colocation(clusters.iter().flat_map(|(_, cluster)| &cluster.members), &codes::UNCOLOCATED, recorder)?;

    for (number, Cluster { members, device }) in clusters {
        let is_free = |name: &str| recorder.graph.named(name).is_none() && job.model.library.get(name).is_none();
        let spare_names = (1u64..).map(|spare| format_smolstr!("ngraph_cluster_{number}_{spare}"));
        let name = [format_smolstr!("ngraph_cluster_{number}")]
            .into_iter()
            .chain(spare_names)
            .find(|name| is_free(name))
            .unwrap_or_default();
        let capsule = Capsule {
            name,
            device: device.clone(),
            members,
            port_names: ["ngraph_input_", "ngraph_output_"],
            emit: job.config.ngraph.emit,
            native: ("NGraphEncapsulate", ["Targuments", "Tresults"]),
            native_attrs: vec![
                ("ngraph_cluster", AttrBuf::int(*number as i64)),
                (BACKEND, AttrBuf::text(&profile.backend)),
            ],
            position: &|id| needed.position(id),
        };
        recorder.rewrite(|patch| {
            let id = cluster::encapsulate(patch, job.roles, capsule);
            let (inputs, outputs) = (patch.graph[id].data_inputs().len(), patch.shapes.outputs(id).len());
            let [size, inputs, outputs] = [(members.len(), "node"), (inputs, "input"), (outputs, "output")]
                .map(|(count, noun)| words::count(count, noun));
            Remark::applied(
                &codes::ENCAPSULATED,
                [id],
                format!("`{}` takes the place of {size}, with {inputs} and {outputs}.", patch.graph[id].name),
            )
        })?;
    }
    Ok(())
}
