//! `explain`, `render` and the summary speak of the node that the user means, and say what is so.

use expect_test::expect;

use crate::{
    folder::Folder,
    prepare::{call, with_functions},
    support::{function, pbtxt, pipeline},
};

fn network(calls: &str) -> Folder {
    let lines = "a Conv2D image <1x1x8x8>\nwall Softmax a:output:0\nb Conv2D wall:softmax:0 <1x1x8x8>";
    let mut net = function("net", "image", lines, "b:output:0");
    for constant in ["a/1", "b/1"] {
        net = net.replace(&format!("input: \"{constant}\""), &format!("input: \"{constant}:output:0\""));
    }
    Folder::with(&with_functions(&format!("x Placeholder shape=<1x4x6x8>\n{calls}"), &[net]))
}

#[test]
fn after_inlining_a_name_means_the_copy_that_runs() {
    let folder = network(&call("y", "net", "x"));
    for name in ["wall", "net/wall"] {
        let answer = folder.run(&format!("explain in.pbtxt {name} --passes inline,layout"));
        assert!(answer.starts_with("y/wall (Softmax)") && answer.contains("A transpose stays"), "{answer}");
        folder.run(&format!("render in.pbtxt -o a.svg --passes inline,layout --around {name}"));
        assert!(folder.text("a.svg").contains("y/a-0-0-TransposeNCHWToNHWC"));
    }
    let excluded = folder.run("explain in.pbtxt wall --passes inline,tensorrt --set tensorrt.exclude=wall");
    assert!(excluded.contains("exclude"), "{excluded}");

    let twice = network(&format!("{}\n{}", call("y", "net", "x"), call("z", "net", "y")));
    let error = twice.refusal("explain in.pbtxt wall --passes inline");
    assert!(error.ends_with("`wall` could be any of these; say which: `y/wall`, `z/wall`\n"), "{error}");
}

#[test]
fn a_pool_inside_a_map_is_not_denied() {
    let folder = Folder::with(
        &pipeline("1x4x6x8", "pool MaxPool x\ny Neg pool:output:0", "1x4x6x8")
            .replace(r#"value: "y""#, r#"value: "y:y:0""#),
    );
    expect![[r#"
        pool (MaxPool) in f
          output 0: float32 1×4×6×8

        The dataset `map` runs this node's function, on the CPU, and no pass has changed that function.

        layout/direction: missed [in-dataset]
          The MaxPool `pool` in `f` keeps its layout, because the dataset `map` runs it, and tf.data runs its functions on the CPU, whatever the target.

        layout/wrap: missed [nothing-wrapped]
          Nothing in the graph goes from NHWC to NCHW: its ops with a data_format, such as `f/pool`, are in functions that the pass leaves alone.

        For source lines, save the model with tf.saved_model.SaveOptions(save_debug_info=True), or capture its program.
    "#]].assert_eq(&folder.run("explain in.pbtxt pool --passes layout --target gpu"));
}

#[test]
fn a_map_that_was_refused_is_reported_with_its_reason() {
    let folder = Folder::with(&pipeline("?", "y Neg x", "?").replace(r#"value: "y""#, r#"value: "y:y:0""#));
    expect![[r#"
        vectorize: nothing swapped, 1 refused
          find          1 pair refused
          why not       `map` still runs once for each element, because what it gets from `source` has a size that is not known (?), so its elements may not fit one batch.
                        If all elements have one shape, say so with tf.ensure_shape in the map before. If not, join the two maps.
        missed (`passlens explain` and --report say more):
               1  Shape not known
        advice: add --advice quick to find out what would help
        wrote out.pb: 5 nodes, 0 transposes
    "#]].assert_eq(&folder.run("optimize in.pbtxt -o out.pb --passes vectorize"));
    assert!(folder.run("explain in.pbtxt y --passes vectorize").contains("has a size that is not known"));
}

#[test]
fn a_layout_pass_that_only_drops_recorded_shapes_claims_no_conversion() {
    let folder = Folder::with(&pbtxt("x Placeholder shape=<2x8>\nb BiasAdd x <8> _output_shapes=<2x8>\ny Neg b"));
    let summary = folder.run("optimize in.pbtxt -o out.pb --target gpu");
    assert!(summary.starts_with("layout: nothing converted\n"), "{summary}");
}

#[test]
fn a_chunked_saved_model_is_named() {
    let folder = Folder::with("");
    folder.write("big/saved_model.cpb", "chunks");
    folder.write("renamed.pb", b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f\0\0\0\0");
    for path in ["big", "big/saved_model.cpb", "renamed.pb"] {
        assert!(folder.refusal(&format!("info {path}")).contains("it is a chunked SavedModel (.cpb)"), "{path}");
    }
}
