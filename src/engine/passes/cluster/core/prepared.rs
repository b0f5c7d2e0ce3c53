//! Whether a graph is in the form that a backend is given: inlined, frozen and folded.

use itertools::Itertools;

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

pub fn remark_if_unprepared(job: Job, recorder: &mut Recorder) {
    let (graph, mut activity) = (&recorder.graph, Activity::new(&recorder.graph, job.roles));
    let (mut calls, mut variables, mut unfolded) = (0, 0, 0);
    for id in calls::fetched(graph, job.roles) {
        let node = &graph[id];
        calls += usize::from(calls_of(node).iter().any(|call| call.is_plain() && call.body(graph).is_some()));
        variables += usize::from(node.op.is_variable());
        unfolded += usize::from(!node.is("Const") && !node.is("Identity") && activity.is_constant(id));
    }
    let lacks = [
        (&inline::PASS, calls, "call"),
        (&freeze::PASS, variables, "variable"),
        (&fold::PASS, unfolded, "unfolded node"),
    ];
    let lacks = lacks.into_iter().filter(|&(pass, count, _)| count > 0 && !recorder.has_run(pass));
    let lacks = lacks.map(|(_, count, noun)| words::count(count, noun)).join(" and ");
    if !lacks.is_empty() {
        let message = format!(
            "The clusters may be fewer and smaller than in practice, because a backend is given an inlined, frozen and folded graph, and this one has {lacks}."
        );
        recorder.remark(
            Remark::missed(&codes::UNPREPARED, Subject::Graph, message)
                .with_hint(Hint::with_fix("Run the passes inline,freeze,fold,prune first.", &PREPARE_FIRST)),
        );
    }
}
