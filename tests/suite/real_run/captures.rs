//! Captures, with dumps that stand in for TensorFlow's.

use expect_test::expect;
use serde_json::json;

use super::files::{binary, debug_info};
use crate::{folder::Folder, support::pbtxt};

const CHAIN: &str = "x _Arg index=0\nnet/a Neg x\nnet/b Exp net/a\nnet/c Sin net/b\nnet/d Cos net/c\n\
                     net/own/wall Dawsn net/d\nout _Retval net/own/wall index=0";

/// A capture of one function, of which TensorFlow has clustered these nodes, and of one eager op.
pub fn write_capture(folder: &Folder, clustered: &[&str]) {
    let placed = |lines: &str| pbtxt(&(lines.replace('\n', " device=/device:CPU:0\n") + " device=/device:CPU:0"));
    let mark = |line: &str| {
        let is_marked = clustered.contains(&line.split(' ').next().unwrap());
        if is_marked { format!("{line} _XlaCluster=cluster_8") } else { line.to_owned() }
    };
    let marked: Vec<_> = CHAIN.lines().map(mark).collect();
    let unpruned = format!("{CHAIN}\nunused Neg x");
    let eager = "x _Arg index=0\nNeg Neg x\nout _Retval Neg index=0";
    for (name, lines) in [
        ("before_MetaOptimizer_iteration_0_140000000", unpruned.as_str()),
        ("after_MetaOptimizer_iteration_0_model_pruner_140000000", CHAIN),
        ("after_MetaOptimizer_iteration_0_layout_140000000", CHAIN),
        ("before_mark_for_compilation", eager),
        ("mark_for_compilation", eager),
        ("before_mark_for_compilation_1", CHAIN),
        ("mark_for_compilation_1", &marked.join("\n")),
    ] {
        folder.write(&format!("run/process-1/{name}.pb"), binary(&placed(lines)));
    }
    folder.write("run/capture.json", r#"{"passlens_capture": 1, "limit": 9, "is_capped": false, "xla_flags": ""}"#);
    let frames: &[&str] = &["train.py:20:<module>"];
    folder.write("run/process-1/0.debug", debug_info(&[("net/a", frames), ("net/own/wall", frames)]));
    let notes = [
        json!({"kind": "function", "name": "__inference_step_12", "file": "0.debug"}),
        json!({"kind": "layer", "name": "own", "file": "train.py", "line": 7, "function": "build"}),
    ];
    folder.write("run/process-1/notes.jsonl", notes.map(|note| format!("{note}\n")).concat());
}

const ALL_FOUR: [&str; 4] = ["net/a", "net/b", "net/c", "net/d"];

#[test]
fn a_real_step_that_agrees_gets_our_reasons_and_the_layer_s_line() {
    let folder = Folder::with("");
    write_capture(&folder, &ALL_FOUR);
    let info = folder.info("run");
    let passes = json!([{"name": "model_pruner"}, {"name": "layout", "agrees": true}, {"name": "xla", "agrees": true}]);
    assert_eq!(
        (&info["graphs"], &info["trivial_graphs"]),
        (&json!([{"name": "step", "nodes": 8, "passes": passes}]), &json!(1))
    );
    expect![[r#"
        net/own/wall (Dawsn)
          output 0: float32 unknown rank
          from train.py:7, in the layer own
            train.py:7 in build
            train.py:20 in <module>

        xla/candidates: missed [not-supported]
          `net/own/wall` is no candidate, because XLA has no kernel for Dawsn.
    "#]]
    .assert_eq(&folder.run("explain run net/own/wall"));
}

#[test]
fn a_real_step_that_differs_shows_both_and_where_they_part() {
    let folder = Folder::with("");
    write_capture(&folder, &ALL_FOUR[1..]);
    assert_eq!(folder.info("run")["graphs"][0]["passes"][2], json!({"name": "xla", "agrees": false}));
    let told = folder.run("explain run net/a");
    assert!(
        told.contains("xla/mark: applied [cluster-marked]") && told.contains("They differ at 1 node: `net/a`."),
        "{told}"
    );
    assert!(told.contains("_XlaCluster: \"cluster_0\" → (not set)"), "{told}");
}

#[test]
fn a_what_if_is_not_held_against_tensorflow() {
    let folder = Folder::with("");
    write_capture(&folder, &ALL_FOUR);
    let told = folder.run("explain run net/own/wall --set xla.assume_supported=Dawsn");
    assert!(told.contains("xla/candidates: applied") && !told.contains("disagrees"), "{told}");
}

#[test]
fn a_damaged_capture_opens_as_far_as_it_goes() {
    let folder = Folder::with("");
    write_capture(&folder, &ALL_FOUR);
    for name in ["mark_for_compilation_1.pb", "notes.jsonl"] {
        let path = format!("run/process-1/{name}");
        let whole = folder.read(&path);
        folder.write(&path, &whole[..whole.len() - 9]);
    }
    let (code, told, warned) = folder.attempt("explain run net/a");
    assert!(code == Some(0) && told.contains("from train.py:20"), "{told}");
    assert!(warned.contains("notes.jsonl is damaged or cut short"), "{warned}");
    assert!(told.contains("mark_for_compilation_1.pb is left out: it is cut short"), "{told}");
    let described = folder.run("info run");
    assert!(described.contains("xla could not be compared") && described.contains("_1.pb is left out"), "{described}");

    folder.write("run/capture.json", "{");
    assert!(folder.refusal("info run").starts_with("1: error: run/capture.json: it is damaged"));
}

#[cfg(unix)]
#[test]
fn a_program_s_output_and_status_are_its_own_and_its_dumps_stay_within_the_limit() {
    let folder = Folder::with("");
    let script = "mkdir -p $TF_DUMP_GRAPH_PREFIX; for n in 1 2 3; do head -c 400000 /dev/zero > $TF_DUMP_GRAPH_PREFIX/$n.pb; done\n\
                  echo $1 $TF_XLA_FLAGS; exit 7";
    folder.write("s.sh", script);
    let (code, out, error) = folder.attempt("TF_XLA_FLAGS=--mine capture -o run --limit 1 -- sh s.sh --force");
    assert_eq!((code, out.as_str()), (Some(7), "--force --mine --tf_xla_clustering_debug\n"));
    assert!(error.contains("reached its limit of 1 MiB"), "{error}");
    assert_eq!(std::fs::read_dir(folder.path("run/process-0")).unwrap().count(), 2);

    folder.write("mine/notes.txt", "precious");
    folder.write("run/notes.txt", "precious");
    let refusals = ["-o run -- true", "-o mine --force -- true", "-o new in.pbtxt"];
    expect![[r#"
        1: error: run: it holds a capture already; name another folder, or add --force to replace it
        1: error: mine: it is not empty, and not a capture; name a new folder
        1: error: in.pbtxt: it is empty
    "#]]
    .assert_eq(&refusals.map(|arguments| folder.refusal(&format!("capture {arguments}"))).concat());
    let (code, _, error) = folder.attempt("capture -o new -- no-such-program");
    assert!(code == Some(1) && error.contains("cannot run no-such-program") && !folder.path("new").exists(), "{error}");
    folder.run("capture -o run --force -- true");
    assert!(!folder.path("run/process-0").exists() && folder.text("run/notes.txt") == "precious");
}
