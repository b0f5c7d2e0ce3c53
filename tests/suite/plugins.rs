//! Native plugins in our host, built with the C compiler that Rust links with.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use expect_test::expect;
use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{Config, Run, parse_passes, run},
        ir::{Graph, Model, Node, Target},
        trace::{Halt, Trace},
    },
    external::plugin::Library,
    formats,
    formats::{Encoding, config_file},
};
use tempfile::TempDir;

use crate::support::{checked_run, encode, function, model, parse, pbtxt};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_passlens");
const NETWORK: &str = "x Placeholder shape=<1x4x6x3>\np MaxPool x\nr Relu p\ny Neg r";

fn cc(arguments: &[&str], library: &Path) {
    let status =
        Command::new("cc").args(["-shared", "-fPIC", "-w", "-Wl,-z,lazy", "-o"]).arg(library).args(arguments).status();
    assert!(status.unwrap().success());
}

/// `init` and `optimize` are C statements.
pub fn build(library: PathBuf, init: &str, optimize: &str, flags: &[&str]) -> PathBuf {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/plugins/fixture.c");
    cc(&[&[source, &format!("-DINIT={init}"), &format!("-DOPTIMIZE={optimize}")], flags].concat(), &library);
    library
}

fn encoded(model: &Model, graph: &Graph) -> Vec<u8> {
    encode(model, graph, Encoding::Binary)
}

struct Bench(TempDir, Config);

impl Bench {
    fn new(passes: &str) -> Self {
        Self(TempDir::new().unwrap(), Config { passes: parse_passes(passes).unwrap(), ..Config::default() })
    }

    fn add(mut self, library: &Path) -> Self {
        self.1.add_plugin(Library::open(library, Some(Path::new(PROGRAM))).unwrap()).unwrap();
        self
    }

    fn with(self, init: &str, optimize: &str, flags: &[&str]) -> Self {
        let name = ["a.so", "b.so"][self.1.plugins().loaded.len()];
        let library = build(self.0.path().join(name), init, optimize, flags);
        self.add(&library)
    }

    fn returning(self, result: &Model) -> Self {
        let path = self.0.path().join("result.pb");
        fs::write(&path, encoded(result, &result.graph)).unwrap();
        self.with("", "", &[&format!("-DRESULT={path:?}")])
    }

    fn run(&self, lines: &str) -> Run {
        run::run(&model(lines), &self.1, &AtomicBool::new(false)).unwrap()
    }

    fn failure(&self) -> String {
        let run = self.run(NETWORK);
        assert_eq!(run.trace.rewrites.len(), 0);
        format!("{}\n", run.halt.unwrap()).replace(self.0.path().to_str().unwrap(), "").replace(" (core dumped)", "")
    }
}

fn said(trace: &Trace) -> String {
    trace.remarks.iter().map(|remark| format!("{}: {}\n", remark.code.id, remark.message)).collect()
}

/// The nodes as TensorFlow would read them, in no order.
fn canonical(bytes: Vec<u8>) -> Vec<String> {
    let graph = &formats::parse_graph(&bytes.into()).unwrap().graph;
    let line = |id| {
        let node: &Node = &graph[id];
        let attrs = node.own_attrs().into_iter().filter(|&(key, value)| node.op.default_attr(key) != Some(value));
        let inputs = node.inputs().iter().map(|&input| graph.spell(input)).join(",");
        format!(
            "{} {} {inputs} {} {}",
            node.name,
            node.op,
            node.device,
            attrs.map(|(key, value)| format!("{key}={value}")).join(" ")
        )
    };
    graph.ids().map(line).sorted().collect()
}

fn adopted(before: &str, after: &str) -> String {
    let (before, after) = (model(before), model(after));
    let bench = Bench::new("none").returning(&after);
    let run = checked_run(&before, &bench.1);
    assert_eq!(canonical(encoded(&before, &run.cursor.graph)), canonical(encoded(&after, &after.graph)));
    (0..run.trace.rewrites.len()).map(|rewrite| run.trace.reason_for(rewrite).message.clone() + "\n").collect()
}

