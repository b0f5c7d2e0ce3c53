//! The preparing passes, and the passes inside functions, on small graphs.

use std::path::Path;

use expect_test::{Expect, expect};
use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{Config, parse_feed, parse_passes},
        ir::{Graph, Model},
        trace::Weight,
    },
    formats,
    formats::Encoding,
};

use crate::support::{checked_run, encode, function, model, parse, pbtxt, run, with_one_library};

/// TensorFlow 2.21's `SaveV2` wrote it: `filter/key` is 0 to 5 as 1×1×3×2, `bias` is [0.5, 1.5], `words` are "a" and
/// "bc", and `halves` is 0 to 139 as 2×70 int32, stored row by row.
pub const CHECKPOINT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/checkpoint/variables");

pub fn passes(names: &str) -> Config {
    Config { passes: parse_passes(names).unwrap(), ..Config::default() }
}

/// A call of a function of floats.
pub fn call(name: &str, function: &str, inputs: &str) -> String {
    let floats = inputs.split_whitespace().filter(|input| !input.starts_with('^')).map(|_| "DT_FLOAT").join(",");
    format!("{name} StatefulPartitionedCall {inputs} f=@{function} Tin=[{floats}] Tout=[DT_FLOAT]")
}

pub fn with_checkpoint(text: &str) -> Model {
    let folder = tempfile::TempDir::new().unwrap();
    let (path, mut config) = (folder.path().join("in.pbtxt"), Config::default());
    std::fs::write(&path, text).unwrap();
    config.set("freeze.checkpoint", &format!("{CHECKPOINT}.index")).unwrap();
    formats::read_source(Path::new(&path), &config.source()).unwrap()
}

pub fn lines(graph: &Graph) -> impl Iterator<Item = String> {
    graph.ids().filter(|&id| !graph[id].is("_Arg")).map(|id| match graph[id].constant() {
        Some(value) if graph[id].inputs().is_empty() => format!("{} = {value}", graph[id].name),
        _ => {
            let callees = graph[id].callees().into_iter().map(|callee| format!(" @{callee}")).join("");
            let inputs = graph[id].inputs().iter().map(|&input| graph.spell(input)).format(" ");
            format!("{} = {}({inputs}){callees}", graph[id].name, graph[id].op)
        }
    })
}

/// Expects what is written, as it reads back, and then the misses that cost something.
fn check(model: &Model, config: &Config, expected: Expect) {
    let run = checked_run(model, config);
    let written = parse(encode(model, &run.cursor.graph, Encoding::Binary));
    let as_text = parse(encode(model, &run.cursor.graph, Encoding::Text));
    assert_eq!(as_text.library.function_count(), written.library.function_count());
    let functions = written.library.functions().iter().flat_map(|function| {
        let inside = lines(&written.library.body(function).unwrap().graph).map(|line| format!("  {line}"));
        [format!("{}:", function.signature.name)].into_iter().chain(inside)
    });
    let misses = run.trace.remarks.iter().filter(|remark| remark.is_missed() && remark.code.weight != Weight::Routine);
    let misses =
        misses.filter(|remark| !remark.code.id.starts_with("stays")).map(|remark| format!("! {}", remark.message));
    expected
        .assert_eq(&lines(&written.graph).chain(functions).chain(misses).join("\n").replace("-LayoutOptimizer", ""));
}

pub fn with_functions(lines: &str, functions: &[String]) -> String {
    with_one_library(&(pbtxt(lines) + &functions.concat()))
}

