//! The nGraph pass: for each reason to cut, a graph that has it.

use expect_test::expect;
use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{Config, Run},
        trace::Weight,
    },
    formats::Encoding,
};

use crate::support::{EXAMPLE, checked_run, encode, model, parse, pass, wiring};

fn config(settings: &[(&str, &str)]) -> Config {
    let mut config = Config { passes: vec![pass("ngraph")], ..Config::default() };
    for (key, value) in settings {
        config.set(&format!("ngraph.{key}"), value).unwrap();
    }
    config
}

fn run(config: &Config, lines: &str) -> Run {
    checked_run(&model(&format!("x Placeholder shape=<2x4>\n{lines}")), config)
}

/// The clusters, then the codes of the costly remarks.
fn outcome(config: &Config, lines: &str) -> String {
    let Run { trace, cursor, .. } = run(config, lines);
    let graph = &cursor.graph;
    let clusters = graph.outlined().iter().map(|cluster| cluster.members.iter().map(|&id| &graph[id].name).join(" "));
    let costly = trace.remarks.iter().filter(|remark| remark.code.weight == Weight::Costly);
    format!("{}; {}", clusters.format(" | "), costly.map(|remark| remark.code.id).dedup().format(" "))
}

const DIAMOND: &str = "a Neg x\nb Abs a\nwall Erf b\nc Add b wall\nd Neg c";
const BRANCH: &str = "p Placeholder dtype=DT_BOOL\ns Switch x p\nk Neg <4>\nl Abs k\nt Add s:1 l\nu Neg t";

#[test]
fn clusters_and_the_reasons_between_them() {
    let plain = config(&[]);
    for (lines, expected) in [
        ("a Neg x\nb Mul a <4>", "a b/1 b; "),
        ("a Identity x\nb Mul a <4>", "; "),
        (DIAMOND, "a b | c d; not-supported would-cycle"),
        ("a Neg x\nb Abs x ^a", "a b; "),
        ("a Neg x\ns Shape a\nr Reshape a s\nb Neg r", "a s | r b; would-cycle static-input"),
        ("a Neg x\nr Reshape a [8]", "a r/1 r; "),
        ("a Neg x device=/cpu:0\nb Neg a device=/device:CPU:0\nc Neg b device=/gpu:0\nd Neg c", "a b | c d; device"),
        ("a Neg x T=DT_HALF", "; failed-type-constraint"),
        ("a TopKV2 x 1 sorted=false", "; failed-confirmation"),
        (BRANCH, "k/0 k l t u; not-prepared not-supported"),
        (&format!("{BRANCH}\nf Add s l\ng Neg f"), "k/0 k l | t u | f g; not-prepared not-supported deadness"),
    ] {
        assert_eq!(outcome(&plain, lines), expected, "{lines}");
    }
    let chain = "a Neg x\nb AddV2 a a\nc Neg b";
    assert_eq!(outcome(&config(&[("profile", "0.11")]), chain), "; not-supported");
    assert_eq!(outcome(&config(&[("exclude", "a:0")]), chain), "b c; ");
    assert_eq!(outcome(&Config { fetch: vec!["b".into()], ..plain.clone() }, chain), "a b; ");
    assert_eq!(outcome(&Config { keep: vec!["c".into()], ..plain }, chain), "a b; ");
}

