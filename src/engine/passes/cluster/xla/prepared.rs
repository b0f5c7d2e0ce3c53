//! Whether a graph is in the form in which TensorFlow clusters it: with its calls inlined, and its branches and loops
//! lowered.

use super::codes;
use crate::{
    base::words,
    engine::{
        infer::{calls, calls::calls_of},
        passes::{
            pass::Job,
            prepare::{inline, lower},
        },
        trace::{Fix, Hint, PassInfo, Recorder, Remark, Subject},
    },
};

/// Variables stay variables, so nothing is frozen.
pub static PREPARATION: &[&PassInfo] = &[&inline::PASS.info, &lower::PASS.info];

static PREPARE_FIRST: Fix = Fix::RunFirst(PREPARATION);

pub fn remark_if_unprepared(job: Job, recorder: &mut Recorder) {
    let graph = &recorder.graph;
    let mut inlined = 0;
    let mut lowered = 0;
    for node in calls::fetched(graph, job.roles).map(|id| &graph[id]) {
        let Some(&call) = calls_of(node).first() else { continue };
        let Some(body) = call.body(graph) else { continue };
        if call.is_plain() {
            if !recorder.has_run(&inline::PASS) && inline::no_inline_mark(job, graph, node, body).is_none() {
                inlined += 1;
            }
        } else if !recorder.has_run(&lower::PASS) && lower::asks_to_be_lowered(node) {
            lowered += 1;
        }
    }

    let mut leftovers = Vec::new();
    if inlined > 0 {
        leftovers.push(format!("inlines {}", words::count(inlined, "call")));
    }
    if lowered > 0 {
        leftovers.push(format!("lowers {}", words::count(lowered, "If, Case or While node")));
    }
    if leftovers.is_empty() {
        return;
    }
    let message = format!("These are not yet TensorFlow's clusters, because it first {}.", leftovers.join(" and "));
    let hint = Hint::with_fix("Run the passes inline,lower first.", &PREPARE_FIRST);
    recorder.remark(Remark::missed(&codes::NOT_LOWERED, Subject::Graph, message).with_hint(hint));
}
