//! The phase that reports what a plugin has registered.

use itertools::Itertools;

use super::{MAX_NAMES, Registration, Settings, codes};
use crate::{
    base::words,
    engine::{
        passes::pass::Job,
        trace::{Halt, PhaseInfo, Recorder, Remark, Subject},
    },
};

pub static PHASE: PhaseInfo = PhaseInfo {
    name: "register",
    title: "Register",
    short_title: "Register",
    purpose: "The plugin names its device type, and the built-in passes that it switches off.",
};

/// Returns whether TensorFlow would call the plugin with this index for this graph.
pub fn run(index: usize, job: Job, recorder: &mut Recorder) -> Result<bool, Halt> {
    let Settings { loaded, registrations, .. } = job.settings();
    let name = loaded[index].name();
    let registration = registrations.registration(index)?;
    let is_active = registration.is_active(&recorder.graph, job.devices);
    let Registration { device_type, vetoes, unresolved } = registration;
    let idle_note = if is_active { device_type } else { "no such device" };
    recorder.phase_giving(&PHASE, idle_note, |recorder| {
        let vetoed = if vetoes.is_empty() {
            "no pass".to_owned()
        } else {
            vetoes.iter().map(|toggle| registrations.pass_of(toggle)).join(", ")
        };
        let message = format!("{name} registers for the device type {device_type}, and switches off {vetoed}.");
        recorder.remark(Remark::applied(&codes::REGISTERED, Subject::Graph, message));
        if !unresolved.is_empty() {
            let listed = words::first_of(unresolved, MAX_NAMES);
            let message =
                format!("{name} imports what only TensorFlow has, and fails if it calls any of it: {listed}.");
            recorder.remark(Remark::missed(&codes::UNRESOLVED, Subject::Graph, message));
        }
        if let Some(message) = registrations.disagreement(index) {
            recorder.remark(Remark::missed(&codes::CONFLICT, Subject::Graph, message));
        }
        if !is_active {
            let message = format!("{name} is not called, because no node is on a device of its type, {device_type}.");
            let remark = Remark::missed(&codes::INACTIVE, Subject::Graph, message);
            recorder.remark(remark.with_hint("Make that type the target, or place nodes on it."));
        }
        Ok(is_active)
    })
}
