//! Lists what the pass was given, as TF-TRT's debug summary does.

use itertools::Itertools;

use super::codes;
use crate::{
    base::words,
    engine::{
        infer::State,
        ir::{Graph, NodeId, Role, Target},
        passes::pass::Job,
        trace::{Recorder, Remark, Subject},
    },
};

const MOST_LISTED: usize = 8;

pub fn record(job: Job, recorder: &mut Recorder) {
    let State { graph, shapes } = &**recorder;
    let name = |id: NodeId| format!("`{}`", graph[id].name);
    let feeds = job.roles.inputs.iter().map(|&id| format!("{} ({})", name(id), shapes[id.output(0)])).collect();
    let fetches = job.roles.fetches.iter().copied().map(name).collect();
    let kept = graph.ids().filter(|&id| job.roles.of(id) == Some(Role::Kept)).map(name).collect();
    let lines =
        [line("Devices", devices(job, graph)), line("Feeds", feeds), line("Fetches", fetches), line("Kept ops", kept)];
    for line in lines {
        recorder.remark(Remark::applied(&codes::SUMMARY, Subject::Graph, line));
    }
}

fn line(title: &str, items: Vec<String>) -> String {
    if items.is_empty() {
        format!("No {}.", title.to_lowercase())
    } else {
        format!("{title}: {}.", words::first_of(items, MOST_LISTED))
    }
}

/// The target's devices, and then those that the graph names.
fn devices(job: Job, graph: &Graph) -> Vec<String> {
    let mut devices = Vec::new();
    match job.devices.target() {
        Target::Gpus(gpus) => {
            for (index, gpu) in gpus.iter().enumerate() {
                devices.push(format!("/device:GPU:{index} (the target, {gpu:?})"));
            }
        }
        target @ (Target::Cpu | Target::Other(_)) => {
            devices.push(format!("/device:{}:0 (the target)", target.device_type()));
        }
    }
    // Neighbouring nodes mostly share a device, so `dedup` spares `unique` most of its hashing.
    let named = graph.ids().map(|id| &graph[id].device).filter(|device| !device.is_empty()).dedup().unique();
    devices.extend(named.map(|device| format!("{device} (in the graph)")));
    devices
}