#[test]
fn a_result_becomes_rewrites_that_each_leave_a_sound_graph() {
    let x = "x Placeholder shape=<2x3>";
    let cases = [
        ("a Relu x\nb Neg a\nc Abs b\nd Exp c\ny Neg d", "b Selu x\nd LeakyRelu b _mode=fast\ny Neg d"),
        ("a Relu x\ny Neg a", "a Relu x device=/cpu:0\nn NoOp\ny Neg a ^n"),
        ("a Relu x\nb Abs a\ny Neg b", "t Transpose x [1,0]\na Relu t\nb Abs a\nu Transpose b [1,0]\ny Neg u"),
        ("a Relu x\nb Abs a\ny Neg b", "b Abs x\na Relu b\ny Neg a"),
        ("y Neg x", "e Enter x frame_name=f\nm Merge e n\ns Switch m 1\nn NextIteration s:1\nz Exit s\ny Neg z"),
    ];
    expect![[r#"
        a.so turned `b` from Neg into Selu; removed the Relu `a`.
        a.so turned `d` from Exp into LeakyRelu; removed the Abs `c`.

        a.so changed `a` (device).
        a.so added the NoOp `n`; rewired `y`.

        a.so added the Const `t/1`, the Transpose `t`, the Const `u/1` and 1 more; rewired `a`, `y`.

        a.so rewired `b`, `a`.
        a.so rewired `y`.

        a.so added the Enter `e`, the Merge `m`, the Const `s/1` and 3 more; rewired `y`.
    "#]]
    .assert_eq(&cases.map(|(before, after)| adopted(&format!("{x}\n{before}"), &format!("{x}\n{after}"))).join("\n"));
}

#[test]
fn an_op_of_the_plugins_own_may_be_fetched() {
    let after = model("x Placeholder shape=<1x4x6x3>\ny VendorFused x mode=fast");
    let (before, bench) = (model(NETWORK), Bench::new("none").returning(&after));
    let run = run::run(&before, &bench.1, &AtomicBool::new(false)).unwrap();
    assert_eq!(
        (run.halt, canonical(encoded(&before, &run.cursor.graph))),
        (None, canonical(encoded(&after, &after.graph)))
    );
}

#[test]
fn the_functions_that_a_plugin_adds_are_dropped_with_a_warning() {
    let after = parse(pbtxt(NETWORK) + &function("fused", "a", "y Neg a", "y"));
    let run = Bench::new("none").returning(&after).run(NETWORK);
    assert!(said(&run.trace).contains("plugin-functions-lost: a.so added fused to the library"));
}

#[test]
fn another_encoding_of_the_same_graph_is_no_change() {
    let graph = |values: &str, more: &str| {
        parse(format!(
            "node {{ name: 'y' op: 'Const' {more} attr {{ key: 'dtype' value {{ type: DT_INT32 }} }}
             attr {{ key: 'value' value {{ tensor {{ dtype: DT_INT32 tensor_shape {{ dim {{ size: 2 }} }} {values} }} }} }} }}"
        ))
    };
    let recorded = "attr { key: '_output_shapes' value { list { shape { dim { size: 2 } } } } }";
    let rewrites = |after| {
        checked_run(&graph("int_val: [0, 0]", ""), &Bench::new("none").returning(&after).1).trace.rewrites.len()
    };
    assert_eq!([graph("", recorded), graph("int_val: 1", "")].map(rewrites), [0, 1]);
}

#[test]
fn random_results_are_adopted_exactly() {
    let mut random = fastrand::Rng::with_seed(8);
    let mut network = || {
        let (mut names, mut made) = (["a", "b", "c", "d", "e", "f"], vec!["x"]);
        random.shuffle(&mut names);
        let mut lines = "x Placeholder shape=<2>".to_owned();
        for name in names.into_iter().take(random.usize(2..7)).chain(["y"]) {
            let op = ["Mul", "AddV2"][random.usize(..2)];
            lines += &format!("\n{name} {op} {} {}", made[made.len() - 1], made[random.usize(..made.len())]);
            made.push(name);
        }
        lines
    };
    assert!((0..30).map(|_| adopted(&network(), &network()).lines().count()).sum::<usize>() > 30);
}

