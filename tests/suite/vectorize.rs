//! Map vectorization. That its results compute the same is for `tests/pipelines`, which has TensorFlow.

use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{Config, Run},
        infer::OpFacts,
        ir::{Graph, Model, Op, Place},
        trace::{NodePart, Step, describe},
    },
    formats::Encoding,
};

use crate::support::{checked_run, encode, function, parse, pass, pbtxt, pipeline, run, wiring, with_one_library};

const MANUAL: &str = include_str!("../../docs/vectorize.md");

fn config() -> Config {
    Config { passes: vec![pass("vectorize")], ..Config::default() }
}

fn vectorize(text: &str) -> (Model, Run) {
    let model = parse(with_one_library(text));
    let run = checked_run(&model, &config());
    (model, run)
}

fn forced() -> Config {
    let mut config = config();
    config.set("vectorize.force", "true").unwrap();
    config
}

/// [`pipeline`], with a dataset between the Map and the Batch. `step` is its op and its inputs.
fn with_step(lines: &str, step: &str) -> String {
    let step = pbtxt(&format!("step {step} output_types=[DT_FLOAT] output_shapes=<4>"));
    pipeline("4", lines, "4").replace("input: \"map\"", "input: \"step\"") + step.lines().nth(1).unwrap()
}

/// The ops from the source to the result.
fn datasets(graph: &Graph) -> String {
    let last = graph.present("dataset").unwrap();
    let upwards = std::iter::successors(Some(last), |&id| Some(graph[id].input(0)?.node)).skip(1);
    let ops = upwards.map_while(|id| graph[id].op.name().split_once("Dataset")).map(|(op, _)| op).collect_vec();
    ops.iter().rev().join(" ")
}

#[test]
fn a_map_moves_down_or_gets_a_batch_of_its_own() {
    let checked = "c CheckNumerics x message=bad\ny Neg c";
    let cases = [
        ("y Neg x", "SkipDataset map size", "Range Skip Batch Map", ""),
        ("y Neg x", "CacheDataset map size", "Range Batch Map Unbatch Cache Batch", ""),
        (checked, "TakeDataset map size", "Range Take Batch Map", ""),
        (checked, "SkipDataset map size", "Range Batch Map Unbatch Skip Batch", ""),
        ("y Identity x", "CacheDataset map size", "Range Map Cache Batch", "no-gain"),
        ("y Neg x", "UniqueDataset map", "Range Map Unique Batch", "op-between"),
    ];
    for (lines, step, wanted, reasons) in cases {
        let (_, run) = vectorize(&with_step(lines, step));
        assert_eq!((datasets(&run.cursor.graph).as_str(), misses(&run).as_str()), (wanted, reasons), "{step}");
    }
}

#[test]
fn an_unseeded_draw_is_lifted_and_a_seeded_one_stays_in_a_map_of_its_own() {
    let noisy =
        |seed: u8| parse(pipeline("4", &format!("r RandomUniform [4] T=DT_INT32 seed={seed}\ny AddV2 x r"), "4"));
    let unseeded = lifted(&checked_run(&noisy(0), &config()).cursor.graph);
    assert!(unseeded.starts_with("RandomUniform AddV2") && unseeded.contains("ConcatV2"), "{unseeded}");
    assert_eq!(misses(&checked_run(&noisy(1), &config())), "no-gain");

    let model = noisy(1);
    let run = checked_run(&model, &forced());
    assert_eq!(run.trace.passes[0].summary, "seeded ops per element");
    let graph = &run.cursor.graph;
    assert_eq!((datasets(graph).as_str(), lifted(graph).as_str()), ("Range Map Batch Map", "AddV2 Identity"));
    let library = parse(encode(&model, graph, Encoding::Binary)).library;
    let has_state = |name: &str| library.get(name).unwrap().signature.is_stateful;
    assert!(has_state("f_draws") && !has_state("f_vectorized"));
}

