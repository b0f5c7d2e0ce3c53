//! Which nodes each profile takes. The answers for profile 2 are those of TensorFlow's converters, as its source has them.

use itertools::Itertools;
use passlens::unstable::engine::driver::{Config, Run};

use super::{config, released_profile, run};

const EXPLICIT: &str = "use_implicit_batch=false";
const YES: &str = "yes";

/// Why `n` is no candidate, or `yes`.
fn verdict(config: &Config, lines: &str) -> String {
    let Run { trace, cursor, .. } = run(config, lines);
    let (node, findings) = (cursor.graph.named("n").unwrap(), trace.passes.last().unwrap().findings.as_ref().unwrap());
    let rejection = findings.rejections.iter().find(|rejection| rejection.nodes.contains(&node));
    rejection.map_or_else(|| YES.to_owned(), |rejection| rejection.because.clone())
}

/// Each case is a graph, and `yes` or a part of the reason why its node `n` is rejected.
#[track_caller]
fn check(config: &Config, cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (lines, expected) in cases {
        let verdict = verdict(config, lines);
        if !verdict.contains(expected) {
            wrong.push(format!("{lines}\n    expected: {expected}\n    got: {verdict}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn candidates_under_each_profile_and_mode() {
    let norm = "n FusedBatchNormV3 x <8> <8> <8> <8> U=DT_FLOAT is_training=false";
    let cases = [
        "n Relu x device=/cpu:0",
        "n Relu x device=gpu",
        "v Placeholder shape=<4>\nn Relu v",
        "s Placeholder shape=<>\nn Identity s",
        "v Placeholder shape=<2x?>\nn Relu v",
        "v Placeholder shape=<?x3>\nn AddV2 v <2x3>",
        "v Placeholder shape=<?x3>\nn AddV2 v <1x3>",
        "v Placeholder shape=<2x?>\nn AddV2 v <4>",
        "v Placeholder shape=<4x8>\nn AddV2 x v",
        "n Mul <1x4> <1x4>",
        "v Placeholder shape=<2x4> dtype=DT_DOUBLE\nn Relu v T=DT_DOUBLE",
        "v Placeholder shape=<2x0>\nn Relu v",
        "n Cumsum x 1",
        "n Sign x",
        "n FakeQuantWithMinMaxArgs x",
        "w Identity <1x1x8x8>\nn Conv2D x w",
        "n MaxPool x ksize=[1,1,1,2]",
        norm,
        &format!("{norm}\nm Neg n:1"),
        "a Reshape x [2,-1]\nn MatMul a a transpose_b=true",
        "n Mean x [0,1]",
        "n ArgMax x 1",
        "n Reshape x [-1,128]",
        "n Reshape x [-1,8]",
        "n Reshape x [2,4294967296]L Tshape=DT_INT64",
        "n Transpose x [1,0,2,3]",
        "n ExpandDims x -5",
        "n Squeeze x",
        "n ConcatV2 x <2x4x4x8> 1",
        "n Split 1 x num_split=2",
        "n Slice x [0,1,0,0] [2,1,4,8]",
        "n StridedSlice x [1] [2] [1]",
        "n StridedSlice x [0,0] [0,0] [1,-1] ellipsis_mask=1 begin_mask=2 end_mask=2",
        "n Pad x [0,0,1,1,1,1,1,1]<4x2>",
        "n GatherV2 x [1] 1 Tparams=DT_FLOAT Tindices=DT_INT32 Taxis=DT_INT32",
        "n Tile x [2,1,1,1]",
        "n ResizeBilinear x [8,8]",
        "n ClipByValue x <> <8>",
    ];
    let rows = cases.map(|lines| {
        let verdicts =
            ["", "use_implicit_batch=false", "profile=1.15"].map(|settings| verdict(&config(settings), lines));
        format!(
            "{}\n    {}\n",
            lines.replace('\n', "; "),
            verdicts.iter().dedup_with_count().map(|(count, verdict)| format!("{count}× {verdict}")).join(" | ")
        )
    });
    expect_test::expect_file!["../expected/tensorrt_candidates.txt"].assert_eq(&rows.concat());
}

/// Makes the precision explicit, and gives a quantized filter `q`.
const QUANTIZED: &str = "q QuantizeAndDequantizeV2 <1x1x8x8> <> <>";
const GATHER: &str = "Tparams=DT_FLOAT Tindices=DT_INT32 Taxis=DT_INT32";

#[test]
fn a_quantization_aware_graph_needs_quantized_filters() {
    let quantized = |lines: &str| format!("{QUANTIZED}\n{lines}");
    for batch in ["", EXPLICIT] {
        check(
            &config(batch),
            &[
                (&quantized("n Conv2D x q"), YES),
                (&quantized("n DepthwiseConv2dNative x q"), YES),
                (&quantized("n Conv2D x <1x1x8x8>"), "its filter is a plain constant"),
                (&quantized("n DepthwiseConv2dNative x <1x1x8x1>"), "its filter is a plain constant"),
                (&quantized("n Conv2DBackpropInput [2,4,4,8] q x"), YES),
                (&quantized("n Conv2DBackpropInput [2,4,4,8] <1x1x8x8> x"), YES),
                (&quantized("n FakeQuantWithMinMaxArgs x"), "only in a graph without QuantizeAndDequantizeV2"),
                (&quantized("n QuantizeAndDequantizeV3 x <> <> 8"), YES),
                (&quantized("n QuantizeAndDequantizeV2 x <> <>"), YES),
            ],
        );
    }
    let open_channels = quantized("v Placeholder shape=<2x4x4x?>\nn Conv2D v q");
    check(&config(""), &[(&open_channels, YES)]);
    check(&config(EXPLICIT), &[(&open_channels, "channels is not known")]);
    check(
        &config("precision_mode=INT8"),
        &[
            ("n FakeQuantWithMinMaxArgs x", YES),
            ("q FakeQuantWithMinMaxArgs <1x1x8x8>\nn Conv2D x q", "(filter) is not a constant"),
        ],
    );
    check(&config("profile=1.15"), &[(&quantized("n Conv2D x q"), "(filter) is not a constant")]);
}

#[test]
fn a_quantizer_needs_a_range() {
    let mut no_range = config("");
    for bound in ["n/1", "n/2"] {
        no_range.set_edit(bound, "value", "0");
    }
    check(&no_range, &[("n QuantizeAndDequantizeV2 x <> <>", "its range is not given")]);
}

#[test]
fn a_pooling_window_has_a_limit() {
    let volume = "v Placeholder shape=<2x4x4x4x8>";
    check(
        &config(""),
        &[
            ("n MaxPool x ksize=[1,369,271,1]", YES),
            ("n MaxPool x ksize=[1,400,250,1]", "100,000 cells or more"),
            ("n AvgPool x ksize=[1,1,400,250] data_format=NCHW", "100,000 cells or more"),
            (&format!("{volume}\nn MaxPool3D v ksize=[1,1,1,31622775,1]"), YES),
            (&format!("{volume}\nn AvgPool3D v ksize=[1,1,1,31622776,1]"), "31,622,776 cells or more"),
        ],
    );
    check(&config("profile=1.15"), &[("n MaxPool x ksize=[1,400,250,1]", YES)]);
}

#[test]
fn a_gather_has_one_batch_dim_only_with_an_explicit_batch() {
    let batched =
        |dims| format!("i Placeholder dtype=DT_INT32 shape=<2x4x3>\nn GatherV2 x i 2 batch_dims={dims} {GATHER}");
    let constants = format!("n GatherV2 <1x4> [0] 0 {GATHER}");
    let deep = |shape| format!("i Placeholder dtype=DT_INT32 shape=<{shape}>\nn GatherV2 x i 1 {GATHER}");
    check(&config(""), &[(&batched(1), "its batch_dims is not 0"), (&constants, "all its inputs are constants")]);
    check(
        &config(EXPLICIT),
        &[
            (&batched(1), YES),
            (&batched(2), "its batch_dims is above 1"),
            (&constants, YES),
            (&deep("1x1x1x1x1"), YES),
            (&deep("1x1x1x1x1x1"), "too many axes"),
        ],
    );
}

#[test]
fn an_implicit_batch_gathers_from_a_constant_along_its_first_axis_only() {
    let along = |axis: i32| format!("i Placeholder dtype=DT_INT32 shape=<2x3>\nn GatherV2 <5x4> i {axis} {GATHER}");
    check(&config(""), &[(&along(0), YES), (&along(-2), YES), (&along(1), "along a later axis")]);
}

#[test]
fn slices_and_splits_need_known_sizes() {
    let on = |shape: &str, node: &str| format!("v Placeholder shape=<{shape}>\nn {node}");
    let (second_row, last_row) =
        ("Slice v [0,1,0] [-1,1,2]", "StridedSlice v [0,-1] [0,0] [1,1] begin_mask=1 end_mask=3");
    let last_column = "StridedSlice v [0,-1] [0,0] [1,1] ellipsis_mask=1 shrink_axis_mask=2";
    check(
        &config(""),
        &[
            (&on("2x4x8", second_row), YES),
            (&on("?x4x8", second_row), "its batch, or another size"),
            (&on("2x?x8", second_row), "its batch, or another size"),
            (&on("2x4x?", second_row), YES),
            (&on("2x4x?", "Slice v [0,0,1] [-1,-1,-1]"), "its end is not known to come after its start"),
            (&on("2x4x8", "Unpack v num=4 axis=1"), YES),
            (&on("?x4x8", "Unpack v num=4 axis=1"), "the first size of its input is not known"),
            (&on("2x4x?", "Unpack v num=4 axis=1"), "a size of its input is not known"),
        ],
    );
    check(
        &config(EXPLICIT),
        &[
            (&on("?x?x?", second_row), YES),
            (&on("?x4x8", last_row), YES),
            (&on("2x?x8", last_row), "counts its start from the end of an unknown size"),
            (&on("?x?x8", last_column), YES),
            (&on("2x4x?", last_column), "counts its start from the end of an unknown size"),
            (&on("2x4x8", "StridedSlice v [0,3] [2,1] [1,1]"), "its end is not known to come after its start"),
            (&on("2x4x8", "StridedSlice v [0,3] [2,1] [1,-1]"), YES),
            (&on("2x4x8", "Split 1 v num_split=2"), YES),
            (&on("?x4x8", "Split 1 v num_split=2"), "the first size of its input is not known"),
        ],
    );
}

#[test]
fn an_unknown_size_broadcasts_only_with_an_explicit_batch() {
    for node in ["AddV2 v <4>", "BiasAdd v <4>", "SquaredDifference v w"] {
        let lines = format!("v Placeholder shape=<2x?>\nw Placeholder shape=<2x4>\nn {node}");
        check(&config(""), &[(&lines, "not known to broadcast")]);
        check(&config(EXPLICIT), &[(&lines, YES)]);
    }
}

#[test]
fn no_input_has_more_than_eight_axes() {
    let rank = |rank| format!("v Placeholder shape=<{}>\nn Relu v", vec!["2"; rank].join("x"));
    check(&config(""), &[(&rank(8), YES), (&rank(9), "has more than 8 axes")]);
    check(&config("profile=1.15"), &[(&rank(9), YES)]);
}

#[test]
fn a_variable_is_a_weight_or_nothing() {
    let read =
        |attrs, node| format!("h VarHandleOp shape=<1x1x1x8>\nr ReadVariableOp h {attrs}\ni Identity r\nn {node}");
    let (plain, annotated) = (read("", "Mul x i"), read("_shape=<1x1x1x8>", "Mul x i"));
    let counter = "v VariableV2 shape=<> dtype=DT_INT32\ni Placeholder shape=<2x4> dtype=DT_INT32\nr Identity v T=DT_INT32\nn Mul i r T=DT_INT32";
    check(&config(""), &[(&plain, "is a variable"), (&annotated, "is a variable"), (counter, "is a variable")]);
    check(
        &config(EXPLICIT),
        &[
            (&plain, "is a variable"),
            (&annotated, YES),
            (&read("_shape=<1x1x1x8>", "Relu i"), "is a constant"),
            ("v VariableV2 shape=<8>\nr Identity v\nn Mul x r", YES),
        ],
    );
}

#[test]
fn the_ops_of_an_explicit_batch_have_conditions() {
    let with =
        |dtype: &str, shape: &str, node: &str| format!("v Placeholder dtype=DT_{dtype} shape=<{shape}>\nn {node}");
    let einsum =
        |equation: &str, inputs: &str| format!("m Placeholder shape=<4x4>\nn Einsum {inputs} equation={equation}");
    let boxes = "b Placeholder shape=<2x4x?x4>\ns Placeholder shape=<2x4x?>\nn CombinedNonMaxSuppression b s 1 1 <> <>";
    check(
        &config(EXPLICIT),
        &[
            ("n Shape <2x4>", YES),
            (&with("INT32", "4", "Sign v T=DT_INT32"), YES),
            (&with("INT32", "4", "Round v T=DT_INT32"), "its T is int32"),
            (&with("FLOAT", "", "Round v"), "its input is a scalar"),
            (&with("BOOL", "", "LogicalNot v"), "its input is a scalar"),
            (&with("BOOL", "4", "LogicalAnd v v"), YES),
            (&with("BOOL", "4", "Equal v v T=DT_BOOL"), "its T is bool"),
            (&with("BOOL", "4", "ZerosLike v T=DT_BOOL"), "its T is bool"),
            (&with("BOOL", "", "Fill [2] v T=DT_BOOL"), "its T is bool"),
            (&with("FLOAT", "", "Fill [2] v"), YES),
            (&with("INT32", "", "Range 0 v 1"), "does not support Range"),
            (&with("BOOL", "2x4x4x8", "Select v x x"), YES),
            (&with("BOOL", "2", "Select v x x"), YES),
            (&with("BOOL", "", "Select v x x"), "its condition has neither"),
            (&with("BOOL", "", "SelectV2 v x <>"), YES),
            (&with("BOOL", "4", "SelectV2 v v v T=DT_BOOL"), "its T is bool"),
            (&with("INT32", "4", "DataFormatVecPermute v T=DT_INT32"), YES),
            (&with("INT32", "2x2", "DataFormatVecPermute v T=DT_INT32"), YES),
            (&with("INT32", "?", "DataFormatVecPermute v T=DT_INT32"), "not known to fit its src_format"),
            (&with("INT32", "2", "ResizeNearestNeighbor x v"), YES),
            (&with("INT32", "?", "ResizeNearestNeighbor x v"), "a height and a width"),
            (&with("INT32", "?", "Reshape x v"), YES),
            (&with("INT32", "", "Reshape x v"), "neither a constant nor a vector"),
            (&einsum("ab,bc->ac", "m m"), YES),
            (&einsum("ab->ba", "m"), YES),
            (&einsum("...b,bc->...c", "m m"), "an ellipsis"),
            (&einsum("aa->a", "m"), "a diagonal"),
            (&einsum("ab,ab->", "m m"), "its result is a scalar"),
            (&einsum("ab,ab->ab", "m m"), "only two labels"),
            (boxes, YES),
        ],
    );
}

#[test]
fn a_released_profile_keeps_its_answers() {
    check(
        &released_profile(""),
        &[
            ("v Placeholder shape=<2x?>\nn Relu v", "a static engine must know its shape"),
            ("v Placeholder shape=<2x?>\nn AddV2 v <4>", YES),
            ("v Placeholder shape=<?x4>\nn Slice v [0,1] [-1,2]", YES),
            ("v Placeholder shape=<2x2x2x2x2x2x2x2x2>\nn Relu v", YES),
            ("n MaxPool x ksize=[1,400,250,1]", YES),
            (&format!("{QUANTIZED}\nn Conv2D x <1x1x8x8>"), YES),
            (&format!("{QUANTIZED}\nn FakeQuantWithMinMaxArgs x"), YES),
            ("h VarHandleOp shape=<2x4x4x8>\nr ReadVariableOp h\nn Mul x r", YES),
        ],
    );
}
