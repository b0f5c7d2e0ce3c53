//! The layout pass on small graphs: for each rule, where it fires and where it must not.

use std::fmt::Write;

use expect_test::{Expect, expect};
use itertools::Itertools;
use passlens::unstable::engine::{
    driver::Config,
    ir::{NodeId, Target},
    passes::layout::codes,
    trace::Weight,
};

use crate::support::{checked_run, model, while_loop};

mod fewest;
mod optimal;

/// Expects the result's nodes, constants inside their consumers, and then the remarks that cost or warn.
fn check_with(config: &Config, lines: &str, expected: Expect) {
    let model = model(lines);
    let run = checked_run(&model, config);
    let (graph, shapes) = (&run.cursor.graph, &run.cursor.shapes);
    let short = |text: String| text.replace("-LayoutOptimizer", "").replace("DataFormat", "");
    let mut out = String::new();
    for id in graph.ids().filter(|&id| !graph[id].is("Const")).sorted_by_key(|&id| &graph[id].name) {
        let node = &graph[id];
        let inputs = node.inputs().iter().map(|&input| match graph[input.node].constant() {
            Some(constant) if constant.dtype.is_index() => constant.to_string(),
            Some(constant) => format!("<{}>", constant.shape),
            None => graph.spell(input).to_string(),
        });
        let was =
            |key: &str| Some(id).filter(|&id: &NodeId| run.is_original(id)).and_then(|id| model.graph[id].attr(key));
        let attrs = node
            .own_attrs()
            .into_iter()
            .filter(|&(key, value)| if run.is_original(id) { was(key) != Some(value) } else { key == "_kernel" });
        let attrs = attrs.map(|(key, value)| format!(" {key}={value}")).join("");
        writeln!(
            out,
            "{}",
            short(format!(
                "{} = {}({}){attrs}: {}",
                node.name,
                node.op,
                inputs.format(", "),
                shapes[id.output(0)].shape
            ))
        )
        .unwrap();
    }
    for remark in run
        .trace
        .remarks
        .iter()
        .filter(|remark| remark.code.weight != Weight::Routine && remark.code != &codes::STAYS_PRESERVED)
    {
        writeln!(out, "! {}: {}", remark.code.id, short(remark.message.clone())).unwrap();
    }
    expected.assert_eq(&out);
}

/// `lines` follow a converted convolution `c`, and define `y`.
fn check(lines: &str, expected: Expect) {
    check_with(&Config::default(), &after_conv(lines), expected);
}

fn after_conv(lines: &str) -> String {
    format!("x Placeholder shape=<2x4x6x3>\nc Conv2D x <1x1x3x8>\n{lines}\nout Identity y")
}

fn settings(pairs: &[(&str, &str)]) -> Config {
    let mut config = Config::default();
    for (key, value) in pairs {
        config.set(key, value).unwrap();
    }
    config
}

/// The codes of the remarks about one node.
fn codes_of(config: &Config, lines: &str, name: &str) -> Vec<&'static str> {
    let run = checked_run(&model(lines), config);
    let id = run.cursor.graph.named(name);
    run.trace.remarks.iter().filter(|remark| remark.subject.node() == id).map(|remark| remark.code.id).collect()
}

