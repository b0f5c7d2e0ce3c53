//! Profiles in each format, and where their times go.

use expect_test::expect;
use serde_json::{Value, json};

use super::files::{Event, own_profile, plane, run_metadata};
use crate::{
    exercise,
    folder::Folder,
    support::{EXAMPLE, function, pbtxt},
};

const NO_STAT: [&str; 2] = ["", ""];
const CHAIN: &str =
    "x Placeholder shape=<4x4>\nproduct MatMul x x\nbias BiasAdd product <4>\nrelu Relu bias\nsin Sin relu";

fn times(graph: &str, profile: impl AsRef<[u8]>) -> Value {
    let folder = Folder::with(graph);
    folder.write("p", profile);
    folder.info("in.pbtxt --profile p")["times"].clone()
}

fn with_call() -> String {
    pbtxt("x Placeholder shape=<4>\ntop PartitionedCall x f=@f Tin=[DT_FLOAT] Tout=[DT_FLOAT]\ny Neg top")
        + &function("f", "a", "y Exp a", "y:y:0")
}

#[test]
fn fused_inserted_and_unknown_ops_all_count() {
    let profile =
        "relu _FusedMatMul 70\nsin-0-TransposeNHWCToNCHW-LayoutOptimizer Transpose 5\nsin Sin 15\nother Exp 10";
    let wanted = json!({
        "total_us": 100.0, "unplaced_us": 10.0, "runs": 1,
        "nodes": {"product": 70.0, "sin": 20.0}, "unplaced": {"other": 10.0},
    });
    assert_eq!(times(&pbtxt(CHAIN), own_profile(profile)), wanted);
}

#[test]
fn an_inlined_node_goes_into_its_function_and_a_call_does_not_count_its_body_again() {
    assert_eq!(times(&with_call(), own_profile("top/y Exp 8\ny Neg 1"))["nodes"], json!({"f/y": 8.0, "y": 1.0}));
    let called = own_profile("top PartitionedCall 10\ny Exp 8\ny Neg 1");
    assert_eq!(times(&with_call(), called)["nodes"], json!({"f/y": 8.0, "top": 2.0, "y": 1.0}));
    // No call is named `gradients`, so that is a scope.
    assert_eq!(times(&with_call(), own_profile("gradients/y Exp 8"))["unplaced_us"], 8.0);
}

#[test]
fn a_copy_of_a_node_has_its_time() {
    let folder = Folder::with(&with_call());
    for name in ["top/y", "PartitionedCall/y"] {
        folder.write("p", own_profile(&format!("{name} Exp 3\ny Neg 1")));
        assert!(folder.run("explain in.pbtxt top/y --passes inline --profile p").contains("time in p: 3 µs · 75%"));
        assert!(folder.run("explain in.pbtxt top --profile p").contains("time in p: 3 µs · 75%"));
    }
}

fn host_plane() -> Vec<u8> {
    let run = |at: u64| -> [Event; 4] {
        [
            ("ExecutorState::Process", at, 100, NO_STAT),
            ("relu:_FusedMatMul", at + 10, 30, NO_STAT),
            ("sin:Sin", at + 50, 20, NO_STAT),
            ("fusion", at + 55, 6, ["hlo_module", "cluster_9"]),
        ]
    };
    plane("/host:CPU", &[("tf_Compute/1", &run(0)), ("tf_Compute/2", &run(200))])
}

#[test]
fn a_profiler_s_events_are_divided_among_its_runs_and_nested_ones_count_once() {
    let wanted = json!({
        "total_us": 50.0, "unplaced_us": 6.0, "runs": 2,
        "nodes": {"product": 30.0, "sin": 14.0}, "unplaced": {"cluster_9": 6.0},
    });
    assert_eq!(times(&pbtxt(CHAIN), host_plane()), wanted);
}

#[test]
fn on_a_gpu_the_kernels_count_and_not_their_launch() {
    let kernels: &[Event] = &[("sgemm", 0, 400, ["tf_op", "relu:_FusedMatMul"]), ("MemcpyH2D", 500, 8, NO_STAT)];
    let gpu = plane("/device:GPU:0", &[("Stream #13(Compute)", kernels), ("TensorFlow Ops", kernels)]);
    let found = times(&pbtxt(CHAIN), [gpu, host_plane()].concat());
    assert_eq!((&found["nodes"]["product"], &found["unplaced"]["MemcpyH2D"]), (&json!(200.0), &json!(4.0)));

    let launches =
        [("product", "product = MatMul(x, x)", 3), ("x/_1", "x/_1 = _Recv()", 900), ("sin", "sin = Sin(relu)", 4)];
    let kernel = [("product:MatMul#id=1#@@sgemm", "", 50)];
    let devices: [(&str, &[_]); 4] = [
        ("/job:localhost/replica:0/task:0/device:GPU:0", &launches),
        ("/device:GPU:0/stream:all", &kernel),
        ("/device:GPU:0/stream:7", &kernel),
        ("/host:CPU", &launches),
    ];
    assert_eq!(times(&pbtxt(CHAIN), run_metadata(&devices))["nodes"], json!({"product": 50.0, "sin": 4.0}));
}

