//! XLA's auto-clustering on small graphs. `tests/tensorflow/test_xla.py` holds it against the real one.

mod commands;

use expect_test::{Expect, expect};
use itertools::Itertools;
use passlens::unstable::engine::{
    driver::{Config, Run},
    ir::Model,
    trace::Outcome,
};

use crate::support::{
    checked_run, function, model, parse, pass, pbtxt, random_network, while_loop, wiring, with_one_library,
};

/// `settings` are `key=value` with spaces between them. The target is a CPU, and a cluster of one node is kept.
fn config(settings: &str) -> Config {
    let mut config = Config { passes: vec![pass("xla")], target: "cpu".parse().ok(), ..Config::default() };
    config.set("xla.min_cluster_size", "1").unwrap();
    for (key, value) in settings.split_whitespace().filter_map(|setting| setting.split_once('=')) {
        match key {
            "target" => config.target = value.parse().ok(),
            _ => config.set(&format!("xla.{key}"), value).unwrap(),
        }
    }
    config
}

fn clusters(run: &Run) -> String {
    let names = |members: &[_]| members.iter().map(|&id| &run.cursor.graph[id].name).sorted().join(" ");
    run.clustering().all.iter().map(|cluster| format!("[{}]", names(&cluster.members))).join(" ")
}

/// The clusters, and then what the pass says beside the routine of feeds and merges.
fn check_model(model: &Model, settings: &str, expected: Expect) {
    let run = checked_run(model, &config(settings));
    let mut told = clusters(&run) + "\n";
    for remark in &run.trace.remarks {
        let is_of_interest = remark.outcome == Outcome::Missed || ["cloned", "host-copy"].contains(&remark.code.id);
        if is_of_interest && remark.code.id != "preserved" {
            let evidence =
                remark.evidence.iter().flat_map(|evidence| evidence.nodes()).map(|id| &run.cursor.graph[id].name);
            told += &format!("{}: {} ({})\n", remark.code.id, remark.message, evidence.format(" "));
        }
    }
    expected.assert_eq(&told);
}

fn check(lines: &str, settings: &str, expected: Expect) {
    check_model(&model(&format!("x Placeholder shape=<4>\n{lines}")), settings, expected);
}

fn clusters_of(lines: &str, settings: &str) -> String {
    clusters(&checked_run(&model(&format!("x Placeholder shape=<4>\n{lines}")), &config(settings)))
}

