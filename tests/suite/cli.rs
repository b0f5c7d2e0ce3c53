//! The binary, as scripts call it.

use expect_test::expect;
use serde_json::{Value, json};

use crate::{
    folder::Folder,
    support::{EXAMPLE, pbtxt},
};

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
        costliest places:
          ResizeNearestNeighbor in upsample: 1.3 MiB transposed
          The output: 256 KiB transposed
          The input image: 48 KiB transposed
        advice (each figure is from a run with that change):
          1) 1.5 MiB → 0 B transposed
             Use mixed precision, so that the convolutions stay in NHWC on tensor cores: write keras.mixed_precision.set_global_policy("mixed_float16") before you build the model. The values change slightly.
          2) 1.5 MiB → 304 KiB transposed (in place of 1)
             Replace the resize in upsample by a strided convolution: write layers.Conv2DTranspose(channels, 2, strides=2) to enlarge, or layers.Conv2D(channels, 2, strides=2) to shrink. The model needs retraining.

        layout: NHWC → NCHW
          direction     NCHW
                        The layout to aim for is NCHW, because NHWC pays only on tensor cores, and no convolution can use them (float32 needs compute capability 8.0).
          wrap          3 rewrites +12 ~6
          push          2 rewrites +12 ~4
          cancel-pairs  4 rewrites −16 ~3
          cancel-pad    no match
          tidy          1 rewrite
        vectorize: no dataset
        missed (`passlens explain` and --report say more):
               2  Transpose at a feed or fetch
               2  Transpose at an op with no rule
        wrote out.pb: 20 nodes, 4 transposes copying 1.5 MiB per run (a cost model, not a measured time)
    "#]].assert_eq(&folder.run("optimize in.pbtxt -o out.pb --target gpu:7.0 --report r.json"));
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
          "subject": {
            "count": 1,
            "kind": "node"
          },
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
        folder.run(&format!("optimize in.pbtxt -o {output} --target gpu --stop-after {step}"));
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

        This is for --target gpu:7.0, as none is named. Without one, `optimize` converts only the nodes that the file places on a GPU.

        For source lines, save the model with tf.saved_model.SaveOptions(save_debug_info=True), or capture its program.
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

        This is for --target gpu:7.0, as none is named. Without one, `optimize` converts only the nodes that the file places on a GPU.

        For source lines, save the model with tf.saved_model.SaveOptions(save_debug_info=True), or capture its program.
        ----
        relu-0-TransposeNHWCToNCHW-LayoutOptimizer (Transpose)
          output 0: float32 1×16×64×64 NCHW

        layout/push: applied [pushed]
          `relu` now works in NCHW: any layout suits Relu, so the transpose above it can move below it.
          Rewrite 4 adds this node.

        layout/cancel-pairs: applied [pair-cancelled]
          `relu` now reads `conv1` directly: the two transposes between them, [0, 2, 3, 1] then [0, 3, 1, 2], undo each other, and copied 512 KiB per run.
          Rewrite 6 removes this node.

        This is for --target gpu:7.0, as none is named. Without one, `optimize` converts only the nodes that the file places on a GPU.

        For source lines, save the model with tf.saved_model.SaveOptions(save_debug_info=True), or capture its program.
        ----
        head/filter (Const)
          output 0: float32 1×1×16×4

        Const is no candidate for the layout pass, and no transpose is put on this node's edges.

        This is for --target gpu:7.0, as none is named. Without one, `optimize` converts only the nodes that the file places on a GPU.

        For source lines, save the model with tf.saved_model.SaveOptions(save_debug_info=True), or capture its program.
    "#]].assert_eq(&nodes.map(|node| folder.run(&format!("explain in.pbtxt {node}"))).join("----\n"));
}