#[test]
fn the_latest_profile_of_a_log_folder_is_read() {
    let folder = Folder::with(&pbtxt(CHAIN));
    folder.write("logs/plugins/profile/2026_01_01/h.xplane.pb", "damaged");
    folder.write("logs/plugins/profile/2026_01_02/h.xplane.pb", host_plane());
    assert_eq!(folder.info("in.pbtxt --profile logs")["times"]["total_us"], 50.0);
}

#[test]
fn two_profiles_are_ranked_by_their_change() {
    let folder = Folder::with(&pbtxt(CHAIN));
    folder.write("a", own_profile("product MatMul 900\nsin Sin 100"));
    folder.write("b", own_profile("product MatMul 890\nsin Sin 1500"));
    let printed = folder.run("info in.pbtxt --profile a --profile b");
    expect![[r#"
        In a, the ops of a run take 1 ms. Of that, 0 µs is unplaced.

        In b, the ops of a run take 2.4 ms. Of that, 0 µs is unplaced.

        Nodes, by their change
            100 µs → 1.5 ms  sin
            900 µs → 890 µs  product
    "#]]
    .assert_eq(&printed[printed.find("In a").unwrap()..]);
    assert_eq!(folder.info("in.pbtxt --profile a --profile b")["compared_times"]["total_us"], 2390.0);
}

#[test]
fn a_transpose_that_our_pass_inserts_gets_the_time_of_tensorflow_s() {
    let folder = Folder::with(EXAMPLE);
    folder.write("p", own_profile("conv1-0-TransposeNHWCToNCHW-LayoutOptimizer Transpose 9\nconv1 Conv2D 91"));
    let printed = folder.run("optimize in.pbtxt -o out.pb --target gpu:7.0 --profile p --report r.json");
    assert!(printed.contains("9 µs · 9%  2 × Transpose at a feed or fetch"), "{printed}");
    let report: Value = serde_json::from_slice(&folder.read("r.json")).unwrap();
    let mut remarks = report["remarks"].as_array().unwrap().iter();
    assert!(remarks.any(|remark| remark["code"] == "stays-at-preserved" && remark["time_us"] == 9.0));
}

#[test]
fn a_profile_that_is_cut_short_opens_as_far_as_it_goes() {
    let folder = Folder::with(&pbtxt(CHAIN));
    let nodes = [("product", "product = MatMul(x, x)", 30), ("sin", "sin = Sin(relu)", 4)];
    let whole = run_metadata(&[("/device:CPU:0", &nodes)]);
    folder.write("p", &whole[..whole.len() - 25]);
    let info = folder.info("in.pbtxt --profile p");
    assert_eq!(info["times"]["nodes"], json!({"product": 30.0}));
    assert_eq!(info["notes"], json!(["p is cut short, so some times may be missing"]));
}

#[test]
fn a_profile_that_cannot_be_used_is_named() {
    let folder = Folder::with(&pbtxt(CHAIN));
    let cut = host_plane()[..60].to_vec();
    let contents: [&[u8]; 6] =
        [&[0xff; 99], b"", &cut, b"step_stats {}", b"{\"traceEvents\": []}", b"{\"passlens_profile\": 2}"];
    let mut told = String::new();
    for content in contents {
        folder.write("p", content);
        told += &folder.refusal("info in.pbtxt --profile p");
    }
    told += &folder.refusal("info in.pbtxt --profile p --profile p --profile p");
    told += &folder.refusal("profile in.pbtxt -o out.pb");
    told += &folder.refusal("profile in.pbtxt -o times --python no-such-python");
    expect![[r#"
        1: error: p: it is not the output of `passlens profile`, an .xplane.pb, or a binary RunMetadata
        1: error: p: it has the time of no op; profile at least one run of the model
        1: error: p: it is cut short before the name of any op
        1: error: p: it is not the output of `passlens profile`, an .xplane.pb, or a binary RunMetadata
        1: error: p: it is damaged, or not the output of `passlens profile`, an .xplane.pb, or a binary RunMetadata: missing field `passlens_profile` at line 1 column 19
        1: error: p: it is a profile of version 2, and this passlens reads version 1
        2: error: name one profile, or two to compare
        1: error: out.pb: it exists, and is no earlier output of this command; name another file
        1: error: cannot run no-such-python: No such file or directory (os error 2). Install TensorFlow with `pip install tensorflow`, or name a Python that has it (--python)
    "#]].assert_eq(&told);
}

#[test]
fn no_damage_to_a_profile_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let samples = [host_plane(), run_metadata(&[("/device:CPU:0", &[("conv1", "conv1 = Conv2D()", 3)])])];
    let mut opened = 0;
    for sample in samples.iter().cycle().take(600) {
        let mut damaged = sample.clone();
        damaged[random.usize(..sample.len())] = random.u8(..);
        damaged.truncate(random.usize(sample.len() / 2..2 * sample.len()));
        opened += usize::from(exercise::timings(&damaged));
    }
    assert!((100..600).contains(&opened), "{opened}");
}