#[test]
fn whatever_goes_wrong_has_a_message_and_changes_nothing() {
    let in_init = [
        r#"TF_SetStatus(status, 9, "no device")"#,
        "params->size = 0",
        "params->device = 0",
        "params->optimizer->size = 0",
        "params->optimizer->optimize = 0",
        "params->configs->size = 0",
        "abort()",
    ];
    let in_optimize = [
        r#"TF_NewFunctionLibraryDefinition(in, status); fputs("last words", stderr); *(volatile int*)0 = 1"#,
        "exit(0)",
        r#"TF_SetStatus(status, 12, "not this graph"); return"#,
        "return",
        r#"*out = (Buffer){"\x0a\x7f", 2}; return"#,
        "*out = (Buffer){(void*)8, 64}; return",
        "TF_OnlyInTensorFlow()",
        "TF_DataOnlyInTensorFlow = 1",
    ];
    let results = [
        "x Placeholder\nz Neg x",
        "x Placeholder\ny Neg gone",
        "x Placeholder\na Neg y\ny Neg a",
        "x Placeholder shape=<1x4x6x3>\ny Shape x",
    ];
    let not_a_library = Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml");
    let mut hanging = Bench::new("none").with("", "pause()", &[]);
    hanging.1.set("plugin.timeout", "2").unwrap();
    let benches = (in_init.into_iter().map(|code| Bench::new("none").with(code, "", &[])))
        .chain(in_optimize.map(|code| Bench::new("none").with("", code, &[])))
        .chain(results.map(|lines| Bench::new("none").returning(&model(lines))))
        .chain([
            Bench::new("none").with("", "", &["-DTF_InitGraph=other"]),
            Bench::new("none").with("", "", &[]).with("", "", &[]),
        ])
        .chain([Bench::new("none").add(&not_a_library), hanging]);
    let failures = benches.map(|bench| bench.failure()).join("");
    expect![[r#"
        the plugin /a.so: TF_InitGraph answered FAILED_PRECONDITION: no device
        the plugin /a.so: struct_size in TP_OptimizerRegistrationParams is 0; set it to TP_OPTIMIZER_REGISTRATION_PARAMS_STRUCT_SIZE
        the plugin /a.so: device_type in TP_OptimizerRegistrationParams is not set
        the plugin /a.so: struct_size in TP_Optimizer is 0; set it to TP_OPTIMIZER_STRUCT_SIZE
        the plugin /a.so: optimize_func in TP_Optimizer is not set
        the plugin /a.so: struct_size in TP_OptimizerConfigs is 0; set it to TP_OPTIMIZER_CONFIGS_STRUCT_SIZE
        the plugin /a.so: it crashed in TF_InitGraph, with signal: 6 (SIGABRT)
        the plugin /a.so: it crashed in optimize_func, with signal: 11 (SIGSEGV); its last question was TF_NewFunctionLibraryDefinition. It printed:
        last words
        the plugin /a.so: it ended its process in optimize_func, with exit status: 0
        the plugin /a.so: optimize_func answered UNIMPLEMENTED: not this graph
        the plugin /a.so: it answered OK with an empty graph; the answer for no change is ABORTED
        the plugin /a.so: its result is no GraphDef: it is damaged: it ends in the middle of a field
        the plugin /a.so: cannot take its result: Bad address (os error 14)
        the plugin /a.so: it ended its process in optimize_func, with exit status: 127. It printed:
        passlens: symbol lookup error: /a.so: undefined symbol: TF_OnlyInTensorFlow
        the plugin /a.so: it does not load: /a.so: undefined symbol: TF_DataOnlyInTensorFlow. It imports what only TensorFlow has (TF_DataOnlyInTensorFlow), so run it there
        the plugin /a.so: its result lacks `y`, which must be preserved
        the plugin /a.so: its result is broken: `gone` is missing from the graph, and `y` reads it
        the plugin /a.so: its result is broken: the graph has a cycle: `a` → `y` → `a`
        the plugin /a.so: plugin/optimize broke the graph: `y:0` must be preserved, and went from float32 1×4×6×3 to int32 4
        the plugin /a.so: it has no TF_InitGraph, so it is no Grappler plugin
        the plugin /b.so: a.so has the device type GPU already, and only one plugin may
        the plugin /Cargo.toml: it is not a 64-bit shared library for Linux
        the plugin /a.so: it was stopped in optimize_func, at the time limit of 2 s (plugin.timeout)
    "#]].assert_eq(&failures.replace(PROGRAM, "passlens").replace(env!("CARGO_MANIFEST_DIR"), ""));
}

#[test]
fn a_plugin_that_hangs_can_be_cancelled() {
    let (bench, cancelled) = (Bench::new("none").with("", "pause()", &[]), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(200));
            cancelled.store(true, Ordering::Relaxed);
        });
        assert_eq!(run::run(&model(NETWORK), &bench.1, &cancelled).unwrap().halt, Some(Halt::Cancelled));
    });
}

