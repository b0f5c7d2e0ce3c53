//! Advice, walls, broken layouts, and names as users know them.

use std::sync::atomic::AtomicBool;

use expect_test::expect;
use itertools::Itertools;
use passlens::unstable::engine::{
    driver::{
        Config,
        advice::{Advice, ChangeKind, Effort, Figures},
        parse_passes,
    },
    ir::Model,
};

use crate::support::{function, model, parse, pbtxt, random_network, run, wiring};

fn config(passes: &str, settings: &[(&str, &str)]) -> Config {
    let mut config = Config { passes: parse_passes(passes).unwrap(), ..Config::default() };
    for (key, value) in settings {
        config.set(key, value).unwrap();
    }
    config
}

fn advice(model: &Model, config: &Config, effort: Effort) -> Advice {
    Advice::find(model, config, &run(model, config), effort, &AtomicBool::new(false), &|_| {})
}

fn told(advice: &Advice) -> String {
    let places = advice.places.iter().map(|place| format!("{place}\n"));
    let entries = advice.entries.iter().enumerate().map(|(index, entry)| {
        let relation = advice.relation(index).unwrap_or_default();
        format!("{} [{relation}] {} {:?}\n", entry.gain(), entry.message, entry.pasteable())
    });
    places.chain(entries).collect()
}

const TWO_IN_A_WALL: &str = "x Placeholder shape=<?x8x8x2>
    a/conv Conv2D x <1x1x2x4>
    grow/resize/op ResizeBilinear a/conv [16,16]
    grow/relu Relu grow/resize/op
    norm/lrn LRN grow/relu
    b/conv Conv2D norm/lrn <1x1x4x2>
    y Identity b/conv";

#[test]
fn a_padding_that_simplify_has_absorbed_is_given_back_for_a_backend() {
    let model = model(
        "x Placeholder shape=<1x8x8x2>
         a Relu x
         b Tanh a
         c Relu b
         pad Pad c [0,0,2,0,0,0,0,0]<4x2>
         conv Conv2D pad <3x1x2x4> padding=VALID
         d Relu conv
         e Tanh d
         f Relu e
         y Identity f",
    );
    let advice = advice(&model, &config("simplify,tensorrt", &[]), Effort::Thorough);
    let best = &advice.entries[0];
    assert_eq!(best.pasteable().as_deref(), Some("--set simplify.explicit_padding=false"));
    assert_eq!((best.before.clusters, best.after.clusters), (2, 1));
}

