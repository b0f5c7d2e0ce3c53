//! The pass `simplify`, the rounds of `inference`, and cutting pieces out.

use std::{fs, sync::atomic::AtomicBool};

use expect_test::{Expect, expect};
use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{Config, parse_feed},
        ir::Model,
        trace::Weight,
    },
    formats,
    formats::{config_file, piece},
};

use crate::{
    folder::Folder,
    prepare::{call, lines, passes, with_functions},
    saved_models,
    support::{EXAMPLE, checked_run, function, model, parse, pbtxt, wiring},
};

const IMAGE: &str = "x Placeholder shape=<?x6x6x2>\n";

fn fetching(names: &str, fetches: &str) -> Config {
    Config { fetch: fetches.split(' ').map(str::to_owned).collect(), ..passes(names) }
}

/// Expects the graph, and then what was missed.
fn check_with(model: &Model, config: &Config, expected: Expect) {
    let run = checked_run(model, config);
    let misses = run.trace.remarks.iter().filter(|remark| remark.is_missed() && remark.code.id != "identity-kept");
    let misses =
        misses.map(|remark| format!("{} {}", if remark.weight == Weight::Routine { "-" } else { "!" }, remark.message));
    expected.assert_eq(&lines(&run.cursor.graph).chain(misses).join("\n"));
}

fn check(graph: &str, fetches: &str, expected: Expect) {
    check_with(&model(&(IMAGE.to_owned() + graph)), &fetching("simplify", fetches), expected);
}

