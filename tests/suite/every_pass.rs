//! What must hold for each pass of the registry: the same bytes every time, no deep stack, and a prompt stop.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{Config, Run, run::run_with},
        ir::Model,
        passes::registry,
        trace::{Halt, Remark, Step},
    },
    formats::{Encoding, report},
};

use crate::support::{encode, function, parse, pass, pbtxt, pipeline, random_network, run, with_one_library};

/// Each pass alone, the other layout strategy, and the whole walk up to each pass that clusters.
fn configs() -> Vec<Config> {
    let config = |passes| Config { passes, ..Config::default() };
    let mut configs = registry::PASSES.iter().map(|&pass| config(vec![pass])).collect_vec();
    let mut optimal = config(vec![pass("layout")]);
    optimal.set("layout.strategy", "optimal").unwrap();
    configs.push(optimal);
    let (clustering, others): (Vec<_>, Vec<_>) = registry::PASSES.iter().partition(|pass| pass.makes_clusters());
    for last in clustering {
        configs.push(config([&others[..], &[last]].concat()));
    }
    configs
}

/// A random network, a call, a branch, something to fold and a pipeline, so that nearly every pass has work.
fn varied_model() -> Model {
    let branch = "if StatelessIf p call then_branch=@g else_branch=@g Tcond=DT_BOOL Tin=[DT_FLOAT] Tout=[DT_FLOAT]";
    let network = random_network(7, 200)
        + "call g x\nsum AddV2 <8> <8>\nout AddV2 if sum\np Placeholder dtype=DT_BOOL shape=<>\n"
        + branch
        + " _lower_using_switch_merge=true";
    let callee = function("g", "a", "c Conv2D a <1x1x8x8>\ny Relu c:output:0", "y:activations:0");
    let dataset = pipeline("3", "y Neg x", "3").replace("\"y\" } } }", "\"y:y:0\" } } }");
    let (_, dataset) = dataset.split_once('\n').unwrap();
    parse(with_one_library(&(pbtxt(&network) + dataset + &callee)))
}

fn output(model: &Model, run: &Run) -> Vec<u8> {
    let mut bytes = encode(model, &run.cursor.graph, Encoding::Binary);
    report::write(model, run, &Default::default(), &mut bytes).unwrap();
    bytes
}

#[test]
fn the_same_input_gives_the_same_graph_and_report() {
    for config in configs() {
        let [first, second] = [(); 2].map(|()| {
            let model = varied_model();
            let run = run(&model, &config);
            assert_eq!((&run.problems, &run.halt), (&Vec::new(), &None), "{:?}", config.passes);
            output(&model, &run)
        });
        assert!(first == second, "{:?}", config.passes);
    }
}

#[test]
fn a_deep_chain_needs_no_deep_stack() {
    const DEPTH: usize = 8_000;
    // Recursion over the chain would need at least 32 bytes for each node, which is all of this.
    const STACK: usize = 256_000;
    let chain = (1..DEPTH).rev().map(|index| format!("n{index} Relu n{}", index - 1)).join("\n");
    for source in ["Placeholder shape=<1x2x2x1>", "Identity <1x2x2x1>"] {
        let model = parse(pbtxt(&format!("{chain}\nn0 MaxPool x\nx {source}")));
        for config in configs() {
            thread::scope(|scope| {
                let halt = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, || run(&model, &config).halt);
                assert_eq!(halt.unwrap().join().unwrap(), None, "{:?}", config.passes);
            });
        }
    }
}

#[test]
fn a_cancelled_run_keeps_the_passes_that_had_ended_and_makes_no_more_rewrites() {
    let model = varied_model();
    for config in configs() {
        let whole = run(&model, &config);
        for (index, record) in whole.trace.passes.iter().enumerate() {
            let rewrites = whole.trace.rewrites_of(record);
            if rewrites.is_empty() {
                continue;
            }
            let cancelled = AtomicBool::new(false);
            let stopped = run_with(&model, &config, &config.passes, &cancelled, |job, recorder| {
                cancelled.store(job.pass == config.passes[index], Ordering::Relaxed);
                (job.pass.run)(job, recorder)
            })
            .unwrap();
            assert_eq!(stopped.halt, Some(Halt::Cancelled), "{:?}", record.pass);
            assert_eq!(stopped.trace.rewrites.len(), rewrites.start, "{:?}", record.pass);

            let mut before = whole.cursor.clone();
            before.seek(&whole.trace, Step(whole.trace.phases[record.phases.start].first_step.0 - 1));
            let bytes = |graph| encode(&model, graph, Encoding::Binary);
            assert!(bytes(&stopped.cursor.graph) == bytes(&before.graph), "{:?}", record.pass);
        }
    }
}

#[test]
fn a_phase_that_is_cancelled_halfway_is_undone() {
    let model = varied_model();
    let config = Config { passes: vec![pass("layout")], ..Config::default() };
    let cancelled = AtomicBool::new(false);
    let stopped = run_with(&model, &config, &config.passes, &cancelled, |job, recorder| {
        recorder.phase(job.pass.phases[0], |recorder| {
            for name in ["out", "sum"] {
                recorder.rewrite(|patch| {
                    let id = patch.graph.named(name).unwrap();
                    patch.set_device(id, "/cpu:0".into());
                    Remark::applied(job.pass.codes[0][0], id, String::new())
                })?;
                cancelled.store(true, Ordering::Relaxed);
            }
            Ok(String::new())
        })
    })
    .unwrap();
    assert_eq!((&stopped.halt, stopped.trace.rewrites.len()), (&Some(Halt::Cancelled), 0));
    let bytes = |graph| encode(&model, graph, Encoding::Binary);
    assert!(bytes(&stopped.cursor.graph) == bytes(&model.graph));
}
