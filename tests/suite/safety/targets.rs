//! Which device an export is for.

use expect_test::expect;
use itertools::Itertools;
use passlens::unstable::engine::{
    driver::Config,
    ir::{Graph, Target},
};

use crate::{
    folder::Folder,
    prepare::{call, passes, with_functions},
    support::{EXAMPLE, checked_run, function, model, parse, pbtxt, run},
};

const STRATEGIES: [&str; 2] = ["grappler", "optimal"];

fn for_cpu(strategy: &str) -> Config {
    let mut config = Config { target: Some(Target::Cpu), ..passes("layout") };
    config.set("layout.strategy", strategy).unwrap();
    config
}

/// Of the ops that have one, in functions too.
fn formats(graph: &Graph) -> String {
    let present = graph.all_ids().filter(|&id| graph.contains(id));
    present.filter_map(|id| Some(format!("{}={}", graph[id].name, graph[id].text_attr("data_format")?))).join(" ")
}

#[test]
fn without_a_target_the_export_is_the_input_and_one_line_says_what_a_target_would_do() {
    let folder = Folder::with(EXAMPLE);
    expect![[r#"
        layout: no change
          direction     NCHW
                        No target is named, so only nodes that the file places on a GPU change layout; --target gpu:7.0 would aim for NCHW in 3 ops.
          wrap          none on a GPU
          push          not needed
          cancel-pairs  not needed
          cancel-pad    not needed
          tidy          not needed
        vectorize: no dataset
        wrote out.pb: 12 nodes, 0 transposes
    "#]].assert_eq(&folder.run("optimize in.pbtxt -o out.pb"));
    folder.run("optimize in.pbtxt -o same.pb --passes none");
    folder.run("optimize in.pbtxt -o optimal.pb --set layout.strategy=optimal");
    let library = passlens::optimize(folder.path("in.pbtxt"), &passlens::Options::default()).unwrap();
    library.export(folder.path("library.pb")).unwrap();
    for export in ["out.pb", "optimal.pb", "library.pb"] {
        assert!(folder.read(export) == folder.read("same.pb"), "{export}");
    }
}

#[test]
fn without_a_target_only_what_the_file_places_on_a_gpu_converts() {
    let model = model(
        "x Placeholder shape=<1x4x6x8>\na MaxPool x device=/gpu:0\nb MaxPool a\nc MaxPool b device=/cpu:0\ny Neg c",
    );
    for strategy in STRATEGIES {
        let config = Config { target: None, ..for_cpu(strategy) }.for_export();
        assert_eq!(formats(&checked_run(&model, &config).cursor.graph), "a=NCHW b=NHWC c=NHWC");
    }
    let for_backend = passes("layout,tensorrt").for_export();
    assert!(for_backend.place && *for_backend.target() == "gpu:7.0".parse().unwrap());
}

#[test]
fn commands_that_write_no_model_show_the_assumed_target_and_say_so() {
    let folder = Folder::with(EXAMPLE);
    let answer = folder.run("explain in.pbtxt conv1");
    assert!(answer.contains("now works in NCHW") && answer.contains("This is for --target gpu:7.0, as none is named"));
    assert!(!folder.run("explain in.pbtxt conv1 --target gpu:7.0").contains("none is named"));
    for picture in ["a.svg", "a.html"] {
        folder.run(&format!("render in.pbtxt -o {picture}"));
        assert!(folder.text(picture).contains("GPU 7.0 assumed") && folder.text(picture).contains("NHWCToNCHW"));
    }
}

#[test]
fn a_cpu_target_converts_what_grappler_would_leave_unable_to_run() {
    let first = "data_format=NCHW";
    let cases = [
        format!("x Placeholder shape=<1x8x4x6>\ny MaxPool x {first}"),
        format!(
            "x Placeholder shape=<1x8x4x6>\nc Conv2D x <1x1x8x8> {first} device=/device:GPU:1\ny Neg c device=/gpu:0"
        ),
        format!("x Placeholder shape=<1x8x4x6>\nc AvgPool x {first} device=/job:worker\ny Neg c"),
        format!("x Placeholder shape=<1x8x4x6>\nc DepthToSpace x block_size=2 {first}\ny Neg c"),
        format!(
            "x Placeholder shape=<1x2x4x6> dtype=DT_INT32\nc Conv2D x [1,2,3,4]<1x1x2x2> T=DT_INT32 {first}\ny Neg c T=DT_INT32"
        ),
        format!("x Placeholder shape=<1x8x4x6>\ny FusedBatchNormGrad x x <8> <8> <8> is_training=false {first}"),
        "x Placeholder shape=<1x8x2x4x6>\nc MaxPool3D x data_format=NCDHW\ny AvgPool3D c data_format=NCDHW".to_owned(),
    ];
    for (lines, strategy) in cases.iter().cartesian_product(STRATEGIES) {
        let model = model(lines);
        let run = checked_run(&model, &for_cpu(strategy));
        let graph = &run.cursor.graph;
        assert!(!formats(graph).contains("=NC"), "{strategy}: {}", formats(graph));
        assert!(graph.ids().all(|id| !graph[id].device.to_uppercase().contains("GPU")), "{lines}");
        assert!(graph.present("y").is_some());
    }
}

#[test]
fn no_place_keeps_what_tensorflow_does_for_a_cpu() {
    let model = model(
        "x Placeholder shape=<1x8x4x6>\nc MaxPool x data_format=NCHW device=/gpu:0\ny MaxPool c data_format=NCHW device=/cpu:0",
    );
    let run = checked_run(&model, &Config { place: false, ..for_cpu("grappler") });
    assert_eq!((formats(&run.cursor.graph).as_str(), run.trace.rewrites.len()), ("c=NCHW y=NCHW", 0));
}

#[test]
fn a_cpu_target_converts_the_functions_of_every_signature() {
    let pool = |name: &str| {
        function(
            name,
            "a",
            &format!("{name}_pool MaxPool a data_format=NCHW device=/gpu:0"),
            &format!("{name}_pool:output:0"),
        )
    };
    let lines = format!("x Placeholder shape=<1x8x4x6>\n{}\n{}", call("y", "f", "x"), call("z", "g", "x"));
    let signature = |name, output| {
        format!(
            r#"signature_def {{ key: "{name}" value {{ outputs {{ key: "o" value {{ name: "{output}:0" }} }} }} }}"#
        )
    };
    let graph = with_functions(&lines, &[pool("f"), pool("g")]);
    let model =
        parse(format!("graph_def {{ {graph} }} {} {}", signature("serving_default", "y"), signature("other", "z")));
    let formats = formats(&checked_run(&model, &for_cpu("grappler")).cursor.graph);
    assert_eq!(formats.split(' ').sorted().join(" "), "f_pool=NHWC g_pool=NHWC");
}

#[test]
fn a_cpu_target_fails_by_name_where_a_node_cannot_run() {
    let halt =
        |lines: &str| run(&model(lines), &for_cpu("grappler")).halt.map(|halt| halt.to_string()).unwrap_or_default();
    expect!["`p` would not run on a CPU, because TensorFlow has no CPU kernel for MaxPool in NCHW_VECT_C. `p` is left alone, because there is no rule for the data_format NCHW_VECT_C. With --no-place the pass converts only what TensorFlow would."].assert_eq(&halt("x Placeholder shape=<1x2x4x6x4>\np MaxPool x data_format=NCHW_VECT_C\ny Neg p"));
    expect!["`c` would not run on a CPU, because TensorFlow's CPU kernel for Conv3D takes no dilation. With --no-place the pass converts only what TensorFlow would."].assert_eq(&halt(
        "x Placeholder shape=<1x2x8x8x8>\nc Conv3D x <1x1x1x2x2> data_format=NCDHW dilations=[1,1,2,2,2]\ny Neg c",
    ));
    assert!(halt("x Placeholder\ny CudnnRNN x x x x device=/gpu:0").contains("no CPU kernel for CudnnRNN."));
    assert_eq!(halt("x Placeholder shape=<1x8x4>\ny BiasAdd x <8> data_format=NCHW"), "");

    let folder = Folder::with(&pbtxt("x Placeholder\ny MaxPool3DGradGrad x x x data_format=NCDHW"));
    assert!(
        folder
            .refusal("optimize in.pbtxt -o out.pb --target cpu")
            .starts_with("1: error: in.pbtxt: `y` would not run on a CPU")
    );
}

#[test]
fn an_export_for_a_cpu_says_so_if_the_layout_pass_was_left_out() {
    let folder = Folder::with(&pbtxt("x Placeholder shape=<1x8x4x6>\ny MaxPool x data_format=NCHW"));
    let warning =
        |passes: &str| folder.attempt(&format!("optimize in.pbtxt -o out.pb --target cpu --passes {passes}")).2;
    assert!(warning("prune").contains("`y` will not run on a CPU"));
    assert_eq!(warning("prune,layout"), "");
}

#[test]
fn a_mistyped_target_is_refused_wherever_it_comes_from() {
    let folder = Folder::with(EXAMPLE);
    folder.write("c.toml", "target = 'cuda'");
    folder.write("w.passlens", "model = 'in.pbtxt'\n[config]\ntarget = 'cuda'");
    for command in [
        "optimize in.pbtxt -o out.pb --config c.toml",
        "explain in.pbtxt relu --target cuda",
        "render w.passlens -o a.svg",
        "verify in.pbtxt in.pbtxt --target cuda",
    ] {
        assert!(folder.refusal(command).starts_with("2: error: the target `cuda` is neither cpu nor gpu"), "{command}");
    }
    folder.run("optimize in.pbtxt -o a.pb --config c.toml --target gpu");
    let error = passlens::optimize(folder.path("in.pbtxt"), &"target = 'cuda'".parse().unwrap()).unwrap_err();
    assert!(error.to_string().contains("`cuda`"));
}