#[test]
fn the_whole_trace_of_a_chain() {
    let run = checked_run(&model(&after_conv("y Relu c")), &Config::default());
    let mut out = String::new();
    for phase in &run.trace.phases {
        writeln!(out, "{}: {} rewrites, {} transposes", phase.path(), phase.rewrites.len(), phase.tally.transposes)
            .unwrap();
        for remark in &run.trace.remarks[phase.remarks.clone()] {
            writeln!(out, "  {} {}", remark.outcome.name(), remark.message).unwrap();
        }
    }
    expect![[r#"
        layout/direction: 0 rewrites, 0 transposes
          applied The layout to aim for is NCHW, because NHWC pays only on tensor cores, and no convolution can use them (float32 needs compute capability 8.0).
        layout/wrap: 1 rewrites, 2 transposes
          applied `c` now works in NCHW, the layout chosen for the target, while converters keep the rest of the graph in NHWC.
        layout/push: 1 rewrites, 4 transposes
          applied `y` now works in NCHW: any layout suits Relu, so the transpose above it can move below it.
          missed `out` is left alone, because it is fetched.
        layout/cancel-pairs: 1 rewrites, 2 transposes
          applied `y` now reads `c` directly: the two transposes between them, [0, 2, 3, 1] then [0, 3, 1, 2], undo each other, and copied 3 KiB per run.
        layout/cancel-pad: 0 rewrites, 2 transposes
        layout/tidy: 1 rewrites, 2 transposes
          applied The nodes are sorted, so that each comes after its inputs.
          missed A transpose stays between `c`, now in NCHW, and `x`, which keeps NHWC because it is fed.
          missed A transpose stays between `y`, now in NCHW, and `out`, which keeps NHWC because it is fetched.
    "#]].assert_eq(&out);
}

#[test]
fn per_axis_attributes_follow_the_layout() {
    check(
        "y Conv2D c <2x3x8x8> strides=[1,2,1,1] dilations=[1,1,2,1] padding=EXPLICIT explicit_paddings=[0,0,1,2,3,4,0,0]",
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            out = Identity(y-0-0-TransposeNCHWToNHWC): 2×3×9×8
            x = Placeholder(): 2×4×6×3
            y = Conv2D(c, <2×3×8×8>) data_format="NCHW" dilations=[1, 1, 1, 2] explicit_paddings=[0, 0, 0, 0, 1, 2, 3, 4] strides=[1, 1, 2, 1]: 2×8×3×9
            y-0-0-TransposeNCHWToNHWC = Transpose(y, [0, 2, 3, 1]): 2×3×9×8
        "#]],
    );
}

#[test]
fn each_edge_gets_its_own_converter_numbered_by_consumer() {
    check(
        "b Softmax c\na Softmax c\ny AddN a b c",
        expect![[r#"
            a = Softmax(c-0-0-TransposeNCHWToNHWC): 2×4×6×8
            b = Softmax(c-0-1-TransposeNCHWToNHWC): 2×4×6×8
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-0-TransposeNCHWToNHWC = Transpose(c, [0, 2, 3, 1]): 2×4×6×8
            c-0-1-TransposeNCHWToNHWC = Transpose(c, [0, 2, 3, 1]): 2×4×6×8
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            out = Identity(y-0-0-TransposeNCHWToNHWC): 2×4×6×8
            x = Placeholder(): 2×4×6×3
            y = AddN(y-0-TransposeNHWCToNCHW, y-1-TransposeNHWCToNCHW, c): 2×8×4×6
            y-0-0-TransposeNCHWToNHWC = Transpose(y, [0, 2, 3, 1]): 2×4×6×8
            y-0-TransposeNHWCToNCHW = Transpose(a, [0, 3, 1, 2]): 2×8×4×6
            y-1-TransposeNHWCToNCHW = Transpose(b, [0, 3, 1, 2]): 2×8×4×6
            ! stays-at-wall: A transpose stays between `c`, now in NCHW, and `a`, which keeps NHWC because Grappler has no layout rule for Softmax.
            ! stays-at-wall: A transpose stays between `c`, now in NCHW, and `b`, which keeps NHWC because Grappler has no layout rule for Softmax.
            ! stays-at-wall: A transpose stays between `y`, now in NCHW, and `a`, which keeps NHWC because Grappler has no layout rule for Softmax.
            ! stays-at-wall: A transpose stays between `y`, now in NCHW, and `b`, which keeps NHWC because Grappler has no layout rule for Softmax.
        "#]],
    );
}

#[test]
fn gradients_convert_their_sizes() {
    check(
        "y Conv2DBackpropInput [2,4,6,3] <1x1x3x8> c\nf Conv2DBackpropFilter x [1,1,3,8] c\ng Identity f",
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            f = Conv2DBackpropFilter(f-0-TransposeNHWCToNCHW, [1, 1, 3, 8], c) data_format="NCHW": 1×1×3×8
            f-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            g = Identity(f): 1×1×3×8
            out = Identity(y-0-0-TransposeNCHWToNHWC): 2×4×6×3
            x = Placeholder(): 2×4×6×3
            y = Conv2DBackpropInput(y-0-VecPermuteNHWCToNCHW, <1×1×3×8>, c) data_format="NCHW": 2×3×4×6
            y-0-0-TransposeNCHWToNHWC = Transpose(y, [0, 2, 3, 1]): 2×4×6×3
            y-0-VecPermuteNHWCToNCHW = VecPermute([2, 4, 6, 3]) _kernel="host": 4
        "#]],
    );
}

#[test]
fn a_vector_is_reshaped_and_a_matrix_is_not() {
    check(
        "v Mul <8> c\ns Sub v <>\ny AddV2 s <6x8>",
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            out = Identity(y): 2×4×6×8
            s = Sub(v, <scalar>): 2×8×4×6
            s-0-0-TransposeNCHWToNHWC = Transpose(s, [0, 2, 3, 1]): 2×4×6×8
            v = Mul(v-0-ReshapeNHWCToNCHW, c): 2×8×4×6
            v-0-ReshapeNHWCToNCHW = Reshape(<8>, [1, 8, 1, 1]): 1×8×1×1
            x = Placeholder(): 2×4×6×3
            y = AddV2(s-0-0-TransposeNCHWToNHWC, <6×8>): 2×4×6×8
            ! unsupported-form: `y` is left alone, because it broadcasts an operand of rank 2, and Grappler handles only ranks 0, 1 and 4.
            ! stays-at-unconverted: A transpose stays between `s`, now in NCHW, and `y`, which keeps NHWC because it broadcasts an operand of rank 2, and Grappler handles only ranks 0, 1 and 4.
        "#]],
    );
}

#[test]
fn axes_and_paddings_get_converters() {
    check(
        "s Split -1 c num_split=2\nj ConcatV2 s:1 s 1\ny Pad j [0,0,1,2,3,4,0,0]<4x2>",
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            j = ConcatV2(s:1, s, j-2-DimMapNHWCToNCHW): 2×4×8×6
            j-2-DimMapNHWCToNCHW = DimMap(1) _kernel="host": scalar
            out = Identity(y-0-0-TransposeNCHWToNHWC): 2×11×13×4
            s = Split(s-0-DimMapNHWCToNCHW, c): 2×4×4×6
            s-0-DimMapNHWCToNCHW = DimMap(-1) _kernel="host": scalar
            x = Placeholder(): 2×4×6×3
            y = Pad(j, y-1-VecPermuteNHWCToNCHW): 2×4×11×13
            y-0-0-TransposeNCHWToNHWC = Transpose(y, [0, 2, 3, 1]): 2×11×13×4
            y-1-VecPermuteNHWCToNCHW = VecPermute([0, 0, 1, 2, 3, 4, 0, 0]) _kernel="host": 4×2
        "#]],
    );
}

#[test]
fn a_shape_cancels_against_a_fill() {
    check(
        "s Shape c\ny Fill s <>",
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            out = Identity(y-0-0-TransposeNCHWToNHWC): 2×4×6×8
            s = Shape(c): 4
            x = Placeholder(): 2×4×6×3
            y = Fill(s, <scalar>): 2×8×4×6
            y-0-0-TransposeNCHWToNHWC = Transpose(y, [0, 2, 3, 1]): 2×4×6×8
        "#]],
    );
}

#[test]
fn a_shape_does_not_cancel_against_axes() {
    check(
        "s Shape e\ne Slice c [0,0,0,0] [0,1,2,3]\ny Sum c s keep_dims=true",
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            e = Slice(c, e-1-VecPermuteNHWCToNCHW, e-2-VecPermuteNHWCToNCHW): 0×3×1×2
            e-1-VecPermuteNHWCToNCHW = VecPermute([0, 0, 0, 0]) _kernel="host": 4
            e-2-VecPermuteNHWCToNCHW = VecPermute([0, 1, 2, 3]) _kernel="host": 4
            out = Identity(y-0-0-TransposeNCHWToNHWC): 1×1×1×1
            s = Shape(e): 4
            s-0-0-VecPermuteNCHWToNHWC = VecPermute(s) _kernel="host": 4
            x = Placeholder(): 2×4×6×3
            y = Sum(c, y-1-DimMapNHWCToNCHW): 1×1×1×1
            y-0-0-TransposeNCHWToNHWC = Transpose(y, [0, 2, 3, 1]): 1×1×1×1
            y-1-DimMapNHWCToNCHW = DimMap(s-0-0-VecPermuteNCHWToNHWC) _kernel="host": 4
            ! unlike-pair: The converters between `s` and `y` stay, because one permutes sizes and the other renumbers axes; TensorFlow would cancel them all the same.
        "#]],
    );
}

#[test]
fn slice_masks_are_permuted() {
    check(
        "y StridedSlice c [0,1,0,0] [0,3,0,4] [1,1,1,1] begin_mask=13 end_mask=5",
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            out = Identity(y-0-0-TransposeNCHWToNHWC): 2×2×6×4
            x = Placeholder(): 2×4×6×3
            y = StridedSlice(c, y-1-VecPermuteNHWCToNCHW, y-2-VecPermuteNHWCToNCHW, y-3-VecPermuteNHWCToNCHW) begin_mask=11 end_mask=9: 2×4×2×6
            y-0-0-TransposeNCHWToNHWC = Transpose(y, [0, 2, 3, 1]): 2×2×6×4
            y-1-VecPermuteNHWCToNCHW = VecPermute([0, 1, 0, 0]) _kernel="host": 4
            y-2-VecPermuteNHWCToNCHW = VecPermute([0, 3, 0, 4]) _kernel="host": 4
            y-3-VecPermuteNHWCToNCHW = VecPermute([1, 1, 1, 1]) _kernel="host": 4
        "#]],
    );
}

#[test]
fn a_squeeze_needs_trusted_sizes() {
    let lines = "x Placeholder shape=<2x4x6x3>\nc Conv2D x <4x6x3x8> padding=VALID\ny Squeeze c squeeze_dims=[-3,-2]\nout Identity y";
    assert_eq!(codes_of(&Config::default(), lines, "y"), ["unsupported-form"]);
    check_with(
        &settings(&[("layout.aggressive", "true")]),
        lines,
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW, <4×6×3×8>) data_format="NCHW": 2×8×1×1
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            out = Identity(y): 2×8
            x = Placeholder(): 2×4×6×3
            y = Squeeze(c) squeeze_dims=[2, 3]: 2×8
        "#]],
    );
}

#[test]
fn five_dimensions() {
    let lines =
        "x Placeholder shape=<2x3x4x6x3>\nc Conv3D x <1x1x1x3x8>\nb BiasAdd c <8>\ny MaxPool3D b\nout Identity y";
    check_with(
        &Config::default(),
        lines,
        expect![[r#"
            b = BiasAdd(c, <8>) data_format="NCHW": 2×8×3×4×6
            b-0-0-TransposeNCDHWToNDHWC = Transpose(b, [0, 2, 3, 4, 1]): 2×3×4×6×8
            c = Conv3D(c-0-TransposeNDHWCToNCDHW, <1×1×1×3×8>) data_format="NCDHW": 2×8×3×4×6
            c-0-TransposeNDHWCToNCDHW = Transpose(x, [0, 4, 1, 2, 3]): 2×3×3×4×6
            out = Identity(y): 2×3×4×6×8
            x = Placeholder(): 2×3×4×6×3
            y = MaxPool3D(b-0-0-TransposeNCDHWToNDHWC): 2×3×4×6×8
            ! grappler-misses: `y` is left alone, because Grappler compares its 5-D data_format with the 4-D name, and so never converts it.
            ! stays-at-unconverted: A transpose stays between `b`, now in NCDHW, and `y`, which keeps NDHWC because Grappler compares its 5-D data_format with the 4-D name, and so never converts it.
        "#]],
    );
}

#[test]
fn on_a_cpu_a_vector_runs_along_the_width() {
    let lines = "x Placeholder shape=<2x3x6x6>\nc Conv2D x <1x1x3x8> data_format=NCHW\ny Mul c <6>\nout Identity y";
    check_with(
        &Config { target: Some(Target::Cpu), ..Config::default() },
        lines,
        expect![[r#"
            c = Conv2D(c-0-TransposeNCHWToNHWC, <1×1×3×8>) data_format="NHWC": 2×6×6×8
            c-0-TransposeNCHWToNHWC = Transpose(x, [0, 2, 3, 1]): 2×6×6×3
            out = Identity(y-0-0-TransposeNHWCToNCHW): 2×8×6×6
            x = Placeholder(): 2×3×6×6
            y = Mul(c, y-1-ReshapeNCHWToNHWC): 2×6×6×8
            y-0-0-TransposeNHWCToNCHW = Transpose(y, [0, 3, 1, 2]): 2×8×6×6
            y-1-ReshapeNCHWToNHWC = Reshape(<6>, [1, 1, 6, 1]): 1×1×6×1
            ! tensorflow-wrong: `y` is converted correctly here, but TensorFlow would lay its vector along H where it runs along W: a shape error, or wrong values if H equals W.
        "#]],
    );
}

#[test]
fn a_select_broadcasts_its_operands_properly() {
    check(
        "m Greater <8> <>\ns SelectV2 m c c\nt Greater s <>\ny SelectV2 t s <>",
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            m = Greater(<8>, <scalar>): 8
            out = Identity(y-0-0-TransposeNCHWToNHWC): 2×4×6×8
            s = SelectV2(s-0-ReshapeNHWCToNCHW, c, c): 2×8×4×6
            s-0-ReshapeNHWCToNCHW = Reshape(m, [1, 8, 1, 1]): 1×8×1×1
            t = Greater(s, <scalar>): 2×8×4×6
            x = Placeholder(): 2×4×6×3
            y = SelectV2(t, s, <scalar>): 2×8×4×6
            y-0-0-TransposeNCHWToNHWC = Transpose(y, [0, 2, 3, 1]): 2×4×6×8
            ! tensorflow-wrong: `s` is converted correctly here, but TensorFlow would leave its condition to broadcast along another axis: a shape error, or wrong values.
            ! tensorflow-fails: `y` is converted correctly here, but TensorFlow would transpose input 2, which has rank 0, and fail.
        "#]],
    );
}

#[test]
fn a_quantized_axis_is_mapped() {
    check(
        "y QuantizeAndDequantizeV2 c <8> <8> axis=3",
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            out = Identity(y-0-0-TransposeNCHWToNHWC): 2×4×6×8
            x = Placeholder(): 2×4×6×3
            y = QuantizeAndDequantizeV2(c, <8>, <8>) axis=1: 2×8×4×6
            y-0-0-TransposeNCHWToNHWC = Transpose(y, [0, 2, 3, 1]): 2×4×6×8
            ! tensorflow-wrong: `y` is converted correctly here, but TensorFlow would leave its axis at 3 where 1 is right, and quantize along the wrong one.
        "#]],
    );
}

#[test]
fn a_taken_name_is_not_overwritten() {
    check(
        "c-0-TransposeNHWCToNCHW-LayoutOptimizer Neg x\ny Softmax c",
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW_1, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-0-TransposeNCHWToNHWC = Transpose(c, [0, 2, 3, 1]): 2×4×6×8
            c-0-TransposeNHWCToNCHW = Neg(x): 2×4×6×3
            c-0-TransposeNHWCToNCHW_1 = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            out = Identity(y): 2×4×6×8
            x = Placeholder(): 2×4×6×3
            y = Softmax(c-0-0-TransposeNCHWToNHWC): 2×4×6×8
            ! tensorflow-wrong: A converter of `c` gets another name here; TensorFlow would overwrite `c-0-TransposeNHWCToNCHW`, and its consumers would read another tensor.
            ! stays-at-wall: A transpose stays between `c`, now in NCHW, and `y`, which keeps NHWC because Grappler has no layout rule for Softmax.
        "#]],
    );
}

#[test]
fn a_loop_converts_whole() {
    check(
        &while_loop("y", "c", "y/body Conv2D y/switch:1 y/filter"),
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            out = Identity(y-0-0-TransposeNCHWToNHWC): 2×4×6×8
            x = Placeholder(): 2×4×6×3
            y = Exit(y/switch): 2×8×4×6
            y-0-0-TransposeNCHWToNHWC = Transpose(y, [0, 2, 3, 1]): 2×4×6×8
            y/body = Conv2D(y/switch:1, y/filter) data_format="NCHW": 2×8×4×6
            y/enter = Enter(c): 2×8×4×6
            y/filter = Enter(<1×1×8×8>): 1×1×8×8
            y/merge = Merge(y/enter, y/next): 2×8×4×6
            y/next = NextIteration(y/body): 2×8×4×6
            y/switch = Switch(y/merge, y/test): 2×8×4×6
            y/test = Opaque(^y/merge): unknown rank
        "#]],
    );
}

#[test]
fn a_back_edge_does_not_convert_alone() {
    let lines = after_conv(&while_loop("y", "<2x4x6x8>", "y/body Conv2D y/switch:1 y/filter"));
    assert_eq!(codes_of(&Config::default(), &lines, "y/next"), ["tensorflow-fails"]);
}

const SANDWICH: &str = "a Transpose c [0,3,1,2]\np Pad a [0,0,0,0,1,2,3,4]<4x2>\ny Transpose p [0,2,3,1]";

#[test]
fn transposes_cancel_around_a_pad() {
    check(
        SANDWICH,
        expect![[r#"
            a = Identity(c-0-0-TransposeNCHWToNHWC): 2×4×6×8
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-0-TransposeNCHWToNHWC = Transpose(c, [0, 2, 3, 1]): 2×4×6×8
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            out = Identity(y): 2×7×13×8
            p = Pad(a, [0, 0, 1, 2, 3, 4, 0, 0]): 2×7×13×8
            x = Placeholder(): 2×4×6×3
            y = Identity(p): 2×7×13×8
            ! stays-at-wall: A transpose stays between `c`, now in NCHW, and `a`, which keeps NHWC because it was still a Transpose when transposes were pushed.
        "#]],
    );
}

#[test]
fn what_keeps_transposes_around_a_pad() {
    let pad_codes = |config: &Config, lines: &str| codes_of(config, &after_conv(lines), "p")[1..].to_vec();
    let plain = Config::default();
    for preserved in ["p", "a", "p/1"] {
        assert_eq!(
            pad_codes(&Config { keep: vec![preserved.into()], ..plain.clone() }, SANDWICH),
            ["tensorflow-wrong"]
        );
    }
    for other_reader in ["z Neg a", "z Neg p", "z Pad x p/1"] {
        assert_eq!(pad_codes(&plain, &format!("{SANDWICH}\n{other_reader}")), ["pad-blocked"]);
    }
    assert_eq!(pad_codes(&plain, &SANDWICH.replace("[0,2,3,1]", "[0,2,1,3]")), ["pad-blocked"]);
    assert_eq!(pad_codes(&plain, &SANDWICH.replace("[0,2,3,1]", "[0,2,3,1]L Tperm=DT_INT64")), ["grappler-misses"]);

    let twice = format!(
        "{}\nq Pad b [0,0,1,1,0,0,0,0]<4x2>\ny Transpose q [0,3,1,2]",
        SANDWICH.replace("y Transpose", "b Transpose")
    );
    assert_eq!(codes_of(&plain, &after_conv(&twice), "q")[1..], ["tensorflow-wrong"]);
}

#[test]
fn the_pad_rule_alone_needs_aggressive_mode() {
    let lines = format!("c Placeholder shape=<2x4x6x8>\n{SANDWICH}");
    assert_eq!(codes_of(&Config::default(), &lines, "p"), [""; 0]);
    assert!(codes_of(&settings(&[("layout.aggressive", "true")]), &lines, "p").contains(&"pad-cancelled"));
}

#[test]
fn each_candidate_gets_the_right_verdict() {
    for (line, code) in [
        ("y Conv2D c <1x1x8x8> device=/job:a/device:XLA_GPU:1", "wrapped"),
        ("y Conv2D c <1x1x8x8> device=/cpu:0", "other-device"),
        ("y Conv2D c <1x1x8x8> device=/device:GPU:*", "other-device"),
        ("y Conv2D c <1x1x4x8> data_format=NCHW", "already-in-layout"),
        ("y Conv2D c <1x1x8x8> T=DT_INT32", "unsupported-form"),
        ("y Conv2D c <1x1x8x8> strides=[1,1]", "tensorflow-fails"),
        ("y Conv2D c", "malformed"),
        ("y FusedBatchNormGradV3 c c <8> <8> <8> <8> U=DT_FLOAT", "wrapped"),
        ("y FusedBatchNormGradV3 c c <8> <8> <8> <8> U=DT_FLOAT is_training=false", "unsupported-form"),
        ("y _FusedBatchNormEx c <8> <8> <8> <8> c U=DT_FLOAT num_side_inputs=1", "wrapped"),
        ("y FusedConv2DBiasActivation c <1x1x8x8> <8> <0> <> <> Tbias=DT_FLOAT", "wrapped"),
        ("y MaxPoolGradGradV2 c c c [1,1,1,1] [1,1,1,1]", "wrapped"),
        ("y AvgPoolGrad [2,4,6,8] c", "wrapped"),
        ("y DepthToSpace c block_size=2", "wrapped"),
        ("z Placeholder shape=<2x4x6x8>\ny BiasAdd z <8>", "rank-unknown"),
        ("z Placeholder shape=<2x4x6x8>\ny BiasAdd z <8>\nd MaxPool y", "wrapped"),
        ("s StridedSlice c [0,0,0,0] [2,4,6,8] k\nk Neg [-1,-1,-1,-1] T=DT_INT32\ny BiasAdd s <8>", "rank-unknown"),
        ("y BiasAdd <2x8> <8>", "not-an-image"),
        ("y Relu x", "no-transpose-above"),
        ("t Transpose c [0,3,1,2]\ny Relu t", "no-transpose-above"),
        ("r Relu c device=/cpu:0\ny Relu r", "pushed"),
        ("m Mean c [1,2]\nk Max m [0]\ny Mul <2x4x6x8> k", "no-transpose-above"),
        ("y Mean c [-2,1]", "pushed"),
        ("y Mean c [3]", "pushed"),
        ("y Mean c [1]", "unsupported-form"),
        ("y Mean c 3", "unsupported-form"),
        ("y Mean c 1 keep_dims=true", "pushed"),
        ("y Tile c [1,2,1,1]", "pushed"),
        ("y ReverseV2 c [1]", "pushed"),
        ("y StridedSlice c [0,1] [2,3] [1,1]", "unsupported-form"),
        ("b Identity [0,1] T=DT_INT32\ny StridedSlice c b b e\ne Identity [1,1] T=DT_INT32", "tensorflow-wrong"),
        ("y Bitcast c type=DT_INT32", "pushed"),
        ("y Merge c <2x4x6x8>", "unsupported-form"),
        ("y Merge c c", "pushed"),
        ("y IdentityN x c T=[DT_FLOAT,DT_FLOAT]", "pushed"),
        ("y SelectV2 m c <4x6x8>\nm Greater c <>", "tensorflow-fails"),
    ] {
        assert_eq!(
            codes_of(&Config::default(), &after_conv(&format!("{line}\nreader Softmax c")), "y").first(),
            Some(&code),
            "{line}"
        );
    }
    let lines = after_conv("y Relu c\nidle Relu c");
    let fetching = |name: &str| Config { fetch: vec![name.into()], ..Config::default() };
    assert_eq!(codes_of(&fetching("y:0"), &lines, "y"), ["preserved"]);
    assert_eq!(codes_of(&fetching("out"), &lines, "idle"), ["unused"]);
    let unplaced = Config { place: false, ..Config::default() };
    assert_eq!(codes_of(&unplaced, &lines, "c"), ["not-placed"]);
    assert_eq!(
        codes_of(&Config { target: Some(Target::assumed().clone()), ..unplaced }, &lines, "c"),
        ["other-device"]
    );
}

#[test]
fn the_direction() {
    let trace = |target: &str, pairs: &[(&str, &str)], convs: &[&str]| {
        let convs = convs.iter().enumerate().map(|(index, conv)| format!("c{index} {conv}")).join("\n");
        let config = Config { target: Some(target.parse().unwrap()), ..settings(pairs) };
        checked_run(&model(&format!("x Placeholder\n{convs}")), &config).trace
    };
    let direction =
        |target: &str, pairs: &[(&str, &str)], convs: &[&str]| trace(target, pairs, convs).phases[0].idle_note.clone();
    let (float, half, backprop) = ("Conv2D x x", "Conv2D x x T=DT_HALF", "Conv2DBackpropFilter x x x");
    let (to_nchw, to_nhwc) = ("NCHW", "NHWC");
    assert_eq!(direction("gpu:7.0", &[], &[half, float]), to_nhwc);
    assert_eq!(direction("gpu:7.0", &[], &[half, float, float]), to_nchw);
    assert_eq!(direction("gpu:7.0,gpu:6.0", &[], &[half]), to_nhwc);
    assert_eq!(direction("gpu:7.0,gpu:6.0,gpu:6.1", &[], &[half]), to_nchw);
    assert_eq!(direction("gpu:8.0", &[], &[float]), to_nhwc);
    assert_eq!(direction("gpu:8.0", &[], &[float, backprop]), to_nchw);
    assert_eq!(direction("gpu:8.0", &[("layout.tf32", "off")], &[float]), to_nchw);
    assert_eq!(direction("gpu:8.0", &[], &[]), to_nchw);
    assert_eq!(direction("gpu:6.0", &[("layout.enforced_layout", "nhwc")], &[float]), to_nhwc);
    assert_eq!(direction("cpu", &[("layout.enforced_layout", "NCHW")], &[float]), to_nhwc);
    for conversion in ["none", "NHWC_TO_NCHW"] {
        let idle = trace("cpu", &[("layout.cpu_layout_conversion", conversion)], &[float]);
        assert_eq!((&*idle.phases[0].idle_note, &*idle.passes[0].summary), ("none", "no conversion"));
    }
}

#[test]
fn recorded_shapes_go_from_all_but_arguments() {
    let model = model(
        "a _Arg index=0 _output_shapes=<1x4x4x3>\nc Conv2D a <1x1x3x8> _output_shapes=<1x4x4x8>\ny Softmax c _output_shapes=<1x4x4x8>",
    );
    let run = checked_run(&model, &Config::default());
    let graph = &run.cursor.graph;
    let annotated =
        graph.ids().filter(|&id| graph[id].attr("_output_shapes").is_some()).map(|id| graph[id].name.as_str());
    assert_eq!(annotated.collect_vec(), ["a"]);
}
