//! The phase that calls a plugin, and records how its result differs.

use super::{Answer, Item, Limits, MAX_NAMES, Optimizer, Settings, codes, error::PluginError};
use crate::{
    base::words,
    engine::{
        diff::{DiffOptions, Matching, Replayer, Side},
        infer::{calls, calls::calls_of},
        ir::{Model, Roles, problems},
        passes::{pass::Job, prepare::PREPARE_FIRST},
        trace::{Halt, Hint, PhaseInfo, Recorder, Remark, Subject},
    },
};

pub static PHASE: PhaseInfo = PhaseInfo {
    name: "optimize",
    title: "Optimize",
    short_title: "Plugin",
    purpose: "The plugin is given the whole graph, and returns another. Each step here is one group of \
              differences between the two.",
};

pub fn run(plugin: &dyn Optimizer, job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.phase_giving(&PHASE, "no change", |recorder| optimize(plugin, job, recorder))
}

fn optimize(plugin: &dyn Optimizer, job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let name = plugin.name();
    let item = Item::of(job, &recorder.graph);
    let limits = Limits { time: job.settings::<Settings>().timeout, cancelled: recorder.cancelled() };
    let Answer { result, questions, printed, new_functions } =
        plugin.optimize(job.model, &recorder.graph, &item, limits);
    recorder.report_questions(questions);
    let result = result?;

    remark_on_hidden_functions(&name, job, recorder);
    if !printed.is_empty() {
        recorder.remark(Remark::applied(&codes::PRINTED, Subject::Graph, format!("{name} printed: {printed}")));
    }
    if !new_functions.is_empty() {
        let listed = words::first_of(&new_functions, MAX_NAMES);
        let message = format!("{name} added {listed} to the library, and TensorFlow drops what a plugin adds there.");
        recorder.remark(Remark::missed(&codes::FUNCTIONS_LOST, Subject::Graph, message));
    }

    let Some(result) = result else {
        let message = format!("{name} answered ABORTED, which means that it changed nothing.");
        recorder.remark(Remark::missed(&codes::UNCHANGED, Subject::Graph, message));
        return Ok(());
    };
    let rewrites = adopt(&name, &result, &item, recorder)?;
    if rewrites == 0 {
        let message = format!("{name} returned the graph that it was given.");
        recorder.remark(Remark::missed(&codes::UNCHANGED, Subject::Graph, message));
    }
    Ok(())
}

fn remark_on_hidden_functions(name: &str, job: Job, recorder: &mut Recorder) {
    let graph = &recorder.graph;
    let callers = calls::fetched(graph, job.roles).filter(|&id| !calls_of(&graph[id]).is_empty()).count();
    if callers > 0 {
        let calls = words::count(callers, "call");
        let message = format!("{name} does not see the bodies of functions, and the fetches need {calls}.");
        let hint = Hint::with_fix("Run the passes inline,freeze,fold,prune first.", &PREPARE_FIRST);
        recorder.remark(Remark::missed(&codes::FUNCTIONS_HIDDEN, Subject::Graph, message).with_hint(hint));
    }
}

/// Checks that a plugin's result is usable, and returns the roles of its nodes.
fn check(result: &Model, item: &Item) -> Result<Roles, PluginError> {
    if let Some(lost) = item.preserved.iter().find(|name| result.graph.find(name).is_none()) {
        return Err(PluginError::LostPreservedNode { node: lost.clone() });
    }
    if let Some(problem) = problems(&result.graph, &result.library).into_iter().next() {
        return Err(PluginError::MalformedResult(problem));
    }
    item.roles_in(result).map_err(PluginError::UnresolvedEndpoints)
}

/// Turns the recorder's graph into the plugin's result. Returns the number of rewrites.
fn adopt(name: &str, result: &Model, item: &Item, recorder: &mut Recorder) -> Result<usize, Halt> {
    let roles = check(result, item).map_err(Halt::failed)?;
    let after = &Side::of(result, result.graph.clone(), roles).state;
    // If every node had a device already, a node that the plugin has put on the default device has really moved.
    let has_unplaced = recorder.graph.ids().any(|id| recorder.graph[id].device.is_empty());
    let default_device = if has_unplaced { item.default_device.as_deref() } else { None };
    let options = DiffOptions { default_device, ignored: &[], keeps_shapes: true };
    let adoption = Replayer { after, matching: Matching::by_name(&recorder.graph, &after.graph), options };
    adoption.record(recorder, |_, step| {
        Remark::applied(&codes::REWROTE, Subject::group(step.nodes), format!("{name} {}.", step.clauses))
    })
}
