//! The user's own changes, as a first pass.

use expect_test::expect;
use itertools::Itertools;
use passlens::unstable::engine::driver::Config;

use crate::{
    folder::Folder,
    support::{checked_run, model, pbtxt, run, wiring},
};

const NETWORK: &str = "x Placeholder shape=<1x4x6x8>\nc Conv2D x <3x3x8x8>\nr Relu c\nt Tanh r\ny Identity t";

fn config(edits: &str) -> Config {
    let mut config = Config { passes: Vec::new(), ..Config::default() };
    for (key, value) in edits.split(' ').map(|edit| edit.split_once('=').unwrap()) {
        config.set(&format!("edit.{key}"), value).unwrap();
    }
    config
}

#[test]
fn each_kind_of_edit_says_what_it_did() {
    let edits = [
        "r.op=elu",
        "r.bypass=yes",
        "y.bypass=true",
        "r.device=cpu",
        "c.padding=valid",
        "c.dtype=fp16",
        "r.dtype=half t.DTYPE=DT_HALF",
    ];
    let outcomes = edits.map(|edits| {
        let run = checked_run(&model(NETWORK), &config(edits));
        let (graph, said) = (&run.cursor.graph, run.trace.remarks.iter().map(|remark| &remark.message).join(" "));
        format!("{edits}: {said}\n  {}\n  y is {}\n", wiring(graph), run.cursor.shapes[graph.resolve("y").unwrap()])
    });
    expect![[r#"
        r.op=elu: By your edit, `r` goes from Relu to Elu.
          x=Placeholder() c/1=Const() c=Conv2D(x c/1) r=Elu(c) t=Tanh(r) y=Identity(t)
          y is float32 1×4×6×8 NHWC
        r.bypass=yes: By your edit, `r` is bypassed: its readers read `c`.
          x=Placeholder() c/1=Const() c=Conv2D(x c/1) t=Tanh(c) y=Identity(t)
          y is float32 1×4×6×8 NHWC
        y.bypass=true: By your edit, `y` only passes `t` on.
          x=Placeholder() c/1=Const() c=Conv2D(x c/1) r=Relu(c) t=Tanh(r) y=Identity(t)
          y is float32 1×4×6×8 NHWC
        r.device=cpu: By your edit, `r` is on /device:CPU:0.
          x=Placeholder() c/1=Const() c=Conv2D(x c/1) r=Relu(c) t=Tanh(r) y=Identity(t)
          y is float32 1×4×6×8 NHWC
        c.padding=valid: By your edit, `c` has padding = "VALID".
          x=Placeholder() c/1=Const() c=Conv2D(x c/1) r=Relu(c) t=Tanh(r) y=Identity(t)
          y is float32 1×2×4×8 NHWC
        c.dtype=fp16: By your edit, `c` computes in float16, with casts to its neighbours.
          x=Placeholder() c/1=Const() c=Conv2D(c/edit_cast c/1) r=Relu(c/edit_cast_1) t=Tanh(r) y=Identity(t) c/edit_cast=Cast(x) c/edit_cast_1=Cast(c)
          y is float32 1×4×6×8 NHWC
        r.dtype=half t.DTYPE=DT_HALF: By your edit, `r` computes in float16, with casts to its neighbours. By your edit, `t` computes in float16, with casts to its neighbours.
          x=Placeholder() c/1=Const() c=Conv2D(x c/1) r=Relu(r/edit_cast) t=Tanh(r) y=Identity(t/edit_cast) r/edit_cast=Cast(c) t/edit_cast=Cast(t)
          y is float32 1×4×6×8 NHWC
    "#]].assert_eq(&outcomes.concat());
}

#[test]
fn naming_the_op_that_a_node_has_changes_nothing() {
    let trace = checked_run(&model(NETWORK), &config("r.op=RELU")).trace;
    assert_eq!(trace.remarks[0].message, "By your edit, `r` keeps its op, Relu.");
}

#[test]
fn an_edit_splits_a_cluster() {
    let chain = model("x Placeholder shape=<4>\na Neg x\nb Abs a\nc Exp b\nd Neg c\ne Abs d\ny Lgamma e");
    let clusters = |edits| {
        let passes = passlens::unstable::engine::driver::parse_passes("ngraph").unwrap();
        checked_run(&chain, &Config { passes, ..config(edits) }).clusters().count()
    };
    assert_eq!(["c.op=Tanh", "c.op=Lgamma"].map(clusters), [1, 2]);
}

#[test]
fn an_edit_that_tensorflow_would_refuse_is_made_with_a_warning() {
    for (lines, edit) in
        [("x Placeholder shape=<2x3>\ny MatMul x <3x4>", "y.transpose_a=true"), (NETWORK, "c.strides=1,2")]
    {
        let remarks = run(&model(lines), &config(edit)).trace.remarks;
        assert_eq!(remarks.iter().map(|remark| remark.code.id).collect_vec(), ["edited", "edit-doubtful"], "{edit}");
    }
}

#[test]
fn an_impossible_edit_is_refused_with_its_cause() {
    let folder = Folder::with(&pbtxt(NETWORK));
    let edits = [
        "rr.op=Elu",
        "r.op=Rellu",
        "r.op=AddV2",
        "r.dtype=flaot32",
        "r.dtype=string",
        "c.paddin=SAME",
        "c.padding=FULL",
        "c.strides=a",
        "x.bypass=true",
        "r.device=/a/b",
        "r=Elu",
    ];
    let refusals = edits.map(|edit| folder.refusal(&format!("optimize in.pbtxt -o out.pb --set edit.{edit}")));
    expect![[r#"
        1: error: in.pbtxt: cannot edit `rr`: no node is named `rr`; did you mean `r`?
        1: error: in.pbtxt: cannot edit `r`: `Rellu` is not an op; did you mean `Relu`?
        1: error: in.pbtxt: cannot edit `r`: AddV2 takes 2 inputs, and this node has 1
        1: error: in.pbtxt: cannot edit `r`: `flaot32` is not a dtype; did you mean `float32`?
        1: error: in.pbtxt: cannot edit `r`: the T of a Relu is one of [float32, float64, int32, uint8, int16, int8, int64, bfloat16, uint16, float16, uint32, uint64, qint8], and not string
        1: error: in.pbtxt: cannot edit `c`: a Conv2D has no attribute `paddin`; did you mean `padding`?
        1: error: in.pbtxt: cannot edit `c`: the padding of a Conv2D is one of ["SAME", "VALID", "EXPLICIT"], and not "FULL"
        1: error: in.pbtxt: cannot edit `c`: `a` is not a whole number
        1: error: in.pbtxt: cannot edit `x`: it has no input that its readers could take instead
        1: error: in.pbtxt: cannot edit `r`: `/a/b` is not a device; write one as cpu, gpu:1 or /device:GPU:0
        2: error: --set: write an edit as edit.NODE.KEY=VALUE, as in edit.relu.op=Elu
    "#]].assert_eq(&refusals.concat());
}
