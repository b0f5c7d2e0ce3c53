//! What must hold for any graph, on seeded random ones.

use std::sync::atomic::AtomicBool;

use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{
            Config, Run, RunError,
            run::run_with,
            strategies::{Comparison, Copies, Strategy},
        },
        infer::OpFacts,
        ir::{Input, Op, ancestors, proto::OpList, sorted_near_file_order},
        passes::layout::codes,
        trace,
        trace::{Outcome, Patch, PhaseInfo, Remark, Subject},
    },
    formats::Encoding,
};
use prost::Message;

use crate::{
    exercise,
    support::{EXAMPLE, checked_run, encode, function, model, parse, pbtxt, random_network, run, with_one_library},
};

#[test]
fn every_step_is_valid_and_every_leftover_has_a_reason() {
    for seed in 0..40 {
        let Run { trace, cursor, .. } = checked_run(&model(&random_network(seed, 14)), &Config::default());
        let graph = &cursor.graph;
        let decided = |id, kind: Option<Outcome>| {
            trace.remarks.iter().any(|remark| remark.mentions(id) && kind.is_none_or(|kind| kind == remark.outcome))
        };
        for id in graph.ids() {
            assert!(
                !graph[id].is("Transpose") || decided(id, Some(Outcome::Missed)),
                "seed {seed}: {}",
                graph[id].name
            );
            let is_candidate = graph[id].op.grappler_rule().is_some()
                && !graph[id].is("Identity")
                && !trace.phases[1].rewrites.is_empty();
            assert!(!is_candidate || decided(id, None), "seed {seed}: {}", graph[id].name);
        }
        let is_sorted = sorted_near_file_order(graph).order == graph.ids().collect_vec();
        assert!(is_sorted || trace.phases[1].rewrites.is_empty(), "seed {seed}");
    }
}

#[test]
fn the_order_of_the_file_does_not_matter() {
    let wiring = |lines: &str| {
        let run = run(&model(lines), &Config::default());
        let graph = &run.cursor.graph;
        let inputs = |id| graph[id].data_inputs().iter().map(|&input| graph.spell(input).to_string()).collect_vec();
        graph.ids().map(|id| (graph[id].name.to_string(), inputs(id))).sorted().collect_vec()
    };
    for seed in 0..30 {
        let lines = random_network(seed, 20);
        assert_eq!(wiring(&lines), wiring(&lines.lines().rev().join("\n")), "seed {seed}");
    }
}

#[test]
fn ancestors_are_found_in_any_order_of_the_file() {
    for seed in 0..30 {
        let network = random_network(seed, 20);
        let mut lines = network.lines().collect_vec();
        fastrand::Rng::with_seed(seed).shuffle(&mut lines);
        let graph = model(&lines.join("\n")).graph;
        for start in graph.ids() {
            let mut expected = vec![false; graph.id_bound()];
            let mut pending = vec![start];
            while let Some(id) = pending.pop() {
                if !std::mem::replace(&mut expected[id.index()], true) {
                    pending.extend(graph[id].inputs().iter().map(|input| input.node));
                }
            }
            assert_eq!(ancestors(&graph, [start]), expected, "seed {seed}");
        }
    }
}

#[test]
fn a_run_for_comparison_leaves_the_transposes_of_a_verified_run_and_refuses_a_cycle() {
    let config = Config::default();
    let compared = |lines: &str| Copies::with(Strategy::Grappler, &model(lines), &config, &AtomicBool::new(false));
    let mut transposes = 0;
    for seed in 0..30 {
        let lines = random_network(seed, 20);
        let model = model(&lines);
        let both = Comparison::new(&compared(&lines).unwrap(), &Copies::at(&model, &run(&model, &config)));
        assert_eq!((&both.grappler, &both.differences[..]), (&both.optimal, &[][..]), "seed {seed}");
        transposes += both.grappler.transposes;
    }
    assert!(transposes > 30, "{transposes}");
    assert!(matches!(compared("a Relu b\nb Relu a"), Err(RunError::Problems { .. })));
}

/// Up to three bytes are overwritten.
fn damaged(whole: &[u8], seed: u64) -> Vec<u8> {
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), whole.to_vec());
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..bytes.len()), bytes[random.usize(..bytes.len())]);
        bytes[at] = random.choice([other, other, b'9', 0, 0x7f, 0xff, bytes[at] ^ 1]).unwrap();
    }
    bytes
}

#[test]
fn damaged_files_cause_no_panic() {
    let source = model(&random_network(3, 16));
    let (binary, config) = (encode(&source, &source.graph, Encoding::Binary), include_bytes!("stored/version-1.toml"));
    let survivors = |whole: &[u8], rounds, least, open: fn(&[u8]) -> bool| {
        let opened = (0..rounds).filter(|&seed| open(&damaged(whole, seed))).count();
        assert!(opened > least, "only {opened} of {rounds} opened, so the passes were hardly tried");
    };
    survivors(&binary, 600, 50, exercise::graph);
    survivors(EXAMPLE.as_bytes(), 600, 50, exercise::graph);
    survivors(config, 600, 5, exercise::config);
    survivors(include_bytes!("../../assets/profiles/ngraph-0.11.toml"), 600, 5, exercise::profile);
    survivors(include_bytes!("../../assets/profiles/tensorrt-1.15.toml"), 600, 5, exercise::profile);
    survivors(include_bytes!("../../assets/lessons/8-lifting.passlens"), 300, 5, exercise::workspace);
}

