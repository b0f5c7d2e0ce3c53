"""SavedModels and MetaGraphs through every pass, and back into TensorFlow."""

import shutil

import pytest
import zoo
from zoo import assert_same, loaded, optimize, running_nodes, served, tf, v1

PREPARE = "inline,freeze,fold,prune"
OPTIMAL = ("--set", "layout.strategy=optimal")
RUNS = {
    "in place": ("layout,vectorize",),
    "in place, optimal": ("layout,vectorize", *OPTIMAL),
    "frozen in functions": ("freeze,layout,prune",),
    "not pruned": ("inline,freeze,fold,layout",),
    "not frozen": ("layout,inline,fold,prune",),
    "prepared": (f"{PREPARE},layout,vectorize", *OPTIMAL),
}


def codes(report):
    return [remark["code"] for remark in report["remarks"]]


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize("name", zoo.MODELS)
def test_both_loaders_give_the_same_values(saved, name, run, tmp_path):
    source, out = saved(name), tmp_path / "out"
    optimize(source, out, *RUNS[run])
    wanted = served(source)
    assert_same(served(out), wanted)
    assert_same(loaded(out), wanted)

    nodes = running_nodes(out)
    formats = {node.attr["data_format"].s or b"NHWC" for node in nodes if node.op == "Conv2D"}
    assert formats == ({b"NCHW", b"NHWC"} if name == "pipeline_inside" else {b"NCHW"})
    if "freeze" in RUNS[run][0]:
        variables = [node for node in nodes if node.op in ("VarHandleOp", "VariableV2")]
        assert len(variables) == (name == "side_effects")
    if "prune" not in RUNS[run][0] and "twice" in zoo.meta_graph(source).signature_def:
        assert_same(served(out, "twice"), served(source, "twice"))


def test_a_prepared_classifier_has_only_its_network(saved, tmp_path):
    optimize(saved("classifier"), tmp_path / "out", PREPARE, "--feed", "x=2x6x4x3")
    graph = zoo.meta_graph(tmp_path / "out").graph_def
    assert {node.op for node in graph.node} <= {
        *("Placeholder", "EnsureShape", "Const", "Identity", "Conv2D", "MaxPool", "MatMul", "Reshape"),
        *("Relu", "AddV2", "BiasAdd", "Sub", "Mul", "RealDiv"),
    }
    assert not graph.library.function and not any(name.startswith("^") for node in graph.node for name in node.input)
    assert sorted(path.name for path in (tmp_path / "out").rglob("*")) == [
        "passlens.json",
        "saved_model.pb",
        "variables",
    ]
    assert_same(served(tmp_path / "out"), served(saved("classifier")))


@pytest.mark.parametrize("name", ["side_effects", "branches_and_loops", "one_function_many_shapes"])
def test_every_step_runs(saved, name, tmp_path):
    passes, wanted = f"layout,{PREPARE}", served(saved(name))
    report = optimize(saved(name), tmp_path / "out", passes)
    steps = sum(phase["rewrites"] for each in report["passes"] for phase in each["phases"])
    for step in range(0, steps, 2):
        optimize(saved(name), tmp_path / "out", passes, "--stop-after", step)
        assert_same(served(tmp_path / "out"), wanted)


def test_python_runs_the_converted_functions(saved, tmp_path):
    report = optimize(saved("classifier"), tmp_path / "out", "layout")
    assert "function-copied" not in codes(report)
    model = tf.saved_model.load(str(tmp_path / "out"))
    (function,) = model.serve.concrete_functions
    assert {op.get_attr("data_format") for op in function.graph.get_operations() if op.type == "Conv2D"} == {b"NCHW"}
    assert len(model.variables) == len(tf.saved_model.load(str(saved("classifier"))).variables)


def test_a_function_is_copied_where_its_callers_differ(saved, tmp_path):
    assert "function-copied" in codes(optimize(saved("one_function_many_shapes"), tmp_path / "out", "layout"))
    assert tf.saved_model.load(str(tmp_path / "out")).block(tf.ones((5, 3))).shape == (5, 3)
    report = optimize(saved("pipeline_inside"), tmp_path / "other", "layout,vectorize")
    assert {"function-copied", "swapped"} <= set(codes(report))


