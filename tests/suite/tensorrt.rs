//! The TensorRT pass: for each test and each parameter, a graph that meets it.

mod candidates;

use expect_test::expect;
use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{Config, Run},
        ir::Target,
        passes::cluster::tensorrt::codes,
        trace::{Remark, Weight},
    },
    formats::Encoding,
};

use crate::support::{checked_run, encode, model, parse, pass, pbtxt, while_loop, wiring};

/// `settings` are `key=value` words. Segments of any size count, unless they say otherwise.
fn config(settings: &str) -> Config {
    let mut config = Config { passes: vec![pass("tensorrt")], ..Config::default() };
    for (key, value) in
        ["minimum_segment_size=1"].into_iter().chain(settings.split_whitespace()).filter_map(|s| s.split_once('='))
    {
        config.set(&format!("tensorrt.{key}"), value).unwrap();
    }
    config
}

/// With the user's own copy of profile 2, as the first release had it.
fn released_profile(settings: &str) -> Config {
    let mut config = config(settings);
    let text = include_str!("stored/version-1-tensorrt-profile.toml");
    config.profile_slot("tensorrt.profile").unwrap().set_file("released.toml", text).unwrap();
    config
}

/// Feeds `x`, and fetches the last node through an `Identity`.
fn run(config: &Config, lines: &str) -> Run {
    let last = lines.lines().last().unwrap().split_whitespace().next().unwrap();
    checked_run(&model(&format!("x Placeholder shape=<2x4x4x8>\n{lines}\nout Identity {last}")), config)
}

fn segments(run: &Run) -> String {
    let graph = &run.cursor.graph;
    run.clusters().map(|cluster| cluster.members.iter().map(|&id| &graph[id].name).join(" ")).join(" | ")
}

/// The segments, then the codes of the remarks that cost something or warn.
fn outcome(settings: &str, lines: &str) -> String {
    let run = run(&config(settings), lines);
    let notable = run.trace.remarks.iter().filter(|remark| remark.code.weight != Weight::Routine);
    format!("{}; {}", segments(&run), notable.map(|remark| remark.code.id).dedup().format(" "))
}

fn said(run: &Run, wanted: impl Fn(&Remark) -> bool) -> String {
    run.trace.remarks.iter().filter(|remark| wanted(remark)).map(|remark| format!("{}\n", remark.message)).join("")
}

const DIAMOND: &str = "a Neg x\nb Abs a\nwall Cumsum b 1\nc Add b wall\nd Neg c";
const TWO_FEEDS: &str = "p Placeholder shape=<?x4>\nq Placeholder shape=<?x4>";

#[test]
fn segments_and_the_reasons_between_them() {
    let two_batches = "v Placeholder shape=<3x8>\na Neg v\nb Abs a _tftrt_op_max_batch_size=9\nc Neg b";
    let devices = "a Neg x device=/gpu:0\nb Neg a\nc Neg b device=/gpu:1";
    let looping = while_loop("l", "x", "l/a Conv2D l/switch:1 <1x1x8x8>\nl/b Relu l/a\nl/body Abs l/b");
    for (settings, lines, expected) in [
        ("", "a Neg x\nb Mul a <8>", "a b/1 b; "),
        ("", DIAMOND, "a b | c d; not-supported would-cycle"),
        ("", "a Neg x\nb Abs x ^a\nc Atan2 a b", "a | b; not-supported"),
        ("", two_batches, "a | b | c; batch-size"),
        ("profile=1.15", two_batches, "a b c; "),
        ("", devices, "a | b c; device"),
        ("profile=1.15", devices, "a b c; "),
        ("profile=1.15", &looping, "l/a l/b l/body; not-supported loop"),
        ("minimum_segment_size=3", "a Neg x\nb Identity a\nc Neg b", "; "),
        ("minimum_segment_size=3", "a Neg x\nc Mul a <8>", "a c/1 c; "),
        ("max_allowed_engines=1", "a Neg x\nw Cumsum a 1\nb Neg w\nc Neg b", "b c; not-supported too-many-engines"),
        ("exclude=b:0", "a Neg x\nb Abs a\nc Neg b", "a | c; "),
        ("op_denylist=abs", "a Neg x\nb Abs a\nc Neg b", "a | c; "),
        ("assume_supported=Cumsum", DIAMOND, "a b wall/1 wall c d; "),
        ("minimum_segment_size=-1", DIAMOND, "; "),
        ("profile=1.15", "v Placeholder shape=<2x?>\na Neg v", "; no-engine"),
        ("profile=1.15 is_dynamic_op=true", "v Placeholder shape=<2x?>\na Neg v", "a; "),
        ("profile=1.15 emit=call", "v Placeholder shape=<2x?>\na Neg v", "a; parameter-changed"),
        ("", "v Placeholder shape=<?x?>\na Neg v", "a; "),
        ("is_dynamic_op=false", "v Placeholder shape=<2x?>\na Neg v", "a; "),
    ] {
        assert_eq!(outcome(settings, lines), expected, "{settings}: {lines}");
    }
    assert_eq!(segments(&run(&Config { target: Some(Target::Cpu), ..config("") }, DIAMOND)), "");
}

