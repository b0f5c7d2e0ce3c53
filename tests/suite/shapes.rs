//! Shape inference. `tests/tensorflow/test_shapes.py` holds each family of rules against TensorFlow.

use passlens::unstable::engine::{
    driver::{Config, parse_feed},
    ir::Model,
};

use crate::support::{model, parse, pbtxt, run, while_loop};

fn tensor_with(config: Config, model: &Model, name: &str) -> String {
    let run = run(model, &Config { passes: Vec::new(), ..config });
    run.cursor.shapes[model.graph.resolve(name).unwrap()].to_string()
}

/// The tensor `y`, given an image `x` with an unknown batch.
fn y(lines: &str) -> String {
    tensor_with(Config::default(), &model(&format!("x Placeholder shape=<?x6x8x4>\n{lines}")), "y")
}

#[test]
fn shape_arithmetic_is_folded_around_unknown_sizes() {
    let lines = "s Shape x
        n StridedSlice s [0] [1] [1] T=DT_INT32 shrink_axis_mask=1
        rest StridedSlice s [1] [0] [1] T=DT_INT32 end_mask=1
        size Prod rest [0] T=DT_INT32
        half FloorDiv size 2 T=DT_INT32
        flat Pack n half 2 T=DT_INT32
        y Reshape x flat";
    assert_eq!(y(lines), "float32 ?×96×2");
}

#[test]
fn ops_that_add_drop_or_resize_an_axis() {
    assert_eq!(y("y Einsum x <4x5> equation=bhwc,cd->bdh"), "float32 ?×5×6");
    assert_eq!(y("y OneHot [0,1,2] 7 <> <> TI=DT_INT32 axis=-1"), "float32 3×7");
    assert_eq!(y("y RFFT x [10]"), "complex64 ?×6×8×6");
    assert_eq!(y("spectrum RFFT x [10]\ny IRFFT spectrum [10]"), "float32 ?×6×8×10");
    assert_eq!(y("y StridedSlice <5> [0] [0] [-1] begin_mask=1 end_mask=1"), "float32 5");
}

#[test]
fn merged_variables_keep_what_their_shapes_share() {
    let lines = "a VarHandleOp shape=<5x7>\nb VarHandleOp shape=<5x9>\nm Merge a b T=DT_RESOURCE\ny ReadVariableOp m";
    assert_eq!(y(lines), "float32 5×?");
}

#[test]
fn unknown_stays_unknown() {
    assert_eq!(y("y Squeeze x"), "float32 unknown rank");
    assert_eq!(y("m Mystery x\ny Relu m"), "float32 unknown rank");
    assert_eq!(y("d PlaceholderWithDefault [2,3] dtype=DT_INT32 shape=<2>\ny Fill d <>"), "float32 ?×?");
    assert_eq!(y("big Mul [2147483647] [2] T=DT_INT32\ny Fill big <>"), "float32 ?");
    assert_eq!(y("y Tile <4611686018427387904> [4]"), "float32 ?");
}

#[test]
fn recorded_shapes_help_past_an_unknown_op() {
    assert_eq!(y("m Mystery x _output_shapes=<5x7>\ny Relu m"), "float32 5×7");
}

#[test]
fn a_dumped_argument_knows_the_shape_of_its_variable() {
    assert_eq!(y("v _Arg T=DT_RESOURCE index=0 _handle_shapes=<5x7>\ny ReadVariableOp v"), "float32 5×7");
}

#[test]
fn a_loop_keeps_only_what_it_leaves_unchanged() {
    assert_eq!(y(&while_loop("y", "x", "y/body ConcatV2 y/switch:1 y/switch:1 1")), "float32 ?×?×8×4");
    assert_eq!(y(&while_loop("y", "x", "y/body ExpandDims y/switch:1 0")), "float32 unknown rank");
}

#[test]
fn a_feed_fixes_a_shape() {
    let config = Config { feed: [parse_feed("x:0=5,6,8,4").unwrap()].into(), ..Config::default() };
    let model = model("x Placeholder shape=<?x6x8x4>\ny MaxPool x strides=[1,2,3,1] _output_shapes=<1x3x3x4>");
    assert_eq!(tensor_with(config, &model, "y"), "float32 5×3×3×4 NHWC");
}

#[test]
fn an_early_scalar_placeholder_has_no_shape() {
    let text = pbtxt("x Placeholder shape=<>");
    assert_eq!(tensor_with(Config::default(), &parse(text.clone()), "x"), "float32 scalar");
    assert_eq!(tensor_with(Config::default(), &parse(text.replace("2474", "21")), "x"), "float32 unknown rank");
}

fn function(name: &str, body: &str, result: &str) -> String {
    let nodes = pbtxt(body).replace("versions { producer: 2474 }", "").replace("node {", "node_def {");
    let signature = format!(
        "signature {{ name: '{name}' input_arg {{ name: 'a' type: DT_FLOAT }} output_arg {{ name: 'r' type: DT_FLOAT }} }}"
    );
    format!("function {{ {signature} {nodes} ret {{ key: 'r' value: '{result}' }} }}")
}

#[test]
fn calls_are_inferred_for_each_caller() {
    let library = [
        function("halves", "s Split 0 a num_split=2", "s:output:1"),
        function("twice", "h halves a\ng halves h:r:0", "g:r:0"),
        function("endless", "e endless a", "e:r:0"),
    ];
    let types = "Tin=[DT_FLOAT] Tout=[DT_FLOAT]";
    let calls = format!(
        "a twice <8x3>
         b PartitionedCall <4> f=@halves {types}
         c If a <8x3> then_branch=@halves else_branch=@twice {types}
         d While <8x3> body=@halves cond=@halves T=[DT_FLOAT]
         e endless <2>"
    );
    let calls = format!("{calls}\nimage halves <2x4x6x8>\nbiased BiasAdd image <8>\nout Identity biased");
    let model = parse(format!("{} library {{ {} }}", pbtxt(&calls), library.join("\n")));
    let tensors = ["a", "b", "c", "d", "e"].map(|name| tensor_with(Config::default(), &model, name));
    assert_eq!(tensors, ["float32 2×3", "float32 2", "float32 ?×3", "float32 ?×3", "float32 unknown rank"]);

    // Grappler sees no rank behind a call, so the layout pass does not either.
    assert_eq!(tensor_with(Config::default(), &model, "biased"), "float32 1×4×6×8 NHWC");
    assert!(run(&model, &Config::default()).trace.rewrites.is_empty());
}

#[test]
fn a_conflict_is_named_and_blocks_nothing() {
    let run = run(&model("y AddV2 <2x3> <4>"), &Config::default());
    assert_eq!(run.conflicts[0].message, "in `y`, the shapes 2×3 and 4 do not broadcast");
    assert!(run.halt.is_none() && run.trace.remarks.iter().any(|remark| remark.code.id == "tensorflow-fails"));
}

#[test]
fn a_layout_spreads_to_images_and_not_to_filters() {
    let model =
        model("x Neg <1x4x4x4>\nw Neg <1x1x4x4>\nc Conv2D x w data_format=NCHW\ns ShapeN x w\ny Transpose c [0,2,3,1]");
    let tensors = ["x/0", "w", "y"].map(|name| tensor_with(Config::default(), &model, name));
    assert_eq!(tensors, ["float32 1×4×4×4 NCHW", "float32 1×1×4×4", "float32 1×4×4×4 NHWC"]);
}