#[test]
fn large_elements_are_left_alone_unless_forced() {
    let model = parse(pipeline("300x300", "y Neg x", "300x300"));
    assert_eq!(misses(&checked_run(&model, &config())), "no-gain");
    assert_eq!(lifted(&checked_run(&model, &forced()).cursor.graph), "Neg Identity");
}

/// The ops of the new function, without constants and ports. A wrapped one has its wrapper's name in front.
fn lifted(graph: &Graph) -> String {
    let ids = graph.ids_in(graph.bodies_of(passlens::unstable::engine::ir::BodyKind::Vectorized).next());
    let ids = ids.filter(|&id| !["Const", "_Arg", "_Retval", "MapDefun"].contains(&graph[id].op.name()));
    let spell = |id| match graph.place(id) {
        Place::Wrapped(wrapper) => format!("{}:{}", graph[wrapper].name, graph[id].op),
        _ => graph[id].op.to_string(),
    };
    ids.map(spell).join(" ")
}

fn misses(run: &Run) -> String {
    run.trace.remarks.iter().filter(|remark| remark.is_missed()).map(|remark| remark.code.id).join(" ")
}

#[test]
fn the_batch_moves_above_the_map_and_the_result_reads_back() {
    let (model, run) = vectorize(&pipeline("4", "m Mean x 0\ny Sub x m", "4"));
    let graph = &run.cursor.graph;
    assert!(
        wiring(graph).ends_with(
            "_Retval(MapDataset) BatchDataset=BatchDataset(source size) MapDataset=MapDataset(BatchDataset)"
        )
    );
    assert_eq!(lifted(graph), "Mean Sub Identity Reshape");
    assert_eq!(run.trace.phases.iter().map(|phase| phase.rewrites.len()).collect_vec(), [0, 1, 4, 1]);

    for encoding in [Encoding::Binary, Encoding::Text] {
        let library = parse(encode(&model, graph, encoding)).library;
        let body = library.body(library.get("f_vectorized").unwrap()).unwrap();
        assert!(wiring(&body.graph).contains("m=Mean(x m/axis) y=Sub(x y/aligned) Identity=Identity(y)"));
        assert_eq!(library.function_count(), 2);
    }
}

#[test]
fn a_node_s_history_says_that_it_now_runs_once_per_batch() {
    let (_, run) = vectorize(&pipeline("4", "y Neg x", "4"));
    let graph = &run.cursor.graph;
    let edits = run.trace.edits(0..run.trace.rewrites.len());
    let places = edits.iter().filter_map(|edit| describe(edit, graph));
    let places = places.filter(|(part, _)| matches!(part, NodePart::Place)).map(|(_, swap)| swap).collect_vec();
    assert!(places[0].before.as_ref().unwrap().starts_with("per element"));
    assert_eq!(places[0].after.as_deref(), Some("once per batch"));
}

#[test]
fn only_what_must_stay_is_wrapped() {
    let cases = [
        (
            "u Unique x\ny Cast u:idx:0 SrcT=DT_INT32 DstT=DT_FLOAT",
            "4",
            "MapDefun_1:Unique Cast Identity",
            "no-lift-rule",
        ),
        (
            "u Unique x\ns Sum u 0\ny Neg s",
            "",
            "MapDefun_1:Unique MapDefun_1:Sum Neg Identity",
            "no-lift-rule varying-shape",
        ),
        (
            "u Unique x\nn Neg u:idx:0 T=DT_INT32\ny GatherV2 u n 0 Tparams=DT_FLOAT Tindices=DT_INT32 Taxis=DT_INT32",
            "4",
            "MapDefun_1:Unique MapDefun_1:Neg MapDefun_1:GatherV2 Identity",
            "no-lift-rule enclosed varying-shape",
        ),
        (
            "u Unique x\nn Neg u\ny EnsureShape n shape=<4>",
            "4",
            "MapDefun_1:Unique Neg EnsureShape Identity",
            "no-lift-rule",
        ),
        ("u Unique x\ny Neg x", "4", "Neg Identity", ""),
        ("y Unique x", "2x2", "MapDefun_1:Unique MapDefun_1:Identity", "no-lift-rule varying-shape"),
        ("u Unique x\nn NoOp ^u\ny Neg x ^n", "4", "MapDefun_1:Unique Neg Identity", "no-lift-rule"),
        (
            "s Switch x p\np Const dtype=DT_BOOL\ny Merge s s",
            "4",
            "MapDefun_1:PartitionedCall Identity",
            "no-lift-rule",
        ),
    ];
    for (lines, result, ops, reasons) in cases {
        let (_, run) = vectorize(&pipeline("4", lines, result));
        assert_eq!((lifted(&run.cursor.graph).as_str(), misses(&run).as_str()), (ops, reasons), "{lines}");
    }
}