#[test]
fn a_warning_says_where_tensorflow_would_fail() {
    let folder = Folder::with(&pbtxt("c MaxPool <1x2x2x4>\nm Greater c <>\ny SelectV2 m c <>\nout Identity y"));
    let (code, _, error) = folder.attempt("optimize in.pbtxt -o out.pb --target gpu");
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
    folder.write("meta.pbtxt", format!("graph_def {{\n{EXAMPLE}}}"));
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
        "optimize in.pbtxt -o out.pb --target gpu --stop-after 99",
        "optimize in.pbtxt -o out.pb --stop-after cancel",
        "optimize in.pbtxt -o out.pb --passes layuot",
        "optimize in.pbtxt -o out.pb --set layout.strategy=best",
        "optimize in.pbtxt -o out.pb --feed image=big",
        "optimize in.pbtxt -o out.pb --passes tensorrt,layout",
        "optimize in.pbtxt -o out.pb --passes tensorrt --set tensorrt.exclude=rellu",
        "optimize in.pbtxt -o out.pb --set ngraph.rnak=1",
        "optimize in.pbtxt -o out.pb --dump out.pb",
        "optimize in.pbtxt -o out.pb --target gup",
        "optimize in.pbtxt -o out.pb --plugin gone.so",
        "optimize in.pbtxt -o out.pb --plugin-timeout 0",
        "TF_TRT_MAX_ALLOWED_ENGINES=many optimize in.pbtxt -o out.pb",
        "TF_TRT_SHOW_DETAILED_REPORT=in.pbtxt optimize in.pbtxt -o out.pb",
    ];
    expect![[r#"
        1: error: out.pb: line 1: expected the start of a TensorFlow GraphDef, MetaGraph or SavedModel, such as `node`, and found `precious`
        1: error: .: this folder has no saved_model.pb, so it is not a SavedModel, and it has no series of dumps and no event log
        1: error: in.pbtxt: cannot fetch `Outptu`: no node is named `Outptu`; did you mean `output`?
        1: error: in.pbtxt: cannot keep `filter`: `filter` could be any of these; say which: `conv1/filter`, `conv2/filter`, `head/filter`
        1: error: in.pbtxt: cannot fetch `relu:1`: that node has 1 output
        1: error: nowhere/r.json: cannot write it: there is no folder nowhere
        1: error: meta.pbtxt: this would overwrite the input, and the output is the graph alone, without the MetaGraph's signatures
        2: error: --report would overwrite a part of the output, out.pb
        2: error: out.onnx: the output's name must end in .pb, .pbtxt or .meta, with or without .gz, or in / for a SavedModel
        2: error: saved_model.pb: a SavedModel is written as a whole; name its folder
        2: error: --stop-after: there is no rewrite 99: the run made 10
        2: error: --stop-after: `cancel` is not a step of this run; give one of layout, vectorize, layout/direction, layout/wrap, layout/push, layout/cancel-pairs, layout/cancel-pad, layout/tidy, or the number of a rewrite
        2: error: --passes: `layuot` is not one of inline, freeze, fold, lower, prune, simplify, layout, vectorize, xla, tensorrt, ngraph, inference, none
        2: error: --set: layout.strategy: `best` is not one of grappler, optimal
        2: error: invalid value 'image=big' for '--feed <NAME=SHAPE>': `big` is not a shape; write one as 1x224x224x3, with ? for an unknown size
        2: error: --passes: layout must come before tensorrt: it does not look inside clusters
        1: error: in.pbtxt: tensorrt.exclude: no node is named `rellu`; did you mean `relu`?
        2: error: --set: there is no setting `ngraph.rnak` (the settings are ngraph.profile, ngraph.emit, ngraph.exclude, ngraph.assume_supported, ngraph.disabled_ops, ngraph.disable_deassign_clusters, ngraph.disable, ngraph.rank); did you mean `ngraph.rank`?
        1: error: out.pb: cannot create it: File exists (os error 17)
        2: error: the target `gup` is neither cpu nor gpu, and no plugin is named whose device type it could be
        1: error: gone.so: cannot load it as a plugin: No such file or directory (os error 2)
        2: error: plugin.timeout: `0` is not a number of seconds above 0
        2: error: TF_TRT_MAX_ALLOWED_ENGINES: tensorrt.max_allowed_engines: `many` is not a whole number
        2: error: TF_TRT_SHOW_DETAILED_REPORT would overwrite a part of the input, in.pbtxt
    "#]].assert_eq(&attempts.map(|arguments| folder.refusal(arguments)).concat());
}

const WALLS: &str =
    "x Placeholder shape=<2x4>\na Neg x\nb Abs a\nw Cumsum b 1\nc Add b w\nd Neg c\nv Lgamma d\ny Identity v";

#[test]
fn dumps_follow_the_flag_and_the_bridges_variables() {
    let folder = Folder::with(&pbtxt(WALLS));
    let optimize = "optimize in.pbtxt -o out.pb --passes";
    let listings = [
        folder.dumps("d", &format!("{optimize} layout,tensorrt --dump d")),
        folder.dumps("d/e", &format!("{optimize} ngraph --dump d/e --set ngraph.rank=3")),
        folder.dumps("d", &format!("{optimize} ngraph --dump d --stop-after ngraph/mark")),
        folder.dumps(".", &format!("NGRAPH_TF_DUMP_MARKED_GRAPHS=0 NGRAPH_TF_DUMP_CLUSTERS= {optimize} ngraph")),
        folder.dumps(".", &format!("NGRAPH_TF_DUMP_GRAPHS=1 NGRAPH_TF_DISABLE=0 {optimize} ngraph")),
        folder.dumps(".", &format!("NGRAPH_TF_DUMP_GRAPHS=1 {optimize} tensorrt")),
    ];
    expect![[r#"
        00_original 01_layout_direction 02_layout_wrap 03_layout_push 04_layout_cancel-pairs 05_layout_cancel-pad 06_layout_tidy 07_tensorrt_prepare 08_tensorrt_candidates 09_tensorrt_grow 10_tensorrt_trim 11_tensorrt_select 12_tensorrt_encapsulate
        captured_0000_0003 clustered_0001_0003 declustered_0001_0003 encapsulated_0001_0003 marked_0001_0003 precapture_0000_0003 tracked_0001_0003 unmarked_0001_0003
        captured_0000 marked_0001 precapture_0000 unmarked_0001
        marked_0001 ngraph_cluster_0
        precapture_0000 unmarked_0001

    "#]].assert_eq(&listings.concat());
    let text = |name| String::from_utf8(folder.read(name)).unwrap();
    assert!(text("marked_0001.pbtxt").contains("_ngraph_marked") && !text("unmarked_0001.pbtxt").contains("_ngraph"));
    assert!(text("ngraph_cluster_0.pbtxt").contains("_Retval"));
    assert!(text("d/e/tracked_0001_0003.pbtxt").contains("ngraph_graph_id"));
    expect![[r##"
        digraph G {
          label="TensorFlow Graph: Graph with Clusters Assigned";
          labelloc=t;
          node [shape=box, style=filled, fillcolor=white];
          n0 [label="Placeholder\nx", style="dashed,filled", fillcolor="#f2f2f2"];
          n1 [label="Neg\na\nT=float32", fillcolor="0.00000 0.45 1"];
          n2 [label="Abs\nb\nT=float32", fillcolor="0.00000 0.45 1"];
          n3 [label="Const\nw/1", fillcolor="0.00000 0.45 1"];
          n4 [label="Cumsum\nw\nT=float32", fillcolor="0.00000 0.45 1"];
          n5 [label="Add\nc\nT=float32", fillcolor="0.00000 0.45 1"];
          n6 [label="Neg\nd\nT=float32", fillcolor="0.00000 0.45 1"];
          n7 [label="Lgamma\nv\nT=float32", style="dashed,filled", fillcolor="#f2f2f2"];
          n8 [label="Identity\ny\nT=float32", fillcolor="0.61803 0.45 1"];
          n0 -> n1;
          n1 -> n2;
          n2 -> n4;
          n3 -> n4;
          n2 -> n5;
          n4 -> n5;
          n5 -> n6;
          n6 -> n7;
          n7 -> n8;
        }
    "##]]
    .assert_eq(&text("d/e/clustered_0001_0003.seen"));
}

#[test]
fn a_name_stays_text_in_a_dump() {
    let folder = Folder::with(r#"node { name: "a\"] b\\N&lt;\n" op: "NoOp" }"#);
    folder.run("optimize in.pbtxt -o out.pb --passes none --dump .");
    let picture = String::from_utf8(folder.read("00_original.dot")).unwrap();
    assert!(picture.contains("[label=\"NoOp\\na\\\"] b\\\\N&amp;lt;\u{fffd}\"];"), "{picture}");
}

#[test]
fn the_summary_and_the_report_rank_the_blockers() {
    let folder = Folder::with(&pbtxt(WALLS));
    let optimize =
        "optimize in.pbtxt -o out.pb --passes tensorrt --set tensorrt.minimum_segment_size=2 --report r.json";
    expect![[r#"
        costliest places:
          Cumsum in w: 64 B crossing
          Add in c: 32 B crossing
          Lgamma in v: 32 B crossing
        advice (each figure is from a run with that change):
          1) 2 → 1 cluster, 2 → 1 op outside
             Replace Cumsum in w by ops that tensorrt takes.
          2) 1 → 0 ops outside (on top of 1)
             Replace Lgamma in v by ops that tensorrt takes.

        tensorrt: 2 engines
          prepare       no change
                        Devices: /device:GPU:0 (the target, 7.0).
                        Feeds: `x` (float32 2×4).
                        Fetches: `y`.
                        No kept ops.
                        Engines: dynamic (always, in this profile), FP32, with an implicit batch.
          candidates    5 rewrites
          grow          2 rewrites
          trim          1 rewrite
          select        2 rewrites
          encapsulate   2 rewrites +2 −4 ~2
          covered       4 nodes in 2 clusters, 160 B crossing per run
          rejected:
               1  Cumsum: TensorRT does not support Cumsum
               1  Identity: it is fetched
               1  Lgamma: TensorRT does not support Lgamma
               1  Placeholder: it is fed
          what blocks most (--set tensorrt.assume_supported=OP tries it):
            Cumsum  2 → 1 cluster, +2 nodes, 160 B → 64 B crossing
            Lgamma  +1 node
        missed (`passlens explain` and --report say more):
               2  Op not supported
               1  Cut to avoid a cycle
        wrote out.pb: 7 nodes, 0 transposes
    "#]]
    .assert_eq(&folder.run(&format!("TF_TRT_SHOW_DETAILED_REPORT=t.csv {optimize}")));
    expect![[r#"
        OP Name|Reason|Count
        Cumsum|TensorRT does not support Cumsum|1
        Identity|it is fetched|1
        Lgamma|TensorRT does not support Lgamma|1
        Placeholder|it is fed|1
    "#]]
    .assert_eq(&String::from_utf8(folder.read("t.csv")).unwrap());
    let report: Value = serde_json::from_slice(&folder.read("r.json")).unwrap();
    let if_supported = json!({"clusters": 1, "nodes": 6, "crossing_bytes": 64, "crossing_bytes_exact": true});
    assert_eq!(
        report["passes"][0]["blockers"][0],
        json!({"op": "Cumsum", "rejected": 1, "if_supported": if_supported})
    );

    let first_line = |prefix: &str, rest: &str| {
        folder.run(&format!("{prefix} {optimize} --advice none{rest}")).lines().next().unwrap().to_owned()
    };
    assert_eq!(first_line("TF_TRT_MAX_ALLOWED_ENGINES=1", ""), "tensorrt: 1 engine");
    assert_eq!(first_line("TF_TRT_OP_DENYLIST=Neg,Abs", ""), "tensorrt: 0 engines");
    assert_eq!(first_line("TF_TRT_OP_DENYLIST=Neg,Abs", " --set tensorrt.op_denylist="), "tensorrt: 2 engines");
}

#[test]
fn a_saved_model_opens_by_its_folder() {
    let folder = Folder::with("");
    folder.write("served/1/saved_model.pbtxt", format!("meta_graphs {{ graph_def {{\n{EXAMPLE}}} }}"));
    assert!(["served", "served/1"].iter().all(|path| folder.info(path)["format"] == "SavedModel"));
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_display_the_error_points_to_the_commands() {
    let (code, _, error) = Folder::with(EXAMPLE).attempt("in.pbtxt");
    assert!(code == Some(1) && error.contains("passlens info"), "{error}");
}

#[test]
fn the_optimal_strategy_says_what_tensorflow_leaves_on_the_table() {
    let lines = "x Placeholder shape=<?x4x6x3>\np Pad x [0,0,2,2,0,0,0,0]<4x2>\nc Conv2D p <1x1x3x1>\nout Identity c";
    let printed = Folder::with(&pbtxt(lines))
        .run("optimize in.pbtxt -o out.pb --target gpu --passes layout --set layout.strategy=Optimal --advice quick");
    expect![[r#"
        costliest places:
          The input x: 288 B transposed per example
        advice (each figure is from a run with that change):
          1) 288 B → 0 B transposed per example
             Use mixed precision, so that the convolutions stay in NHWC on tensor cores: write keras.mixed_precision.set_global_policy("mixed_float16") before you build the model. The values change slightly.

        layout: NHWC → NCHW
          direction     NCHW
                        The layout to aim for is NCHW, because NHWC pays only on tensor cores, and no convolution can use them (float32 needs compute capability 8.0).
          cut           2 rewrites
                        With 1 op bound to NCHW and 1 free, the cheapest cut takes 1 transpose and ≈ 2.3 KiB per run, if an unknown batch counts as 8 and any other unknown size as 224.
          convert       1 rewrite +4 ~4
          place         none to merge
          tidy          1 rewrite
        missed (`passlens explain` and --report say more):
               1  Transpose at a feed or fetch
        against Grappler's layout pass, less the transposes that its later passes cancel:
          grappler      1 transpose copying ≈ 4.5 KiB per run
          optimal       1 transpose copying ≈ 2.3 KiB per run
          50% of the bytes that Grappler transposes are avoidable, if an unknown batch counts as 8 and any other unknown size as 224. Bytes moved are a cost model, not a measured speed-up.
        wrote out.pb: 10 nodes, 2 transposes, 1 of them copying 288 B per example (a cost model, not a measured time)
    "#]].assert_eq(&printed);
}

#[test]
fn a_script_waits_for_advice_only_if_it_asks_for_it_or_for_a_report() {
    let folder = Folder::with(&pbtxt("x Placeholder shape=<1x4x6x3>\nc Conv2D x <1x1x3x2>\nout Identity c"));
    let has_advice = |rest: &str| {
        let options = "--target gpu --passes layout --set layout.strategy=optimal";
        folder.run(&format!("optimize in.pbtxt -o out.pb {options}{rest}")).contains("mixed precision")
    };
    assert_eq!(["", " --advice quick", " --report r.json"].map(has_advice), [false, true, true]);
}

#[test]
fn a_summary_without_advice_offers_it_and_still_has_the_size_of_one_example() {
    let folder = Folder::with(&pbtxt("x Placeholder shape=<?x4x6x3>\nc Conv2D x <1x1x3x2>\nout Identity c"));
    let printed = folder.run("optimize in.pbtxt -o out.pb --target gpu");
    assert!(printed.contains("advice: add --advice quick"), "{printed}");
    assert!(printed.contains("2 transposes copying 480 B per example"), "{printed}");
    assert!(!folder.run("optimize in.pbtxt -o out.pb --target gpu --advice none").contains("advice"));
}

#[test]
fn a_setting_of_a_pass_that_does_not_run_is_pointed_out() {
    let folder = Folder::with(EXAMPLE);
    for command in ["optimize in.pbtxt -o out.pb", "explain in.pbtxt"] {
        let warnings = |passes| folder.attempt(&format!("{command} --passes {passes} --set layout.aggressive=true")).2;
        let expected =
            "warning: --set layout.aggressive=true is for the pass layout, which is not among the --passes\n";
        assert_eq!([warnings("prune"), warnings("layout")], [expected, ""]);
        let for_advice = folder.attempt(&format!("{command} --passes layout --set inline.aggressive=true")).2;
        assert_eq!(for_advice, "");
    }
}

#[test]
fn the_logits_behind_a_loop_are_the_likely_output() {
    let steps: String = (1..=20).map(|step| format!("step{step} MatMul step{} <2x2>\n", step - 1)).collect();
    let folder = Folder::with(&pbtxt(&format!(
        "step0 Placeholder shape=<2x2>
         labels Placeholder shape=<2x2>
         {steps}memory Enter step20 frame_name=f is_constant=true
         enter Enter step0 frame_name=f
         merge Merge enter next
         test Opaque merge
         condition LoopCond test
         switch Switch merge condition
         attend MatMul switch:1 memory
         next NextIteration attend
         exit Exit switch
         logits MatMul exit <2x2>
         loss SoftmaxCrossEntropyWithLogits logits labels
         w VariableV2 shape=<2x2> dtype=DT_FLOAT
         update ApplyGradientDescent w <> loss:1
         train NoOp ^update"
    )));
    assert!(folder.run("info in.pbtxt").contains("Likely outputs, for --fetch\n  logits\n  train\n"));
}

#[test]
fn verify_fails_with_2_since_1_is_an_answer() {
    let folder = Folder::with(EXAMPLE);
    folder.write("other.pbtxt", pbtxt("x Placeholder"));
    let failure = |arguments: &str| {
        let (code, _, error) = folder.attempt(&format!("verify in.pbtxt {arguments} --python ./none"));
        assert_eq!(code, Some(2));
        error
    };
    assert!(failure("in.pbtxt").contains("Install TensorFlow with `pip install tensorflow`"));
    assert!(failure("other.pbtxt").contains("other.pbtxt: it has no tensor `output:0`"));
    assert!(failure("out.pb").starts_with("error: out.pb"));
}

#[test]
fn the_man_pages_go_into_a_new_folder() {
    let folder = Folder::with("");
    folder.run("manual man/man1");
    assert!(folder.text("man/man1/passlens-optimize.1").contains("OUT"));
}

#[test]
fn a_layout_pass_that_converts_nothing_claims_no_direction() {
    let printed = Folder::with(EXAMPLE).run("optimize in.pbtxt -o out.pb --target cpu");
    assert!(printed.starts_with("layout: no change\n"), "{printed}");
}

#[test]
fn a_fed_shape_that_does_not_fit_is_refused() {
    let folder = Folder::with(&pbtxt("x Placeholder shape=<?x4x4x2>\nconv Conv2D x <1x1x2x2>\ny Relu conv"));
    let error = folder.refusal("optimize in.pbtxt -o out.pb --passes fold --feed x=1x4x4");
    assert!(error.contains("--feed do not fit the model") && error.contains("`conv`"), "{error}");
}

#[test]
fn diff_runs_the_passes_on_both_and_explain_takes_a_cluster() {
    let ends = |middle| {
        pbtxt(&format!(
            "x Placeholder shape=<2x4>\na Relu x\nb Tanh a\nc Neg b\nm {middle} c\nd Relu m\ne Tanh d\nf Neg e\ny Identity f"
        ))
    };
    let folder = Folder::with(&ends("Lgamma"));
    folder.write("new.pbtxt", ends("Abs"));
    expect![[r#"
        After the passes:
          A  2 clusters, 1 op outside, 0 B transposed
          B  1 cluster, 0 ops outside, 0 B transposed
        From A to B: 2 → 1 cluster, 1 → 0 ops outside.
    "#]]
    .assert_eq(&folder.attempt("diff in.pbtxt new.pbtxt --passes tensorrt").1);
    expect![[r#"
        TRTEngineOp_000_000 (TRTEngineOp)
          output 0: float32 2×4

        tensorrt/encapsulate: applied [encapsulated]
          `TRTEngineOp_000_000` takes the place of 3 nodes, with 1 input and 1 output.
          Rewrite 13 adds this node.

        The cluster TRTEngineOp_000_000 has 3 members, and 64 B cross its border:
          a (Relu)
          b (Tanh)
          c (Neg)

        Why it ends:
          [preserved] `x` stays in TensorFlow, because it is fed.
          [not-supported] `m` stays in TensorFlow, because TensorRT does not support Lgamma.

        For source lines, save the model with tf.saved_model.SaveOptions(save_debug_info=True), or capture its program.
    "#]]
    .assert_eq(&folder.run("explain in.pbtxt TRTEngineOp_000_000 --passes tensorrt --target gpu"));
}
