//! The pass `lower`. `tests/tensorflow/test_lower.py` holds it against TensorFlow's own lowering.

use expect_test::{Expect, expect};
use passlens::unstable::engine::{
    driver::{Config, parse_passes},
    ir::Model,
};

use crate::support::{checked_run, function, parse, pbtxt, wiring, with_one_library};

const ASKS: &str = "_lower_using_switch_merge=true";

fn with_functions(lines: &str) -> Model {
    let test = function("test", "a", "y Less a <>", "y:z:0")
        .replace("\"result0\" type: DT_FLOAT", "\"result0\" type: DT_BOOL");
    let negate = function("negate", "a", "y Neg a", "y:y:0");
    let constant = function("constant", "a", "y Identity <>", "y:output:0");
    let looping = format!("y StatelessWhile a cond=@test body=@negate T=[DT_FLOAT] {ASKS}");
    let nested = function("nested", "a", &looping, "y:output:0");
    let feeds = "x Placeholder shape=<>\np Placeholder dtype=DT_BOOL shape=<>\ni Placeholder dtype=DT_INT32 shape=<>";
    parse(with_one_library(&(pbtxt(&format!("{feeds}\n{lines}")) + &test + &negate + &constant + &nested)))
}

fn lowering() -> Config {
    Config { passes: parse_passes("lower").unwrap(), ..Config::default() }
}

fn check(lines: &str, expected: Expect) {
    let run = checked_run(&with_functions(lines), &lowering());
    expected.assert_eq(&(wiring(&run.cursor.graph).replace(") ", ")\n") + "\n"));
}

fn branch(predicate: &str, then: &str) -> String {
    format!(
        "if StatelessIf {predicate} x then_branch=@{then} else_branch=@constant Tcond=DT_BOOL Tin=[DT_FLOAT] Tout=[DT_FLOAT]"
    )
}

#[test]
fn an_if_becomes_switches_and_merges_and_its_constants_wait_for_their_branch() {
    check(
        &format!("{} {ASKS}\ny Exp if ^if", branch("p", "negate")),
        expect![[r#"
        x=Placeholder()
        p=Placeholder()
        i=Placeholder()
        y=Exp(if/merge_0 ^if/branch_executed)
        if/switch_condition=Switch(p p)
        if/pivot_then=Identity(if/switch_condition:1)
        if/pivot_else=Identity(if/switch_condition)
        if/switch_0=Switch(x p)
        if/merge_0=Merge(if/then/output_0 if/else/output_0)
        if/branch_executed=Merge(if/pivot_then if/pivot_else ^if/then/done ^if/else/done)
        if/then/start=NoOp(^if/pivot_then)
        if/then/input_0=Identity(if/switch_0:1 ^if/then/start)
        if/then/y=Neg(if/then/input_0)
        if/then/output_0=Identity(if/then/y)
        if/then/done=NoOp(^if/then/start)
        if/else/start=NoOp(^if/pivot_else)
        if/else/input_0=Identity(if/switch_0 ^if/else/start)
        if/else/y/0=Const(^if/else/start)
        if/else/y=Identity(if/else/y/0)
        if/else/output_0=Identity(if/else/y)
        if/else/done=NoOp(^if/else/start)
    "#]],
    );
}

#[test]
fn a_fetched_while_becomes_a_cycle_and_keeps_its_name() {
    check(
        &format!("while StatelessWhile x ^p cond=@test body=@negate T=[DT_FLOAT] {ASKS}"),
        expect![[r#"
        x=Placeholder()
        p=Placeholder()
        i=Placeholder()
        while=Identity(while/exit_0 ^while/loop_executed)
        while/start=NoOp(^p)
        while/enter_0=Enter(x ^while/start)
        while/merge_0=Merge(while/enter_0 while/next_0)
        while/loop_cond=LoopCond(while/cond/output_0)
        while/switch_0=Switch(while/merge_0 while/loop_cond)
        while/exit_0=Exit(while/switch_0)
        while/pivot_body=Identity(while/switch_0:1)
        while/next_0=NextIteration(while/body/output_0 ^while/body/done)
        while/loop_executed=NoOp(^while/exit_0)
        while/cond/start=NoOp(^while/merge_0)
        while/cond/input_0=Identity(while/merge_0 ^while/cond/start)
        while/cond/y/1=Const(^while/cond/start)
        while/cond/y=Less(while/cond/input_0 while/cond/y/1)
        while/cond/output_0=Identity(while/cond/y)
        while/body/start=NoOp(^while/pivot_body)
        while/body/input_0=Identity(while/switch_0:1 ^while/body/start)
        while/body/y=Neg(while/body/input_0)
        while/body/output_0=Identity(while/body/y)
        while/body/done=NoOp(^while/body/start)
    "#]],
    );
}

#[test]
fn a_loop_in_a_branch_is_lowered_too() {
    let run = checked_run(&with_functions(&format!("{} {ASKS}", branch("p", "nested"))), &lowering());
    let graph = &run.cursor.graph;
    assert_eq!(run.trace.passes[0].summary, "2 lowered");
    assert!(graph.ids().all(|id| graph[id].callees().is_empty()));
    assert_eq!(graph[graph.named("if/then/y/enter_0").unwrap()].text_attr("frame_name"), Some("if/then/y"));
}

#[test]
fn a_node_that_stays_says_why() {
    let reason = |lines: &str| {
        let run = checked_run(&with_functions(lines), &lowering());
        assert!(run.trace.rewrites.is_empty(), "{lines}");
        format!("{}\n", run.trace.remarks[0].message)
    };
    let reasons = [
        reason(&branch("p", "negate")),
        reason(&format!("{} {ASKS} _xla_compile_id=7x", branch("p", "negate"))),
        reason(&format!("{} {ASKS}", branch("x", "negate").replace("Tcond=DT_BOOL", "Tcond=DT_FLOAT"))),
        reason(&format!("{} {ASKS}", branch("p", "missing"))),
    ];
    expect![[r#"
        `if` stays, because TensorFlow lowers only a node that asks for it.
        `if` stays, because it is marked for a compiler, which wants it whole.
        `if` stays, because a Switch needs a scalar bool as its condition.
        `if` stays, because its function `missing` is missing, damaged or of other dtypes.
    "#]]
    .assert_eq(&reasons.concat());

    let model = with_functions(&branch("p", "negate"));
    let fix = checked_run(&model, &lowering()).trace.remarks[0].fix().unwrap();
    assert_eq!(checked_run(&model, &lowering().with_fix(fix).unwrap()).trace.passes[0].summary, "1 lowered");
}