#[test]
fn no_op_panics_on_wild_arguments() {
    let ops = OpList::decode(&include_bytes!("../../assets/ops/registry.pb")[..]).unwrap().op;
    let rounds: u64 = std::env::var("PASSLENS_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap());
    let ruled = ops.iter().filter(|op| Op::named(&op.name).shape_rule().is_some() && !op.name.contains("Dataset"));
    for (op, round) in ruled.cartesian_product(0..rounds) {
        let mut random = fastrand::Rng::with_seed(round ^ op.name.bytes().map(u64::from).sum::<u64>() << 20);
        let number = |random: &mut fastrand::Rng| match random.u8(..6) {
            0 => random.choice([i64::MAX, i64::MIN, i64::MAX - 1, 1 << 32, -(1 << 40)]).unwrap(),
            _ => random.i64(-2..5),
        };
        let list =
            |random: &mut fastrand::Rng, lengths| (0..random.usize(lengths)).map(|_| number(random)).collect_vec();
        let shape = |random: &mut fastrand::Rng| list(random, 0..6).iter().map(|&size| size.max(-1)).join("x");
        let count = op.input_arg.iter().map(|arg| if arg.number_attr.is_empty() { 1 } else { 2 }).sum::<usize>();
        let inputs = (0..count.max(1) - usize::from(random.u8(..20) == 0)).map(|_| match random.u8(..8) {
            0 => format!("[{}]L", list(&mut random, 1..6).iter().join(",")),
            1 => format!("[{}]L", list(&mut random, 4..5).iter().join(",")),
            2 => format!("[{}]<{}x2>", (0..8).map(|_| random.i32(-1..3)).join(","), random.u8(..6)),
            3 => random.i32(-3..4).to_string(),
            4 => format!("<{}>", shape(&mut random)),
            5 => format!("[1]<{}>", shape(&mut random)),
            _ => "c".to_owned(),
        });
        let inputs = inputs.collect_vec().join(" ");
        let attrs = op.attr.iter().filter_map(|attr| {
            let value = match attr.r#type.as_str() {
                _ if random.u8(..5) == 0 => return None,
                "int" if random.bool() => "2".to_owned(),
                "int" => number(&mut random).to_string(),
                "bool" => random.bool().to_string(),
                "type" => random.choice(["DT_INT32", "DT_INT64", "DT_FLOAT", "DT_UINT8"])?.to_owned(),
                "list(int)" => format!("[{}]", list(&mut random, 3..6).iter().join(",")),
                "list(type)" => "[DT_FLOAT,DT_INT32]".to_owned(),
                "shape" | "list(shape)" => format!("<{}>", shape(&mut random)),
                "string" => random
                    .choice(["VALID", "SAME", "EXPLICIT", "NHWC", "NCHW", "NCDHW", "a...b,b->...a", "é"])?
                    .to_owned(),
                _ => return None,
            };
            Some(format!("{}={value}", attr.name))
        });
        let lines = format!(
            "x Placeholder shape=<2x4x6x8>\nc MaxPool x\ny {} {inputs} {}\nd MaxPool y\nout NoOp ^d",
            op.name,
            attrs.format(" ")
        );
        let outcome = std::panic::catch_unwind(|| exercise::graph(pbtxt(&lines).as_bytes()));
        assert!(outcome.is_ok_and(|opened| opened), "{lines}");
    }
}

#[test]
fn functions_that_call_themselves_or_each_other_end_every_pass() {
    let functions = function("f", "a", "c Conv2D a <1x1x8x8>\ny g c:output:0", "y:result0:0")
        + &function("g", "a", "own g a\ny f own:result0:0", "y:result0:0");
    let text = with_one_library(&(pbtxt("x Placeholder shape=<1x4x6x8>\ncall f x\ny Identity call") + &functions));
    assert!(exercise::graph(text.as_bytes()));
    assert_eq!(run(&parse(text), &Config::default().prepared()).halt, None);
}

static SABOTAGE: PhaseInfo = PhaseInfo { name: "sabotage", title: "", short_title: "", purpose: "" };

/// Runs a pass whose first phase is sound, and whose second is `edit`.
fn sabotaged(edit: impl Fn(&mut Patch)) -> String {
    let model = parse(EXAMPLE);
    let remark = || Remark::applied(&codes::SORTED, Subject::Graph, String::new());
    let run =
        run_with(&model, &Config::default(), &Config::default().passes, &AtomicBool::new(false), |_, recorder| {
            recorder.phase(&SABOTAGE, |_| Ok(String::new()))?;
            let rewrite = |patch: &mut Patch| {
                edit(patch);
                remark()
            };
            recorder.phase(&SABOTAGE, |recorder| recorder.rewrite(rewrite).map(|()| String::new()))
        });
    let Run { trace, cursor, halt, .. } = run.unwrap();
    assert_eq!(trace.last_step(), trace::Step(1));
    assert!(encode(&model, &cursor.graph, Encoding::Binary) == encode(&model, &model.graph, Encoding::Binary));
    halt.unwrap().to_string()
}

#[test]
fn a_faulty_pass_is_stopped_at_the_last_good_step() {
    let id = |patch: &Patch, name| patch.graph.named(name).unwrap();
    let rewire = |to, from| sabotaged(|patch| patch.rewire(Input::new(id(patch, to), 0), id(patch, from).output(0)));
    assert!(sabotaged(|patch| patch.remove(id(patch, "relu"))).contains("`relu` is missing"));
    assert!(sabotaged(|patch| patch.remove(id(patch, "output"))).contains("`output` must be preserved"));
    assert!(rewire("conv1", "add").contains("cycle"));
    assert!(rewire("output", "relu").contains("from float32 1×128×128×4 to float32 1×64×64×16"));
    assert!(rewire("conv2", "image").contains("3 channels"));
    let crash = |patch: &mut Patch| {
        patch.remove(id(patch, "output"));
        panic!("a bug");
    };
    assert!(sabotaged(crash).contains("crashed"));
}