#[test]
fn two_ops_that_must_both_go_are_named_together() {
    let model = model(TWO_IN_A_WALL);
    for strategy in ["grappler", "optimal"] {
        let transposes = |ops| {
            let config = config("layout", &[("layout.strategy", strategy), ("layout.assume_supported", ops)]);
            run(&model, &config).trace.phases.last().unwrap().tally.transposes
        };
        assert_eq!(["", "LRN", "ResizeBilinear", "LRN,ResizeBilinear"].map(transposes), [4, 4, 4, 2], "{strategy}");
    }
    expect![[r#"
        LRN in norm: 4 KiB transposed per example
        The output y: 2 KiB transposed per example
        ResizeBilinear in grow: 1 KiB transposed per example
        The input x: 512 B transposed per example
        7.5 KiB → 0 B transposed per example [] Use mixed precision, so that the convolutions stay in NHWC on tensor cores: write keras.mixed_precision.set_global_policy("mixed_float16") before you build the model. The values change slightly. None
        7.5 KiB → 2.5 KiB transposed per example [in place of 1] Replace the resize in grow by a strided convolution: write layers.Conv2DTranspose(channels, 2, strides=2) to enlarge, or layers.Conv2D(channels, 2, strides=2) to shrink. The model needs retraining. None
    "#]].assert_eq(&told(&advice(&model, &config("layout", &[]), Effort::Quick)));
}

#[test]
fn an_op_that_is_only_assumed_cannot_run_on_the_wrong_axes() {
    let run = run(&model(TWO_IN_A_WALL), &config("layout", &[("layout.assume_supported", "LRN,ResizeBilinear")]));
    let wiring = wiring(&run.cursor.graph);
    assert!(wiring.contains("=LRNInNCHW(") && wiring.contains("=ResizeBilinearInNCHW("), "{wiring}");
}

#[test]
fn a_wall_at_an_output_gains_nothing() {
    let model = model("x Placeholder shape=<1x8x8x2>\nconv Conv2D x <1x1x2x4>\nsoft Softmax conv\ny Identity soft");
    let config = Config { target: Some("gpu:6.0".parse().unwrap()), ..config("layout", &[]) };
    assert!(advice(&model, &config, Effort::Thorough).entries.is_empty());
}

#[test]
fn sizes_are_per_example_also_behind_a_reshape() {
    let model = model(
        "x Placeholder shape=<?x4x4x4x2>\nframes Reshape x [-1,4,4,2]\nconv Conv2D frames <1x1x2x2>\ny Identity conv",
    );
    assert_eq!(advice(&model, &config("layout", &[]), Effort::Quick).figures.moved.to_string(), "1 KiB per example");
}

#[test]
fn a_plan_starts_with_the_preparation_and_builds_on_it() {
    let body = "a Relu x\nb Tanh a\ngelu/erfc Erfc b\nc Relu gelu/erfc\nd Tanh c\ny Relu d";
    let main =
        "x Placeholder shape=<2x8>\ncall PartitionedCall x f=@f Tin=[DT_FLOAT] Tout=[DT_FLOAT]\nout Identity call";
    let model = parse(pbtxt(main) + &function("f", "x", body, "y"));
    let config = config("tensorrt", &[("tensorrt.minimum_segment_size", "2")]);
    expect![[r#"
        0 → 2 clusters, 6 → 1 op outside [] Run the passes inline,freeze,fold,prune first. Some("--passes inline,freeze,fold,prune,tensorrt")
        2 → 1 cluster, 1 → 0 ops outside [on top of 1] Use the approximate GELU in gelu: write keras.activations.gelu(x, approximate=True). The values change slightly. None
    "#]].assert_eq(&told(&advice(&model, &config, Effort::Quick)));
    assert!(advice(&model, &config, Effort::None).entries.is_empty());
}

#[test]
fn every_entry_keeps_its_promise_and_none_makes_things_worse() {
    let mut entries = 0;
    for seed in 0..12 {
        let model = model(&random_network(seed, 30));
        for passes in ["layout", "fold,layout", "fold,prune,tensorrt", "inline,layout,ngraph", "xla"] {
            let config = config(passes, &[]);
            let found = advice(&model, &config, Effort::Thorough);
            assert_eq!(told(&found), told(&advice(&model, &config, Effort::Thorough)));
            for entry in &found.entries {
                entries += 1;
                let (before, after) = (entry.before, entry.after);
                assert!(after.transposed.bytes <= before.transposed.bytes || entry.kind == ChangeKind::Feed);
                assert!(after.clusters <= before.clusters || before.clusters == 0 || entry.kind == ChangeKind::Passes);
                let again = Figures::of(&model, &run(&model, &entry.config));
                // A real run gives an assumed op another name, which a later backend rejects.
                if entry.kind != ChangeKind::Model || !passes.contains("layout,") {
                    assert_eq!(again, after, "seed {seed}, {passes}: {}", entry.message);
                }
            }
        }
    }
    assert!(entries > 30, "{entries}");
}

#[test]
fn broken_layouts_are_named() {
    let model = model(
        "x Placeholder shape=<1x4x4x4>
         good Conv2D x <1x1x4x4> data_format=NCHW
         reads Conv2D good <1x1x4x4>
         dilated Conv2D good <1x1x4x4> data_format=NCHW dilations=[1,2,2,1]
         strided MaxPool good data_format=NCHW strides=[2,1,1,1]
         across MaxPool reads ksize=[1,1,1,2] strides=[1,1,1,2]
         odd Conv2D x <1x1x4x4> data_format=NWHC",
    );
    let run = run(&model, &config("none", &[]));
    expect![[r#"
        `reads` is NHWC, and reads `good`, which is NCHW; a transpose or a data_format is missing
        `dilated` is NCHW, so its dilations [1, 2, 2, 1] are not 1 on the channel axis, which TensorFlow refuses; they would suit NHWC
        `strided` is NCHW, so its strides [2, 1, 1, 1] are not 1 on the batch axis, which TensorFlow refuses
        `odd` has the data_format "NWHC", and Conv2D takes only NHWC and NCHW"#]].assert_eq(&run.layout_faults.iter().map(|fault| &fault.message).join("\n"));
}

#[test]
fn a_name_may_be_a_layer_an_ending_or_an_op() {
    let model = model(
        "x Placeholder shape=<1x4x4x2>
         net/stem/conv Conv2D x <1x1x2x2>
         net/stem/relu Relu net/stem/conv
         net/left/unit/tanh Tanh net/stem/relu
         net/right/unit/tanh Tanh net/stem/relu
         net/sum_1/add AddV2 net/left/unit/tanh net/right/unit/tanh
         gradients/net/stem/grad Neg net/sum_1/add",
    );
    let graph = &model.graph;
    let answer = |typed: &str| match graph.resolve(typed) {
        Ok(tensor) => format!("{typed}: {}\n", graph.spell(tensor)),
        Err(error) => format!("{typed}: {error}\n"),
    };
    let typed = ["stem", "net/stem/", "stem/conv", "relu:0", "conv2d", "sum", "left", "unit", "tanh", "tem", ""];
    expect![[r#"
        stem: net/stem/relu
        net/stem/: net/stem/relu
        stem/conv: net/stem/conv
        relu:0: net/stem/relu
        conv2d: net/stem/conv
        sum: net/sum_1/add
        left: net/left/unit/tanh
        unit: `unit` could be any of these; say which: `net/left/unit`, `net/right/unit`
        tanh: `tanh` could be any of these; say which: `net/left/unit/tanh`, `net/right/unit/tanh`
        tem: no node is named `tem`
        : no node is named ``; did you mean `x`?
    "#]]
    .assert_eq(&typed.map(answer).concat());
    assert_eq!(graph.lookup("stem").unwrap().nodes().len(), 2);
}