#[test]
fn the_callbacks_answer_and_the_questions_are_kept() {
    let code = r#"char *names[2], storage[1]; size_t lengths[2]; int count; Buffer* ports[] = {TF_NewBuffer(), TF_NewBuffer()};
        TF_GetFetchNodesList(item, names, lengths, 2, storage, 0, status);
        TF_GetFetchNodesList(item, names, lengths, 2, storage, 1, status);
        void* properties = TF_NewGraphProperties(item);
        TF_GetOutputPropertiesListSize(properties, "t", &count, status);
        TF_InferStatically(properties, 0, 0, 0, 0, status);
        TF_GetInputPropertiesList(properties, "t", ports, 1, status);
        TF_GetInputPropertiesList(properties, "t", ports, 2, status);
        TF_InferStatically(properties, 1, 0, 1, 0, status);
        ports[0] = TF_NewBuffer();
        TF_GetInputPropertiesList(properties, "t", ports, 2, status);
        for (size_t i = 0; i < ports[1]->length; i++) printf("%02x", ((unsigned char*)ports[1]->data)[i]);
        TF_GetOutputPropertiesListSize(properties, "nowhere", &count, status);
        TF_NewFunctionLibraryDefinition(TF_NewBufferFromString("\x0a\x7f", 2), status);
        void *library = TF_NewFunctionLibraryDefinition(in, status), *own = TF_NewStatus();
        TF_LookUpOpDef(library, "Neg", TF_NewBuffer(), status);
        TF_LookUpOpDef(library, "Nothing", TF_NewBuffer(), own);
        TF_SetStatusFromIOError(own, 13, "here"); TF_SetPayload(own, "k", "v"); TF_ForEachPayload(own, print_payload, " ");
        printf("%d %s\n", TF_GetCode(own), TF_Message(own)); TF_DeleteStatus(own); TF_DeleteBuffer(ports[1]); TF_DeleteBuffer(0)"#;
    let init = "params->optimizer->create = create; params->optimizer->destroy = destroy";
    let run = Bench::new("none")
        .with(init, &code.replace('\n', " "), &[])
        .run("x Placeholder shape=<2x3>\nt Transpose x [1,0]\ny Neg t");
    let questions = run.trace.passes[0].questions.iter();
    let questions = questions
        .map(|asked| format!("{}({}): {}\n", asked.function, asked.subject.as_deref().unwrap_or(""), asked.answer));
    expect![[r#"
        TF_GetFetchNodesList(): error: 0 bytes of storage do not hold the names
        TF_GetFetchNodesList(): y
        TF_GetOutputPropertiesListSize(t): 0
        TF_InferStatically(): without the feeds' shapes
        TF_GetInputPropertiesList(t): float32 ?×?
        TF_GetInputPropertiesList(t): error: the buffer to fill is not empty
        TF_InferStatically(): from the feeds' shapes
        TF_GetInputPropertiesList(t): float32 2×3, int32 2
        TF_GetOutputPropertiesListSize(nowhere): 0
        TF_NewFunctionLibraryDefinition(): error: the buffer is no GraphDef: it is damaged: it ends in the middle of a field
        TF_NewFunctionLibraryDefinition(): 0 functions
        TF_LookUpOpDef(Neg): a registered op
        TF_LookUpOpDef(Nothing): error: no op or function is named Nothing
        plugin-registered: a.so registers for the device type GPU, and switches off no pass.
        plugin-printed: a.so printed: created
        08031204120208021a0e08031204120208023a01013a0100 k=v
        7 here; Permission denied (os error 13)
        destroyed state
        plugin-unchanged: a.so returned the graph that it was given.
    "#]].assert_eq(&(questions.collect::<String>() + &said(&run.trace)));
}

#[test]
fn toggles_switch_off_our_passes_in_both_layouts() {
    let switched_off = |init: &str| {
        let run = Bench::new("inline,fold,prune,layout").with(init, "", &[]).run(NETWORK);
        run.trace.passes.iter().filter(|record| record.is_switched_off).map(|record| record.pass.name).join(" ")
    };
    assert_eq!(switched_off("for (int i = 0; i < 19; i++) params->configs->toggles[i] = 1"), "inline fold layout");
    assert_eq!(switched_off("for (int i = 0; i < 40; i++) params->configs->toggles[i] = 2"), "prune");
    assert_eq!(switched_off("params->configs->toggles[11] = 1"), "");
    assert_eq!(switched_off("params->configs->size = 88; params->configs->toggles[11] = 1"), "layout");
    assert_eq!(switched_off(r#"params->device = "XPU"; params->configs->toggles[12] = 1"#), "");

    let both = Bench::new("layout").with("params->configs->toggles[12] = 1", "", &[]).with(
        r#"params->device = "CPU""#,
        "TF_SetStatus(status, 10, 0); return",
        &[],
    );
    expect![[r#"
        switched-off: The pass layout is switched off, because layout_optimizer is Off in a.so.
        plugin-registered: a.so registers for the device type GPU, and switches off layout.
        plugin-unchanged: a.so returned the graph that it was given.
        plugin-registered: b.so registers for the device type CPU, and switches off no pass.
        plugin-conflict: The plugins switch off different passes, and each veto holds for all (a.so: layout_optimizer; b.so: none).
        plugin-unchanged: b.so answered ABORTED, which means that it changed nothing.
    "#]].assert_eq(&said(&both.run(&format!("{NETWORK} device=/cpu:0")).trace));
}

#[test]
fn a_plugin_sees_devices_and_defaults_as_in_tensorflow() {
    let count = r#"for (size_t i = 0; i < in->length; i++) printf("%s%s", memcmp(in->data + i, "XPU:0", 5) ? "" : "d", memcmp(in->data + i, "alpha", 5) ? "" : "a")"#;
    let mut bench = Bench::new("none").with(r#"params->device = "XPU""#, count, &[]);
    let mut outcome = |target: &str, place| {
        (bench.1.target, bench.1.place) = (Some(target.parse().unwrap()), place);
        said(&bench.run("x Placeholder\ny LeakyRelu x").trace).lines().nth(1).unwrap().to_owned()
    };
    assert_eq!(outcome("xpu", true), "plugin-printed: a.so printed: dda");
    assert!([outcome("xpu", false), outcome("gpu", true)].iter().all(|line| line.starts_with("plugin-inactive")));
}

#[test]
fn a_plugin_that_was_linked_to_tensorflow_loads_without_it() {
    let gone = TempDir::new().unwrap();
    let [source, versions, library] = ["tf.c", "versions", "libtensorflow_cc.so.2"].map(|name| gone.path().join(name));
    fs::write(&source, "void TF_NewBufferFromString(void) {}").unwrap();
    fs::write(&versions, "tensorflow { global: *; };").unwrap();
    cc(
        &[
            source.to_str().unwrap(),
            "-Wl,-soname,libtensorflow_cc.so.2",
            &format!("-Wl,--version-script={}", versions.display()),
        ],
        &library,
    );
    let bench = Bench::new("none").with("", "if (!in) TF_OnlyInTensorFlow()", &[library.to_str().unwrap()]);
    drop(gone);
    let run = bench.run(NETWORK);
    assert_eq!(run.halt, None);
    assert!(said(&run.trace).contains("fails if it calls any of it: TF_OnlyInTensorFlow."), "{}", said(&run.trace));
}

#[test]
fn a_config_names_a_plugin_and_never_loads_it() {
    let bench = Bench::new("none").with(r#"fopen("ran", "w")"#, "", &[]);
    config_file::write(&bench.1, &bench.0.path().join("c.toml")).unwrap();
    let network = model(NETWORK);
    fs::write(bench.0.path().join("in.pb"), encoded(&network, &network.graph)).unwrap();
    let optimize = |more: &[&str]| {
        let done = Command::new(PROGRAM)
            .args(["optimize", "in.pb", "-o", "out.pb", "--config", "c.toml"])
            .args(more)
            .current_dir(&bench.0)
            .output()
            .unwrap();
        (
            done.status.success(),
            String::from_utf8(done.stderr).unwrap().contains("loads only with --plugin"),
            bench.0.path().join("ran").exists(),
        )
    };
    assert_eq!(optimize(&[]), (true, true, false));
    assert_eq!(optimize(&["--plugin", "a.so"]), (true, false, true));
}

#[test]
fn our_own_library_runs_in_our_host() {
    // Cargo builds it beside this test's binary.
    let library = std::env::current_exe().unwrap().with_file_name("libpasslens.so");
    let (folder, network) = (
        TempDir::new().unwrap(),
        model("x Placeholder shape=<1x3x4x6>\np MaxPool x data_format=NCHW\nr Relu p\ny Neg r"),
    );
    fs::write(folder.path().join("in.pb"), encoded(&network, &network.graph)).unwrap();
    let hosted = |config: &str| {
        fs::write(folder.path().join("c.toml"), config).unwrap();
        let mut command = Command::new(PROGRAM);
        command
            .args(["optimize", "in.pb", "-o", "out.pb", "--passes", "fold", "--target", "cpu", "--plugin"])
            .arg(&library);
        let done = command
            .env("PASSLENS_CONFIG", "c.toml")
            .env("PASSLENS_DUMP", "seen")
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(done.status.success(), "{done:?}");
        (
            canonical(fs::read(folder.path().join("out.pb")).unwrap()),
            String::from_utf8([done.stdout, done.stderr].concat()).unwrap(),
        )
    };
    let direct = checked_run(&network, &Config { target: Some(Target::Cpu), ..Config::default() });
    assert_eq!(hosted("").0, canonical(encoded(&network, &direct.cursor.graph)));

    let dumped =
        fs::read_dir(folder.path().join("seen")).unwrap().map(|entry| entry.unwrap().path()).sorted().collect_vec();
    assert_eq!(dumped.iter().map(|path| path.extension().unwrap()).collect_vec(), ["json", "meta", "toml"]);
    let again = checked_run(&formats::read_model(&dumped[1]).unwrap(), &config_file::read(&dumped[2]).unwrap());
    assert_eq!(
        (again.trace.rewrites.len(), again.roles.inputs.len(), again.roles.fetches.len()),
        (direct.trace.rewrites.len(), 1, 1)
    );

    let (graph, printed) = hosted("passes = ['vectorize']\n[plugin]\nveto = ['constant_folding']");
    assert_eq!(graph, canonical(encoded(&network, &network.graph)));
    assert!(printed.contains("fold is switched off, because constant_folding is Off in libpasslens.so"), "{printed}");
    assert!(hosted("passes = 'layuot'").1.contains("every graph stays as it is"));
}
