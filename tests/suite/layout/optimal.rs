//! The optimal strategy on small graphs.

use expect_test::{Expect, expect};
use itertools::Itertools;
use passlens::unstable::engine::{
    driver::{Config, parse_feed},
    ir::Target,
    passes::layout::codes,
};

use super::{after_conv, check_with, codes_of, settings};
use crate::support::{checked_run, encode, model, parse, pbtxt, while_loop};

pub fn optimal() -> Config {
    settings(&[("layout.strategy", "optimal")])
}

/// `lines` lie between the convolutions `c` and `d`, and define `y`.
fn between_convs(lines: &str, expected: Expect) {
    let lines =
        format!("x Placeholder shape=<2x4x6x3>\nc Conv2D x <1x1x3x8>\n{lines}\nd Conv2D y <1x1x8x1>\nout Identity d");
    check_with(&optimal(), &lines, expected);
}

/// The tensors whose transposes copy something.
fn transposed(config: &Config, lines: &str) -> Vec<String> {
    let run = checked_run(&model(lines), config);
    let graph = &run.cursor.graph;
    let copies = passlens::unstable::engine::infer::cost::transposes(&run.cursor, &run.roles)
        .into_iter()
        .filter(|(_, copies)| *copies);
    copies.map(|(id, _)| graph.spell(graph[id].inputs()[0]).to_string()).sorted().collect()
}

