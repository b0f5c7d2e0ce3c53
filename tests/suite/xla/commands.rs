//! XLA on the command line: marks in files and dumps, `info --xla`, and the backends side by side.

use expect_test::expect;
use serde_json::{Value, json};

use crate::{
    folder::Folder,
    support::{function, pbtxt, with_one_library},
};

const CHAIN: &str = "x Placeholder shape=<2x4>\na Mul x <>\nb Tanh a\nc Mul b a/1\nd Relu c\ne Lgamma d\nwall Dawsn e";

#[test]
fn marks_are_reported_without_clones_and_are_kept_when_the_export_is_opened_again() {
    let folder = Folder::with(&pbtxt(CHAIN));
    folder.run("optimize in.pbtxt -o marked.pbtxt --passes xla --report r.json");
    let report: Value = serde_json::from_str(&folder.text("r.json")).unwrap();
    assert_eq!(report["clusters"][0]["name"], "cluster_0");
    assert_eq!(report["clusters"][0]["nodes"].as_array().unwrap().len(), 6);
    assert_eq!(folder.text("marked.pbtxt").matches("\"cluster_0\"").count(), 7);

    let said = folder.run("optimize marked.pbtxt -o again.pbtxt --passes xla");
    assert!(said.contains("the graph has XLA's marks already"), "{said}");
    assert_eq!(folder.text("again.pbtxt"), folder.text("marked.pbtxt"));
}

#[test]
fn tensorflows_dumps_are_paired_by_their_numbers() {
    let folder = Folder::with(&pbtxt(CHAIN));
    folder.run("optimize in.pbtxt -o marked.pbtxt --passes xla");
    for suffix in ["", "_1"] {
        folder.write(&format!("d/before_mark_for_compilation{suffix}.pbtxt"), folder.read("in.pbtxt"));
        for stem in
            ["mark_for_compilation", "mark_for_compilation_annotated", "before_increase_dynamism_for_auto_jit_pass"]
        {
            folder.write(&format!("d/{stem}{suffix}.pbtxt"), folder.read("marked.pbtxt"));
        }
    }
    assert_eq!(folder.info("d")["series"], json!(["XLA, graph 0, Mul: 8 nodes", "XLA, graph 1, Mul: 8 nodes"]));
    assert!(folder.run("explain d b").contains("dumps/mark-clusters"));
}

#[test]
fn info_lists_every_node_that_jit_compile_would_refuse() {
    let call = |name: &str, callee: &str, input: &str| {
        format!("{name} PartitionedCall {input} f=@{callee} Tin=[DT_FLOAT] Tout=[DT_FLOAT]")
    };
    let inner = function("__inference_inner_7", "a", "bad Spence a\nunused Dawsn a", "bad:y:0");
    let outer = function("outer", "a", &call("call", "__inference_inner_7", "a"), "call:output:0");
    let graph = format!(
        "x Placeholder shape=<4>\n{}\nfolded Dawsn <>\nown Dawsn top\ny AddV2 own folded",
        call("top", "outer", "x")
    );
    let folder = Folder::with(&with_one_library(&(pbtxt(&graph) + &outer + &inner)));

    let verdict = &folder.info("in.pbtxt --xla")["xla"];
    assert_eq!(verdict["compiles"], false);
    let nested = json!({
        "node": "bad", "op": "Spence", "function": "__inference_inner_7", "code": "not-supported",
        "reason": "XLA has no kernel for Spence", "path": ["top", "outer/call"],
    });
    assert_eq!(verdict["refused"][1], nested);
    let said = folder.run("info in.pbtxt --xla");
    expect![[r#"
        jit_compile=True
          XLA would refuse 2 nodes of the fetches.
          in the main graph
            own: XLA has no kernel for Dawsn
          in __inference_inner_7, through top → call
            bad: XLA has no kernel for Spence
    "#]]
    .assert_eq(&said[said.find("jit_compile").unwrap()..]);

    // The function that is compiled is not pruned.
    assert_eq!(folder.info("in.pbtxt --xla --function inner")["xla"]["refused"].as_array().unwrap().len(), 2);
    assert_eq!(folder.info("in.pbtxt --xla --fetch folded")["xla"], json!({"compiles": true, "refused": []}));
    assert!(folder.attempt("info in.pbtxt --xla --function outre").2.contains("did you mean `outer`"));
}

#[test]
fn the_backends_stand_side_by_side() {
    let folder = Folder::with(&pbtxt(CHAIN));
    expect![[r#"
        For gpu:7.0, the graph as it is has 6 working nodes.

        backend            covered  clusters  pieces  crossing per run
        xla                5 (83%)         1       2  64 B
        tensorrt           4 (66%)         1       3  64 B
        ngraph             4 (66%)         1       3  64 B
    "#]]
    .assert_eq(&folder.run("backends in.pbtxt --passes none"));
    let listed: Value = serde_json::from_str(&folder.run("backends in.pbtxt --json")).unwrap();
    let xla = json!({
        "pass": "xla", "working_nodes": 6, "covered_nodes": 5, "clusters": 1, "pieces": 2,
        "crossing_bytes": 64, "crossing_bytes_exact": true,
    });
    assert_eq!(listed["backends"][0], xla);
}