#[test]
fn a_cut_gives_its_evidence() {
    let cuts = [DIAMOND, &format!("{BRANCH}\nf Add s l"), "a Neg x\ns Shape a\nr Reshape x s"].map(|lines| {
        let remarks = run(&config(&[]), lines).trace.remarks.into_iter();
        remarks
            .filter(|remark| remark.message.contains("different clusters"))
            .map(|remark| remark.message + "\n")
            .join("")
    });
    expect![[r#"
        `b` and `c` stay in different clusters, because the path `b` → `wall` → `c` leaves the one and enters the other, and would become a cycle.
        `l` and `t` stay in different clusters, because the first runs always, and the second if `p` is true.
        `l` and `f` stay in different clusters, because the first runs always, and the second if `p` is false.
        `s` and `r` stay in different clusters, because compiling `r` needs the value of its input 1, which `s` must compute first.
    "#]].assert_eq(&cuts.concat());
}

#[test]
fn a_cluster_is_exported_as_a_function_and_a_fetched_name_survives() {
    let source = model("x Placeholder shape=<2x4>\ns Split 1 x num_split=2\ny Sub s:1 s\ndone NoOp ^s");
    for (emit, op) in
        [("native", "NGraphEncapsulate"), ("call", "StatefulPartitionedCall"), ("xla", "StatefulPartitionedCall")]
    {
        let result = checked_run(&source, &config(&[("emit", emit)])).cursor;
        for encoding in [Encoding::Binary, Encoding::Text] {
            let exported = parse(encode(&source, &result.graph, encoding));
            let outside = format!(
                "x=Placeholder() done=NoOp(^ngraph_cluster_0) ngraph_cluster_0={op}(x) y=IdentityN(ngraph_cluster_0)"
            );
            assert_eq!(wiring(&exported.graph), outside);
            let body = exported.library.body(exported.library.get("ngraph_cluster_0").unwrap()).unwrap();
            assert_eq!(
                wiring(&body.graph),
                "ngraph_input_0=_Arg() s/0=Const() s=Split(s/0 ngraph_input_0) y=Sub(s:1 s)"
            );
            assert_eq!(
                exported.graph[exported.graph.named("ngraph_cluster_0").unwrap()].flag("_XlaMustCompile"),
                emit == "xla"
            );
        }
    }
}

#[test]
fn only_a_variable_that_nothing_writes_is_just_looking() {
    let lines = "r VariableV2 shape=<4> shared_name=\nw VariableV2 shape=<4> shared_name=\nset Assign w r";
    let variables = |config: &Config| {
        let graph = &run(config, lines).cursor.graph;
        let variables = graph.ids().map(|id| &graph[id]).filter(|node| node.op.name().contains("Variable"));
        variables
            .map(|node| {
                format!(
                    "{} {} {} {:?}",
                    node.name,
                    node.op,
                    node.flag("just_looking"),
                    node.text_attr("shared_name").unwrap_or("")
                )
            })
            .join(", ")
    };
    assert_eq!(variables(&config(&[])), r#"w NGraphVariable false "", r/peek/_0 NGraphVariable true "r""#);
    assert_eq!(
        variables(&Config { keep: vec!["r".into()], ..config(&[]) }),
        r#"r NGraphVariable true "r", w NGraphVariable false """#
    );
    assert_eq!(variables(&config(&[("emit", "call")])), r#"r VariableV2 false "", w VariableV2 false """#);
}

#[test]
fn a_profile_can_be_copied_and_edited() {
    let copy = include_str!("../../assets/profiles/ngraph-0.22.toml");
    let mut custom = config(&[]);
    custom
        .profile_slot("ngraph.profile")
        .unwrap()
        .set_file("mine.toml", &format!("{copy}\n[[supported]]\nops = ['Erf']"))
        .unwrap();
    assert_eq!(outcome(&custom, DIAMOND), "a b wall c d; ");

    let head = "backend = 'X'\nminimum_cluster_size = 1\n[dtypes]\n";
    let mistakes = [
        "real = ['flaot32']",
        "real = []\n[[supported]]\nops = ['A']\ntypes = { T = 'rael' }",
        "[[supported]]\nops = ['A', 'A']",
        "[[supported]]\nopps = []",
    ];
    let errors = mistakes.map(|tail| {
        custom.profile_slot("ngraph.profile").unwrap().set_file("", &format!("{head}{tail}")).unwrap_err().to_string()
            + "\n"
    });
    expect![[r#"
        line 4: `flaot32` is not a dtype; did you mean `float32`?
        line 7: `rael` is not a list under [dtypes]; did you mean `real`?
        line 5: A is listed twice
        line 5: unknown field `opps`, expected one of `ops`, `types`, `static_inputs`, `require`, `forbid`
    "#]]
    .assert_eq(&errors.concat());
}

#[test]
fn the_bridges_switches_work() {
    let chain = "a Neg x\nb Erf a\nc Neg b\nd Abs c";
    assert_eq!(outcome(&config(&[]), chain), "c d; not-supported");
    assert_eq!(outcome(&config(&[("disable", "1")]), chain), "; ");
    assert_eq!(outcome(&config(&[("disable_deassign_clusters", "1")]), chain), "a | c d; not-supported");
    assert_eq!(outcome(&config(&[("disabled_ops", "Abs"), ("assume_supported", "Erf")]), chain), "a b c; ");
}

#[test]
fn transposes_inside_clusters_still_count() {
    let both = Config { passes: vec![pass("layout"), pass("ngraph")], ..Config::default() };
    let Run { trace, cursor, .. } = checked_run(&parse(EXAMPLE), &both);
    assert!(cursor.graph.ids().all(|id| !cursor.graph[id].is("Transpose")));
    assert_eq!(trace.phases.last().unwrap().tally.transposes, 4);
}