#[test]
fn the_whole_trace_says_what_forces_each_transpose() {
    let lines = "x Placeholder shape=<2x4x6x3>\np Pad x [0,0,1,1,1,1,0,0]<4x2>\nc Conv2D p <1x1x3x8>\nr Relu c
                 s Softmax r\nm Softmax r\ny AddV2 s m\nout Identity y";
    let trace = checked_run(&model(lines), &optimal()).trace;
    let phases = trace.phases.iter().map(|phase| {
        let remarks = trace.remarks[phase.remarks.clone()].iter();
        format!(
            "{}\n{}",
            phase.path(),
            remarks.map(|remark| format!("  {}: {}\n", remark.code.id, remark.message)).join("")
        )
    });
    expect![[r#"
        layout/direction
          direction: The layout to aim for is NCHW, because NHWC pays only on tensor cores, and no convolution can use them (float32 needs compute capability 8.0).
        layout/cut
          cut-chosen: With 1 op bound to NCHW and 2 free, the cheapest cut takes 2 transposes and 3.6 KiB per run.
          cut-here: The cut crosses `x`, between its producer, which keeps NHWC because it is fed, and `c`, which works in NCHW; at 576 B this is the smaller of the 2 tensors between them, which go up to 1.1 KiB.
          cut-here: The cut crosses `r` for its 2 readers, between `c`, which works in NCHW, and `s`, which keeps NHWC because there is no layout rule for Softmax; it copies 3 KiB, as it would on either of the 2 tensors between them.
          no-gain: `y` is left alone, because no change of layout reaches it.
          preserved: `out` is left alone, because it is fetched.
        layout/convert
          region-converted: The region of `c` and 2 more nodes now works in NCHW, because 1 op must take the target's layout, and the rest costs least with that; its border gets 2 transposes, with 1 constant permuted ahead of time.
        layout/place
          stays-at-preserved: A transpose stays on `x`, between its producer, which keeps NHWC because it is fed, and `c`, which works in NCHW; at 576 B this is the smaller of the 2 tensors between them, which go up to 1.1 KiB.
          stays-at-wall: A transpose stays on `r` for its 2 readers, between `c`, which works in NCHW, and `s`, which keeps NHWC because there is no layout rule for Softmax; it copies 3 KiB, as it would on either of the 2 tensors between them.
        layout/tidy
          sorted: The nodes are sorted, so that each comes after its inputs.
    "#]].assert_eq(&phases.collect::<String>());
}

#[test]
fn a_small_tensor_is_passed_over_where_it_would_need_company() {
    let lines = "x Placeholder shape=<2x4x6x8>\na Slice x [0,0,0,0] [2,4,6,6]\nb Slice x [0,0,0,2] [2,4,6,6]
                 c Conv2D a <1x1x6x1>\nd Conv2D b <1x1x6x1>\ny AddV2 c d\nout Identity y";
    assert_eq!(transposed(&optimal(), lines), ["x"]);
    let trace = checked_run(&model(lines), &optimal()).trace;
    let stays = trace.remarks.iter().find(|remark| remark.code == &codes::STAYS_PRESERVED).unwrap();
    expect!["A transpose stays on `x` for its 2 readers, between its producer, which keeps NHWC because it is fed, and `c`, which works in NCHW; it copies 1.5 KiB, and though `a` on the way has only 1.1 KiB, a transpose there needs more on other branches, which is no cheaper in all."].assert_eq(&stays.message);
    assert_eq!(transposed(&optimal(), &lines.replace(",6]", ",3]").replace("1x1x6", "1x1x3")), ["a", "b"]);
}

#[test]
fn constants_are_permuted_without_disturbing_their_other_users() {
    between_convs(
        "shared Identity [0,0,1,1,0,0,0,0]<4x2> T=DT_INT32\np Pad c shared\nother Pad x shared
         a Mul p <8>\nb Sub a <6x8>\ny ConcatV2 b b 1",
        expect![[r#"
            a = Mul(p, <1×8×1×1>): 2×8×6×6
            b = Sub(a, <1×8×1×6>): 2×8×6×6
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            d = Conv2D(y, <1×1×8×1>) data_format="NCHW": 2×1×12×6
            d-0-0-TransposeNCHWToNHWC = Transpose(d, [0, 2, 3, 1]): 2×12×6×1
            other = Pad(x, shared): 2×6×6×3
            out = Identity(d-0-0-TransposeNCHWToNHWC): 2×12×6×1
            p = Pad(c, [0, 0, 0, 0, 1, 1, 0, 0]): 2×8×6×6
            shared = Identity([0, 0, 1, 1, 0, 0, 0, 0]): 4×2
            x = Placeholder(): 2×4×6×3
            y = ConcatV2(b, b, 2): 2×8×12×6
        "#]],
    );
}

#[test]
fn the_elements_of_a_constant_move_with_its_axes() {
    let lines = "x Placeholder shape=<1x4x2x3> dtype=DT_INT32\nc MaxPool x T=DT_INT32
                 y AddV2 c [1,2,3,4,5,6]<2x3> T=DT_INT32\nd MaxPool y T=DT_INT32\nout Identity d T=DT_INT32";
    let graph = checked_run(&model(lines), &optimal()).cursor.graph.clone();
    let constant = graph[graph.named("y/1").unwrap()].constant().unwrap();
    assert_eq!(format!("{} {constant}", constant.shape), "1×3×1×2 [1, 4, 2, 5, 3, 6]");
}

#[test]
fn computed_operands_of_any_rank_follow() {
    between_convs(
        "v Placeholder shape=<?>\nm Placeholder shape=<?x8>\nt Placeholder shape=<4x6x8>\na Mul v c\nb Sub a m\ny Maximum b t",
        expect![[r#"
            a = Mul(a-0-ReshapeNHWCToNCHW, c): 2×8×4×6
            a-0-ReshapeNHWCToNCHW = Reshape(v, [1, -1, 1, 1]): 1×?×1×1
            b = Sub(a, b-1-ExpandDimsNHWCToNCHW): 2×8×4×6
            b-1-ExpandDimsNHWCToNCHW = ExpandDims(b-1-Transpose, 1): 8×1×?
            b-1-Transpose = Transpose(m, [1, 0]): 8×?
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            d = Conv2D(y, <1×1×8×1>) data_format="NCHW": 2×1×4×6
            d-0-0-TransposeNCHWToNHWC = Transpose(d, [0, 2, 3, 1]): 2×4×6×1
            m = Placeholder(): ?×8
            out = Identity(d-0-0-TransposeNCHWToNHWC): 2×4×6×1
            t = Placeholder(): 4×6×8
            v = Placeholder(): ?
            x = Placeholder(): 2×4×6×3
            y = Maximum(b, y-1-Transpose): 2×8×4×6
            y-1-Transpose = Transpose(t, [2, 0, 1]): 8×4×6
        "#]],
    );
}

#[test]
fn slices_and_reductions_follow_in_any_form() {
    between_convs(
        "y StridedSlice c [0,1] [0,9] [1,1] ellipsis_mask=1 begin_mask=2
         row StridedSlice y [0,2] [0,3] [1,1] begin_mask=1 end_mask=1 shrink_axis_mask=2\nkept Identity row
         most ArgMax y -1\nfound Identity most T=DT_INT64",
        expect![[r#"
            c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
            c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
            d = Conv2D(y, <1×1×8×1>) data_format="NCHW": 2×1×4×6
            d-0-0-TransposeNCHWToNHWC = Transpose(d, [0, 2, 3, 1]): 2×4×6×1
            found = Identity(most): 2×4×6
            kept = Identity(row-0-0-Transpose): 2×6×8
            most = ArgMax(y, 1): 2×4×6
            out = Identity(d-0-0-TransposeNCHWToNHWC): 2×4×6×1
            row = StridedSlice(y, [0, 0, 2, 0], [0, 0, 3, 0], [1, 1, 1, 1]) begin_mask=11 end_mask=11 shrink_axis_mask=4: 2×8×6
            row-0-0-Transpose = Transpose(row, [0, 2, 1]): 2×6×8
            x = Placeholder(): 2×4×6×3
            y = StridedSlice(c, [0, 1, 0, 0], [0, 9, 0, 0], [1, 1, 1, 1]) begin_mask=15 ellipsis_mask=0 end_mask=13: 2×8×4×6
        "#]],
    );
}

#[test]
fn only_what_a_run_decides_needs_a_converter() {
    let ops = |batch: &str| {
        let lines = format!(
            "x Placeholder shape=<{batch}x4x6x3>\naxis Placeholder dtype=DT_INT32 shape=<1>\nc Conv2D x <1x1x3x8>
             s Shape c\nf Fill s <>\nr ReverseV2 c axis\ny AddV2 r f\nd Conv2D y <1x1x8x1>\nout Identity d"
        );
        let graph = checked_run(&model(&lines), &optimal()).cursor.graph.clone();
        graph.ids().map(|id| graph[id].op.to_string()).filter(|op| op.starts_with("DataFormat")).collect_vec()
    };
    assert_eq!([ops("2"), ops("?")], [["DataFormatDimMap"], ["DataFormatDimMap"]]);
}

#[test]
fn no_size_that_is_only_fed_is_written_into_the_graph() {
    let lines = "x Placeholder shape=<?x4x6x3>\nc Conv2D x <1x1x3x8>\ny Shape c\nout Identity y T=DT_INT32";
    check_with(
        &Config { feed: [parse_feed("x=2x4x6x3").unwrap()].into(), ..optimal() },
        lines,
        expect![[r#"
        c = Conv2D(c-0-TransposeNHWCToNCHW, <1×1×3×8>) data_format="NCHW": 2×8×4×6
        c-0-TransposeNHWCToNCHW = Transpose(x, [0, 3, 1, 2]): 2×3×4×6
        out = Identity(y-0-0-VecPermuteNCHWToNHWC): 4
        x = Placeholder(): 2×4×6×3
        y = Shape(c): 4
        y-0-0-VecPermuteNCHWToNHWC = VecPermute(y) _kernel="host": 4
    "#]],
    );
}

const CONVERTED: &str = "x Placeholder shape=<2x3x4x6>\na Transpose x [0,2,3,1]\nc Conv2D a <1x1x3x8>
    b Transpose c [0,3,1,2]\nr Relu b\ne Transpose r [0,2,3,1]\nd Conv2D e <1x1x8x8>\nout Transpose d [0,3,1,2]";

#[test]
fn the_transposes_of_a_converted_model_vanish() {
    check_with(
        &optimal(),
        CONVERTED,
        expect![[r#"
        c = Conv2D(x, <1×1×3×8>) data_format="NCHW": 2×8×4×6
        d = Conv2D(r, <1×1×8×8>) data_format="NCHW": 2×8×4×6
        out = Identity(d): 2×8×4×6
        r = Relu(c): 2×8×4×6
        x = Placeholder(): 2×3×4×6
    "#]],
    );
    // Where the convolutions stay, the ops between them come over.
    assert_eq!(transposed(&Config { target: Some(Target::Cpu), ..optimal() }, CONVERTED), ["d", "x"]);
}

#[test]
fn transposes_of_any_kind_merge() {
    let check =
        |lines: &str, expected| check_with(&optimal(), &format!("x Placeholder shape=<2x3x4>\n{lines}"), expected);
    check(
        "a Transpose x [1,0,2]\nb Transpose a [0,2,1]\nout Softmax b",
        expect![[r#"
            b = Transpose(x, [1, 2, 0]): 3×4×2
            out = Softmax(b): 3×4×2
            x = Placeholder(): 2×3×4
            ! stays-original: A transpose stays on `x`, between its producer, which keeps its order of axes because it is fed, and `out`, which keeps its order of axes because it is fetched; it copies 96 B, and no other tensor lies between them.
        "#]],
    );
    check(
        "a Transpose x [2,0,1]\np Pad a [1,0,0,0,0,0]<3x2>\nr Relu p ^a\nb Transpose r [1,2,0]\nout Softmax b",
        expect![[r#"
            out = Softmax(r): 2×3×5
            p = Pad(x, [0, 0, 0, 0, 1, 0]): 2×3×5
            r = Relu(p, ^x): 2×3×5
            x = Placeholder(): 2×3×4
        "#]],
    );
    check(
        "a Transpose x [1,0,2] ^x\nb Transpose a [1,0,2]\nout Softmax b",
        expect![[r#"
            a = Transpose(x, [1, 0, 2], ^x): 3×2×4
            b = Transpose(a, [1, 0, 2]): 2×3×4
            out = Softmax(b): 2×3×4
            x = Placeholder(): 2×3×4
            ! stays-original: A transpose stays on `a`, between its producer, which keeps its order of axes because it is a transpose that cannot move, and `out`, which keeps its order of axes because it is fetched; it copies 96 B, and no other tensor lies between them.
            ! stays-original: `a` stays as the file has it, and outside the cut, because it has a control input.
        "#]],
    );
}

#[test]
fn the_transpose_of_a_gradient_merges_too() {
    let lines = "x Placeholder shape=<2x3x4>\na Transpose x [1,2,0]\nback InvertPermutation a/1 T=DT_INT32\nb Transpose a back\nout Softmax b";
    assert_eq!(
        crate::support::wiring(&checked_run(&model(lines), &optimal()).cursor.graph),
        "x=Placeholder() out=Softmax(x)"
    );
}

#[test]
fn nothing_is_colocated_with_a_transpose_that_went() {
    let text = pbtxt(CONVERTED)
        .replace(r#"op: "Relu""#, r#"op: "Relu" attr { key: "_class" value { list { s: "loc:@b" } } }"#);
    let model = parse(text);
    let written =
        |graph| String::from_utf8(encode(&model, graph, passlens::unstable::formats::Encoding::Text)).unwrap();
    assert!(
        written(&model.graph).contains("loc:@b")
            && !written(&checked_run(&model, &optimal()).cursor.graph).contains("loc:@")
    );
}

#[test]
fn a_loop_changes_as_a_whole() {
    let body = while_loop("y", "x", "y/body Conv2D y/switch:1 y/filter");
    assert_eq!(transposed(&optimal(), &format!("x Placeholder shape=<2x4x6x8>\n{body}\nout Identity y")), ["x", "y"]);
}

#[test]
fn feeds_and_fetches_decide_where_it_is_cheapest() {
    // Unknown sizes still show that a pool shrinks.
    let lines = "x Placeholder shape=<?x?x?x?x3>\np MaxPool3D x ksize=[1,2,2,2,1] strides=[1,2,2,2,1]\nc Conv3D p <1x1x1x3x1>\nout Identity c";
    assert_eq!(transposed(&optimal(), lines), ["p"]);

    let lines = "x Placeholder shape=<1x?x?x3>\ns Slice x [0,0,0,0] [1,50,50,3]\np Pad x [0,0,0,0,0,0,0,0]<4x2>
                 t Tile s [1,2,2,1]\nc Conv2D t <1x1x3x1>\nout Identity c";
    assert_eq!(transposed(&optimal(), lines), ["s"]);
    let lines = "x Placeholder shape=<1x?x?x3>\nb Placeholder shape=<1x40x40x3>\nm Mean x [1] keep_dims=true
                 p Pad m [0,0,0,0,0,0,0,0]<4x2>\nc Conv2D x <1x1x3x1>\nd Conv2D p <1x1x3x1>\ny AddV2 c d\nout Identity y";
    assert_eq!(transposed(&optimal(), lines), ["x"]);
    assert_eq!(transposed(&Config { feed: [parse_feed("x=1x1x1x3").unwrap()].into(), ..optimal() }, lines), [""; 0]);

    // What no fetch needs costs nothing.
    let lines = after_conv("y Mean c [1,2]\nunneeded Softmax c");
    assert_eq!(transposed(&optimal(), &lines), ["c", "x"]);
    assert_eq!(transposed(&Config { fetch: vec!["out".into()], ..optimal() }, &lines), ["x"]);
}

#[test]
fn what_keeps_its_layout_says_why() {
    let why = |lines: &str| codes_of(&optimal(), &after_conv(lines), "y")[0];
    assert_eq!(why("y MaxPool c device=/cpu:0"), "other-device");
    assert_eq!(why("s Softmax c\ny Relu s"), "no-gain");
    assert_eq!(why("any Placeholder\ny Mul c any"), "rank-unknown");
    assert_eq!(why("axes Placeholder dtype=DT_INT32 shape=<2>\ny Sum c axes"), "unsupported-form");
    assert_eq!(why("y StridedSlice c [0] [0] [1] new_axis_mask=1"), "unsupported-form");
    assert_eq!(why("y Relu c c"), "malformed");
}