#[test]
fn unknown_batches_are_equal_only_if_they_have_one_origin() {
    let shared = |rest: &str| {
        let lines = format!("{TWO_FEEDS}\n{rest}");
        let run = run(&config("assume_supported=StridedSlice"), &lines);
        format!("{}\n{}", segments(&run), said(&run, |remark| remark.code.id == "batch-size"))
    };
    let cases = [
        "a Neg p\nb Cumsum p 1\nc AddV2 b a",
        "a Neg p\nb Neg q\nc AddV2 b a",
        "a Neg p\nb Neg q\nc ConcatV2 b a 1",
        "a StridedSlice p [0,1] [0,3] [1,1] begin_mask=1 end_mask=1\nb Neg a",
        "a Reshape p [-1,2,2]\nb Neg a",
    ];
    expect![[r#"
        a c
        a | b c
        `a` and `c` stay in different clusters, because the first has the unknown batch of `p`, and the second the unknown batch of `q`.
        a b c/2 c
        a/1 a/2 a/3 a | b
        `a` and `b` stay in different clusters, because the first has the unknown batch of `p`, and the second the unknown batch of `a`.
        a/1 a b
    "#]].assert_eq(&cases.map(shared).concat());
}

#[test]
fn a_cut_gives_its_evidence() {
    let looping = while_loop("l", "x", "l/a Neg l/switch:1\nl/b Cumsum l/switch:1 1\nl/body Add l/a l/b");
    let cases = [DIAMOND, &looping, "a Neg x device=/gpu:0\nb Neg a device=/gpu:1", "a Neg x\nb Abs x ^a"];
    let cuts = cases.map(|lines| said(&run(&config(""), lines), |remark| remark.cut().is_some()));
    expect![[r#"
        `b` and `c` stay in different clusters, because the path `b` → `wall` → `c` leaves the one and enters the other, and would become a cycle.
        `l/a` and `l/body` stay in different clusters, because the first reaches `l/b`, another input of the second, round the loop of `l/next`.
        `a` and `b` stay in different clusters, because they are placed on /gpu:0 and on /gpu:1.
        `a` and `b` stay in different clusters, because TF-TRT merges only along data edges.
    "#]].assert_eq(&cuts.concat());
}

#[test]
fn parameters_are_settled_by_the_graph_and_say_so() {
    let open = "v Placeholder shape=<?x4>\na Neg v";
    let cases = [
        ("", "a Neg x"),
        ("max_batch_size=1", "a Neg x"),
        ("max_batch_size=8 is_dynamic_op=true cached_engine_batches=[1,2]", open),
        ("use_implicit_batch=false", "a Neg x"),
        ("cached_engine_batches=1 profile=1.15", "a Neg x"),
        ("use_implicit_batch=false profile=1.15 precision_mode=int8", "a Neg x"),
        ("precision_mode=INT8 use_calibration=false", "a Neg x"),
        ("", "a QuantizeAndDequantizeV2 x <> <>"),
    ];
    let is_settling = |remark: &Remark| remark.code == &codes::PARAMETER || remark.message.starts_with("Engines");
    let settled = cases.map(|(settings, lines)| said(&run(&config(settings), lines), is_settling));
    let unknown = checked_run(&model(open), &config("profile=1.15"));
    expect![[r#"
        Engines: dynamic (always, in this profile), FP32, with an implicit batch.
        Engines: dynamic (always, in this profile), FP32, with an implicit batch of up to 2.
        max_batch_size is raised from 1 to 2, because a feed has that batch.
        Engines: dynamic (always, in this profile), FP32, with an implicit batch of up to 8.
        cached_engine_batches lists 2 sizes, but maximum_cached_engines is 1.
        Engines: dynamic (always, in this profile), FP32, with an explicit batch.
        Engines: static, FP32, with an implicit batch of up to 2, the feeds' largest.
        cached_engine_batches is ignored, because the engines are static.
        Engines: dynamic, INT8 to be calibrated on sample runs, with an implicit batch of up to 2, the feeds' largest.
        The batch stays implicit, because this profile has no explicit batch.
        Engines: dynamic (always, in this profile), FP16, with an implicit batch.
        INT8 falls back to FP16, because use_calibration is off and no op gives ranges.
        Engines: dynamic (always, in this profile), INT8, with an implicit batch.
        The engines are INT8 without calibration, because the graph has QuantizeAndDequantizeV2.
        Engines: static, FP32, with an implicit batch of up to 128.
        The batch size is taken as 128, because no feed has a known batch: set tensorrt.max_batch_size, or give a feed its shape.
    "#]].assert_eq(&(settled.concat() + &said(&unknown, is_settling)));
}

#[test]
fn the_summary_suggests_dynamic_engines_for_an_open_feed() {
    let suggests = |settings, shape: &str| {
        let run = run(&config(settings), &format!("v Placeholder shape=<{shape}>\na Neg v"));
        said(&run, |remark| remark.code == &codes::SUMMARY).contains("tensorrt.is_dynamic_op=true")
    };
    assert!(suggests("profile=1.15", "2x?"));
    assert!(!suggests("profile=1.15", "?x4"));
    assert!(!suggests("profile=1.15 is_dynamic_op=true", "2x?"));
    assert!(!suggests("", "2x?"));
}

#[test]
fn a_bad_value_is_refused_with_the_valid_ones() {
    let cases = [
        "precision_mode=fp64",
        "profile_strategy=best",
        "max_batch_size=0",
        "minimum_segment_size=-2",
        "maximum_cached_engines=0",
        "cached_engine_batches=1,x",
        "op_denylist=Conv2",
        "profile=3",
    ];
    let errors = cases.map(|case| {
        let (key, value) = case.split_once('=').unwrap();
        Config::default().set(&format!("tensorrt.{key}"), value).unwrap_err().to_string() + "\n"
    });
    expect![[r#"
        tensorrt.precision_mode: `fp64` is not one of FP32, FP16, INT8
        tensorrt.profile_strategy: `best` is not one of range, optimal, range+optimal, implicitbatchmodecompatible
        tensorrt.max_batch_size: `0` is not a batch size; write 1 or more, or -1 for the feeds' largest
        tensorrt.minimum_segment_size: `-2` is not a whole number of -1 or more
        tensorrt.maximum_cached_engines: `0` is not a whole number of 1 or more
        tensorrt.cached_engine_batches: `x` is not a whole number of 1 or more
        tensorrt.op_denylist: `Conv2` is not an op; did you mean `Conv`?
        tensorrt.profile: `3` is not one of 2, 1.15, or the path of a .toml file
    "#]]
    .assert_eq(&errors.concat());
}

#[test]
fn the_summary_names_devices_feeds_fetches_kept_ops_and_skipped_functions() {
    let lines = "x Placeholder shape=<2x4>\na:b Neg x device=/gpu:1\nc Neg a:b\nd Neg c\ne Neg d";
    let source = parse(pbtxt(lines) + "library { function { signature { name: 'f' } } }");
    let run = checked_run(&source, &Config { fetch: vec!["e:0".into()], keep: vec!["a:b:0".into()], ..config("") });
    expect![[r#"
        Devices: /device:GPU:0 (the target, 7.0), /gpu:1 (in the graph).
        Feeds: `x` (float32 2×4).
        Fetches: `e`.
        Kept ops: `a:b`.
        Engines: dynamic (always, in this profile), FP32, with an implicit batch.
        c d"#]]
    .assert_eq(&(said(&run, |remark| remark.is_on_whole_graph()) + &segments(&run)));
}

#[test]
fn only_a_cast_that_float16_holds_exactly_is_split() {
    let cast = |from| format!("v Placeholder shape=<2x4> dtype={from}\nc Cast v SrcT={from} DstT=DT_FLOAT\na Neg c");
    assert_eq!(outcome("precision_mode=FP16", &cast("DT_UINT8")), "c a; unusable-input");
    assert_eq!(outcome("precision_mode=FP16", &cast("DT_INT32")), "a; failed-type-constraint");
    assert_eq!(outcome("", &cast("DT_UINT8")), "a; unusable-input");
    let falls_back = "precision_mode=INT8 use_calibration=false";
    assert_eq!(outcome(falls_back, &cast("DT_UINT8")), "a; parameter-changed unusable-input");
}

#[test]
fn an_engine_that_spans_branches_warns_and_is_never_a_call() {
    let lines = "p Placeholder dtype=DT_BOOL shape=<>\ns Switch x p\nk Neg x\nt Add s:1 k\nm Merge t s\nr Cumsum k 1\nz Atan2 m r";
    assert_eq!(outcome("", lines), "k t; not-supported may-be-dead");
    assert_eq!(outcome("emit=call", lines), "; not-supported deadness");
}

#[test]
fn an_engine_has_its_ports_its_attributes_and_a_native_segment() {
    let lines = "x Placeholder shape=<2x4>\ngate NoOp\na Mul x <4> ^gate\nb Neg a ^a/1\nside Atan2 a a/1\ndone NoOp ^b ^a\nout Identity b";
    let source = model(lines);
    let result = checked_run(&source, &config("precision_mode=fp16")).cursor;
    let exported = parse(encode(&source, &result.graph, Encoding::Binary));
    let engine = &exported.graph[exported.graph.named("TRTEngineOp_000_000").unwrap()];
    let body = exported.library.body(exported.library.get("TRTEngineOp_000_000_native_segment").unwrap()).unwrap();
    let attrs = engine.own_attrs().into_iter().map(|(key, value)| format!("{key}={value}")).join("\n");
    let spelled = [wiring(&exported.graph), wiring(&body.graph), engine.device.to_string(), attrs];
    expect![[r#"
        x=Placeholder() gate=NoOp() a/1=Const() side=Atan2(TRTEngineOp_000_000 a/1) done=NoOp(^TRTEngineOp_000_000) out=Identity(TRTEngineOp_000_000:1) TRTEngineOp_000_000=TRTEngineOp(x ^gate)
        tensorrtinputph_0=_Arg() a/1=Const() a=Mul(tensorrtinputph_0 a/1) b=Neg(a)
        /device:GPU:0
        InT=[float32]
        OutT=[float32, float32]
        _allow_build_at_runtime=true
        _use_implicit_batch=true
        calibration_data=""
        input_shapes=[2×4]
        max_batch_size=2
        max_cached_engines_count=1
        output_shapes=[2×4, 2×4]
        precision_mode="FP16"
        segment_func=TRTEngineOp_000_000_native_segment
        serialized_segment=""
        static_engine=false
        use_calibration=false
        use_explicit_precision=false
        workspace_size_bytes=9223372036854775295"#]].assert_eq(&spelled.join("\n"));
}

#[test]
fn the_profile_gives_the_workspace_and_the_batch_size_that_no_setting_does() {
    let sizes = |config: Config| {
        let graph = run(&config, "v Placeholder shape=<?x4>\na Neg v").cursor.graph.clone();
        let engine = &graph[graph.named("TRTEngineOp_000_000").unwrap()];
        ["workspace_size_bytes", "max_batch_size"].map(|key| engine.int_attr(key).unwrap())
    };
    assert_eq!(sizes(config("")), [i64::MAX - 512, -1]);
    assert_eq!(sizes(config("max_workspace_size_bytes=4096 max_batch_size=8")), [4096, 8]);
    assert_eq!(sizes(config("profile=1.15")), [2 << 30, 2]);
    assert_eq!(sizes(released_profile("")), [2 << 30, 2]);
}

#[test]
fn a_profile_can_be_copied_and_edited() {
    let copy = include_str!("../../assets/profiles/tensorrt-2.toml");
    let mut custom = config("");
    let with = |row: &str| format!("{copy}\n[[supported]]\n{row}");
    let row = "ops = ['Cumsum']\ninputs = ['tensor', 'weight']\nconditions = ['reduction']";
    custom.profile_slot("tensorrt.profile").unwrap().set_file("mine.toml", &with(row)).unwrap();
    assert_eq!(segments(&run(&custom, DIAMOND)), "a b wall/1 wall c d");
    assert_eq!(segments(&run(&custom, &DIAMOND.replace("b 1", "b 0"))), "a b | c d");

    let mistakes = [
        "ops = ['Cumsun']",
        "ops = ['Relu']",
        "ops = []\nconditions = ['redution']",
        "ops = []\nwhen = 'never'",
        "ops = []\nrequire = { a = 1.5 }",
    ];
    let last_line = copy.lines().count() + 2;
    let errors = mistakes.map(|row| {
        let error = custom.profile_slot("tensorrt.profile").unwrap().set_file("", &with(row)).unwrap_err().to_string();
        error.strip_prefix(&format!("line {}: ", last_line + row.lines().count())).unwrap().to_owned() + "\n"
    });
    expect![[r#"
        `Cumsun` is not an op; did you mean `Cumsum`?
        Relu is listed twice
        `redution` is not a condition; did you mean `reduction`?
        unknown variant `never`, expected one of `always`, `implicit-batch`, `explicit-batch`, `int8`, `implicit-precision`, `explicit-precision`
        a must be a string, an integer, true or false
    "#]]
    .assert_eq(&errors.concat());
}