#[test]
fn calls_are_inlined_and_recursion_ends() {
    let call = |to: &str| format!("y PartitionedCall x f=@{to} Tin=[DT_FLOAT] Tout=[DT_FLOAT]");
    let nested =
        pipeline("4", &call("g"), "4") + &function("g", "x", "y h x", "y") + &function("h", "x", "y Exp x", "y");
    assert_eq!(lifted(&vectorize(&nested).1.cursor.graph), "Exp Identity");
    let endless = pipeline("4", &call("f"), "4");
    assert_eq!(lifted(&vectorize(&endless).1.cursor.graph), "MapDefun_1:PartitionedCall Identity");
}

#[test]
fn calls_that_double_at_each_level_stop_being_inlined() {
    let level = |depth: usize| function(&format!("g{depth}"), "x", &format!("a g{0} x\ny g{0} a", depth + 1), "y");
    let text = pipeline("4", "y g0 x", "4") + &(0..60).map(level).join("") + &function("g60", "x", "y Neg x", "y");
    let run = run(&parse(with_one_library(&text)), &config());
    assert!(run.halt.is_none() && run.cursor.graph.id_bound() < 200_000);
}

#[test]
fn each_refusal_leaves_the_graph_alone_and_names_its_cause() {
    let plain = pipeline("4", "y Neg x", "4");
    let deep =
        pipeline("4", "y g x", "4") + &function("g", "x", "y h x", "y") + &function("h", "x", "y Print x U=[]", "y");
    let cases = [
        (pipeline("?", "y Neg x", "4"), "unknown-shape", "from `source` has a size that is not known (?)"),
        (pipeline("4", "y Neg x", "?x2"), "unknown-shape", "its result has a size that is not known (?×2)"),
        (
            plain.replacen("shape { dim { size: 4 }  }", "shape { unknown_rank: true }", 1),
            "unknown-shape",
            "an unknown rank",
        ),
        (deep, "stateful-function", "`h/y`, called from `g` in `f`, is a stateful Print"),
        (pipeline("4", "y Custom x", "4"), "unknown-op", "`f/y` is a Custom"),
        (pipeline("4", "y Neg gone", "4"), "damaged-pipeline", "a tensor that it does not have"),
        (
            plain.replace("signature { name: \"f\"", "signature { name: \"other\""),
            "damaged-pipeline",
            "not in the library",
        ),
        (
            plain.replace("input: \"map\" input: \"size\"", "input: \"map\""),
            "damaged-pipeline",
            "`batch` lacks an input",
        ),
        (
            plain.clone() + pbtxt("also Identity map T=DT_VARIANT").lines().nth(1).unwrap(),
            "other-consumer",
            "`also` also reads `map`",
        ),
    ];
    for (text, code, cause) in cases {
        let (_, run) = vectorize(&text);
        assert_eq!((misses(&run).as_str(), run.trace.rewrites.len()), (code, 0), "{cause}");
        assert!(run.trace.remarks[0].message.contains(cause), "{}", run.trace.remarks[0].message);
    }
}

