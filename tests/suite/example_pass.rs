//! The pass that `docs/architecture.md` walks through. It needs nothing but its descriptor to run, be configured and
//! be reported.

mod negations;

use expect_test::expect;
use itertools::Itertools;
use passlens::unstable::{engine::driver::Config, formats::report};

use crate::support::{checked_run, model, said, wiring};

fn config() -> Config {
    Config { passes: vec![&negations::PASS], ..Config::default() }
}

#[test]
fn a_pair_is_cancelled() {
    let run = checked_run(&model("x Placeholder shape=<2>\na Neg x\nb Neg a\ny Relu b"), &config());
    assert_eq!(wiring(&run.cursor.graph), "x=Placeholder() y=Relu(x)");
    expect![[r#"
        [negations-cancelled] `b` only undoes `a`, and goes.
    "#]]
    .assert_eq(&said(&run));
}

#[test]
fn a_pair_that_must_stay_says_why() {
    let lines = "x Placeholder shape=<2>\na Neg x\nfetched Neg a\nwaiting Neg a ^x\ny Relu waiting";
    let run = checked_run(&model(lines), &config());
    assert!(run.trace.rewrites.is_empty());
    expect![[r#"
        [negations-kept] `fetched` stays, because it is fetched.
        [negations-kept] `waiting` stays, because the pair has a control edge.
    "#]]
    .assert_eq(&said(&run));
}

#[test]
fn the_fix_is_reported_and_works() {
    let model = model("x Placeholder shape=<2>\na Neg x device=/cpu:0\nb Neg a\ny Relu b");
    let run = checked_run(&model, &config());
    let mut json = Vec::new();
    report::write(&model, &run, &Default::default(), &mut json).unwrap();
    let remark = &serde_json::from_slice::<serde_json::Value>(&json).unwrap()["remarks"][0];
    assert_eq!(remark["subject"], serde_json::json!({"kind": "node", "count": 1}));
    assert_eq!(remark["evidence"], serde_json::json!([{"kind": "related", "role": "undoes", "nodes": ["a"]}]));
    assert_eq!(remark["fix"], serde_json::json!({"kind": "set", "key": "negations.across_devices", "value": "true"}));

    let fixed = config().with_fix(run.trace.remarks[0].fix().unwrap()).unwrap();
    assert_eq!(wiring(&checked_run(&model, &fixed).cursor.graph), "x=Placeholder() y=Relu(x)");
}

#[test]
fn the_manual_shows_this_code() {
    let (manual, source) = (include_str!("../../docs/architecture.md"), include_str!("example_pass/negations.rs"));
    let (_, walk_through) = manual.split_once("\n## Add a pass").unwrap();
    let excerpts =
        walk_through.split("\n```rust\n").skip(1).map(|rest| rest.split_once("\n```\n").unwrap().0).collect_vec();
    assert!(excerpts.len() >= 4);
    for excerpt in excerpts {
        let is_a_test = include_str!("example_pass.rs").contains(excerpt);
        assert!(source.contains(excerpt) || is_a_test, "the manual's code is not the example's:\n{excerpt}");
    }
}