#[test]
fn inlining_keeps_the_order_of_side_effects() {
    let inner = function("inner", "a", "noise RandomUniform [2] T=DT_INT32\ny Neg a", "y:y:0");
    let outer = function("outer", "a", &call("nested", "inner", "a"), "nested:output:0");
    let lines = format!("x Placeholder shape=<2>\nfirst Placeholder\n{}", call("y", "outer", "x ^first"));
    let text = with_functions(&lines, &[inner.replace("input: \"noise/0\"", "input: \"noise/0:output:0\""), outer]);
    check(
        &parse(text),
        &passes("inline,prune"),
        expect![[r#"
        x = Placeholder()
        first = Placeholder()
        y = Identity(y/nested ^y/start)
        y/start = NoOp(^first)
        y/nested = Identity(y/nested/y ^y/nested/noise ^y/nested/start)
        y/nested/start = NoOp(^y/start)
        y/nested/noise/0 = Const(^y/nested/start)
        y/nested/noise = RandomUniform(y/nested/noise/0)
        y/nested/y = Neg(x ^y/nested/start)"#]],
    );
}

#[test]
fn a_call_in_a_branch_stays_in_it() {
    let lines = format!("x Placeholder\np Placeholder dtype=DT_BOOL\ns Switch x p\n{}", call("y", "f", "s:1"));
    let text = with_functions(&lines, &[function("f", "a", "c ZerosLike a", "c:y:0")]);
    check(
        &parse(text),
        &passes("inline,fold,prune"),
        expect![[r#"
        x = Placeholder()
        p = Placeholder()
        s = Switch(x p)
        y = Identity(y/c ^y/start)
        y/input_0 = Identity(s:1)
        y/start = NoOp(^y/input_0)
        y/c = ZerosLike(y/input_0 ^y/start)"#]],
    );
}

#[test]
fn some_calls_stay() {
    let lines = format!(
        "x Placeholder\n{}\n{} _noinline=true\n{}",
        call("a", "again", "x"),
        call("b", "f", "a"),
        call("c", "gone", "b")
    );
    let functions = [function("again", "a", &call("r", "again", "a"), "r:output:0"), function("f", "a", "", "a")];
    let (model, mut config) = (parse(with_functions(&lines, &functions)), passes("inline"));
    check(
        &model,
        &config,
        expect![[r#"
        x = Placeholder()
        a = Identity(a/r)
        b = StatefulPartitionedCall(a) @f
        c = StatefulPartitionedCall(b) @gone
        a/r = StatefulPartitionedCall(x) @again
        again:
          r = StatefulPartitionedCall(a) @again
        f:
        ! `b` stays, because its function `f` is marked _noinline.
        ! `c` stays, because its function `gone` is missing or damaged, or leaves its dtypes open.
        ! `a/r` stays, because its function `again` calls itself."#]],
    );
    config.set("inline.aggressive", "true").unwrap();
    assert_eq!(run(&model, &config).trace.rewrites.len(), 2);
}

const NETWORK: &str = "x Placeholder shape=<1x2x2x3>\nw VariableV2 shape=<1x1x3x2>\nw/read Identity w
    bias VarHandleOp shape=<2>\nread ReadVariableOp bias\nflat Reshape read [-1]\nc Conv2D x w/read\ny BiasAdd c flat";

pub fn restoring(name: &str, key: &str, part: &str, dtype: &str) -> String {
    let strings = |node: &str, value: &str| {
        let tensor =
            format!("tensor {{ dtype: DT_STRING tensor_shape {{ dim {{ size: 1 }} }} string_val: \"{value}\" }}");
        format!(
            r#"node {{ name: "{name}/{node}" op: "Const" attr {{ key: "dtype" value {{ type: DT_STRING }} }} attr {{ key: "value" value {{ {tensor} }} }} }}"#
        )
    };
    let assign = if name == "bias" { "AssignVariableOp" } else { "Assign" };
    let lines = format!(
        "{name}/restore RestoreV2 {name}/key {name}/key {name}/part dtypes=[{dtype}]\n{name}/assign {assign} {name} {name}/restore"
    );
    [strings("key", key), strings("part", part), pbtxt(&lines).lines().skip(1).join("\n")].concat()
}

#[test]
fn variables_take_the_values_that_their_saver_would_give_them() {
    let text =
        pbtxt(NETWORK) + &restoring("w", "filter/key", "", "DT_FLOAT") + &restoring("bias", "bias", "", "DT_FLOAT");
    let config = Config { fetch: vec!["y".into()], ..passes("freeze,prune") };
    check(
        &with_checkpoint(&text),
        &config,
        expect![[r#"
        x = Placeholder()
        w/read = Identity(w/frozen)
        flat = [0.5, 1.5]
        c = Conv2D(x w/read)
        y = BiasAdd(c flat)
        w/frozen = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]"#]],
    );

    let lines = "h VariableV2 shape=<2x2> dtype=DT_INT32\nwords VariableV2 shape=<2> dtype=DT_STRING\ny IdentityN h words T=[DT_INT32,DT_STRING]";
    let text = pbtxt(lines)
        + &restoring("h", "halves", "2 70 -:68,2", "DT_INT32")
        + &restoring("words", "words", "", "DT_STRING");
    check(
        &with_checkpoint(&text),
        &config,
        expect![[r#"
        y = IdentityN(h/frozen words/frozen)
        h/frozen = [68, 69, 138, 139]
        words/frozen = ["a", "bc"]"#]],
    );
}

#[test]
fn a_saver_may_restore_inside_a_function() {
    let body = restoring("w", "filter/key", "", "DT_FLOAT").replace("node {", "node_def {");
    let signature = r#"signature { name: "load" input_arg { name: "w" type: DT_RESOURCE } }"#;
    let nodes = "v VarHandleOp shape=<1x1x3x2>\nrestore load v\ny ReadVariableOp v";
    let text = format!("{} library {{ function {{ {signature} {body} }} }}", pbtxt(nodes));
    let run = checked_run(&with_checkpoint(&text), &Config { fetch: vec!["y".into()], ..passes("freeze,prune") });
    assert!(lines(&run.cursor.graph).any(|line| line.ends_with("= [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]")));
}

#[test]
fn a_frozen_argument_loses_what_described_its_handle() {
    let described = r#"arg_attr { key: 0 value { attr { key: "_of_the_handle" value { b: true } } } } ret {"#;
    let library = function("f", "v", "r ReadVariableOp v", "r:value:0")
        .replace(r#"name: "v" type: DT_FLOAT"#, r#"name: "v" type: DT_RESOURCE"#)
        .replace("ret {", described);
    let lines = "bias VarHandleOp shape=<2>\ny StatefulPartitionedCall bias f=@f Tin=[DT_RESOURCE] Tout=[DT_FLOAT]";
    let model = with_checkpoint(&(pbtxt(lines) + &library));
    let run = checked_run(&model, &Config { fetch: vec!["y".into()], ..passes("freeze,prune") });
    let written = String::from_utf8(encode(&model, &run.cursor.graph, Encoding::Text)).unwrap();
    assert!(written.contains("function {") && !written.contains("DT_RESOURCE"), "{written}");
    assert!(!written.contains("_of_the_handle"), "{written}");
}

#[test]
fn what_keeps_a_variable_from_freezing() {
    let lines = "bias VarHandleOp shape=<2>\nadd AssignAddVariableOp bias <2>\ny ReadVariableOp bias ^add";
    check(
        &with_checkpoint(&pbtxt(lines)),
        &passes("freeze"),
        expect![[r#"
        bias = VarHandleOp()
        add/1 = [0.5, 0.5]
        add = AssignAddVariableOp(bias add/1)
        y = ReadVariableOp(bias ^add)
        ! `bias` stays a variable, because the fetches need `add`, and that AssignAddVariableOp may write it."#]],
    );
    check(
        &model("bias VarHandleOp shape=<2>\ny ReadVariableOp bias"),
        &passes("freeze"),
        expect![[r#"
        bias = VarHandleOp()
        y = ReadVariableOp(bias)
        ! Nothing is frozen, because no checkpoint comes with the file; it has 1 variable, such as `bias`."#]],
    );
    check(
        &with_checkpoint(&pbtxt("bias VarHandleOp shape=<2>\nhandle Identity bias T=DT_RESOURCE")),
        &passes("freeze"),
        expect![[r#"
        bias = VarHandleOp()
        handle = Identity(bias)
        ! `bias` stays a variable, because `handle` is fetched, and gives out its handle."#]],
    );
    let halt = |lines: &str| {
        run(&with_checkpoint(&pbtxt(lines)), &passes("freeze")).halt.unwrap().to_string().replace(CHECKPOINT, "…")
    };
    expect!["cannot freeze `w`: ….index has no tensor w"].assert_eq(&halt(NETWORK));
    expect!["cannot freeze `bias`: it is float32 3, and the checkpoint … has float32 2 under bias"]
        .assert_eq(&halt("bias VarHandleOp shape=<3>\ny ReadVariableOp bias"));
}

#[test]
fn a_batch_norm_folds_to_a_product_and_a_sum() {
    let lines =
        "x Placeholder shape=<?x2>\nvariance Identity <2>\nwait NoOp ^variance\nsum AddV2 variance <>\nscale Rsqrt sum
                 scaled Mul x scale\nshift Mul <2> scale\ny Sub scaled shift\nout Identity y ^wait";
    check(
        &model(lines),
        &passes("fold"),
        expect![[r#"
        x = Placeholder()
        scale = [1.0, 1.0]
        scaled = Mul(x scale)
        shift = [0.5, 0.5]
        y = Sub(scaled shift)
        out = Identity(y)"#]],
    );
}

#[test]
fn only_sizes_that_every_run_has_are_folded() {
    let model = model(
        "x Placeholder shape=<?x4x6>\ns Shape x\nn StridedSlice s [0] [1] [1] T=DT_INT32 shrink_axis_mask=1
         h StridedSlice s [1] [2] [1] T=DT_INT32 shrink_axis_mask=1\nboth Pack n h -1 T=DT_INT32\ny Reshape x both",
    );
    check(
        &model,
        &passes("fold"),
        expect![[r#"
        x = Placeholder()
        s = Shape(x)
        n/1 = [0]
        n/2 = [1]
        n/3 = [1]
        n = StridedSlice(s n/1 n/2 n/3)
        h = 4
        both/2 = -1
        both = Pack(n h both/2)
        y = Reshape(x both)"#]],
    );
    let fed = Config { feed: [parse_feed("x=5x4x6").unwrap()].into(), ..passes("fold") };
    check(
        &model,
        &fed,
        expect![[r#"
            x = Placeholder()
            both = [5, 4, -1]
            y = Reshape(x/ensure_shape both)
            x/ensure_shape = EnsureShape(x)"#]],
    );
    let graph = &run(&model, &fed).cursor.graph;
    assert_eq!(graph[graph.named("x").unwrap()].attr("shape").unwrap().to_string(), "5×4×6");
}

#[test]
fn folding_keeps_what_waits_for_a_side_effect_and_what_would_swell() {
    let lines = "check Assert 1 T=[DT_FLOAT]\na Neg <2> ^check\nb Neg a\nbig Fill [1000,1000] <>\nproduct MatMul <2x2> <2x2>\nconv Conv2D <1x2x2x1> <1x1x1x1>\nzero FloorDiv 1 0 T=DT_INT32";
    check(
        &model(lines),
        &passes("fold"),
        expect![[r#"
            check/0 = 1
            check = Assert(check/0)
            b = Const(^check)
            big/0 = [1000, 1000]
            big/1 = 0.5
            big = Fill(big/0 big/1)
            product = [0.5, 0.5, 0.5, 0.5]
            conv/0 = [0.5, 0.5, 0.5, 0.5]
            conv/1 = [0.5]
            conv = Conv2D(conv/0 conv/1)
            zero/0 = 1
            zero/1 = 0
            zero = FloorDiv(zero/0 zero/1)
            ! `conv` is still computed in every run, because passlens cannot be sure of what TensorFlow's Conv2D gives for these inputs.
            ! `zero` is still computed in every run, because passlens cannot be sure of what TensorFlow's FloorDiv gives for these inputs."#]],
    );
}

const POOL: &str = "p MaxPool a\ny Relu p:output:0";

#[test]
fn layout_works_in_a_function_that_has_one_kind_of_caller() {
    let lines = format!("x Placeholder shape=<1x4x6x3>\n{}\n{}", call("a", "f", "x"), call("b", "f", "a"));
    let functions = [function("f", "a", POOL, "y:activations:0"), function("unreached", "a", POOL, "y:activations:0")];
    check(
        &parse(with_functions(&lines, &functions)),
        &passes("layout"),
        expect![[r#"
        x = Placeholder()
        a = StatefulPartitionedCall(x) @f
        b = StatefulPartitionedCall(a) @f
        f:
          p = MaxPool(p-0-TransposeNHWCToNCHW)
          y = Relu(p)
          p-0-PermConstNHWCToNCHW = [0, 3, 1, 2]
          p-0-TransposeNHWCToNCHW = Transpose(a p-0-PermConstNHWCToNCHW)
          y-0-0-PermConstNCHWToNHWC = [0, 2, 3, 1]
          y-0-0-TransposeNCHWToNHWC = Transpose(y y-0-0-PermConstNCHWToNHWC)
        unreached:
          p = MaxPool(a)
          y = Relu(p)"#]],
    );
}

#[test]
fn a_function_whose_callers_differ_is_copied() {
    let callers =
        [call("image", "outer", "x"), call("matrix", "outer", "m"), call("host", "outer", "x") + " device=/cpu:0"];
    let lines = format!(
        "x Placeholder shape=<1x4x6x3>\nm Placeholder shape=<4x3>\nb Placeholder shape=<3>\n{}",
        callers.join("\n")
    );
    let bias = "two Mul a a\nflat Sum two:z:0 a\ny BiasAdd a flat:output:0";
    let functions =
        [function("outer", "a", &call("c", "f", "a"), "c:output:0"), function("f", "a", bias, "y:output:0")];
    check(
        &parse(with_functions(&lines, &functions)),
        &passes("layout"),
        expect![[r#"
        x = Placeholder()
        host = StatefulPartitionedCall(x) @outer
        image = StatefulPartitionedCall(x) @outer_layout
        m = Placeholder()
        matrix = StatefulPartitionedCall(m) @outer_layout_3
        b = Placeholder()
        outer:
          c = StatefulPartitionedCall(a) @f
        f:
          two = Mul(a a)
          flat = Sum(two a)
          y = BiasAdd(a flat)
        outer_layout:
          c = StatefulPartitionedCall(a) @f_layout
        outer_layout_3:
          c = StatefulPartitionedCall(a) @f_layout_5
        f_layout:
          two = Mul(a a)
          flat = Sum(two a)
          y = BiasAdd(y-0-TransposeNHWCToNCHW flat)
          y-0-PermConstNHWCToNCHW = [0, 3, 1, 2]
          y-0-TransposeNHWCToNCHW = Transpose(a y-0-PermConstNHWCToNCHW)
          y-0-0-PermConstNCHWToNHWC = [0, 2, 3, 1]
          y-0-0-TransposeNCHWToNHWC = Transpose(y y-0-0-PermConstNCHWToNHWC)
        f_layout_5:
          two = Mul(a a)
          flat = Sum(two a)
          y = BiasAdd(a flat)
        ! `outer` is left alone where `host` calls it, because it is placed on /cpu:0, and the target is a GPU."#]],
    );
}

#[test]
fn pruning_drops_the_functions_that_are_left_unused() {
    let lines = format!("x Placeholder\n{}\n{}", call("y", "used", "x"), call("other", "unused", "x"));
    let functions = [
        function("used", "a", &call("c", "inner", "a"), "c:output:0"),
        function("inner", "a", "", "a"),
        function("unused", "a", "", "a"),
    ];
    check(
        &parse(with_functions(&lines, &functions)),
        &Config { fetch: vec!["y".into()], ..passes("prune") },
        expect![[r#"
            x = Placeholder()
            y = StatefulPartitionedCall(x) @used
            used:
              c = StatefulPartitionedCall(a) @inner
            inner:"#]],
    );
}

#[test]
fn clustering_says_what_it_was_not_given() {
    let text = with_functions(
        &format!("{NETWORK}\nhalf Mul <> <>\n{}", call("out", "f", "y")),
        &[function("f", "a", "", "a")],
    );
    let complaint = |names| {
        let trace = run(&parse(text.clone()), &passes(names)).trace;
        trace
            .remarks
            .iter()
            .find(|remark| remark.code.id == "not-prepared")
            .map(|remark| remark.message.split(" has ").last().unwrap().to_owned())
    };
    assert_eq!(complaint("tensorrt").unwrap(), "1 call and 2 variables and 1 unfolded node.");
    assert_eq!(complaint("inline,fold,ngraph").unwrap(), "2 variables.");
    assert_eq!(complaint("inline,freeze,fold,prune,tensorrt"), None);
}
