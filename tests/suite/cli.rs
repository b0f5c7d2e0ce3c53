//! The binary, as scripts call it.

use std::{fs, process::Command};

use expect_test::expect;
use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{EXAMPLE, pbtxt};

/// A folder with `in.pbtxt`, and an `out.pb` that must not be lost.
struct Folder(TempDir);

impl Folder {
    fn with(graph: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("in.pbtxt", graph);
        folder.write("out.pb", "precious");
        folder
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn attempt(&self, arguments: &str) -> (Option<i32>, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_passlens"));
        command.args(arguments.split(' ')).current_dir(&self.0).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        let done = command.output().unwrap();
        (done.status.code(), String::from_utf8(done.stdout).unwrap(), String::from_utf8(done.stderr).unwrap())
    }

    fn run(&self, arguments: &str) -> String {
        let (code, out, error) = self.attempt(arguments);
        assert_eq!(code, Some(0), "{error}");
        out
    }

    fn info(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("info --json {arguments}"))).unwrap()
    }

    fn refusal(&self, arguments: &str) -> String {
        let listing = || fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name()).sorted().collect_vec();
        let before = listing();
        let (code, _, error) = self.attempt(arguments);
        assert_eq!((self.read("out.pb"), listing()), (b"precious".to_vec(), before), "{arguments}");
        format!("{}: {}\n", code.unwrap(), error.lines().next().unwrap())
    }
}