def test_other_signatures_and_tag_sets(saved, tmp_path):
    optimize(saved("branches_and_loops"), tmp_path / "twice", PREPARE, "--signature", "twice")
    assert list(zoo.meta_graph(tmp_path / "twice").signature_def) == ["twice"]
    assert_same(served(tmp_path / "twice", "twice"), served(saved("branches_and_loops"), "twice"))

    source, out = saved("reference_variables"), tmp_path / "train"
    optimize(source, out, PREPARE, "--tags", "train")
    assert zoo.meta_graph(out) == zoo.meta_graph(source)
    for tags in (("train",), ("serve",)):
        assert_same(served(out, tags=tags), served(source, tags=tags))


def test_exporting_over_the_input(saved, tmp_path):
    folder = shutil.copytree(saved("table_and_asset"), tmp_path / "model")
    (folder / "notes.txt").write_text("mine")
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    refused = zoo.attempt("optimize", folder, "-o", folder, "--passes", PREPARE)
    assert refused.returncode == 1 and "would overwrite the input" in refused.stderr
    optimize(folder, folder, "layout")
    del files[folder / "fingerprint.pb"]
    assert not (folder / "fingerprint.pb").exists()
    assert [path.name for path, content in files.items() if path.read_bytes() != content] == ["saved_model.pb"]
    assert_same(loaded(folder), served(saved("table_and_asset")))


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("passes", ["layout", PREPARE])
def test_a_meta_graph_with_its_sharded_checkpoint(use_resource, passes, tmp_path):
    prefix, feeds = str(tmp_path / "model.ckpt"), {"x:0": zoo.IMAGE}
    with tf.Graph().as_default(), v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
        with tf.device("/cpu:1"):
            scale = v1.get_variable("scale", (), use_resource=use_resource)
        tf.identity(zoo.first_generation(use_resource)[1] * scale, "out")
        session.run(v1.global_variables_initializer())
        v1.train.Saver(sharded=True).save(session, prefix)
        wanted = session.run({"out": "out:0"}, feeds)
    assert len(list(tmp_path.glob("*.data-*-of-00002"))) == 2

    optimize(tmp_path / "model.ckpt.meta", tmp_path / "out.meta", passes, *["--fetch", "out"] * (passes == PREPARE))
    with tf.Graph().as_default(), v1.Session() as session:
        saver = v1.train.import_meta_graph(str(tmp_path / "out.meta"), clear_devices=True)
        assert (saver is None) == (passes == PREPARE)
        if saver:
            saver.restore(session, prefix)
        assert_same(session.run({"out": "out:0"}, feeds), wanted)


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("variables.data-00000-of-00001", None, "is missing"),
        ("variables.data-00000-of-00001", lambda data: data[:9], "is cut short"),
        ("variables.data-00000-of-00001", lambda data: data[:5] + b"?" + data[6:], "the checksum does not match"),
        ("variables.index", None, "is missing"),
        ("variables.index", lambda data: data[:5] + b"?" + data[6:], "is damaged"),
    ],
)
def test_damaged_variables_are_named(saved, file, damage, cause, tmp_path):
    folder = shutil.copytree(saved("one_function_many_shapes"), tmp_path / "model")
    path = folder / "variables" / file
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    optimize(folder, tmp_path / "out.pb", "inline,layout")
    done = zoo.attempt("optimize", folder, "-o", tmp_path / "frozen", "--passes", "freeze")
    assert done.returncode == 1 and all(part in done.stderr for part in ("`Variable`", file, cause)), done.stderr
    assert not (tmp_path / "frozen").exists()


def test_a_variable_that_another_signature_writes_freezes_only_with_prune(tmp_path):
    module = tf.Module()
    module.w = tf.Variable(1.0)
    read = tf.function(lambda x: x * module.w, input_signature=[tf.TensorSpec(())])
    bump = tf.function(lambda x: module.w.assign_add(x), input_signature=[tf.TensorSpec(())])
    tf.saved_model.save(module, str(tmp_path / "model"), signatures={"serving_default": read, "bump": bump})
    assert "variable-written" in codes(optimize(tmp_path / "model", tmp_path / "a", "inline,freeze"))
    assert "frozen" in codes(optimize(tmp_path / "model", tmp_path / "b", "inline,freeze,prune"))