#[test]
fn a_batch_norm_and_its_neighbours_become_weights_and_a_bias() {
    let graph = "conv Conv2D x <1x1x2x2>
                 biased AddV2 conv <1x1x1x2>
                 norm FusedBatchNormV3 biased <2> <2> <2> <2> U=DT_FLOAT is_training=false
                 y Mul <> norm";
    check(
        graph,
        "y",
        expect![[r#"
        x = Placeholder()
        conv/1 = [0.17675902, 0.17675902, 0.17675902, 0.17675902]
        conv = Conv2D(x conv/1)
        biased = BiasAdd(conv conv/bias)
        y = Identity(biased)
        conv/bias = [0.25, 0.25]"#]],
    );
}

#[test]
fn a_tensor_that_something_else_needs_keeps_its_value() {
    let graph = "conv Conv2D x <1x1x2x2>\ny Mul conv <2>\nother Relu conv";
    check(
        graph,
        "y other",
        expect![[r#"
        x = Placeholder()
        conv/1 = [0.5, 0.5, 0.5, 0.5]
        conv = Conv2D(x conv/1)
        y/1 = [0.5, 0.5]
        y = Mul(conv y/1)
        other = Relu(conv)
        ! `y` stays as it is, because `other` reads `conv` too."#]],
    );
    check(
        "conv Conv2D x <1x1x2x2>\ny Mul conv <2>",
        "y conv",
        expect![[r#"
        x = Placeholder()
        conv/1 = [0.5, 0.5, 0.5, 0.5]
        conv = Conv2D(x conv/1)
        y/1 = [0.5, 0.5]
        y = Mul(conv y/1)
        ! `y` stays as it is, because `conv` is fetched."#]],
    );
}

#[test]
fn each_near_miss_of_a_layer_has_its_reason() {
    let graph = "w Placeholder shape=<1x1x2x2>
                 a Conv2D x w\nopen Mul a <2>
                 b Conv2D x <1x1x2x3>\nrelu Relu b\nlate Mul relu <3>
                 c Conv2D x <1x1x2x4>\nrows Mul c <6x1>
                 d Conv2D x <1x1x2x5>\nnorm FusedBatchNorm d <5> <5> <5> <5>\ntraining Neg norm";
    let run = checked_run(&model(&(IMAGE.to_owned() + graph)), &passes("simplify"));
    let misses = run.trace.remarks.iter().filter(|remark| remark.is_missed()).map(|remark| &remark.message);
    expect![[r#"
        `open` stays as it is, because the weights of `a` are not constant.
        `late` stays as it is, because the Relu `relu` stands between it and `b`.
        `rows` stays as it is, because its constant of 6×1 is not one value for each channel.
        `norm` stays as it is, because it normalizes by the statistics of each batch."#]]
    .assert_eq(&misses.format("\n").to_string());
}

#[test]
fn a_pad_becomes_the_plainest_padding_that_equals_it() {
    for (paddings, stride, wanted) in
        [("1,1,1,1", 1, "SAME"), ("0,1,0,1", 2, "SAME"), ("1,1,1,1", 2, "EXPLICIT"), ("2,0,0,0", 1, "EXPLICIT")]
    {
        let graph = format!(
            "{IMAGE}pad Pad x [0,0,{paddings},0,0]<4x2>\ny Conv2D pad <3x3x2x2> padding=VALID strides=[1,{stride},{stride},1]"
        );
        let mut config = passes("simplify");
        let graph_after = |config: &Config| checked_run(&model(&graph), config).cursor.graph.clone();
        let result = graph_after(&config);
        assert_eq!(result[result.present("y").unwrap()].text_attr("padding"), Some(wanted), "{paddings}");
        config.set("simplify.explicit_padding", "false").unwrap();
        assert_eq!(graph_after(&config).present("pad").is_some(), wanted == "EXPLICIT");
    }
}

#[test]
fn blocks_become_a_dilation_where_a_kernel_has_one() {
    let around = |op: &str| {
        format!(
            "to SpaceToBatchND x [2,2] [2,2,2,2]<2x2>\nconv {op} to <3x3x2x2> padding=VALID
             back BatchToSpaceND conv [2,2] [0,0,0,0]<2x2>\ny Relu back"
        )
    };
    check(
        &around("Conv2D"),
        "y",
        expect![[r#"
        x = Placeholder()
        conv/1 = [0.5, 0.5, 0.5, 0.5, …]
        conv = Conv2D(x conv/1)
        y = Relu(conv)"#]],
    );
    let run = checked_run(&model(&(IMAGE.to_owned() + &around("DepthwiseConv2dNative"))), &passes("simplify"));
    let refusal = run.trace.remarks.iter().find(|remark| remark.code.id == "no-dilated-kernel").unwrap();
    let cited = refusal.evidence.iter().flat_map(|evidence| evidence.nodes());
    assert_eq!(cited.map(|id| &run.cursor.graph[id].name).join(" "), "conv to");
}

#[test]
fn idle_ops_chains_and_twins_go() {
    let graph = "a Transpose x [0,3,1,2]\nb Transpose a [0,3,1,2]\nc Cast b SrcT=DT_FLOAT DstT=DT_FLOAT
                 d Reshape c [-1]\ne Reshape d [-1,72]\nfirst Relu e\nsecond Relu e\ny Sub first second
                 draw RandomUniform [2] T=DT_INT32\nagain RandomUniform [2] T=DT_INT32\nz Sub draw again";
    check(
        graph,
        "y z",
        expect![[r#"
        x = Placeholder()
        b/1 = [0, 2, 3, 1]
        b = Transpose(x b/1)
        e/1 = [-1, 72]
        e = Reshape(b e/1)
        first = Relu(e)
        y = Sub(first first)
        draw/0 = [2]
        draw = RandomUniform(draw/0)
        again = RandomUniform(draw/0)
        z = Sub(draw again)"#]],
    );
}

const CONDITIONAL: &str = "flag Placeholder dtype=DT_BOOL shape=<>\nswitch Switch x flag
                           yes Neg switch:1\nno Tanh switch\nmerge Merge no yes\ny Relu merge";

#[test]
fn a_bound_flag_leaves_one_branch() {
    let model = model(&(IMAGE.to_owned() + CONDITIONAL));
    let mut config = fetching("inference", "y");
    check_with(
        &model,
        &config,
        expect![[r#"
        x = Placeholder()
        flag = Placeholder()
        switch = Switch(x flag)
        yes = Neg(switch:1)
        no = Tanh(switch)
        merge = Merge(no yes)
        y = Relu(merge)
        ! All branches of `switch` stay, because the input `flag` chooses among them."#]],
    );
    config.bind.insert("flag".into(), "False".into());
    check_with(
        &model,
        &config,
        expect![[r#"
        x = Placeholder()
        no = Tanh(x)
        y = Relu(no)"#]],
    );
    config.keep.push("yes".into());
    check_with(
        &model,
        &config,
        expect![[r#"
        x = Placeholder()
        flag = false
        switch = Switch(x flag)
        yes = Neg(switch:1)
        no = Tanh(switch)
        merge = Merge(no yes)
        y = Relu(merge)
        ! Both branches of `switch` stay, because `yes` is kept."#]],
    );
    assert_eq!(config_file::parse(&config_file::to_toml(&config)).unwrap(), config);
}

#[test]
fn inference_repeats_until_nothing_changes_and_says_each_thing_once() {
    let graph = "x Placeholder shape=<2>\nflag Placeholder dtype=DT_BOOL shape=<>
                 y StatelessIf flag x then_branch=@endless else_branch=@endless Tcond=DT_BOOL Tin=[DT_FLOAT] Tout=[DT_FLOAT]";
    let endless =
        function("endless", "a", &format!("n Neg a\n{}", call("again", "endless", "n:y:0")), "again:output:0");
    let mut config = fetching("inference", "y");
    config.bind.insert("flag".into(), "1".into());
    let model = parse(with_functions(graph, &[endless]));
    check_with(
        &model,
        &config,
        expect![[r#"
        x = Placeholder()
        y = Identity(y/again)
        y/n = Neg(x)
        y/again = StatefulPartitionedCall(y/n) @endless
        - `y` stays, because a run decides whether its functions run, or how often.
        ! `y/again` stays, because its function `endless` calls itself."#]],
    );
    let names = checked_run(&model, &config).passes.iter().map(|pass| pass.name).join(" ");
    expect!["edit inline freeze fold prune simplify inline"].assert_eq(&names);
}

#[test]
fn a_fed_inner_tensor_becomes_an_input_only_with_prune() {
    let graph =
        model(&format!("{IMAGE}middle Relu x\nhalves Split 3 middle num_split=2\nsize Shape middle\ny Neg halves:1"));
    for (names, feed, expected) in [
        (
            "fold",
            "middle=?x6x6x2",
            expect![[r#"
            x = Placeholder()
            middle = Relu(x)
            halves/0 = 3
            halves = Split(halves/0 middle)
            size = Shape(middle)
            y = Neg(halves:1)"#]],
        ),
        (
            "fold,prune",
            "middle=3x4x4x2",
            expect![[r#"
            middle = Placeholder()
            halves/0 = 3
            halves = Split(halves/0 middle/ensure_shape)
            size = Const(^middle/ensure_shape/done)
            y = Neg(halves:1)
            middle/ensure_shape = EnsureShape(middle)
            middle/ensure_shape/true = true
            middle/ensure_shape/done = Assert(middle/ensure_shape/true middle/ensure_shape)"#]],
        ),
        (
            "prune",
            "halves:1=1x6x6x1",
            expect![[r#"
            x = Placeholder()
            middle = Relu(x)
            size = Shape(middle)
            y = Neg(halves/input_1)
            halves/input_1 = Placeholder()"#]],
        ),
    ] {
        let config = Config { feed: [parse_feed(feed).unwrap()].into(), ..fetching(names, "y size") };
        let run = checked_run(&graph, &config);
        expected.assert_eq(&lines(&run.cursor.graph).join("\n"));
    }
}

#[test]
fn a_piece_has_what_lies_between_its_marks_also_in_a_function() {
    let body = "a Neg in\nb Mul a:y:0 <2>\nside Exp in\nc AddV2 b:z:0 side:y:0\nd Relu c:z:0";
    let body = body.replace("<2>", "w:output:0") + "\nw Identity in";
    let model = parse(with_functions(
        &format!("x Placeholder shape=<?x2>\n{}", call("y", "f", "x")),
        &[function("f", "in", &body, "d:activations:0")],
    ));
    let config = passes("none");
    let graph = &checked_run(&model, &config).cursor.graph;
    let marks = ["f/a", "f/c"].map(|name| graph.resolve(name).unwrap().node);
    let piece = piece::cut_out(&model, &config, graph, &marks, &AtomicBool::new(false)).unwrap();
    expect!["x=Placeholder() y/a=Neg(x) y/w=Placeholder() y/b=Mul(y/a y/w) y/side=Placeholder() y/c=AddV2(y/b y/side)"]
        .assert_eq(&wiring(&piece.graph));
}

#[test]
fn a_piece_takes_its_weights_as_inputs_if_the_checkpoint_is_missing() {
    let folder = Folder::with(EXAMPLE);
    saved_models::save(&folder.path("model"));
    let piece_and_warnings = || {
        let model = formats::read_model(&folder.path("model")).unwrap();
        let config = passes("none");
        let graph = &checked_run(&model, &config).cursor.graph;
        let marks = [graph.resolve("net/sum").unwrap().node];
        let piece = piece::cut_out(&model, &config, graph, &marks, &AtomicBool::new(false)).unwrap();
        (piece.graph.ids().map(|id| piece.graph[id].op.name()).sorted().join(" "), piece.warnings.join("; "))
    };
    let (ops, warnings) = piece_and_warnings();
    assert_eq!((ops.matches("Placeholder").count(), ops.contains("Const"), &*warnings), (1, true, ""), "{ops}");

    fs::remove_file(folder.path("model/variables/variables.index")).unwrap();
    let (ops, warnings) = piece_and_warnings();
    assert_eq!(ops, "BiasAdd Placeholder Placeholder");
    assert!(warnings.contains("takes its weights as inputs") && warnings.contains("variables.index"), "{warnings}");
}

#[test]
fn a_cut_that_no_fetch_needs_is_warned_of() {
    let graph = model(&(IMAGE.to_owned() + "early Relu x\nlate Neg early\ny Tanh late"));
    for (feed, fetch, is_warned) in [("late=1x6x6x2", "early", true), ("early=1x6x6x2", "late", false)] {
        let config = Config { feed: [parse_feed(feed).unwrap()].into(), ..fetching("prune", fetch) };
        let remarks = checked_run(&graph, &config).trace.remarks;
        assert_eq!(remarks.iter().any(|remark| remark.code.id == "input-unused"), is_warned, "{feed}");
    }
}

#[test]
fn the_command_line_says_what_inference_has_gained_and_guards_the_weights() {
    let folder = Folder::with(EXAMPLE);
    folder.write("flag.pbtxt", pbtxt(&(IMAGE.to_owned() + CONDITIONAL)));
    let printed = folder.run("optimize flag.pbtxt -o a.pb --passes inference --bind flag=true");
    let refusals = [
        "optimize flag.pbtxt -o out.pb --bind flag=maybe",
        "optimize flag.pbtxt -o out.pb --bind flog=true",
        "optimize flag.pbtxt -o out.pb --bind switch=1",
        "optimize in.pbtxt -o in.pbtxt --strip-weights",
        "optimize in.pbtxt -o model/ --strip-weights",
    ];
    expect![[r#"
        edit: 1 node
          apply         1 rewrite ~1
        inline: 0 calls
          calls         no call
        freeze: 0 variables
          variables     no variable
        fold: none removed
          control       none needless
          identities    none to bypass
          shapes        none known
          constants     none to fold
        prune: none removed
          nodes         all are needed
          functions     none unused
        simplify: −4 nodes
          branches      1 rewrite +2 −4 ~2
          neutral       2 rewrites −2 ~2
          chains        none
          duplicates    none equal
          padding       none
          weights       nothing
        with functions and weights (`passlens verify` compares the values and the times):
          before        7 nodes in 287 B
          after         3 nodes in 123 B
        wrote a.pb: 3 nodes, 0 transposes
        1: error: flag.pbtxt: cannot edit `flag`: `maybe` is not one of true, false
        1: error: flag.pbtxt: cannot bind `flog`: no node is named `flog`; did you mean `flag`?
        1: error: flag.pbtxt: cannot edit `switch`: only a node with one output can be bound
        1: error: in.pbtxt: this would overwrite a part of the input; name another file
        2: error: model/: only a graph can be written without its weights, as a SavedModel also has variables and assets; end the name in .pb or .pbtxt
    "#]].assert_eq(&(printed + &refusals.map(|arguments| folder.refusal(arguments)).concat()));
}

#[test]
fn stripping_says_how_many_constants_are_still_real() {
    let many = (0..70).map(|index| index % 2).join(",");
    let graph = format!("{IMAGE}shifted AddV2 x <2>\nflat Reshape shifted [-1]\ny Gather flat [{many}]");
    let folder = Folder::with(&pbtxt(&graph));
    let (status, _, warnings) = folder.attempt("optimize in.pbtxt -o out.pb --passes none --strip-weights");
    assert_eq!(status, Some(0));
    assert!(warnings.contains("1 constant replaced, and 2 kept"), "{warnings}");
}
