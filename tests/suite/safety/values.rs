//! Nothing that TensorFlow does not enforce, or may compute otherwise, becomes a value.

use std::sync::atomic::AtomicBool;

use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{Config, Run, parse_feed, run::run_with},
        ir::{AttrBuf, COLOCATION, Graph, Input},
        passes::layout,
        trace::{Change, PhaseInfo, Remark, history},
    },
    formats::Encoding,
};

use crate::{
    prepare::{call, passes, restoring, with_checkpoint, with_functions},
    support::{checked_run, encode, function, model, parse, pass, pbtxt, run, wiring},
};

fn fetching(names: &str, fetch: &str) -> Config {
    Config { fetch: fetch.split(' ').map(str::to_owned).collect(), ..passes(names) }
}

fn op_of<'a>(graph: &'a Graph, name: &str) -> &'a str {
    graph[graph.present(name).unwrap()].op.name()
}

/// `c`, with these `values` as the text format has them.
fn constant(dtype: &str, field: &str, values: &[&str]) -> String {
    let shape = format!("tensor_shape {{ dim {{ size: {} }} }}", values.len());
    let value = format!("tensor {{ dtype: {dtype} {shape} {field}: [{}] }}", values.join(","));
    format!(
        r#"node {{ name: "c" op: "Const" attr {{ key: "dtype" value {{ type: {dtype} }} }} attr {{ key: "value" value {{ {value} }} }} }}"#
    )
}

#[test]
fn only_what_every_kernel_computes_alike_is_folded() {
    let floats = |values: &[&str]| constant("DT_FLOAT", "float_val", values);
    let longs = |values: &[&str]| constant("DT_UINT64", "uint64_val", values);
    let is_folded = |constant: String, lines: &str| {
        let model = parse(pbtxt(lines) + &constant);
        op_of(&checked_run(&model, &passes("fold")).cursor.graph, "y") == "Const"
    };
    let cases = [
        ("y Sub c c T=DT_UINT64", longs(&["9223372036854775807"]), longs(&["9223372036854775813"])),
        ("y Cast c SrcT=DT_UINT64 DstT=DT_INT32", longs(&["7"]), longs(&["9223372036854775813"])),
        ("y Mul c c", floats(&["1e-10"]), floats(&["1e-20"])),
        ("y Cast c SrcT=DT_FLOAT DstT=DT_BOOL", floats(&["1e-30"]), floats(&["1e-40"])),
        ("y Relu c", floats(&["0"]), floats(&["-0.0"])),
        ("y Sum c 0", floats(&["1e8", "1", "1e8"]), floats(&["1e8", "1", "-1e8"])),
        ("y Sum c 0", floats(&["3e37", "3e37", "-3e37"]), floats(&["3e38", "3e38", "-3e38"])),
        ("y Prod c 0", floats(&["1e-3", "1e-3", "1e30"]), floats(&["1e-30", "1e-30", "1e30"])),
        (
            "y Mean c 0 T=DT_UINT8",
            constant("DT_UINT8", "int_val", &["100", "100"]),
            constant("DT_UINT8", "int_val", &["200", "200"]),
        ),
    ];
    for (lines, certain, uncertain) in cases {
        assert_eq!((is_folded(certain, lines), is_folded(uncertain, lines)), (true, false), "{lines}");
    }
}

#[test]
fn a_shape_that_is_only_claimed_is_not_folded() {
    let branch = [function("f", "a", "n Opaque a", "a")];
    let cases = [
        pbtxt("x Placeholder shape=<?x2>\na Abs x _output_shapes=<8x2>\ny Shape a"),
        pbtxt("a VariableV2 shape=<8x2>\ny Shape a"),
        pbtxt("v VarHandleOp shape=<8x2>\na ReadVariableOp v\ny Shape a"),
        with_functions(
            "x Placeholder shape=<?x2>\na If 1 x Tcond=DT_INT32 Tin=[DT_FLOAT] Tout=[DT_FLOAT] then_branch=@f else_branch=@f output_shapes=<8x2>\ny Shape a",
            &branch,
        ),
    ];
    for text in cases {
        let run = checked_run(&parse(text), &passes("fold"));
        let graph = &run.cursor.graph;
        assert_eq!(op_of(graph, "y"), "Shape");
        assert_eq!(run.cursor.shapes[graph.find("a").unwrap()].shape.to_string(), "8×2", "the picture still has it");
    }
}