#[test]
fn info_describes_a_model() {
    let folder = Folder::with(EXAMPLE);
    expect![[r#"
        in.pbtxt: GraphDef, 12 nodes, 0 functions

        Feeds
          image  float32 1×64×64×3 NHWC

        Fetches
          output  float32 1×128×128×4 NHWC

        Ops
               4  Const
               3  Conv2D
               1  AddV2
               1  Identity
               1  Placeholder
               1  Relu
               1  ResizeNearestNeighbor
    "#]]
    .assert_eq(&folder.run("info in.pbtxt"));
    let info = folder.info("in.pbtxt --shapes --feed image=?x32x32x3");
    assert_eq!((&info["nodes"], &info["functions"], &info["problems"]), (&json!(12), &json!(0), &json!([])));
    assert_eq!(info["tensors"]["relu:0"], json!({"dtype": "float32", "shape": [-1, 32, 32, 16]}));
}

#[test]
fn optimize_sums_up_and_reports() {
    let folder = Folder::with(EXAMPLE);
    expect![[r#"
        layout: NHWC → NCHW
          direction     NCHW
                        The graph goes from NHWC to NCHW, because NHWC pays only on tensor cores, and no convolution can use them (float32 needs compute capability 8.0).
          wrap          3 rewrites +12 ~6
          push          2 rewrites +12 ~4
          cancel-pairs  4 rewrites −16 ~3
          cancel-pad    no match
          tidy          1 rewrite
        missed (`passlens explain` and --report say more):
               2  Transpose at a feed or fetch
               2  Transpose at an op with no rule
        wrote out.pb: 20 nodes, 4 transposes of 1.5 MiB per run
    "#]].assert_eq(&folder.run("optimize in.pbtxt -o out.pb --report r.json"));
    assert_eq!(folder.info("out.pb")["ops"]["Transpose"], 4);
    let report: Value = serde_json::from_slice(&folder.read("r.json")).unwrap();
    assert_eq!((&report["version"], &report["clusters"]), (&json!(1), &json!([])));
    expect![[r#"
        {"added":0,"changed":3,"name":"cancel-pairs","removed":16,"result":{"nodes":20,"transposed_bytes":1622016,"transposed_bytes_exact":true,"transposes":4},"rewrites":4}
        {
          "code": "wrapped",
          "hint": null,
          "kind": "applied",
          "message": "`conv1` now works in NCHW, the layout chosen for the target, while converters keep the rest of the graph in NHWC.",
          "nodes": [
            "conv1"
          ],
          "pass": "layout",
          "phase": "wrap",
          "rewrite": 1,
          "warning": false
        }"#]].assert_eq(&format!("{}\n{:#}", report["passes"][0]["phases"][3], report["remarks"][1]));
}

#[test]
fn optimize_stops_after_any_step_and_writes_any_format() {
    let folder = Folder::with(EXAMPLE);
    for (step, output, transposes) in [
        ("0", "a.pb", None),
        ("1", "b.PBTXT", Some(2)),
        ("Layout/wrap", "c.pb.gz", Some(6)),
        ("layout", "d.pbtxt.gz", Some(4)),
    ] {
        folder.run(&format!("optimize in.pbtxt -o {output} --stop-after {step}"));
        assert_eq!(folder.info(output)["ops"]["Transpose"].as_u64(), transposes);
    }
    assert!(
        folder.read("b.PBTXT").starts_with(b"node {\n  name: \"image\"\n")
            && folder.read("c.pb.gz").starts_with(b"\x1f\x8b")
    );
}

#[test]
fn flags_override_a_config() {
    let folder = Folder::with(EXAMPLE);
    folder.write("c.toml", "\u{feff}target = 'cpu'\nfetch = ['relu']");
    assert!(folder.run("optimize in.pbtxt -o out.pb --config c.toml").contains("already NHWC"));
    assert!(folder.run("explain in.pbtxt relu --config c.toml --target GPU:6").contains("because it is fetched"));
}

#[test]
fn explain_gives_every_decision() {
    let folder = Folder::with(EXAMPLE);
    let nodes = ["conv1:0", "upsample", "relu-0-TransposeNHWCToNCHW-LayoutOptimizer", "head/filter"];
    expect![[r#"
        conv1 (Conv2D)
          output 0: float32 1×16×64×64 NCHW

        layout/wrap: applied [wrapped]
          `conv1` now works in NCHW, the layout chosen for the target, while converters keep the rest of the graph in NHWC.
          Rewrite 1 changes this node.
            data_format: "NHWC" → "NCHW"
            input 0: image → conv1-0-TransposeNHWCToNCHW-LayoutOptimizer

        layout/cancel-pairs: applied [pair-cancelled]
          `relu` now reads `conv1` directly: the two transposes between them, [0, 2, 3, 1] then [0, 3, 1, 2], undo each other, and copied 512 KiB per run.
        ----
        upsample (ResizeNearestNeighbor)
          output 0: float32 1×128×128×16 NHWC

        layout/push: applied [pushed]
          `add` now works in NCHW: any layout suits AddV2, so the transpose above it can move below it.
          Rewrite 5 changes this node.
            input 0: add → add-0-0-TransposeNCHWToNHWC-LayoutOptimizer

        layout/tidy: missed [stays-at-wall]
          A transpose stays between `add`, now in NCHW, and `upsample`, which keeps NHWC because Grappler has no layout rule for ResizeNearestNeighbor.

        layout/tidy: missed [stays-at-wall]
          A transpose stays between `head`, now in NCHW, and `upsample`, which keeps NHWC because Grappler has no layout rule for ResizeNearestNeighbor.
        ----
        relu-0-TransposeNHWCToNCHW-LayoutOptimizer (Transpose)
          output 0: float32 1×16×64×64 NCHW

        layout/push: applied [pushed]
          `relu` now works in NCHW: any layout suits Relu, so the transpose above it can move below it.
          Rewrite 4 adds this node.

        layout/cancel-pairs: applied [pair-cancelled]
          `relu` now reads `conv1` directly: the two transposes between them, [0, 2, 3, 1] then [0, 3, 1, 2], undo each other, and copied 512 KiB per run.
          Rewrite 6 removes this node.
        ----
        head/filter (Const)
          output 0: float32 1×1×16×4

        Const is no candidate for the layout pass, and no transpose is put on this node's edges.
    "#]].assert_eq(&nodes.map(|node| folder.run(&format!("explain in.pbtxt {node}"))).join("----\n"));
}

#[test]
fn a_warning_says_where_tensorflow_would_fail() {
    let folder = Folder::with(&pbtxt("c MaxPool <1x2x2x4>\nm Greater c <>\ny SelectV2 m c <>\nout Identity y"));
    let (code, _, error) = folder.attempt("optimize in.pbtxt -o out.pb");
    assert!(
        code == Some(0) && error.starts_with("warning: `y` is converted correctly here, but TensorFlow would"),
        "{error}"
    );
}

#[test]
fn a_graph_with_problems_is_described_and_not_optimized() {
    let mut said = String::new();
    for lines in ["a Neg nowhere", "a Neg <>\nb Neg a:7", "a NoOp\na NoOp", "a Neg c\nb Neg a\nc Neg b"] {
        let folder = Folder::with(&pbtxt(lines));
        let refusal = folder.refusal("optimize in.pbtxt -o out.pb");
        assert!(refusal.contains(folder.info("in.pbtxt")["problems"][0].as_str().unwrap()));
        said += &refusal;
    }
    expect![[r#"
        1: error: in.pbtxt: `nowhere` is missing from the graph, and `a` reads it
        1: error: in.pbtxt: `b` reads `a:7`, but that Neg has 1 output
        1: error: in.pbtxt: two nodes are named `a`
        1: error: in.pbtxt: the graph has a cycle: `a` → `b` → `c` → `a`
    "#]]
    .assert_eq(&said);
}

#[test]
fn a_failure_leaves_everything_as_it_was() {
    let folder = Folder::with(EXAMPLE);
    folder.write("meta.pbtxt", &format!("graph_def {{\n{EXAMPLE}}}"));
    let attempts = [
        "optimize out.pb -o out.pb",
        "optimize . -o out.pb",
        "optimize in.pbtxt -o out.pb --fetch Outptu",
        "optimize in.pbtxt -o out.pb --keep filter",
        "optimize in.pbtxt -o out.pb --fetch relu:1",
        "optimize in.pbtxt -o out.pb --report nowhere/r.json",
        "optimize meta.pbtxt -o meta.pbtxt",
        "optimize in.pbtxt -o out.pb --report out.pb",
        "optimize in.pbtxt -o out.onnx",
        "optimize in.pbtxt -o saved_model.pb",
        "optimize in.pbtxt -o out.pb --stop-after 99",
        "optimize in.pbtxt -o out.pb --stop-after cancel",
        "optimize in.pbtxt -o out.pb --passes layuot",
        "optimize in.pbtxt -o out.pb --set layout.strategy=best",
        "optimize in.pbtxt -o out.pb --feed image=big",
    ];
    expect![[r#"
        1: error: out.pb: line 1: expected the start of a TensorFlow GraphDef, MetaGraph or SavedModel, such as `node`, and found `precious`
        1: error: .: this folder has no saved_model.pb, so it is not a SavedModel
        1: error: in.pbtxt: cannot fetch `Outptu`: no node is named `Outptu`; did you mean `output`?
        1: error: in.pbtxt: cannot keep `filter`: no node is named `filter`; did you mean `conv1/filter`?
        1: error: in.pbtxt: cannot fetch `relu:1`: that node has 1 output
        1: error: nowhere/r.json: cannot write it: there is no folder nowhere
        1: error: meta.pbtxt: this would overwrite the input, and the output is the graph alone, without the MetaGraph's signatures and variable values
        2: error: --report would overwrite the graph out.pb
        2: error: out.onnx: the output's name must end in .pb or .pbtxt, with or without .gz
        2: error: saved_model.pb: the output is a GraphDef, not a SavedModel; choose another name
        2: error: --stop-after: there is no rewrite 99: the run made 10
        2: error: --stop-after: `cancel` is not a step of this run; give one of layout, layout/direction, layout/wrap, layout/push, layout/cancel-pairs, layout/cancel-pad, layout/tidy, or the number of a rewrite
        2: error: --passes: `layuot` is not one of layout, ngraph, none
        2: error: --set: layout.strategy: `best` is not one of grappler
        2: error: invalid value 'image=big' for '--feed <NAME=SHAPE>': `big` is not a shape; write one as 1x224x224x3, with ? for an unknown size
    "#]].assert_eq(&attempts.map(|arguments| folder.refusal(arguments)).concat());
}

#[test]
fn a_saved_model_opens_by_its_folder() {
    let folder = Folder::with("");
    folder.write("served/1/saved_model.pbtxt", &format!("meta_graphs {{ graph_def {{\n{EXAMPLE}}} }}"));
    assert!(["served", "served/1"].iter().all(|path| folder.info(path)["format"] == "SavedModel"));
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_display_the_error_points_to_the_commands() {
    let (code, _, error) = Folder::with(EXAMPLE).attempt("in.pbtxt");
    assert!(code == Some(1) && error.contains("passlens info"), "{error}");
}