#[test]
fn a_chain_that_swaps_in_part_says_so() {
    let first = "first MapDataset source f=@g Targuments=[] output_types=[DT_FLOAT] output_shapes=<4>";
    let text = pipeline("?", "y Neg x", "4").replacen("input: \"source\"", "input: \"first\"", 1);
    let text = text + &function("g", "x", "y EnsureShape x shape=<4>", "y");
    let (_, run) = vectorize(&(text + pbtxt(first).lines().nth(1).unwrap()));
    assert_eq!(run.trace.passes[0].summary, "1 swapped, 1 refused");
}

#[test]
fn a_fetched_batch_keeps_its_name_and_a_fetched_map_refuses() {
    let model = parse(pipeline("4", "y Neg x", "4"));
    let fetching = |name: &str| checked_run(&model, &Config { fetch: vec![name.to_owned()], ..config() });
    assert!(wiring(&fetching("batch").cursor.graph).ends_with("batch=MapDataset(BatchDataset)"));
    assert_eq!(misses(&fetching("map")), "other-consumer");
}

#[test]
fn a_graph_without_datasets_gets_no_phases() {
    let (_, run) = vectorize(&pbtxt("x Placeholder\ny Neg x"));
    assert_eq!((run.trace.phases.len(), run.trace.find_step("vectorize").unwrap().step), (0, Step::ORIGINAL));
}

#[test]
fn every_step_of_a_random_function_writes_whole_functions() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut lines, mut tensors) = (String::new(), vec!["x".to_owned()]);
        for index in 0..12 {
            let [a, b] = [(); 2].map(|()| random.choice(&tensors).unwrap().clone());
            let n = if index == 11 { "y".to_owned() } else { format!("n{index}") };
            lines += &match random.u8(..7) {
                0 => format!("{n}u Unique {a}\n{n} Cast {n}u:idx:0 SrcT=DT_INT32 DstT=DT_FLOAT\n"),
                1 => format!("{n}u Unique {a}\n{n}m Mul {n}u {b}\n{n}s Sum {n}m 0\n{n} AddV2 {n}s {b}\n"),
                2 => format!("{n} Neg <4> ^{b}\n"),
                3 => format!("{n} AddN {a} {b}\n"),
                4 => format!("{n}s Shape {a}\n{n} Reshape {b} {n}s\n"),
                5 => format!("{n}u Unique {a}\n{n}s Size {n}u\n{n} Roll {b} {n}s 0 Tshift=DT_INT32 Taxis=DT_INT32\n"),
                _ => format!("{n} Cumsum {a} 0 ^{b}\n"),
            };
            tensors.push(n);
        }
        let model = parse(pipeline("4", &lines, "4"));
        let run = checked_run(&model, &forced());
        let mut cursor = run.cursor.clone();
        for step in 2..=run.trace.last_step().0 {
            cursor.seek(&run.trace, Step(step));
            let library = parse(encode(&model, &cursor.graph, Encoding::Binary)).library;
            assert!(library.function_count() > 1);
            for body in library.functions().iter().map(|function| library.body(function).unwrap()) {
                let problems = passlens::unstable::engine::ir::problems(&body.graph, &library);
                assert!(problems.is_empty() && !body.results.contains(&None), "seed {seed}, step {step}: {problems:?}");
            }
        }
    }
}

#[test]
fn the_manual_has_every_op_with_a_rule() {
    let rules = MANUAL.split("\n## ").find(|section| section.starts_with("Rules")).unwrap();
    let cells = rules.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let listed = cells.flat_map(str::split_whitespace).sorted().collect_vec();
    let ruled = Op::all().filter(|op| op.lift_rule().is_some()).map(|op| op.name().to_owned()).sorted().collect_vec();
    assert_eq!(listed, ruled);
}