fn fed(names: &str, feed: &str) -> Config {
    Config { feed: [parse_feed(feed).unwrap()].into(), ..passes(names) }
}

fn demanded(run: &Run) -> String {
    let node = &run.cursor.graph[run.cursor.graph.present("x").unwrap()];
    format!("{} {}", node.op, node.attr("shape").unwrap().shape().unwrap())
}

#[test]
fn a_pass_writes_what_it_assumes_of_a_feed_into_the_placeholder() {
    let network = model("x Placeholder\na MaxPool x\nb Relu a\nc Relu b\nd Relu c\ny Neg d");
    let mut aggressive = fed("layout", "x=1x4x6x8");
    aggressive.set("layout.aggressive", "true").unwrap();
    for (config, expected) in [
        (fed("prune", "x=1x4x6x8"), "unknown rank"),
        (fed("layout", "x=1x4x6x8"), "?×?×?×?"),
        (aggressive, "1×4×6×8"),
        (fed("fold", "x=?x4x6x8"), "?×4×6×8"),
        (fed("tensorrt", "x=1x4x6x8"), "1×4×6×8"),
    ] {
        assert_eq!(demanded(&checked_run(&network, &config)), format!("Placeholder {expected}"));
    }
}

#[test]
fn whatever_was_folded_from_a_fed_size_runs_only_after_a_check_of_it() {
    let network = model("x Placeholder shape=<?x2>\ns Shape x\ny Reshape x s\nn Size x");
    for names in ["fold", "fold,fold"] {
        assert_eq!(
            wiring(&checked_run(&network, &fed(names, "x=1x2")).cursor.graph),
            "x=Placeholder() s=Const() y=Reshape(x/ensure_shape s) n=Const(^x/ensure_shape/done) \
             x/ensure_shape=EnsureShape(x) x/ensure_shape/true=Const() \
             x/ensure_shape/done=Assert(x/ensure_shape/true x/ensure_shape)"
        );
    }
    assert!(checked_run(&network, &fed("fold", "x=?x2")).cursor.graph.present("x/ensure_shape").is_none());
}

#[test]
fn a_default_stays_only_if_it_has_the_fed_shape() {
    let network = model("x PlaceholderWithDefault <3x2> shape=<?x2>\ny Abs x _output_shapes=<3x2>");
    assert_eq!(demanded(&checked_run(&network, &fed("fold", "x=3x2"))), "PlaceholderWithDefault 3×2");
    let run = checked_run(&network, &fed("fold", "x=1x2"));
    assert_eq!(demanded(&run), "Placeholder 1×2");
    assert!(run.cursor.graph.ids().all(|id| run.cursor.graph[id].own_attr("_output_shapes").is_none()));
}

#[test]
fn variables_are_told_apart_by_their_shared_name() {
    let written_by = |alias: &str| {
        let lines = format!(
            "bias VarHandleOp shape=<2>\nalias VarHandleOp shape=<2> {alias}\nadd AssignAddVariableOp alias <2>\ny ReadVariableOp bias ^add"
        );
        op_of(&checked_run(&with_checkpoint(&pbtxt(&lines)), &passes("freeze")).cursor.graph, "y").to_owned()
    };
    assert_eq!(written_by("shared_name=bias"), "ReadVariableOp");
    assert_eq!(written_by("shared_name=bias container=localhost"), "ReadVariableOp");
    assert_eq!(written_by("shared_name=bias container=other"), "Identity");
    assert_eq!(written_by("shared_name=other"), "Identity");

    let writer = function(
        "f",
        "a",
        "alias VarHandleOp shape=<2> shared_name=bias\nadd AssignAddVariableOp alias:resource:0 a",
        "a",
    );
    let text = with_functions(
        &format!("bias VarHandleOp shape=<2>\n{}\ny ReadVariableOp bias ^c", call("c", "f", "<2>")),
        &[writer],
    );
    assert_eq!(op_of(&checked_run(&with_checkpoint(&text), &passes("freeze")).cursor.graph, "y"), "ReadVariableOp");
}

