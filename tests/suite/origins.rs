//! Which nodes of the file each new node comes from.

use expect_test::{Expect, expect};
use itertools::Itertools;
use passlens::unstable::engine::{
    driver::{Config, parse_passes},
    ir::Model,
};

use crate::support::{checked_run, function, model, parse, pbtxt};

fn check(model: &Model, passes: &str, expected: Expect) {
    let run = checked_run(model, &Config { passes: parse_passes(passes).unwrap(), ..Config::default() });
    let graph = &run.cursor.graph;
    let mut lines = String::new();
    for id in graph.ids() {
        let origin = run.trace.origin(id);
        if let Some(rewrite) = origin.rewrite {
            let inputs = origin.inputs.iter().map(|&input| &graph[input].name).join(" ");
            lines += &format!("{} ← {inputs} [{}]\n", graph[id].name, run.trace.reason_for(rewrite).code.id);
        }
    }
    expected.assert_eq(&lines);
}

#[test]
fn a_transpose_comes_from_the_node_that_it_wraps() {
    check(
        &model("x Placeholder shape=<1x4x6x8>\nconv Conv2D x <1x1x8x8>\ny Softmax conv"),
        "layout",
        expect![[r#"
        conv-0-PermConstNHWCToNCHW-LayoutOptimizer ← conv [wrapped]
        conv-0-TransposeNHWCToNCHW-LayoutOptimizer ← conv [wrapped]
        conv-0-0-PermConstNCHWToNHWC-LayoutOptimizer ← conv [wrapped]
        conv-0-0-TransposeNCHWToNHWC-LayoutOptimizer ← conv [wrapped]
    "#]],
    );
}

#[test]
fn origins_lead_through_several_passes_to_a_node_in_a_function() {
    let callee = function("f", "a", "conv Conv2D a <1x1x8x8>", "conv:output:0");
    let model = parse(pbtxt("x Placeholder shape=<1x4x6x8>\ncall f x\ny Softmax call") + &callee);
    check(
        &model,
        "inline,layout",
        expect![[r#"
        call/conv/1 ← conv/1 [inlined]
        call/conv-0-PermConstNHWCToNCHW-LayoutOptimizer ← conv [wrapped]
        call/conv-0-TransposeNHWCToNCHW-LayoutOptimizer ← conv [wrapped]
        call/conv ← conv [inlined]
        call-0-0-PermConstNCHWToNHWC-LayoutOptimizer ← call [pushed]
        call-0-0-TransposeNCHWToNHWC-LayoutOptimizer ← call [pushed]
    "#]],
    );
}

#[test]
fn a_cluster_comes_from_its_members() {
    let lines = "x Placeholder shape=<4>\na Neg x\nb Exp a\nc Relu b\ny Lgamma c";
    check(
        &model(lines),
        "ngraph",
        expect![[r#"
        ngraph_cluster_0 ← a b c [encapsulated]
    "#]],
    );
}