#[test]
fn a_cluster_needs_enough_members_that_work() {
    let lines = "a Neg x\nb Mul a <>\nc Identity b\nd Exp c\nwall Dawsn d\ne Neg wall\nf Exp e\ng Neg f\nh Exp g";
    check(
        lines,
        "min_cluster_size=4",
        expect![[r#"
        [e f g h]
        not-supported: `wall` is no candidate, because XLA has no kernel for Dawsn. ()
        trivial: The cluster of `a` is dissolved, because it has 3 nodes other than Const and Identity, and min_cluster_size is 4. ()
    "#]],
    );
}

#[test]
fn the_other_arm_of_a_diamond_goes_to_the_bottom_unless_it_reads_a_shape() {
    check(
        "top Neg x\nwall Dawsn top\narm Exp top\nbottom AddV2 arm wall",
        "",
        expect![[r#"
        [top] [arm bottom]
        not-supported: `wall` is no candidate, because XLA has no kernel for Dawsn. ()
        would-cycle: `top` and `arm` stay in different clusters, because the path `top` → `wall` → `bottom` leaves the one and enters the other, and would become a cycle. (top wall bottom)
    "#]],
    );
    let lines =
        "top Neg x\nwall Dawsn top\nsize Size top\narm Cast size SrcT=DT_INT32 DstT=DT_FLOAT\nbottom AddV2 arm wall";
    assert_eq!(clusters_of(lines, ""), "[size top] [arm bottom]");
}

#[test]
fn the_no_op_that_ends_a_step_is_merged_last() {
    let clusters = clusters_of("top Neg x\nwall Dawsn top\narm Exp top\ndone NoOp ^arm ^wall", "");
    assert!(clusters.contains("[arm top]"), "{clusters}");
}

#[test]
fn only_a_small_constant_is_cloned() {
    let sharing = |size: usize| clusters_of(&format!("a Mul x <{size}x1>\nwall Dawsn a\nb Mul wall a/1"), "");
    assert_eq!(sharing(15), "[a/1 b] [a a/1/clone_0]");
    assert_eq!(sharing(16), "[a a/1] [b]");
}

#[test]
fn each_kind_of_node_that_is_no_candidate_says_why() {
    check(
        "random RandomUniform [4] T=DT_INT32
         checked CheckNumerics x message=finite
         m Placeholder shape=<4x4>
         inverse MatrixInverse m
         list TensorListFromTensor m [4] element_dtype=DT_FLOAT shape_type=DT_INT32
         bytes Placeholder dtype=DT_INT8 shape=<4>
         sum Cumsum bytes 0 T=DT_INT8
         old VariableV2 shape=<4>
         read Identity old
         off Neg x _XlaCompile=false",
        "",
        expect![[r#"

            stateful-random: `random` is no candidate, because XLA's RandomUniform would draw other numbers than TensorFlow's. ()
            has-effect: `checked` is no candidate, because XLA would not keep the effect of CheckNumerics. ()
            slow-op: `inverse` is no candidate, because MatrixInverse is slow in XLA. ()
            opaque-type: `list` is no candidate, because it works on a variant, which cannot enter or leave a cluster. ()
            failed-type-constraint: `sum` is no candidate, because XLA's Cumsum for a CPU does not take int8 as its T, only bfloat16, float16, float32, float64, int32, int64. ()
            not-supported: `old` is no candidate, because a variable stays with TensorFlow, and a cluster can only take it as an input. ()
            reference-input: `read` is no candidate, because it passes on a reference variable itself, and not a copy. (old)
            excluded: `off` is no candidate, because the model sets its _XlaCompile to false. ()
            trivial: The cluster of `random/0` is dissolved, because it has only Const and Identity nodes. ()
            trivial: The cluster of `list/1` is dissolved, because it has only Const and Identity nodes. ()
            trivial: The cluster of `sum/1` is dissolved, because it has only Const and Identity nodes. ()
        "#]],
    );
}

#[test]
fn a_stateful_node_stays_outside_only_if_the_compiler_needs_its_value() {
    let lines =
        "v VarHandleOp dtype=DT_INT32 shape=<1>\nread ReadVariableOp v dtype=DT_INT32\nsize Abs read T=DT_INT32";
    assert_eq!(clusters_of(lines, ""), "[read size]");
    check(
        &format!("{lines}\ny Reshape x size"),
        "",
        expect![[r#"
            [y]
            not-supported: `v` is no candidate, because a variable stays with TensorFlow, and a cluster can only take it as an input. ()
            stateful-constant: `read` is no candidate, because the compiler needs its value, and cannot compute that of a stateful op. (read size y)
            constant-input: `size` leaves its cluster, because the compiler needs its value, and it takes nothing from the cluster. (size y)
            recompiles: cluster_0 is compiled anew for each value of `size`, because the compiler needs that value for the Reshape `y`. (size y)
        "#]],
    );
}

#[test]
fn a_call_is_refused_for_a_node_at_any_depth() {
    let inner = function("inner", "a", "bad Dawsn a", "bad:y:0");
    let outer =
        function("outer", "a", "call PartitionedCall a f=@inner Tin=[DT_FLOAT] Tout=[DT_FLOAT]", "call:output:0");
    let graph = pbtxt("x Placeholder shape=<4>\ntop PartitionedCall x f=@outer Tin=[DT_FLOAT] Tout=[DT_FLOAT]");
    let model = parse(with_one_library(&(graph + &outer + &inner)));
    check_model(
        &model,
        "",
        expect![[r#"

        not-lowered: These are not yet TensorFlow's clusters, because it first inlines 1 call. ()
        callee: `top` is no candidate, because it would compile `inner/bad`, where XLA has no kernel for Dawsn. (top call bad)
    "#]],
    );
    assert_eq!(clusters(&checked_run(&model, &config("assume_supported=Dawsn"))), "[top]");
}

const BRANCH: &str = "p Placeholder dtype=DT_BOOL shape=<>
    before Neg x
    switch Switch x p
    taken AddV2 switch:1 before
    merge Merge taken switch
    after AddV2 merge free
    free Exp x";

#[test]
fn a_branch_is_cut_off_and_the_work_after_its_merge_is_not() {
    check(
        BRANCH,
        "",
        expect![[r#"
            [before] [taken] [after free]
            not-supported: `switch` is no candidate, because Switch steers branches or loops, which no cluster can do. ()
            not-supported: `merge` is no candidate, because Merge steers branches or loops, which no cluster can do. ()
            deadness: `before` and `taken` stay in different clusters, because the first runs always, and the second if `p` is true. (p)
        "#]],
    );
    assert!(clusters_of(BRANCH, "disable_deadness_safety_checks_for_debugging=true").contains("[before taken]"));
}

#[test]
fn the_work_after_a_loop_is_as_live_as_the_work_before_it() {
    let body = while_loop("loop", "before", "loop/body Neg loop/switch:1")
        .replace("loop/test Opaque ^loop/merge", "loop/go Placeholder dtype=DT_BOOL shape=<>\nloop/flag Enter loop/go T=DT_BOOL frame_name=loop is_constant=true\nloop/test LoopCond loop/flag");
    let found = clusters_of(
        &format!("before Neg x\n{body}\nbeside Exp x\nafter AddV2 loop beside\nlast AddV2 after before"),
        "",
    );
    assert!(
        found.contains("[after beside last]") && found.contains("[before]") && found.contains("[loop/body]"),
        "{found}"
    );
}

#[test]
fn a_write_is_cut_from_a_later_read_but_not_from_a_later_write_or_an_earlier_read() {
    let handles =
        "v VarHandleOp shape=<4>\nw VarHandleOp shape=<4>\nfirst ReadVariableOp v\nwrite AssignVariableOp v first";
    assert_eq!(clusters_of(&format!("{handles}\nnext AssignVariableOp w x ^write"), ""), "[first next write]");
    check(
        &format!("{handles}\nbetween Neg x ^write\nread ReadVariableOp w ^between"),
        "",
        expect![[r#"
            [first write] [between read]
            not-supported: `v` is no candidate, because a variable stays with TensorFlow, and a cluster can only take it as an input. ()
            not-supported: `w` is no candidate, because a variable stays with TensorFlow, and a cluster can only take it as an input. ()
            variable-order: `write` and `between` stay in different clusters, because `write` may write a variable before `read` may read one, and a cluster reads before it writes. (write read)
        "#]],
    );
}

#[test]
fn devices_scopes_and_the_size_limit_cut_too() {
    check(
        "a Neg x device=/cpu:1\nb Neg x\nc AddV2 a b",
        "",
        expect![[r#"
        [a] [b] [c]
        device: `a` and `c` stay in different clusters, because they are placed on /device:CPU:1 and on /device:CPU:0. ()
        device-dependency: `b` and `c` stay in different clusters, because the second waits for `a` on /device:CPU:1, and the first would then wait too. (a)
    "#]],
    );
    check(
        "a Neg x _XlaCompile=true _XlaScope=one\nb Neg a _XlaCompile=true _XlaScope=two\nc Neg b",
        "auto_jit=-1",
        expect![[r#"
            [a] [b]
            disabled: `c` is no candidate, because auto_jit=-1 leaves auto-clustering off for this graph. ()
            scope: `a` and `b` stay in different clusters, because the first is in the scope one, and the second is in the scope two. ()
        "#]],
    );
    check(
        "a Neg x\nb Neg a\nc Neg b",
        "max_cluster_size=2",
        expect![[r#"
        [a] [b c]
        too-large: `a` and `b` stay in different clusters, because together they would have 3 nodes, and max_cluster_size is 2. ()
    "#]],
    );
    assert_eq!(clusters_of("a Neg x\nb Neg a\nc Neg b", "clustering_fuel=2"), "[a b]");
    assert_eq!(clusters_of("a Neg x\nb L2Loss a\nc Neg b", "ops_to_cluster=pw"), "[a] [c]");
}

#[test]
fn a_gpu_shares_a_cluster_with_a_cpu_unless_a_variable_is_on_the_cpu() {
    assert_eq!(clusters_of("a Neg x device=/cpu:0\nb Neg a\nc Neg b device=/gpu:1", "target=gpu"), "[a b] [c]");
    assert_eq!(clusters_of("a Neg x device=/cpu:0\nb Neg a", "target=gpu"), "[a b]");
    let lines = "v VarHandleOp shape=<4> device=/cpu:0\na ReadVariableOp v device=/cpu:0\nb Neg a";
    assert_eq!(clusters_of(lines, "target=gpu"), "[a] [b]");
}

#[test]
fn a_node_without_a_device_follows_its_variable_its_input_or_its_readers() {
    assert_eq!(
        clusters_of("v VarHandleOp shape=<4> device=/cpu:0\na ReadVariableOp v\nb Neg a", "target=gpu"),
        "[a] [b]"
    );
    assert_eq!(clusters_of("a Mul x <> device=/cpu:1\nb Size a", ""), "[a a/1 b]");
    assert_eq!(clusters_of("a Neg x device=/cpu:1\nb Size a\nc Identity b T=DT_INT32", ""), "[a b c]");
}

#[test]
fn on_a_gpu_int32_arithmetic_for_an_outside_reader_moves_to_the_host() {
    let lines = "a Neg x\nshape Shape a\nsize Abs shape T=DT_INT32\nnoise RandomUniform size T=DT_INT32\nfull Fill size <>\nb Neg full";
    assert_eq!(clusters_of(lines, ""), "[a b full full/1 shape size]");
    check(
        lines,
        "target=gpu",
        expect![[r#"
        [a b full full/1 shape size]
        stateful-random: `noise` is no candidate, because XLA's RandomUniform would draw other numbers than TensorFlow's. ()
        host-copy: `size/declustered` computes `size` once more outside the cluster, because `noise` needs it in host memory. (noise)
    "#]],
    );
}

#[test]
fn members_at_the_rim_leave_and_a_cluster_says_what_recompiles_it() {
    check(
        "open Placeholder shape=<?>
         n Placeholder dtype=DT_INT32 shape=<1>
         size Abs n T=DT_INT32
         a Reshape open size
         count Size x
         factor Cast count SrcT=DT_INT32 DstT=DT_FLOAT
         b Mul a factor
         unread Fill [4] b/scalar
         b/scalar L2Loss b
         wall Dawsn unread",
        "",
        expect![[r#"
            [a b b/scalar factor unread/0]
            not-supported: `wall` is no candidate, because XLA has no kernel for Dawsn. ()
            lone-fill: `unread` leaves its cluster, because it is a Fill that no other member reads. ()
            constant-input: `size` leaves its cluster, because the compiler needs its value, and it takes nothing from the cluster. (size a)
            root-shape: `count` leaves its cluster, because it reads only the shape of a tensor from outside. ()
            recompiles: cluster_0 is compiled anew for each value of `size`, because the compiler needs that value for the Reshape `a`. (size a)
            recompiles: cluster_0 is compiled anew for each new shape of `open`, for which the graph states only the shape ?. (open a)
        "#]],
    );
}

#[test]
fn a_cluster_whose_sizes_follow_from_fixed_shapes_is_compiled_once() {
    let run =
        checked_run(&model("x Placeholder shape=<4>\nshape Shape x\nfull Fill shape <>\ny Neg full"), &config(""));
    assert_eq!((clusters(&run).as_str(), run.clustering().all[0].caveat), ("[full full/1 y]", None));
}

#[test]
fn a_call_stands_for_its_cluster_and_a_step_can_still_be_run_by_name() {
    let lines =
        "x Placeholder shape=<4>\nv VarHandleOp shape=<4>\na Neg x\nwrite AssignVariableOp v a\ntrain NoOp ^write";
    let run = checked_run(&model(lines), &config("emit=call"));
    let wanted = "x=Placeholder() v=VarHandleOp() cluster_0=StatefulPartitionedCall(x v) train=NoOp(^cluster_0)";
    assert_eq!(wiring(&run.cursor.graph), wanted);
    assert_eq!(run.cursor.graph.outlined()[0].control_outputs.len(), 1);
}

#[test]
fn a_blocker_gains_what_assuming_it_gains() {
    for seed in 0..12 {
        let model = model(&random_network(seed, 30).replace("Softmax", "Dawsn"));
        let findings =
            |settings: &str| checked_run(&model, &config(settings)).trace.passes[0].findings.clone().unwrap();
        for blocker in findings("").blockers {
            assert_eq!(blocker.coverage, findings(&format!("assume_supported={}", blocker.op)).coverage, "seed {seed}");
        }
    }
}

#[test]
fn every_export_of_a_random_network_is_valid() {
    for seed in 0..30 {
        let model = model(&random_network(seed, 16).replace("Softmax", "Dawsn"));
        let [marked, called] =
            ["target=gpu", "target=gpu emit=call"].map(|settings| clusters(&checked_run(&model, &config(settings))));
        assert_eq!(marked, called, "seed {seed}");
    }
}

#[test]
fn pasted_flags_set_the_settings() {
    let pasted = |flags: &str| {
        let mut config = config("");
        config.set("xla.flags", flags).map(|()| config).map_err(|error| error.to_string())
    };
    let both = config("auto_jit=1 max_cluster_size=9");
    for flags in [
        "--tf_xla_auto_jit=1 --tf_xla_cpu_global_jit --tf_xla_max_cluster_size=9",
        "export TF_XLA_FLAGS=\"--tf_xla_cpu_global_jit=true \\\n --tf_xla_auto_jit=1 --tf_xla_max_cluster_size='9'\"",
        "--tf_xla_enable_xla_devices --tf_xla_auto_jit=1 --tf_xla_cpu_global_jit --tf_xla_max_cluster_size=9 --tf_mlir_x=1",
    ] {
        assert_eq!(pasted(flags).as_ref(), Ok(&both), "{flags}");
    }
    assert_eq!(pasted("--tf_xla_auto_jit=2"), Ok(config("cpu_global_jit=false")));
    let errors = [
        "--tf_xla_autojit=2",
        "--tf_xla_auto_jit=on",
        "flags.txt",
        "--tf_xla_ops_to_cluster=Dawsn",
        "--tf_xla_cluster_exclude_ops=Neg",
    ];
    expect![[r#"
        xla.flags: `--tf_xla_autojit` is not a flag of TensorFlow; did you mean `--tf_xla_auto_jit`?
        xla.auto_jit: `on` is not one of -1, 0, 1, 2, fusible, single-gpu(2)
        xla.flags: `flags.txt` is not a flag, as in --tf_xla_auto_jit=2
        xla.ops_to_cluster: `Dawsn` is not an op that XLA has, a group such as PW, or FUSIBLE
        xla.cluster_exclude_ops: `Neg` is not Where, the only op that TensorFlow takes here
    "#]]
    .assert_eq(&errors.map(|flags| pasted(flags).unwrap_err() + "\n").concat());
}
