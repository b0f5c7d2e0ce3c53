//! Whether a graph is in the form that a backend is given: inlined, frozen and folded.

use super::codes;
use crate::{
    base::words,
    engine::{
        infer::{calls, calls::calls_of, cost::Activity},
        passes::{
            pass::Job,
            prepare::{PREPARE_FIRST, fold, freeze, inline},
        },
        trace::{Hint, Recorder, Remark, Subject},
    },
};

/// Counts what the preparing passes would remove. What is left after its pass has run is not worth a remark.
pub fn remark_if_unprepared(job: Job, recorder: &mut Recorder) {
    let graph = &recorder.graph;
    let mut activity = Activity::new(graph, job.roles);
    let (mut calls, mut variables, mut unfolded) = (0, 0, 0);
    for id in calls::fetched(graph, job.roles) {
        let node = &graph[id];
        if calls_of(node).iter().any(|call| call.is_plain() && call.body(graph).is_some()) {
            calls += 1;
        }
        if node.op.is_variable() {
            variables += 1;
        }
        if !node.is("Const") && !node.is("Identity") && activity.is_constant(id) {
            unfolded += 1;
        }
    }

    let counts = [
        (&inline::PASS, calls, "call"),
        (&freeze::PASS, variables, "variable"),
        (&fold::PASS, unfolded, "unfolded node"),
    ];
    let mut leftovers = Vec::new();
    for (pass, count, noun) in counts {
        if count > 0 && !recorder.has_run(pass) {
            leftovers.push(words::count(count, noun));
        }
    }
    if leftovers.is_empty() {
        return;
    }
    let message = format!(
        "The clusters may be fewer and smaller than in practice, because a backend is given an inlined, frozen and \
         folded graph, and this one has {}.",
        leftovers.join(" and ")
    );
    let hint = Hint::with_fix("Run the passes inline,freeze,fold,prune first.", &PREPARE_FIRST);
    recorder.remark(Remark::missed(&codes::UNPREPARED, Subject::Graph, message).with_hint(hint));
}