#[test]
fn another_node_of_a_variable_gets_its_value_and_keeps_its_saver() {
    let lines = "bias VarHandleOp shape=<2>\nalias VarHandleOp shape=<2> shared_name=bias\ny ReadVariableOp alias\nrestore NoOp ^bias/assign";
    let graph = pbtxt(lines) + &restoring("bias", "bias", "", "DT_FLOAT");
    let model = with_checkpoint(&format!(r#"graph_def {{ {graph} }} saver_def {{ restore_op_name: "restore" }}"#));
    let frozen = checked_run(&model, &fetching("freeze,prune", "y"));
    assert_eq!(wiring(&frozen.cursor.graph), "alias=Const() y=Identity(alias)");
    assert!(checked_run(&model, &fetching("prune", "y")).cursor.graph.present("restore").is_some());
}

#[test]
fn a_variable_that_stays_for_its_saver_is_told_that_it_was_frozen() {
    let graph = pbtxt("bias VarHandleOp shape=<2>\ny ReadVariableOp bias") + &restoring("bias", "bias", "", "DT_FLOAT");
    let model = with_checkpoint(&graph);
    let run = checked_run(&model, &fetching("freeze", "y"));
    let events = history(&run.trace, model.graph.present("bias").unwrap());
    assert!(events.iter().any(|event| event.remark.message.contains("now read `bias/frozen` in place of `bias`")));
}

#[test]
fn a_removed_node_leaves_the_others_colocation_in_the_trace_and_takes_no_other_with_it() {
    let text = pbtxt("x Placeholder\ngone Neg x\ny Abs x")
        .replace(r#"op: "Abs""#, r#"op: "Abs" attr { key: "_class" value { list { s: "loc:@gone" s: "loc:@x" } } }"#);
    let model = parse(text);
    let run = checked_run(&model, &fetching("prune", "y"));
    let written = parse(encode(&model, &run.cursor.graph, Encoding::Binary)).graph;
    let entries = written[written.present("y").unwrap()].own_attr(COLOCATION).unwrap().texts().collect_vec();
    assert_eq!(entries, ["loc:@x"]);
    let events = history(&run.trace, model.graph.present("y").unwrap());
    assert_eq!(events.iter().map(|event| event.change()).collect_vec(), [Some(Change::Changed)]);
}

#[test]
fn a_conflict_in_the_input_excuses_only_the_nodes_that_it_reaches() {
    static BREAK: PhaseInfo = PhaseInfo { name: "break", title: "", short_title: "", purpose: "" };
    let model =
        model("x Placeholder shape=<1x4x6x8>\nodd AddV2 x <3>\nbelow BiasAdd odd <8>\nfine BiasAdd x <8>\nz Neg fine");
    let halt_after_breaking = |name: &str| {
        let run = run_with(&model, &Config::default(), &[pass("layout")], &AtomicBool::new(false), |_, recorder| {
            recorder.phase_giving(&BREAK, "", |recorder| {
                recorder.rewrite(|patch| {
                    let id = patch.graph.present(name).unwrap();
                    patch.rewire(Input::new(id, 0), patch.graph.find("x").unwrap());
                    patch.set_attr(id, "data_format", Some(AttrBuf::text("NCHW")));
                    Remark::applied(&layout::codes::WRAPPED, id, String::new())
                })
            })
        });
        run.unwrap().halt.map(|halt| halt.to_string())
    };
    assert_eq!(halt_after_breaking("below"), None);
    assert!(halt_after_breaking("fine").unwrap().contains("broke the graph: in `fine`"));
}

#[test]
fn calls_that_would_swell_past_the_limit_are_counted_and_not_made() {
    let level = |number: usize| match number {
        30 => function("f30", "a", "n Neg a", "n:y:0"),
        _ => {
            let next = format!("f{}", number + 1);
            function(
                &format!("f{number}"),
                "a",
                &format!("{}\n{}", call("p", &next, "a"), call("q", &next, "p:output:0")),
                "q:output:0",
            )
        }
    };
    let lines = format!("x Placeholder shape=<2>\n{}\n{}", call("big", "f0", "x"), call("small", "f29", "x"));
    let run = run(&parse(with_functions(&lines, &(0..=30).map(level).collect_vec())), &passes("inline"));
    let graph = &run.cursor.graph;
    assert_eq!(
        (op_of(graph, "big"), op_of(graph, "small"), graph.node_count()),
        ("StatefulPartitionedCall", "Identity", 7)
    );
    assert!(run.trace.remarks.iter().any(|remark| remark.message.contains("past the limit of 2,000,000")));
}
