//! What every run must keep, whatever its passes.

use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{Config, Run},
        infer::{View, calls, infer},
        ir::{Model, problems},
        passes::{registry, specialize},
        trace::{Cursor, Fix, Step},
    },
    formats::Encoding,
};

use crate::support::{encode, run};

/// Runs the passes, and walks the whole trace back and forth.
pub fn checked_run(model: &Model, config: &Config) -> Run {
    let run = run(model, config);
    assert_eq!((&run.problems, &run.halt), (&Vec::new(), &None));
    check_descriptors(&run);
    check_fixes(&run, config);
    check_origins(&run);

    let trace = &run.trace;
    let mut cursor = run.cursor.clone();
    for step in (0..=trace.last_step().0).rev() {
        cursor.seek(trace, Step(step));
        assert_eq!(problems(&cursor.graph, &model.library), [], "at step {step}");
        check_shapes(model, &run, &cursor);
    }
    let bytes = |graph| encode(model, graph, Encoding::Binary);
    assert!(bytes(&cursor.graph) == bytes(&model.graph), "undoing the trace restores the input");
    let mut replayed = cursor.clone();
    replayed.seek(trace, trace.last_step());
    assert!(bytes(&replayed.graph) == bytes(&run.cursor.graph), "replaying the trace gives the result");
    run
}

/// The shapes that the passes have kept agree with a fresh inference, in the graph and in the functions that it calls.
fn check_shapes(model: &Model, run: &Run, cursor: &Cursor) {
    let graph = &cursor.graph;
    let fresh = infer(model, graph, &run.roles, View::Declared);
    assert_eq!(fresh.conflicts, run.conflicts, "at {:?}", cursor.step());
    // While functions are being copied, one may still have callers whose shapes are those of its copy.
    let phase = run.trace.phase_at(cursor.step());
    let is_copying =
        phase.is_some_and(|phase| phase.info.name == specialize::FUNCTIONS.name && cursor.step() < phase.last_step());
    for id in calls::running(graph, &run.roles).filter(|&id| !is_copying || graph.body_of(id).is_none()) {
        let (kept, fresh) = (cursor.shapes.outputs(id), fresh.shapes.outputs(id));
        assert_eq!(kept.len(), fresh.len(), "the outputs of {} at {:?}", graph[id].name, cursor.step());
        for (kept, fresh) in kept.iter().zip(fresh) {
            let agrees = kept.dtype == fresh.dtype && kept.shape.merge(&fresh.shape).is_some();
            assert!(agrees, "{} at {:?}: {kept}, {fresh}", graph[id].name, cursor.step());
        }
    }
}

/// Each pass has recorded only the phases and codes that its descriptor lists, so the manual's tables are whole.
fn check_descriptors(run: &Run) {
    for (pass, record) in run.passes.iter().zip_eq(&run.trace.passes) {
        if pass.is_replay() || record.is_switched_off {
            continue;
        }
        for phase in &run.trace.phases[record.phases.clone()] {
            assert!(pass.phases.iter().any(|listed| listed.name == phase.info.name), "{} is not listed", phase.path());
            for remark in &run.trace.remarks[phase.remarks.clone()] {
                assert!(pass.all_codes().contains(&remark.code), "{} does not list {}", pass.name, remark.code.id);
            }
        }
    }
}

/// A fix is a valid change to the configuration, and a hint names the setting that its fix changes.
fn check_fixes(run: &Run, config: &Config) {
    for hint in run.trace.remarks.iter().filter_map(|remark| remark.hint) {
        match hint.fix {
            Some(Fix::Set { key, value }) => {
                config.clone().set(key, value).unwrap();
                assert!(hint.text.contains(key), "{key} is not in: {}", hint.text);
            }
            Some(Fix::RunFirst(passes)) => assert!(passes.iter().all(|pass| registry::named(pass.name).is_some())),
            None => {}
        }
    }
}

/// Every node that a pass has made comes from nodes of the file.
fn check_origins(run: &Run) {
    let graph = &run.cursor.graph;
    for id in graph.all_ids() {
        let origin = run.trace.origin(id);
        assert_eq!(origin.rewrite.is_none(), run.is_from_file(id), "{}", graph[id].name);
        assert!(origin.inputs.iter().all(|&input| run.is_from_file(input)), "{}", graph[id].name);
        let is_given =
            run.trace.pass_that_made(id).is_some_and(|record| record.pass.is_replay() || record.pass.is_plugin());
        assert!(is_given || !origin.inputs.is_empty(), "{} has no origin", graph[id].name);
    }
}
